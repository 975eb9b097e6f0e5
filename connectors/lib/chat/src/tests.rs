use std::cell::RefCell;

use autorag_sdk::{Connector, Document, Result, SyncRun, Timestamp, testing::Host};
use serde_json::json;

use super::*;

fn at(minute: i64, text: &str) -> Message {
    Message::new(minute.to_string(), Timestamp::from_seconds(minute * 60), "ava", text)
}

fn general() -> Channel {
    Channel::new("channels", "C1", "general")
}

fn texts(documents: &[Document]) -> Vec<(&str, String)> {
    documents
        .iter()
        .map(|document| (document.id.as_str(), document.text.replace("ava: ", "").replace("\n\n", " ")))
        .collect()
}

/// Five days of bursts and silences.
fn history() -> Vec<Message> {
    let gaps = (0..900).map(|index| if index % 290 == 289 { 1500 } else { 1 + index % 41 / 40 * (index % 7) * 12 });
    gaps.scan(0, |minute, gap| Some(at(std::mem::replace(minute, *minute + gap), "word"))).collect()
}

#[test]
fn an_hour_of_silence_or_midnight_ends_a_conversation() {
    let messages = [at(0, "a"), at(59, "b"), at(119, "c"), at(1439, "d"), at(1440, "e"), at(1441, " ")];
    let expected = [("C1-0", "a b"), ("C1-119", "c"), ("C1-1439", "d"), ("C1-1440", "e")];
    assert_eq!(texts(&general().documents(messages)), expected.map(|(id, text)| (id, text.to_owned())));
}

#[test]
fn a_busy_day_is_cut_into_readable_pieces() {
    let documents = general().documents((0..250).map(|minute| at(minute, "word")));
    assert_eq!(documents.iter().map(|document| &document.metadata["messages"]).collect::<Vec<_>>(), [100, 100, 50]);
}

#[test]
fn whole_days_give_the_same_documents_in_any_order() {
    let (messages, whole) = (history(), general().documents(history()));
    let days = messages.chunk_by(|left, right| day_start(left.time) == day_start(right.time));
    let by_day: Vec<_> = days.flat_map(|day| general().documents(day.iter().rev().chain(day).cloned())).collect();
    assert_eq!(by_day, whole);
}

#[test]
fn a_new_message_changes_only_the_last_conversation() {
    let (messages, whole) = (history(), general().documents(history()));
    for length in (1..messages.len()).step_by(7) {
        let earlier = general().documents(messages[..length].to_vec());
        let (last, settled) = earlier.split_last().unwrap();
        assert_eq!((settled, &last.id), (&whole[..settled.len()], &whole[settled.len()].id));
    }
}

#[test]
fn a_thread_is_one_document_dated_by_its_root() {
    let reply = Message::new("9", Timestamp::from_seconds(900_000), "bo", "late answer");
    let [thread] = &general().documents([reply.in_thread("5"), at(5, "").in_thread("5")])[..] else { panic!() };
    assert_eq!(
        (&*thread.id, &*thread.title, &*thread.text),
        ("C1-thread-5", "#general: late answer", "bo: late answer")
    );
    assert_eq!((thread.created, thread.updated), (Some(at(5, "").time), Some(Timestamp::from_seconds(900_000))));
    assert_eq!(thread.authors, ["bo"]);
}

#[test]
fn a_name_cannot_pass_for_an_id() {
    let channel = Channel::new("channels", "100000000000000001", "100000000000000002");
    assert_eq!(
        channel.placement().scopes,
        [["channels", "name:100000000000000002"], ["channels", "100000000000000001"]]
    );
}

thread_local! {
    static EXPORT: RefCell<(&'static str, Vec<Message>)> = RefCell::default();
}

struct Exports;

impl Connector for Exports {
    type Config = serde_json::Value;
    const MANIFEST: &str = "{}";

    fn sync(_: &Self::Config, run: &mut SyncRun) -> Result<()> {
        let (name, messages) = EXPORT.take();
        let mut channel = Channel::new("channels", "C1", name);
        channel.follow_renames(run)?;
        let mut history = ExportHistory::new(&channel);
        history.add(messages)?;
        history.finish(run)
    }
}

fn import(host: &mut Host<Exports>, name: &'static str, messages: &[Message]) -> Vec<Document> {
    EXPORT.set((name, messages.to_vec()));
    assert!(host.refresh().complete());
    host.documents()
}

#[test]
fn a_shorter_export_loses_no_message() {
    let mut host = Host::<Exports>::new(json!({}));
    let edit = at(2, "edited").edited(Timestamp::from_seconds(999));
    import(&mut host, "general", &[at(0, "root"), at(1, "one"), edit, at(5000, "reply").in_thread("0")]);
    import(&mut host, "general", &[at(0, "root").in_thread("0"), at(3, "three"), at(9000, "late").in_thread("0")]);
    let merged = import(&mut host, "general", &[at(0, "root"), at(2, "original")]);
    assert_eq!(texts(&merged), [("C1-1", "one edited three".into()), ("C1-thread-0", "root reply late".into())]);
    EXPORT.set(("general", Vec::new()));
    assert_eq!((host.force().delivered, host.documents()), (2, merged));
}

struct Uploads;

impl Connector for Uploads {
    type Config = serde_json::Value;
    const MANIFEST: &str = "{}";

    fn sync(_: &Self::Config, run: &mut SyncRun) -> Result<()> {
        let drafts = general().drafts([at(0, "five files").files(vec![File::default(); 5])]);
        Delivery::new(Some(|_: &File| Ok(vec![0; 600]))).put_changed(run, drafts)
    }
}

#[test]
fn files_beyond_the_memory_bound_are_counted() {
    let mut host = Host::<Uploads>::new(json!({}));
    assert_eq!(host.refresh().ignored["too-many-files"], 3);
    assert_eq!(host.documents()[0].attachments.len(), 2);
}

#[test]
fn a_rename_carries_documents_and_keeps_every_former_name() {
    let mut host = Host::<Exports>::new(json!({}));
    import(&mut host, "first", &[at(0, "hello")]);
    import(&mut host, "second", &[]);
    import(&mut host, "third", &[]);
    let placement = &import(&mut host, "first", &[])[0].placement;
    assert_eq!(placement.scopes, [["channels", "C1"], ["channels", "first"]]);
    assert_eq!(placement.former_scopes, [["channels", "second"], ["channels", "third"]]);
}
