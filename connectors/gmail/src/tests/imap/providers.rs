//! The habits of iCloud, Fastmail and Daum.

use super::*;

#[test]
fn iclouds_folders_that_do_not_exist_hold_up_nothing() {
    let (mut host, server) = start(&["CONDSTORE"], json!({}));
    server.borrow_mut().create("Recipes", "");
    ["a", "b"].iter().for_each(|it| _ = server.borrow_mut().append("INBOX", it));
    let refusing = |name: &'static str| {
        Box::new(move |command: &str, answer: String| match command.contains(name) {
            true => "TAG NO [NONEXISTENT] Mailbox does not exist (took 1 ms)\r\n".into(),
            // It sends no line for a search that finds nothing.
            false => answer.replace("* SEARCH\r\n", ""),
        })
    };
    server.borrow_mut().rewrite = refusing("Recipes");
    assert_eq!(whole(host.refresh()).ignored, [("not-a-mailbox".into(), 1)].into());
    server.borrow_mut().expunge("INBOX", "a");
    assert_eq!(whole(host.refresh()).deleted, 1);

    server.borrow_mut().rewrite = refusing("INBOX");
    assert_eq!(failure(&host.refresh()), "closed-folder");
    assert_eq!(titles(&host), ["b"]);
}

#[test]
fn a_message_that_icloud_calls_unavailable_costs_only_itself() {
    let (mut host, server) = start(&[], json!({}));
    ["a", "bad", "c"].iter().for_each(|it| _ = server.borrow_mut().append("INBOX", it));
    server.borrow_mut().rewrite = Box::new(|_, answer| match answer.contains("Subject: bad") {
        true => "TAG NO [UNAVAILABLE] Service temporarily unavailable\r\n".into(),
        false => answer,
    });
    let receipt = host.refresh();
    assert_eq!((receipt.unread.get("not-delivered"), receipt.errors), (Some(&1), vec![]));
    assert_eq!(titles(&host), ["a", "c"]);
}

#[test]
fn fastmails_labels_are_scopes_of_one_document() {
    let (mut host, server) = start(&["CONDSTORE"], json!({}));
    for (folder, attributes) in [("Snoozed", "\\Snoozed"), ("v1.2", "\\HasNoChildren"), ("Spam", "\\Junk")] {
        server.borrow_mut().create(folder, attributes);
        server.borrow_mut().append(folder, if folder == "Spam" { "junk" } else { "a" });
    }
    assert_eq!(whole(host.refresh()).added, 1);
    assert_eq!(scopes(&host, "a"), ["folders/Snoozed", "folders/v1.2"]);
}

#[test]
fn daums_unmarked_folders_are_known_by_their_names() {
    let (mut host, server) = start(&["SPECIAL-USE"], json!({}));
    for folder in ["&wqTTONO4ycDVaA-", "Deleted Messages"] {
        server.borrow_mut().create(folder, "\\Noinferiors \\HasNoChildren");
        server.borrow_mut().append(folder, folder);
    }
    server.borrow_mut().append("INBOX", "a");
    server.borrow_mut().rewrite = Box::new(|_, answer| answer.replace("INBOX", "Inbox"));
    assert_eq!(whole(host.refresh()).ignored, [("spam".into(), 1), ("trash".into(), 1)].into());
    assert_eq!(scopes(&host, "a"), ["folders/INBOX"]);
    assert_eq!(sent(&whole(host.refresh()), "EXAMINE"), 0);
}
