use std::collections::BTreeMap;

use autorag_model::{
    access::AccessFilter,
    document::Description,
    query::Query,
    scope::{Hierarchy, InstanceKey, Pattern},
    sync::Mode,
    time::Timestamp,
};
use proptest::{collection::vec, prelude::*};

use super::*;
use crate::{KeywordQuery, Statistics};

fn scratch() -> (tempfile::TempDir, Store) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::at(folder.path().join("store"));
    (folder, store)
}

fn terms(fingerprint: u64) -> SyncTerms {
    SyncTerms { fingerprint, force: false, reconcile_interval_ms: u64::MAX, now: Timestamp::now() }
}

fn placed(scope: &str) -> Placement {
    Placement::new(vec![Hierarchy::new([scope])], vec![], vec![])
}

fn incoming(id: &str, scope: &str, text: &str) -> Incoming {
    let description = Description { id: id.into(), ..Description::default() };
    Incoming::new(Document { description, placement: placed(scope), text: text.into() }, "v1".into())
}

fn item(id: &str) -> Item {
    Item { id: id.into(), version: "v1".into() }
}

/// Each committed document's scopes and text.
fn contents(store: &Store) -> BTreeMap<String, (Vec<String>, String)> {
    let mut all = BTreeMap::new();
    let Some(snapshot) = store.snapshot().unwrap() else { return all };
    let visit = |document: Document| {
        let scopes = document.placement.scopes.current.iter().map(|scope| scope.as_str().to_owned()).collect();
        assert!(all.insert(document.description.id, (scopes, document.text)).is_none());
        Ok(())
    };
    snapshot.for_each_document(visit).unwrap();
    assert_eq!(snapshot.totals().0, all.len() as u64);
    all
}

fn list(writer: &mut Writer, partition: &str, ids: &[&str]) {
    let mut draft = writer.begin(partition, terms(1));
    writer.begin_listing(&mut draft, TimeRange::default());
    ids.iter().for_each(|id| writer.put(&draft, incoming(id, partition, id)).unwrap());
    assert!(writer.end_listing(&mut draft).unwrap());
    writer.finish(&mut draft);
}

#[test]
fn a_crash_goes_back_to_the_last_checkpoint_and_its_listing_survives() {
    let (_folder, store) = scratch();
    let mut writer = store.writer(100).unwrap();
    list(&mut writer, "p", &["a", "b", "c"]);
    let mut draft = writer.begin("p", terms(1));
    writer.commit().unwrap();
    writer.begin_listing(&mut draft, TimeRange::default());
    assert_eq!(writer.changed(&draft, &[item("a"), item("new")]).unwrap(), [false, true]);
    draft.cursor = Some("after a".into());
    draft.set_state("seen".into(), Some(vec![1]));
    writer.checkpoint(&mut draft);
    draft.cursor = Some("never saved".into());
    draft.set_state("seen".into(), None);
    writer.commit().unwrap();
    writer.put(&draft, incoming("lost", "p", "never committed")).unwrap();
    drop(writer);

    let mut writer = store.writer(100).unwrap();
    let mut draft = writer.begin("p", terms(1));
    assert_eq!((draft.cursor.as_deref(), writer.state(&draft, "seen")), (Some("after a"), Some(vec![1])));
    writer.changed(&draft, &[item("c")]).unwrap();
    assert!(writer.end_listing(&mut draft).unwrap());
    writer.finish(&mut draft);
    assert!(writer.sweep("p", false).unwrap());
    assert_eq!(writer.close().unwrap(), Changes { added: 0, updated: 0, deleted: 1 });
    assert_eq!(contents(&store).into_keys().collect::<Vec<_>>(), ["a", "c"]);
}

#[test]
fn emptying_a_partition_needs_force_unless_its_documents_only_moved() {
    let (_folder, store) = scratch();
    let mut writer = store.writer(100).unwrap();
    list(&mut writer, "inbox", &["a"]);
    list(&mut writer, "inbox", &[]);
    assert!(!writer.sweep("inbox", false).unwrap());
    list(&mut writer, "archive", &["a"]);
    assert!(writer.sweep("inbox", false).unwrap());
    writer.commit().unwrap();
    assert_eq!(contents(&store)["a"].0, ["/archive"]);
    list(&mut writer, "archive", &[]);
    assert!(writer.sweep("archive", true).unwrap());
    writer.commit().unwrap();
    assert!(contents(&store).is_empty());
}

#[test]
fn a_full_sync_fetches_each_document_once_however_often_it_is_cut_off() {
    let (_folder, store) = scratch();
    let mut writer = store.writer(100).unwrap();
    list(&mut writer, "p", &["a", "b"]);
    assert_eq!(writer.begin("p", terms(1)).mode, Mode::Incremental);
    assert_eq!(writer.begin("p", SyncTerms { reconcile_interval_ms: 0, ..terms(1) }).mode, Mode::Reconcile);
    let draft = writer.begin("p", terms(2));
    assert_eq!(writer.changed(&draft, &[item("a"), item("b")]).unwrap(), [true, true]);
    writer.put(&draft, incoming("a", "p", "a")).unwrap();
    writer.commit().unwrap();
    drop(writer);

    let mut writer = store.writer(100).unwrap();
    let draft = writer.begin("p", terms(2));
    assert_eq!(draft.mode, Mode::Full);
    assert_eq!(writer.changed(&draft, &[item("a"), item("b")]).unwrap(), [false, true]);
}

#[test]
fn a_sync_that_changes_nothing_writes_nothing() {
    let (_folder, store) = scratch();
    let metas = [(); 2].map(|()| {
        let mut writer = store.writer(100).unwrap();
        list(&mut writer, "p", &["a", "b"]);
        writer.close().unwrap();
        std::fs::read(store.index_folder().join("meta.json")).unwrap()
    });
    assert_eq!(metas[0], metas[1]);
}

#[test]
fn journals_are_compacted_and_damage_is_noticed() {
    let (_folder, store) = scratch();
    let journals = || {
        let files = std::fs::read_dir(store.folder()).unwrap().map(|entry| entry.unwrap().path());
        files.filter(|path| path.extension().is_some_and(|extension| extension == "log")).collect::<Vec<_>>()
    };
    for round in 0..12_u8 {
        let mut writer = store.writer(100).unwrap();
        let mut draft = writer.begin("p", terms(1));
        assert_eq!(writer.state(&draft, "big"), round.checked_sub(1).map(|last| vec![last; 100_000]));
        draft.set_state("big".into(), Some(vec![round; 100_000]));
        for number in 0..50 {
            writer.put(&draft, incoming(&format!("{number:01000}"), &format!("{round:01000}"), "text")).unwrap();
        }
        writer.finish(&mut draft);
        assert_eq!(writer.close().unwrap().updated, if round == 0 { 0 } else { 50 });
    }
    assert_eq!(journals().len(), 2);
    assert!(journals().iter().all(|path| path.metadata().unwrap().len() < 600_000));
    journals().iter().for_each(|path| std::fs::write(path, [7; 600_000]).unwrap());
    assert!(matches!(store.writer(100), Err(StoreError::Damaged(_))));
}

#[test]
fn a_second_writer_is_told_who_holds_the_lock_and_a_later_format_is_refused() {
    let (_folder, store) = scratch();
    let mut writer = store.writer(100).unwrap();
    assert!(matches!(store.writer(100), Err(StoreError::Locked { holder: Some(pid) }) if pid == std::process::id()));
    list(&mut writer, "p", &["a"]);
    writer.close().unwrap();
    drop(writer);
    let meta = store.index_folder().join("meta.json");
    std::fs::write(&meta, std::fs::read_to_string(&meta).unwrap().replace(r#"\"format\":1"#, r#"\"format\":9"#))
        .unwrap();
    assert!(matches!(store.writer(100), Err(StoreError::NewerFormat(9))));
    assert!(matches!(store.snapshot(), Err(StoreError::NewerFormat(9))));
}

#[derive(Clone, Debug)]
enum Step {
    Put { partition: u8, id: u8, words: usize },
    Move { partition: u8, id: u8, scope: Option<u8> },
    Commit,
    Crash,
    Rebuild,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let step = prop_oneof![
        8 => (0..2_u8, 0..6_u8, 0..60_usize).prop_map(|(partition, id, words)| Step::Put { partition, id, words }),
        4 => (0..2_u8, 0..6_u8, proptest::option::of(0..3_u8)).prop_map(|(partition, id, scope)| Step::Move { partition, id, scope }),
        5 => Just(Step::Commit),
        1 => Just(Step::Crash),
        1 => Just(Step::Rebuild),
    ];
    vec(step, 1..60)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, failure_persistence: None, ..ProptestConfig::default() })]

    /// Enough commits for merges, so this also shows that a document's chunks stay together.
    #[test]
    fn any_history_ends_as_a_simple_model_says(steps in steps()) {
        type Model = BTreeMap<String, (BTreeMap<u8, String>, String)>;
        let (_folder, store) = scratch();
        let mut writer = store.writer(100).unwrap();
        let (mut model, mut committed) = (Model::new(), Model::new());
        for step in steps.into_iter().chain([Step::Commit]) {
            match step {
                Step::Put { partition, id, words } => {
                    let text = format!("common {}", format!("word{id} ").repeat(words));
                    let draft = writer.begin(&partition.to_string(), terms(1));
                    writer.put(&draft, incoming(&id.to_string(), "home", &text)).unwrap();
                    let entry = model.entry(id.to_string()).or_default();
                    entry.0.insert(partition, "/home".into());
                    entry.1 = text;
                }
                Step::Move { partition, id, scope } => {
                    let draft = writer.begin(&partition.to_string(), terms(1));
                    let before = writer.last_commit;
                    writer.replace(&draft, &[id.to_string()], scope.map(|scope| placed(&scope.to_string())).as_ref()).unwrap();
                    if writer.last_commit != before {
                        committed = model.clone();
                    }
                    if let Some((scopes, _)) = model.get_mut(&id.to_string()) && scopes.remove(&partition).is_some() {
                        scopes.extend(scope.map(|scope| (partition, format!("/{scope}"))));
                    }
                    model.retain(|_, (scopes, _)| !scopes.is_empty());
                }
                Step::Commit | Step::Rebuild => {
                    writer.commit().unwrap();
                    if matches!(step, Step::Rebuild) {
                        writer.rebuild().unwrap();
                    }
                    committed = model.clone();
                }
                Step::Crash => {
                    drop(writer);
                    writer = store.writer(100).unwrap();
                    model = committed.clone();
                }
            }
        }
        writer.close().unwrap();
        let expected = model.into_iter().map(|(id, (scopes, text))| {
            (id, (scopes.into_values().collect::<std::collections::BTreeSet<_>>().into_iter().collect::<Vec<_>>(), text))
        });
        let expected: BTreeMap<_, _> = expected.collect();
        prop_assert_eq!(&contents(&store), &expected);

        if let Some(snapshot) = store.snapshot().unwrap() {
            let patterns = |text| vec![Pattern::parse(text).unwrap()];
            let filter = AccessFilter { allowed_tags: vec!["t".into()], allowed_scopes: patterns("/s/i/home"), denied_scopes: patterns("/s/i/0"), ..AccessFilter::default() };
            let access = filter.instance(&InstanceKey { skill: "s".into(), instance_id: "i".into() }, &["t".into()], None).unwrap();
            let query = KeywordQuery::new(&Query::parse("common word1 word2 -word3"));
            let mut statistics = Statistics::new(&query);
            statistics.add(&snapshot).unwrap();
            let hits = snapshot.search(&query, &statistics, &access, 10).unwrap();
            let mut found: Vec<_> = hits.iter().map(|hit| snapshot.read(hit, false).unwrap().description.id).collect();
            found.sort();
            let visible = expected.iter().filter(|(_, (scopes, text))| {
                scopes.contains(&"/home".into()) && !scopes.contains(&"/0".into()) && !text.contains("word3")
            });
            prop_assert_eq!(found, visible.map(|(id, _)| id.clone()).collect::<Vec<_>>());
        }
    }
}
