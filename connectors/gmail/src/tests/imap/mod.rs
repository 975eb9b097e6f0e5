mod budget;
mod failures;
mod fake;
mod folders;
mod providers;
mod windows;

use self::fake::{config, start};
use super::*;

const WITH_AND_WITHOUT_CONDSTORE: [&[&str]; 2] = [&["IMAP4REV1", "CONDSTORE"], &["IMAP4REV1"]];
const GMAIL: &[&str] = &["IMAP4REV1", "CONDSTORE", "X-GM-EXT-1"];

fn sent(receipt: &Receipt, words: &str) -> usize {
    receipt.mail_commands.iter().filter(|command| command.contains(words)).count()
}

#[test]
fn appends_expunges_and_moves_show() {
    for capabilities in WITH_AND_WITHOUT_CONDSTORE {
        let (mut host, server) = start(capabilities, json!({}));
        server.borrow_mut().create("Work/&vBvHQNO4ycDVaA-", "");
        ["copied", "expunged", "moved", "flagged"].iter().for_each(|it| _ = server.borrow_mut().append("INBOX", it));
        server.borrow_mut().append("Work/&vBvHQNO4ycDVaA-", "copied");
        assert_eq!(sent(&whole(host.refresh()), "BODY.PEEK"), 2);
        assert_eq!(scopes(&host, "copied"), ["folders/INBOX", "folders/Work/받은편지함"]);
        let moved = find(&host, "moved");
        assert_eq!(moved.created, Timestamp::parse("2026-03-02T01:15:00Z"));
        assert_eq!(whole(host.refresh()).mail_commands.len(), 4, "LIST, a STATUS for each folder, and LOGOUT");

        server.borrow_mut().expunge("INBOX", "expunged");
        server.borrow_mut().expunge("INBOX", "moved");
        server.borrow_mut().append("Work/&vBvHQNO4ycDVaA-", "moved");
        server.borrow_mut().change("INBOX", "flagged").flags = "\\Seen \\Deleted";
        server.borrow_mut().append("INBOX", "new");
        let receipt = whole(host.refresh());
        assert_eq!((receipt.delivered, receipt.added, receipt.deleted), (2, 1, 2));
        assert_eq!(titles(&host), ["copied", "moved", "new"]);
        assert_eq!(
            (find(&host, "moved").id, scopes(&host, "moved")),
            (moved.id, vec!["folders/Work/받은편지함".into()])
        );
        assert_eq!(whole(host.refresh()).ignored, [("deleted".into(), 1)].into());

        assert_eq!(whole(host.set_config(config(json!({"includeDeleted": true}))).refresh()).delivered, 1);
        assert_eq!(whole(host.reconcile()).delivered, 0);
        assert_eq!(whole(host.force()).delivered, 5);
    }
}

#[test]
fn mail_that_moves_after_the_plan_is_made_is_not_lost() {
    let (mut host, server) = start(&["CONDSTORE"], json!({}));
    server.borrow_mut().create("Work", "");
    server.borrow_mut().append("INBOX", "moved");
    whole(host.refresh());
    server.borrow_mut().expunge("INBOX", "moved");
    server.borrow_mut().append("Work", "moved");
    // The plan sees both folders as they were before the move, but for a change of flags in the inbox.
    server.borrow_mut().rewrite = Box::new(|command, answer| match command {
        _ if command.starts_with("STATUS \"INBOX") => answer.replace("MESSAGES 0", "MESSAGES 1"),
        _ if command.starts_with("STATUS") => {
            "* STATUS Work (UIDVALIDITY 2 MESSAGES 0 UIDNEXT 1 HIGHESTMODSEQ 2)\r\nTAG OK done\r\n".to_owned()
        }
        _ => answer,
    });
    let receipt = whole(host.refresh());
    assert_eq!((receipt.deleted, receipt.delivered), (0, 0));
    server.borrow_mut().rewrite = Box::new(|_, answer| answer);
    whole(host.refresh());
    assert_eq!(scopes(&host, "moved"), ["folders/Work"]);
}

#[test]
fn with_condstore_new_mail_needs_no_listing() {
    let (mut host, server) = start(&["CONDSTORE"], json!({}));
    server.borrow_mut().append("INBOX", "a");
    whole(host.refresh());
    server.borrow_mut().append("INBOX", "b");
    let receipt = whole(host.refresh());
    assert_eq!((sent(&receipt, "SEARCH"), sent(&receipt, "CHANGEDSINCE"), receipt.delivered), (0, 1, 1));
}

#[test]
fn one_of_two_copies_in_a_folder_may_go_and_then_the_last() {
    let (mut host, server) = start(&[], json!({}));
    ["twice", "twice"].iter().for_each(|it| _ = server.borrow_mut().append("INBOX", it));
    whole(host.refresh());
    server.borrow_mut().folder("INBOX").messages.pop();
    whole(host.refresh());
    assert_eq!(titles(&host), ["twice"]);
    server.borrow_mut().expunge("INBOX", "twice");
    assert_eq!(whole(host.refresh()).deleted, 1);
}

#[test]
fn a_new_uidvalidity_voids_every_uid() {
    for capabilities in WITH_AND_WITHOUT_CONDSTORE {
        let (mut host, server) = start(capabilities, json!({}));
        server.borrow_mut().folder("INBOX").uid_validity = 0;
        ["kept", "lost"].iter().for_each(|it| _ = server.borrow_mut().append("INBOX", it));
        whole(host.refresh());
        server.borrow_mut().create("INBOX", "");
        ["other", "kept"].iter().for_each(|it| _ = server.borrow_mut().append("INBOX", it));
        let receipt = whole(host.refresh());
        assert_eq!((receipt.added, receipt.updated, receipt.deleted), (1, 0, 1));
        assert_eq!(titles(&host), ["kept", "other"]);
    }
}

#[test]
fn gmail_is_read_once_through_all_mail() {
    let (mut host, server) = start(GMAIL, json!({}));
    let all = "[Gmail]/&yATMtLz0rQDVaA-";
    for (name, attributes) in [("[Gmail]", "\\Noselect"), (all, "\\All"), ("[Gmail]/Out", "\\Sent"), ("Work", "")] {
        server.borrow_mut().create(name, attributes);
    }
    server.borrow_mut().append("INBOX", "a");
    server.borrow_mut().append(all, "a").labels = r#""\\Inbox" \Important "Work/\"A\" B" &xgHCGMmd-"#;
    server.borrow_mut().append(all, "b").labels = r#""\\Sent""#;
    assert_eq!(whole(host.refresh()).delivered, 2);
    let document = find(&host, "a");
    assert_eq!((document.id.as_str(), &document.metadata["threadId"]), ("abc2", &json!("ff")));
    assert_eq!(document.url.unwrap(), "https://mail.google.com/mail/?authuser=mira%40example.org#all/abc2");
    let labels = ["labels/IMPORTANT", "labels/INBOX", "labels/Work/\"A\" B", "labels/all", "labels/영수증"];
    assert_eq!(scopes(&host, "a")[1..], labels);

    server.borrow_mut().change(all, "a").labels = "Work";
    assert_eq!(whole(host.refresh()).delivered, 0);
    assert_eq!(scopes(&host, "a"), ["folders/[Gmail]/전체보관함", "labels/Work", "labels/all"]);
    whole(host.set_config(config(json!({"excludeFolders": ["[Gmail]/Out"]}))).refresh());
    assert_eq!(titles(&host), ["a"]);
}

#[test]
fn a_crash_at_any_checkpoint_loses_nothing() {
    for capabilities in WITH_AND_WITHOUT_CONDSTORE {
        let first_sync = || {
            let (host, server) = start(capabilities, json!({}));
            server.borrow_mut().create("Work", "");
            (0..510).for_each(|number| _ = server.borrow_mut().append("INBOX", &format!("m{number}")));
            (host, server)
        };
        survives_each_crash(|| first_sync().0, 6);
        for has_new_uids in [false, true] {
            let later_sync = || {
                let (mut host, server) = first_sync();
                host.refresh();
                let mut server = server.borrow_mut();
                ["m1", "m2"].iter().for_each(|subject| server.expunge("INBOX", subject));
                server.append("Work", "m2");
                server.append("INBOX", "new");
                server.folder("INBOX").uid_validity += u32::from(has_new_uids);
                host
            };
            survives_each_crash(later_sync, 6);
        }
    }
}

#[test]
fn mail_is_for_a_user_that_is_an_address_or_else_for_the_owner() {
    for (settings, expected) in [
        (json!({"user": "mira@example.org"}), "mira@example.org"),
        (json!({"user": "mira", "owner": "mira@example.org"}), "mira@example.org"),
        (json!({"user": "mira"}), ""),
        (json!({"user": "mira@example.org*admin"}), ""),
    ] {
        let (mut host, server) = start(&["IMAP4REV1"], settings);
        server.borrow_mut().append("INBOX", "a");
        whole(host.refresh());
        assert_eq!(readers(&mut host), expected);
        assert_eq!(host.refresh_audiences().unread.contains_key("no-owner"), expected.is_empty());
        assert_eq!(readers(host.set_config(config(json!({"user": "cy@example.org"})))), "");
    }
}
