//! Searching the vectors that a cluster keeps: one document for each chunk, in an index beside the store's.
//!
//! They lag behind the store. So a vector counts only if its hash is that of the chunk as it is now, and a neighbour
//! only if the document as it is now passes the filter.

use std::{collections::HashSet, sync::Arc};

use autorag_model::access::InstanceAccess;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    ClusterCommit, Trouble,
    client::{hits, number},
    commit::DOCUMENTS_PER_REQUEST,
    embedding::{self, Shelf, Shelves},
    filter::{all, dated},
    lease,
};
use crate::{Candidate, ChunkId, DocumentKey, KeywordQuery, Result};

/// The most that the k-NN plugin finds at once.
const MAX_NEIGHBOURS: usize = 10_000;

/// One model's vectors of one store.
pub struct ClusterVectors {
    commit: Arc<ClusterCommit>,
    shelf: Shelf,
}

/// What is stored of a vector, beside what filters it.
#[derive(Serialize, Deserialize)]
pub(super) struct Stored {
    pub key: DocumentKey,
    pub ordinal: u32,
    /// That of the document's version.
    pub stamp: u64,
    /// That of the text, in hexadecimal.
    pub hash: String,
    /// A signed byte for each number, in Base64.
    pub code: String,
}

impl Stored {
    pub(super) fn of(hit: &Value) -> Option<Self> {
        Self::deserialize(&hit["_source"]).ok()
    }

    pub(super) fn is_of(&self, hash: u64) -> bool {
        u64::from_str_radix(&self.hash, 16) == Ok(hash)
    }

    fn cosine(&self, query: &[f32]) -> Option<f32> {
        let code = BASE64_STANDARD.decode(&self.code).ok().filter(|code| code.len() == query.len())?;
        let numbers = || code.iter().map(|byte| f32::from(byte.cast_signed()));
        let squares = numbers().map(|it| it * it).sum::<f32>() * query.iter().map(|it| it * it).sum::<f32>();
        Some(
            numbers().zip(query).map(|(left, right)| left * right).sum::<f32>() / squares.sqrt().max(f32::MIN_POSITIVE),
        )
    }
}

/// A cosine does not depend on the scale, so the largest number gets the whole range of a byte.
pub(super) fn quantise(vector: &[f32]) -> Vec<i8> {
    let largest = vector.iter().fold(f32::MIN_POSITIVE, |largest, number| number.abs().max(largest));
    vector.iter().map(|number| (number / largest * 127.0).round() as i8).collect()
}

impl ClusterCommit {
    /// For each of several stores, its vectors of a model, or with `None` of the latest that there are.
    pub fn vectors(commits: &[Arc<Self>], model: Option<u64>) -> Vec<Result<Option<ClusterVectors>>> {
        let Some(any) = commits.first() else { return Vec::new() };
        let ids: Vec<String> = commits.iter().map(|commit| embedding::record_id(&commit.name)).collect();
        let records = lease::peek::<Shelves>(&any.client, &ids.iter().map(String::as_str).collect::<Vec<_>>());
        let pick = |(commit, shelves): (&Arc<Self>, Result<Shelves>)| {
            let shelf = shelves?.find(&commit.state(), model).filter(|shelf| shelf.dimension > 0);
            Ok(shelf.map(|shelf| ClusterVectors { commit: Arc::clone(commit), shelf }))
        };
        commits.iter().zip(records).map(pick).collect()
    }
}

impl ClusterVectors {
    /// Whether the k-NN plugin has indexed them. If not, they can only score what keywords find.
    pub fn has_knn(&self) -> bool {
        self.shelf.knn
    }

    /// How many numbers each has.
    pub fn dimension(&self) -> usize {
        self.shelf.dimension
    }

    /// About how many of the chunks that a caller may see, or with `None` of all, are still to be embedded.
    pub fn pending(&self, access: Option<&InstanceAccess>) -> Result<u64> {
        let (_, chunks) = self.commit.count(access, &self.shelf.outstanding())?;
        let filter = all([self.commit.permitted(&self.commit.state(), access)?, self.shelf.outstanding()]);
        let body = json!({"query": filter, "size": 0, "track_total_hits": true});
        let embedded = number(&self.commit.client.search(&[&self.shelf.index], &body)?["hits"]["total"]["value"]);
        Ok(chunks.saturating_sub(embedded))
    }

    /// The cosine of each candidate's chunk, if it has a vector.
    pub fn cosines(&self, query: &[f32], candidates: &[&Candidate]) -> Result<Vec<Option<f32>>> {
        let id = |candidate: &&Candidate| {
            ChunkId { document: DocumentKey::from_bytes(candidate.place.0), ordinal: candidate.ordinal }.to_string()
        };
        let ids: Vec<String> = candidates.iter().map(id).collect();
        let found = match self.commit.client.get(&self.shelf.index, &ids.iter().map(String::as_str).collect::<Vec<_>>())
        {
            // Another model's vectors have just taken their place.
            Err(error) if error.trouble == Trouble::Missing => vec![None; ids.len()],
            found => found?,
        };
        let cosine = |(candidate, found): (&&Candidate, Option<Value>)| {
            let [hash, _] = candidate.fetched.as_ref()?.hashes(candidate.ordinal)?;
            Stored::of(&found?).filter(|stored| stored.is_of(hash))?.cosine(query)
        };
        Ok(candidates.iter().zip(found).map(cosine).collect())
    }

    /// The nearest chunk of each of the `top_k` nearest documents that a caller may see and that meet the conditions.
    /// Without the k-NN plugin there are none. With them comes whether its limit has cut them short.
    pub fn nearest(
        &self,
        query: &[f32],
        keywords: &KeywordQuery,
        access: &InstanceAccess,
        top_k: usize,
    ) -> Result<(Vec<Candidate>, bool)> {
        let (mut best, mut judged) = (Vec::new(), HashSet::new());
        let mut count = (top_k * 3).min(MAX_NEIGHBOURS);
        if !self.shelf.knn {
            return Ok((best, false));
        }
        let is_cut_short = loop {
            let filter = all([self.commit.permitted(&self.commit.state(), Some(access))?, dated(keywords.dates)]);
            let knn = json!({"knn": {"vector": {"vector": quantise(query), "k": count, "filter": filter}}});
            let answer = self.commit.client.search(&[&self.shelf.index], &json!({"query": knn, "size": count}))?;
            let mut neighbours: Vec<Stored> = hits(&answer).iter().filter_map(Stored::of).collect();
            neighbours.retain(|stored| judged.insert(stored.key));
            for batch in neighbours.chunks(DOCUMENTS_PER_REQUEST.min(top_k)) {
                let keys: Vec<DocumentKey> = batch.iter().map(|stored| stored.key).collect();
                let mut documents = self.commit.fetch(&keys, Some((access, keywords)))?;
                best.extend(batch.iter().filter_map(|stored| {
                    let document = documents.remove(&stored.key)?;
                    document.hashes(stored.ordinal).filter(|[hash, _]| stored.is_of(*hash))?;
                    Arc::new(document).candidate(Some(stored.ordinal), stored.cosine(query)?)
                }));
                if best.len() >= top_k {
                    break;
                }
            }
            // One long document can hold all the nearest chunks, so the net widens until it has enough documents.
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
