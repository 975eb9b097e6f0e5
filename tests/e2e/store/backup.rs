//! `export`, `import` and `store migrate`.

use std::fs;

use super::*;
use crate::support::{codes, counts, eventually};

on_both_back_ends!(a_backup_restores_documents_and_cursors, a_bad_backup_costs_nothing);

/// A backup without what differs from run to run, in order.
fn lines(workspace: &Workspace) -> Vec<String> {
    let mut lines: Vec<String> =
        workspace.run(&["export", "-"]).expect_code(0).stdout.lines().map(str::to_owned).collect();
    lines.sort();
    lines
}

/// The mailbox is read on from its cursor, so damage before that goes unseen.
fn assert_goes_on_from_its_cursors(workspace: &Workspace) {
    workspace.assert_up_to_date();
    workspace.write(
        "archive.mbox",
        workspace.read("archive.mbox") + "\nFrom a@example.org Mon Mar  2 09:00:00 2026\nSubject: Quince\n\nRipe.\n",
    );
    assert_eq!(counts(&workspace.json(&["refresh", "mail-export"])["datasources"][0])[..3], [1, 0, 0]);
}

fn a_backup_restores_documents_and_cursors(backend: &Backend) {
    let workspace = backend.adopt(notes_and_mail());
    workspace.refresh();
    let (before, hit) = (lines(&workspace), workspace.hit("hedge"));
    assert!(before.iter().any(|line| line.contains("\"cursor\":\"")));
    assert_eq!(workspace.json(&["export", "backup.jsonl"])["datasources"][0]["documents"], 3);
    assert!(workspace.run(&["export", "backup.jsonl"]).expect_code(2).stderr.contains("exists"));
    assert!(workspace.run(&["import", "backup.jsonl"]).expect_code(1).stderr.contains("--replace"));
    assert!(workspace.run(&["index", "reset"]).expect_code(2).stderr.contains("fetch everything again"));
    workspace.json(&["index", "reset", "--yes"]);

    fs::rename(workspace.path("home"), workspace.path("away")).unwrap();
    workspace.write("windows.jsonl", format!("\u{FEFF}{}", workspace.read("backup.jsonl").replace('\n', "\r\n")));
    workspace.json(&["import", "windows.jsonl", "obsidian/home"]);
    assert_eq!(workspace.hit("hedge")["source"], hit["source"]);
    assert_eq!(workspace.stored().len(), 3);
    workspace.json(&["import", "backup.jsonl", "--replace", "--yes"]);
    assert_eq!(lines(&workspace), before);
    workspace.json(&["store", "verify"]);
    fs::rename(workspace.path("away"), workspace.path("home")).unwrap();
    assert_goes_on_from_its_cursors(&workspace);
}

fn a_bad_backup_costs_nothing(backend: &Backend) {
    let workspace = backend.adopt(notes_and_mail());
    workspace.refresh();
    let (good, before) = (workspace.run(&["export", "-", "obsidian"]).stdout, lines(&workspace));
    let without = |part: &str| good.lines().filter(|line| !line.contains(part)).collect::<Vec<_>>().join("\n");
    let second_heading = good.rfind("{\"format\"").unwrap();
    for (bad, code, advice) in [
        (good[..second_heading - 5].to_owned(), 1, "a line is not a record"),
        (good[..second_heading].to_owned(), 1, "may lack instances"),
        (without("\"skill\":\"obsidian\",\"instanceId\":\"work\""), 1, "1 of its 2 instances"),
        (good.replace("The hedge", "The ledge"), 1, "changed, added or taken out"),
        (without("\"end\""), 1, "cut short"),
        (without("The hedge"), 1, "added or taken out"),
        (good.replace("\"/folders/Health\"", "\"work/folders\""), 1, "a scope that cannot be"),
        (good.replace("\"format\":2", "\"format\":3"), 1, "upgrade"),
        (workspace.read("config.json"), 2, "not a backup"),
        (String::new(), 2, "empty"),
    ] {
        workspace.write("bad.jsonl", bad);
        let output = workspace.run(&["import", "bad.jsonl", "--replace", "--yes"]).expect_code(code);
        assert!(output.stderr.contains(advice), "{output:#?}");
    }
    assert_eq!(lines(&workspace), before);

    // What is whole in a backup that is not can be named, and an edit on purpose goes without the checksum.
    workspace.write("edited.jsonl", without("\"checksum\"").replace("The hedge", "The ledge").replace("finished", ""));
    workspace.json(&["import", "edited.jsonl", "obsidian/home", "--replace", "--yes"]);
    assert_eq!(workspace.titles("ledge"), ["Garden"]);
    let output = workspace.run(&["import", "edited.jsonl", "obsidian", "mail-export", "--dry-run"]).expect_code(1);
    assert!(output.stderr.contains("holds nothing of mail-export"), "{output:#?}");

    // One instance's fault leaves it empty, and does not stop the next.
    workspace.json(&["index", "reset", "--yes"]);
    workspace.write("bad.jsonl", without("The hedge"));
    workspace.run(&["import", "bad.jsonl"]).expect_code(1);
    assert_eq!(workspace.stored().into_keys().collect::<Vec<_>>(), ["obsidian/work Plan.md"]);
    workspace.write("good.jsonl", good);
    workspace.json(&["import", "good.jsonl", "obsidian/home"]);
    assert_eq!(workspace.json(&["store", "verify"])["datasources"][0]["documents"], 3);
}

#[test]
fn an_export_waits_for_a_writer() {
    let workspace = notes_and_mail();
    workspace.refresh();
    let lock = fs::File::open(workspace.path(".autorag/datasources/obsidian/work/lock")).unwrap();
    lock.lock().unwrap();
    let mut export = workspace.command().args(["export", "backup.jsonl"]).spawn().unwrap();
    eventually("the first instance", || {
        fs::read_to_string(workspace.path("backup.jsonl")).ok().filter(|it| it.contains("\"end\""))
    });
    std::thread::sleep(std::time::Duration::from_millis(300));
    drop(lock);
    assert!(export.wait().unwrap().success() && workspace.read("backup.jsonl").contains("Cut the budget"));
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn a_store_moves_to_the_cluster_and_back_without_its_sources() {
    let (cluster, workspace) = (Cluster::new(), notes_and_mail());
    workspace.refresh();
    let before = lines(&workspace);
    assert!(workspace.run(&["store", "migrate", "--to=opensearch"]).expect_code(2).stderr.contains("store.url"));
    cluster.adopt(&workspace);
    let sources = ["home", "work", "archive.mbox"];
    sources.iter().for_each(|name| fs::rename(workspace.path(name), workspace.path(&format!("{name}.away"))).unwrap());
    workspace.json(&["store", "migrate", "--to=opensearch"]);
    assert_eq!(lines(&workspace), before);
    assert_eq!(codes(&workspace.json(&["status"])), ["store-leftover"]);
    sources.iter().for_each(|name| fs::rename(workspace.path(&format!("{name}.away")), workspace.path(name)).unwrap());
    assert_goes_on_from_its_cursors(&workspace);

    let in_cluster = lines(&workspace);
    assert!(workspace.run(&["store", "migrate", "--to=embedded"]).expect_code(1).stderr.contains("--replace"));
    assert!(
        workspace
            .run(&["store", "migrate", "--to=embedded", "--replace", "--yes"])
            .expect_code(0)
            .stderr
            .contains("store.backend")
    );
    workspace.edit_config(|config| config["store"]["backend"] = "embedded".into());
    assert_eq!((lines(&workspace), workspace.titles("quince")), (in_cluster, vec!["Quince".to_owned()]));
    workspace.assert_up_to_date();
}
