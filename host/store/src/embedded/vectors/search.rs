//! Finding the nearest chunks of one commit, by comparing every vector that the caller may see.

use std::{collections::HashSet, io::ErrorKind, sync::Arc};

use autorag_model::{access::InstanceAccess, config::retrieval::SemanticSearch};
use parking_lot::Mutex;

use super::{
    VectorFolder,
    file::VectorFile,
    index::{Coverage, Nearest, VectorIndex},
};
use crate::{Candidate, Neighbours, Result, StoreError, VectorQuery, Vectors, embedded::EmbeddedCommit};

/// The index that a commit last used, and its model. It is made again when embedding has added to the file.
#[derive(Default)]
pub(crate) struct IndexCache(Mutex<Option<(u64, Arc<VectorIndex>)>>);

pub(crate) struct FolderVectors<'a> {
    commit: &'a EmbeddedCommit,
    index: Option<Arc<VectorIndex>>,
}

impl<'a> FolderVectors<'a> {
    pub(crate) fn open(commit: &'a EmbeddedCommit, model: Option<u64>) -> Result<Self> {
        let Some(model) = model else { return Ok(Self { commit, index: None }) };
        let path = VectorFolder::of(&commit.folder).file(model);
        let mut cached = commit.vector_index.0.lock();
        if !cached.as_ref().is_some_and(|(known, index)| *known == model && index.vectors().is_current(&path)) {
            *cached = match VectorFile::open(&path) {
                Ok(Some(file)) => Some((model, Arc::new(VectorIndex::new(file, &commit.text_hashes()?)))),
                Ok(None) => None,
                Err(error) if error.kind() == ErrorKind::InvalidData => return Err(StoreError::VectorsDamaged),
                Err(error) => return Err(error.into()),
            };
        }
        Ok(Self { commit, index: cached.as_ref().map(|(_, index)| Arc::clone(index)) })
    }

    fn coverage(&self, permitted: Option<&[bool]>) -> Result<Coverage> {
        Ok(match &self.index {
            Some(index) => index.coverage(permitted),
            None => Coverage::none(&self.commit.text_hashes()?, permitted),
        })
    }

    /// The nearest chunk of each document among `places`, up to `top_k` documents.
    fn best_documents(&self, places: &[(u32, f32)], top_k: usize) -> Result<Vec<Candidate>> {
        let (mut documents, mut best) = (HashSet::new(), Vec::new());
        // Ties come in the order of the index, which denied documents affect, so they are sorted again.
        for ties in places.chunk_by(|left, right| left.1 == right.1) {
            let read = ties.iter().map(|(place, score)| self.commit.candidate_at(*place, *score));
            let mut candidates = read.collect::<Result<Vec<_>>>()?;
            candidates.sort_by(Candidate::order);
            best.extend(candidates.into_iter().filter(|candidate| documents.insert(candidate.place)));
            if best.len() >= top_k {
                break;
            }
        }
        best.truncate(top_k);
        Ok(best)
    }
}

impl Vectors for FolderVectors<'_> {
    fn method(&self) -> Option<SemanticSearch> {
        Some(SemanticSearch::Scan)
    }

    fn dimension(&self, access: &InstanceAccess) -> Option<usize> {
        let index = self.index.as_ref()?;
        let permitted = self.commit.permitted_places(access, None).ok()?;
        (index.coverage(permitted.as_deref()).embedded > 0).then(|| index.vectors().dimension())
    }

    fn pending(&self, access: Option<&InstanceAccess>) -> Result<u64> {
        let permitted = access.map_or(Ok(None), |access| self.commit.permitted_places(access, None))?;
        Ok(self.coverage(permitted.as_deref())?.pending)
    }

    fn nearest(&self, query: &VectorQuery<'_>) -> Result<Neighbours> {
        let permitted = self.commit.permitted_places(query.access, Some(query.keywords))?;
        let Some(index) = &self.index else {
            return Ok(Neighbours { pending: self.coverage(permitted.as_deref())?.pending, ..Neighbours::default() });
        };
        let has_vector = query.keyword_hits.iter().map(|hit| index.has(self.commit.place_of(hit))).collect();
        // One long document can hold all the nearest chunks, so ask for more until there are enough documents.
        let mut count = query.top_k * 3;
        while let Some(Nearest { places, coverage }) = index.nearest(query.vector, permitted.as_deref(), count) {
            let candidates = self.best_documents(&places, query.top_k)?;
            if candidates.len() == query.top_k || count as u64 >= coverage.embedded {
                let Coverage { embedded, pending } = coverage;
                return Ok(Neighbours { candidates, has_vector, embedded, pending, ..Neighbours::default() });
            }
            count *= 8;
        }
        Ok(Neighbours::default())
    }
}
