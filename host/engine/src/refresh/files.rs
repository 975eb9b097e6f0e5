//! Documents with files: their way to the store, and what the receipt says of the files that gave no text.

use std::sync::Arc;

use autorag_model::{
    access::InstanceAccess,
    file::{Blob, Problem},
    text::counted,
};
use autorag_sandbox::{Delivery, Sink, Stop};
use autorag_store::{Snapshot, StoreError, Withheld};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    job::{Job, Purpose},
    sink::{Run, StoreSink},
};
use crate::extract::{Extractors, Terms, assemble};

/// How many of an instance's stored files and attachments have one problem.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct FileCount {
    /// Why text is missing.
    pub reason: Problem,
    /// Whether the rest of these files gave text.
    pub partial: bool,
    /// How many files.
    pub count: u64,
}

impl FileCount {
    /// The counts come from the store, so a refresh that reads nothing new still says what is missing.
    pub(crate) fn of(snapshot: &Snapshot, access: Option<&InstanceAccess>) -> Result<Vec<Self>, StoreError> {
        let counts = snapshot.file_problems(access)?.into_iter();
        Ok(counts.map(|(reason, partial, count)| Self { reason, partial, count }).collect())
    }

    /// Whether a higher limit would get the text. Nothing on this side mends a damaged attachment or opens a locked one.
    pub(crate) fn is_curable(&self) -> bool {
        matches!(self.reason, Problem::TooLarge | Problem::TimedOut | Problem::OutOfMemory)
    }

    pub(super) fn message(&self) -> String {
        let why = match self.reason {
            Problem::Secret if self.partial => {
                let (documents, label) = (counted(self.count, "document"), self.reason.label());
                return format!("keys or tokens were blanked in {documents} (search for label:{label})");
            }
            Problem::Secret => "a key, a credential file or a backup",
            Problem::Unsupported => "unsupported format, such as an image or an archive",
            Problem::NoText => "scanned or blank, and there is no OCR",
            Problem::Encrypted => "encrypted or protected; save a copy without the password",
            Problem::Damaged => "truncated or damaged; restore or download again",
            Problem::TooLarge => "too large for limits.fileMb, limits.documentMb or the extractor's own limits",
            Problem::TimedOut => "the extractor took too long; raise limits.extractSeconds",
            Problem::OutOfMemory => "the extractor ran out of memory; raise limits.extractMemoryMb",
            Problem::Crashed => "the extractor crashed; refresh --force --verbose says how",
            _ => "see docs/documents.md",
        };
        let what = if self.partial { "read only in part" } else { "found by name only" };
        format!("{} {what}: {why} (search for label:{})", counted(self.count, "file"), self.reason.label())
    }
}

impl Run {
    /// Names every stored key and credential file, also those that this refresh did not read again.
    pub(super) fn log_secret_files(&self) {
        for id in self.write(|writer| writer.withheld_ids(Withheld::Secret)).unwrap_or_default() {
            self.log(&format!("left out as a key, a credential file or a backup: {id}"));
        }
    }
}

impl StoreSink {
    /// Stores the document, at once if none of its files is for an extractor and else by way of the backlog.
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
        let ticket = self.backlog.enter(id, delivery.blobs().map(|file| file.bytes.len()).sum());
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
