//! MSG, PST and OST.

use autorag_outlook::testing::{Sample, Version, pst};

use super::*;

fn mail(subject: &str) -> Sample {
    Sample::mail(subject, &format!("About {subject}."))
}

#[test]
fn a_msg_has_its_people_thread_and_attachments() {
    let sample = mail("Grüße").recipient(2, "Doe, Jo", "/O=EX/CN=JD").recipient(2, "김민준", "min@example.org");
    let sample = sample.text(0x1035, "<b@example.org>").text(0x1042, "<a@example.org>");
    let disk = Disk::new();
    disk.write("saved/note.msg", sample.file("Plän 1.pdf", "%PDF-1.7").item("Earlier", mail("Inner")).msg());
    let document = document(&disk.indexed(), "Grüße");
    assert_eq!(
        document.text,
        "From: Mira <mira@example.org>\nTo: Tomas <tomas@example.org>\nCc: Doe, Jo, 김민준 <min@example.org>\n\
         Attachments: Plän 1.pdf, Earlier.eml\n\nAbout Grüße.\n\n\
         From: Mira <mira@example.org>\nTo: Tomas <tomas@example.org>\nSubject: Inner\n\nAbout Inner."
    );
    assert_eq!(document.created.unwrap().to_string(), "2026-03-02T09:15:00Z");
    assert_eq!(document.details.reference.as_deref(), Some("b@example.org"));
    assert_eq!(document.details.answers, ["a@example.org"]);
    assert_eq!(document.attachments[0].bytes, b"%PDF-1.7");
    assert_eq!(document.placement.scopes, [["mailboxes", "saved", "note"]]);
}

#[test]
fn a_psts_folders_are_scopes_and_its_junk_is_left_out() {
    for version in [Version::Ansi, Version::Unicode, Version::Ost] {
        let contact = Sample::default().text(0x001A, "IPM.Contact").text(0x0037, "Jo").text(0x3A1C, "0151 555");
        let items = [
            ("Inbox", mail("a")),
            ("Inbox/Acme", mail("a")),
            ("Junk Email", mail("spam")),
            ("Bin bag/Old", mail("trash")),
            ("Contacts", contact),
        ];
        let disk = Disk::new();
        let mut host = disk.write("2019.pst", pst(version, items)).write("a.msg", mail("a").msg()).host();
        for receipt in [host.refresh(), host.refresh()] {
            assert_eq!((counts(&receipt.ignored), receipt.complete()), (vec![("spam", 1), ("trash", 1)], true));
        }
        assert_eq!(titles(&host), ["Jo", "a"]);
        let mut found = scopes(&host, "a");
        found.sort();
        assert_eq!(found, ["mailboxes/mail/2019/Inbox", "mailboxes/mail/2019/Inbox/Acme", "mailboxes/mail/a"]);
        assert_eq!(document(&host, "Jo").text, "Phone: 0151 555");
    }
}

#[test]
fn only_what_has_changed_in_a_pst_is_read_again() {
    let bulky = |number: usize| ("Inbox", mail(&format!("n{number}")).file("a.bin", vec![number as u8; 300_000]));
    let file = |last: &[(&'static str, Sample)]| pst(Version::Unicode, (0..30).map(bulky).chain(last.iter().cloned()));
    let disk = Disk::new();
    let mut host = disk.write("a.pst", file(&[("Inbox", mail("moved")), ("Inbox", mail("draft"))])).host();
    assert!(host.crash_after_checkpoint(2).is_none());
    assert!((1..32).contains(&host.refresh().delivered));
    assert_eq!((host.documents().len(), host.refresh().bytes_read), (32, 0));
    disk.write("a.pst", file(&[("Done", mail("moved")), ("Inbox", mail("final"))]));
    assert_eq!(changes(&host.refresh()), (1, 1, 1));
    assert_eq!(scopes(&host, "moved"), ["mailboxes/mail/a/Done"]);
    disk.write("a.pst", file(&[("Done", mail("moved"))]));
    let receipt = host.refresh();
    assert!(changes(&receipt) == (0, 0, 1) && receipt.bytes_read < 200_000, "{receipt:?}");
}

#[test]
fn damage_and_encryption_cost_only_themselves_and_delete_nothing() {
    let sound = pst(Version::Unicode, ["a", "b", "c"].map(|subject| ("Inbox", mail(subject))));
    let disk = Disk::new();
    let mut host = disk.write("a.pst", &sound).write("d.msg", mail("d").msg()).indexed();
    let changed = |at: usize, byte: u8| [&sound[..at], &[byte], &sound[at + 1..]].concat();
    disk.write("d.msg", &mail("d").msg()[..700]);
    // Another subject first shows in the block of its item.
    let other = pst(Version::Unicode, ["a", "b", "x"].map(|subject| ("Inbox", mail(subject))));
    let in_item = sound.iter().zip(other).position(|(own, other)| *own != other).unwrap();
    for (file, ignored, unread) in [
        (changed(in_item, 0), 2, None),
        (sound[..5000].to_vec(), 1, Some("bad-pst")),
        (b"no PST at all".to_vec(), 1, Some("bad-pst")),
        (changed(513, 0x10), 1, Some("encrypted")),
    ] {
        disk.write("a.pst", file);
        for receipt in [host.refresh(), host.refresh()] {
            assert_eq!(counts(&receipt.ignored), [("damaged", ignored)]);
            assert_eq!(counts(&receipt.unread), Vec::from_iter(unread.map(|reason| (reason, 1))));
            assert_eq!((failures(&receipt), titles(&host).concat()), (vec![], "abcd".to_owned()));
        }
    }
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn the_public_outlook_files_give_what_other_readers_find() {
    let corpus = PathBuf::from(std::env::var("AUTORAG_CORPUS").expect("set AUTORAG_CORPUS")).join("formats");
    let expected: Value = serde_json::from_slice(&fs::read(corpus.join("expected.json")).unwrap()).unwrap();
    let files = expected["files"].as_object().unwrap().iter();
    let files: Vec<_> = files.filter(|(name, _)| name.ends_with(".msg") || name.ends_with(".pst")).collect();
    assert!(files.len() >= 9);
    for (name, expected) in files {
        let mut host = Host::<MailExport>::new(json!({ "paths": [corpus.join(name)] }));
        let (receipt, documents) = (host.refresh(), host.documents());
        assert!(receipt.complete() && receipt.ignored.is_empty(), "{name}: {receipt:?}");
        assert_eq!(documents.len() as u64, expected["messages"].as_u64().unwrap_or(1), "{name}");
        for word in expected["words"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()) {
            assert!(documents.iter().any(|it| it.text.contains(word) || it.title.contains(word)), "{name}: {word}");
        }
        if name.ends_with(".msg") {
            assert_eq!(documents[0].title, expected["subject"], "{name}");
            // extract-msg gives an attached message as a `.msg` file. Ours is MIME, and named so.
            let names = expected["attachment_names"].as_array().unwrap().iter();
            let names: Vec<String> = names.map(|it| it.as_str().unwrap().replace(".msg", ".eml")).collect();
            assert_eq!(documents[0].details.attachment_names, names, "{name}");
        }
    }
}
