//! No mishap deletes a document, and a purged one stays out.

use std::fs;

use serde_json::json;

use super::{rename, vault_with_denial};
use crate::support::{Workspace, counts, guest};

#[test]
fn purged_content_stays_out_under_any_name() {
    let workspace = Workspace::with(json!({"files": {"connector": {"paths": ["docs"]}}}));
    workspace.write("docs/Health/visit.txt", "The diagnosis was zqxsecret.");
    workspace.write("docs/plan.txt", "The plan.");
    workspace.refresh();
    workspace.json(&["purge", workspace.hit("zqxsecret")["source"].as_str().unwrap(), "--yes"]);
    let assert_out = || {
        let receipt = workspace.refresh();
        assert_eq!([&receipt["documents"], &receipt["skipped"]], [1, 1], "{receipt:#}");
        assert!(workspace.search("zqxsecret").is_empty());
    };

    rename(&workspace, "docs/Health/visit.txt", "docs/Old/notes.txt");
    assert_out();
    rename(&workspace, "docs", "papers");
    workspace.set_datasources(json!({"files": {"connector": {"paths": ["papers"]}}}));
    assert_out();
    workspace.set_datasources(json!({"files": {"instanceId": "home", "connector": {"paths": ["papers"]}}}));
    assert_out();
    workspace.json(&["purge", "files/default", "--yes"]);
    rename(&workspace, "papers/Old", "papers/Older");
    assert_out();

    workspace.json(&["purge", "files/home", "--readmit"]);
    workspace.json(&["refresh", "--force"]);
    assert_eq!(workspace.search("zqxsecret").len(), 1);
}

#[test]
fn purging_a_copy_does_not_cost_the_original_when_it_moves() {
    let workspace = vault_with_denial("/nothing");
    workspace.write("Notes/Work/Plan.md", "Cut the budget.");
    workspace.write("Notes/Backup/Plan.md", "Cut the budget.");
    workspace.refresh();
    workspace.json(&["purge", "/obsidian/*/folders/Backup", "--yes"]);
    rename(&workspace, "Notes/Work", "Notes/Office");
    workspace.refresh();
    assert_eq!(workspace.scopes("budget"), ["folders/Office"]);
}

/// The connector was written before a manifest could say what its state holds, and counts its syncs there.
#[test]
fn a_purge_clears_the_state_of_a_connector_that_does_not_vouch_for_it() {
    let notes = ["kept", "purged"].map(|title| json!({"title": title, "folder": "f", "text": title}));
    let entry = json!({"component": guest("guest-frozen-sdk"), "tags": ["notes"], "connector": {"notes": notes}});
    let workspace = Workspace::with(json!({"notes": entry}));
    let has_state = || workspace.run(&["export", "-"]).expect_code(0).stdout.contains(r#"{"state":"#);
    workspace.refresh();
    assert!(has_state());
    workspace.json(&["purge", workspace.hit("purged")["source"].as_str().unwrap(), "--yes"]);
    assert!(!has_state());
    for _ in 0..2 {
        let receipt = workspace.refresh();
        assert!(counts(&receipt) == [0, 0, 0, 1] && receipt.to_string().contains("cleanState"), "{receipt:#}");
        assert!(!has_state());
    }
    workspace.json(&["purge", "notes", "--readmit"]);
    workspace.refresh();
    assert!(has_state());
}

#[test]
fn losing_most_of_a_source_is_held_back_until_it_is_confirmed() {
    let workspace = vault_with_denial("/nothing");
    (0..50).for_each(|number| workspace.write(&format!("Notes/{}/{number}.md", number % 10), format!("note {number}")));
    workspace.refresh();
    let hide =
        |from: &str, to: &str| (1..10).for_each(|n| rename(&workspace, &format!("{from}/{n}"), &format!("{to}/{n}")));
    hide("Notes", "Away");
    for added in [0, 1] {
        let receipt = workspace.failing_refresh();
        assert!(receipt.to_string().contains("most of the source seems gone"), "{receipt:#}");
        assert_eq!(counts(&receipt), [added, 0, 0, 50]);
        if added == 0 {
            workspace.write("Notes/0/new.md", "new");
        }
    }
    hide("Away", "Notes");
    assert_eq!(counts(&workspace.refresh()), [0, 0, 0, 51]);

    // A move is no loss, and neither is clearing out a few.
    hide("Notes", "Notes/Archive");
    fs::remove_dir_all(workspace.path("Notes/0")).unwrap();
    assert_eq!(counts(&workspace.refresh()), [45, 0, 51, 0]);

    (2..10).for_each(|n| fs::remove_dir_all(workspace.path(&format!("Notes/Archive/{n}"))).unwrap());
    workspace.failing_refresh();
    assert_eq!(workspace.json(&["refresh", "--force"])["datasources"][0]["deleted"], 40);
}
