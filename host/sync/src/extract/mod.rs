//! The one path from a file's bytes to its text, whichever connector delivered it.
//!
//! The extractors are chosen by their manifests, so a built-in one is compiled only when a file is given to it. What
//! comes of a file is kept under a key, a hash of its bytes and of those extractors: in the store beside its text, and
//! in memory for the time until the next commit. A file that holds others is opened each time, and they are kept each
//! under its own key.

mod assemble;
mod choice;
mod ocr;
mod recent;
mod registry;
mod stored;
mod tesseract;
mod text_detection;
mod tree;

use std::{path::PathBuf, sync::Arc};

pub(crate) use assemble::{assemble, is_attached, replace_files};
use autorag_model::{
    config::Config,
    file::{Blob, Extracted, Problem},
    manifest::START_BYTES,
};
use autorag_sandbox::{Budget, Cancellation, Detector, InnerFile, Limits, Reading, Stop};
use autorag_store::{Store, secrets};
pub(crate) use registry::check_names;
use sha2::{Digest, Sha256};
pub(crate) use stored::StoredFiles;
pub(crate) use tesseract::Tesseract;
pub(crate) use tree::{Tree, digest};

use self::{choice::FileSignature, recent::RecentExtractions, registry::Member};
use crate::{catalog::Catalog, scans::Spool, workers::Workers};

/// The extractors of one refresh, which all of its instances share.
pub(crate) struct Extractors {
    members: Vec<Member>,
    catalog: Arc<Catalog>,
    recent: RecentExtractions,
    tesseract: Option<Tesseract>,
    data_folder: PathBuf,
}

/// What came of one file.
#[derive(Debug)]
pub(crate) struct Outcome {
    pub extracted: Extracted,
    /// There is none if no extractor had to run, or if the same bytes may give something else another time.
    pub key: Option<String>,
    /// Whether OCR has been through it.
    is_recognized: bool,
}

impl Outcome {
    fn new(extracted: Extracted, key: Option<String>) -> Self {
        Self { extracted, key, is_recognized: false }
    }

    fn is_scan(&self) -> bool {
        self.is_recognized || self.extracted.outline.problem == Some(Problem::NeedsOcr)
    }
}

impl From<Problem> for Outcome {
    fn from(problem: Problem) -> Self {
        Self::new(problem.into(), None)
    }
}

/// What reading a file depends on, beside the file.
pub(crate) struct Terms<'a> {
    pub limits: Limits,
    /// What the last commit of the instance's store holds under a key.
    pub stored: &'a dyn Fn(&str) -> Result<Option<Extracted>, Stop>,
    /// Whether to try again what the sandbox once cut short, which a busy machine may have caused.
    pub retries: bool,
    /// Whether scans are read now, or left for later.
    pub recognizes: bool,
    /// What knows mail and chat, in an instance that keeps those apart from its files.
    pub detector: Option<&'a Detector>,
    pub is_cancelled: Cancellation,
    pub log: &'a dyn Fn(&str),
}

impl Extractors {
    /// The `Err` is fit for a diagnostic.
    pub(crate) fn load(config: &Config, catalog: &Arc<Catalog>) -> Result<Arc<Self>, String> {
        Ok(Arc::new(Self {
            members: registry::read(config, catalog)?,
            catalog: Arc::clone(catalog),
            recent: RecentExtractions::default(),
            tesseract: Tesseract::find(),
            data_folder: config.data_folder(),
        }))
    }

    pub(crate) fn has_ocr(&self) -> bool {
        self.tesseract.is_some()
    }

    pub(crate) fn spool(&self, store: &Store) -> Spool {
        Spool::of(&self.data_folder, store)
    }

    pub(crate) fn workers(&self) -> &Workers {
        &self.catalog.workers
    }

    /// All that decides which text files yield.
    pub(crate) fn fingerprint(&self, limits: Limits) -> String {
        let identities: Vec<&str> = self.members.iter().map(|member| member.identity.as_str()).collect();
        format!("{identities:?} {} {}", limits.file_bytes, describe(limits))
    }

    /// Whether any extractor might read a file. With no `start`, its name and media type are believed.
    pub(crate) fn may_read(&self, name: &str, media_type: &str, start: &[u8]) -> bool {
        let clues = FileSignature::new(name, media_type, start);
        if clues.is_picture(&self.members) {
            // One without a name is part of a mail's layout.
            return self.has_ocr() && !name.is_empty();
        }
        self.members.iter().any(|member| clues.fit(&member.manifest.accepts).is_some())
    }

    /// Why a file gives no text, if that is plain without running an extractor.
    pub(crate) fn rule_out(&self, file: &Blob, limits: Limits) -> Option<Problem> {
        let may_read = |start| self.may_read(&file.name, &file.media_type, start);
        if file.whole && file.bytes.is_empty() {
            Some(Problem::NoText)
        } else if !may_read(&file.bytes) {
            let is_picture = FileSignature::new(&file.name, &file.media_type, &file.bytes).is_picture(&self.members);
            Some(if is_picture && !file.name.is_empty() { Problem::NeedsOcr } else { Problem::Unsupported })
        } else if !file.whole || file.bytes.len() > limits.file_bytes {
            let start = String::from_utf8_lossy(&file.bytes[..file.bytes.len().min(START_BYTES)]);
            if secrets::is_credential_file(&file.name, &start) {
                return Some(Problem::Secret);
            }
            // A program's package starts like a docx, and no higher limit would make it one.
            Some(if may_read(&[]) { Problem::TooLarge } else { Problem::Unsupported })
        } else {
            None
        }
    }

    /// Reads a file, unless the same bytes have been read before, and gives the files within it.
    fn read(
        &self,
        file: &Blob,
        terms: &Terms<'_>,
        budget: &mut Budget,
        is_inner: bool,
    ) -> Result<(Arc<Outcome>, Vec<InnerFile>), Stop> {
        if let Some(problem) = self.rule_out(file, terms.limits) {
            return Ok((Arc::new(problem.into()), Vec::new()));
        }
        let clues = FileSignature::new(&file.name, &file.media_type, &file.bytes);
        let candidates = clues.rank(&self.members);
        let key = key_of(file, &clues, &candidates);
        let key_within_limits = hash([key.as_bytes(), describe(terms.limits).as_bytes()]);
        let mut inner_files = Vec::new();
        let outcome = self.recent.get_or_make(&key_within_limits, || {
            for key in [&key].into_iter().chain((!terms.retries).then_some(&key_within_limits)) {
                if let Some(extracted) = (terms.stored)(key)? {
                    return Ok(Outcome::new(extracted, Some(key.clone())));
                }
            }
            let (Reading { mut extracted, is_cut_short, files, scans, .. }, _) =
                self.run(&candidates, file, terms, budget)?;
            // An inner file has only what the others have left of the budget.
            let was_crowded =
                is_inner && matches!(extracted.outline.problem, Some(Problem::TooLarge | Problem::TimedOut));
            let key = (files.is_empty() && !was_crowded)
                .then(|| if is_cut_short { &key_within_limits } else { &key }.clone());
            if !scans.is_empty() {
                extracted.outline.problem = Some(Problem::NeedsOcr);
            }
            inner_files = files;
            Ok(Outcome::new(extracted, key))
        })?;
        let recognized = if outcome.is_scan() { self.recognize(file, &key, &candidates, terms)? } else { None };
        Ok((recognized.unwrap_or(outcome), inner_files))
    }

    /// What a file with scans says after OCR, if that has been done or is to be done now.
    fn recognize(
        &self,
        file: &Blob,
        key: &str,
        candidates: &[&Member],
        terms: &Terms<'_>,
    ) -> Result<Option<Arc<Outcome>>, Stop> {
        let Some((tesseract, Ok(languages))) = self.tesseract.as_ref().map(|it| (it, it.languages())) else {
            return Ok(None);
        };
        let key = hash([key.as_bytes(), languages.as_bytes()]);
        let outcome =
            |extracted, has_key: bool| Outcome { extracted, key: has_key.then(|| key.clone()), is_recognized: true };
        if let Some(extracted) = (terms.stored)(&key)? {
            return Ok(Some(Arc::new(outcome(extracted, true))));
        }
        let read = || {
            let (mut reading, member) = self.run(candidates, file, terms, &mut Budget::of(terms.limits))?;
            if let Some(Ok(extractor)) = member.map(|member| member.extractor(&self.catalog)) {
                reading = ocr::complete(reading, file, &extractor, tesseract, terms)?;
            }
            Ok(outcome(reading.extracted, !reading.is_cut_short))
        };
        terms.recognizes.then(|| self.recent.get_or_make(&key, read)).transpose()
    }

    /// The reading of the first candidate that knows the format, and that candidate.
    fn run<'m>(
        &self,
        candidates: &[&'m Member],
        file: &Blob,
        terms: &Terms<'_>,
        budget: &mut Budget,
    ) -> Result<(Reading, Option<&'m Member>), Stop> {
        let mut last = Reading::cut_short(Problem::Unsupported, "");
        for member in candidates {
            last = match member.extractor(&self.catalog) {
                Ok(extractor) => extractor.extract(file, terms.limits, budget, Arc::clone(&terms.is_cancelled))?,
                Err(error) => Reading::cut_short(Problem::Crashed, &error.to_string()),
            };
            let Extracted { text, outline } = &last.extracted;
            let trouble = outline.problem.map(|problem| format!("; {} {}", problem.key(), last.detail));
            let (size, trouble) = (text.len(), trouble.unwrap_or_default());
            (terms.log)(format!("{:.200}: {} read {size} bytes of text{trouble}", file.name, member.name).trim_end());
            let has_found = !text.is_empty() || !last.files.is_empty() || !last.scans.is_empty();
            if has_found || outline.problem != Some(Problem::Unsupported) {
                return Ok((last, Some(member)));
            }
        }
        Ok((last, None))
    }
}

fn describe(limits: Limits) -> String {
    format!("{} {} {}", limits.extract_memory_bytes, limits.extract_time.as_secs(), limits.document_bytes)
}

/// Where there is no signature to go by, the name and the media type can change the text, as `.csv` and `charset` do.
fn key_of(file: &Blob, clues: &FileSignature<'_>, candidates: &[&Member]) -> String {
    let has_signature = candidates.iter().any(|member| member.manifest.accepts.has_signature(&file.bytes));
    let hints = if has_signature { ["", ""] } else { [clues.extension(), file.media_type.as_str()] };
    let identities = candidates.iter().map(|member| member.identity.as_bytes());
    hash([file.bytes.as_slice()].into_iter().chain(hints.map(str::as_bytes)).chain(identities))
}

/// A cryptographic hash, or anyone who can send mail could choose the text of someone else's file.
fn hash<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    format!("{:.40x}", hasher.finalize())
}
