//! The stores of a workspace or a cluster, and one instance's among them.

use std::{
    collections::BTreeSet,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use autorag_model::{
    config::{ConfigError, StoreConfig},
    document::Document,
};
use serde::de::DeserializeOwned;

use crate::{
    DocumentKey, Records, Result, Snapshot, StoreError,
    backend::{Backend, Name},
    embedded::Folders,
    opensearch::Cluster,
};

/// Where the purged content of all stores is listed, so that it stays out under any instance's name.
const PURGED_CONTENT: &str = ".purged/content";
/// A nightly backup is not to fail because it met one of a scheduler's short refreshes.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const LOCK_POLL: Duration = Duration::from_millis(200);

/// Where stores are kept. Nothing is read, created or contacted until one is used.
#[derive(Clone)]
pub struct Stores {
    pub(crate) backend: Arc<dyn Backend>,
    pub(crate) commit_interval: Duration,
}

/// One instance's store.
#[derive(Clone)]
pub struct Store {
    pub(crate) stores: Stores,
    pub(crate) name: Name,
}

impl Stores {
    /// The stores below a folder.
    pub fn embedded(folder: PathBuf, settings: &StoreConfig) -> Self {
        Self::new(Folders(folder), settings)
    }

    /// The stores in a cluster.
    pub fn opensearch(settings: &StoreConfig) -> Result<Self, ConfigError> {
        Ok(Self::new(Cluster::new(settings)?, settings))
    }

    fn new(backend: impl Backend + 'static, settings: &StoreConfig) -> Self {
        Self { backend: Arc::new(backend), commit_interval: Duration::from_millis(settings.commit_interval_ms) }
    }

    /// The store at a `path` of the form `<skill>/<folder>`, for the instance whose scopes start with `root`.
    pub fn store(&self, path: String, root: String) -> Store {
        Store { stores: self.clone(), name: Name { path, root } }
    }

    /// The path of every store that holds anything, whether or not it is configured.
    pub fn paths(&self) -> Result<Vec<String>> {
        self.backend.paths()
    }

    /// For each, whether its path is among those. One that cannot be read is not.
    pub fn hold_anything<'a>(&self, stores: impl IntoIterator<Item = &'a Store>) -> Vec<bool> {
        self.backend.hold_anything(&names(stores))
    }

    /// The records of one kind: a folder of that name beside the stores, or a part of the cluster.
    pub fn records(&self, kind: &str) -> Records {
        self.backend.records(kind)
    }

    /// [`Store::status`] for each of several of these stores.
    pub fn statuses<'a, T: DeserializeOwned>(
        &self,
        stores: impl IntoIterator<Item = &'a Store>,
    ) -> Vec<Result<Option<T>>> {
        let parse = |status: String| serde_json::from_str(&status).ok();
        self.backend.statuses(&names(stores)).into_iter().map(|status| Ok(status?.and_then(parse))).collect()
    }

    /// For each, a number that changes with each commit and each new status, whichever process made it.
    pub fn revisions<'a>(&self, stores: impl IntoIterator<Item = &'a Store>) -> Vec<u64> {
        self.backend.revisions(&names(stores))
    }

    /// The content that has been purged from any of the stores.
    pub(crate) fn purged_content(&self) -> Result<Vec<DocumentKey>> {
        self.backend.purged(&self.store(PURGED_CONTENT.to_owned(), String::new()).name)
    }

    pub(crate) fn edit_purged_content(&self, edit: impl FnOnce(&mut BTreeSet<DocumentKey>)) -> Result<()> {
        let name = self.store(PURGED_CONTENT.to_owned(), String::new()).name;
        let mut session = patiently(|| self.backend.lock(&name))?;
        let mut keys = match self.backend.purged(&name) {
            // Each store still lists its own.
            Err(StoreError::PurgedListDamaged) => BTreeSet::new(),
            keys => keys?.into_iter().collect(),
        };
        edit(&mut keys);
        session.set_purged(&Vec::from_iter(keys))
    }
}

/// Tries again for a minute while another writer is at work.
pub(crate) fn patiently<T>(attempt: impl Fn() -> Result<T>) -> Result<T> {
    let deadline = Instant::now() + LONGEST_WAIT;
    loop {
        match attempt() {
            Err(error) if error.is_busy() && Instant::now() < deadline => std::thread::sleep(LOCK_POLL),
            outcome => return outcome,
        }
    }
}

pub(crate) fn names<'a>(stores: impl IntoIterator<Item = &'a Store>) -> Vec<&'a Name> {
    stores.into_iter().map(|store| &store.name).collect()
}

impl Store {
    /// Its place among the stores.
    pub fn path(&self) -> &str {
        &self.name.path
    }

    /// Its folder, unless it is in a cluster.
    pub fn folder(&self) -> Option<PathBuf> {
        self.stores.backend.folder(&self.name)
    }

    /// About how many bytes it takes, without replicas, or 0 if that cannot be told.
    pub fn size(&self) -> u64 {
        self.stores.backend.size(&self.name)
    }

    /// The last commit, in whichever format it is.
    pub(crate) fn last_commit(&self) -> Result<Option<Snapshot>> {
        Ok(self.stores.backend.commits(&[&self.name]).remove(0)?.map(Snapshot))
    }

    /// What [`Writer::write_status`] last wrote, if it is of this type. No document depends on it.
    pub fn status<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        self.stores.statuses([self]).remove(0)
    }

    /// The keys of the documents that are not to come back. They outlast a reset.
    pub fn purged(&self) -> Result<Vec<DocumentKey>> {
        self.stores.backend.purged(&self.name)
    }

    pub(crate) fn has_room_for(&self, document: &Document, max_chunk_chars: usize) -> bool {
        self.stores.backend.has_room_for(&self.name, document, max_chunk_chars)
    }

    /// Deletes the documents, cursors, vectors and status, and answers whether there was a commit. What was purged
    /// stays purged.
    pub fn reset(&self) -> Result<bool> {
        self.stores.backend.reset(&self.name)
    }

    /// Lets refreshes deliver the purged documents again, and answers how many there were.
    pub fn readmit(&self) -> Result<u64> {
        let mut session = self.stores.backend.lock(&self.name)?;
        session.pointers()?;
        // This is also the cure for a list that is damaged.
        let (contents, ids): (Vec<_>, Vec<_>) =
            self.purged().unwrap_or_default().into_iter().partition(|key| key.is_of_content());
        if !contents.is_empty() || self.stores.purged_content().is_err() {
            self.stores.edit_purged_content(|shared| contents.iter().for_each(|key| _ = shared.remove(key)))?;
        }
        session.set_purged(&[]).map(|()| ids.len() as u64)
    }
}
