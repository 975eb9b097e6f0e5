//! A little work on a large store in a cluster reads little of it.

use std::{
    collections::BTreeSet,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
};

use autorag_store::{Changes, Withheld};

use super::*;
use crate::support::{Agent, Server, counts};

/// A way to the cluster, its settings, and what takes the count of the bytes that have come back.
fn metered(cluster: &Cluster) -> (Server, Value, impl Fn() -> usize + use<>) {
    let bytes = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&bytes);
    let proxy = Cluster::proxy(move |request| {
        let answer = Cluster::forward(request);
        counted.fetch_add(answer.body.len(), SeqCst);
        Some(answer)
    });
    let mut settings = cluster.settings();
    settings["url"] = proxy.url("").into();
    (proxy, settings, move || bytes.swap(0, SeqCst))
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn a_writer_reads_only_the_documents_that_it_needs() {
    const DAY: i64 = 86_400_000;
    let cluster = Cluster::new();
    let (_proxy, settings, take_bytes) = metered(&cluster);
    let store = connect(settings).store("s/i".into(), "/s/i".into());
    let dated = |number: i64, text: &str| {
        let mut document = document(&format!("d{number}"), "home", &format!("{text} {number}"));
        document.description.created = Timestamp::from_millis(number * DAY);
        Incoming::new(document, text.into())
    };
    let open = || {
        let mut writer = store.writer(100).unwrap();
        let draft = writer.begin("p", terms(1));
        (writer, draft)
    };
    let end = |mut writer: Writer| {
        writer.settle(&[]).unwrap();
        let Changes { added, updated, deleted } = writer.close().unwrap();
        [added, updated, deleted]
    };
    let (mut writer, draft) = open();
    (0..3000).for_each(|number| writer.put(&draft, dated(number, "v1")).unwrap());
    let mut secret = document(".env", "home", "DATABASE_PASSWORD=Zq8kPw3mXv7tLr2n\n");
    secret.description.title = ".env".into();
    secret.description.metadata = r#"{"path":".env"}"#.into();
    writer.put(&draft, Incoming::new(secret, "v1".into())).unwrap();
    let withheld = writer.withheld_ids(Withheld::Secret).unwrap();
    assert_eq!(withheld, [".env"]);
    end(writer);
    take_bytes();
    assert_eq!(open().0.partition_size("p").unwrap(), 3001);
    let whole = take_bytes();

    let (mut writer, draft) = open();
    assert_eq!(writer.changed(&draft, &[item("d7"), item("d3000")]).unwrap(), [false, true]);
    for (number, text) in [(7, "v2"), (8, "v1"), (3000, "v1")] {
        writer.put(&draft, dated(number, text)).unwrap();
    }
    assert_eq!(end(writer), [1, 1, 0]);
    assert!(take_bytes() < whole / 3);
    assert_eq!(store.snapshot().unwrap().unwrap().withheld(), [(Withheld::Secret, 1)].into());

    let (mut writer, draft) = open();
    let recent = writer.stored(&draft, TimeRange { start: Some(2999 * DAY), end: None }).unwrap();
    assert_eq!(BTreeSet::from_iter(recent.iter().map(|item| item.id.as_str())), ["d2999", "d3000"].into());
    assert_eq!(writer.withheld_ids(Withheld::Secret).unwrap(), withheld);
    assert!(take_bytes() < whole / 3);
    // What it has changed outlasts its reading of the rest.
    writer.put(&draft, dated(9, "v2")).unwrap();
    writer.replace(&draft, &["d10".to_owned()], None).unwrap();
    assert!(writer.sweep("p", Tolerance::Some).unwrap());
    assert_eq!(writer.changed(&draft, &[item("d7"), item("d9"), item("d11")]).unwrap(), [true, true, false]);
    assert_eq!(end(writer), [0, 1, 1]);

    // A document that comes back under another id has moved, which only the whole table can trace.
    let (mut writer, draft) = open();
    writer.put(&draft, incoming("elsewhere", "attic", "v1 10")).unwrap();
    end(writer);
    assert_eq!(store.snapshot().unwrap().unwrap().census(None).unwrap().former_scopes.len(), 1);
    open().0.verify().unwrap();
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn a_listing_and_grep_read_as_far_as_they_get_and_in_the_order_of_a_folder() {
    // Many share a date or have none, and both instances have the same ids.
    let mail = |number: usize| {
        let date =
            if number < 300 { String::new() } else { format!("Date: {} Mar 2026 09:00:00 +0000\n", 1 + number % 5) };
        format!(
            "From a@example.org\nFrom: a@example.org\n{date}Message-ID: <{number}@x>\nSubject: m{number}\n\nword{number}\n\n"
        )
    };
    let cluster = Cluster::new();
    let (_proxy, settings, take_bytes) = metered(&cluster);
    let paths = |path: &str| json!({"connector": {"paths": [path]}});
    let workspace =
        Workspace::with(json!({"mail-export": {"instances": {"a": paths("a.mbox"), "b": paths("b.mbox")}}}));
    let mbox = |count: usize| (0..count).map(mail).collect::<String>();
    workspace.write("a.mbox", mbox(3000));
    workspace.write("b.mbox", mbox(20));
    workspace.refresh();
    let list_all = || {
        let (mut agent, mut sources, mut arguments) =
            (Agent::start(&workspace, &[]), Vec::new(), json!({"limit": 100}));
        loop {
            let page = agent.call("find_documents", arguments.clone());
            sources.extend(page["documents"].as_array().unwrap().iter().map(|it| it["source"].to_string()));
            arguments["cursor"] = page["nextCursor"].clone();
            if arguments["cursor"].is_null() {
                return sources;
            }
        }
    };
    let grep = |pattern: &str| {
        let found = workspace.json(&["search", "--method", "grep", "--top-k", "5", pattern]);
        Vec::from_iter(found["results"].as_array().unwrap().iter().map(|hit| hit["source"].clone()))
    };
    let embedded = (list_all(), grep("word"), grep("word1.$"));
    assert_eq!(BTreeSet::from_iter(&embedded.0).len(), 3020);

    workspace.edit_config(|config| config["store"] = settings);
    workspace.refresh();
    assert_eq!((list_all(), grep("word"), grep("word1.$")), embedded);
    take_bytes();
    // An id takes over 150 bytes, so those of all would take more than twice this.
    grep("word");
    assert!(take_bytes() < 3000 * 70);

    workspace.write("a.mbox", mbox(3002));
    assert_eq!(counts(&workspace.refresh()), [2, 0, 0, 3000]);
    assert!(take_bytes() < 3000 * 30);
}
