use super::*;

const ALL_MAIL: &str = "Takeout/메일/All mail Including Spam and Trash.mbox";

fn labelled(labels: &str, subject: &str) -> String {
    with_header(&format!("X-GM-THRID: 1\nX-Gmail-Labels: {labels}"), subject)
}

#[test]
fn a_zip_gives_the_same_documents_as_its_unpacked_files() {
    let text =
        mbox([labelled("Inbox,Work/Clients,\"Tax, 2026\"", "a"), labelled("=?UTF-8?Q?=C3=85pnet,\n_Reise?=", "b")]);
    let entries = [
        (ALL_MAIL, text.as_str()),
        ("Takeout/Saved/one.eml", &message("c")),
        ("Takeout/Box/cur/1:2,", &message("d")),
        ("Takeout/archive_browser.html", "<html>"),
        ("__MACOSX/Takeout/x.mbox", "resource fork"),
    ];
    let (packed, unpacked) = (Disk::new(), Disk::new());
    let mut host = packed.write("takeout-1.zip", zip(&entries)).indexed();
    for (name, text) in entries {
        unpacked.write(name, text);
    }
    assert_eq!(host.documents(), unpacked.indexed().documents());
    assert_eq!(titles(&host), ["a", "b", "c", "d"]);
    assert_eq!(
        scopes(&host, "a"),
        ["labels/Inbox", "labels/Tax, 2026", "labels/Work/Clients", "mailboxes/메일/All mail Including Spam and Trash"]
    );
    assert_eq!(document(&host, "a").placement.labels, ["Inbox", "Tax, 2026", "Work/Clients"]);
    assert_eq!(document(&host, "b").placement.labels, ["Reise", "Åpnet"]);
    assert_eq!(host.refresh().bytes_read, 0);

    packed.write("takeout-1.zip", zip(&[(ALL_MAIL, &mbox([labelled("Archived", "a")]))]));
    assert_eq!(changes(&host.refresh()), (0, 1, 3));
    assert_eq!(document(&host, "a").placement.labels, ["Archived"]);
}

#[test]
fn spam_and_trash_are_known_in_other_languages() {
    let disk = Disk::new();
    let labels =
        ["Spam,Unread", "=?UTF-8?B?7Iqk7Yy47ZWo?=", "Opened,Trash", "Papierkorb", "Work/Trash", "Spam filters"];
    let mut host = disk.write(ALL_MAIL, mbox(labels.map(|it| labelled(it, &it.replace('=', ""))))).host();
    assert_eq!(counts(&host.refresh().ignored), [("spam", 2), ("trash", 2)]);
    assert_eq!(titles(&host), ["Spam filters", "Work/Trash"]);

    let receipt = host.set_config(disk.config(&[""], json!({ "includeTrash": true }))).refresh();
    assert_eq!((receipt.added, counts(&receipt.ignored)), (2, vec![("spam", 2)]));
}

#[test]
fn copies_in_one_mbox_have_the_union_of_their_labels() {
    let disk = Disk::new();
    let copies = [labelled("A", "a"), labelled("B", "a"), message("a"), labelled("C", "a")];
    let mut host = disk.write("in.mbox", mbox(&copies[..3])).indexed();
    assert_eq!(document(&host, "a").placement.labels, ["A", "B"]);
    for (text, labels) in [
        (mbox(&copies), &["A", "B", "C"][..]),
        (mbox_of(&["b"]) + &mbox(&copies), &["A", "B", "C"]),
        (mbox(&copies[1..]), &["B", "C"]),
    ] {
        disk.write("in.mbox", text);
        host.refresh();
        assert_eq!(document(&host, "a").placement.labels, labels);
    }
}

#[test]
fn a_damaged_zip_fails_and_deletes_nothing() {
    let disk = Disk::new();
    let whole = zip(&[("in.mbox", &mbox_of(&["a", "b"]))]);
    let mut host = disk.write("takeout.zip", &whole).write("other.mbox", mbox_of(&["c"])).indexed();
    let mut flipped = zip(&[("in.mbox", &mbox_of(&["x", "y"]))]);
    flipped[60] ^= 0x55;
    for damaged in [&whole[..whole.len() / 2], &flipped, b"<html>Sign in</html>"] {
        disk.write("takeout.zip", damaged);
        let receipt = host.refresh();
        assert_eq!((receipt.errors.len(), receipt.deleted), (1, 0), "{receipt:?}");
        assert!(matches!(failures(&receipt)[..], ["bad-zip" | "not-mail"]));
    }
    disk.write("takeout.zip", whole);
    assert!(host.refresh().complete());
    assert_eq!(titles(&host), ["a", "b", "c"]);
}
