//! The stores. What both back ends owe is written once, and run on each.

/// Runs each of these functions of a [`Backend`] as two tests.
macro_rules! on_both_back_ends {
    ($($name:ident),* $(,)?) => {
        mod embedded {
            $(#[test] fn $name() { super::$name(&crate::store::Backend::embedded()) })*
        }
        mod opensearch {
            $(#[test] #[ignore = "needs AUTORAG_TOOLS"] fn $name() { super::$name(&crate::store::Backend::cluster()) })*
        }
    };
}

mod backup;
mod damage;
mod failing_cluster;
mod fencing;
mod history;
mod hosts;
mod purge;
mod reading;
mod twins;
mod vectors;
mod writing;

use std::collections::BTreeMap;

use autorag_engine::model::{
    access::{AccessFilter, InstanceAccess},
    document::{Description, Document, Placement},
    manifest::ContentTraits,
    pattern::Pattern,
    query::Query,
    scope::{Hierarchy, InstanceKey},
    sync::Item,
    time::{TimeRange, Timestamp},
};
use autorag_store::{Incoming, KeywordQuery, Snapshot, Store, Stores, SyncTerms, Tolerance, Writer};
use serde_json::{Value, json};

use crate::support::{Cluster, Workspace, repository};

pub struct Backend {
    stores: Stores,
    cluster: Option<Cluster>,
    folder: tempfile::TempDir,
}

impl Backend {
    fn embedded() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { stores: Stores::embedded(folder.path().to_owned()), cluster: None, folder }
    }

    fn cluster() -> Self {
        let cluster = Cluster::new();
        Self { stores: connect(cluster.settings()), cluster: Some(cluster), folder: tempfile::tempdir().unwrap() }
    }

    /// The store of the instance `s/<id>`.
    fn store(&self, id: &str) -> Store {
        self.stores.store(format!("s/{id}"), format!("/s/{id}"))
    }

    /// Has the workspace keep its stores in this kind of back end.
    fn adopt(&self, workspace: Workspace) -> Workspace {
        self.cluster.iter().for_each(|cluster| cluster.adopt(&workspace));
        workspace
    }
}

fn connect(settings: Value) -> Stores {
    Stores::opensearch(&serde_json::from_value(settings).unwrap()).unwrap()
}

fn terms(fingerprint: u64) -> SyncTerms {
    SyncTerms { fingerprint, force: false, reconcile_interval_ms: u64::MAX, reads_files: false, now: Timestamp::now() }
}

fn placed(scope: &str) -> Placement {
    Placement::new(vec![Hierarchy::new([scope])], vec![], vec![])
}

fn document(id: &str, scope: &str, text: &str) -> Document {
    let description = Description { id: id.into(), ..Description::default() };
    Document { description, placement: placed(scope), text: text.into() }
}

fn incoming(id: &str, scope: &str, text: &str) -> Incoming {
    Incoming::new(document(id, scope, text), "v1".into())
}

fn item(id: &str) -> Item {
    Item { id: id.into(), version: "v1".into() }
}

/// Commits these documents, in chunks of 100 characters.
fn fill(store: &Store, documents: impl IntoIterator<Item = Document>) -> Snapshot {
    let mut writer = store.writer(100).unwrap();
    writer.set_traits(ContentTraits { stable_scopes: true, ..ContentTraits::default() });
    let draft = writer.begin("p", terms(1));
    documents.into_iter().for_each(|document| writer.put(&draft, Incoming::new(document, "v1".into())).unwrap());
    writer.close().unwrap();
    store.snapshot().unwrap().unwrap()
}

/// A whole listing of a partition, each document with its id for its text.
fn list(writer: &mut Writer, partition: &str, ids: &[&str]) {
    let mut draft = writer.begin(partition, terms(1));
    writer.begin_listing(&mut draft, TimeRange::default());
    ids.iter().for_each(|id| writer.put(&draft, incoming(id, partition, id)).unwrap());
    assert!(writer.end_listing(&mut draft).unwrap());
    writer.finish(&mut draft).unwrap();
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
    let census = snapshot.census(None).unwrap();
    assert_eq!([snapshot.totals(), (census.documents, census.chunks)], [(all.len() as u64, census.chunks); 2]);
    all
}

fn ids(store: &Store) -> Vec<String> {
    contents(store).into_keys().collect()
}

/// A caller's view of the instance `s/<id>`.
fn access(id: &str, allowed: &[&str], denied: &[&str], own: Option<&str>) -> Option<InstanceAccess> {
    let patterns = |written: &[&str]| Vec::from_iter(written.iter().map(|pattern| Pattern::parse(pattern).unwrap()));
    let allowed_scopes = patterns(allowed).into_iter().collect();
    let denied_scopes = patterns(denied).into_iter().map(Pattern::with_subtrees).collect();
    let tags = vec!["t".to_owned()];
    let filter = AccessFilter { allowed_tags: tags.clone(), allowed_scopes, denied_scopes, ..AccessFilter::default() };
    let own = own.map(|own| Pattern::parse(own).unwrap());
    filter.instance(&InstanceKey { skill: "s".into(), instance_id: id.into() }, &tags)?.narrowed(own.as_ref())
}

fn everything() -> InstanceAccess {
    access("i", &["/**"], &[], None).unwrap()
}

/// The ids of a search's hits, best first.
fn search(snapshot: &Snapshot, access: &InstanceAccess, query: &str, top_k: usize) -> Vec<String> {
    let hits =
        Snapshot::search(&[(snapshot, access)], &KeywordQuery::new(&Query::parse(query)), top_k).remove(0).unwrap();
    hits.iter().map(|hit| snapshot.read(hit, false).unwrap().description.id).collect()
}

/// Two vaults, `home` and `work`, and the quick start's mail.
fn notes_and_mail() -> Workspace {
    let vault = |name: &str| json!({"connector": {"vaultPath": name}});
    let workspace = Workspace::with(json!({
        "obsidian": {"instances": {"home": vault("home"), "work": vault("work")}},
        "mail-export": {"connector": {"paths": ["archive.mbox"]}},
    }));
    let samples = crate::support::files_below(&repository("examples/quickstart"));
    let mbox = samples.iter().find(|file| file.extension().is_some_and(|end| end == "mbox")).unwrap();
    workspace.write("archive.mbox", std::fs::read(mbox).unwrap());
    for (path, text) in [
        ("home/Garden.md", "The hedge needs cutting."),
        ("home/Health/Visit.md", "The diagnosis was zqxsecret."),
        ("home/Health/Pills.md", "Take zqxsecret twice a day."),
        ("work/Plan.md", "Cut the budget. 회의실 공사 일정"),
    ] {
        workspace.write(path, text);
    }
    workspace
}

impl Workspace {
    /// Every stored document as a backup has it, without what counts the syncs, by instance and id.
    pub fn stored(&self) -> BTreeMap<String, Value> {
        let (mut all, mut instance) = (BTreeMap::new(), String::new());
        for line in self.run(&["export", "-"]).expect_code(0).stdout.lines() {
            let mut line: Value = serde_json::from_str(line).unwrap();
            if line["format"].is_number() {
                instance = format!("{}/{}", line["skill"].as_str().unwrap(), line["instanceId"].as_str().unwrap());
            } else if let Some(document) = line.get_mut("document") {
                document.as_object_mut().unwrap().remove("generation");
                for hold in document["holds"].as_array_mut().unwrap() {
                    hold.as_object_mut().unwrap().retain(|key, _| ["placement", "version"].contains(&key.as_str()));
                }
                all.insert(format!("{instance} {}", document["description"]["id"].as_str().unwrap()), document.take());
            }
        }
        all
    }

    /// Asserts that a refresh finds nothing to do.
    #[track_caller]
    pub fn assert_up_to_date(&self) {
        for receipt in self.json(&["refresh"])["datasources"].as_array().unwrap() {
            assert_eq!(
                (&crate::support::counts(receipt)[..3], &receipt["complete"]),
                (&[0; 3][..], &json!(true)),
                "{receipt}"
            );
        }
    }
}
