//! Opening a store to read it or to write it. Either upgrades one that has an earlier format.

use autorag_model::config::DEFAULT_MAX_CHUNK_CHARS;

use crate::{
    Importer, Result, Snapshot, Store, Stores, Writer,
    store::{names, patiently},
    writer::DryRunSession,
};

impl Stores {
    /// [`Store::snapshot`] for each of several of these stores.
    pub fn snapshots<'a>(&self, stores: impl IntoIterator<Item = &'a Store>) -> Vec<Result<Option<Snapshot>>> {
        let stores: Vec<&Store> = stores.into_iter().collect();
        let commits = self.backend.commits(&names(stores.iter().copied()));
        stores.into_iter().zip(commits).map(|(store, commit)| store.upgraded(commit?.map(Snapshot))).collect()
    }
}

impl Store {
    /// The last commit, if there has been one. It takes no lock and writes nothing, unless the store has an earlier
    /// format and has to be upgraded first, or a purge was cut off.
    pub fn snapshot(&self) -> Result<Option<Snapshot>> {
        self.upgraded(self.last_commit()?)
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
    pub fn dry_run(&self, max_chunk_chars: usize) -> Result<Importer> {
        Importer::new(Writer::open(self, Box::new(DryRunSession), max_chunk_chars)?).map(Importer::into_dry_run)
    }
}
