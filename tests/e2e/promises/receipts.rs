//! Receipts and status say what is so.

use serde_json::{Value, json};

use super::{rename, vault_with_denial};
use crate::support::{Agent, Serving, Workspace, codes};

#[test]
fn a_source_that_is_granted_to_nobody_is_named_with_what_to_add() {
    let workspace = Workspace::empty();
    workspace.write("Notes/.obsidian/app.json", "{}");
    workspace.write("Notes/Roof.md", "The roof leaks.");
    workspace.write("feed.xml", "<rss><channel><item><title>Ferry times</title></item></channel></rss>");
    workspace.json(&["init", "Notes"]);
    workspace
        .edit_config(|config| config["datasources"]["rss"] = json!({"connector": {"feeds": [{"path": "feed.xml"}]}}));
    let advice = r#"add "rss" to datasourceAccess.allowedTags and "/rss/default/**" to datasourceAccess.allowedScopes"#;
    for command in [&["config", "check"][..], &["refresh"], &["status"], &["health"], &["search", "ferry"]] {
        let output = workspace.run(command).expect_code(0);
        assert!(output.stderr.contains(advice), "{command:?}: {output:#?}");
    }
    assert_eq!(codes(&workspace.json(&["search", "roof"])), [""; 0]);
    assert_eq!(codes(&workspace.json(&["search", "ferry", "--profile=agent"])), [""; 0]);
}

#[test]
fn a_failed_refresh_shows_the_last_success_and_a_search_says_when_that_lasts() {
    let workspace = vault_with_denial("/obsidian/*/folders/Diary");
    workspace.edit_config(|config| config["datasources"]["obsidian"]["pollingIntervalMs"] = 0.into());
    workspace.write("Notes/Roof.md", "The roof leaks.");
    workspace.refresh();
    let status = || workspace.json(&["status"])["datasources"][0].take();
    let success = status()["lastSuccessAt"].take();
    assert!(success.is_string());

    rename(&workspace, "Notes", "Unmounted");
    workspace.failing_refresh();
    assert!(status()["lastSuccessAt"] == success && status()["lastRefreshAt"] != success);
    assert!(workspace.run(&["status"]).stdout.contains("failed at"));
    assert_eq!(codes(&workspace.json(&["search", "roof"])), [""; 0]);
    let (text, listed) = Agent::start(&workspace, &[]).both("list_datasources", json!({}));
    assert!(listed["datasources"][0]["lastSuccessAt"] == success && text.contains("failing"), "{text}");
    let metrics = Serving::start(&workspace).get("/metrics", &workspace.token("watcher", None)).body;
    let gauge =
        |name: &str| metrics.lines().find(|line| line.starts_with(name)).and_then(|line| line.rsplit(' ').next());
    let [succeeded, ended] =
        ["success", "refresh"].map(|kind| gauge(&format!("autorag_datasource_last_{kind}_timestamp")));
    assert!(succeeded.is_some() && succeeded != ended, "{metrics}");

    workspace.failing_refresh();
    workspace.failing_refresh();
    for flags in [&[][..], &["--profile=agent"]] {
        assert_eq!(codes(&workspace.json(&[&["search", "roof"], flags].concat())), ["datasource-stale"]);
    }
    rename(&workspace, "Unmounted", "Notes");
    workspace.refresh();
    assert_eq!(codes(&workspace.json(&["search", "roof"])), [""; 0]);
}

#[test]
fn a_caller_is_told_of_a_failure_only_in_what_it_may_see() {
    let workspace = Workspace::with(json!({"files": {"connector": {"paths": ["Private", "Shared"]}}}));
    let profile =
        |folder: &str| json!({"allowedTags": ["files"], "allowedScopes": [format!("/files/*/folders/{folder}")]});
    workspace
        .edit_config(|config| config["profiles"] = json!({"private": profile("Private"), "shared": profile("Shared")}));
    workspace.write("Private/salary.txt", "salary");
    workspace.write("Shared/plan.txt", "plan");
    workspace.refresh();
    rename(&workspace, "Private", "Unmounted");
    assert_eq!(workspace.refresh()["complete"], false);
    let complete = |command: &[&str], profile: &str| -> Value {
        workspace.json(&[command, &["--profile", profile]].concat())["datasources"][0]["complete"].take()
    };
    for command in [&["status"][..], &["access", "show"]] {
        assert_eq!([complete(command, "private"), complete(command, "shared")], [false, true]);
    }
}

#[test]
fn a_file_that_nobody_can_mend_is_counted_once_and_leaves_the_refresh_complete() {
    let workspace = Workspace::with(json!({"files": {"limits": {"fileMb": 1}, "connector": {"paths": ["docs"]}}}));
    workspace.write("docs/plan.txt", "plan");
    workspace.write("docs/cut.pdf", "%PDF-1.7\n1 0 obj");
    for added in [2, 0] {
        let receipt = workspace.refresh();
        assert_eq!(
            [&receipt["added"], &receipt["skipped"], &receipt["complete"]],
            [&json!(added), &json!(0), &json!(true)]
        );
        assert_eq!(receipt["unreadFiles"], json!([{"reason": "damaged", "partial": false, "count": 1}]));
    }
    workspace.write("docs/large.txt", "word ".repeat(300_000));
    assert_eq!(workspace.refresh()["complete"], false);
}
