//! Two configs in one folder never share data by accident.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Output, Workspace};

/// `both/home.json` and `both/work.json`, each with a vault of its own.
fn two_configs() -> Workspace {
    let workspace = Workspace::empty();
    for (name, text) in [("home", "Dear diary."), ("work", "The budget.")] {
        workspace.write(&format!("both/{name}/Note.md"), text);
        write_config(&workspace, name, Value::Null);
    }
    workspace
}

fn write_config(workspace: &Workspace, name: &str, workspace_path: Value) {
    let config = json!({
        "workspacePath": workspace_path,
        "datasources": {"obsidian": {"connector": {"vaultPath": name}}},
        "datasourceAccess": {"allowedTags": ["obsidian"], "allowedScopes": ["/**"]},
    });
    workspace.write(&format!("both/{name}.json"), config.to_string());
}

fn run(workspace: &Workspace, config: &str, arguments: &[&str]) -> Output {
    workspace.run(&[&["--config", &format!("{config}.json")], arguments].concat())
}

#[test]
fn the_second_config_is_refused_until_it_names_a_workspace() {
    let workspace = two_configs();
    // Reading claims nothing.
    run(&workspace, "both/work", &["config", "check"]).expect_code(0);
    run(&workspace, "both/home", &["refresh"]).expect_code(0);
    let commands: [&[&str]; 6] =
        [&["refresh"], &["search", "diary"], &["mcp"], &["status"], &["export", "-"], &["token", "list"]];
    for command in commands {
        let refusal = run(&workspace, "both/work", command).expect_code(2).stderr;
        assert!(refusal.contains("home.json") && refusal.contains(r#""workspacePath": "#), "{refusal}");
    }
    let shared = run(&workspace, "both/work", &["search", "diary", "--workspace", "both"]).expect_code(0);
    assert!(shared.stdout.contains("Dear"));

    write_config(&workspace, "work", json!("work-data"));
    run(&workspace, "both/work", &["refresh"]).expect_code(0);
    fs::rename(workspace.path("both"), workspace.path("moved")).unwrap();
    let finds_diary = |config| run(&workspace, config, &["search", "diary"]).expect_code(0).stdout.contains("Dear");
    assert_eq!(["moved/home", "moved/work"].map(finds_diary), [true, false]);
}

#[test]
fn data_without_an_owner_goes_only_to_the_config_that_made_it() {
    let workspace = two_configs();
    run(&workspace, "both/home", &["refresh"]).expect_code(0);
    // The first release noted none.
    let _ = fs::remove_file(workspace.path("both/.autorag/owner"));
    for command in [&["search", "diary"][..], &["refresh"]] {
        assert!(run(&workspace, "both/work", command).expect_code(2).stderr.contains("home.json"));
    }
    assert!(run(&workspace, "both/home", &["search", "diary"]).expect_code(0).stdout.contains("Dear"));
    run(&workspace, "both/work", &["search", "diary"]).expect_code(2);
}
