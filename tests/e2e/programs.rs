//! What the host does about a connector's program, with a script in himalaya's place.

#![cfg(unix)]

use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use serde_json::{Value, json};

use crate::support::{Workspace, codes, eventually};

const HANGS: &str = "sleep 600 & echo $! > new; mv new pid; wait";

fn workspace(script: &str, mut settings: Value) -> Workspace {
    settings["connector"]["backend"] = json!("himalaya");
    settings["connector"]["binaryPath"] = json!("./himalaya");
    let workspace = Workspace::with(json!({"gmail": settings}));
    workspace.write("himalaya", format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(workspace.path("himalaya"), fs::Permissions::from_mode(0o755)).unwrap();
    workspace
}

fn grandchild_is_gone(workspace: &Workspace) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", workspace.read("pid").trim()]).output().unwrap();
    matches!(state.stdout.trim_ascii(), [] | [b'Z', ..])
}

#[test]
fn a_hung_program_meets_its_own_timeout_and_not_the_watchdog() {
    let workspace = workspace(HANGS, json!({"connector": {"timeoutMs": 5000}, "limits": {"stallSeconds": 3}}));
    let receipt = workspace.failing_refresh();
    assert_eq!(codes(&receipt), ["datasource-unavailable"]);
    assert!(receipt["diagnostics"][0]["message"].as_str().unwrap().contains("timeoutMs"));
    eventually("the program to end", || grandchild_is_gone(&workspace).then_some(()));
}

#[test]
fn a_program_does_not_outlive_a_killed_host() {
    let workspace = workspace(HANGS, json!({"connector": {"timeoutMs": 600_000}}));
    let mut host = workspace.command().arg("refresh").spawn().unwrap();
    eventually("the program to start", || workspace.path("pid").exists().then_some(()));
    assert!(!grandchild_is_gone(&workspace));
    host.kill().and_then(|()| host.wait()).unwrap();
    eventually("the program to end", || grandchild_is_gone(&workspace).then_some(()));
}

#[test]
fn a_missing_or_endless_program_fails_only_its_own_instance() {
    let workspace = workspace(r#"[ "$1" = --version ] && echo "himalaya v1.1.0" || $LIST"#, json!({}));
    workspace.edit_config(|config| {
        config["datasources"]["gmail"]["instances"] = json!({
            "missing": {"connector": {"binaryPath": "./absent"}},
            "endless": {"connector": {"env": {"LIST": "yes"}}, "limits": {"responseMb": 1}},
            "fine": {"connector": {"env": {"LIST": "echo []"}}},
        });
    });
    let receipts = workspace.run(&["refresh", "--json"]).expect_code(1).json()["datasources"].take();
    assert_eq!([0, 1, 2].map(|index| &receipts[index]["ok"]), [false, false, true]);
    let message = |index: usize| receipts[index]["diagnostics"][0]["message"].as_str().unwrap();
    assert!(message(0).starts_with("himalaya is not installed; get it from"), "{receipts:#}");
    assert!(message(1).contains("larger than limits.responseMb"), "{receipts:#}");
}
