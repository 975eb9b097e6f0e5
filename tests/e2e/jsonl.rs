//! The `jsonl` connector in the real host.

use serde_json::json;

use crate::support::{Workspace, assert_fails, counts, whole};

fn lines(words: &[&str]) -> String {
    words.iter().map(|word| format!("{}\n", json!({"id": word, "title": word, "text": "A tree."}))).collect()
}

#[test]
fn a_file_is_added_and_only_a_whole_one_deletes() {
    let workspace = Workspace::empty();
    workspace.write("trees.jsonl", lines(&["ash", "beech", "cedar"]));
    workspace.json(&["add", "trees.jsonl"]);
    whole(workspace.refresh());
    assert_eq!(workspace.hit("beech")["skill"], "jsonl");

    for (content, hint) in
        [(lines(&["ash", "date"]) + "{\"id\": \"be", "not one whole JSON object"), (String::new(), "is empty")]
    {
        workspace.write("trees.jsonl", content);
        for arguments in [&["refresh"][..], &["refresh"], &["refresh", "--force"]] {
            let output = workspace.run(&[arguments, &["--json"]].concat());
            assert!(output.json()["datasources"][0]["complete"] == false && output.stdout.contains(hint), "{output:?}");
            assert_eq!(workspace.all_titles(), ["ash", "beech", "cedar", "date"]);
        }
    }
    workspace.write("trees.jsonl", lines(&["ash"]) + "oops\n");
    assert!(workspace.run(&["refresh", "--verbose"]).stderr.contains("trees.jsonl: line 2: "));

    workspace.write("trees.jsonl", lines(&["ash", "cedar", "date"]));
    assert_eq!(counts(&whole(workspace.refresh()))[..3], [0, 0, 1]);
    std::fs::remove_file(workspace.path("trees.jsonl")).unwrap();
    assert_fails(&workspace, "datasource-unavailable", "does not exist");
}

#[test]
fn a_file_larger_than_the_connectors_memory_is_read() {
    let workspace =
        Workspace::with(json!({"jsonl": {"limits": {"memoryMb": 16}, "connector": {"paths": ["a.jsonl"]}}}));
    let line = |id| format!("{{\"id\": {id},{} \"text\": \"A tree.\"}}\n", " ".repeat(100_000));
    workspace.write("a.jsonl", String::from_iter((0..400).map(line)));
    assert_eq!(counts(&whole(workspace.refresh()))[0], 400);
}
