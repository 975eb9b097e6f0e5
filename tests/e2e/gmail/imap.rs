use super::*;

const WITHOUT_CONDSTORE: &str = "imap_capability = IMAP4rev1 SASL-IR LITERAL+";

pub(super) fn account(dovecot: &Dovecot) -> Workspace {
    let mut workspace = workspace(json!({
        "backend": "imap", "host": "localhost", "port": dovecot.tls_port, "user": Dovecot::USER,
        "passwordEnv": "MAIL_PASSWORD", "caFile": dovecot.path("ca.pem"),
    }));
    workspace.set_env("MAIL_PASSWORD", Dovecot::PASSWORD);
    workspace
}

fn follows_every_change(settings: &[&str]) {
    let dovecot = Dovecot::start(settings);
    assert_eq!(dovecot.run(&["CAPABILITY"]).contains("CONDSTORE"), settings.is_empty());
    dovecot.run(&[&format!("CREATE Work.{KOREAN_FOLDER}")]);
    dovecot.append("INBOX", &mails(&["kept", "expunged", "moved", "trashed", "flagged"]));
    dovecot.append(&format!("Work.{KOREAN_FOLDER}"), &mails(&["kept"]));
    let workspace = account(&dovecot);
    assert_eq!(counts(&whole(workspace.refresh()))[0], 5);
    assert_eq!(workspace.scopes("kept"), ["folders/INBOX", "folders/Work/받은편지함"]);
    assert_eq!(workspace.search("회의 from:joon").len(), 5);
    assert_eq!(counts(&whole(workspace.refresh()))[..3], [0, 0, 0]);
    assert_eq!(dovecot.bodies_sent(), 6);
    assert!(dovecot.run(&["STATUS INBOX (RECENT UNSEEN)"]).contains("RECENT 5 UNSEEN 5"), "nothing has changed");

    let source = workspace.search("moved")[0]["source"].clone();
    let filing = format!("UID MOVE 3 Work.{KOREAN_FOLDER}");
    let deleting = ["UID STORE 2 +FLAGS (\\Deleted)", "EXPUNGE", "UID STORE 5 +FLAGS (\\Deleted)"];
    dovecot.run(&[&["SELECT INBOX", &filing, "UID MOVE 4 Trash"][..], &deleting].concat());
    dovecot.append("INBOX", &mails(&["new"]));
    let receipt = whole(workspace.refresh());
    assert_eq!((&receipt["added"], &receipt["deleted"], &receipt["skipped"]), (&json!(1), &json!(3), &json!(2)));
    assert_eq!(workspace.all_titles(), ["kept", "moved", "new"]);
    assert_eq!(workspace.scopes("moved"), ["folders/Work/받은편지함"]);
    assert_eq!(workspace.search("moved")[0]["source"], source);
    assert_eq!(dovecot.bodies_sent(), 8);

    dovecot.set_uid_validity("INBOX", 42);
    dovecot.run(&["SELECT INBOX", "UID STORE 1 +FLAGS (\\Deleted)", "EXPUNGE"]);
    assert_eq!(whole(workspace.refresh())["documents"], 3);
    assert_eq!(workspace.scopes("kept"), ["folders/Work/받은편지함"]);
    assert_eq!(dovecot.bodies_sent(), 9, "the inbox is read again");

    dovecot.run(&["SELECT INBOX", "STORE 1:* +FLAGS (\\Deleted)", "EXPUNGE"]);
    assert_eq!(whole(workspace.refresh())["deleted"], 1, "an emptied inbox needs no --force");
    workspace.assert_nowhere(Dovecot::PASSWORD);
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn dovecot_is_followed_with_condstore() {
    follows_every_change(&[]);
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn dovecot_is_followed_without_condstore() {
    follows_every_change(&[WITHOUT_CONDSTORE]);
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn each_way_to_connect_and_log_in_works_or_says_why_not() {
    let dovecot = Dovecot::start(&[]);
    dovecot.append("INBOX", &mails(&["hello"]));
    let last_login = || {
        dovecot.bodies_sent();
        let log = std::fs::read_to_string(dovecot.path("log")).unwrap();
        log.lines().filter(|line| line.contains("Login: user=")).nth_back(1).unwrap().to_owned()
    };
    for (tls, port) in [("implicit", dovecot.tls_port), ("starttls", dovecot.port), ("none", dovecot.port)] {
        let workspace = account(&dovecot);
        set(&workspace, "tls", json!(tls));
        set(&workspace, "port", json!(port));
        assert_eq!(whole(workspace.refresh())["added"], 1);
        assert_eq!(last_login().contains(", TLS"), tls != "none");
    }

    let mut workspace = workspace(json!({
        "backend": "imap", "host": "localhost", "port": dovecot.tls_port, "user": Dovecot::USER,
        "tokenEnv": "MAIL_TOKEN", "caFile": dovecot.path("ca.pem"),
    }));
    workspace.set_env("MAIL_TOKEN", Dovecot::PASSWORD);
    assert_eq!(whole(workspace.refresh())["added"], 1);
    assert!(last_login().contains("method=XOAUTH2"));
    assert_fails(workspace.set_env("MAIL_TOKEN", "expired"), "datasource-auth-error", "token");

    let mut workspace = account(&dovecot);
    let output = workspace.run(&["health", "--verbose"]).expect_code(0);
    assert!(!format!("{output:?}").contains(Dovecot::PASSWORD));
    whole(workspace.refresh());
    assert_fails(workspace.set_env("MAIL_PASSWORD", "wrong"), "datasource-auth-error", "password");
    workspace.run(&["health"]).expect_code(1);
    assert!(workspace.unset_env("MAIL_PASSWORD").run(&["health"]).expect_code(1).stderr.contains("MAIL_PASSWORD"));
    workspace.set_env("MAIL_PASSWORD", Dovecot::PASSWORD).edit_config(|config| {
        config["datasources"]["gmail"]["connector"].as_object_mut().unwrap().remove("caFile");
    });
    assert_fails(&workspace, "datasource-unavailable", "caFile");
    assert_eq!(workspace.all_titles(), ["hello"]);
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn folders_are_grants_and_a_rename_escapes_no_denial() {
    let dovecot = Dovecot::start(&[]);
    let odd = r#""R&-D \"x\" \\ (1)""#;
    for (folder, subject) in [(KOREAN_FOLDER, "korean"), ("Private", "private"), (odd, "odd"), ("Old", "old")] {
        dovecot.run(&[&format!("CREATE {folder}")]);
        dovecot.append(folder, &mails(&[subject]));
    }
    let workspace = account(&dovecot);
    workspace.edit_config(|it| it["datasourceAccess"]["deniedScopes"] = json!(["/gmail/default/folders/Private"]));
    whole(workspace.refresh());
    assert_eq!(workspace.scopes("odd"), [r#"folders/R&D "x" %5C (1)"#]);
    dovecot.run(&["RENAME Private Misc", "DELETE Old"]);
    assert_eq!(whole(workspace.refresh())["documents"], 3);
    assert_eq!(workspace.all_titles(), ["korean", "odd"]);
    workspace.edit_config(|it| it["datasourceAccess"]["allowedScopes"] = json!(["/gmail/default/folders/받은편지함"]));
    assert_eq!(workspace.all_titles(), ["korean"]);

    set(&workspace, "folders", json!(["받은편지함", "Wrok"]));
    let receipt = workspace.refresh();
    assert!(receipt["complete"] == false && receipt["diagnostics"].to_string().contains("folders[1]"), "{receipt:#}");
    set(&workspace, "folders", json!(["받은편지함"]));
    assert_eq!(whole(workspace.refresh())["documents"], 1);
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn an_attachment_finds_its_message() {
    let dovecot = Dovecot::start(&[]);
    dovecot.append("INBOX", &[WITH_ATTACHMENT.to_owned()]);
    gains_attachments(&account(&dovecot));
}

#[cfg(unix)]
#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn a_message_that_dovecot_cannot_read_costs_only_itself() {
    use std::{fs, os::unix::fs::PermissionsExt};

    let dovecot = Dovecot::start(&[]);
    dovecot.append("INBOX", &mails(&["before", "locked", "after"]));
    let files = ["new", "cur"].map(|it| fs::read_dir(dovecot.path(&format!("mail/{}/{it}", Dovecot::USER))).unwrap());
    let mut paths = files.into_iter().flatten().map(|entry| entry.unwrap().path());
    let locked = paths.find(|path| fs::read_to_string(path).unwrap().contains("locked")).unwrap();
    fs::set_permissions(&locked, fs::Permissions::from_mode(0o000)).unwrap();
    let workspace = account(&dovecot);
    let receipt = workspace.refresh();
    assert_eq!((&receipt["complete"], &receipt["added"], &receipt["skipped"]), (&json!(false), &json!(2), &json!(1)));
    fs::set_permissions(&locked, fs::Permissions::from_mode(0o600)).unwrap();
    assert_eq!(whole(workspace.refresh())["added"], 1);
}
