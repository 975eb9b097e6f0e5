use std::{collections::BTreeSet, path::Path};

use autorag_mail::Mail;

use super::*;
use crate::mbox::split::Splitter;

/// Where we differ from `expected.json`, which Python made, and why.
const DISAGREEMENTS: &[(&str, &str)] = &[
    ("mbox/mimekit/unmunged.mbox: count", "Python splits at an unquoted `From ` line in a body"),
    (
        "eml/php-imap/issue-410.eml 0: attachments",
        "we write a name's ideographic spaces as plain ones, as in a subject",
    ),
    (
        "eml/ruby-mail/attachment_with_unquoted_name.eml 0: attachments",
        "Python cuts an unquoted name at its first space",
    ),
];

fn corpus() -> PathBuf {
    PathBuf::from(std::env::var("AUTORAG_CORPUS").expect("set AUTORAG_CORPUS to the public corpus")).join("mail")
}

fn index(path: &Path) -> Host<MailExport> {
    let mut host = Host::new(json!({ "paths": [path] }));
    let receipt = host.refresh();
    assert!(receipt.complete() && receipt.ignored.is_empty(), "{path:?}: {receipt:?}");
    host
}

/// The connector's documents in file order, with one for each identical copy.
fn in_file_order(path: &Path) -> Vec<Document> {
    let documents = index(path).documents();
    if path.extension().is_none_or(|extension| extension != "mbox") {
        return documents;
    }
    let mut splitter = Splitter::new(fs::File::open(path).unwrap(), 0, 1 << 30);
    let mut ids = Vec::new();
    while let batch @ [_, ..] = &splitter.next_batch().unwrap()[..] {
        ids.extend(batch.iter().map(|span| Mail::new(splitter.bytes(span)).id()));
    }
    assert_eq!(ids.iter().collect::<BTreeSet<_>>().len(), documents.len());
    ids.iter().map(|id| documents.iter().find(|document| document.id == *id).unwrap().clone()).collect()
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn every_file_agrees_with_python() {
    let expected: Value = serde_json::from_slice(&fs::read(corpus().join("expected.json")).unwrap()).unwrap();
    let mut found = BTreeSet::new();
    let mut all_ids = BTreeSet::new();
    for (name, file) in expected["files"].as_object().unwrap() {
        let documents = in_file_order(&corpus().join(name));
        all_ids.extend(documents.iter().map(|document| document.id.clone()));
        if documents.len() != file["message_count"] {
            found.insert(format!("{name}: count"));
            continue;
        }
        for (number, (ours, theirs)) in documents.iter().zip(file["messages"].as_array().unwrap()).enumerate() {
            let mut differs = |what: &str, ours: &dyn std::fmt::Debug| {
                eprintln!("{name} {number}: {what}: {ours:?}, expected {theirs}");
                found.insert(format!("{name} {number}: {what}"));
            };
            let subject = theirs["subject"].as_str().filter(|subject| !subject.is_empty()).unwrap_or("(no subject)");
            if theirs["subject_unreliable"].is_null() && ours.title != subject {
                differs("subject", &ours.title);
            }
            if theirs["body_word"].as_str().is_some_and(|word| !ours.text.contains(word)) {
                differs("body", &ours.text.chars().take(600).collect::<String>());
            }
            let names = ours.metadata.get("attachments").and_then(Value::as_array).cloned().unwrap_or_default();
            if theirs["attachment_names"].as_array().into_iter().flatten().any(|name| !names.contains(name)) {
                differs("attachments", &names);
            }
        }
    }
    assert_eq!(found, DISAGREEMENTS.iter().map(|(what, _)| what.to_string()).collect());

    let mut whole = index(&corpus());
    assert_eq!(whole.documents().into_iter().map(|document| document.id).collect::<BTreeSet<_>>(), all_ids);
    let again = whole.refresh();
    assert_eq!((changes(&again), again.bytes_read), ((0, 0, 0), 0));
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn altered_copies_are_the_same_documents() {
    let unplaced = |name: &str| -> Vec<Document> {
        index(&corpus().join(name))
            .documents()
            .into_iter()
            .map(|it| it.placement(Default::default()).version(""))
            .collect()
    };
    assert_eq!(unplaced("derived/spamassassin-devel-crlf.mbox"), unplaced("lists/spamassassin-devel.mbox"));
    assert_eq!(unplaced("derived/from-quoted.mbox"), unplaced("mbox/mimekit/unmunged.mbox"));
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn no_cut_or_changed_byte_makes_the_parser_panic() {
    let root = corpus().join("eml").to_string_lossy().into_owned();
    let files = autorag_sdk::files::walk(&root, |_| true).unwrap().into_files().unwrap();
    assert_eq!(files.len(), 75);
    for file in files {
        let mut bytes = fs::read(&file.path).unwrap();
        bytes.truncate(6000);
        for at in (0..bytes.len()).step_by(53) {
            let mut changed = bytes.clone();
            changed[at] = b"\n\r\0\xFF=?\";*-<("[at % 12];
            for raw in [&bytes[..at], &changed] {
                let mail = Mail::new(raw);
                let _ = (mail.marks(), mail.parse().map(|content| content.into_document(mail.id())));
            }
        }
    }
}
