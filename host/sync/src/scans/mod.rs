//! OCR, which follows a refresh and so never holds up keyword search.
//!
//! The stores list what waits, as files with [`Problem::NeedsOcr`]. Their text is saved every few seconds, so stopping
//! loses only the files that are being read.

mod pass;
mod spool;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use autorag_model::{
    config::ConfigError,
    diagnostic::{Code, Diagnostic, Severity},
    file::Problem,
    scope::InstanceKey,
};
use autorag_store::StoreError;
use autorag_workspace::{FileCount, Instance};
use serde::Serialize;
pub(crate) use spool::Spool;

use self::pass::Pass;
use crate::{
    extract::{Extractors, Tesseract},
    indexer::Indexer,
    refresh::{Observer, Receipt},
};

/// Whose scans to read, and for how long.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct OcrOptions {
    /// `SKILL` or `SKILL/INSTANCE`. With none, every instance.
    pub only: Vec<String>,
    /// Begin no further document after this long.
    pub time: Option<Duration>,
}

/// What OCR did.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct OcrReceipt {
    /// The documents whose scans and images were read or passed over in this run.
    pub documents: u64,
    /// How long it took.
    pub took_ms: u64,
    /// What kept it from others.
    pub diagnostics: Vec<Diagnostic>,
    /// What is unread now, in each instance that has changed.
    #[serde(skip)]
    unread: Vec<Unread>,
}

/// An instance's files without text, and what a receipt says of them.
#[derive(Clone, Debug)]
struct Unread {
    key: InstanceKey,
    counts: Vec<FileCount>,
    diagnostics: Vec<Diagnostic>,
}

impl Unread {
    /// Brings a refresh's findings up to date.
    fn update(&self, diagnostics: &mut Vec<Diagnostic>, complete: &mut bool) {
        diagnostics.retain(|diagnostic| !FileCount::is_subject_of(diagnostic));
        diagnostics.extend_from_slice(&self.diagnostics);
        *complete &= !self.counts.iter().any(FileCount::is_curable);
    }
}

impl Receipt {
    /// Adds what [`Indexer::read_scans`] did after this refresh, and counts the unread files anew.
    pub fn add_ocr(&mut self, ocr: OcrReceipt) {
        for unread in &ocr.unread {
            for instance in self.datasources.iter_mut().filter(|instance| instance.key == unread.key) {
                unread.update(&mut instance.diagnostics, &mut instance.complete);
                instance.unread_files.clone_from(&unread.counts);
            }
        }
        self.ocr = Some(ocr);
    }
}

impl Indexer {
    /// Reads the scans and images that wait in the selected instances, at the lowest priority on Linux.
    /// `None` if none waits, or Tesseract is not installed.
    pub fn read_scans(
        &self,
        options: &OcrOptions,
        observer: Arc<dyn Observer>,
    ) -> Result<Option<OcrReceipt>, ConfigError> {
        let Some(tesseract) = Tesseract::find() else { return Ok(None) };
        let (began, mut receipt) = (Instant::now(), OcrReceipt::default());
        let deadline = options.time.and_then(|time| began.checked_add(time));
        for instance in self.workspace.select_stored(&options.only)? {
            // A refresh has told of a store that cannot be read.
            let Ok(Some(snapshot)) = instance.store.snapshot() else { continue };
            let mut waiting = snapshot.descriptions_with(Problem::NeedsOcr).unwrap_or_default();
            if waiting.is_empty() || observer.is_cancelled(instance.key()) {
                continue;
            }
            waiting.sort_by_key(|description| std::cmp::Reverse(description.date()));
            let extractors = tesseract
                .languages()
                .map_err(str::to_owned)
                .and_then(|_| Extractors::load(&self.workspace.config, &self.catalog));
            match extractors {
                Ok(extractors) => {
                    let pass = Pass::new(self, instance, snapshot, &extractors, &observer);
                    pass.run(&waiting, deadline, &mut receipt)
                        .unwrap_or_else(|error| receipt.store_failed(instance, &error));
                }
                Err(why) => receipt.warn(instance, &format!("no scan was read: {why}")),
            }
        }
        receipt.took_ms = began.elapsed().as_millis() as u64;
        Ok(Some(receipt).filter(|receipt| receipt.documents > 0 || !receipt.diagnostics.is_empty()))
    }
}

impl OcrReceipt {
    fn warn(&mut self, instance: &Instance, message: &str) {
        self.diagnostics.push(instance.diagnostic(Code::DatasourceIndexFailed, Severity::Warning, message));
    }

    fn store_failed(&mut self, instance: &Instance, error: &StoreError) {
        if error.is_busy() {
            let message = "another process is writing the store, so OCR goes on after the next refresh";
            self.diagnostics.push(instance.diagnostic(Code::DatasourceSkipped, Severity::Info, message));
        } else {
            self.diagnostics.push(instance.store_failure(error));
        }
    }
}
