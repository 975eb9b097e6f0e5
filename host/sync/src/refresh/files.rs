//! Documents with files, whose text is extracted on their way to the store.

use std::sync::Arc;

use autorag_model::file::Blob;
use autorag_sandbox::{Delivery, Sink, Stop};
use autorag_store::Withheld;

use super::sink::StoreSink;
use crate::{
    extract::{Extractors, Terms, assemble},
    refresh::state::{Job, Purpose, RefreshState},
};

impl RefreshState {
    /// Names every stored key and credential file, also those that this refresh did not read again.
    pub(super) fn log_secret_files(&self) {
        for id in self.write(|writer| writer.withheld_ids(Withheld::Secret)).unwrap_or_default() {
            self.log(&format!("left out as a key, a credential file or a backup: {id}"));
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
            let read = |file: &Blob| rule_out(file).map(|problem| Arc::new(problem.into())).ok_or(Stop);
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
        let committed = self.write(|writer, _| writer.committed())?;
        let stored = |key: &str| {
            let found = committed.as_ref().map_or(Ok(None), |snapshot| snapshot.extracted(key));
            found.or_else(|error| self.run.write(|_| Err(error)))
        };
        let retries = self.run.purpose == Purpose::Refresh { force: true };
        let terms = Terms { limits: self.run.job.grant.limits(), stored: &stored, retries, caller: self.clone() };
        let (document, version) =
            assemble(delivery, terms.limits.document_bytes, |file| extractors.read(file, &terms))?;
        self.store(document, version)
    }
}
