//! The Notion connector, against backlot, a server of a few fixed answers, and an export.

use serde_json::{Value, json};

use crate::support::{Answer, Backlot, Server, Workspace, codes, counts};

fn datasource(base_url: &str) -> Value {
    json!({"notion": {"connector": {"baseUrl": base_url}, "limits": {"retries": 1, "requestsPerSecond": 1000}}})
}

fn workspace(base_url: &str, token: &str) -> Workspace {
    let mut workspace = Workspace::with(datasource(base_url));
    workspace.set_env("NOTION_TOKEN", token);
    workspace
}

fn grant(workspace: &Workspace, allowed: &str, denied: &[&str]) {
    let whole = |scope: &&str| format!("/notion/default/{scope}");
    workspace.edit_config(|config| {
        config["datasourceAccess"]["allowedScopes"] = json!([whole(&allowed)]);
        config["datasourceAccess"]["deniedScopes"] = denied.iter().map(whole).collect();
    });
}

fn visible(workspace: &Workspace) -> Vec<String> {
    let mut titles = workspace.titles("-label:no-such-label");
    titles.sort();
    titles
}

fn hint(receipt: &Value) -> &str {
    receipt["diagnostics"][0]["message"].as_str().unwrap()
}

fn record(id: &str, title: &str, content: &str, more: Value) -> Value {
    let mut record = json!({
        "source_type": "notion", "doc_id": id, "title": title, "content": content, "teamspace": "company",
        "author_email": "editor@example.com", "author_name": "Editor", "visibility": "public",
        "created": "2026-02-01T09:00:00Z", "updated": "2026-02-02T09:00:00Z",
    });
    record.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    record
}

/// More rows than one answer holds, and a page of more blocks than one answer holds.
fn records(people: &str) -> Vec<Value> {
    let comment =
        json!({"content": "ask the ombudsman", "author_email": "editor@example.com", "created_ts": 1_770_100_000});
    let long: String = (0..130).map(|number| format!("clause{number}\n")).collect();
    let mut records = vec![
        record("handbook", "핸드북", &long, json!({"comments": [comment]})),
        record("people", people, "# Leave\n- 휴가는 25일입니다", json!({"parent": "handbook"})),
        record("salaries", "Salaries", "bands", json!({"parent": "people"})),
        record("tasks", "Tasks", "work in flight", json!({"subtype": "database"})),
    ];
    records.extend((0..105).map(|number| {
        let properties = json!({"Status": if number == 104 { "Blocked" } else { "Done" }});
        record(
            &format!("row{number}"),
            &format!("Task {number}"),
            "notes",
            json!({"parent": "tasks", "properties": properties}),
        )
    }));
    records
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn a_workspace_is_synced_from_backlot_and_followed_through_a_rename_and_a_deletion() {
    let backlot = Backlot::with(&records("People"));
    let workspace = workspace(&backlot.url("/notion/v1"), Backlot::ADMIN_TOKEN);
    let first = workspace.run(&["refresh", "--json", "--verbose"]).expect_code(0);
    let receipt = &first.json()["datasources"][0];
    assert_eq!((&receipt["complete"], counts(receipt)), (&json!(true), [109, 0, 0, 0]), "{first:?}");
    assert!(!format!("{first:?}").contains(Backlot::ADMIN_TOKEN));
    for (query, title) in [
        ("clause129", "핸드북"),
        ("ombudsman", "핸드북"),
        ("휴가", "People"),
        ("label:Blocked from:Editor", "Task 104"),
        ("flight", "Tasks"),
    ] {
        assert_eq!(workspace.titles(query), [title], "{query}");
    }
    assert_eq!(counts(&workspace.refresh())[..3], [0, 0, 0]);

    let tasks = workspace.search("flight")[0]["documentId"].as_str().unwrap().to_owned();
    grant(&workspace, &format!("databases/{tasks}"), &[]);
    assert_eq!(visible(&workspace).len(), 106);
    grant(&workspace, "pages/핸드북", &[]);
    assert_eq!(visible(&workspace), ["People", "Salaries", "핸드북"]);
    workspace.assert_nowhere(Backlot::ADMIN_TOKEN);

    // backlot cannot be edited, so a second one stands for the workspace a day later.
    let mut later = records("Staff");
    later.pop();
    later.push(record("bonus", "Bonus", "new", json!({"parent": "people"})));
    let backlot = Backlot::with(&later);
    workspace.set_datasources(datasource(&backlot.url("/notion/v1")));
    let receipt = workspace.refresh();
    assert_eq!((&receipt["complete"], &receipt["added"], &receipt["deleted"]), (&json!(true), &json!(1), &json!(1)));
    grant(&workspace, "pages/핸드북/Staff", &[]);
    assert_eq!(visible(&workspace), ["Bonus", "Salaries", "Staff"]);
    grant(&workspace, "pages/핸드북", &["pages/핸드북/People"]);
    assert_eq!(visible(&workspace), ["핸드북"]);
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn health_judges_the_token_and_a_refused_one_deletes_nothing() {
    let backlot = Backlot::bundled();
    let mut workspace = workspace(&backlot.url("/notion/v1"), Backlot::ADMIN_TOKEN);
    assert_eq!(workspace.json(&["health"])["ok"], true);
    assert_eq!(counts(&workspace.refresh()), [9, 0, 0, 0]);
    let failed_health =
        |workspace: &Workspace| workspace.run(&["health", "--json"]).expect_code(1).json()["datasources"][0].take();

    workspace.set_env("NOTION_TOKEN", "ntn_revoked");
    for receipt in [failed_health(&workspace), workspace.failing_refresh()] {
        assert_eq!(codes(&receipt), ["datasource-auth-error"]);
        assert!(hint(&receipt).contains("Notion refused the token"), "{receipt}");
    }
    workspace.unset_env("NOTION_TOKEN");
    assert!(hint(&failed_health(&workspace)).contains("NOTION_TOKEN"));
    assert_eq!(workspace.documents().len(), 9);
}

const PAGE: &str = "0000000a-0000-4000-8000-00000000000a";

/// One row with more related pages than its object holds. Each search is first answered with the next of `busy`.
fn one_row(mut busy: Vec<u16>) -> Server {
    let list = |results: Value| Answer::json(&json!({"results": results, "has_more": false}));
    let row = json!({
        "object": "page", "id": PAGE, "parent": {"type": "workspace"}, "last_edited_time": "2026-02-02T09:00:00.000Z",
        "properties": {
            "Name": {"id": "title", "type": "title", "title": [{"plain_text": "Launch"}]},
            "See": {"id": "%3A%2F%5C.", "type": "relation", "relation": [], "has_more": true},
        },
    });
    Server::start(move |request| match request.target.split('?').next().unwrap().rsplit('/').next().unwrap() {
        "me" => Answer::json(&json!({"object": "user", "id": "bot"})),
        "search" => {
            busy.pop().map_or_else(|| list(json!([row])), |status| Answer::new(status, "{}").header("retry-after", "0"))
        }
        "%3A%2F%5C." => list(json!([{"type": "relation", "relation": {"id": PAGE}}])),
        _ => list(json!([])),
    })
}

#[test]
fn a_busy_search_is_retried_and_a_refresh_with_nothing_new_costs_two_requests() {
    let server = one_row(vec![429, 529]);
    let workspace = workspace(&server.url("/v1"), "ntn_secret");
    let receipt = workspace.refresh();
    assert_eq!((&receipt["complete"], counts(&receipt)), (&json!(true), [1, 0, 0, 0]), "{receipt}");
    assert_eq!(workspace.documents()[0]["content"], "See: Launch");
    assert!(server.take_requests().iter().all(|request| request.header("authorization") == Some("Bearer ntn_secret")));
    workspace.refresh();
    assert_eq!(server.take_requests().len(), 2);
}

#[test]
fn a_search_that_always_refuses_its_cursor_ends_and_says_what_it_missed() {
    let server = Server::start(|request| {
        let body = String::from_utf8_lossy(&request.body);
        if body.contains("start_cursor") {
            return Answer::new(400, r#"{"code": "validation_error"}"#);
        }
        if !request.target.ends_with("/search") || body.contains("filter") {
            return Answer::json(&json!({"object": "user", "id": "bot", "results": [], "has_more": false}));
        }
        let year = if body.contains("ascending") { 2020 } else { 2025 };
        let page = json!({
            "object": "page", "id": format!("0000{year}{}", &PAGE[8..]), "parent": {"type": "workspace"},
            "last_edited_time": format!("{year}-01-01T00:00:00.000Z"),
        });
        Answer::json(&json!({"results": [page], "has_more": true, "next_cursor": "c"}))
    });
    let outcome = workspace(&server.url("/v1"), "ntn_secret").run(&["refresh", "--json", "--verbose"]);
    let receipt = &outcome.json()["datasources"][0];
    assert_eq!((&receipt["ok"], &receipt["complete"], &receipt["added"]), (&json!(true), &json!(false), &json!(2)));
    assert!(hint(receipt).contains("refuses its own cursor"), "{receipt}");
    assert!(format!("{outcome:?}").contains("from 2020-01-01T00:00:00Z to 2025-01-01T00:00:00Z"), "{outcome:?}");
}

#[test]
fn health_says_when_nothing_is_shared() {
    let server =
        Server::start(|_| Answer::json(&json!({"object": "user", "id": "bot", "results": [], "has_more": false})));
    let health = workspace(&server.url("/v1"), "ntn_secret").run(&["health", "--json"]).expect_code(1).json();
    assert!(hint(&health["datasources"][0]).contains("no page is shared with the connection"), "{health}");
}

#[test]
fn init_recognises_a_download_by_its_name() {
    let uuid = "5e1f0c3a-9b7d-4c21-8a64-0d2f7b9e1c55";
    for name in [format!("Export-{uuid}-Part-1.zip"), format!("{uuid}_ExportBlock-{uuid}.zip")] {
        let workspace = Workspace::empty();
        workspace.write(&name, "PK cut off");
        workspace.run(&["init", &name]).expect_code(0);
        assert!(hint(&workspace.failing_refresh()).contains("download the export again"));
        assert!(workspace.read("config.json").contains("notion"));
    }
}

#[test]
fn init_recognises_an_export_which_needs_no_token() {
    let (first, second) = ("1".repeat(32), "2".repeat(32));
    let folder = "notes";
    let workspace = Workspace::empty();
    workspace.write(&format!("{folder}/핸드북 {first}.md"), "# 핸드북\n\nWelcome");
    workspace.write(&format!("{folder}/핸드북/Leave {second}.md"), "# Leave\n\nSabbatical");
    workspace.run(&["init", folder]).expect_code(0);
    workspace.refresh();
    let hit = &workspace.search("sabbatical")[0];
    assert!(hit["scopes"].as_array().unwrap().contains(&json!("/notion/default/pages/핸드북/Leave")), "{hit}");
    assert_eq!(counts(&workspace.refresh())[..3], [0, 0, 0]);

    std::fs::remove_dir_all(workspace.path(folder)).unwrap();
    assert!(hint(&workspace.failing_refresh()).contains("correct exportPath"));
    assert_eq!(visible(&workspace), ["Leave", "핸드북"]);
}
