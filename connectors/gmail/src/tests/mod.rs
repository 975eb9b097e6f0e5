mod himalaya;
mod imap;
mod rest;

use autorag_sdk::{
    Document, Scope, Timestamp,
    testing::{Host, Receipt},
};
use serde_json::{Value, json};

use crate::Gmail;

fn mail(subject: &str) -> String {
    format!("From: Mira <mira@example.org>\r\nSubject: {subject}\r\n\r\nAbout {subject}.\r\n")
}

/// With it a message has about 20 kB.
fn padding() -> String {
    "x".repeat(20_000)
}

fn hour(number: i64) -> Timestamp {
    Timestamp::from_seconds(1_772_409_600 + number * 3600)
}

fn titles(host: &Host<Gmail>) -> Vec<String> {
    let mut titles: Vec<String> = host.documents().into_iter().map(|document| document.title).collect();
    titles.sort();
    titles
}

fn find(host: &Host<Gmail>, title: &str) -> Document {
    host.documents().into_iter().find(|it| it.title == title).unwrap_or_else(|| panic!("no document is {title:?}"))
}

/// Who may read the first document.
fn readers(host: &mut Host<Gmail>) -> String {
    assert_eq!(host.refresh_audiences().errors, []);
    let [audience] = &host.documents().remove(0).details.audiences[..] else { panic!("it has not one audience") };
    host.members(audience)
}

fn joined(scopes: &[Scope]) -> Vec<String> {
    scopes.iter().map(|scope| scope.join("/")).collect()
}

fn scopes(host: &Host<Gmail>, title: &str) -> Vec<String> {
    joined(&find(host, title).placement.scopes)
}

#[track_caller]
fn whole(receipt: Receipt) -> Receipt {
    assert!(receipt.complete(), "{:?} {:?} {:?}", receipt.errors, receipt.unread, receipt.orphaned);
    receipt
}

/// The reason of the one error, which must have deleted nothing.
#[track_caller]
fn failure(receipt: &Receipt) -> &str {
    assert_eq!((receipt.errors.len(), receipt.deleted), (1, 0), "{:?}", receipt.errors);
    receipt.errors[0].reason.as_deref().unwrap_or_default()
}

/// Crashes a refresh at each of its checkpoints in turn. The next one must end as if there had been no crash.
fn survives_each_crash(prepare: impl Fn() -> Host<Gmail>, least_checkpoints: usize) {
    // Deletions wait for the next refresh if a folder was left unfinished on the way.
    let finish = |host: &mut Host<Gmail>| {
        if whole(host.refresh()).is_unfinished {
            whole(host.refresh());
        }
    };
    let mut undisturbed = prepare();
    finish(&mut undisturbed);
    for nth in 1.. {
        let mut host = prepare();
        if host.crash_after_checkpoint(nth).is_some() {
            return assert!(nth > least_checkpoints, "only {} checkpoints", nth - 1);
        }
        finish(&mut host);
        let (documents, expected) = (host.documents(), undisturbed.documents());
        assert_eq!(documents.len(), expected.len(), "after checkpoint {nth}");
        documents.iter().zip(&expected).for_each(|(it, expected)| assert_eq!(it, expected, "after checkpoint {nth}"));
    }
}

#[test]
fn each_reason_in_the_source_has_a_hint() {
    let manifest: Value = serde_json::from_str(&autorag_sdk::testing::manifest::<Gmail>()).unwrap();
    let sources = autorag_sdk::files::walk(concat!(env!("CARGO_MANIFEST_DIR"), "/src"), |it| it.relative != "tests");
    let mut reasons = autorag_google::REASONS.map(str::to_owned).to_vec();
    for file in sources.unwrap().files {
        let source = std::fs::read_to_string(&file.path).unwrap();
        for call in [".reason(\"", "unread(\"", "ignored(\"", "Junk(\""] {
            reasons.extend(source.split(call).skip(1).filter_map(|rest| Some(rest.split_once('"')?.0.to_owned())));
        }
    }
    assert!(reasons.len() > 30);
    for reason in reasons {
        assert!(manifest["reasons"][&reason].is_string() || reason == "refused-cursor", "{reason}");
    }
}

#[test]
fn config_mistakes_name_their_key() {
    for (config, key) in [
        (json!({"labelIds": ["INBOX", " "]}), "labelIds[1]"),
        (json!({"labelIds": "INBOX"}), "labelIds"),
        (json!({"messagesPerMinute": 0}), "messagesPerMinute"),
        (json!({"backend": "imaps", "host": "mail.test"}), "host"),
        (json!({"folders": ["Work"]}), "folders"),
        (json!({"user": "mira@example.org"}), "user"),
        (json!({"backend": "imap", "host": "mail.test"}), "user"),
        (json!({"backend": "imap", "host": "mail.test", "user": "mira", "tls": "ssl"}), "tls"),
        (json!({"backend": "imap", "host": "mail.test", "user": "mira", "port": 70000}), "port"),
        (json!({"backend": "imap", "host": "mail.test", "user": "mira", "query": "is:unread"}), "query"),
        (json!({"backend": "himalaya", "labelIds": ["INBOX"]}), "labelIds"),
        (json!({"backend": "himalaya", "query": "is:unread"}), "query"),
        (json!({"backend": "himalaya", "pageSize": 0}), "pageSize"),
    ] {
        assert_eq!(Host::<Gmail>::new(config).check().unwrap_err().key, key);
    }
    assert_eq!(Host::<Gmail>::new(json!({"backend": "rest"})).check(), Ok(()));
}
