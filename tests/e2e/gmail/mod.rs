//! The gmail connector against Dovecot, himalaya, and two emulators of Gmail.

mod himalaya;
mod imap;
mod rest;

use serde_json::{Value, json};

use crate::support::{Dovecot, Workspace, codes, counts};

/// 받은편지함, in modified UTF-7.
const KOREAN_FOLDER: &str = "&vBvHQNO4ycDVaA-";

fn mails(subjects: &[&str]) -> Vec<String> {
    let mail = |subject: &&str| {
        format!(
            "From: Joon Park <joon@example.org>\r\nTo: mira@example.org\r\nSubject: {subject}\r\n\
             Date: Mon, 02 Mar 2026 10:15:00 +0900\r\nContent-Type: text/plain; charset=utf-8\r\n\r\n\
             {subject} 회의는 내일입니다.\r\n"
        )
    };
    subjects.iter().map(mail).collect()
}

fn workspace(connector: Value) -> Workspace {
    Workspace::with(json!({"gmail": {"connector": connector, "limits": {"retries": 0}}}))
}

fn set(workspace: &Workspace, key: &str, value: Value) {
    workspace.edit_config(|config| config["datasources"]["gmail"]["connector"][key] = value);
}

#[track_caller]
fn whole(receipt: Value) -> Value {
    assert_eq!(receipt["complete"], true, "{receipt:#}");
    receipt
}

fn all_titles(workspace: &Workspace) -> Vec<String> {
    let mut titles: Vec<_> =
        workspace.documents().iter().map(|hit| hit["title"].as_str().unwrap().to_owned()).collect();
    titles.sort();
    titles
}

/// The scopes of the one hit, without `/gmail/default/`.
#[track_caller]
fn scopes(workspace: &Workspace, query: &str) -> Vec<String> {
    let [hit] = &workspace.search(query)[..] else { panic!("not one hit for {query}") };
    let scopes = hit["scopes"].as_array().unwrap().iter();
    let mut scopes: Vec<_> = scopes.map(|scope| scope.as_str().unwrap().replace("/gmail/default/", "")).collect();
    scopes.sort();
    scopes
}

#[track_caller]
fn assert_fails(workspace: &Workspace, code: &str, hint: &str) {
    let receipt = workspace.failing_refresh();
    assert!(codes(&receipt).contains(&code) && receipt["diagnostics"].to_string().contains(hint), "{receipt:#}");
    assert_eq!(receipt["deleted"], 0);
}
