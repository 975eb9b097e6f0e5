use super::*;

#[test]
fn an_unchanged_mbox_is_not_read_and_a_grown_one_only_at_its_end() {
    let disk = Disk::new();
    let text = mbox(bulky_messages());
    let mut host = disk.write("in.mbox", &text).indexed();
    for receipt in [host.refresh(), host.reconcile()] {
        assert_eq!((receipt.bytes_read, receipt.delivered), (0, 0));
    }
    disk.write("in.mbox", text.clone() + &mbox_of(&["new"]));
    let receipt = host.refresh();
    assert_eq!((changes(&receipt), receipt.delivered), ((1, 0, 0), 1));
    assert!(receipt.bytes_read < 200_000, "{receipt:?}");

    // An edit of the same length, far before the end, together with an append.
    disk.write("in.mbox", text.replace("About n3.", "About nX.") + &mbox_of(&["new", "newer"]));
    let receipt = host.refresh();
    assert_eq!((changes(&receipt), receipt.delivered), ((2, 0, 1), 2));
    assert_eq!(host.force().delivered, 102);
}

#[test]
fn a_file_seen_at_any_length_ends_up_as_if_read_once() {
    let text =
        mbox([message("a"), with_header("X-Status: D", "b"), with_header("X-Gmail-Labels: Work", "a"), message("c")]);
    let disk = Disk::new();
    let expected = disk.write("in.mbox", &text).indexed().documents();
    let mut watching = disk.host_of(&["in.mbox"]);
    for length in 0..=text.len() {
        let mut host = disk.write("in.mbox", &text[..length]).host_of(&["in.mbox"]);
        host.refresh();
        watching.refresh();
        disk.write("in.mbox", &text);
        let receipt = host.refresh();
        assert!(receipt.complete(), "{length}: {receipt:?}");
        assert_eq!((host.documents(), counts(&receipt.ignored)), (expected.clone(), vec![("deleted", 1)]), "{length}");
    }
    assert_eq!(watching.documents(), expected);
}

#[test]
fn a_rewrite_delivers_only_what_is_new_and_a_move_keeps_the_document() {
    let disk = Disk::new();
    let mut host = disk.write("Inbox", mbox_of(&["a", "b", "c"])).write("Done", mbox_of(&["d"])).indexed();
    disk.write("Inbox", mbox([message("e"), with_header("Status: RO", "a")])).write("Done", mbox_of(&["d", "b"]));
    let receipt = host.refresh();
    assert_eq!((changes(&receipt), receipt.delivered), ((1, 1, 1), 2));
    assert_eq!(scopes(&host, "b"), ["mailboxes/mail/Done"]);

    disk.rename("Done", "Filed");
    assert_eq!(changes(&host.refresh()), (0, 2, 0));
    assert_eq!(scopes(&host, "d"), ["mailboxes/mail/Filed"]);
}

#[test]
fn a_sync_that_crashes_at_any_checkpoint_resumes_to_the_same_end() {
    let mut messages = bulky_messages();
    messages.insert(0, with_header("X-Gmail-Labels: Early", "twice"));
    messages.insert(1, with_header("X-Gmail-Labels: Spam", "junk"));
    messages.push(with_header("X-Gmail-Labels: Late", "twice"));
    let (plain, zipped, maildir) = (Disk::new(), Disk::new(), Disk::new());
    plain.write("in.mbox", mbox(&messages));
    zipped.write("in.zip", zip(&[("in.mbox", &mbox(&messages))]));
    for (number, message) in messages.iter().enumerate() {
        maildir.write(&format!("cur/{number:03}"), message);
    }
    for disk in [plain, zipped, maildir] {
        let expected = disk.indexed();
        assert_eq!(document(&expected, "twice").placement.labels, ["Early", "Late"]);
        for nth in 1..=4 {
            let mut host = disk.host();
            assert!(host.crash_after_checkpoint(nth).is_none());
            let missing = 101 - host.documents().len();
            let receipt = host.refresh();
            assert!(receipt.complete() && receipt.delivered <= missing + 2, "{nth}: {receipt:?}");
            assert!(nth != 3 || receipt.bytes_read < 4 << 20, "{receipt:?}");
            assert_eq!(counts(&receipt.ignored), [("spam", 1)]);
            assert!(host.documents() == expected.documents(), "{nth}");
        }
    }
}

#[test]
fn a_file_that_changes_after_a_crash_leaves_nothing_stale() {
    let disk = Disk::new();
    let mut host = disk.write("in.mbox", mbox_of(&["a"])).indexed();
    disk.write("in.mbox", mbox_of(&["a"]) + &mbox(bulky_messages()));
    assert!(host.crash_after_checkpoint(2).is_none());
    assert!(host.documents().len() > 1);
    disk.write("in.mbox", mbox_of(&["a", "b"]));
    assert!(host.refresh().complete());
    assert_eq!(titles(&host), ["a", "b"]);
}
