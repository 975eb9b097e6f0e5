//! The semantic method for embedded stores: the chunks whose vectors are nearest to the query's.

use std::{
    collections::HashSet,
    io::ErrorKind,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use autorag_model::{
    config::retrieval::Semantic,
    diagnostic::{Code, Diagnostic, Severity},
};
use autorag_semantic::{Coverage, Nearest, VectorIndex};
use autorag_store::{Candidate, EmbeddedCommit, StoreError};

use super::{
    Found, Target,
    methods::{Method, Retrieval, spread},
};
use crate::semantic::{Models, Shelf, Trouble};

/// The method, for one query.
pub(super) struct Neighbours {
    query: Vec<f32>,
    commits: Vec<Arc<EmbeddedCommit>>,
    /// Each target's vectors.
    indexes: Vec<Option<Arc<VectorIndex>>>,
    /// The permitted chunks with a vector and without, as the search finds them.
    embedded: AtomicU64,
    pending: AtomicU64,
}

impl Neighbours {
    /// Embeds the query, unless there is nothing to compare it with, in which case no model is loaded.
    pub(super) fn prepare(
        models: &Models,
        semantic: &Semantic,
        query: &str,
        targets: &[Target<'_>],
        commits: Vec<Arc<EmbeddedCommit>>,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<Self, Trouble> {
        if !commits.iter().any(|commit| Shelf::of(commit).exists()) {
            return Err(Trouble::nothing_embedded());
        }
        let identity = models.identity(semantic)?;
        let open = |(Target { store, .. }, commit): (&Target<'_>, &Arc<EmbeddedCommit>)| {
            store.vectors.index(commit, identity).unwrap_or_else(|error| {
                let message = match error {
                    StoreError::Io(error) if error.kind() == ErrorKind::InvalidData => {
                        "its vectors are damaged; `autorag-host refresh` makes them again".to_owned()
                    }
                    error => error.advice(),
                };
                diagnostics.push(store.instance.diagnostic(Code::SemanticUnavailable, Severity::Warning, message));
                None
            })
        };
        let indexes: Vec<_> = targets.iter().zip(&commits).map(open).collect();
        let has_vectors =
            |((target, commit), index): ((&Target<'_>, &Arc<EmbeddedCommit>), &Option<Arc<VectorIndex>>)| {
                let permitted = || commit.permitted_places(&target.access.whole_grant(), None).ok().flatten();
                index.as_ref().is_some_and(|index| index.coverage(permitted().as_deref()).embedded > 0)
            };
        if !targets.iter().zip(&commits).zip(&indexes).any(has_vectors) {
            return Err(Trouble::nothing_embedded());
        }
        let query = models.embed_query(semantic, query)?;
        if indexes.iter().flatten().any(|index| index.vectors().dimension() != query.len()) {
            return Err(Trouble::other_dimension());
        }
        Ok(Self { query, commits, indexes, embedded: AtomicU64::new(0), pending: AtomicU64::new(0) })
    }

    /// The share of the searched chunks that have a vector. It is known after [`retrieve`](Method::retrieve).
    pub(super) fn coverage(&self) -> f32 {
        let (embedded, pending) = (self.embedded.load(Relaxed), self.pending.load(Relaxed));
        if pending == 0 { 1.0 } else { embedded as f32 / (embedded + pending) as f32 }
    }

    /// Whether this method could have found the chunk.
    pub(super) fn knows(&self, found: &Found) -> bool {
        let place = self.commits[found.target].place_of(&found.candidate);
        self.indexes[found.target].as_ref().is_some_and(|index| index.has(place))
    }

    fn search(&self, number: usize, retrieval: &Retrieval<'_>) -> Result<(Vec<Candidate>, Coverage), StoreError> {
        let (Target { store, access }, commit) = (&retrieval.targets[number], &self.commits[number]);
        let permitted = commit.permitted_places(access, Some(retrieval.keywords))?;
        let Some(index) = &self.indexes[number] else {
            let all = || store.snapshot.totals().1;
            let pending = permitted.map_or_else(all, |places| places.into_iter().map(u64::from).sum());
            return Ok((Vec::new(), Coverage { embedded: 0, pending }));
        };
        // One long document can hold all the nearest chunks, so the net widens until it has enough documents.
        let mut count = retrieval.top_k * 3;
        loop {
            let Some(Nearest { places, coverage }) = index.nearest(&self.query, permitted.as_deref(), count) else {
                return Ok(Default::default());
            };
            let (mut documents, mut best) = (HashSet::new(), Vec::new());
            // Chunks that are equally near come in the order of the index, which denied documents have a part in.
            for equals in places.chunk_by(|left, right| left.1 == right.1) {
                let read = equals.iter().map(|(place, score)| commit.candidate_at(*place, *score));
                let mut candidates = read.collect::<Result<Vec<_>, _>>()?;
                candidates.sort_by(Candidate::order);
                best.extend(candidates.into_iter().filter(|candidate| documents.insert(candidate.place)));
                if best.len() >= retrieval.top_k {
                    best.truncate(retrieval.top_k);
                    return Ok((best, coverage));
                }
            }
            if count as u64 >= coverage.embedded {
                return Ok((best, coverage));
            }
            count *= 8;
        }
    }
}

impl Method for Neighbours {
    fn retrieve(&self, retrieval: &Retrieval<'_>) -> Vec<Result<Vec<Candidate>, StoreError>> {
        spread(&Vec::from_iter(0..retrieval.targets.len()), |number| {
            let (candidates, coverage) = self.search(*number, retrieval)?;
            self.embedded.fetch_add(coverage.embedded, Relaxed);
            self.pending.fetch_add(coverage.pending, Relaxed);
            Ok(candidates)
        })
    }
}
