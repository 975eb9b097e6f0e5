//! Folders of a real IMAP server.

use std::fs;

use super::*;
use crate::support::{Dovecot, files_below, tool};

fn account(dovecot: &Dovecot) -> Workspace {
    let connector = json!({
        "backend": "imap", "host": "127.0.0.1", "port": dovecot.port, "tls": "none", "user": Dovecot::USER,
        "passwordEnv": "MAIL_PASSWORD",
    });
    let mut workspace = workspace("gmail", connector, &["folders/HR"]);
    workspace.set_env("MAIL_PASSWORD", Dovecot::PASSWORD);
    workspace
}

/// Runs a check while Dovecot may not open a folder, and again while it may not read the folder's messages.
#[cfg(unix)]
fn while_unreadable(dovecot: &Dovecot, folder: &str, check: impl Fn()) {
    use std::os::unix::fs::PermissionsExt;

    let folder = dovecot.path(&format!("mail/{}/.{folder}", Dovecot::USER));
    let messages = [files_below(&folder.join("new")), files_below(&folder.join("cur"))].concat();
    for paths in [vec![folder], messages] {
        let set_mode = |mode| paths.iter().try_for_each(|it| fs::set_permissions(it, fs::Permissions::from_mode(mode)));
        set_mode(0o000).unwrap();
        check();
        set_mode(0o700).unwrap();
    }
}

fn incomplete(workspace: &Workspace) {
    let receipt = workspace.run(&["refresh", "--json"]).json()["datasources"][0].take();
    assert_eq!(receipt["complete"], false, "{receipt:#}");
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn mail_that_leaves_a_denied_folder_stays_denied() {
    let dovecot = Dovecot::start(&[]);
    dovecot.run(&["CREATE HR", "CREATE Misc", "CREATE Garden"]);
    dovecot.append("HR", &mails(&["salary", "review"]));
    ["INBOX", "Garden"].iter().for_each(|folder| dovecot.append(folder, &mails(&["lunch"])));
    let workspace = account(&dovecot);
    whole(workspace.refresh());

    dovecot.run(&["SELECT HR", "UID MOVE 1 INBOX"]);
    whole(workspace.refresh());
    assert_eq!(workspace.scopes("salary"), ["folders/INBOX"]);
    assert_eq!(agents_titles(&workspace), ["lunch"]);

    dovecot.run(&["DELETE Misc", "RENAME HR Misc"]);
    dovecot.append("Misc", &mails(&["bonus"]));
    assert_eq!(whole(workspace.refresh())["documents"], 4);
    assert_eq!(agents_titles(&workspace), ["lunch"]);
    assert_unnamed(&workspace, "/gmail/default/folders/INBOX", &["HR", "Garden"]);
}

#[cfg(unix)]
#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn mail_is_not_served_while_its_denied_folder_fails() {
    let dovecot = Dovecot::start(&[]);
    dovecot.run(&["CREATE HR"]);
    dovecot.append("INBOX", &mails(&["salary", "lunch"]));
    dovecot.append("HR", &mails(&["salary"]));
    dovecot.run(&["SELECT HR"]);
    let workspace = account(&dovecot);
    while_unreadable(&dovecot, "HR", || {
        incomplete(&workspace);
        assert_eq!(workspace.all_titles(), ["lunch", "salary"]);
        assert!(agents_titles(&workspace).is_empty());
    });
    whole(workspace.refresh());
    assert_eq!(agents_titles(&workspace), ["lunch"]);
}

#[cfg(unix)]
#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn mail_that_moves_to_a_folder_that_fails_is_kept() {
    let dovecot = Dovecot::start(&[]);
    dovecot.run(&["CREATE Done"]);
    dovecot.append("INBOX", &mails(&["moved", "deleted"]));
    let workspace = account(&dovecot);
    whole(workspace.refresh());
    dovecot.run(&["SELECT INBOX", "UID MOVE 1 Done", "UID MOVE 2 Trash", "SELECT Done"]);
    while_unreadable(&dovecot, "Done", || {
        incomplete(&workspace);
        assert_eq!(workspace.all_titles(), ["deleted", "moved"]);
    });
    assert_eq!(whole(workspace.refresh())["deleted"], 1);
    assert_eq!(workspace.scopes("moved"), ["folders/Done"]);
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn emptying_the_inbox_or_deleting_a_folder_needs_no_force() {
    let dovecot = Dovecot::start(&[]);
    dovecot.run(&["CREATE Archive", "CREATE Lists"]);
    for (folder, count) in [("INBOX", 120), ("Lists", 20), ("Archive", 150)] {
        dovecot.append(folder, &numbered(folder, count));
    }
    let workspace = account(&dovecot);
    whole(workspace.refresh());
    dovecot.run(&["SELECT INBOX", "MOVE 1:* Trash", "DELETE Lists", "RENAME Archive Old"]);
    let receipt = whole(workspace.refresh());
    assert_eq!(["deleted", "documents", "skipped"].map(|count| &receipt[count]), [140, 150, 120]);
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn himalaya_hides_every_copy_of_a_denied_mail() {
    let dovecot = Dovecot::start(&[]);
    dovecot.run(&["CREATE HR"]);
    dovecot.append("INBOX", &mails(&["salary", "lunch"]));
    dovecot.append("HR", &mails(&["salary", "review"]));
    let connector =
        json!({"backend": "himalaya", "binaryPath": tool("himalaya-2/bin/himalaya"), "folders": ["INBOX", "HR"]});
    let workspace = workspace("gmail", connector, &["accounts/default/HR"]);
    let account = crate::gmail::himalaya::account_of_2(dovecot.port, Dovecot::PASSWORD);
    workspace.write(".config/himalaya/config.toml", format!("[accounts.work]\ndefault = true\n{account}"));
    assert_eq!(whole(workspace.refresh())["documents"], 4);
    assert_eq!(agents_titles(&workspace), ["lunch"]);

    dovecot.run(&["SELECT HR", "UID MOVE 2 INBOX"]);
    assert_eq!(whole(workspace.refresh())["documents"], 4);
    assert_eq!(agents_titles(&workspace), ["lunch"]);
    assert_unnamed(&workspace, "/gmail/default/accounts/default/INBOX", &["HR"]);
}
