//! The stores of a workspace or a cluster, and one instance's among them.

use std::{
    collections::BTreeSet,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use autorag_model::{
    config::{ConfigError, DEFAULT_MAX_CHUNK_CHARS, StoreConfig},
    document::Document,
};
use serde::de::DeserializeOwned;

use crate::{
    DocumentKey, Importer, Result, Snapshot, StoreError, Writer,
    backend::{Backend, Name},
    embedded::Folders,
    opensearch::Cluster,
    writer::DryRunSession,
};

/// Where the purged content of all stores is listed, so that it stays out under any instance's name.
const PURGED_CONTENT: &str = ".purged/content";
/// A nightly backup is not to fail because it met one of a scheduler's short refreshes.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const LOCK_POLL: Duration = Duration::from_millis(200);

/// Where stores are kept. Nothing is read, created or contacted until one is used.
#[derive(Clone)]
pub struct Stores {
    backend: Arc<dyn Backend>,
    pub(crate) commit_interval: Duration,
}

/// One instance's store.
#[derive(Clone)]
pub struct Store {
    pub(crate) stores: Stores,
    name: Name,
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

    /// [`Store::snapshot`] for each of several of these stores.
    pub fn snapshots<'a>(&self, stores: impl IntoIterator<Item = &'a Store>) -> Vec<Result<Option<Snapshot>>> {
        let stores: Vec<&Store> = stores.into_iter().collect();
        let commits = self.backend.commits(&names(stores.iter().copied()));
        stores.into_iter().zip(commits).map(|(store, commit)| store.upgraded(commit?.map(Snapshot))).collect()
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
fn patiently<T>(attempt: impl Fn() -> Result<T>) -> Result<T> {
    let deadline = Instant::now() + LONGEST_WAIT;
    loop {
        match attempt() {
            Err(error) if error.is_busy() && Instant::now() < deadline => std::thread::sleep(LOCK_POLL),
            outcome => return outcome,
        }
    }
}

fn names<'a>(stores: impl IntoIterator<Item = &'a Store>) -> Vec<&'a Name> {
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

    /// The last commit, if there has been one. It takes no lock and writes nothing, unless the store has an earlier
    /// format and has to be upgraded first, or a purge was cut off.
    pub fn snapshot(&self) -> Result<Option<Snapshot>> {
        self.upgraded(self.last_commit()?)
    }

    /// The last commit, in whichever format it is.
    pub(crate) fn last_commit(&self) -> Result<Option<Snapshot>> {
        Ok(self.stores.backend.commits(&[&self.name]).remove(0)?.map(Snapshot))
    }

    fn upgraded(&self, last: Option<Snapshot>) -> Result<Option<Snapshot>> {
        let is_current = |last: &Option<Snapshot>| last.as_ref().is_none_or(|last| !last.0.pointers().is_outdated);
        if last.as_ref().is_some_and(|last| last.0.pointers().must_erase) {
            // Opening the writer erases. If another process has it, that one does.
            self.writer(DEFAULT_MAX_CHUNK_CHARS).ok();
            return self.last_commit();
        }
        if is_current(&last) {
            return Ok(last);
        }
        // Another process may do it meanwhile, and then go on to a long refresh.
        patiently(|| {
            if !is_current(&self.last_commit()?) {
                self.writer(DEFAULT_MAX_CHUNK_CHARS)?;
            }
            self.last_commit()
        })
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

    /// The one writer, which cuts text into chunks of at most `max_chunk_chars`.
    pub fn writer(&self, max_chunk_chars: usize) -> Result<Writer> {
        Writer::open(self, self.stores.backend.lock(&self.name)?, max_chunk_chars)
    }

    /// Like [`writer`](Self::writer), but it waits a minute for another writer to end.
    pub fn wait_for_writer(&self, max_chunk_chars: usize) -> Result<Writer> {
        patiently(|| self.writer(max_chunk_chars))
    }

    /// The one writer of a store that has no commit yet, to fill it with what another exported.
    pub fn importer(&self, max_chunk_chars: usize) -> Result<Importer> {
        Importer::new(self.writer(max_chunk_chars)?)
    }

    /// An importer that checks what it is given, and changes no store.
    pub fn rehearsal(&self, max_chunk_chars: usize) -> Result<Importer> {
        Importer::new(Writer::open(self, Box::new(DryRunSession), max_chunk_chars)?).map(Importer::rehearsing)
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
