//! One store as one caller may read it, and the gate that everything from it passes.

use std::sync::Arc;

use autorag_model::{
    access::{InstanceAccess, Permitted},
    diagnostic::{Code, Diagnostic, Severity},
};
use autorag_store::{Candidate, ChunkId, KeywordQuery, Place, Snapshot, StoreError};
use autorag_workspace::Instance;
use rayon::prelude::*;

/// A store in which the caller sees something.
pub(crate) struct OpenStore {
    pub instance: Arc<Instance>,
    /// The caller's whole grant.
    pub access: InstanceAccess,
    /// A profile is not told where on the disk a source lies.
    pub conceals_paths: bool,
    pub snapshot: Snapshot,
}

impl OpenStore {
    pub(crate) fn failure(&self, error: &StoreError) -> Diagnostic {
        self.instance.diagnostic(Code::RetrievalMethodFailed, Severity::Error, error.advice())
    }

    /// The first matches in this store alone, under the whole grant.
    pub(crate) fn search(&self, query: &KeywordQuery, count: usize) -> Result<Vec<Candidate>, StoreError> {
        Snapshot::search(&[(&self.snapshot, &self.access)], query, count).into_iter().next().unwrap_or(Ok(Vec::new()))
    }
}

/// A store with the caller's access to it, for one query.
pub(crate) struct Target<'a> {
    pub store: &'a OpenStore,
    pub access: InstanceAccess,
}

/// A candidate of one of a query's targets.
#[derive(Clone)]
pub(crate) struct Found {
    pub target: usize,
    pub candidate: Candidate,
}

impl Found {
    /// The same for all chunks of one document.
    pub(crate) fn document(&self) -> (usize, Place) {
        (self.target, self.candidate.place)
    }
}

impl Target<'_> {
    pub(crate) fn failure(&self, error: &StoreError) -> Diagnostic {
        self.store.failure(error)
    }

    /// The chunk with this id, if the caller may see it.
    pub(crate) fn find(&self, id: ChunkId) -> Result<Option<Permitted<Found>>, StoreError> {
        Ok(self.store.snapshot.find(id, Some(&self.access))?.and_then(|candidate| self.admit(0, candidate)))
    }

    /// The gate. A method has applied the filter already, but nothing depends on its having done so.
    pub(crate) fn admit(&self, target: usize, mut candidate: Candidate) -> Option<Permitted<Found>> {
        let scopes = std::mem::take(&mut candidate.scopes);
        let audiences = std::mem::take(&mut candidate.audiences);
        self.access.admit(&scopes, &audiences, Found { target, candidate })
    }
}

/// Maps the numbers below `count` in parallel. For one, waking other threads costs more than it saves.
pub(crate) fn spread<R: Send>(count: usize, work: impl Fn(usize) -> R + Send + Sync) -> Vec<R> {
    if count > 1 { (0..count).into_par_iter().map(work).collect() } else { (0..count).map(work).collect() }
}
