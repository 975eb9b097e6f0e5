//! `purge`, and the data of instances that the config no longer has.

use std::fs;

use autorag_store::DocumentKey;

use super::*;
use crate::{
    semantic::{NOTES, embeddings, served},
    support::{Server, codes, counts, eventually, files_below},
};

on_both_back_ends!(
    a_purged_document_does_not_come_back,
    a_reset_store_keeps_its_purges_and_its_memory_can_be_purged,
    a_scope_goes_from_the_disk_and_from_memory,
    an_orphaned_partition_goes_and_what_another_holds_stays,
    an_instance_taken_out_is_silent_and_mentioned_until_it_is_purged,
);

fn purge(workspace: &Workspace, arguments: &[&str]) -> u64 {
    let report = workspace.json(&[&["purge", "--yes"], arguments].concat());
    report["datasources"].as_array().unwrap().iter().map(|outcome| outcome["documents"].as_u64().unwrap()).sum()
}

fn a_purged_document_does_not_come_back(backend: &Backend) {
    let workspace = backend.adopt(notes_and_mail());
    workspace.refresh();
    workspace.json(&["export", "earlier.jsonl"]);
    let source = workspace.hit("hedge")["source"].as_str().unwrap().to_owned();
    assert!(workspace.run(&["purge", &source]).expect_code(2).stderr.contains("Delete 1 document of obsidian/home"));
    assert_eq!(
        [purge(&workspace, &[&source, "--dry-run"]), purge(&workspace, &[&source]), purge(&workspace, &[&source])],
        [1, 1, 0]
    );

    workspace.write("home/Garden.md", "The hedge has been edited.");
    let receipt = workspace.refresh();
    assert_eq!((counts(&receipt), &receipt["skipped"], &receipt["complete"]), ([0, 0, 0, 2], &json!(1), &json!(true)));
    for command in [
        &["refresh", "--force"][..],
        &["index", "reset", "--yes"],
        &["refresh"],
        &["import", "earlier.jsonl", "--replace", "--yes"],
    ] {
        workspace.json(command);
        assert!(workspace.titles("hedge").is_empty(), "{command:?}");
    }
    assert!(workspace.run(&["export", "-"]).stdout.contains(&DocumentKey::of("Garden.md").to_string()));
    workspace.json(&["purge", "obsidian/home", "--readmit"]);
    workspace.json(&["refresh", "--force"]);
    assert_eq!(workspace.titles("hedge"), ["Garden"]);

    assert_eq!(purge(&workspace, &["obsidian"]), 4);
    workspace.write("work/Later.md", "Written afterwards.");
    workspace.refresh();
    assert_eq!(
        workspace.stored().keys().filter(|id| id.starts_with("obsidian")).collect::<Vec<_>>(),
        ["obsidian/work Later.md"]
    );
    for mistake in ["/slack/work", "nothing", "/"] {
        workspace.run(&["purge", "--yes", mistake]).expect_code(2);
    }
}

fn a_reset_store_keeps_its_purges_and_its_memory_can_be_purged(backend: &Backend) {
    let workspace = backend.adopt(notes_and_mail());
    workspace.refresh();
    workspace.json(&["feedback", workspace.json(&["search", "hedge"])["sessionId"].as_str().unwrap(), "--useful=1"]);
    purge(&workspace, &["/obsidian/home/folders/Health"]);
    workspace.json(&["index", "reset", "--yes"]);
    workspace.write("backup.jsonl", workspace.run(&["export", "-"]).expect_code(0).stdout);
    purge(&workspace, &["obsidian/home"]);
    assert!(!workspace.run(&["memory", "inspect"]).stdout.contains("Garden"));

    let elsewhere = notes_and_mail();
    elsewhere.json(&["import", workspace.path("backup.jsonl").to_str().unwrap()]);
    assert_eq!((&elsewhere.refresh()["skipped"], elsewhere.titles("zqxsecret").len()), (&json!(2), 0));
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_in_another_case_is_another_store() {
    let workspace = notes_and_mail();
    workspace.refresh();
    workspace.write("config.json", workspace.read("config.json").replacen("\"work\"", "\"Work\"", 1));
    for _ in ["before its first refresh", "after it"] {
        assert_eq!(workspace.json(&["status"])["diagnostics"][0]["instanceId"], "work");
        workspace.refresh();
    }
    assert_eq!(purge(&workspace, &["obsidian/work"]), 1);
    assert_eq!(workspace.titles("회의실"), ["Plan"]);
}

fn a_scope_goes_from_the_disk_and_from_memory(backend: &Backend) {
    let workspace = backend.adopt(notes_and_mail());
    (0..60).for_each(|number| workspace.write(&format!("home/{number}.md"), "filler"));
    workspace.refresh();
    // Text is compressed, so it is by counting that nothing deleted is shown to be left.
    let traces = || match &backend.cluster {
        Some(cluster) => {
            let index = cluster.indices("home").remove(0);
            cluster.call("GET", &format!("/{index}/_stats/docs"), Value::Null)["_all"]["total"]["docs"]["deleted"]
                .as_u64()
                .unwrap()
        }
        None => {
            let index = workspace.path(".autorag/datasources/obsidian/home/index");
            let meta = fs::read_to_string(index.join("meta.json")).unwrap();
            let is_unused = |name: &str| name.len() > 32 && !meta.replace('-', "").contains(&name[..32]);
            let names =
                files_below(&index).into_iter().map(|file| file.file_name().unwrap().to_str().unwrap().to_owned());
            (meta.matches("num_deleted_docs").count() + names.filter(|name| is_unused(name)).count()) as u64
        }
    };
    // An old version that chance put into a small segment is dropped at once. The added notes bring on a merge,
    // after which it is in a large one.
    let leaves_an_old_version = |round: u32| {
        workspace.write("home/Health/Visit.md", format!("Version {round} has zqxsecret too."));
        workspace.write(&format!("home/Added {round}.md"), "filler");
        workspace.refresh();
        traces() > 0
    };
    assert!((0..20).any(leaves_an_old_version));
    for query in ["zqxsecret", "hedge"] {
        workspace.json(&["feedback", workspace.json(&["search", query])["sessionId"].as_str().unwrap(), "--useful=1"]);
    }
    assert_eq!(purge(&workspace, &["/obsidian/*/folders/Health"]), 2);
    assert_eq!(traces(), 0);
    fs::remove_dir_all(workspace.path("home/Health")).unwrap();
    for file in files_below(&workspace.path(".autorag")) {
        let bytes = String::from_utf8_lossy(&fs::read(&file).unwrap()).into_owned();
        assert!(["zqxsecret", "Health", "Visit"].iter().all(|trace| !bytes.contains(trace)), "{}", file.display());
    }
    assert!(workspace.run(&["memory", "inspect"]).stdout.contains("Garden"));
    workspace.json(&["store", "verify"]);
}

#[test]
fn vectors_go_with_their_text() {
    let server = Server::start(embeddings);
    let workspace = served(&server, NOTES);
    (0..20).for_each(|number| workspace.write(&format!("vault/{number}.md"), "filler"));
    workspace.refresh();
    let rows = || {
        let files = files_below(&workspace.path(".autorag/datasources/obsidian/default/vectors"));
        fs::read(files.iter().find(|file| file.extension().is_some_and(|end| end == "vectors")).unwrap()).unwrap()[24]
    };
    assert_eq!(rows(), 23);
    assert_eq!(purge(&workspace, &[workspace.search("physician")[0]["source"].as_str().unwrap()]), 1);
    assert_eq!((rows(), workspace.titles("car").remove(0)), (22, "Garage".to_owned()));
}

fn an_orphaned_partition_goes_and_what_another_holds_stays(backend: &Backend) {
    let store = backend.store("i");
    let mut writer = store.writer(100).unwrap();
    list(&mut writer, "lost", &["own", "shared"]);
    list(&mut writer, "kept", &["shared"]);
    assert_eq!(writer.purge(autorag_store::Selection::Partitions(&["lost".into()])).unwrap(), 1);
    assert_eq!(Vec::from_iter(contents(&store)), [("shared".into(), (vec!["/kept".into()], "shared".into()))]);

    let workspace = backend.adopt(Workspace::with(json!({"mail-export": {"connector": {"paths": ["mail"]}}})));
    let message = |subject: &str| format!("From a@example.org Mon Mar  2 09:00:00 2026\nSubject: {subject}\n\nText.\n");
    ["first", "second"].into_iter().for_each(|name| workspace.write(&format!("mail/{name}.mbox"), message(name)));
    workspace.refresh();
    assert_eq!(purge(&workspace, &["mail-export", "--orphaned"]), 0);
    workspace.edit_config(|config| {
        config["datasources"]["mail-export"]["connector"]["paths"] = json!(["mail/first.mbox", "mistyped.mbox"])
    });
    assert!(codes(&workspace.run(&["refresh", "--json"]).json()["datasources"][0]).contains(&"datasource-orphaned"));
    assert_eq!(
        (purge(&workspace, &["mail-export", "--orphaned"]), workspace.all_titles()),
        (1, vec!["first".to_owned()])
    );
    assert!(!workspace.json(&["status"]).to_string().contains("datasource-orphaned"));
}

fn an_instance_taken_out_is_silent_and_mentioned_until_it_is_purged(backend: &Backend) {
    let workspace = backend.adopt(notes_and_mail());
    workspace.edit_config(|config| {
        config["datasources"]["obsidian"]["instances"]["옛 vault"] = json!({"connector": {"vaultPath": "old"}})
    });
    workspace.write("old/Diary.md", "zqxdiary");
    workspace.refresh();
    let (token, serving) = (workspace.token("operator", None), crate::support::Serving::start(&workspace));
    serving.settle(&token);
    let hits =
        || serving.call("POST", "/v1/search", &token, json!({"query": "zqxdiary"})).expect(200)["results"].take();
    assert_eq!(hits()[0]["title"], "Diary");
    workspace.edit_config(|config| {
        drop(config["datasources"]["obsidian"]["instances"].as_object_mut().unwrap().remove("옛 vault"))
    });
    assert_eq!(hits(), json!([]));
    drop(serving);

    let note = eventually("the note", || workspace.json(&["status"])["diagnostics"].get_mut(0).map(Value::take));
    assert_eq!((&note["code"], &note["instanceId"]), (&json!("store-leftover"), &json!("옛 vault")));
    assert_eq!(purge(&workspace, &["obsidian/옛 vault"]), 1);
    assert_eq!(workspace.json(&["status"])["diagnostics"], json!([]));
    assert!(backend.cluster.iter().all(|cluster| cluster.indices("vault").is_empty()));
    let holds_it = |file: &std::path::PathBuf| String::from_utf8_lossy(&fs::read(file).unwrap()).contains("zqxdiary");
    assert_eq!(files_below(&workspace.path(".autorag")).into_iter().find(holds_it), None);
}
