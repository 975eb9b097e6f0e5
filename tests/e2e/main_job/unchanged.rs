//! A refresh of unchanged files starts no sandbox, and misses nothing for it.

#![cfg(unix)]

use std::{
    fs::{self, File},
    time::{Duration, SystemTime},
};

use serde_json::{Value, json};

use super::message;
use crate::support::{Workspace, codes, counts};

/// Writes the mbox with one and the same modification time, long ago.
fn write_mbox(workspace: &Workspace, word: &str) {
    let spam = message("Prize", "win").replace("Subject:", "X-Gmail-Labels: Spam\nSubject:");
    workspace.write("in.mbox", [message("Roof", word), message("Boiler", "valve"), spam].concat());
    let file = File::options().write(true).open(workspace.path("in.mbox")).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1_700_000_000)).unwrap();
}

/// The receipt without its time, and whether the sandbox was started, which makes its cache private.
fn refresh(workspace: &Workspace, flags: &[&str]) -> (Value, bool) {
    use std::os::unix::fs::PermissionsExt;
    let cache = workspace.path("cache/compiled");
    fs::create_dir_all(&cache).unwrap();
    fs::set_permissions(&cache, fs::Permissions::from_mode(0o750)).unwrap();
    let mut receipt = workspace.json(&[&["refresh"], flags].concat());
    receipt["datasources"][0]["tookMs"].take();
    (receipt, cache.metadata().unwrap().permissions().mode() & 0o777 == 0o700)
}

/// Refreshes until the sandbox is left out, and answers with that receipt.
#[track_caller]
fn come_to_rest(workspace: &Workspace) -> Value {
    refresh(workspace, &[]);
    let (idle, _) = refresh(workspace, &[]);
    assert_eq!(refresh(workspace, &[]), (idle.clone(), false));
    idle
}

#[test]
fn whatever_could_change_the_outcome_starts_the_connector() {
    let mut workspace = Workspace::with(json!({"mail-export": {"connector": {"paths": ["in.mbox"]}}}));
    let cache = workspace.path("cache");
    workspace.set_env("AUTORAG_CACHE", cache);
    let edit =
        |key: &str, value: Value| workspace.edit_config(|config| config["datasources"]["mail-export"][key] = value);
    let runs = |flags: &[&str]| {
        let (receipt, has_run) = refresh(&workspace, flags);
        assert!(has_run, "{receipt}");
        receipt
    };
    write_mbox(&workspace, "tiles");
    let idle = &come_to_rest(&workspace)["datasources"][0];
    assert_eq!((counts(idle), &idle["skipped"], codes(idle)), ([0, 0, 0, 2], &json!(1), vec!["datasource-skipped"]));
    let status = || workspace.read(".autorag/datasources/mail-export/default/status.json");
    let (earlier, log) = (status(), workspace.read(".autorag/logs/runs.jsonl"));
    assert!(!refresh(&workspace, &[]).1 && status() != earlier);
    assert_eq!(workspace.read(".autorag/logs/runs.jsonl").lines().count(), log.lines().count() + 1);

    // Its size and modification time stay the same.
    write_mbox(&workspace, "slate");
    runs(&[]);
    assert_eq!(workspace.titles("slate"), ["Roof"]);

    come_to_rest(&workspace);
    runs(&["--reconcile"]);
    come_to_rest(&workspace);
    runs(&["--force"]);
    come_to_rest(&workspace);
    workspace.json(&["index", "reset", "--yes"]);
    assert_eq!(counts(&runs(&[])["datasources"][0]), [2, 0, 0, 0]);

    come_to_rest(&workspace);
    let source = workspace.search("slate")[0]["source"].clone();
    workspace.json(&["purge", source.as_str().unwrap(), "--yes"]);
    assert_eq!(runs(&[])["datasources"][0]["documents"], 1);

    come_to_rest(&workspace);
    edit("connector", json!({"paths": ["in.mbox"], "includeSpam": true}));
    assert_eq!(runs(&[])["datasources"][0]["added"], 1);

    edit("connector", json!({"paths": ["in.mbox"], "includeSpam": true, "colour": 1}));
    for _ in 0..3 {
        assert!(runs(&[])["diagnostics"].to_string().contains("colour"));
    }
}

#[test]
fn a_reconcile_that_is_due_is_not_left_out() {
    let mut workspace = Workspace::with(json!({"mail-export": {"connector": {"paths": ["in.mbox"]}}}));
    let cache = workspace.path("cache");
    workspace.set_env("AUTORAG_CACHE", cache);
    write_mbox(&workspace, "tiles");
    workspace.edit_config(|config| config["datasources"]["mail-export"]["reconcileIntervalMs"] = 2000.into());
    workspace.refresh();
    workspace.refresh();
    std::thread::sleep(Duration::from_millis(2100));
    assert!(refresh(&workspace, &[]).1);
}
