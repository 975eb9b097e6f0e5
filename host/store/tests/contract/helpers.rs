//! What the store's tests share. The end-to-end tests use it too.

pub use std::collections::BTreeMap;

pub use autorag_model::{
    access::{AccessFilter, InstanceAccess},
    config::StoreConfig,
    document::{Description, Document, Placement},
    manifest::ContentTraits,
    pattern::Pattern,
    query::Query,
    scope::{Hierarchy, InstanceKey},
    sync::Item,
    time::{TimeRange, Timestamp},
};
pub use autorag_store::{Incoming, KeywordQuery, Snapshot, Store, Stores, SyncTerms, Tolerance, Writer};

pub fn terms(fingerprint: u64) -> SyncTerms {
    SyncTerms { fingerprint, force: false, reconcile_interval_ms: u64::MAX, reads_files: false, now: Timestamp::now() }
}

pub fn placed(scope: &str) -> Placement {
    Placement::new(vec![Hierarchy::new([scope])], vec![], vec![])
}

pub fn document(id: &str, scope: &str, text: &str) -> Document {
    let description = Description { id: id.into(), ..Description::default() };
    Document { description, placement: placed(scope), text: text.into() }
}

pub fn incoming(id: &str, scope: &str, text: &str) -> Incoming {
    Incoming::new(document(id, scope, text), "v1".into())
}

pub fn item(id: &str) -> Item {
    Item { id: id.into(), version: "v1".into() }
}

/// Commits these documents, in chunks of 100 characters.
pub fn fill(store: &Store, documents: impl IntoIterator<Item = Document>) -> Snapshot {
    let mut writer = store.writer(100).unwrap();
    writer.set_traits(ContentTraits { stable_scopes: true, ..ContentTraits::default() });
    let draft = writer.begin("p", terms(1));
    documents.into_iter().for_each(|document| writer.put(&draft, Incoming::new(document, "v1".into())).unwrap());
    writer.close().unwrap();
    store.snapshot().unwrap().unwrap()
}

/// A whole listing of a partition, each document with its id for its text.
pub fn list(writer: &mut Writer, partition: &str, ids: &[&str]) {
    let mut draft = writer.begin(partition, terms(1));
    writer.begin_listing(&mut draft, TimeRange::default());
    ids.iter().for_each(|id| writer.put(&draft, incoming(id, partition, id)).unwrap());
    assert!(writer.end_listing(&mut draft).unwrap());
    writer.finish(&mut draft).unwrap();
}

/// Each committed document's scopes and text.
pub fn contents(store: &Store) -> BTreeMap<String, (Vec<String>, String)> {
    let mut all = BTreeMap::new();
    let Some(snapshot) = store.snapshot().unwrap() else { return all };
    let visit = |document: Document| {
        let scopes = document.placement.scopes.current.iter().map(|scope| scope.as_str().to_owned()).collect();
        assert!(all.insert(document.description.id, (scopes, document.text)).is_none());
        Ok(())
    };
    snapshot.for_each_document(visit).unwrap();
    let census = snapshot.census(None).unwrap();
    assert_eq!([snapshot.totals(), (census.documents, census.chunks)], [(all.len() as u64, census.chunks); 2]);
    all
}

pub fn ids(store: &Store) -> Vec<String> {
    contents(store).into_keys().collect()
}

/// A caller's view of the instance `s/<id>`.
pub fn access(id: &str, allowed: &[&str], denied: &[&str], own: Option<&str>) -> Option<InstanceAccess> {
    let patterns = |written: &[&str]| Vec::from_iter(written.iter().map(|pattern| Pattern::parse(pattern).unwrap()));
    let allowed_scopes = patterns(allowed).into_iter().collect();
    let denied_scopes = patterns(denied).into_iter().map(Pattern::with_subtrees).collect();
    let tags = vec!["t".to_owned()];
    let filter = AccessFilter { allowed_tags: tags.clone(), allowed_scopes, denied_scopes, ..AccessFilter::default() };
    let own = own.map(|own| Pattern::parse(own).unwrap());
    filter.instance(&InstanceKey { skill: "s".into(), instance_id: id.into() }, &tags)?.narrowed(own.as_ref())
}

pub fn everything() -> InstanceAccess {
    access("i", &["/**"], &[], None).unwrap()
}

/// The ids of a search's hits, best first.
pub fn search(snapshot: &Snapshot, access: &InstanceAccess, query: &str, top_k: usize) -> Vec<String> {
    let hits =
        Snapshot::search(&[(snapshot, access)], &KeywordQuery::new(&Query::parse(query)), top_k).remove(0).unwrap();
    hits.iter().map(|hit| snapshot.read(hit, false).unwrap().description.id).collect()
}
