//! Mail: one message, mbox files and Maildirs, an IMAP server's answers, and the host's filter of IMAP commands.
#![no_main]

#[path = "../../../host/sandbox/src/mail/filter.rs"]
mod filter;
#[path = "../../../connectors/gmail/src/himalaya/rendered.rs"]
mod himalaya;

use autorag_fuzz::{check_refreshes, contents, files, first_line, folder_of};
use autorag_mail::Mail;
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
