//! One instance's OCR. Its store is held only while finished text is saved, so refreshes go on meanwhile.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use autorag_model::{
    details::OriginalRequest,
    document::Description,
    error::ErrorKind,
    file::{Blob, CarriedFile, Problem},
    text::counted,
};
use autorag_sandbox::{Limits, Stop};
use autorag_store::{Snapshot, StoreError, Writer};
use autorag_workspace::{FileCount, Instance};
use parking_lot::Mutex;

use super::{OcrReceipt, Spool, Unread};
use crate::{
    extract::{Extractors, StoredFiles, Terms, Tree, digest, is_attached, replace_files},
    indexer::Indexer,
    refresh::{Observer, log_line, pool},
};

const SAVE_INTERVAL: Duration = Duration::from_secs(5);
/// After so many failures in a row, a source is not asked for further originals.
const MAX_FAILURES: u64 = 5;

pub(super) struct Pass<'a> {
    indexer: &'a Indexer,
    instance: &'a Instance,
    snapshot: Snapshot,
    extractors: &'a Extractors,
    observer: &'a Arc<dyn Observer>,
    spool: Spool,
    /// The documents that are not yet saved, each with what its files say, by their digests.
    finished: Mutex<Vec<(String, HashMap<String, Tree>)>>,
    /// The files whose bytes could not be had.
    missing: AtomicU64,
    failures_in_a_row: AtomicU64,
}

impl<'a> Pass<'a> {
    pub(super) fn new(
        indexer: &'a Indexer,
        instance: &'a Instance,
        snapshot: Snapshot,
        extractors: &'a Extractors,
        observer: &'a Arc<dyn Observer>,
    ) -> Self {
        let (spool, (finished, missing, failures_in_a_row)) = (extractors.spool(&instance.store), Default::default());
        Self { indexer, instance, snapshot, extractors, observer, spool, finished, missing, failures_in_a_row }
    }

    pub(super) fn run(
        &self,
        waiting: &[Description],
        deadline: Option<Instant>,
        receipt: &mut OcrReceipt,
    ) -> Result<(), StoreError> {
        let Some(_lock) = self.spool.lock()? else { return Ok(()) };
        let Instance { store, config, .. } = self.instance;
        let (done, has_failed) = (AtomicU64::new(0), AtomicBool::new(false));
        let work = |description: &Description| {
            let is_late = deadline.is_some_and(|deadline| Instant::now() > deadline);
            if !is_late && !has_failed.load(Relaxed) && !self.observer.is_cancelled(self.instance.key()) {
                autorag_platform::lower_thread_priority();
                // A stop leaves the document waiting.
                let _ = self.read(description);
                done.fetch_add(1, Relaxed);
            }
        };
        let (mut saved, mut saved_at, mut outcome) = (0, Instant::now(), Ok(()));
        let keep_house = || {
            self.observer.reading_scans(self.instance.key(), done.load(Relaxed), waiting.len() as u64);
            if saved_at.elapsed() >= SAVE_INTERVAL && !self.finished.lock().is_empty() {
                match store.writer(config.max_chunk_chars).and_then(|mut writer| self.save(&mut writer)) {
                    Ok(count) => saved += count,
                    Err(error) if error.is_busy() => {}
                    Err(error) => {
                        has_failed.store(true, Relaxed);
                        outcome = Err(error);
                    }
                }
                saved_at = Instant::now();
            }
        };
        pool::map(waiting, crate::workers::thread_count(), work, keep_house);
        receipt.documents += saved;
        outcome?;

        if let missing @ 1.. = self.missing.load(Relaxed) {
            let files = counted(missing, "file");
            receipt
                .warn(self.instance, &format!("OCR could not get {files} from the source again; run refresh --force"));
        }
        if saved > 0 || !self.finished.lock().is_empty() {
            let mut writer = store.wait_for_writer(config.max_chunk_chars)?;
            receipt.documents += self.save(&mut writer)?;
            receipt.unread.extend(self.conclude(&mut writer)?);
        }
        Ok(())
    }

    fn read(&self, description: &Description) -> Result<(), Stop> {
        let (observer, key) = (Arc::clone(self.observer), self.instance.key().clone());
        let stored = StoredFiles::new(Some(self.snapshot.clone()));
        let detector = self.indexer.catalog.detector(self.instance);
        let terms = Terms {
            limits: Limits::of(&self.instance.config),
            stored: &|key| stored.get(key).map_err(|_| Stop),
            retries: false,
            recognizes: true,
            detector: detector.as_deref(),
            is_cancelled: Arc::new(move || observer.is_cancelled(&key)),
            log: &|line| log_line(&**self.observer, self.instance.key(), line),
        };
        let mut trees = HashMap::new();
        for files in description.files.chunk_by(|_, next| next.is_inner()) {
            if files.iter().any(|file| file.outline.problem == Some(Problem::NeedsOcr)) {
                let Some(file) = self.fetch(description, &files[0]) else {
                    self.missing.fetch_add(1, Relaxed);
                    continue;
                };
                trees.insert(digest(&file), self.extractors.read_tree(&file, terms.limits.document_bytes, &terms)?);
            }
        }
        trees.retain(|_, tree| !tree.needs_ocr());
        self.finished.lock().extend((!trees.is_empty()).then(|| (description.id.clone(), trees)));
        Ok(())
    }

    /// The very bytes that the refresh saw, from the spool or else from the source.
    fn fetch(&self, description: &Description, file: &CarriedFile) -> Option<Blob> {
        let wanted = file.digest.as_ref()?;
        let from_source = || {
            let origin = description.origin.as_ref().filter(|_| self.failures_in_a_row.load(Relaxed) < MAX_FAILURES)?;
            let attachment = is_attached(description, &file.name).then_some(file.name.as_str());
            let original =
                self.indexer.original(self.instance, OriginalRequest { id: &description.id, origin, attachment });
            match &original {
                Err(error) if error.kind != ErrorKind::NotFound => drop(self.failures_in_a_row.fetch_add(1, Relaxed)),
                _ => self.failures_in_a_row.store(0, Relaxed),
            }
            original.ok()
        };
        let is_same = |found: &Blob| digest(found) == *wanted;
        self.spool.get(wanted, &file.name).filter(is_same).or_else(|| from_source().filter(is_same))
    }

    fn save(&self, writer: &mut Writer) -> Result<u64, StoreError> {
        let finished = std::mem::take(&mut *self.finished.lock());
        for (id, trees) in &finished {
            writer.amend(id, |document| replace_files(document, trees))?;
        }
        writer.close()?;
        Ok(finished.len() as u64 - writer.left_out().too_large)
    }

    /// Deletes the copies that are done with, and brings the status up to date.
    fn conclude(&self, writer: &mut Writer) -> Result<Option<Unread>, StoreError> {
        let Some(last) = writer.committed()? else { return Ok(None) };
        self.spool.tidy(Some(&last))?;
        let counts = FileCount::of(&last, None)?;
        let diagnostics = counts.iter().map(|count| count.diagnostic(self.instance)).collect();
        let unread = Unread { key: self.instance.key().clone(), counts, diagnostics };
        let mut status = self.instance.last_refresh();
        unread.update(&mut status.diagnostics, &mut status.complete);
        writer.write_status(&status).map(|()| Some(unread))
    }
}
