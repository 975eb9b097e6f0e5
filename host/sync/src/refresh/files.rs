//! Documents with files, whose text is extracted on their way to the store.

use std::sync::Arc;

use autorag_model::file::{Blob, Problem};
use autorag_sandbox::{Delivery, Sink, Stop};
use autorag_store::{Snapshot, Store, Withheld};
use autorag_workspace::{FileCount, LastRefresh};

use super::sink::StoreSink;
use crate::{
    extract::{Extractors, StoredFiles, Terms, Tree, assemble},
    refresh::state::{Job, Purpose, RefreshState},
};

impl RefreshState {
    /// Names every stored key and credential file, also those that this refresh did not read again.
    pub(super) fn log_secret_files(&self) {
        for id in self.write(|writer| writer.withheld_ids(Withheld::Secret)).unwrap_or_default() {
            self.log(&format!("left out as a key, a credential file or a backup: {id}"));
        }
    }

    /// Once Tesseract has been installed, the source is read again for the images that were not fetched without it.
    pub(super) fn note_tesseract(&self, store: &Store, status: &mut LastRefresh) {
        let has_ocr = self.job.extractors.as_ref().is_some_and(|extractors| extractors.has_ocr());
        if std::mem::replace(&mut status.lacked_ocr, !has_ocr) && has_ocr {
            let counts = store.snapshot().ok().flatten().and_then(|last| FileCount::of(&last, None).ok());
            status.ocr_rereads += u64::from(counts.iter().flatten().any(|count| count.reason == Problem::NeedsOcr));
        }
    }

    pub(super) fn tidy_spool(&self, last: Option<&Snapshot>) {
        if let Some(spool) = self.spool.as_ref().filter(|_| self.purpose != Purpose::Probe && last.is_some()) {
            let _ = self.write(|_| spool.tidy(last));
        }
    }
}

impl StoreSink {
    /// Stores the document, at once if none of its files is for an extractor and else through the extraction queue.
    pub(super) fn put_with_files(&self, delivery: Delivery) -> Result<(), Stop> {
        let Job { extractors, grant, .. } = &self.run.job;
        let Some(extractors) = extractors else {
            self.refused("a document with files, without needs.extraction");
            return self.store(delivery.document, delivery.version);
        };
        let limits = grant.limits();
        let rule_out = |file: &Blob| extractors.rule_out(file, limits);
        if delivery.blobs().all(|file| rule_out(file).is_some()) {
            let read = |file: &Blob, _| rule_out(file).map(|problem| Tree::unread(file, problem)).ok_or(Stop);
            let (document, version) = assemble(delivery, limits.document_bytes, read)?;
            return self.store(document, version);
        }
        let id = &delivery.document.description.id;
        if !self.write(|writer, _| self.has_room(writer, id))? {
            self.turn_away();
            return Ok(());
        }
        let ticket = self.extraction_queue.enter(id, delivery.blobs().map(|file| file.bytes.len()).sum());
        let (sink, shared) = (self.this.upgrade().ok_or(Stop)?, Arc::clone(extractors));
        extractors.workers().spawn(move || {
            let outcome = sink.extract_and_store(&shared, delivery);
            // The sink holds the store's lock, which must be free once the refresh has returned.
            drop(sink);
            ticket.leave(outcome);
        });
        Ok(())
    }

    fn extract_and_store(self: &Arc<Self>, extractors: &Extractors, delivery: Delivery) -> Result<(), Stop> {
        if self.is_cancelled() {
            return Err(Stop);
        }
        let stored = StoredFiles::new(self.write(|writer, _| writer.committed())?);
        let has_original = delivery.document.description.origin.is_some();
        let is_on_this_disk = has_original && delivery.attachments.is_empty() && !self.run.job.grant.paths().is_empty();
        let spool =
            self.run.spool.as_ref().filter(|spool| extractors.has_ocr() && !is_on_this_disk && !spool.is_full());
        let sink = Arc::clone(self);
        let terms = Terms {
            limits: self.run.job.grant.limits(),
            stored: &|key| stored.get(key).or_else(|error| self.run.write(|_| Err(error))),
            retries: self.run.purpose == Purpose::Refresh { force: true },
            // There is no later chance for a file that can be neither kept nor fetched again.
            recognizes: spool.is_none() && !has_original,
            detector: self.run.job.grant.detector(),
            is_cancelled: Arc::new(move || sink.is_cancelled()),
            log: &|line| self.log(line),
        };
        let read = |file: &Blob, max_text_bytes| {
            let tree = extractors.read_tree(file, max_text_bytes, &terms)?;
            if let Some((spool, digest)) = spool.zip(tree.digest.as_ref()).filter(|_| tree.needs_ocr()) {
                spool.put(digest, file).or_else(|error| self.run.write(|_| Err(error.into())))?;
            }
            Ok(tree)
        };
        let (document, version) = assemble(delivery, terms.limits.document_bytes, read)?;
        self.store(document, version)
    }
}
