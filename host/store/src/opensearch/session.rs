//! Writing to a store in the cluster.
//!
//! A commit waits until every item is acknowledged, refreshes the index, counts what arrived, and only then swaps the
//! record. What it supersedes is hidden by the record from that instant, and deleted afterwards.

use std::collections::BTreeSet;

use autorag_model::time::Timestamp;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use reqwest::Method;
use serde_json::{Value, json};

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
    ledger::{Frame, FrameKeys, Frames, Journals, Pointers},
    opensearch::vector_index::{VectorIndices, all_indices, record_id},
};

/// Every query has to leave out the superseded by name until they are deleted, so a commit has no more than these.
const MAX_SUPERSEDED: usize = 5000;

const JOURNAL_BYTES_PER_REQUEST: u64 = 8 << 20;
const MAX_FOUND_FRAMES: usize = 1000;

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

    /// The first committed frames of a journal that pass a filter.
    fn frames(&self, journal: &str, filter: Value, size: usize) -> Result<Vec<Frame>> {
        let (index, visible) = self.lease.state(|state| (state.index.clone().unwrap_or_default(), state.visible()))?;
        let query = all([visible, json!({"term": {"journal": journal}}), filter]);
        let body = json!({"query": query, "sort": ["offset"], "size": size, "_source": ["offset", "frame"]});
        let decode = |hit: &Value| {
            let frame = BASE64_STANDARD.decode(hit["_source"]["frame"].as_str()?).ok().filter(|it| !it.is_empty())?;
            Some((hit["_source"]["offset"].as_u64()?, frame))
        };
        hits(&self.client.search(&[&index], &body)?)
            .iter()
            .map(|hit| decode(hit).ok_or_else(|| damaged(journal)))
            .collect()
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
        let mut offset = 0;
        while offset < length {
            let next = json!({"range": {"offset": {"gte": offset, "lt": offset + JOURNAL_BYTES_PER_REQUEST}}});
            let frames = self.frames(journal, next, 10_000)?;
            if frames.is_empty() {
                return Err(damaged(journal));
            }
            for (start, frame) in frames {
                if start != offset {
                    return Err(damaged(journal));
                }
                visit(&frame)?;
                offset += frame.len() as u64;
            }
        }
        Ok(())
    }

    fn find_frames(&self, journal: &str, which: Frames<'_>) -> Result<Option<Vec<Frame>>> {
        let filter = match which {
            Frames::About(subjects) => json!({"terms": {"journal": Vec::from_iter(subjects.iter().map(subject_term))}}),
            Frames::Since(start) => json!({"range": {"date": {"gte": start}}}),
        };
        Ok(Some(self.frames(journal, filter, MAX_FOUND_FRAMES)?).filter(|frames| frames.len() < MAX_FOUND_FRAMES))
    }

    fn write_frame(&mut self, journal: &str, offset: u64, frame: &[u8], keys: &FrameKeys) -> Result<u64> {
        let Open { stamp, bulk, .. } = self.writing()?;
        let terms: Vec<String> =
            [journal.to_owned()].into_iter().chain(keys.subjects.iter().map(subject_term)).collect();
        let encoded = BASE64_STANDARD.encode(frame);
        let source = json!({"stamp": stamp, "journal": terms, "date": keys.newest, "offset": offset, "frame": encoded});
        bulk.put(&format!("{journal}-{offset}-{stamp}"), &source.to_string())?;
        Ok(offset + frame.len() as u64)
    }
}

/// A frame's field `journal` has its subjects beside the journal's name, which is never a number.
fn subject_term(subject: &u32) -> String {
    format!("{subject:x}")
}

fn damaged(journal: &str) -> StoreError {
    StoreError::damaged(format!("a frame of the journal {journal} is missing or altered"))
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
