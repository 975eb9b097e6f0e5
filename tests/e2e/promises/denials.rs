//! A denial holds below its scope, through a move, and while a source is half read.

use serde_json::json;

use super::{agent_finds, rename, vault_with_denial};
use crate::support::{Workspace, codes, counts};

const DIARY: &str = "/obsidian/*/folders/Diary";

fn diary_and_work(denied: &str) -> Workspace {
    let workspace = vault_with_denial(denied);
    workspace.write("Notes/Diary/2026/March.md", "A note on how I feel about the move.");
    workspace.write("Notes/Diary/Dreams.md", "A note on flying.");
    workspace.write("Notes/Work/Plan.md", "A note on the budget.");
    workspace.refresh();
    workspace
}

#[test]
fn a_denial_covers_all_below_whatever_it_matches() {
    for denied in [DIARY, "/obsidian/default/folders/Dia*", "/**/Diary"] {
        assert_eq!(agent_finds(&diary_and_work(denied), "note"), ["Work/Plan.md"], "{denied}");
    }
}

#[test]
fn a_pattern_that_ends_in_a_name_covers_its_subtree() {
    let workspace = diary_and_work("/nothing");
    workspace.edit_config(|config| config["profiles"]["agent"]["allowedScopes"] = json!(["/obsidian/*/folders"]));
    assert_eq!(agent_finds(&workspace, "note").len(), 3);
    assert_eq!(workspace.json(&["purge", DIARY, "--yes"])["datasources"][0]["documents"], 2);
}

#[test]
fn a_moved_folder_stays_denied_with_all_that_is_edited_or_added_in_it() {
    let workspace = diary_and_work(DIARY);
    rename(&workspace, "Notes/Diary", "Notes/Archive/Diary");
    workspace.write("Notes/Archive/Diary/Dreams.md", "A note on falling.");
    workspace.write("Notes/Archive/Taxes.md", "A note on taxes.");
    workspace.refresh();
    let open = ["Archive/Taxes.md", "Work/Plan.md"];
    assert_eq!(agent_finds(&workspace, "note"), open);

    rename(&workspace, "Notes/Archive/Diary", "Notes/Archive/Journal");
    workspace.refresh();
    workspace.write("Notes/Archive/Journal/2027/May.md", "A note on the spring.");
    workspace.json(&["refresh", "--force"]);
    workspace.json(&["index", "rebuild"]);
    workspace.json(&["export", "backup.jsonl"]);
    workspace.json(&["index", "reset", "--yes"]);
    workspace.json(&["import", "backup.jsonl"]);
    workspace.write("Notes/Archive/Journal/June.md", "A note on the summer.");
    workspace.refresh();
    workspace.json(&["store", "verify"]);
    assert_eq!(agent_finds(&workspace, "note"), open);
    assert_eq!(workspace.search("note").len(), 6);
}

#[test]
fn a_note_that_is_moved_out_stays_denied_until_its_move_is_forgotten() {
    let workspace = diary_and_work(DIARY);
    // The refresh in between sees it nowhere.
    rename(&workspace, "Notes/Diary/Dreams.md", "Dreams.md");
    workspace.refresh();
    rename(&workspace, "Dreams.md", "Notes/Work/Ideas.md");
    workspace.refresh();
    assert_eq!(agent_finds(&workspace, "note"), ["Work/Plan.md"]);

    let source = workspace.hit("flying")["source"].as_str().unwrap().to_owned();
    let reason = workspace.json(&["access", "explain", &source, "--profile=agent"])["reason"].to_string();
    assert!(reason.contains("access forget-moves"), "{reason}");
    assert_eq!(workspace.json(&["purge", DIARY, "--dry-run"])["datasources"][0]["documents"], 1);
    assert_eq!(workspace.json(&["access", "forget-moves", &source])["datasources"][0]["documents"], 1);
    assert_eq!(counts(&workspace.refresh()), [0, 0, 0, 3]);
    assert_eq!(agent_finds(&workspace, "note"), ["Work/Ideas.md", "Work/Plan.md"]);
}

#[test]
fn a_copy_of_a_denied_note_is_not_denied() {
    let workspace = diary_and_work(DIARY);
    workspace.write("Notes/Work/Dreams.md", workspace.read("Notes/Diary/Dreams.md"));
    workspace.refresh();
    assert_eq!(agent_finds(&workspace, "note"), ["Work/Dreams.md", "Work/Plan.md"]);
}

#[test]
fn a_file_that_may_have_come_from_an_unread_denied_folder_waits() {
    let workspace = Workspace::with(json!({"files": {"connector": {"paths": ["Private", "Shared", "Other"]}}}));
    let profile = |denied: &str| json!({"allowedTags": ["files"], "allowedScopes": ["/**"], "deniedScopes": [denied]});
    let profiles = json!({"agent": profile("/files/*/folders/Private"), "other": profile("/files/*/folders/Other")});
    workspace.edit_config(|config| config["profiles"] = profiles);
    for name in ["Private/salary", "Private/keep", "Shared/plan", "Other/menu"] {
        workspace.write(&format!("{name}.txt"), format!("A file on the {name}."));
    }
    workspace.refresh();
    rename(&workspace, "Private/salary.txt", "Shared/salary.txt");
    workspace.write("Shared/agenda.txt", "A file on the agenda.");
    rename(&workspace, "Private", "Unmounted");
    assert!(codes(&workspace.json(&["refresh"])).contains(&"datasource-held-back"));
    assert_eq!(agent_finds(&workspace, "salary agenda"), [""; 0]);
    let source = workspace.hit("agenda")["source"].as_str().unwrap().to_owned();
    workspace.run(&["get", &source, "--profile=agent"]).expect_code(1);
    workspace.json(&["get", &source, "--profile=other"]);

    rename(&workspace, "Unmounted", "Private");
    workspace.refresh();
    let found = agent_finds(&workspace, "salary agenda");
    assert!(found.len() == 1 && found[0].ends_with("agenda.txt"), "{found:?}");
}

#[test]
fn scores_do_not_count_denied_notes() {
    let workspace = vault_with_denial(DIARY);
    workspace.write("Notes/Work/Plan.md", "layoffs merger");
    let score = || {
        workspace.refresh();
        workspace.json(&["search", "layoffs", "--profile=agent"])["results"][0]["score"].as_f64().unwrap()
    };
    let before = score();
    (1..=3).for_each(|day| workspace.write(&format!("Notes/Diary/{day}.md"), "layoffs"));
    assert_eq!(score(), before);
}
