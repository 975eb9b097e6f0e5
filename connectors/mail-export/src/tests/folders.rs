use super::*;

fn emlx(subject: &str, flags: u64) -> String {
    let message = message(subject);
    format!("{}\n{message}<plist><dict><key>flags</key>\n\t<integer>{flags}</integer></dict></plist>", message.len())
}

#[test]
fn every_layout_gets_the_names_that_its_program_shows() {
    let layouts = [
        ("2026/archive.mbox", "2026/archive"),
        ("Local Folders/Inbox", "Local Folders/Inbox"),
        ("Local Folders/Lists.rust", "Local Folders/Lists.rust"),
        ("Local Folders/Work.sbd/Clients.sbd/Acme", "Local Folders/Work/Clients/Acme"),
        ("Export/Family.mbox/mbox", "Export/Family"),
        ("Account/Work.mbox/Tax.mbox/4F2A/Data/1/Messages/17.partial.emlx", "Account/Work/Tax"),
        ("saved/invoice.eml", "saved/invoice"),
        ("saved/without extension", "saved/without extension"),
        ("Maildir/new/1", "mail/Maildir"),
        ("Maildir/cur/2:2,S", "mail/Maildir"),
        ("Maildir/.Work.R&-D/cur/3:2,", "mail/Maildir/Work/R&D"),
        ("Maildir/.&xfC3fQ-/cur/4:2,", "mail/Maildir/연락"),
        ("Maildir/lists/rust/cur/5:2,", "mail/Maildir/lists/rust"),
        ("Maildir/sub/cur/6:2,", "mail/Maildir/sub"),
    ];
    let disk = Disk::new();
    for (path, _) in layouts {
        match path {
            _ if path.ends_with(".emlx") => disk.write(path, emlx(path, 1)),
            _ if path.starts_with("saved") || path.starts_with("Maildir") => disk.write(path, message(path)),
            _ => disk.write(path, mbox_of(&[path])),
        };
    }
    disk.write("Local Folders/Inbox.msf", "// <!-- <mdb:mork:z v=\"1.4\"/> -->")
        .write("Local Folders/Drafts", "")
        .write("Export/Family.mbox/table_of_contents", [0, 13, 186, 208])
        .write("Account/Work.mbox/Tax.mbox/4F2A/Data/1/Attachments/17/2/forward.eml", message("attached"))
        .write("Maildir/tmp/half", message("half"))
        .write("Maildir/dovecot-uidlist", "3 V1 N2\n")
        .write("saved/._invoice.eml", [0, 5, 22, 7])
        .write("saved/notes.txt", "From what I hear\nTo: do\n");
    let mut host = disk.indexed();
    assert_eq!(host.documents().len(), layouts.len());
    for (path, scope) in layouts {
        assert_eq!(scopes(&host, path), [format!("mailboxes/{scope}")]);
    }
    let again = host.reconcile();
    assert_eq!((again.bytes_read, again.delivered), (0, 0));
}

#[test]
fn junk_folders_and_flags_are_counted_unless_named_in_paths() {
    let disk = Disk::new();
    disk.write("Maildir/cur/1:2,S", message("kept"))
        .write("Maildir/cur/2;2,ST", message("flagged"))
        .write("Maildir/.Junk/cur/3:2,", message("junk"))
        .write("Maildir/.INBOX.Trash/cur/4:2,", message("old"))
        .write("Local/Trash", mbox_of(&["binned"]))
        .write("Local/Trash.sbd/Project", mbox_of(&["dropped"]))
        .write("In.mbox/Messages/1.emlx", emlx("apple", 3))
        .write("saved/trash.eml", message("collection days"));
    let mut host = disk.host();
    for receipt in [host.refresh(), host.refresh()] {
        assert_eq!(counts(&receipt.ignored), [("deleted", 2), ("spam", 1), ("trash", 3)]);
    }
    assert_eq!(titles(&host), ["collection days", "kept"]);
    host.set_config(disk.config(&["", "Local/Trash", "Maildir/.Junk"], json!({}))).refresh();
    assert_eq!(titles(&host), ["binned", "collection days", "junk", "kept"]);
    assert_eq!(host.set_config(disk.config(&[""], json!({}))).refresh().deleted, 2);
}

#[test]
fn a_maildir_shows_flags_moves_and_deletions_and_reads_only_what_changed() {
    let disk = Disk::new();
    disk.write("box/new/1", message("a")).write("box/cur/2:2,", message("b")).write("box/cur/3:2,", message("c"));
    let mut host = disk.write("box/cur/4:2,", message("d")).write("box/cur/5:2,", message("e")).indexed();

    disk.rename("box/new/1", "box/cur/1:2,S");
    let receipt = host.refresh();
    assert_eq!((changes(&receipt), receipt.delivered), ((0, 0, 0), 0));
    assert_eq!(receipt.bytes_read, message("a").len() as u64);

    disk.rename("box/cur/2:2,", "box/.Done/cur/2:2,");
    disk.rename("box/cur/3:2,", "box/cur/3:2,T");
    disk.remove("box/cur/4:2,");
    assert_eq!(changes(&host.refresh()), (0, 1, 2));
    assert_eq!(scopes(&host, "b"), ["mailboxes/mail/box/Done"]);
    assert_eq!(host.force().delivered, 3);
}

#[test]
fn loose_copies_share_a_document_until_the_last_one_goes() {
    let disk = Disk::new();
    let mut host = disk.write("one.eml", message("a")).write("two.eml", message("a")).indexed();
    assert_eq!(scopes(&host, "a"), ["mailboxes/mail/one", "mailboxes/mail/two"]);
    disk.write("three.eml", message("b"));
    assert_eq!(host.refresh().delivered, 1);
    disk.remove("two.eml");
    assert_eq!(changes(&host.refresh()), (0, 1, 0));
    assert_eq!(scopes(&host, "a"), ["mailboxes/mail/one"]);
    disk.write("one.eml", message("edited"));
    assert_eq!(changes(&host.refresh()), (1, 0, 1));
}

#[test]
fn content_decides_what_a_file_is() {
    let disk = Disk::new();
    disk.write("many.eml", mbox_of(&["a", "b"]))
        .write("one.mbox", message("c"))
        .write("2026-March.txt", mbox_of(&["d", "e"]))
        .write("empty.eml", "")
        .write("picture.eml", b"\x89PNG\r\n\x1A\n\0\0")
        .write("outlook.olm", "PK");
    let mut host = disk.host();
    for receipt in [host.refresh(), host.refresh()] {
        assert_eq!(counts(&receipt.ignored), [("not-mail", 2)]);
        assert_eq!((counts(&receipt.unread), receipt.is_unfinished), (vec![("unsupported", 1)], false));
    }
    assert_eq!(titles(&host), ["a", "b", "c", "d", "e"]);
}

#[test]
fn a_message_that_turns_to_garbage_keeps_its_text() {
    let disk = Disk::new();
    let mut host = disk.write("a.eml", message("a")).write("b.eml", message("b")).indexed();
    disk.write("a.eml", [0; 64]);
    for subject in ["c", "d"] {
        disk.write(&format!("{subject}.eml"), message(subject));
        let receipt = host.refresh();
        assert_eq!((changes(&receipt), counts(&receipt.ignored)), ((1, 0, 0), vec![("not-mail", 1)]));
    }
}

#[test]
fn apple_mails_detached_attachments_join_their_message() {
    let part = |name: &str| format!("--b\nContent-Type: application/pdf; name={name}\nX-Apple-Content-Length: 9\n\n\n");
    let raw = format!(
        "Subject: Papers\nContent-Type: multipart/mixed; boundary=b\n\n{}{}--b--\n",
        part("a.pdf"),
        part("b.pdf")
    );
    let disk = Disk::new();
    let mut host =
        disk.write("INBOX.mbox/4F2A/Data/Messages/17.partial.emlx", format!("{}\n{raw}", raw.len())).indexed();
    disk.write("INBOX.mbox/4F2A/Data/Attachments/17/2/b.pdf", "%PDF-1.7");
    assert_eq!([host.refresh(), host.refresh()].each_ref().map(changes), [(0, 1, 0), (0, 0, 0)], "it came later");
    let files = document(&host, "Papers").attachments;
    let files = Vec::from_iter(files.iter().map(|file| (file.name.as_str(), &file.bytes[..])));
    assert_eq!(files, [("a.pdf", &b""[..]), ("b.pdf", b"%PDF-1.7")], "the first was never downloaded");
}

#[test]
fn trash_and_spam_are_known_as_offlineimap_and_macos_name_them() {
    let disk = Disk::new();
    let folders = ["[Gmail].Trash", "INBOX.Spam", "Gelo\u{308}schte Elemente.mbox", "Project.Trash"];
    for (number, folder) in folders.iter().enumerate() {
        disk.write(&format!("{folder}/cur/{number}:2,S"), message(&format!("m{number}")));
    }
    let mut host = disk.host();
    assert_eq!(counts(&host.refresh().ignored), [("spam", 1), ("trash", 2)]);
    assert_eq!(titles(&host), ["m3"]);
}
