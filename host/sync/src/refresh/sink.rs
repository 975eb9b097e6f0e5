//! Takes what one call of a connector delivers to the store.

use std::{
    collections::HashMap,
    path::Path,
    sync::{Arc, Weak, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use autorag_model::{
    document::{Document, Placement},
    manifest::Manifest,
    scope::Hierarchy,
    sync::{Item, Reason, SkipKind},
    time::TimeRange,
};
use autorag_sandbox::{Crash, Delivery, Sink, Stop};
use autorag_store::{Draft, Incoming, StoreError, Writer};
use parking_lot::Mutex;

use super::{
    extraction_queue::ExtractionQueue,
    state::{Extent, Fraction, RefreshState, Tally},
};
use crate::refresh::{
    outcome::Round,
    state::{Job, Purpose},
};

/// The sink of one call.
pub(super) struct StoreSink {
    pub this: Weak<Self>,
    /// The documents that wait for the text of their files.
    pub extraction_queue: Arc<ExtractionQueue>,
    pub run: Arc<RefreshState>,
    pub partition: String,
    pub round: Round,
    pub draft: Mutex<Draft>,
    pub tally: Mutex<Tally>,
    pub fraction: Arc<Fraction>,
    /// The [`folder_scopes`](Self::folder_scopes), once they are known.
    pub folders: Mutex<Option<Vec<Hierarchy>>>,
    /// The items that have crashed earlier calls of this sync.
    pub poisoned: HashMap<String, Crash>,
}

impl StoreSink {
    fn manifest(&self) -> &Manifest {
        self.run.job.connector.manifest()
    }

    pub(super) fn write<T>(
        &self,
        operation: impl FnOnce(&mut Writer, &mut Draft) -> Result<T, StoreError>,
    ) -> Result<T, Stop> {
        if self.run.interrupted.load(Relaxed) {
            return Err(Stop);
        }
        self.run.write(|writer| operation(writer, &mut self.draft.lock()))
    }

    /// Whether `maxDocuments` lets this document in.
    pub(super) fn has_room(&self, writer: &mut Writer, id: &str) -> Result<bool, StoreError> {
        let cap = self.run.job.instance.config.connector.get("maxDocuments").and_then(|cap| cap.as_u64());
        Ok(cap.is_none_or(|cap| writer.document_count() < cap) || writer.contains(id)?)
    }

    pub(super) fn turn_away(&self) {
        self.tally.lock().capped = true;
        self.skip(SkipKind::Unread, Reason::MaxDocuments.key(), 1);
    }

    /// Stores a document that has all of its text.
    pub(super) fn store(&self, mut document: Document, version: String) -> Result<(), Stop> {
        let Job { instance, observer, .. } = &self.run.job;
        document.placement = document.placement.with_scopes(&self.folder_scopes(None)?);
        let incoming = Incoming::new(document, version);
        if let Some(document) = incoming.document() {
            observer.delivered(instance.key(), &self.partition, document);
        }
        let is_stored = self.write(|writer, draft| {
            if self.has_room(writer, incoming.id())? { writer.put(draft, incoming).map(|()| true) } else { Ok(false) }
        })?;
        if !is_stored {
            self.turn_away();
        }
        Ok(())
    }

    fn count(&self, kind: SkipKind, extent: Extent, reason: &str, count: u64) {
        if count > 0 {
            let reason = if self.manifest().hint(reason).is_some() { reason } else { "" };
            let mut tally = self.tally.lock();
            let total = tally.skips.entry((kind, extent, reason.to_owned())).or_default();
            *total = total.saturating_add(count);
        }
    }

    /// A probe has seen enough once the connector has something to deliver.
    fn end_a_probe(&self) -> Result<(), Stop> {
        if self.run.purpose == Purpose::Probe { Err(Stop) } else { Ok(()) }
    }
}

impl Sink for StoreSink {
    fn put(&self, documents: Vec<Delivery>) -> Result<(), Stop> {
        self.end_a_probe()?;
        self.run.delivered.fetch_add(documents.len() as u64, Relaxed);
        for delivery in documents {
            self.extraction_queue.settle_any_of([delivery.document.description.id.as_str()])?;
            if delivery.blobs().next().is_some() {
                self.put_with_files(delivery)?;
            } else {
                self.store(delivery.document, delivery.version)?;
            }
        }
        Ok(())
    }

    fn may_grow(&self) -> bool {
        self.run.purpose == Purpose::Probe || self.run.disk_quota.is_left()
    }

    fn wanted(&self, name: &str, media_type: &str, size: Option<u64>, start: &[u8]) -> bool {
        let Job { extractors, grant, .. } = &self.run.job;
        size.is_none_or(|size| size <= grant.limits().file_bytes as u64)
            && extractors.as_ref().is_some_and(|extractors| extractors.may_read(name, media_type, start))
    }

    fn replace(&self, ids: &[String], placement: Option<&Placement>) -> Result<(), Stop> {
        self.extraction_queue.settle_any_of(ids.iter().map(String::as_str))?;
        let folders = self.folder_scopes(None)?;
        let placement = placement.map(|placement| placement.clone().with_scopes(&folders));
        self.write(|writer, draft| writer.replace(draft, ids, placement.as_ref()))
    }

    fn changed(&self, items: &[Item]) -> Result<Vec<bool>, Stop> {
        if !items.is_empty() {
            self.end_a_probe()?;
        }
        self.extraction_queue.settle_any_of(items.iter().map(|item| item.id.as_str()))?;
        self.write(|writer, draft| writer.changed(draft, items))
    }

    fn begin_listing(&self, range: TimeRange) -> Result<(), Stop> {
        self.extraction_queue.settle()?;
        self.write(|writer, draft| {
            writer.begin_listing(draft, range);
            Ok(())
        })
    }

    fn end_listing(&self) -> Result<bool, Stop> {
        self.extraction_queue.settle()?;
        let is_only_copy = self.run.is_only_copy(&self.partition);
        self.write(|writer, draft| {
            // The source has forgotten the oldest, so only a listing of recent times shows what was deleted.
            if is_only_copy && draft.listing_range().is_some_and(|range| range.start.is_none()) {
                draft.abandon_listing();
                return Ok(true);
            }
            writer.end_listing(draft)
        })
    }

    fn unlisted(&self) -> Result<Vec<String>, Stop> {
        self.extraction_queue.settle()?;
        self.write(|writer, draft| writer.unlisted(draft))
    }

    fn stored(&self, range: TimeRange) -> Result<Vec<Item>, Stop> {
        self.extraction_queue.settle()?;
        self.write(|writer, draft| writer.stored(draft, range))
    }

    fn checkpoint(&self, cursor: String) -> Result<(), Stop> {
        self.extraction_queue.settle()?;
        let mut tally = self.tally.lock();
        if tally.capped {
            return Ok(());
        }
        tally.saved_skips = tally.skips.clone();
        self.write(|writer, draft| {
            draft.cursor = Some(cursor);
            writer.checkpoint(draft)
        })?;
        if self.run.job.observer.checkpoint(self.run.job.instance.key()).is_break() {
            self.run.interrupted.store(true, Relaxed);
            self.run.halted.store(true, Relaxed);
            return Err(Stop);
        }
        Ok(())
    }

    fn should_pause(&self) -> bool {
        let mut tally = self.tally.lock();
        // Each turn gets one step, however late it is.
        let has_had_a_step = std::mem::replace(&mut tally.has_asked_to_pause, true);
        if self.round == Round::News || self.run.budget.is_spent() && has_had_a_step {
            tally.paused_in = Some(self.round);
        }
        tally.paused_in.is_some()
    }

    fn is_cancelled(&self) -> bool {
        if self.run.job.observer.is_cancelled(self.run.job.instance.key()) {
            self.run.interrupted.store(true, Relaxed);
            self.run.halted.store(true, Relaxed);
        }
        self.run.interrupted.load(Relaxed)
    }

    fn may_attempt(&self, item: &str) -> bool {
        let reason = match self.poisoned.get(item) {
            None => return true,
            Some(Crash::Memory) => Reason::ItemMemory,
            Some(Crash::Stall) => Reason::ItemStall,
            Some(_) => Reason::Crashed,
        };
        self.skip(SkipKind::Unread, reason.key(), 1);
        false
    }

    fn state(&self, key: &str) -> Option<Vec<u8>> {
        self.run.writer.lock().state(&self.draft.lock(), key)
    }

    fn state_of(&self, partition: &str, key: &str) -> Option<Vec<u8>> {
        self.run.writer.lock().state_of(partition, key)
    }

    fn set_state(&self, key: String, value: Option<Vec<u8>>) {
        self.draft.lock().set_state(key, value);
    }

    fn state_keys(&self, prefix: &str) -> Vec<String> {
        self.run.writer.lock().state_keys(&self.draft.lock(), prefix)
    }

    fn release(&self, partitions: Vec<String>) {
        self.run.released.lock().extend(partitions);
    }

    fn mark_unfinished(&self) {
        self.tally.lock().is_unfinished = true;
    }

    fn purged(&self, ids: &[String]) -> Result<Vec<bool>, Stop> {
        self.write(|writer, _| ids.iter().map(|id| writer.is_purged(id)).collect())
    }

    fn content(&self, id: &str) -> Option<Vec<u8>> {
        self.run.writer.lock().content(&self.draft.lock(), id)
    }

    fn set_content(&self, id: &str, value: Option<Vec<u8>>) -> Result<(), Stop> {
        self.write(|writer, draft| writer.set_content(draft, id, value))
    }

    fn skip(&self, kind: SkipKind, reason: &str, count: u64) {
        self.count(kind, Extent::Whole, reason, count);
    }

    fn skip_part(&self, kind: SkipKind, reason: &str, count: u64) {
        self.count(kind, Extent::Part, reason, count);
    }

    fn opened(&self, path: &Path) -> Result<(), Stop> {
        self.folder_scopes(Some(path)).map(drop)
    }

    fn files_changed(&self) {
        self.tally.lock().was_disturbed = true;
    }

    fn progress(&self, done: u64, total: Option<u64>) {
        if let Some(total) = total.filter(|total| *total > 0) {
            self.fraction.set(done as f64 / total as f64);
        }
    }

    fn time_left(&self, duration: Duration) {
        let mut tally = self.tally.lock();
        tally.time_left = duration;
        // The estimates of paused partitions are added up first.
        if tally.paused_in.is_none() {
            self.run.job.observer.time_left(self.run.job.instance.key(), duration);
        }
    }

    fn waiting(&self, duration: Duration) {
        let mut until = self.run.waiting_until.lock();
        *until = (*until).max(Instant::now().checked_add(duration));
        if duration >= Duration::from_secs(5) {
            self.run.log(&format!("waiting {} s, as the service asks", duration.as_secs()));
        }
    }

    fn log(&self, line: &str) {
        self.run.log(line);
    }

    fn refused(&self, attempt: &str) {
        const MAX_DESCRIBED: u64 = 100;
        if self.run.refusals.fetch_add(1, Relaxed) < MAX_DESCRIBED {
            self.run.job.observer.refused(self.run.job.instance.key(), attempt);
        }
    }
}
