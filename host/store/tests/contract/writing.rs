use autorag_model::sync::Mode;
use autorag_store::{Changes, StoreError};

use super::*;

contract_tests!(
    a_crash_goes_back_to_the_last_checkpoint_and_its_listing_survives,
    emptying_a_partition_needs_force_unless_its_documents_only_moved,
    a_full_sync_fetches_each_document_once_however_often_it_is_cut_off,
    nothing_shows_before_its_commit,
    a_sync_that_changes_nothing_commits_nothing,
    journals_are_compacted,
    a_second_writer_is_told_who_is_writing,
    a_sweep_of_thousands_leaves_the_rest,
    a_reset_leaves_a_store_that_starts_again,
);

fn a_crash_goes_back_to_the_last_checkpoint_and_its_listing_survives(backend: &Backend) {
    let store = backend.store("i");
    let mut writer = store.writer(100).unwrap();
    list(&mut writer, "p", &["a", "b", "c"]);
    let mut draft = writer.begin("p", terms(1));
    writer.commit().unwrap();
    writer.begin_listing(&mut draft, TimeRange::default());
    assert_eq!(writer.changed(&draft, &[item("a"), item("new")]).unwrap(), [false, true]);
    draft.cursor = Some("after a".into());
    draft.set_state("seen".into(), Some(vec![1]));
    writer.checkpoint(&mut draft).unwrap();
    draft.cursor = Some("never saved".into());
    draft.set_state("seen".into(), None);
    writer.commit().unwrap();
    let committed = writer.changes();
    writer.put(&draft, incoming("lost", "p", "never committed")).unwrap();
    assert_eq!(writer.changes(), committed);
    drop(writer);

    let mut writer = store.writer(100).unwrap();
    let mut draft = writer.begin("p", terms(1));
    assert_eq!((draft.cursor.as_deref(), writer.state(&draft, "seen")), (Some("after a"), Some(vec![1])));
    writer.changed(&draft, &[item("c")]).unwrap();
    assert!(writer.end_listing(&mut draft).unwrap());
    writer.finish(&mut draft).unwrap();
    assert!(writer.sweep("p", Tolerance::Some).unwrap());
    assert_eq!(writer.close().unwrap(), Changes { added: 0, updated: 0, deleted: 1 });
    assert_eq!(ids(&store), ["a", "c"]);
}

fn emptying_a_partition_needs_force_unless_its_documents_only_moved(backend: &Backend) {
    let store = backend.store("i");
    let mut writer = store.writer(100).unwrap();
    list(&mut writer, "inbox", &["a"]);
    list(&mut writer, "inbox", &[]);
    assert!(!writer.sweep("inbox", Tolerance::Some).unwrap());
    // An incremental sync would not take back the doom, and its first new document would let the sweep pass.
    assert_eq!(writer.begin("inbox", terms(1)).mode, Mode::Reconcile);
    list(&mut writer, "archive", &["a"]);
    assert!(writer.sweep("inbox", Tolerance::Some).unwrap());
    assert_eq!(writer.begin("inbox", terms(1)).mode, Mode::Incremental);
    writer.commit().unwrap();
    assert_eq!(contents(&store)["a"].0, ["/archive"]);
    list(&mut writer, "archive", &[]);
    assert!(writer.sweep("archive", Tolerance::All).unwrap());
    writer.commit().unwrap();
    assert!(contents(&store).is_empty());
}

fn a_full_sync_fetches_each_document_once_however_often_it_is_cut_off(backend: &Backend) {
    let store = backend.store("i");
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

fn nothing_shows_before_its_commit(backend: &Backend) {
    let store = backend.store("i");
    fill(&store, [document("a", "p", "old"), document("b", "p", "old")]);
    let mut writer = store.writer(100).unwrap();
    let draft = writer.begin("p", terms(1));
    writer.put(&draft, incoming("a", "p", "new")).unwrap();
    writer.replace(&draft, &["b".into()], None).unwrap();
    // Enough to have been sent.
    (0..8).for_each(|number| writer.put(&draft, incoming(&format!("big{number}"), "p", &"-".repeat(1 << 19))).unwrap());
    backend.flush();
    let before = store.snapshot().unwrap().unwrap();
    assert_eq!((ids(&store), search(&before, &everything(), "old", 9).len()), (vec!["a".into(), "b".into()], 2));
    writer.commit().unwrap();
    // An earlier snapshot has the one commit or the other, and never a gap where a document was replaced.
    assert!(search(&before, &everything(), "old new", 9).contains(&"a".to_owned()));
    assert_eq!((contents(&store)["a"].1.as_str(), ids(&store).len()), ("new", 9));
}

fn a_sync_that_changes_nothing_commits_nothing(backend: &Backend) {
    let store = backend.store("i");
    let revisions = [(); 2].map(|()| {
        let mut writer = store.writer(100).unwrap();
        list(&mut writer, "p", &["a", "b"]);
        writer.close().unwrap();
        backend.stores.revisions([&store])
    });
    assert_eq!(revisions[0], revisions[1]);
}

fn journals_are_compacted(backend: &Backend) {
    let store = backend.store("i");
    for round in 0..12_u8 {
        let mut writer = store.writer(100).unwrap();
        let mut draft = writer.begin("p", terms(1));
        assert_eq!(writer.state(&draft, "big"), round.checked_sub(1).map(|last| vec![last; 100_000]));
        draft.set_state("big".into(), Some(vec![round; 100_000]));
        for number in 0..50 {
            writer.put(&draft, incoming(&format!("{number:01000}"), &format!("{round:01000}"), "text")).unwrap();
        }
        writer.finish(&mut draft).unwrap();
        assert_eq!(writer.close().unwrap().updated, if round == 0 { 0 } else { 50 });
    }
    let journal_bytes = backend.journal_bytes();
    assert!((150_000..1_000_000).contains(&journal_bytes), "{journal_bytes}");
}

fn a_second_writer_is_told_who_is_writing(backend: &Backend) {
    let (store, other) = (backend.store("i"), backend.store("other"));
    let writers = (store.writer(100).unwrap(), other.writer(100).unwrap());
    for refusal in [store.writer(100).err().unwrap(), store.reset().unwrap_err()] {
        assert!(
            refusal.is_busy() && refusal.advice().contains(&format!("process {} ", std::process::id())),
            "{refusal}"
        );
    }
    drop(writers);
    assert!(store.writer(100).is_ok());
}

fn a_sweep_of_thousands_leaves_the_rest(backend: &Backend) {
    let store = backend.store("i");
    let snapshot =
        fill(&store, (0..11_000).map(|number| document(&number.to_string(), &format!("s{}", number % 5500), "word")));
    assert_eq!(snapshot.entries(&everything(), TimeRange::default()).unwrap().len(), 11_000);
    assert_eq!(snapshot.census(None).unwrap().scopes.len(), 5500);
    assert_eq!(
        search(&snapshot, &everything(), "word", 2500).into_iter().collect::<std::collections::HashSet<_>>().len(),
        2500
    );
    let mut writer = store.writer(100).unwrap();
    list(&mut writer, "p", &["7"]);
    assert!(writer.sweep("p", Tolerance::Most).unwrap());
    assert_eq!(writer.close().unwrap(), Changes { added: 0, updated: 1, deleted: 10_999 });
    assert_eq!((ids(&store), writer.verify().unwrap()), (vec!["7".to_owned()], (1, 1)));
}

fn a_reset_leaves_a_store_that_starts_again(backend: &Backend) {
    let store = backend.store("i");
    fill(&store, [document("a", "p", "text")]);
    assert!(matches!(store.importer(100), Err(StoreError::NotEmpty)));
    assert_eq!([store.reset().unwrap(), store.reset().unwrap()], [true, false]);
    assert!(store.snapshot().unwrap().is_none() && backend.stores.paths().unwrap().is_empty());
    assert!(!backend.has_index());
    assert!(store.writer(100).unwrap().partitions().is_empty());
    fill(&store, [document("b", "p", "text")]);
    assert_eq!(ids(&store), ["b"]);
}
