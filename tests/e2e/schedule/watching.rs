//! Changes to local files. No schedule here is near, so each run is the watcher's doing.

use std::fs;

use serde_json::json;

use super::{Background, feed, runs};
use crate::support::Workspace;

#[test]
fn a_saved_note_becomes_searchable_and_no_run_starts_the_next() {
    // The workspace lies inside the vault.
    let workspace = Workspace::with(json!({"obsidian": {"schedule": "@yearly", "connector": {"vaultPath": "."}}}));
    workspace.write("Roof.md", "gutter");
    let mut watch = Background::start(&workspace, &["watch"]);
    watch.run_with(json!({"trigger": "first", "ok": true}));

    workspace.write("Trips/2026/Coast.md", "lighthouse");
    watch.run_with(json!({"trigger": "change", "added": 1}));
    assert_eq!(workspace.titles("lighthouse"), ["Coast"]);
    workspace.write("Trips/2026/.Coast.tmp", "harbour");
    fs::rename(workspace.path("Trips/2026/.Coast.tmp"), workspace.path("Trips/2026/Coast.md")).unwrap();
    watch.until(|| workspace.titles("harbour") == ["Coast"]);
    fs::remove_file(workspace.path("Roof.md")).unwrap();
    watch.run_with(json!({"trigger": "change", "deleted": 1}));

    // Only time can show that nothing happens. One run may still be owed to the last change.
    let count = runs(&workspace).len();
    std::thread::sleep(std::time::Duration::from_secs(3));
    assert!(runs(&workspace).len() <= count + 1, "{:#?}", runs(&workspace));

    assert_eq!(watch.terminate(), Some(0));
    drop(watch);
    workspace.write("Unseen.md", "meanwhile");
    Background::start(&workspace, &["watch"]).until(|| workspace.titles("meanwhile") == ["Unseen"]);
}

#[test]
fn a_folder_is_watched_when_it_appears_and_after_it_is_replaced() {
    let workspace = Workspace::with(json!({"obsidian": {"schedule": "@yearly", "connector": {"vaultPath": "link"}}}));
    std::os::unix::fs::symlink("disk/vault", workspace.path("link")).unwrap();
    let watch = Background::start(&workspace, &["watch"]);
    watch.run_with(json!({"ok": false}));
    for word in ["mounted", "restored"] {
        let _ = fs::remove_dir_all(workspace.path("disk/vault"));
        for name in ["First", "Second"] {
            workspace.write(&format!("disk/vault/{name}.md"), word);
            watch.until(|| workspace.titles(word).contains(&name.to_owned()));
        }
    }
}

#[test]
fn a_single_file_stays_watched_when_it_is_replaced_unless_watching_is_off() {
    let instances = json!({"on": {}, "off": {"watch": false}});
    let rss = json!({"schedule": "@yearly", "connector": {"feeds": [{"path": "town.xml"}]}, "instances": instances});
    let workspace = Workspace::with(json!({"rss": rss}));
    workspace.write("town.xml", feed("Harbour"));
    let watch = Background::start(&workspace, &["watch", "--debounce-ms", "50"]);
    for instance in ["on", "off"] {
        watch.run_with(json!({"instanceId": instance, "documents": 1}));
    }
    for (documents, title) in [(2, "Lighthouse"), (3, "Market")] {
        workspace.write("town.new", feed(title));
        fs::rename(workspace.path("town.new"), workspace.path("town.xml")).unwrap();
        watch.run_with(json!({"instanceId": "on", "trigger": "change", "documents": documents}));
    }
    assert_eq!(runs(&workspace).iter().filter(|run| run["instanceId"] == "off").count(), 1);
}

#[test]
fn a_file_that_is_never_indexed_starts_no_run() {
    let connector = json!({"vaultPath": "v", "exclude": ["drafts"]});
    let workspace = Workspace::with(json!({"obsidian": {"schedule": "@yearly", "connector": connector}}));
    let mail = |subject: &str| {
        format!("From: a@example.org\nDate: Mon, 02 Mar 2026 09:00:00 +0000\nSubject: {subject}\n\n{subject}\n")
    };
    for (path, text) in
        [("Roof.md", "gutter"), (".autoragignore", "Build/"), (".obsidian/app.json", "{}"), ("Build/a.md", "")]
    {
        workspace.write(&format!("v/{path}"), text);
    }
    for folder in ["cur", "new", "tmp", ".Sent/cur", ".Sent/new", ".Sent/tmp"] {
        fs::create_dir_all(workspace.path(&format!("v/Mail/{folder}"))).unwrap();
    }
    workspace.write("v/Mail/cur/1:2,S", mail("Inbox"));
    let watch = Background::start(&workspace, &["watch", "--debounce-ms", "50"]);
    watch.run_with(json!({"skill": "mail-export", "documents": 1}));
    let own_runs = || runs(&workspace).iter().filter(|run| run["skill"] == "obsidian").count();
    let count = own_runs();
    for round in 0..20 {
        for path in [".obsidian/workspace.json", ".Roof.md.swp", "Build/a.md", "Drafts/b.md"] {
            workspace.write(&format!("v/{path}"), round.to_string());
        }
        std::thread::sleep(std::time::Duration::from_millis(200));
    }
    // One run may still have been owed to the start of the watch.
    assert!(own_runs() <= count + 1, "{:#?}", runs(&workspace));

    workspace.write("v/Mail/.Sent/cur/2:2,S", mail("Answer"));
    watch.until(|| workspace.titles("answer") == ["Answer"]);
    workspace.write("v/Shed.md", "felt");
    watch.until(|| workspace.titles("felt") == ["Shed"]);
    workspace.write("v/.obsidian/app.json", r#"{"userIgnoreFilters": ["Shed.md"]}"#);
    watch.until(|| workspace.titles("felt").is_empty());
    workspace.write("v/.autoragignore", "");
    watch.until(|| workspace.titles("19") == ["a"]);
    workspace.edit_config(|config| config["datasources"]["obsidian"]["connector"]["exclude"] = json!([]));
    watch.until(|| workspace.titles("19").len() == 2);
    workspace.write("v/Drafts/b.md", "slate");
    watch.until(|| workspace.titles("slate") == ["b"]);
}

#[test]
fn a_deletion_that_an_unindexed_file_has_put_off_follows_without_a_further_change() {
    let workspace = Workspace::with(json!({"obsidian": {"schedule": "@yearly", "connector": {"vaultPath": "v"}}}));
    for (path, text) in [("v/Roof.md", "gutter"), ("v/Shed.md", "felt"), ("v/Yard.md", "gravel")] {
        workspace.write(path, text);
    }
    let watch = Background::start(&workspace, &["watch", "--debounce-ms", "50"]);
    watch.run_with(json!({"trigger": "first", "documents": 3}));
    let (count, swap) = (runs(&workspace).len(), workspace.path("v/.Shed.md.swp"));
    fs::remove_file(workspace.path("v/Roof.md")).unwrap();
    // One run may still be owed to the start of the watch, and the second is the deletion's at the latest.
    let began = std::time::Instant::now();
    while runs(&workspace).len() < count + 2 && began.elapsed().as_secs() < 10 {
        fs::write(&swap, "").unwrap();
        fs::remove_file(&swap).unwrap();
    }
    watch.until(|| workspace.titles("gutter").is_empty());
}
