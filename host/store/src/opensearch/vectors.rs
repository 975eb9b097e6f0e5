//! Searching the vectors that a cluster keeps: one document for each chunk, in an index beside the store's.
//!
//! They lag behind the store. So a vector counts only if its hash is that of the chunk as it is now, and a neighbour
//! only if the document as it is now passes the filter.

use std::{collections::HashSet, sync::Arc};

use autorag_model::{access::InstanceAccess, config::retrieval::SemanticSearch};
use serde_json::{Value, json};

use super::{
    ClusterCommit, ClusterErrorKind,
    client::{Shared, hits, number},
    commit::DOCUMENTS_PER_REQUEST,
    embedding,
    filter::{all, dated},
    lease,
};
use crate::{
    Candidate, ChunkId, DocumentKey, Neighbours, Result, VectorQuery, Vectors,
    backend::{Commit, downcast_commit},
    opensearch::{
        fetched::Fetched,
        vector_index::{Stored, VectorIndex, VectorIndices, quantise, record_id},
    },
};

/// The most that the k-NN plugin finds at once.
const MAX_NEIGHBOURS: usize = 10_000;

struct ClusterVectors<'a> {
    commit: &'a ClusterCommit,
    /// `None` until the model has made a vector.
    index: Option<VectorIndex>,
}

/// For each of several stores, its vectors of a model, or with `None` of the latest that there are.
pub(super) fn open<'a>(
    client: &Shared,
    commits: &[&'a dyn Commit],
    model: Option<u64>,
) -> Vec<Result<Box<dyn Vectors + 'a>>> {
    let commits: Vec<&ClusterCommit> = commits.iter().map(|commit| downcast_commit(*commit)).collect();
    let ids: Vec<String> = commits.iter().map(|commit| record_id(&commit.name)).collect();
    let records = lease::peek::<VectorIndices>(client, &ids.iter().map(String::as_str).collect::<Vec<_>>());
    let pick = |(commit, record): (&'a ClusterCommit, Result<VectorIndices>)| {
        let index = record?.find(&commit.state(), model).filter(|index| index.dimension > 0);
        Ok(Box::new(ClusterVectors { commit, index }) as _)
    };
    commits.into_iter().zip(records).map(pick).collect()
}

impl Vectors for ClusterVectors<'_> {
    fn method(&self) -> Option<SemanticSearch> {
        let has_knn =
            self.index.as_ref().map(|index| index.knn).or_else(|| embedding::has_knn(&self.commit.client).ok());
        Some(if has_knn? { SemanticSearch::Knn } else { SemanticSearch::Rescore })
    }

    fn dimension(&self, _access: &InstanceAccess) -> Option<usize> {
        self.index.as_ref().map(|index| index.dimension)
    }

    fn pending(&self, access: Option<&InstanceAccess>) -> Result<u64> {
        let Some(index) = &self.index else { return Ok(self.commit.count(access, &all([]))?.1) };
        let (_, chunks) = self.commit.count(access, &index.outstanding())?;
        let filter = all([self.commit.permitted(&self.commit.state(), access)?, index.outstanding()]);
        let body = json!({"query": filter, "size": 0, "track_total_hits": true});
        let embedded = number(&self.commit.client.search(&[&index.name], &body)?["hits"]["total"]["value"]);
        Ok(chunks.saturating_sub(embedded))
    }

    /// Counting all chunks would cost more than the search, so the keyword hits serve as a sample of the coverage.
    fn nearest(&self, query: &VectorQuery<'_>) -> Result<Neighbours> {
        let sampled = query.keyword_hits.len() as u64;
        let Some(index) = &self.index else { return Ok(Neighbours { pending: sampled, ..Neighbours::default() }) };
        let cosines = self.cosines(index, query.vector, query.keyword_hits)?;
        let (candidates, is_cut_short) = self.knn(index, query)?;
        let is_done = |(hit, cosine): (&&Candidate, &Option<f32>)| cosine.is_some() || vector_hash(hit) == Some(0);
        let has_vector: Vec<bool> = query.keyword_hits.iter().zip(&cosines).map(is_done).collect();
        let embedded = has_vector.iter().filter(|has| **has).count() as u64;
        Ok(Neighbours { candidates, has_vector, cosines, embedded, pending: sampled - embedded, is_cut_short })
    }
}

impl ClusterVectors<'_> {
    /// The cosine of each candidate's chunk, if it has a vector.
    fn cosines(&self, index: &VectorIndex, query: &[f32], candidates: &[&Candidate]) -> Result<Vec<Option<f32>>> {
        let id = |candidate: &&Candidate| {
            ChunkId { document: DocumentKey::from_bytes(candidate.place.0), ordinal: candidate.ordinal }.to_string()
        };
        let ids: Vec<String> = candidates.iter().map(id).collect();
        let found = match self.commit.client.get(&index.name, &ids.iter().map(String::as_str).collect::<Vec<_>>()) {
            // Another model's vectors have just taken their place.
            Err(error) if error.kind == ClusterErrorKind::Missing => vec![None; ids.len()],
            found => found?,
        };
        let cosine = |(candidate, found): (&&Candidate, Option<Value>)| {
            let hash = vector_hash(candidate)?;
            Stored::of(&found?).filter(|stored| stored.is_of(hash))?.cosine(query)
        };
        Ok(candidates.iter().zip(found).map(cosine).collect())
    }

    /// The nearest chunk of each of the `top_k` nearest documents that a caller may see and that meet the conditions.
    /// Without the k-NN plugin there are none. With them comes whether its limit has cut them short.
    fn knn(&self, index: &VectorIndex, query: &VectorQuery<'_>) -> Result<(Vec<Candidate>, bool)> {
        let &VectorQuery { vector: query, keywords, access, top_k, .. } = query;
        let (mut best, mut judged) = (Vec::new(), HashSet::new());
        let mut count = (top_k * 3).min(MAX_NEIGHBOURS);
        if !index.knn {
            return Ok((best, false));
        }
        let is_cut_short = loop {
            let permitted = self.commit.permitted(&self.commit.state(), Some(access))?;
            let filter = all(keywords.dates().into_iter().map(dated).chain([permitted]));
            let knn = json!({"knn": {"vector": {"vector": quantise(query), "k": count, "filter": filter}}});
            let answer = self.commit.client.search(&[&index.name], &json!({"query": knn, "size": count}))?;
            let mut neighbours: Vec<Stored> = hits(&answer).iter().filter_map(Stored::of).collect();
            neighbours.retain(|stored| judged.insert(stored.key));
            for batch in neighbours.chunks(DOCUMENTS_PER_REQUEST.min(top_k)) {
                let keys: Vec<DocumentKey> = batch.iter().map(|stored| stored.key).collect();
                let mut documents = self.commit.fetch(&keys, Some((access, keywords)))?;
                best.extend(batch.iter().filter_map(|stored| {
                    let document = documents.remove(&stored.key)?;
                    document.vector_hash(stored.ordinal).filter(|hash| stored.is_of(*hash))?;
                    Arc::new(document).candidate(Some(stored.ordinal), stored.cosine(query)?)
                }));
                if best.len() >= top_k {
                    break;
                }
            }
            // One long document can hold all the nearest chunks, so ask for more until there are enough documents.
            let is_enough = best.len() >= top_k || hits(&answer).len() < count;
            if is_enough || count == MAX_NEIGHBOURS {
                break !is_enough;
            }
            count = (count * 8).min(MAX_NEIGHBOURS);
        };
        best.truncate(top_k);
        Ok((best, is_cut_short))
    }
}

fn vector_hash(candidate: &Candidate) -> Option<u64> {
    Fetched::carried_by(candidate)?.vector_hash(candidate.ordinal)
}
