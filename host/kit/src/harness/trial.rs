//! One watched refresh, and all that it leaves in the store.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::ControlFlow,
    sync::Arc,
};

use autorag_engine::{
    Engine, InstanceReceipt, Observer, RefreshOptions,
    model::{
        diagnostic::Code,
        document::Document,
        scope::InstanceKey,
        time::{Timestamp, rfc3339},
    },
    sandbox::{Surroundings, http},
};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;

use crate::{Error, Result};

/// A document as a search would return it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct StoredDocument {
    /// The connector's id for it.
    pub id: String,
    /// Its title.
    pub title: String,
    /// Its scopes, each from the skill on.
    pub scopes: Vec<String>,
    /// The audiences to which a person must belong, where permissions are mirrored.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub audiences: Vec<String>,
    /// What `label:` finds.
    pub labels: Vec<String>,
    /// Other words that find it.
    pub keywords: Vec<String>,
    /// Where a person opens it.
    pub url: Option<String>,
    /// What `from:` finds.
    pub authors: Vec<String>,
    /// When it was written.
    #[serde(serialize_with = "rfc3339")]
    pub created_at: Option<Timestamp>,
    /// When it was last edited.
    #[serde(serialize_with = "rfc3339")]
    pub updated_at: Option<Timestamp>,
    /// What is returned with each hit.
    pub metadata: Value,
    /// Its whole text.
    pub text: String,
}

/// A request that a connector made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Request {
    /// Its method, URL and body, without credentials.
    pub request: String,
    /// The answer's status, or why there was none.
    pub answer: String,
}

/// One refresh into a scratch store.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Trial {
    /// Its receipt.
    pub receipt: InstanceReceipt,
    /// All that the store then holds, by id.
    #[serde(serialize_with = "values")]
    pub documents: BTreeMap<String, StoredDocument>,
    /// The requests, in the order they were answered.
    pub requests: Vec<Request>,
    /// What `--verbose` would have shown.
    pub log: Vec<String>,
    #[serde(skip)]
    pub(crate) observations: Observations,
}

impl Trial {
    /// What the sandbox refused, with one attempt for each change that the manifest needs.
    pub fn refusals(&self) -> Vec<&str> {
        one_for_each_advice(&self.observations.refused)
    }
}

/// A refused request ends in the entry that would allow it, after a semicolon.
pub(crate) fn one_for_each_advice(attempts: &BTreeSet<String>) -> Vec<&str> {
    let mut seen = BTreeSet::new();
    attempts.iter().map(String::as_str).filter(|attempt| seen.insert(attempt.rsplit("; ").next())).collect()
}

fn values<S: serde::Serializer>(
    documents: &BTreeMap<String, StoredDocument>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(documents.values())
}

/// What the checks ask of a refresh, beside its outcome.
#[derive(Clone, Debug, Default)]
pub(crate) struct Observations {
    pub checkpoints: usize,
    /// The ids that were delivered for documents that differ.
    pub shared_ids: BTreeSet<String>,
    pub refused: BTreeSet<String>,
    pub unanswered: BTreeSet<String>,
    /// How many checkpoints there had been when the fault first struck, if it did.
    pub checkpoints_at_fault: Option<usize>,
    /// The requests of `before` that `after` answers in another way, in order.
    pub changing_requests: Vec<String>,
    /// Whether the source has gone from `before` to `after` during this refresh.
    pub has_source_changed: bool,
    /// What the fixtures answered over HTTP, in order.
    pub answers: Vec<(http::Request, http::Response)>,
    /// Whether the sync may be complete in spite of the fault, if it has missed nothing.
    pub is_fault_avoidable: bool,
    pub requests: Vec<Request>,
    pub log: Vec<String>,
    contents: BTreeMap<String, (String, String)>,
}

struct Watcher {
    observations: Arc<Mutex<Observations>>,
    cut_at: Option<usize>,
}

impl Observer for Watcher {
    fn log(&self, _: &InstanceKey, line: &str) {
        self.observations.lock().log.push(line.to_owned());
    }

    fn delivered(&self, _: &InstanceKey, _partition: &str, document: &Document) {
        let (id, content) = (&document.description.id, (document.description.title.clone(), document.text.clone()));
        let mut observations = self.observations.lock();
        if observations.contents.insert(id.clone(), content.clone()).is_some_and(|earlier| earlier != content) {
            observations.shared_ids.insert(id.clone());
        }
    }

    fn refused(&self, instance: &InstanceKey, attempt: &str) {
        self.log(instance, &format!("refused: {attempt}"));
        self.observations.lock().refused.insert(attempt.to_owned());
    }

    fn checkpoint(&self, _: &InstanceKey) -> ControlFlow<()> {
        let mut observations = self.observations.lock();
        observations.checkpoints += 1;
        if Some(observations.checkpoints) == self.cut_at { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

pub(super) fn refresh(
    mut engine: Engine,
    cut_at: Option<usize>,
    install: impl FnOnce(&mut Surroundings, &Arc<Mutex<Observations>>),
) -> Result<Trial> {
    let observations = Arc::default();
    install(engine.surroundings_mut(), &observations);
    let receipt = engine
        .refresh(&RefreshOptions::default(), Arc::new(Watcher { observations: Arc::clone(&observations), cut_at }))?;
    let unknown_keys = receipt.diagnostics.into_iter().filter(|diagnostic| diagnostic.code == Code::ConfigUnknownKey);
    let mut receipt =
        receipt.datasources.into_iter().next().ok_or_else(|| Error::Failed("nothing was refreshed".to_owned()))?;
    receipt.diagnostics.extend(unknown_keys);
    let mut documents = BTreeMap::new();
    let collect = |_: &InstanceKey, document: Document, scopes| {
        let about = document.description;
        let seen = StoredDocument {
            id: about.id.clone(),
            title: about.title,
            scopes,
            audiences: about.audiences,
            labels: document.placement.labels,
            keywords: about.keywords,
            url: about.url,
            authors: about.authors,
            created_at: about.created,
            updated_at: about.updated,
            metadata: serde_json::from_str(&about.metadata).unwrap_or_default(),
            text: document.text,
        };
        documents.insert(about.id, seen);
    };
    engine.reader(None)?.for_each_document(collect).map_err(|diagnostic| Error::Failed(diagnostic.message))?;
    let mut observations = std::mem::take(&mut *observations.lock());
    let (requests, log) = (std::mem::take(&mut observations.requests), std::mem::take(&mut observations.log));
    Ok(Trial { receipt, documents, requests, log, observations })
}
