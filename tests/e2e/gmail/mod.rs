//! The gmail connector against Dovecot, himalaya, and two emulators of Gmail.

pub mod himalaya;
mod imap;
mod originals;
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

/// The word "gazebo" is only in its attachment.
const WITH_ATTACHMENT: &str = "Subject: quote\r\nContent-Type: multipart/mixed; boundary=b\r\n\r\n\
    --b\r\n\r\nSee the file.\r\n--b\r\nContent-Type: application/octet-stream; name=offer.html\r\n\
    Content-Disposition: attachment; filename=offer.html\r\nContent-Transfer-Encoding: base64\r\n\r\n\
    PHA+YSBnYXplYm88L3A+\r\n--b--\r\n";

/// Asserts that mail which was indexed without its attachments gains them.
fn gains_attachments(workspace: &Workspace) {
    set(workspace, "includeAttachments", json!(false));
    whole(workspace.refresh());
    assert_eq!((workspace.titles("offer"), workspace.search("gazebo").len()), (vec!["quote".to_owned()], 0));
    set(workspace, "includeAttachments", json!(true));
    assert_eq!(counts(&whole(workspace.refresh()))[..3], [0, 1, 0]);
    let hit = workspace.hit("gazebo");
    assert_eq!((&hit["title"], &hit["location"]["file"]), (&json!("quote"), &json!("offer.html")));
}

fn workspace(connector: Value) -> Workspace {
    Workspace::with(json!({"gmail": {"connector": connector, "limits": {"retries": 0}}}))
}

fn set(workspace: &Workspace, key: &str, value: Value) {
    workspace.edit_config(|config| config["datasources"]["gmail"]["connector"][key] = value);
}
