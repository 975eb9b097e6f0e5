use std::fs;

use serde_json::{Value, json};

use super::house;
use crate::support::{Workspace, codes};

/// Gives a verdict on the hit with this title.
fn judge(workspace: &Workspace, caller: &[&str], query: &str, verdict: &str, title: &str) -> String {
    let found = workspace.json(&[&["search", query], caller].concat());
    let hit = found["results"].as_array().unwrap().iter().find(|hit| hit["title"] == title).unwrap();
    let session = found["sessionId"].as_str().unwrap();
    assert_eq!(
        workspace.json(&[&["feedback", session, verdict, &hit["number"].to_string()], caller].concat())["applied"],
        1
    );
    session.to_owned()
}

fn best(workspace: &Workspace, arguments: &[&str]) -> Value {
    workspace.json(&[&["search", "--top-k", "1", "--explain"], arguments].concat())["results"][0].take()
}

#[test]
fn feedback_moves_similar_queries_of_its_own_profile_by_what_explain_shows() {
    let workspace = house();
    workspace.write("memory.json", "AutoRAG's");
    workspace.edit_config(|config| config["memoryPath"] = json!("memory.json"));
    let before = workspace.search("repairing the roofs");
    assert_eq!([&before[0]["title"], &before[1]["title"]], ["Roof", "Calendar"]);
    let session = judge(&workspace, &[], "roof repair", "--useful", "Calendar");
    judge(&workspace, &[], "roof repair", "--not-useful", "Roof");

    let hit = best(&workspace, &["repairing the roofs"]);
    assert_eq!((&hit["title"], &hit["explanation"]["retrieved"]), (&json!("Calendar"), &before[1]["score"]));
    let number = |value: &Value| value.as_f64().unwrap();
    let moved = (number(&hit["score"]) - number(&before[1]["score"])) / number(&before[0]["score"]);
    assert!(
        (moved - 0.4).abs() < 1e-3 && (number(&hit["explanation"]["memory"]["document"]) - 0.4).abs() < 1e-3,
        "{hit}"
    );
    assert!(workspace.run(&["search", "roof repair", "--explain"]).stdout.contains("document +0.40"));
    assert_eq!(best(&workspace, &["oil the bench"])["explanation"]["memory"]["document"], 0.0);
    assert_eq!(best(&workspace, &["roof repair", "--profile", "agent"])["title"], "Roof");
    workspace.run(&["feedback", &session, "--useful", "1", "--profile", "agent"]).expect_code(2);

    for mistake in [&["--useful", "9"][..], &["--useful", "1", "--not-useful", "1"], &[]] {
        workspace.run(&[&["feedback", &session], mistake].concat()).expect_code(2);
    }
    workspace.json(&["feedback", &session, "--not-useful", "2"]);
    let verdicts = workspace.json(&["memory", "inspect"])["verdicts"].take();
    assert_eq!(
        (verdicts.as_array().unwrap().len(), &verdicts[0]["title"], &verdicts[0]["useful"]),
        (2, &json!("Calendar"), &json!(false))
    );

    workspace.run(&["memory", "reset"]).expect_code(2);
    workspace.json(&["memory", "reset", "--yes"]);
    workspace.run(&["feedback", &session, "--useful", "1"]).expect_code(2);
    assert_eq!(workspace.search("repairing the roofs"), before);
    assert_eq!(workspace.read("memory.json"), "AutoRAG's");
}

#[test]
fn a_remembered_document_that_is_denied_later_is_gone() {
    let workspace = house();
    let session = judge(&workspace, &[], "roof safe", "--useful", "Safe");
    workspace.edit_config(|config| config["datasourceAccess"]["deniedScopes"] = json!(["/**/Private"]));
    assert!(!workspace.titles("roof safe").contains(&"Safe".to_owned()));
    assert_eq!(workspace.json(&["memory", "inspect"])["verdicts"], json!([]));
    let receipt = workspace.json(&["feedback", &session, "--useful", "1,2"]);
    assert_eq!((&receipt["applied"], &receipt["skipped"]), (&json!(1), &json!(1)));
}

#[test]
fn writers_side_by_side_lose_nothing() {
    let workspace = house();
    std::thread::scope(|scope| {
        for number in 0..12 {
            let workspace = &workspace;
            scope.spawn(move || judge(workspace, &[], &format!("boiler {number}"), "--useful", "Boiler"));
        }
    });
    assert_eq!(workspace.json(&["memory", "inspect"])["verdicts"].as_array().unwrap().len(), 12);
}

#[test]
fn a_memory_that_is_off_or_cannot_be_written_fails_no_search() {
    let workspace = house();
    let check = || {
        let found = workspace.json(&["search", "boiler"]);
        assert_eq!((&found["results"][0]["title"], &found["sessionId"]), (&json!("Boiler"), &Value::Null));
    };
    // Permissions would not stop root.
    workspace.write(".autorag/memory", "a file in the folder's place");
    check();
    fs::remove_file(workspace.path(".autorag/memory")).unwrap();
    workspace.edit_config(|config| config["memory"] = json!(false));
    check();
    assert!(!workspace.path(".autorag/memory").exists());
}

#[test]
fn a_word_of_a_denied_document_weighs_as_one_that_is_nowhere() {
    let workspace = house();
    judge(&workspace, &["--profile", "agent"], "boiler", "--useful", "Boiler");
    let moved = |words| {
        let hit = best(&workspace, &["boiler september", words, "--profile", "agent"]);
        hit["explanation"]["memory"]["document"].as_f64().unwrap()
    };
    let [denied, nowhere, seen] = ["quokka", "wombat", "bench"].map(moved);
    assert!((denied - nowhere).abs() < 1e-3 && nowhere - seen > 1e-2, "{denied} {nowhere} {seen}");
}

#[test]
fn a_damaged_store_costs_only_its_own_verdicts() {
    let workspace = house();
    workspace.write("papers/Manual.txt", "How the boiler works.");
    workspace.edit_config(|config| config["searchPaths"] = json!(["papers"]));
    workspace.refresh();
    let session = workspace.json(&["search", "boiler"])["sessionId"].as_str().unwrap().to_owned();
    workspace.json(&["feedback", &session, "--useful", "1,2"]);
    workspace.write(".autorag/datasources/files/default/index/meta.json", "{");
    let run = |arguments: &[&str]| workspace.run(&[arguments, &["--json"]].concat()).expect_code(1).json();
    let memory = run(&["memory", "inspect"]);
    assert_eq!((&memory["verdicts"][0]["title"], codes(&memory)), (&json!("Boiler"), vec!["store-error"]));
    let receipt = run(&["feedback", &session, "--not-useful", "1,2"]);
    assert_eq!(
        (&receipt["applied"], &receipt["skipped"], codes(&receipt)),
        (&json!(1), &json!(1), vec!["store-error"])
    );
}
