use std::{cell::RefCell, ops::Range, rc::Rc};

use super::{fake::Server, *};

const YAHOO: &[&str] = &["IMAP4REV1", "ENABLE", "UIDONLY", "PARTIAL", "MESSAGELIMIT=20"];

fn append(server: &Rc<RefCell<Server>>, folder: &str, numbers: Range<usize>) {
    numbers.for_each(|number| _ = server.borrow_mut().append(folder, &format!("m{number}")));
}

/// The reason under which a window is reported, in a refresh that has deleted nothing.
#[track_caller]
fn gap(receipt: Receipt) -> String {
    assert_eq!((receipt.errors, receipt.deleted, receipt.unread.len()), (vec![], 0, 1), "{:?}", receipt.unread);
    receipt.unread.into_keys().collect()
}

#[test]
fn a_window_is_reported_and_what_leaves_it_stays() {
    for (capabilities, name, size, reason) in [
        (&[][..], "imap.daum.net", 400, "window-daum"),
        (&[], "imap.naver.com", 1000, "window-naver"),
        (GMAIL, "imap.gmail.com", 1000, "window-gmail"),
        (&["CONDSTORE"], "mail.test", 50, "window"),
        (&["MESSAGELIMIT=3"], "imap.mail.yahoo.com", 3, "window-yahoo"),
    ] {
        let (mut host, server) = start(capabilities, json!({"host": name}));
        server.borrow_mut().window = size;
        append(&server, "INBOX", 0..size + 2);
        assert_eq!(gap(host.refresh()), reason);
        assert_eq!(gap(host.refresh()), reason, "also when nothing has changed");
        append(&server, "INBOX", size + 2..size + 4);
        for receipt in [host.refresh(), host.reconcile(), host.force(), host.refresh()] {
            assert_eq!(gap(receipt), reason);
        }
        assert_eq!(host.documents().len(), size + 2);

        server.borrow_mut().expunge("INBOX", &format!("m{}", size + 2));
        assert_eq!(host.refresh().deleted, 1, "a deletion inside the window shows");
        server.borrow_mut().expunge("INBOX", "m2");
        server.borrow_mut().window = usize::MAX;
        append(&server, "INBOX", size + 4..size + 4 + size / 10 + 1);
        if size > 3 {
            assert_eq!(whole(host.refresh()).deleted, 1, "and one before it, once the limit is lifted");
            assert!(titles(&host).contains(&"m0".into()));
        }
    }
}

#[test]
fn a_window_of_an_unheard_of_size_is_known_by_its_first_move() {
    for capabilities in WITH_AND_WITHOUT_CONDSTORE {
        let (mut host, server) = start(capabilities, json!({}));
        server.borrow_mut().window = 37;
        append(&server, "INBOX", 0..33);
        whole(host.refresh());
        for numbers in [33..40, 40..41, 41..41, 41..78] {
            append(&server, "INBOX", numbers);
            assert_eq!(gap(host.reconcile()), "window");
        }
        server.borrow_mut().window = 36;
        assert_eq!(gap(host.refresh()), "window", "a count that is slightly off does not end it");
        server.borrow_mut().folder("INBOX").uid_validity += 1;
        assert_eq!(gap(host.refresh()), "window");
        assert_eq!(host.documents().len(), 78);
    }
}

#[test]
fn a_window_shows_when_older_mail_refills_it_or_status_counts_more() {
    let (mut host, server) = start(&[], json!({}));
    server.borrow_mut().window = 37;
    append(&server, "INBOX", 0..60);
    host.refresh();
    server.borrow_mut().expunge("INBOX", "m50");
    assert_eq!(host.reconcile().unread, [("window".into(), 1)].into());

    let (mut host, server) = start(&[], json!({}));
    server.borrow_mut().window = 37;
    append(&server, "INBOX", 0..60);
    server.borrow_mut().rewrite = Box::new(|_, answer| answer.replace("MESSAGES 37", "MESSAGES 60"));
    assert_eq!(gap(host.refresh()), "window");
}

#[test]
fn a_limit_that_is_set_later_or_counts_days_deletes_nothing() {
    let (mut host, server) = start(GMAIL, json!({}));
    append(&server, "INBOX", 0..1234);
    whole(host.refresh());
    server.borrow_mut().window = 1000;
    assert_eq!(gap(host.refresh()), "window-gmail");

    for (settings, reason) in
        [(json!({"host": "imap.163.com"}), "window-days"), (json!({"wholeFolders": false}), "window")]
    {
        let (mut host, server) = start(&[], settings);
        append(&server, "INBOX", 0..7);
        for shown in [7, 3, 0] {
            server.borrow_mut().window = shown;
            assert_eq!(gap(host.refresh()), reason);
        }
    }
}

#[test]
fn a_wrong_suspicion_ends() {
    let (mut host, server) = start(&[], json!({}));
    append(&server, "INBOX", 0..33);
    whole(host.refresh());
    server.borrow_mut().expunge("INBOX", "m0");
    append(&server, "INBOX", 33..34);
    assert_eq!(gap(host.refresh()), "window");
    append(&server, "INBOX", 34..35);
    assert_eq!(whole(host.refresh()).deleted, 1, "with the next change of its size");

    append(&server, "INBOX", 35..51);
    assert_eq!(gap(host.refresh()), "window");
    whole(host.set_config(config(json!({"wholeFolders": true}))).refresh());

    server.borrow_mut().create("Archive", "");
    append(&server, "Archive", 100..171);
    whole(host.set_config(config(json!({}))).refresh());
    (1..21).for_each(|number| server.borrow_mut().expunge("Archive", &format!("m{}", 99 + number)));
    server.borrow_mut().folder("Archive").messages.truncate(43);
    assert_eq!(host.refresh().deleted, 28, "clearing out old mail is no window");
}

#[test]
fn a_renamed_folder_keeps_what_lay_before_its_window() {
    let (mut host, server) = start(&[], json!({}));
    server.borrow_mut().window = 50;
    server.borrow_mut().create("Old", "");
    for numbers in [0..50, 50..55] {
        append(&server, "Old", numbers);
        host.refresh();
    }
    let folder = server.borrow_mut().folders.remove("Old").unwrap();
    server.borrow_mut().folders.insert("New".into(), folder);
    assert_eq!((host.refresh().orphaned.len(), host.documents().len()), (1, 55));
}

#[test]
fn yahoo_shows_everything_by_uid() {
    let (mut host, server) = start(YAHOO, json!({"host": "imap.mail.yahoo.com"}));
    server.borrow_mut().window = 50;
    append(&server, "INBOX", 0..77);
    assert_eq!(whole(host.refresh()).added, 77);
    server.borrow_mut().expunge("INBOX", "m1");
    append(&server, "INBOX", 77..79);
    let receipt = whole(host.refresh());
    assert_eq!((receipt.added, receipt.deleted, sent(&receipt, "(PARTIAL -1:-20)")), (2, 1, 5));
}

#[test]
fn a_crash_loses_no_deletion_inside_a_window() {
    for nth in 1..4 {
        let (mut host, server) = start(&[], json!({}));
        server.borrow_mut().window = 50;
        append(&server, "INBOX", 0..60);
        host.refresh();
        server.borrow_mut().expunge("INBOX", "m30");
        append(&server, "INBOX", 60..63);
        host.crash_after_checkpoint(nth);
        host.refresh();
        assert_eq!((host.documents().len(), titles(&host).contains(&"m30".into())), (52, false));
    }
}
