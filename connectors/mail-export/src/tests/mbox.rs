use super::*;
use crate::deliver::BATCH_BYTES;

fn indexed(text: impl AsRef<[u8]>) -> Host<MailExport> {
    Disk::new().write("in.mbox", text).indexed()
}

#[test]
fn splits_at_the_separators_of_every_program() {
    for separator in [
        "From - Mon Mar 02 09:15:00 2026",
        "From -",
        "From mira",
        "From ",
        "From 28668125511680@xxx Thu Apr 16 09:53:04 +0000 2015",
        "From mira at example.org  Mon Mar  2 09:15:00 2026",
        "From MAILER-DAEMON Mon Mar  2 09:15 CET 2026",
        "From ???@??? Mon, 2 Mar 2026 09:15:00 +0100 (CET)",
        "From mira Mon Mar  2 09:15:00 2026 remote from attic",
        "From mira@example.org lun. mars 02 09:15:00 2026",
    ] {
        let text = mbox_of(&["a", "b"]).replace(SEPARATOR.trim_end(), separator);
        assert_eq!(titles(&indexed(text)), ["a", "b"], "{separator}");
    }
    assert_eq!(titles(&indexed(mbox_of(&["a", "b"]).replace("\n\nFrom ", "\nFrom "))), ["a", "b"]);
}

#[test]
fn prose_that_starts_with_from_stays_in_its_message() {
    for prose in [
        "From Russia with love\nYear: 1963",
        "From Monday 10:00 until June 2026\nNote: bring boots",
        "From 9:00 on 2 Mar 2026\nwe are closed",
        "From mira@example.org I heard nothing.",
        "From 0123abc Mon Sep 17 00:00:00 2001\nFrom: Mira <mira@example.org>\nSubject: [PATCH] mend",
    ] {
        let host = indexed(mbox([format!("{}\n{prose}\n", message("a")), message("b")]));
        assert_eq!(titles(&host), ["a", "b"], "{prose}");
        assert!(document(&host, "a").text.ends_with(prose));
    }
}

#[test]
fn content_length_is_believed_only_where_it_leads_to_a_boundary() {
    let body = format!("See this:\n\n{}", mbox_of(&["inner"]));
    let outer = |subject: &str, length: usize| format!("Subject: {subject}\nContent-Length: {length}\n\n{body}");
    let host = indexed(mbox([outer("a", body.len()), outer("b", body.len())]));
    assert_eq!(titles(&host), ["a", "b"]);
    assert!(document(&host, "b").text.contains("About inner."));

    for stale in ["3", "60", "99999", "18446744073709551615", "-1"] {
        let text = mbox([with_header(&format!("Content-Length: {stale}"), "a"), message("b")]);
        assert_eq!(titles(&indexed(text)), ["a", "b"], "{stale}");
    }
}

#[test]
fn one_message_in_every_format_is_one_document() {
    let original = message("a") + "\nFrom here on\n>From there\n";
    let mboxo = original.replace("\nFrom ", "\n>From ");
    let mboxrd = mboxo.replace("\n>From there", "\n>>From there");
    let disk = Disk::new();
    disk.write("plain.eml", &original);
    let mut host = disk.indexed();
    let alone = document(&host, "a");

    disk.write("o.mbox", mbox([format!("Status: RO\nX-UID: 7\n{mboxo}")]))
        .write("rd.mbox", mbox([format!("X-Mozilla-Status: 0001\nX-Mozilla-Keys:   \n{mboxrd}")]))
        .write("crlf.mbox", format!("\u{FEFF}\n{}", mbox([&mboxo])).replace('\n', "\r\n"))
        .write("cr.mbox", mbox([&mboxo, &mboxo]).replace('\n', "\r"))
        .write("saved.eml", mbox([&mboxo]))
        .write("box/cur/1:2,S", original.replace('\n', "\r\n"))
        .write("Apple.mbox/Messages/1.emlx", format!("{}   \n{original}<?xml version=\"1.0\"?>", original.len()));
    assert_eq!(changes(&host.refresh()), (0, 1, 0));
    let copies = document(&host, "a");
    assert_eq!(copies.placement.scopes.len(), 8);
    assert_eq!((copies.id, copies.metadata), (alone.id, alone.metadata));
}

#[test]
fn only_the_quote_mark_that_an_mbox_adds_is_taken_off() {
    let original = message("a") + "From here on\n>From there\n>>From afar";
    let mboxrd = message("a") + ">From here on\n>>From there\n>>>From afar";
    for host in [Disk::new().write("a.eml", original).indexed(), indexed(mbox([mboxrd]))] {
        assert!(document(&host, "a").text.ends_with("\nFrom here on\n>From there\n>>From afar"));
    }
}

#[test]
fn a_separator_is_found_wherever_a_block_ends() {
    let first = mbox([message("a")]);
    for overlap in (0..SEPARATOR.len() + 12).step_by(3).chain(1..6) {
        let filler = "x".repeat(BATCH_BYTES - first.len() - overlap - 1);
        assert_eq!(titles(&indexed(mbox([format!("{}{filler}\n", message("a")), message("b")]))), ["a", "b"]);
    }
}

#[test]
fn a_huge_message_is_indexed_from_its_start_and_counted() {
    let disk = Disk::new();
    let huge = message("huge") + &"From nowhere\nfiller\n".repeat(100_000);
    let text = mbox([message("a"), huge.clone(), message("b"), huge.replace("huge", "last")]);
    disk.write("in.mbox", &text);
    let mut host = Host::new(disk.config(&[""], json!({ "maxMessageBytes": 4096 })));
    assert_eq!(counts(&host.refresh().unread), [("cut", 2)]);
    assert!(document(&host, "huge").text.len() < 4096);

    disk.write("in.mbox", text + &mbox_of(&["c"]));
    let receipt = host.refresh();
    assert_eq!((changes(&receipt), counts(&receipt.unread)), ((1, 0, 0), vec![("cut", 2)]));
    assert_eq!(titles(&host), ["a", "b", "c", "huge", "last"]);
}

#[test]
fn deleted_and_broken_messages_are_counted_in_every_receipt() {
    let disk = Disk::new();
    let text = mbox([
        with_header("X-IMAP: 1 2", "DON'T DELETE THIS MESSAGE -- FOLDER INTERNAL DATA"),
        with_header("X-Mozilla-Status: 0009", "expunged"),
        with_header("X-Mozilla-Status2: 00200000", "on the server"),
        with_header("X-Status: AD", "in mutt"),
        with_header("X-Evolution: 00000004-0012", "in Evolution"),
        with_header("X-Status: Delivered", "kept"),
        "\n\0\u{1}\u{2}\n".to_owned(),
    ]);
    let mut host = disk.write("in.mbox", text).host();
    for receipt in [host.refresh(), host.refresh(), host.reconcile(), host.force()] {
        assert_eq!(counts(&receipt.ignored), [("bookkeeping", 1), ("broken", 1), ("deleted", 4)]);
        assert!(receipt.complete());
    }
    assert_eq!(titles(&host), ["kept"]);
    assert_eq!(host.set_config(disk.config(&[""], json!({ "includeDeleted": true }))).refresh().added, 4);
}

#[test]
fn deleting_the_last_message_needs_no_force() {
    let disk = Disk::new();
    let mut host = disk.write("Inbox", mbox([with_header("X-Mozilla-Status: 0001", "a")])).indexed();
    disk.write("Inbox", mbox([with_header("X-Mozilla-Status: 0009", "a")]));
    let receipt = host.refresh();
    assert!(receipt.complete() && receipt.deleted == 1, "{receipt:?}");
}
