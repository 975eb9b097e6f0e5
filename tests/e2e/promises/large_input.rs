//! Large input is dealt with or quickly refused, in 640 MiB of memory.

use std::fs::{File, OpenOptions};

use serde_json::json;

use crate::support::{Serving, Workspace};

fn capped() -> Workspace {
    let mut workspace = Workspace::with(json!({"files": {"connector": {"paths": ["Documents"]}}}));
    workspace.write("Documents/House/Roof.txt", "The roof leaks.");
    workspace.refresh();
    workspace.cap_memory(640);
    workspace
}

/// A file of 900 MB that has no line break after `start`. It takes no room on the disk.
fn write_endless_line(workspace: &Workspace, start: &str) {
    workspace.write("endless", start);
    OpenOptions::new().write(true).open(workspace.path("endless")).unwrap().set_len(900_000_000).unwrap();
}

#[test]
fn a_config_of_40_000_patterns_works() {
    let workspace = capped();
    let pattern = |number: u32| match number % 4 {
        0 => format!("/files/default/folders/a{number}"),
        1 => format!("/files/*/folders/b{number}/**"),
        2 => format!("/**/c{number}/*"),
        _ => format!("/files/default/folders/*{number}*x"),
    };
    let mut config: serde_json::Value = serde_json::from_str(&workspace.read("config.json")).unwrap();
    config["datasourceAccess"]["deniedScopes"] = (0..40_000).map(pattern).collect();
    workspace.write("config.json", config.to_string());
    for command in [&["config", "check"][..], &["refresh"], &["status"]] {
        workspace.run(command).expect_code(0);
    }
    assert_eq!(workspace.titles("roof"), ["Roof.txt"]);
    let (token, serving) = (workspace.token("mira", None), Serving::start(&workspace));
    let found = serving.call("POST", "/v1/search", &token, json!({"query": "roof"})).expect(200);
    assert_eq!(found["results"][0]["title"], "Roof.txt");
}

#[test]
fn a_file_without_a_line_break_is_refused() {
    let workspace = capped();
    write_endless_line(&workspace, "");
    workspace.write("small", "1\troof\n");
    for (command, advice) in [
        (&["import", "endless"][..], "not a backup"),
        (&["search", "--queries", "endless"], "over 64 MiB"),
        (&["eval", "--queries", "small", "--qrels", "endless"], "over 64 MiB"),
    ] {
        let refusal = workspace.run(command).expect_code(2).stderr;
        assert!(refusal.contains(advice), "{refusal}");
    }
    let stdin = File::open(workspace.path("endless")).unwrap();
    let output = workspace.command().args(["context", "-", "--force"]).stdin(stdin).output().unwrap();
    assert!(output.status.success(), "{output:?}");

    write_endless_line(&workspace, "{\"format\":1,\"skill\":\"files\",\"instanceId\":\"default\"}\n");
    assert!(workspace.run(&["import", "endless", "--dry-run"]).expect_code(1).stderr.contains("line 2"));
}

#[test]
fn the_largest_document_is_imported_and_a_line_beyond_it_is_refused() {
    let workspace = capped();
    workspace.edit_config(|config| config["datasources"]["files"]["limits"] = json!({"documentMb": 1}));
    // A backup writes each of these control characters as six.
    workspace.write("Documents/Log.txt", format!("{}{} zebra", "a ".repeat(300), "\u{7}".repeat((1 << 20) - 700)));
    workspace.refresh();
    let backup = workspace.run(&["export", "-"]).expect_code(0).stdout;
    assert!(backup.len() > 5 << 20);
    workspace.write("backup.jsonl", backup.replace('\n', "\r\n"));
    workspace.json(&["index", "reset", "--yes"]);
    workspace.json(&["import", "backup.jsonl"]);
    assert_eq!(workspace.titles("zebra"), ["Log.txt"]);

    let heading = backup.lines().next().unwrap();
    workspace.write("values.jsonl", format!("{heading}\n{{\"status\":[{}0]}}\n", "0,".repeat(10_000_000)));
    let refusal = workspace.run(&["import", "values.jsonl", "--dry-run"]).expect_code(1).stderr;
    assert!(refusal.contains("limits.documentMb"), "{refusal}");
}
