//! Programs and IMAP in the kit: a recording of the real thing is replayed without it.

use std::fs;

use serde_json::{Value, json};

use super::{assert_conforms, failed_checks};
use crate::support::{Dovecot, Workspace, copy_tree, repository, tool};

fn record(workspace: &Workspace, skill: &str, state: &str) {
    workspace.run(&["connector", "run", skill, "--yes", "--record", state]).expect_code(0);
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn a_recording_of_dovecot_names_no_account_and_passes_the_kit_offline() {
    let dovecot = Dovecot::start(&[]);
    let mail = |subject: &str| [format!("Subject: {subject}\r\n\r\nkit OK is only text here.\r\n")];
    dovecot.append("INBOX", &mail("Roof"));
    let mut workspace = Workspace::empty();
    let settings = json!({
        "backend": "imap", "host": "localhost", "port": dovecot.port, "tls": "none", "user": Dovecot::USER,
        "passwordEnv": "MAIL_PASSWORD", "folder": "INBOX",
    });
    workspace.set_env("MAIL_PASSWORD", Dovecot::PASSWORD).write("connector.json", settings.to_string());
    record(&workspace, "gmail", "before");
    assert_eq!(dovecot.bodies_sent(), 1, "each command is sent once");
    dovecot.append("INBOX", &mail("Fence"));
    dovecot.run(&["SELECT INBOX", "UID STORE 1 +FLAGS (\\Deleted)", "EXPUNGE"]);
    record(&workspace, "gmail", "after");
    drop(dovecot);

    for file in ["scenario.json", "before/imap.json", "after/imap.json"] {
        let recorded = workspace.read(&format!("fixtures/recorded/{file}"));
        assert!(!["localhost", Dovecot::USER, Dovecot::PASSWORD].iter().any(|word| recorded.contains(word)), "{file}");
    }
    assert_conforms("gmail", &workspace.path("fixtures"));
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn a_recording_of_rclone_is_replayed_without_it() {
    let workspace = Workspace::empty();
    let settings = json!({"backend": "rclone", "remote": "drive", "binaryPath": tool("rclone/bin/rclone")});
    workspace.write("connector.json", settings.to_string());
    workspace.write("drive/tide.txt", "It ebbs at noon.");
    record(&workspace, "gdrive", "before");
    fs::remove_dir_all(workspace.path("drive")).unwrap();
    let replay = workspace.json(&["connector", "run", "gdrive", "--replay"]);
    assert_eq!(replay["documents"][0]["text"], "It ebbs at noon.");
}

#[test]
fn what_a_transcript_lacks_is_named() {
    for (skill, scenario, file, missing) in [
        ("gdrive", "rclone", "commands.json", "before: rclone lsjson drive --dirs-only"),
        ("gmail", "imap", "imap.json", "before: IMAP CAPABILITY"),
    ] {
        let workspace = Workspace::empty();
        copy_tree(&repository(&format!("connectors/{skill}/fixtures/{scenario}")), &workspace.path("fixtures"));
        workspace.write(&format!("fixtures/before/{file}"), "[]");
        let failed = Value::from(failed_checks(&workspace, skill, &workspace.path("fixtures")));
        assert!(failed.to_string().contains(missing), "{failed:#}");
    }
}
