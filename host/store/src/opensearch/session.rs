//! Writing to a store in the cluster.
//!
//! A commit waits until every item is acknowledged, refreshes the index, counts what arrived, and only then swaps the
//! record. What it supersedes is hidden by the record from that instant, and deleted afterwards.

use std::collections::BTreeSet;

use autorag_model::time::Timestamp;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use reqwest::Method;
use serde_json::json;

use super::{
    ClusterError, ClusterErrorKind,
    bulk::Bulk,
    client::{Shared, hits, number},
    erase,
    filter::all,
    lease::Lease,
    mapping, purged,
    state::{State, Summary, older_versions},
};
use crate::{
    DocumentKey, Result, StoreError,
    backend::{FORMAT, Name, Session},
    chunked::Chunked,
    ledger::{Journals, Pointers},
    opensearch::vector_index::{VectorIndices, all_indices, record_id},
};

/// Every query has to leave out the superseded by name until they are deleted, so a commit has no more than these.
const MAX_SUPERSEDED: usize = 5000;

const JOURNAL_BYTES_PER_REQUEST: u64 = 8 << 20;

pub(super) struct ClusterSession {
    client: Shared,
    name: Name,
    lease: Lease<State>,
    /// There is one from the first write with the open stamp until its commit.
    open: Option<Open>,
    is_prepared: bool,
}

/// What has been written with the open stamp.
struct Open {
    index: String,
    stamp: u64,
    bulk: Bulk,
    added: BTreeSet<DocumentKey>,
    superseded: BTreeSet<DocumentKey>,
}

impl ClusterSession {
    pub(super) fn open(client: &Shared, name: &Name) -> Result<Self> {
        let lease = Lease::take(client, name.path.clone(), |state: &mut State, was_abandoned| {
            if was_abandoned {
                state.void_open_stamp();
            }
            state.open += 1;
        })?;
        Ok(Self { client: Shared::clone(client), name: name.clone(), lease, open: None, is_prepared: false })
    }

    pub(super) fn reset(&mut self) -> Result<bool> {
        // They are listed before the swap, so none of them can be a successor's.
        let indices = self.client.indices(&mapping::family(&self.client, &self.name))?;
        let had_commit = self.lease.state(|state| state.commit.is_some())?;
        self.lease
            .update(|state| *state = State { open: state.open, discarded: indices.clone(), ..State::default() })?;
        self.delete_discarded().map(|()| had_commit)
    }

    fn delete_discarded(&self) -> Result<()> {
        let discarded = self.lease.state(|state| state.discarded.clone())?;
        discarded.iter().try_for_each(|index| self.client.delete_index(index))?;
        if discarded.is_empty() { Ok(()) } else { self.lease.update(|state| state.discarded.clear()) }
    }

    fn writing(&mut self) -> Result<&mut Open> {
        let stamp = self.lease.state(|state| state.open)?;
        Ok(match self.open.take() {
            Some(open) => self.open.insert(open),
            None => {
                let index = self.prepare()?;
                let bulk = Bulk::new(&self.client, &index, 0);
                self.open.insert(Open { index, stamp, bulk, added: BTreeSet::new(), superseded: BTreeSet::new() })
            }
        })
    }

    /// Sees that there is an index, and that nothing is left in it which earlier holders should have deleted.
    fn prepare(&mut self) -> Result<String> {
        let state = self.lease.state(State::clone)?;
        let family = mapping::family(&self.client, &self.name);
        let index = state.index.clone().unwrap_or_else(|| format!("{family}{:x}", Timestamp::now().millis()));
        if self.is_prepared {
            return Ok(index);
        }
        self.delete_discarded()?;
        if state.commit.is_none() {
            self.lease.update(|state| state.index = Some(index.clone()))?;
            self.client.create_index(&index, mapping::documents(&self.client, &index))?;
        }
        if !state.void.is_empty() {
            self.client.refresh(&index)?;
            self.client.delete_matching(&index, json!({"terms": {"stamp": state.void}}))?;
        }
        self.delete_superseded(&index, &state)?;
        self.is_prepared = true;
        Ok(index)
    }

    fn delete_superseded(&self, index: &str, state: &State) -> Result<()> {
        if state.superseded.is_empty() {
            return Ok(());
        }
        self.client.delete_matching(index, older_versions(&state.superseded, state.committed))?;
        // The vectors of a document that was only replaced stay, since most of its chunks will need the same.
        let query = all([json!({"terms": {"key": state.superseded}}), json!({"term": {"stamp": state.committed}})]);
        let body = json!({"query": query, "size": state.superseded.len(), "_source": false, "sort": ["key"]});
        let answer = self.client.search(&[index], &body)?;
        let replaced: BTreeSet<&str> = hits(&answer).iter().filter_map(|hit| hit["sort"][0].as_str()).collect();
        let gone = state.superseded.iter().filter(|key| !replaced.contains(key.to_string().as_str()));
        let gone: Vec<DocumentKey> = gone.copied().collect();
        if !gone.is_empty() {
            self.client.delete_matching(&all_indices(index), older_versions(&gone, state.committed))?;
        }
        self.lease.update(|state| state.superseded.clear())
    }

    /// The chunks that there will be after the commit. It also shows that every document has arrived.
    fn count_chunks(&self, open: &Open, before: &State) -> Result<u64> {
        let chunks = json!({"chunks": {"sum": {"field": "chunkCount"}}});
        let new = all([json!({"term": {"stamp": open.stamp}}), json!({"exists": {"field": "key"}})]);
        let old = all([json!({"terms": {"key": open.superseded}}), before.visible()]);
        let counts = json!({"new": {"filter": new, "aggs": chunks}, "old": {"filter": old, "aggs": chunks}});
        let body = json!({"query": {"bool": {"should": [new, old]}}, "size": 0, "aggs": counts});
        let answer = self.client.search(&[&open.index], &body)?;
        let count = |which: &str, what: &str| answer["aggregations"][which].pointer(what).map_or(0, number);
        if count("new", "/doc_count") != open.added.len() as u64 {
            return Err(
                ClusterError::new(ClusterErrorKind::Shards, "documents that were acknowledged are not found").into()
            );
        }
        let all = before.commit.as_ref().map_or(0, |commit| commit.chunks) + count("new", "/chunks/value");
        Ok(all.saturating_sub(count("old", "/chunks/value")))
    }
}

impl Journals for ClusterSession {
    fn read_frames(&self, journal: &str, length: u64, visit: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let (index, visible) = self.lease.state(|state| (state.index.clone().unwrap_or_default(), state.visible()))?;
        let damaged = || StoreError::damaged(format!("a frame of the journal {journal} is missing or altered"));
        let mut offset = 0;
        while offset < length {
            let next = json!({"range": {"offset": {"gte": offset, "lt": offset + JOURNAL_BYTES_PER_REQUEST}}});
            let query = all([visible.clone(), json!({"term": {"journal": journal}}), next]);
            let answer = self.client.search(&[&index], &json!({"query": query, "sort": ["offset"], "size": 10_000}))?;
            for hit in Some(hits(&answer)).filter(|hits| !hits.is_empty()).ok_or_else(damaged)? {
                let frame = hit["_source"]["frame"].as_str().filter(|_| hit["_source"]["offset"] == offset);
                let frame = frame.and_then(|frame| BASE64_STANDARD.decode(frame).ok()).filter(|it| !it.is_empty());
                let frame = frame.ok_or_else(damaged)?;
                visit(&frame)?;
                offset += frame.len() as u64;
            }
        }
        Ok(())
    }

    fn write_frame(&mut self, journal: &str, offset: u64, frame: &[u8]) -> Result<u64> {
        let Open { stamp, bulk, .. } = self.writing()?;
        let source =
            json!({"stamp": stamp, "journal": journal, "offset": offset, "frame": BASE64_STANDARD.encode(frame)});
        bulk.put(&format!("{journal}-{offset}-{stamp}"), &source.to_string())?;
        Ok(offset + frame.len() as u64)
    }
}

impl Session for ClusterSession {
    fn pointers(&self) -> Result<Pointers> {
        self.lease.state(State::pointers)
    }

    fn begin_upgrade(&mut self) -> Result<()> {
        let Some(index) = self.lease.state(|state| state.index.clone())? else { return Ok(()) };
        // Fields can be added in place, so the vectors beside the index stay.
        self.client.write(Method::PUT, &format!("{index}/_mapping"), &mapping::fields_of_documents())?;
        for vectors in self.client.indices(all_indices(&index).trim_end_matches('*'))? {
            self.client.write(Method::PUT, &format!("{vectors}/_mapping"), &mapping::filtered_fields())?;
        }
        Ok(())
    }

    fn add(&mut self, document: Chunked) -> Result<()> {
        let root = self.name.root.clone();
        let Open { stamp, bulk, added, .. } = self.writing()?;
        added.insert(document.key);
        Ok(bulk.put(&format!("{}-{stamp}", document.key), &mapping::source(&document, &root, *stamp)?)?)
    }

    fn delete(&mut self, key: DocumentKey) -> Result<()> {
        let Open { stamp, bulk, added, superseded, .. } = self.writing()?;
        if added.remove(&key) {
            bulk.delete(&format!("{key}-{stamp}"))?;
        } else {
            superseded.insert(key);
        }
        Ok(())
    }

    fn wants_commit(&self) -> bool {
        self.open.as_ref().is_some_and(|open| open.superseded.len() >= MAX_SUPERSEDED)
    }

    fn commit(&mut self, pointers: &Pointers) -> Result<()> {
        self.writing()?.bulk.flush()?;
        let (Some(open), before) = (&self.open, self.lease.state(State::clone)?) else { return Ok(()) };
        self.client.refresh(&open.index)?;
        // A successor deletes what has a void stamp, which is not the cluster's fault.
        let chunks = self.count_chunks(open, &before).or_else(|error| self.lease.update(|_| {}).and(Err(error)))?;
        self.lease.update(|state| {
            (state.committed, state.open) = (open.stamp, open.stamp + 1);
            let format = state.commit.as_ref().filter(|_| pointers.is_outdated).map_or(FORMAT, |last| last.format);
            state.commit =
                Some(Summary { ledger: Pointers { is_outdated: false, ..pointers.clone() }, chunks, format });
            state.superseded = open.superseded.iter().copied().collect();
            state.last_superseding = if open.superseded.is_empty() { state.last_superseding } else { open.stamp };
        })?;
        let Some(Open { index, stamp, .. }) = self.open.take() else { return Ok(()) };
        self.delete_superseded(&index, &self.lease.state(State::clone)?)?;
        if before.commit.is_some_and(|before| before.ledger.journals() != pointers.journals()) {
            let earlier = [json!({"exists": {"field": "offset"}}), json!({"range": {"stamp": {"lt": stamp}}})];
            let unused = json!({"bool": {"filter": earlier, "must_not": {"terms": {"journal": pointers.journals()}}}});
            self.client.delete_matching(&index, unused)?;
        }
        Ok(())
    }

    fn write_status(&mut self, status: &str) -> Result<()> {
        self.lease.update(|state| state.status = Some(status.to_owned()))
    }

    fn set_purged(&mut self, keys: &[DocumentKey]) -> Result<()> {
        self.lease.update(|_| {})?;
        purged::write(&self.client, &self.name, self.lease.state(|state| state.open)?, keys)
    }

    fn erase_deleted(&mut self) -> Result<()> {
        // Nobody is to embed a page that was read before the purge.
        let embedding = Lease::<VectorIndices>::take(&self.client, record_id(&self.name), |_, _| {})?;
        let erase = || {
            let Some(index) = self.lease.state(|state| state.index.clone())? else { return Ok(()) };
            for keys in purged::read(&self.client, &self.name)?.chunks(MAX_SUPERSEDED) {
                self.client.delete_matching(&all_indices(&index), json!({"terms": {"key": keys}}))?;
            }
            erase::deleted_documents(&self.client, &index)
        };
        let outcome = erase();
        embedding.release(|_| {});
        outcome
    }
}

impl Drop for ClusterSession {
    fn drop(&mut self) {
        let has_written = self.open.is_some();
        self.lease.release(|state| {
            if has_written {
                state.void_open_stamp();
            }
        });
    }
}
