use std::fs;

use autorag_sdk::{
    Document, Role, Timestamp,
    testing::{Host, Receipt},
};
use serde_json::json;
use tempfile::TempDir;

use crate::{JsonLines, lines::MAX_LINE_BYTES};

struct Rig {
    folder: TempDir,
    host: Host<JsonLines>,
}

impl Rig {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self { host: Host::new(json!({"paths": [folder.path()]})), folder }
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.folder.path().join(name), content).unwrap();
    }

    fn refresh_with(&mut self, content: impl AsRef<[u8]>) -> Receipt {
        self.write("a.jsonl", content);
        self.host.refresh()
    }

    fn texts(&self) -> String {
        Vec::from_iter(self.host.documents().into_iter().map(|it| it.text)).join(" ")
    }
}

/// A line for each word, whose first letter is its id.
fn lines(words: &str) -> String {
    words.split(' ').map(|word| format!("{}\n", json!({"id": word[..1], "text": word}))).collect()
}

#[test]
fn every_field_arrives() {
    let mut rig = Rig::new();
    let line = json!({"id": 7, "title": "Roof", "text": "Loose.", "url": "https://a.example/7", "thread": 3,
        "created": "2026-03-17 09:00:00+01:00", "updated": 1773738000, "authors": "Ava", "labels": ["open"],
        "people": [{"role": "assignee", "address": "ben@example.org"}], "scopes": ["/house/roof/", ["a/b"]],
        "metadata": {"cost": 5}, "audiences": ["staff"]});
    assert!(rig.refresh_with(line.to_string()).complete());
    let expected = Document::new("7", "Roof", "Loose.")
        .url("https://a.example/7")
        .thread("3")
        .created(Timestamp::parse("2026-03-17T08:00Z"))
        .updated(Timestamp::parse("2026-03-17T09:00Z"))
        .author("Ava")
        .labels(["open"])
        .person(Role::Assignee, None, Some("ben@example.org"))
        .scope(["a/b"])
        .scope(["house", "roof"])
        .metadata("cost", 5)
        .audience("staff");
    let mut stored = rig.host.documents().remove(0).version("");
    stored.placement.scopes.sort();
    assert_eq!(stored, expected);
}

#[test]
fn pythons_nan_a_spelled_date_and_a_missing_title_are_no_mistakes() {
    let mut rig = Rig::new();
    let line =
        r#"{"id": "a", "text": "\"NaN\\", "url": NaN, "created": "17 March 2026", "metadata": {"n": -Infinity}}"#;
    assert!(rig.refresh_with(line).complete());
    let stored = rig.host.documents().remove(0);
    assert_eq!((&*stored.title, &*stored.text, stored.created), ("a", "\"NaN\\", Timestamp::parse("2026-03-17")));
}

#[test]
fn edits_and_deletions_follow_and_an_unchanged_file_is_not_read() {
    let mut rig = Rig::new();
    rig.write("b.ndjson", lines("yew zebra"));
    rig.refresh_with(lines("ash beech cedar"));
    assert_eq!((rig.host.refresh().bytes_read, rig.host.reconcile().bytes_read), (0, 0));
    let edited = lines("ash birch date alder");
    assert_eq!(rig.refresh_with(&edited).bytes_read, 3 * edited.len() as u64);
    assert_eq!(rig.texts(), "alder birch date yew zebra");
    fs::remove_file(rig.folder.path().join("b.ndjson")).unwrap();
    assert!(rig.host.refresh().complete());
    assert_eq!(rig.texts(), "alder birch date");
}

#[test]
fn a_bad_line_is_named_and_keeps_its_document_while_the_rest_goes_on() {
    for (fields, named) in [
        (r#""text": 5"#, "`text`"),
        (r#""text": "x", "label": "open""#, "`label`"),
        (r#""text": "x", "created": "01/02/2026""#, "`created`"),
        (r#""text": "x", "created": 20260317"#, "`created`"),
        (r#""text": "x", "people": [{"role": "boss"}]"#, "`people`"),
        (r#""text": null"#, "neither"),
    ] {
        let mut rig = Rig::new();
        rig.refresh_with(lines("ash beech cedar"));
        let receipt = rig.refresh_with(format!("{}\n{{\"id\": \"b\", {fields}}}\n{}", lines("alder"), lines("date")));
        assert_eq!((rig.texts().as_str(), receipt.unread["bad-line"]), ("alder beech date", 1), "{fields}");
        assert!(receipt.log[0].contains("a.jsonl: line 3: ") && receipt.log[0].contains(named), "{:?}", receipt.log);
        let again = rig.host.refresh();
        assert!(again.unread == receipt.unread && again.log[0].contains("line 3 ") && again.bytes_read == 0);
    }
}

#[test]
fn a_bad_line_with_other_readers_takes_its_document_out() {
    let good = r#"{"id": "b", "text": "beech", "scopes": ["x", "y"], "audiences": ["all"]}"#;
    for (fields, texts) in [
        (r#""scopes": ["y", "x"], "audiences": "all""#, "ash beech"),
        (r#""scopes": ["x", "y"], "audiences": "board""#, "ash"),
        (r#""scopes": "x", "audiences": "all""#, "ash"),
        (r#""scopes": 5, "audiences": "all""#, "ash"),
        (r#""scopes": ["x", "y"], "audiences": "all", "audience": "board""#, "ash"),
    ] {
        let mut rig = Rig::new();
        rig.refresh_with(lines("ash") + good);
        let receipt = rig.refresh_with(format!("{}{{\"id\": \"b\", \"text\": 5, {fields}}}", lines("ash")));
        assert_eq!((rig.texts().as_str(), receipt.unread["bad-line"]), (texts, 1), "{fields}");
        assert!(rig.refresh_with(lines("ash") + good).complete());
        assert_eq!(rig.texts(), "ash beech");
    }
}

#[test]
fn a_superseded_line_is_never_delivered() {
    let mut rig = Rig::new();
    assert_eq!((rig.refresh_with(lines("ash beech alder")).delivered, rig.texts()), (2, "alder beech".into()));
    assert_eq!(rig.refresh_with(lines("cedar ash beech") + r#"{"id": "c", "audiences": "board"}"#).delivered, 2);
    assert_eq!(rig.texts(), "ash beech");
}

#[test]
fn files_that_disagree_on_an_ids_readers_give_no_document() {
    for field in ["scopes", "audiences"] {
        let mut rig = Rig::new();
        rig.refresh_with(lines("ash beech"));
        rig.write("b.jsonl", json!({"id": "a", "text": "secret", field: "board"}).to_string());
        for receipt in [rig.host.refresh(), rig.host.refresh(), rig.host.force()] {
            assert_eq!((receipt.unread["conflicting-id"], rig.texts()), (2, "beech".into()));
        }
        rig.write("b.jsonl", lines("alder"));
        assert!(rig.host.refresh().complete());
        assert_eq!(rig.texts(), "alder beech");
        fs::remove_file(rig.folder.path().join("b.jsonl")).unwrap();
        assert!(rig.host.refresh().complete());
        assert_eq!(rig.texts(), "ash beech");
    }
}

#[test]
fn a_half_written_empty_or_missing_file_deletes_nothing() {
    let mut rig = Rig::new();
    rig.refresh_with(lines("ash beech cedar"));
    let cut = format!("{}{{\"id\": \"b\", \"te", lines("alder"));
    for (content, reason) in
        [(&*cut, "broken-line"), ("[1]\n", "broken-line"), ("", "empty-file"), ("\n \n", "empty-file")]
    {
        assert_eq!(rig.refresh_with(content).unread[reason], 1);
        assert_eq!(rig.host.force().unread[reason], 1);
        assert_eq!(rig.texts(), "alder beech cedar");
    }
    fs::remove_file(rig.folder.path().join("a.jsonl")).unwrap();
    assert_eq!(rig.host.refresh().errors[0].reason.as_deref(), Some("no-file"));
    assert_eq!(rig.texts(), "alder beech cedar");
    assert!(rig.refresh_with(lines("ash beech")).complete());
    assert_eq!(rig.texts(), "ash beech");
}

#[test]
fn a_line_over_the_limit_costs_only_itself() {
    let mut rig = Rig::new();
    let receipt = rig.refresh_with(format!("{}\n{}", "x".repeat(MAX_LINE_BYTES + 9), lines("ash")));
    assert_eq!((rig.texts().as_str(), receipt.unread["broken-line"]), ("ash", 1));
}

#[test]
fn files_as_windows_saves_them_read_the_same() {
    let text = lines("aé bø");
    let wide = format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in
        [wide, format!("\u{FEFF}{text}").into(), text.replace('\n', "\r\n").into(), Vec::from(text.replace('\n', "\r"))]
    {
        let mut rig = Rig::new();
        assert!(rig.refresh_with(bytes).complete());
        assert_eq!(rig.texts(), "aé bø");
    }
}

#[test]
fn a_sync_that_is_cut_off_goes_on_from_its_line() {
    let mut rig = Rig::new();
    rig.refresh_with(lines("ash"));
    rig.write("a.jsonl", String::from_iter((0..5_010).map(|id| format!("{{\"id\": {id}, \"text\": \"t\"}}\n"))));
    assert!(rig.host.crash_after_checkpoint(1).is_none());
    let receipt = rig.host.refresh();
    assert_eq!((receipt.delivered, receipt.deleted, rig.host.documents().len()), (10, 1, 5_010));
}

#[test]
fn audiences_follow_their_lines_and_one_in_doubt_admits_nobody() {
    let mut rig = Rig::new();
    let audience = |id, members| format!("{}\n", json!({"audience": id, "members": members}));
    let staff = audience("staff", json!(["ava@example.org", "group:hr", "audience:guests"]));
    let guests = audience("guests", json!(["domain:example.com", "account:7"]));
    rig.write("a.jsonl", staff.clone() + &guests);
    assert!(rig.host.refresh_audiences().complete());
    assert_eq!(rig.host.refresh_audiences().bytes_read, 0);
    assert_eq!(rig.host.members("staff"), "account:7 ava@example.org domain:example.com group:hr");
    for doubtful in [audience("guests", json!(["everyone"])), audience("guests", json!(["Ben"]))] {
        rig.write("a.jsonl", [&*staff, &guests, &doubtful, &guests].concat());
        for _ in 0..2 {
            assert!(rig.host.refresh_audiences().unread.contains_key("bad-audience"));
            assert_eq!(rig.host.members("staff"), "ava@example.org group:hr");
        }
    }
    rig.write("a.jsonl", &staff[..40]);
    rig.host.refresh_audiences();
    assert_eq!(rig.host.members("staff"), "");
}
