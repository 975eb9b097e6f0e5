//! Bringing a cluster's vectors up to a commit. One host at a time does, under a lease of its own, so that no refresh
//! waits for it.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use reqwest::Method;
use serde_json::{Value, json};

use super::{
    ClusterCommit,
    bulk::Bulk,
    client::{Client, hits, list},
    commit::DOCUMENTS_PER_REQUEST,
    fetched::Fetched,
    filter::all,
    lease::{self, Lease},
    mapping,
};
use crate::{
    ChunkId, DocumentKey, Embedding, EmbeddingPage, Result, StoreError,
    opensearch::vector_index::{Stored, VectorIndex, VectorIndices, quantise, record_id},
};

const VECTORS_PER_REQUEST: usize = 5000;

/// With more documents refused than this, the next pass looks at all that this one did.
const MAX_REFUSED: usize = 5000;

/// One pass over the documents that have changed since the last, newest first.
pub(super) struct ClusterEmbedding {
    commit: Arc<ClusterCommit>,
    lease: Lease<VectorIndices>,
    index: VectorIndex,
    /// The stamp of the commit that the pass began at.
    goal: u64,
    refused: BTreeSet<DocumentKey>,
    bulk: Bulk,
    after: Option<Value>,
    page: Page,
}

/// The documents of the page that was last handed out.
#[derive(Default)]
struct Page {
    /// Of the texts that have no vector yet.
    hashes: Vec<u64>,
    documents: Vec<Fetched>,
    stored: HashMap<ChunkId, Stored>,
}

/// Whether the cluster has the k-NN plugin.
pub(super) fn has_knn(client: &Client) -> Result<bool> {
    let answer = client.read(Method::GET, "_nodes/plugins?filter_path=nodes.*.plugins.name", &Value::Null)?;
    let nodes = answer["nodes"].as_object().into_iter().flat_map(|nodes| nodes.values());
    Ok(nodes.flat_map(|node| list(&node["plugins"])).any(|plugin| plugin["name"] == "opensearch-knn"))
}

/// Begins to embed with a model, unless its vectors are up to date. The error is busy if another host is at it.
pub(super) fn begin(commit: Arc<ClusterCommit>, model: u64) -> Result<Option<ClusterEmbedding>> {
    let (state, id) = (commit.state(), record_id(&commit.name));
    let known = lease::peek::<VectorIndices>(&commit.client, &[&id]).remove(0)?;
    let is_alone = known.all.len() == 1;
    let is_done = known
        .find(&state, Some(model))
        .is_some_and(|index| index.through >= state.committed && index.refused.is_empty() && is_alone);
    let Some(documents) = state.index.as_ref().filter(|_| !is_done) else { return Ok(None) };

    let knn = has_knn(&commit.client)?;
    let lease = Lease::take(&commit.client, id, |indices: &mut VectorIndices, _| indices.epoch += 1)?;
    let (indices, epoch) = lease.state(|indices| (indices.clone(), indices.epoch))?;
    let index = indices.find(&state, Some(model)).filter(|index| index.knn == knn).unwrap_or_else(|| VectorIndex {
        model: format!("{model:016x}"),
        name: format!("{documents}-v{epoch}"),
        knn,
        dimension: 0,
        through: 0,
        refused: BTreeSet::new(),
    });
    let bulk = Bulk::new(&commit.client, &index.name, epoch);
    Ok(Some(ClusterEmbedding {
        commit,
        lease,
        index,
        goal: state.committed,
        refused: BTreeSet::new(),
        bulk,
        after: None,
        page: Page::default(),
    }))
}

impl Embedding for ClusterEmbedding {
    fn chunks(&self) -> Result<u64> {
        Ok(self.commit.count(None, &self.changed())?.1)
    }

    fn next_date(&self) -> Option<i64> {
        self.after.as_ref().map_or(Some(i64::MAX), |after| after[0].as_i64())
    }

    fn next_page(&mut self, _size: usize) -> Result<Option<EmbeddingPage>> {
        let mut body =
            json!({"size": DOCUMENTS_PER_REQUEST, "sort": [{"date": "desc"}, "key"], "track_total_hits": false});
        self.after.iter().for_each(|after| body["search_after"] = after.clone());
        let answer = self.commit.query(None, &self.changed(), &body)?;
        let Some(last) = hits(&answer).last() else { return Ok(None) };
        self.after = Some(last["sort"].clone());
        let documents = hits(&answer).iter().map(Fetched::of).collect::<Result<Vec<_>>>()?;
        let stored = self.stored(&documents.iter().map(Fetched::key).collect::<Vec<_>>())?;

        let mut known: HashSet<String> = stored.values().map(|it| it.hash.clone()).collect();
        let (mut texts, mut wanted) = (Vec::new(), Vec::new());
        for (document, ordinal, hash) in chunks_of(&documents).filter(|(.., hash)| known.insert(format!("{hash:016x}")))
        {
            texts.push(document.head.model_text(ordinal, document.text(ordinal).unwrap_or_default()).to_embed());
            wanted.push(hash);
        }
        let chunks = documents.iter().map(|document| u64::from(document.head.chunks)).sum();
        self.page = Page { hashes: wanted, documents, stored };
        Ok(Some(EmbeddingPage { texts, chunks }))
    }

    fn save(&mut self, vectors: Vec<Option<Vec<f32>>>) -> Result<()> {
        let Page { hashes, documents, mut stored } = std::mem::take(&mut self.page);
        let mut lengths = vectors.iter().flatten().map(Vec::len).chain(Some(self.index.dimension).filter(|it| *it > 0));
        if lengths.next().is_some_and(|first| lengths.any(|length| length != first)) {
            return Err(StoreError::OtherDimension);
        }
        if let Some(first) = vectors.iter().flatten().next().filter(|_| self.index.dimension == 0) {
            self.index.dimension = first.len();
            self.commit.client.create_index(&self.index.name, definition(&self.commit.client, &self.index))?;
            self.lease.update(|known| {
                known.all.retain(|index| index.name != self.index.name);
                known.all.push(self.index.clone());
            })?;
        }
        self.lease.state(|_| ())?;
        let mut codes: HashMap<String, String> = stored.values().map(|it| (it.hash.clone(), it.code.clone())).collect();
        for (hash, vector) in hashes.iter().zip(vectors) {
            let bytes = |vector: &Vec<f32>| quantise(vector).into_iter().map(i8::cast_unsigned).collect::<Vec<u8>>();
            codes.extend(vector.as_ref().map(|vector| (format!("{hash:016x}"), BASE64_STANDARD.encode(bytes(vector)))));
        }
        for (document, ordinal, hash) in chunks_of(&documents) {
            let (id, hash) = (ChunkId { document: document.key(), ordinal }, format!("{hash:016x}"));
            let Some(code) = codes.get(&hash).cloned() else {
                self.refused.insert(id.document);
                continue;
            };
            if stored.remove(&id).is_none_or(|stored| stored.stamp != document.stamp) {
                let vector = Stored { key: id.document, ordinal, stamp: document.stamp, hash, code };
                self.bulk.put(&id.to_string(), &self.source(&vector, document).to_string())?;
            }
        }
        stored.keys().try_for_each(|id| self.bulk.delete(&id.to_string()))?;
        self.bulk.flush()?;
        if self.index.dimension > 0 {
            self.commit.client.refresh(&self.index.name)?;
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        if self.index.dimension == 0 {
            return Ok(());
        }
        if self.refused.len() <= MAX_REFUSED && self.goal >= self.index.through {
            (self.index.through, self.index.refused) = (self.goal, std::mem::take(&mut self.refused));
        }
        let start = self.index.name.trim_end_matches(|character: char| character.is_ascii_digit());
        let indices = self.commit.client.indices(start)?;
        self.lease.update(|known| known.all = vec![self.index.clone()])?;
        let mut others = indices.iter().filter(|name| **name != self.index.name);
        Ok(others.try_for_each(|index| self.commit.client.delete_index(index))?)
    }
}

impl ClusterEmbedding {
    fn changed(&self) -> Value {
        all([self.index.outstanding(), json!({"range": {"stamp": {"lte": self.goal}}})])
    }

    fn stored(&self, keys: &[DocumentKey]) -> Result<HashMap<ChunkId, Stored>> {
        let mut body =
            json!({"query": {"terms": {"key": keys}}, "sort": ["key", "ordinal"], "size": VECTORS_PER_REQUEST});
        let mut stored = HashMap::new();
        if self.index.dimension == 0 {
            return Ok(stored);
        }
        loop {
            let answer = self.commit.client.search(&[&self.index.name], &body)?;
            let vectors = hits(&answer).iter().filter_map(Stored::of);
            stored.extend(vectors.map(|vector| (ChunkId { document: vector.key, ordinal: vector.ordinal }, vector)));
            match hits(&answer).get(VECTORS_PER_REQUEST - 1) {
                Some(last) => body["search_after"] = last["sort"].clone(),
                None => return Ok(stored),
            }
        }
    }

    fn source(&self, vector: &Stored, document: &Fetched) -> Value {
        let (mut source, scopes) = (json!(vector), &document.head.placement.scopes);
        source["date"] = document.head.description.date().map(|date| date.millis()).into();
        source["generation"] = document.head.generation.into();
        source["scope"] = mapping::whole_scopes(&self.commit.name.root, &scopes.current).into();
        source["former"] = mapping::whole_scopes(&self.commit.name.root, &scopes.former).into();
        let [audience, audiences] = mapping::audience_fields(&document.head.description.audiences);
        source["audience"] = audience.into();
        source["audiences"] = audiences.into();
        if self.index.knn {
            let code = BASE64_STANDARD.decode(&vector.code).unwrap_or_default();
            source["vector"] = code.into_iter().map(u8::cast_signed).collect();
        }
        source
    }
}

impl Drop for ClusterEmbedding {
    fn drop(&mut self) {
        self.lease.release(|_| {});
    }
}

/// Each chunk that needs a vector, with its hash.
fn chunks_of(documents: &[Fetched]) -> impl Iterator<Item = (&Fetched, u32, u64)> {
    let chunks =
        documents.iter().flat_map(|document| (0..document.head.chunks).map(move |ordinal| (document, ordinal)));
    let hashed = chunks.filter_map(|(document, ordinal)| Some((document, ordinal, document.vector_hash(ordinal)?)));
    hashed.filter(|(.., hash)| *hash != 0)
}

fn definition(client: &Client, index: &VectorIndex) -> Value {
    let mut definition = mapping::filtered_index(client, &index.name);
    let fields = &mut definition["mappings"]["properties"];
    fields["ordinal"] = json!({"type": "integer"});
    for kept in ["hash", "code"] {
        fields[kept] = json!({"type": "object", "enabled": false});
    }
    if index.knn {
        let method = json!({"name": "hnsw", "engine": "lucene", "space_type": "cosinesimil"});
        fields["vector"] =
            json!({"type": "knn_vector", "dimension": index.dimension, "data_type": "byte", "method": method});
        definition["mappings"]["_source"] = json!({"excludes": ["vector"]});
        definition["settings"]["knn"] = true.into();
    }
    definition
}
