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

fn documents(messages: impl IntoIterator<Item = Message>) -> Vec<Document> {
    let mut messages = Vec::from_iter(messages);
    message::put_in_order(&mut messages);
    general().conversations(messages).into_iter().map(|draft| draft.document).collect()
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
    assert_eq!(texts(&documents(messages)), expected.map(|(id, text)| (id, text.to_owned())));
}

#[test]
fn a_busy_day_is_cut_into_readable_pieces() {
    let documents = documents((0..250).map(|minute| at(minute, "word")));
    assert_eq!(documents.iter().map(|document| &document.metadata["messages"]).collect::<Vec<_>>(), [100, 100, 50]);
}

#[test]
fn whole_days_give_the_same_documents_in_any_order() {
    let (messages, whole) = (history(), documents(history()));
    let days = messages.chunk_by(|left, right| day_start(left.time) == day_start(right.time));
    let by_day: Vec<_> = days.flat_map(|day| documents(day.iter().rev().chain(day).cloned())).collect();
    assert_eq!(by_day, whole);
}

#[test]
fn a_new_message_changes_only_the_last_conversation() {
    let (messages, whole) = (history(), documents(history()));
    for length in (1..messages.len()).step_by(7) {
        let earlier = documents(messages[..length].to_vec());
        let (last, settled) = earlier.split_last().unwrap();
        assert_eq!((settled, &last.id), (&whole[..settled.len()], &whole[settled.len()].id));
    }
}

#[test]
fn a_thread_is_one_document_dated_by_its_root() {
    let reply = Message::new("9", Timestamp::from_seconds(900_000), "bo", "late answer");
    let mut host = Host::<Exports>::new(json!({}));
    let messages = [reply.in_thread("5"), at(5, "").in_thread("5")];
    let [thread] = &import(&mut host, "general", &messages)[..] else { panic!() };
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
        let mut history = ExportHistory::open(run, channel)?;
        for message in messages {
            if let Some(root) = message.thread.clone().filter(|root| *root != message.id) {
                history.join_thread(&root, Timestamp::from_seconds(root.parse::<i64>()? * 60))?;
            }
            history.add([message])?;
        }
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

/// An export of one thread, with as many replies as the config says.
struct LongThread;

impl Connector for LongThread {
    type Config = serde_json::Value;
    const MANIFEST: &str = "{}";

    fn sync(config: &Self::Config, run: &mut SyncRun) -> Result<()> {
        let mut history = ExportHistory::open(run, general())?;
        for minute in 0..config["replies"].as_i64().unwrap() {
            history.add([at(minute, "word").in_thread("0")])?;
            if history.is_full() {
                history.deliver(run)?;
            }
        }
        history.finish(run)
    }
}

#[test]
fn a_thread_is_delivered_again_only_when_it_has_doubled() {
    let mut host = Host::<LongThread>::new(json!({"replies": 1600}));
    let delivered = host.refresh().delivered;
    assert!((2..=7).contains(&delivered), "{delivered}");
    assert_eq!(host.documents()[0].metadata["messages"], 1600);
}

struct Uploads;

impl Connector for Uploads {
    type Config = serde_json::Value;
    const MANIFEST: &str = "{}";

    fn sync(_: &Self::Config, run: &mut SyncRun) -> Result<()> {
        let mut delivery = Delivery::new(Ledger::open(run, general(), Source::Api)?, Some(|_: &File| Ok(vec![0; 600])));
        let drafts = delivery.ledger.conversations(run, vec![at(0, "five files").files(vec![File::default(); 5])])?;
        delivery.put_changed(run, drafts)?;
        delivery.finish(run)
    }
}

#[test]
fn files_beyond_the_memory_bound_are_counted() {
    let mut host = Host::<Uploads>::new(json!({}));
    assert_eq!([host.refresh(), host.refresh()].map(|receipt| receipt.ignored["too-many-files"]), [3, 3]);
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

#[test]
fn a_purged_message_stays_out_of_every_document_and_new_ones_arrive() {
    let old = [at(100, "secret"), at(101, "hush"), at(500, "quiet").in_thread("500"), at(501, "mum").in_thread("500")];
    let deletion = at(100, "").edited(Timestamp::from_seconds(999_999));
    for (news, expected) in [
        (at(90, "earlier"), ("C1-90", "earlier")),
        (at(102, "later"), ("C1-102", "later")),
        (at(9000, "reply").in_thread("100"), ("C1-thread-100", "reply")),
        (at(9000, "reply").in_thread("101"), ("C1-thread-101", "reply")),
        (at(9000, "reply").in_thread("500"), ("C1-thread-500+1", "reply")),
    ] {
        let mut host = Host::<Exports>::new(json!({}));
        import(&mut host, "general", &old);
        host.purge("C1-100").purge("C1-thread-500");
        let expected = [(expected.0, expected.1.to_owned())];
        assert_eq!(texts(&import(&mut host, "general", &[&old[..], &[news, deletion.clone()]].concat())), expected);
        EXPORT.set(("general", old.to_vec()));
        host.force();
        assert_eq!(texts(&host.documents()), expected);
        let everything = format!("{} {:?}", host.saved_text(), host.documents());
        assert!(["secret", "hush", "quiet", "mum"].iter().all(|word| !everything.contains(word)), "{everything}");
    }
}

/// As after a purge of the whole instance, which takes the state with it.
#[test]
fn a_purged_document_without_a_record_adopts_its_messages() {
    let mut host = Host::<Exports>::new(json!({}));
    host.purge("C1-100").purge("C1-thread-500");
    let messages = [
        at(90, "earlier"),
        at(100, "secret"),
        at(150, "hush"),
        at(200, "hidden"),
        at(300, "apart"),
        at(500, "quiet").in_thread("500"),
        at(9000, "reply").in_thread("150"),
    ];
    let expected = [("C1-300", "apart"), ("C1-90", "earlier"), ("C1-thread-150", "reply")];
    assert_eq!(texts(&import(&mut host, "general", &messages)), expected.map(|(id, text)| (id, text.to_owned())));
    let documents = import(&mut host, "general", &[at(201, "new"), at(9001, "news").in_thread("500")]);
    assert_eq!(documents.len(), 5);
    assert!(["secret", "hush", "hidden", "quiet"].iter().all(|word| !host.saved_text().contains(word)));
}
