//! Searching inside files and attachments.

mod added;
mod attachments;
mod bad_input;
mod corpus;
mod local;
mod nested;
#[cfg(unix)]
mod ocr;
pub mod samples;

use serde_json::{Value, json};

use crate::support::Workspace;

/// A workspace whose `files` skill reads the folder `docs`.
fn with_docs() -> Workspace {
    Workspace::with(json!({"files": {"connector": {"paths": ["docs"]}}}))
}

/// The first instance's receipt, and how often an extractor ran.
#[track_caller]
fn refresh_counting(workspace: &Workspace, flags: &[&str]) -> (Value, usize) {
    let output = workspace.run(&[&["refresh", "--json", "--verbose"], flags].concat()).expect_code(0);
    (output.json()["datasources"][0].take(), output.stderr.matches(" bytes of text").count())
}

/// A receipt's `unreadFiles`, as `2 encrypted` or `1 partly damaged`.
fn unread(receipt: &Value) -> Vec<String> {
    let describe = |files: &Value| {
        let extent = if files["partial"] == true { "partly " } else { "" };
        format!("{} {extent}{}", files["count"], files["reason"].as_str().unwrap())
    };
    receipt["unreadFiles"].as_array().into_iter().flatten().map(describe).collect()
}

/// Where each hit says that it is, in order of the alphabet.
#[track_caller]
fn locations(workspace: &Workspace, query: &str) -> Vec<String> {
    let label = |hit: &Value| hit["location"]["label"].as_str().unwrap_or("-").to_owned();
    let mut labels: Vec<String> = workspace.search(query).iter().map(label).collect();
    labels.sort();
    labels
}

#[track_caller]
fn whole_text(workspace: &Workspace, hit: &Value) -> String {
    workspace.json(&["get", hit["source"].as_str().unwrap()])["content"].as_str().unwrap().to_owned()
}
