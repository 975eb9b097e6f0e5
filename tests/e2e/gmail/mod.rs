//! The gmail connector against Dovecot, himalaya, and two emulators of Gmail.

mod himalaya;
mod imap;
mod rest;

use serde_json::{Value, json};

use crate::support::{Dovecot, Workspace, assert_fails, counts, whole};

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
