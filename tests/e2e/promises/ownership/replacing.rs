//! Edits and commands that would replace a source or its data.

use serde_json::json;

use super::{found, found_by_agent, names, refresh_all};
use crate::support::Workspace;

/// Two vaults, of which `A` is configured and indexed.
fn vaults() -> Workspace {
    let workspace = Workspace::empty();
    for note in ["A/Plan.md", "A/Diary/Monday.md", "A/Drafts/Letter.md", "B/Budget.md"] {
        workspace.write(note, format!("roof {note}"));
    }
    workspace.json(&["init", "A"]);
    workspace.refresh();
    workspace
}

#[test]
fn instances_beside_a_source_that_none_of_them_uses_are_a_mistake() {
    let workspace = vaults();
    workspace.edit_config(|config| {
        config["datasources"]["obsidian"]["instances"] = json!({"work": {"connector": {"vaultPath": "B"}}});
    });
    let said = workspace.run(&["refresh"]).expect_code(2).stderr;
    assert!(said.contains("datasources.obsidian.connector.vaultPath") && said.contains(r#""default": {}"#), "{said}");
    workspace.edit_config(|config| config["datasources"]["obsidian"]["instances"]["default"] = json!({}));
    assert_eq!(refresh_all(&workspace)[1]["unchanged"], 3);
}

#[test]
fn a_forced_init_keeps_names_denials_and_a_copy_and_says_what_drops_out() {
    let workspace = vaults();
    workspace.edit_config(|config| {
        config["datasources"]["obsidian"]["connector"]["exclude"] = json!(["Drafts"]);
        config["profiles"]["agent"]["deniedScopes"] = json!(["/obsidian/default/folders/Diary"]);
        config["memory"] = false.into();
    });
    let old = workspace.read("config.json");
    let done = workspace.json(&["init", "--force", "B", "A"]);
    assert_eq!(names(&done["sources"]), ["obsidian/b", "obsidian/default"]);
    assert_eq!(done["dropped"], json!(["the setting `memory` drops out"]));
    let copy = done["oldConfig"].as_str().unwrap();
    assert_eq!(workspace.read(copy), old);
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&workspace.path(copy).metadata().unwrap()) & 0o777, 0o600);
    refresh_all(&workspace);
    assert_eq!(found_by_agent(&workspace), ["obsidian/b Budget", "obsidian/default Plan"]);

    workspace.write("C/Trip.md", "roof");
    let printed = workspace.run(&["init", "--force", "B"]).expect_code(0).stdout;
    assert!(printed.contains("obsidian/default drops out"), "{printed}");
    assert_eq!(names(&workspace.json(&["init", "--force", "C"])["sources"]), ["obsidian/c"]);
}

#[test]
fn a_forced_init_does_not_grant_the_agent_what_its_old_denials_cannot_follow() {
    let workspace = vaults();
    workspace
        .edit_config(|config| config["profiles"]["agent"]["deniedScopes"] = json!(["/obsidian/default/folders/Diary"]));
    let done = workspace.json(&["init", "--force", "A/Diary", "B"]);
    assert_eq!(names(&done["agentSees"]), ["obsidian/b"]);
    assert!(done["dropped"].to_string().contains("not granted obsidian/diary"), "{done}");
}

#[test]
fn import_says_what_it_would_replace_and_asks() {
    let workspace = vaults();
    workspace.json(&["export", "backup.jsonl"]);
    workspace.write("A/New.md", "roof");
    workspace.refresh();
    let asked = workspace.run(&["import", "backup.jsonl", "--replace"]).expect_code(2).stderr;
    assert!(asked.contains("4 documents of obsidian/default") && asked.contains("--yes"), "{asked}");
    assert_eq!(found(&workspace, &[]).len(), 4);
    workspace.json(&["import", "backup.jsonl", "--replace", "--yes"]);
    assert_eq!(found(&workspace, &[]).len(), 3);
}
