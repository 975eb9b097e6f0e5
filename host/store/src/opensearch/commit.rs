//! Reading a store in the cluster.
//!
//! A query names its commit by stamps. A later commit may delete what belongs to it, so the record is read again after
//! each query, which is then repeated if need be. No answer is short of a document because it was being replaced.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use autorag_model::{
    access::{Effect, InstanceAccess},
    document::Document,
    scope::Hierarchy,
    time::TimeRange,
};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{
    ClusterError, Trouble,
    client::{Shared, hits, list, number},
    filter::{all, dated, in_a_chunk, permitted},
    lease, search,
    state::State,
};
use crate::{
    Candidate, Census, ChunkId, ChunkedDocument, DocumentKey, Entry, KeywordQuery, Place, Result, StoreError,
    StoredChunk,
    analysis::analyse,
    backend::{Commit, Documents, Name, Target, downcast},
    chunked::Head,
    hashes,
};

const ATTEMPTS: usize = 8;
pub(super) const DOCUMENTS_PER_REQUEST: usize = 64;
const ROWS_PER_REQUEST: usize = 5000;

/// How many of the chunks that match an unfinished word are read to see what it may become.
const COMPLETION_SAMPLE: usize = 40;

/// A store in a cluster, as of its latest commit that has been seen.
pub struct ClusterCommit {
    pub(super) client: Shared,
    pub(super) name: Name,
    state: Mutex<Arc<State>>,
}

/// A document as a search has sent it: all of its chunks, or the one that matched.
#[derive(Debug)]
pub(crate) struct Fetched {
    pub(super) head: Head,
    pub(super) stamp: u64,
    first: u32,
    texts: Vec<String>,
}

impl Fetched {
    pub(super) fn of(hit: &Value) -> Result<Self> {
        let (source, best) = (&hit["_source"], &hit["inner_hits"]["chunks"]["hits"]["hits"][0]);
        let head = serde_json::from_str(source["head"].as_str().unwrap_or_default()).map_err(StoreError::damaged)?;
        let chunks = best.get("_source").map_or(list(&source["chunks"]), std::slice::from_ref);
        let texts = chunks.iter().map(|chunk| chunk["text"].as_str().unwrap_or_default().to_owned()).collect();
        Ok(Self { head, stamp: number(&source["stamp"]), first: number(&best["_nested"]["offset"]) as u32, texts })
    }

    pub(super) fn key(&self) -> DocumentKey {
        DocumentKey::of(&self.head.description.id)
    }

    pub(super) fn text(&self, ordinal: u32) -> Option<&str> {
        self.texts.get(ordinal.checked_sub(self.first)? as usize).map(String::as_str)
    }

    /// The hash that names a chunk's vector, and its likeness.
    pub(super) fn hashes(&self, ordinal: u32) -> Option<[u64; 2]> {
        Some(hashes::of(&self.head.description.title, self.text(ordinal)?))
    }

    /// The chunk with this ordinal, or by default the first that was sent.
    pub(super) fn candidate(self: Arc<Self>, ordinal: Option<u32>, score: f32) -> Option<Candidate> {
        let ordinal = ordinal.unwrap_or(self.first);
        Some(Candidate {
            score,
            date: self.head.description.date().map(|date| date.millis()),
            scopes: self.head.placement.scopes.clone(),
            likeness: self.hashes(ordinal)?[1],
            place: Place(self.key().bytes()),
            ordinal,
            fetched: Some(self),
        })
    }

    fn into_document(self, whole: bool) -> ChunkedDocument {
        let (mut text, mut starts) = (String::new(), Vec::new());
        for chunk in self.texts.iter().take(if whole { usize::MAX } else { 1 }) {
            starts.push(text.len());
            text.push_str(chunk);
        }
        (Document { description: self.head.description, placement: self.head.placement, text }, starts)
    }
}

/// Runs a read until it has seen the whole of one commit of each store.
pub(super) fn consistently<T>(commits: &[&ClusterCommit], read: impl Fn(&[Arc<State>]) -> Result<T>) -> Result<T> {
    let paths: Vec<&str> = commits.iter().map(|commit| commit.name.path.as_str()).collect();
    for _ in 0..ATTEMPTS {
        let before: Vec<Arc<State>> = commits.iter().map(|commit| commit.state()).collect();
        let outcome = match read(&before) {
            Err(StoreError::Cluster(error)) if error.trouble != Trouble::Missing => return Err(error.into()),
            outcome => outcome,
        };
        let Some(any) = commits.first() else { return outcome };
        let mut is_intact = true;
        for ((commit, before), after) in commits.iter().zip(before).zip(lease::peek::<State>(&any.client, &paths)) {
            let after = after?;
            is_intact &= before.is_intact_at(&after);
            *commit.state.lock() = Arc::new(after);
        }
        if is_intact {
            return outcome;
        }
    }
    Err(ClusterError::new(Trouble::Restless, "commits kept superseding what was read").into())
}

/// Matches the documents of a commit, and not the frames of its journals.
pub(super) fn documents_of(state: &State) -> Value {
    all([state.visible(), json!({"exists": {"field": "key"}})])
}

impl ClusterCommit {
    pub(super) fn new(client: Shared, name: Name, state: State) -> Self {
        Self { client, name, state: Mutex::new(Arc::new(state)) }
    }

    pub(super) fn state(&self) -> Arc<State> {
        Arc::clone(&self.state.lock())
    }

    /// Searches the documents that pass a filter. The answer is null if the store has been reset.
    pub(super) fn query(&self, filter: &Value, rest: &Value) -> Result<Value> {
        consistently(&[self], |states| {
            let State { index: Some(index), commit: Some(_), .. } = &*states[0] else { return Ok(Value::Null) };
            let mut body = rest.clone();
            body["query"] = all([documents_of(&states[0]), filter.clone()]);
            Ok(self.client.search(&[index], &body)?)
        })
    }

    /// Those of these documents that pass a filter.
    pub(super) fn fetch(&self, keys: &[DocumentKey], filter: Value) -> Result<HashMap<DocumentKey, Fetched>> {
        let answer = self.query(&all([json!({"terms": {"key": keys}}), filter]), &json!({"size": keys.len()}))?;
        hits(&answer).iter().map(|hit| Fetched::of(hit).map(|fetched| (fetched.key(), fetched))).collect()
    }

    fn first(&self, filter: Value) -> Result<Option<Fetched>> {
        hits(&self.query(&filter, &json!({"size": 1}))?).first().map(Fetched::of).transpose()
    }

    /// Visits every hit in the order of the keys, so that each document comes once although commits pass.
    fn page_through(&self, filter: &Value, mut body: Value, mut visit: impl FnMut(&Value) -> Result<()>) -> Result<()> {
        (body["sort"], body["track_total_hits"]) = (json!(["key"]), false.into());
        loop {
            let answer = self.query(filter, &body)?;
            hits(&answer).iter().try_for_each(&mut visit)?;
            match hits(&answer).last().filter(|_| body["size"] == hits(&answer).len()) {
                Some(last) => body["search_after"] = last["sort"].clone(),
                None => return Ok(()),
            }
        }
    }

    /// How many of the documents that pass a filter have each value of a field.
    fn tally(&self, filter: &Value, field: &str) -> Result<Vec<(String, u64)>> {
        let mut composite = json!({"size": ROWS_PER_REQUEST, "sources": [{"value": {"terms": {"field": field}}}]});
        let mut counts = Vec::new();
        loop {
            let answer = self.query(filter, &json!({"size": 0, "aggs": {"all": {"composite": composite}}}))?;
            let buckets = list(&answer["aggregations"]["all"]["buckets"]);
            let count =
                |bucket: &Value| Some((bucket["key"]["value"].as_str()?.to_owned(), number(&bucket["doc_count"])));
            counts.extend(buckets.iter().filter_map(count));
            if buckets.len() < ROWS_PER_REQUEST {
                return Ok(counts);
            }
            composite["after"] = answer["aggregations"]["all"]["after_key"].clone();
        }
    }

    /// The documents that pass a filter, and their chunks.
    pub(super) fn count(&self, filter: &Value) -> Result<(u64, u64)> {
        let body = json!({"size": 0, "track_total_hits": true, "aggs": {"chunks": {"sum": {"field": "chunkCount"}}}});
        let answer = self.query(filter, &body)?;
        Ok((number(&answer["hits"]["total"]["value"]), number(&answer["aggregations"]["chunks"]["value"])))
    }
}

impl Commit for ClusterCommit {
    fn totals(&self) -> (u64, u64) {
        self.state().commit.as_ref().map_or((0, 0), |commit| (commit.ledger.document_count, commit.chunks))
    }

    fn search(&self, targets: &[Target<'_>], query: &KeywordQuery, top_k: usize) -> Vec<Result<Vec<Candidate>>> {
        search::search(&downcast(targets), query, top_k)
    }

    fn find(&self, id: ChunkId) -> Result<Option<Candidate>> {
        let fetched = self.first(json!({"term": {"key": id.document}}))?;
        Ok(fetched.and_then(|fetched| Arc::new(fetched).candidate(Some(id.ordinal), 1.0)))
    }

    fn read(&self, candidate: &Candidate, whole: bool) -> Result<StoredChunk> {
        let read = |fetched: &Arc<Fetched>| {
            let ordinals = if whole { 0..fetched.head.chunks } else { candidate.ordinal..candidate.ordinal + 1 };
            let text = ordinals.map(|ordinal| fetched.text(ordinal)).collect::<Option<String>>()?;
            Some(fetched.head.clone().into_chunk(candidate.ordinal, text))
        };
        candidate.fetched.as_ref().and_then(read).ok_or_else(|| StoreError::damaged("a document lacks chunks"))
    }

    fn read_chunked<'a>(&'a self, places: &'a [Place], whole: bool) -> Documents<'a> {
        Box::new(places.chunks(DOCUMENTS_PER_REQUEST).flat_map(move |places| {
            let keys: Vec<DocumentKey> = places.iter().map(|place| DocumentKey::from_bytes(place.0)).collect();
            let mut found = self.fetch(&keys, all([]));
            keys.into_iter().map(move |key| match &mut found {
                Ok(found) => Ok(found.remove(&key).map(|fetched| fetched.into_document(whole))),
                Err(error) => Err(search::copy_of(error)),
            })
        }))
    }

    fn document(&self, key: DocumentKey) -> Result<Option<Document>> {
        Ok(self.first(json!({"term": {"key": key}}))?.map(|fetched| fetched.into_document(true).0))
    }

    fn document_with_file(&self, file_key: &str) -> Result<Option<Document>> {
        Ok(self.first(json!({"term": {"file": file_key}}))?.map(|fetched| fetched.into_document(true).0))
    }

    fn for_each_document(&self, visit: &mut dyn FnMut(Document) -> Result<()>) -> Result<()> {
        let body = json!({"size": 4 * DOCUMENTS_PER_REQUEST});
        self.page_through(&all([]), body, |hit| visit(Fetched::of(hit)?.into_document(true).0))
    }

    fn entries(&self, access: &InstanceAccess, dates: TimeRange) -> Result<Vec<Entry>> {
        let body = json!({"size": ROWS_PER_REQUEST, "stored_fields": "_none_", "docvalue_fields": ["date"]});
        let mut entries = Vec::new();
        self.page_through(&all([permitted(Some(access)), dated(dates)]), body, |hit| {
            let key: DocumentKey = hit["sort"][0].as_str().unwrap_or_default().parse().map_err(StoreError::damaged)?;
            entries.push(Entry {
                date: hit["fields"]["date"][0].as_i64(),
                tiebreak: key.tiebreak(),
                place: Place(key.bytes()),
            });
            Ok(())
        })?;
        Ok(entries)
    }

    fn census(&self, access: Option<&InstanceAccess>) -> Result<Census> {
        let filter = permitted(access);
        let below_root =
            |(scope, count): (String, u64)| Some((Hierarchy::from_stored(scope.strip_prefix(&self.name.root)?), count));
        let (documents, chunks) = self.count(&filter)?;
        let mut scopes: BTreeMap<_, _> = self.tally(&filter, "scope")?.into_iter().filter_map(below_root).collect();
        scopes.retain(|scope, _| access.is_none_or(|access| access.effect(scope) != Effect::None));
        let former = if access.is_none() { self.tally(&filter, "former")? } else { Vec::new() };
        let former_scopes = former.into_iter().filter_map(below_root).map(|(scope, _)| scope).collect();
        Ok(Census { documents, chunks, scopes, former_scopes })
    }

    fn problems(&self) -> Result<BTreeMap<String, u64>> {
        let mut counts = BTreeMap::new();
        for (value, documents) in self.tally(&json!({"exists": {"field": "problem"}}), "problem")? {
            let (problem, files) = value.split_once(' ').unwrap_or((&value, "1"));
            *counts.entry(problem.to_owned()).or_default() += documents * files.parse().unwrap_or(1);
        }
        Ok(counts)
    }

    /// Both count documents.
    fn frequency(&self, term: &str, access: &InstanceAccess) -> Result<(u64, u64)> {
        let has_term = in_a_chunk(json!({"term": {"chunks.content": term}}), "none");
        Ok((self.count(&all([permitted(Some(access)), has_term]))?.0, self.totals().0))
    }

    /// The cluster does not list terms, so they are read from a sample of the chunks that have one.
    fn completions(&self, start: &str, access: &InstanceAccess, _count: usize) -> Result<Vec<(String, u64)>> {
        let longer = json!({"range": {"chunks.content": {"gt": start, "lt": format!("{start}{}", char::MAX)}}});
        let body = json!({"size": COMPLETION_SAMPLE, "_source": ["head"], "track_total_hits": false});
        let answer = self.query(&all([permitted(Some(access)), search::with_best_chunk(longer)]), &body)?;
        let mut found = Vec::new();
        for hit in hits(&answer) {
            let Fetched { head, texts, .. } = Fetched::of(hit)?;
            for text in texts.iter().chain([&head.description.title]).chain(&head.description.keywords) {
                let is_longer = |term: &str| term.len() > start.len() && term.starts_with(start);
                analyse(text, |term| found.extend(is_longer(term.text).then(|| (term.text.to_owned(), 1))));
            }
        }
        Ok(found)
    }
}
