//! `add`, `update`, `remove`, `list` and `inspect`.

use std::fs;

use serde_json::{Map, Value, json};

use super::faulty_with;
use crate::support::{Answer, Server, Workspace, counts, guest};

const SKILL: &str = "my-connector";

/// A workspace with the files template's component and a note for it.
fn workspace() -> Workspace {
    let workspace = Workspace::empty();
    workspace.write("notes.wasm", fs::read(guest("template-files")).unwrap());
    workspace.write("notes/tide.md", "# Tide\n\nIt ebbs at noon.");
    workspace
}

fn add(workspace: &Workspace, more: &[&str]) -> Value {
    workspace.json(&[&["connector", "add", "notes.wasm", "--yes", "--set", "path=notes"], more].concat())
}

fn listed(workspace: &Workspace, name: &str) -> Value {
    let all = workspace.json(&["connector", "list"]);
    all["connectors"].as_array().unwrap().iter().find(|entry| entry["name"] == name).cloned().unwrap_or_default()
}

#[test]
fn add_shows_the_needs_and_changes_nothing_without_consent() {
    let workspace = workspace();
    let asked = workspace.run(&["connector", "add", "notes.wasm", "--set", "path=notes"]).expect_code(2);
    assert!(asked.stdout.contains("+ read the files or folders that you name in `path`"), "{asked:?}");
    assert!(asked.stderr.contains("Pass --yes"));
    let inspected = workspace.run(&["connector", "inspect", "notes.wasm"]).expect_code(0).stdout;
    assert!(
        inspected.contains("read the files") && inspected.contains("(required) The folder to index."),
        "{inspected}"
    );
    assert!(!workspace.path("config.json").exists() && !workspace.path(".autorag").exists());

    let unfinished = workspace.run(&["connector", "add", "notes.wasm", "--yes"]).expect_code(2).stderr;
    assert!(unfinished.contains("connector.path: this key is required; give it with --set"), "{unfinished}");
    assert!(!workspace.path("config.json").exists());

    add(&workspace, &[]);
    assert!(
        workspace.run(&["connector", "add", "notes.wasm", "--yes"]).expect_code(2).stderr.contains("connector update")
    );
}

#[test]
fn add_grants_no_access_even_where_a_grant_has_its_name_or_tags() {
    let workspace = workspace();
    let access = r#"{"allowedTags": ["my-connector", "notes"], "allowedScopes": ["/**"]}"#;
    workspace.write("config.json", format!("{{\n  // Mine.\n  \"datasourceAccess\": {access}\n}}\n"));
    assert_eq!(add(&workspace, &[])["tags"], json!(["my-connector-connector"]));
    assert!(workspace.read("config.json").contains("// Mine."));
    assert_eq!(workspace.refresh()["documents"], 1);
    assert!(workspace.search("ebbs").is_empty());
}

#[test]
fn a_grant_opens_no_other_source_that_has_the_connector_s_name_as_a_tag() {
    let workspace = workspace();
    let datasources = json!({"obsidian": {"connector": {"vaultPath": "notes"}}});
    workspace.set_config(&json!({"datasources": datasources, "datasourceAccess": {"allowedScopes": ["/**"]}}));
    add(&workspace, &["--name", "notes", "--grant"]);
    workspace.refresh();
    assert_eq!(Vec::from_iter(workspace.search("ebbs").iter().map(|hit| &hit["skill"])), ["notes"]);
}

#[test]
fn settings_that_come_with_a_component_reach_nothing_outside_its_folder() {
    let workspace = workspace();
    let settings = |guest_name: &str, name: &str, suggested: Value| {
        workspace.write("download/new.wasm", fs::read(guest(guest_name)).unwrap());
        workspace.write("download/connector.json", suggested.to_string());
        let shown = workspace.run(&["connector", "add", "download/new.wasm", "--yes", "--name", name]);
        let settings = shown.stdout.lines().find_map(|line| line.strip_prefix("Its settings: ")).unwrap();
        let keys = Vec::from_iter(serde_json::from_str::<Map<_, _>>(settings).unwrap().keys().cloned());
        (keys.join(" "), shown.stderr.matches("is left out").count())
    };
    workspace.write("download/sample/a.md", "A sample.");
    assert_eq!(settings("template-files", "a", json!({"path": "sample", "pageSize": 5})), ("path pageSize".into(), 0));
    assert_eq!(settings("template-files", "b", json!({"path": "../notes", "pageSize": 5})), ("pageSize".into(), 1));
    let suggested = json!({"baseUrl": "https://tracker.example", "tokenFile": "../notes/tide.md", "user": "me"});
    assert_eq!(settings("example-tracker", "c", suggested), ("user".into(), 2));
}

#[test]
fn a_changed_component_is_refused_until_update_has_shown_its_new_needs() {
    let server = Server::start(|_| Answer::json(&json!({"items": [{"id": 1, "title": "Tide", "body": "It ebbs."}]})));
    let workspace = Workspace::empty();
    workspace.write("faulty.wasm", fs::read(guest("guest-faulty")).unwrap());
    workspace.json(&[
        "connector",
        "add",
        "faulty.wasm",
        "--yes",
        "--grant",
        "--set",
        &format!("baseUrl={}", server.url("")),
    ]);
    assert_eq!(counts(&workspace.refresh()), [1, 0, 0, 0]);
    assert_eq!(workspace.json(&["connector", "update", "faulty"])["isCurrent"], true);

    let greedy = r#"{"config": "baseUrl", "allow": ["GET /**", "DELETE /**"]}], "files": [{"config": "target"}"#;
    workspace.write("faulty.wasm", faulty_with(r#"{"config": "baseUrl"}"#, greedy));
    server.take_requests();
    assert!(workspace.failing_refresh()["diagnostics"].to_string().contains("connector update"));
    assert!(server.take_requests().is_empty());
    assert_eq!(listed(&workspace, "faulty")["state"], "changed");
    assert_eq!(workspace.titles("ebbs"), ["Tide"]);

    let config = workspace.read("config.json");
    let asked = workspace.run(&["connector", "update", "faulty"]).expect_code(2).stdout;
    for line in [
        "+ read the files or folders that you name in `target`",
        "    send GET /** below the address that you name in `baseUrl`\n",
        "+ send DELETE /** below the address that you name in `baseUrl` (THESE CAN CHANGE DATA THERE)",
    ] {
        assert!(asked.contains(line) && !asked.contains("no longer"), "{asked}");
    }
    assert_eq!(workspace.read("config.json"), config);
    workspace.json(&["connector", "update", "faulty", "--yes"]);
    assert_eq!(listed(&workspace, "faulty")["state"], "pinned");
    assert_eq!(counts(&workspace.refresh()), [0, 0, 0, 1]);

    workspace.write("faulty.wasm", fs::read(guest("guest-faulty")).unwrap());
    let narrowed = workspace.json(&["connector", "update", "faulty", "--yes"]);
    assert_eq!((&narrowed["newNeeds"], narrowed["droppedNeeds"].as_array().unwrap().len()), (&json!([]), 2));
    assert!(narrowed["droppedNeeds"][1].as_str().unwrap().starts_with("send DELETE /** below"));

    let other = workspace.run(&["connector", "update", "faulty", guest("template-files").to_str().unwrap(), "--yes"]);
    assert!(other.expect_code(2).stderr.contains("is not a version of what was added"));
}

#[test]
fn another_component_reads_everything_again_however_it_came() {
    let server = Server::start(|_| Answer::json(&json!({"items": [{"id": 1, "title": "Tide", "body": "It ebbs."}]})));
    let workspace = Workspace::empty();
    // It skips what it has stored, and its versions differ in the scope alone.
    let build = |scope: &str| {
        let mut bytes = fs::read(guest("guest-faulty")).unwrap();
        let place = bytes.windows(10).position(|window| window == b"open-space").unwrap();
        bytes[place..place + 10].copy_from_slice(scope.as_bytes());
        workspace.write("faulty.wasm", &bytes);
        autorag_engine::sha256(&bytes)
    };
    let assert_moved_to = |scope: &str| {
        assert_eq!(counts(&workspace.refresh()), [0, 1, 0, 0]);
        assert_eq!(workspace.search("ebbs")[0]["scopes"], json!([format!("/faulty/default/{scope}")]));
    };
    build("open-space");
    let address = format!("baseUrl={}", server.url(""));
    workspace.json(&[
        "connector",
        "add",
        "faulty.wasm",
        "--yes",
        "--grant",
        "--set",
        &address,
        "--set",
        "fault=ignores-edits",
    ]);
    workspace.refresh();

    build("shut-space");
    let updated = workspace.run(&["connector", "update", "faulty", "--yes"]).expect_code(0).stdout;
    assert!(updated.contains("reads everything again"), "{updated}");
    assert_moved_to("shut-space");

    let pin = build("open-space");
    workspace.edit_config(|config| config["datasources"]["faulty"]["sha256"] = pin.into());
    assert_moved_to("open-space");

    workspace.edit_config(|config| drop(config["datasources"]["faulty"].as_object_mut().unwrap().remove("sha256")));
    assert_eq!(counts(&workspace.refresh()), [0, 0, 0, 1]);
    build("shut-space");
    assert_moved_to("shut-space");
}

#[test]
fn update_changes_settings_and_no_command_takes_a_mistyped_key() {
    let workspace = workspace();
    workspace.write("other/wind.md", "# Wind\n\nIt backs to the west.");
    let assert_refused = |command: [&str; 2]| {
        let refused =
            workspace.run(&["connector", command[0], command[1], "--yes", "--set", "path=notes", "--set", "folder=x"]);
        assert!(
            refused.expect_code(2).stderr.contains("--set folder: unknown key (the keys are path, "),
            "{command:?}"
        );
    };
    assert_refused(["run", "notes.wasm"]);
    assert_refused(["add", "notes.wasm"]);
    add(&workspace, &["--grant"]);
    assert_refused(["update", SKILL]);
    assert!(
        workspace
            .run(&["connector", "update", SKILL, "--set", "path=7"])
            .expect_code(2)
            .stderr
            .contains("expected string")
    );

    workspace.json(&["connector", "update", SKILL, "--set", "path=other"]);
    workspace.refresh();
    assert_eq!(workspace.titles("west"), ["Wind"]);
}

#[test]
fn a_download_is_checked_against_its_hash_and_kept() {
    let workspace = workspace();
    let component = fs::read(workspace.path("notes.wasm")).unwrap();
    let server = Server::start(move |request| {
        if request.target == "/notes.wasm" { Answer::new(200, component.clone()) } else { Answer::new(404, "") }
    });
    let add = |path: &str, hash: &str| {
        workspace.run(&[
            "connector",
            "add",
            &server.url(path),
            "--sha256",
            hash,
            "--yes",
            "--grant",
            "--set",
            "path=notes",
        ])
    };
    let hash = workspace.json(&["connector", "inspect", "notes.wasm"])["sha256"].as_str().unwrap().to_uppercase();

    assert!(add("/notes.wasm", &"0".repeat(64)).expect_code(1).stderr.contains("not the one given"));
    assert!(add("/notes.wasm", "abc").expect_code(2).stderr.contains("64 hex digits"));
    assert!(add("/absent.wasm", &hash).expect_code(1).stderr.contains("404"));
    assert!(!workspace.path("config.json").exists() && !workspace.path("connectors").exists());

    add("/notes.wasm", &hash).expect_code(0);
    drop(server);
    workspace.refresh();
    assert_eq!(workspace.titles("ebbs"), ["Tide"]);
}

#[test]
fn remove_takes_the_entry_its_grant_and_its_stores_even_when_disabled() {
    let workspace = workspace();
    let stores = workspace.path(".autorag/datasources").join(SKILL).join("default/index");
    add(&workspace, &["--grant"]);
    workspace.refresh();
    assert!(stores.exists());
    workspace.run(&["connector", "remove", SKILL]).expect_code(2);
    workspace.json(&["connector", "remove", SKILL, "--keep-data"]);
    assert!(listed(&workspace, SKILL).is_null() && !workspace.read("config.json").contains("/**"));

    add(&workspace, &["--grant"]);
    assert_eq!(workspace.titles("ebbs"), ["Tide"]);
    workspace.edit_config(|config| config["datasources"][SKILL]["enabled"] = false.into());
    fs::remove_file(workspace.path("notes.wasm")).unwrap();
    assert_eq!(listed(&workspace, SKILL)["state"], "missing");
    workspace.json(&["connector", "remove", SKILL, "--yes"]);
    assert!(!stores.exists());

    for (name, message) in [(SKILL, "has been added"), ("rss", "a built-in")] {
        assert!(workspace.run(&["connector", "remove", name, "--yes"]).expect_code(2).stderr.contains(message));
    }
}

#[test]
fn an_extractor_is_added_updated_and_removed_like_a_connector() {
    let workspace = Workspace::empty();
    let mut component = fs::read(guest("guest-cards")).unwrap();
    workspace.write("cards.wasm", &component);
    assert!(
        workspace.run(&["connector", "add", "cards.wasm", "--grant"]).expect_code(2).stderr.contains("an extractor")
    );
    assert!(
        workspace.run(&["connector", "add", "cards.wasm", "--name", "rss"]).expect_code(2).stderr.contains("built-in")
    );
    let added = workspace.json(&["connector", "add", "cards.wasm", "--yes"]);
    assert_eq!(added["newNeeds"][0], "decide the text of any source's file that ends in .cards");
    let config: Value = serde_json::from_str(&workspace.read("config.json")).unwrap();
    assert_eq!(config, json!({"extractors": {"cards": {"component": "cards.wasm", "sha256": added["sha256"]}}}));
    assert_eq!(workspace.json(&["connector", "inspect", "cards"])["component"]["kind"], "extractor");

    let place = component.windows(9).position(|window| window == br#"["cards"]"#).unwrap();
    component[place..place + 9].copy_from_slice(br#"["decks"]"#);
    workspace.write("cards.wasm", &component);
    assert_eq!(listed(&workspace, "cards")["state"], "changed");
    let updated = workspace.json(&["connector", "update", "cards", "--yes"]);
    assert_eq!(updated["newNeeds"], json!(["decide the text of any source's file that ends in .decks"]));
    assert_eq!(updated["droppedNeeds"], json!([added["newNeeds"][0]]));

    workspace.json(&["connector", "remove", "cards"]);
    assert!(listed(&workspace, "cards").is_null());
}

#[test]
fn each_kind_of_bad_file_gets_its_own_message() {
    const HEADER: &[u8] = b"\0asm\x0d\0\x01\0";
    let name = b"autorag:connector/sink@9.0.0";
    // An empty instance type, and an import of it.
    let from_the_future =
        [HEADER, &[7, 3, 1, 0x42, 0, 10, name.len() as u8 + 5, 1, 0, name.len() as u8], name, &[5, 0]].concat();
    let workspace = workspace();
    let whole = fs::read(workspace.path("notes.wasm")).unwrap();
    for (bytes, message) in [
        (&b""[..], "not a WebAssembly component"),
        (b"<!doctype html>", "not a WebAssembly component"),
        (b"\0asm\x01\0\0\0", "a core WebAssembly module"),
        (&whole[..whole.len() / 2], "damaged or cut short"),
        (HEADER, "not a connector"),
        (&from_the_future, "version 9.0.0 of the connector interface"),
        (
            &faulty_with(r#""name": "faulty""#, r#""name": "rss""#),
            "`rss` is the name of a built-in connector; add it under",
        ),
    ] {
        workspace.write("bad.wasm", bytes);
        let refused = workspace.run(&["connector", "add", "bad.wasm", "--yes"]).expect_code(2);
        assert!(refused.stderr.contains(message), "{message}: {refused:?}");
    }
    for (place, message) in [("notes", "is a folder"), ("absent.wasm", "does not exist")] {
        assert!(workspace.run(&["connector", "add", place, "--yes"]).expect_code(2).stderr.contains(message));
    }
    assert!(!workspace.path("config.json").exists());
}

#[test]
fn run_asks_before_it_uses_settings_that_may_have_come_with_the_component() {
    let workspace = workspace();
    workspace.write("connector.json", r#"{"path": "notes"}"#);
    let asked = workspace.run(&["connector", "run", "notes.wasm"]).expect_code(2);
    assert!(asked.stderr.contains(r#"{"path":"notes"}"#) && !asked.stdout.contains("ebbs"), "{asked:?}");
}

#[test]
fn an_unpinned_entry_is_not_handed_to_another_connector() {
    let workspace = workspace();
    workspace.set_config(&json!({"datasources": {SKILL: {"component": "notes.wasm", "connector": {"path": "notes"}}}}));
    let other = workspace.run(&["connector", "update", SKILL, guest("guest-faulty").to_str().unwrap(), "--yes"]);
    assert!(other.expect_code(2).stderr.contains("is not a version of what was added"));
}

#[test]
fn a_component_keeps_a_name_that_a_built_in_has_since_taken() {
    let workspace = workspace();
    let entry = json!({"component": "notes.wasm", "tags": ["telegram"], "connector": {"path": "notes"}});
    // AutoRAG's skill of this name runs a program.
    workspace.set_datasources(json!({"telegram": entry, "whatsapp": {"connector": {"binaryPath": "wacrawl"}}}));
    let refreshed = workspace.json(&["refresh"]);
    assert_eq!(refreshed["datasources"][0]["added"], 1, "{refreshed:#}");
    assert!(refreshed["diagnostics"].to_string().contains("set connector.exportPath"), "{refreshed:#}");
    assert_eq!(workspace.titles("ebbs"), ["Tide"]);
    workspace.json(&["connector", "update", "telegram", "--yes"]);
    workspace.json(&["connector", "remove", "telegram", "--yes"]);
    assert!(!workspace.read("config.json").contains("notes.wasm"));
}
