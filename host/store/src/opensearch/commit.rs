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
    ClusterError, ClusterErrorKind,
    client::{Shared, hits, list, number},
    filter::{all, conditions, dated},
    gate::Gate,
    lease,
    scoring::Collection,
    search,
    state::State,
};
use crate::{
    Candidate, Census, ChunkId, ChunkedDocument, DocumentKey, Embedding, Entry, KeywordQuery, Place, Result,
    StoreError, StoredChunk, Vectors,
    analysis::analyse,
    backend::{Commit, Documents, Name, Target, downcast},
    chunked::Head,
    hashes,
    ledger::Pointers,
};

const ATTEMPTS: usize = 8;
pub(super) const DOCUMENTS_PER_REQUEST: usize = 64;
const ROWS_PER_REQUEST: usize = 5000;

/// How many of the chunks that match an unfinished word are read to see what it may become.
const COMPLETION_SAMPLE: usize = 40;

/// A store in a cluster, as of its latest commit that has been seen.
pub(crate) struct ClusterCommit {
    pub(super) client: Shared,
    pub(super) name: Name,
    state: Mutex<Arc<State>>,
    /// That of the last caller. Each reader opens its own commits, so that is always the same caller.
    pub(super) gate: Mutex<Option<Arc<Gate>>>,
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
            tiebreak: self.key().tiebreak(),
            generation: self.head.generation,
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
            Err(StoreError::Cluster(error)) if error.kind != ClusterErrorKind::Missing => return Err(error.into()),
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
    Err(ClusterError::new(ClusterErrorKind::Restless, "commits kept superseding what was read").into())
}

/// Matches the documents of a commit, and not the frames of its journals.
pub(super) fn documents_of(state: &State) -> Value {
    all([state.visible(), json!({"exists": {"field": "key"}})])
}

impl ClusterCommit {
    pub(super) fn new(client: Shared, name: Name, state: State) -> Self {
        Self { client, name, state: Mutex::new(Arc::new(state)), gate: Mutex::default() }
    }

    pub(super) fn state(&self) -> Arc<State> {
        Arc::clone(&self.state.lock())
    }

    /// Searches those documents of one commit that pass a filter. The answer is null if the store has been reset.
    pub(super) fn ask(&self, state: &State, filter: &Value, rest: &Value) -> Result<Value> {
        let State { index: Some(index), commit: Some(_), .. } = state else { return Ok(Value::Null) };
        let mut body = rest.clone();
        body["query"] = all([documents_of(state), filter.clone()]);
        Ok(self.client.search(&[index], &body)?)
    }

    /// Matches what a caller may see of one commit, or with `None` everything.
    pub(super) fn permitted(&self, state: &State, access: Option<&InstanceAccess>) -> Result<Value> {
        access.map_or(Ok(all([])), |access| Ok(self.gate(state, access)?.admitted(access)))
    }

    /// Searches the documents that a caller may see and that pass a filter.
    pub(super) fn query(&self, access: Option<&InstanceAccess>, filter: &Value, rest: &Value) -> Result<Value> {
        self.read_consistently(|state| self.ask(state, &all([self.permitted(state, access)?, filter.clone()]), rest))
    }

    fn read_consistently<T>(&self, read: impl Fn(&State) -> Result<T>) -> Result<T> {
        consistently(&[self], |states| read(&states[0]))
    }

    /// Those of these documents that a caller may see and that meet a query's conditions.
    pub(super) fn fetch(
        &self,
        keys: &[DocumentKey],
        wanted: Option<(&InstanceAccess, &KeywordQuery)>,
    ) -> Result<HashMap<DocumentKey, Fetched>> {
        let answer = self.read_consistently(|state| {
            let mut filters = vec![json!({"terms": {"key": keys}})];
            if let Some((access, query)) = wanted {
                let gate = self.gate(state, access)?;
                filters.extend([gate.admitted(access), conditions(query, &gate)]);
            }
            self.ask(state, &all(filters), &json!({"size": keys.len()}))
        })?;
        hits(&answer).iter().map(|hit| Fetched::of(hit).map(|fetched| (fetched.key(), fetched))).collect()
    }

    fn first(&self, filter: Value) -> Result<Option<Fetched>> {
        hits(&self.query(None, &filter, &json!({"size": 1}))?).first().map(Fetched::of).transpose()
    }

    /// Visits every hit in the order of the keys, so that each document comes once although commits pass.
    fn page_through(
        &self,
        access: Option<&InstanceAccess>,
        filter: &Value,
        mut body: Value,
        mut visit: impl FnMut(&Value) -> Result<()>,
    ) -> Result<()> {
        (body["sort"], body["track_total_hits"]) = (json!(["key"]), false.into());
        loop {
            let answer = self.query(access, filter, &body)?;
            hits(&answer).iter().try_for_each(&mut visit)?;
            match hits(&answer).last().filter(|_| body["size"] == hits(&answer).len()) {
                Some(last) => body["search_after"] = last["sort"].clone(),
                None => return Ok(()),
            }
        }
    }

    /// How many of the documents that pass a filter have each value of a field.
    pub(super) fn tally(&self, state: &State, filter: &Value, field: &str) -> Result<Vec<(String, u64)>> {
        let mut composite = json!({"size": ROWS_PER_REQUEST, "sources": [{"value": {"terms": {"field": field}}}]});
        let mut counts = Vec::new();
        loop {
            let answer = self.ask(state, filter, &json!({"size": 0, "aggs": {"all": {"composite": composite}}}))?;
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

    /// The documents that a caller may see and that pass a filter, and their chunks.
    pub(super) fn count(&self, access: Option<&InstanceAccess>, filter: &Value) -> Result<(u64, u64)> {
        let body = json!({"size": 0, "track_total_hits": true, "aggs": {"chunks": {"sum": {"field": "chunkCount"}}}});
        let answer = self.query(access, filter, &body)?;
        Ok((number(&answer["hits"]["total"]["value"]), number(&answer["aggregations"]["chunks"]["value"])))
    }
}

impl Commit for ClusterCommit {
    fn vectors<'a>(&self, commits: &[&'a dyn Commit], model: Option<u64>) -> Vec<Result<Box<dyn Vectors + 'a>>> {
        super::vectors::open(&self.client, commits, model)
    }

    fn embedding(self: Arc<Self>, model: u64) -> Result<Option<Box<dyn Embedding>>> {
        Ok(super::embedding::begin(self, model)?.map(|pass| Box::new(pass) as _))
    }

    fn totals(&self) -> (u64, u64) {
        self.state().commit.as_ref().map_or((0, 0), |commit| (commit.ledger.document_count, commit.chunks))
    }

    fn pointers(&self) -> Pointers {
        self.state().pointers()
    }

    fn visible_chunks(&self, access: &InstanceAccess) -> Result<u64> {
        self.read_consistently(|state| Ok(self.size_behind(state, &*self.gate(state, access)?)?.0))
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
            let mut found = self.fetch(&keys, None);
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

    fn for_each_document(&self, visit: &mut dyn FnMut(ChunkedDocument) -> Result<()>) -> Result<()> {
        let body = json!({"size": 4 * DOCUMENTS_PER_REQUEST});
        self.page_through(None, &all([]), body, |hit| visit(Fetched::of(hit)?.into_document(true)))
    }

    fn entries(&self, access: &InstanceAccess, dates: TimeRange) -> Result<Vec<Entry>> {
        let body = json!({"size": ROWS_PER_REQUEST, "stored_fields": "_none_", "docvalue_fields": ["date"]});
        let mut entries = Vec::new();
        self.page_through(Some(access), &dated(dates), body, |hit| {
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
        let tally = |field| self.read_consistently(|state| self.tally(state, &self.permitted(state, access)?, field));
        let below_root =
            |(scope, count): (String, u64)| Some((Hierarchy::from_stored(scope.strip_prefix(&self.name.root)?), count));
        let (documents, chunks) = self.count(access, &all([]))?;
        let mut scopes: BTreeMap<_, _> = tally("scope")?.into_iter().filter_map(below_root).collect();
        scopes.retain(|scope, _| access.is_none_or(|access| access.effect(scope) != Effect::None));
        let former = if access.is_none() { tally("former")? } else { Vec::new() };
        let former_scopes = former.into_iter().filter_map(below_root).map(|(scope, _)| scope).collect();
        Ok(Census { documents, chunks, scopes, former_scopes })
    }

    fn problems(&self, access: Option<&InstanceAccess>) -> Result<BTreeMap<String, u64>> {
        let mut counts = BTreeMap::new();
        let tally = |state: &State| {
            self.tally(
                state,
                &all([self.permitted(state, access)?, json!({"exists": {"field": "problem"}})]),
                "problem",
            )
        };
        for (value, documents) in self.read_consistently(tally)? {
            let (problem, files) = value.split_once(' ').unwrap_or((&value, "1"));
            *counts.entry(problem.to_owned()).or_default() += documents * files.parse().unwrap_or(1);
        }
        Ok(counts)
    }

    fn frequency(&self, term: &str, access: &InstanceAccess) -> Result<(u64, u64)> {
        self.read_consistently(|state| {
            let Some(index) = &state.index else { return Ok((0, 0)) };
            let gate = self.gate(state, access)?;
            let (chunks, length) = self.size_behind(state, &gate)?;
            let filter = all([documents_of(state), gate.granted.clone()]);
            let collection = Collection { client: &self.client, indices: &[index], filter, chunks, length };
            Ok((collection.chunks_with(&[term])?[0], chunks))
        })
    }

    /// The cluster does not list terms, so they are read from a sample of the chunks that have one.
    fn completions(&self, start: &str, access: &InstanceAccess, _count: usize) -> Result<Vec<(String, u64)>> {
        let longer = json!({"range": {"chunks.content": {"gt": start, "lt": format!("{start}{}", char::MAX)}}});
        let newest_first = json!([{"date": "desc"}, "key"]);
        let body =
            json!({"size": COMPLETION_SAMPLE, "sort": newest_first, "_source": ["head"], "track_total_hits": false});
        let answer = self.query(Some(access), &search::with_best_chunk(longer), &body)?;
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
