//! Mail: one message, mbox files and Maildirs, Outlook's files, an IMAP server's answers, and the host's filter of
//! IMAP commands.
#![no_main]

#[path = "../../../host/sandbox/src/mail/filter.rs"]
mod filter;
#[path = "../../../connectors/gmail/src/himalaya/rendered.rs"]
mod himalaya;

use std::{io::Cursor, sync::LazyLock};

use autorag_fuzz::{check_refreshes, contents, files, first_line, folder_of};
use autorag_mail::Mail;
use autorag_outlook::{
    msg_to_mime,
    pst::Pst,
    testing::{Sample, Version, pst},
};
use autorag_sdk::testing::{Host, MailConnection};
use fuzzed_gmail::Gmail;
use fuzzed_mail_export::MailExport;
use serde_json::json;

libfuzzer_sys::fuzz_target!(|input: &[u8]| match first_line(input) {
    ("message", bytes) => message(bytes),
    ("himalaya", bytes) => message(&himalaya::to_message(bytes)),
    ("mbox", bytes) => growing_mbox(bytes),
    ("folder", bytes) => {
        let folder = folder_of(&files(bytes));
        check_refreshes(&mut Host::<MailExport>::new(json!({"paths": [folder.path()], "maxMessageBytes": 1024})));
    }
    ("outlook", [sample, edits @ ..]) => outlook(*sample, edits),
    ("rtf", bytes) => {
        let sample = Sample::default().value(0x1009, 0x102, [b"\0\0\0\0\0\0\0\0MELA\0\0\0\0", bytes].concat());
        assert!(!msg_to_mime(&sample.msg(), 0).unwrap().is_damaged);
    }
    ("imap", bytes) => imap(bytes),
    ("command", bytes) => command(bytes),
    _ => {}
});

/// A message's id does not depend on its line endings.
fn message(bytes: &[u8]) {
    let mail = Mail::new(bytes);
    mail.marks();
    mail.parse().map(|content| content.into_document(mail.id()));
    if !bytes.contains(&b'\r') {
        let crlf = bytes.split(|byte| *byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..]);
        assert_eq!(Mail::new(&crlf).id(), mail.id(), "line endings change the id");
    }
}

/// These files are longer than an input, so the input edits a sound one: two bytes say where, and the third is put there.
fn outlook(sample: u8, edits: &[u8]) {
    static FILES: LazyLock<[Vec<u8>; 4]> = LazyLock::new(|| {
        let mail =
            Sample::mail("Plan", "text").file("a.txt", vec![b'a'; 8200]).item("Earlier", Sample::mail("Re", "x"));
        let file = |version| pst(version, [("Inbox/Work", mail.clone())]);
        [mail.msg(), file(Version::Ansi), file(Version::Unicode), file(Version::Ost)]
    });
    let mut file = FILES[usize::from(sample % 4)].clone();
    for [low, high, byte] in edits.as_chunks().0 {
        let at = usize::from(u16::from_le_bytes([*low, *high])) % file.len();
        file[at] = *byte;
    }
    let mut converted = Vec::from_iter(msg_to_mime(&file, 0));
    if let Ok(mut pst) = Pst::open(Cursor::new(&file)) {
        let mut next = Some(0);
        while let Some(first) = next {
            let entries;
            (entries, next) = pst.entries_from(first);
            assert!(next.is_none_or(|next| next > first), "the listing goes back");
            for entry in entries.unwrap_or_default() {
                let _ = (pst.folder(&entry), pst.stamp(&entry));
                converted.extend(pst.read(&entry, 0));
            }
        }
    }
    assert!(converted.iter().all(|mime| Mail::new(&mime.bytes).parse().is_some()));
}

/// An mbox that was read while half written ends as one that was read whole.
fn growing_mbox(bytes: &[u8]) {
    let folder = folder_of(&[("a.mbox", &bytes[..bytes.len() / 2])]);
    let path = folder.path().join("a.mbox");
    let [mut grown, mut whole] = [(); 2].map(|()| Host::<MailExport>::new(json!({"paths": [path]})));
    grown.refresh();
    std::fs::write(&path, bytes).unwrap();
    if grown.refresh().complete() & whole.refresh().complete() {
        assert_eq!(contents(&grown), contents(&whole), "growth differs");
    }
}

/// Each file is the answer to the commands that hold its name. No answer makes the connector send a second line.
fn imap(bytes: &[u8]) {
    let mut host = Host::<Gmail>::new(json!({"backend": "imap", "host": "imap.test", "user": "mira"}));
    let script = bytes.to_vec();
    host.serve_mail(move || {
        let script = script.clone();
        let capabilities = &["IMAP4REV1", "CONDSTORE", "X-GM-EXT-1"][..=script.len() % 3];
        Ok(MailConnection::answering(capabilities, move |command| {
            let (tag, command) = command.split_once(' ').unwrap();
            let answer = files(&script).into_iter().find(|(name, _)| command.contains(name)).unwrap_or_default().1;
            let lines = answer.split(|byte| *byte == b'\n').chain([&[][..]]).collect::<Vec<_>>().join(&b"\r\n"[..]);
            [&lines, tag.as_bytes(), b" OK done\r\n"].concat()
        }))
    });
    for command in [host.refresh(), host.reconcile()].iter().flat_map(|receipt| &receipt.mail_commands) {
        assert!(!command.contains(['\r', '\n', '\0']), "{command:?}");
    }
}

/// What passes is one line, has no verb that writes, and fetches nothing that would mark a message as read.
fn command(bytes: &[u8]) {
    if filter::check(bytes).is_err() {
        return;
    }
    let line = String::from_utf8_lossy(bytes).to_ascii_uppercase();
    assert!(!line.contains(['\r', '\n', '\0']) && !line.ends_with('}'));
    let words: Vec<&str> = line.split([' ', '(', ')']).skip(1).skip_while(|word| *word == "UID").collect();
    let reading = "CAPABILITY NOOP LOGOUT NAMESPACE ENABLE LIST LSUB STATUS EXAMINE UNSELECT SEARCH FETCH";
    assert!(reading.split(' ').any(|verb| verb == words[0]));
    if words[0] == "FETCH" {
        assert!(!line.contains("BODY[") && !line.contains("BINARY["));
        assert!(!words.contains(&"RFC822") && !words.contains(&"RFC822.TEXT"));
    }
}
