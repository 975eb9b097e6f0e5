//! Mail that moves, or changes while it is read, is neither lost nor exposed.

mod changing;
mod counts;
mod drives;
mod files;
mod gmail;
mod imap;

use serde_json::{Value, json};

use crate::support::{Workspace, whole};

/// A workspace with one source, and a profile `agent` that is granted all of it but these scopes.
fn workspace(skill: &str, connector: Value, denied: &[&str]) -> Workspace {
    let workspace = Workspace::with(json!({skill: {"connector": connector, "limits": {"retries": 0}}}));
    let denied: Vec<String> = denied.iter().map(|scope| format!("/{skill}/default/{scope}")).collect();
    let agent = json!({"allowedTags": [skill], "allowedScopes": ["/**"], "deniedScopes": denied});
    workspace.edit_config(|config| config["profiles"] = json!({"agent": agent}));
    workspace
}

fn agents_hits(workspace: &Workspace) -> Vec<Value> {
    let mut answer = workspace.json(&["search", "--profile", "agent", "--top-k", "1000", "-label:no-such-label"]);
    serde_json::from_value(answer["results"].take()).unwrap()
}

/// The titles of all that the agent sees, sorted.
fn agents_titles(workspace: &Workspace) -> Vec<String> {
    let mut titles: Vec<_> =
        agents_hits(workspace).iter().map(|hit| hit["title"].as_str().unwrap().to_owned()).collect();
    titles.sort();
    titles
}

/// Grants the agent one scope alone, and asserts that it finds something, none of which names the hidden ones.
#[track_caller]
fn assert_unnamed(workspace: &Workspace, granted: &str, hidden: &[&str]) {
    workspace.edit_config(|config| {
        config["profiles"]["agent"]["allowedScopes"] = json!([granted]);
        config["profiles"]["agent"]["deniedScopes"] = json!([]);
    });
    let hits = agents_hits(workspace);
    assert!(!hits.is_empty());
    for hit in hits {
        let shown =
            format!("{hit} {}", workspace.json(&["get", "--profile", "agent", hit["source"].as_str().unwrap()]));
        // A random id may have the letters of a short name in it.
        let words: Vec<&str> = shown.split(|it: char| !it.is_alphanumeric()).collect();
        let is_named = |name: &&str| if name.len() > 2 { shown.contains(name) } else { words.contains(name) };
        assert!(!hidden.iter().any(is_named), "{shown}");
    }
}

fn mail(subject: &str) -> String {
    format!(
        "From: joon@example.org\r\nSubject: {subject}\r\nDate: Mon, 02 Mar 2026 10:15:00 +0900\r\n\r\nAbout {subject}.\r\n"
    )
}

fn mails(subjects: &[&str]) -> Vec<String> {
    subjects.iter().map(|subject| mail(subject)).collect()
}

/// `count` mails whose subjects are the word and a number.
fn numbered(word: &str, count: usize) -> Vec<String> {
    (0..count).map(|number| mail(&format!("{word}{number:04}"))).collect()
}

fn mbox(messages: &[String]) -> String {
    messages.iter().map(|message| format!("From joon@example.org Mon Mar  2 09:15:00 2026\r\n{message}\r\n")).collect()
}
