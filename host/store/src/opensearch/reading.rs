//! Answers the store's reads from a commit in the cluster.

use std::{collections::BTreeMap, sync::Arc};

use autorag_model::{
    access::{Effect, InstanceAccess},
    document::{Description, Document},
    scope::Hierarchy,
    time::TimeRange,
};
use serde_json::{Value, json};

use super::commit::ROWS_PER_REQUEST;
use crate::{
    Breakdown, Candidate, Census, ChunkId, ChunkedDocument, Counts, DocumentKey, Embedding, Entry, EntryPage,
    KeywordQuery, Place, Recency, Result, StoreError, StoredChunk, Vectors,
    analysis::analyse,
    backend::{Commit, Documents, Target, downcast},
    facts,
    ledger::Pointers,
    opensearch::{
        ClusterCommit,
        client::{hits, list, number},
        commit::{DOCUMENTS_PER_REQUEST, documents_of},
        fetched::Fetched,
        filter::{all, any_term, dated, not_before},
        scoring::Collection,
        search,
        state::State,
    },
    query::{Clause, Field},
    threads::Linked,
};

/// How many of the chunks that match an unfinished word are read to see what it may become.
const COMPLETION_SAMPLE: usize = 40;
const TERMS_PER_REQUEST: usize = 1000;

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
        let read = |fetched: &Fetched| {
            let ordinals = if whole { 0..fetched.head.chunks } else { candidate.ordinal..candidate.ordinal + 1 };
            let text = ordinals.map(|ordinal| fetched.text(ordinal)).collect::<Option<String>>()?;
            Some(fetched.head.clone().into_chunk(candidate.ordinal, text))
        };
        Fetched::carried_by(candidate).and_then(read).ok_or_else(|| StoreError::damaged("a document lacks chunks"))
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

    fn labelled(&self, term: &[u8; 16]) -> Result<Vec<Description>> {
        let (filter, mut found) = (json!({"term": {"label": super::mapping::label(term)}}), Vec::new());
        self.page_through(None, &filter, json!({"size": 4 * DOCUMENTS_PER_REQUEST}), |hit| {
            found.push(Fetched::of(hit)?.head.description);
            Ok(())
        })?;
        Ok(found)
    }

    fn for_each_document(&self, visit: &mut dyn FnMut(ChunkedDocument) -> Result<()>) -> Result<()> {
        let body = json!({"size": 4 * DOCUMENTS_PER_REQUEST});
        self.page_through(None, &all([]), body, |hit| visit(Fetched::of(hit)?.into_document(true)))
    }

    fn entries(&self, access: &InstanceAccess, dates: TimeRange) -> Result<Vec<Entry>> {
        let body = json!({"size": ROWS_PER_REQUEST, "stored_fields": "_none_", "docvalue_fields": ["date"]});
        let mut entries = Vec::new();
        self.page_through(Some(access), &dated(dates), body, |hit| {
            entries.push(entry_of(hit)?);
            Ok(())
        })?;
        Ok(entries)
    }

    fn newest_entries(
        &self,
        access: &InstanceAccess,
        dates: TimeRange,
        from: Option<Recency>,
        count: usize,
    ) -> Result<EntryPage> {
        let size = count.min(ROWS_PER_REQUEST);
        let body = json!({
            "size": size, "sort": [{"date": {"order": "desc", "missing": "_last"}}, "key"], "track_total_hits": false,
            "stored_fields": "_none_", "docvalue_fields": ["date"],
        });
        let filter = all(from.map(not_before).into_iter().chain([dated(dates)]));
        let entries: Vec<Entry> =
            hits(&self.query(Some(access), &filter, &body)?).iter().map(entry_of).collect::<Result<_>>()?;
        Ok(EntryPage { ends_at: entries.last().filter(|_| entries.len() == size).map(Entry::recency), entries })
    }

    fn census(&self, access: Option<&InstanceAccess>) -> Result<Census> {
        let tally = |field| self.read_consistently(|state| self.tally(state, &self.permitted(state, access)?, field));
        let below_root =
            |(scope, count): (String, u64)| Some((Hierarchy::from_stored(scope.strip_prefix(&self.name.root)?), count));
        let (documents, chunks) = self.count(access, &all([]))?;
        let mut scopes: BTreeMap<_, _> = tally("scope")?.into_iter().filter_map(below_root).collect();
        scopes.retain(|scope, _| access.is_none_or(|access| access.told(scope, access.effect(scope)) != Effect::None));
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

    fn chunks_with(&self, terms: &[&str], access: &InstanceAccess) -> Result<Vec<u64>> {
        self.read_consistently(|state| {
            let Some(index) = &state.index else { return Ok(vec![0; terms.len()]) };
            let filter = all([documents_of(state), self.gate(state, access)?.granted.clone()]);
            let collection = Collection { client: &self.client, indices: &[index], filter, chunks: 0, length: 0 };
            Ok(terms
                .chunks(TERMS_PER_REQUEST)
                .map(|terms| collection.chunks_with(terms))
                .collect::<Result<Vec<_>>>()?
                .concat())
        })
    }

    fn count_matches(&self, access: &InstanceAccess, filter: &Clause, breakdown: Breakdown) -> Result<Counts> {
        self.read_consistently(|state| {
            let (filter, mut counts) = (self.wanted(state, access, Some(filter))?, Counts::new(breakdown));
            let answer = self.ask(state, &filter, &json!({"size": 0, "track_total_hits": true}))?;
            counts.total = number(&answer["hits"]["total"]["value"]);
            if breakdown.by_facet && counts.total > 0 {
                let facets = self.tally(state, &filter, "facet")?;
                counts.facets.extend(facets.into_iter().map(|(facet, count)| (facet.into(), count)));
            }
            if let Some(dates) = counts.dates.as_mut().filter(|_| counts.total > 0) {
                self.count_dates(state, &filter, dates)?;
            }
            Ok(counts)
        })
    }

    fn linked(&self, access: &InstanceAccess, links: &[u64]) -> Result<Vec<Linked>> {
        let filter = any_term(Field::Fact, &Vec::from_iter(links.iter().copied().map(facts::link)));
        let mut linked = Vec::new();
        let body = json!({"size": ROWS_PER_REQUEST, "_source": ["key", "date", "link"]});
        self.page_through(Some(access), &filter, body, |hit| {
            let source = &hit["_source"];
            let key: DocumentKey = source["key"].as_str().unwrap_or_default().parse().map_err(StoreError::damaged)?;
            let links = list(&source["link"]).iter().filter_map(|link| u64::from_str_radix(link.as_str()?, 16).ok());
            linked.push(Linked { place: Place(key.bytes()), date: source["date"].as_i64(), links: links.collect() });
            Ok(())
        })?;
        Ok(linked)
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

/// A hit that was sorted by its key last.
fn entry_of(hit: &Value) -> Result<Entry> {
    let key = list(&hit["sort"]).last().and_then(Value::as_str).unwrap_or_default();
    let key: DocumentKey = key.parse().map_err(StoreError::damaged)?;
    Ok(Entry { date: hit["fields"]["date"][0].as_i64(), tiebreak: key.tiebreak(), place: Place(key.bytes()) })
}
