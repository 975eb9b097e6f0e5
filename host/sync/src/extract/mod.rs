//! The one path from a file's bytes to its text, whichever connector delivered it.
//!
//! The extractors are chosen by their manifests, so a built-in one is compiled only when a file is given to it. What
//! comes of a file is kept under a key, a hash of its bytes and of those extractors: in the store beside its text, and
//! in memory for the time until the next commit.

mod assemble;
mod choice;
mod recent;
mod registry;

use std::sync::Arc;

pub(crate) use assemble::assemble;
use autorag_model::{
    config::Config,
    file::{Blob, Extracted, Problem},
    manifest::START_BYTES,
};
use autorag_sandbox::{Limits, Reading, Sink, Stop};
use autorag_store::secrets;
pub(crate) use registry::check_names;
use sha2::{Digest, Sha256};

use self::{choice::FileSignature, recent::RecentExtractions, registry::Member};
use crate::{catalog::Catalog, workers::Workers};

/// The extractors of one refresh, which all of its instances share.
pub(crate) struct Extractors {
    members: Vec<Member>,
    catalog: Arc<Catalog>,
    recent: RecentExtractions,
}

/// What came of one file.
#[derive(Debug)]
pub(crate) struct Outcome {
    pub extracted: Extracted,
    /// There is none if no extractor had to run.
    pub key: Option<String>,
}

impl From<Problem> for Outcome {
    fn from(problem: Problem) -> Self {
        Self { extracted: problem.into(), key: None }
    }
}

/// What reading a file depends on, beside the file.
pub(crate) struct Terms<'a> {
    pub limits: Limits,
    /// What the last commit of the instance's store holds under a key.
    pub stored: &'a dyn Fn(&str) -> Result<Option<Extracted>, Stop>,
    /// Whether to try again what the sandbox once cut short, which a busy machine may have caused.
    pub retries: bool,
    /// It gets the log, and may cancel.
    pub caller: Arc<dyn Sink>,
}

impl Extractors {
    /// The `Err` is fit for a diagnostic.
    pub(crate) fn load(config: &Config, catalog: &Arc<Catalog>) -> Result<Arc<Self>, String> {
        let members = registry::read(config, catalog)?;
        Ok(Arc::new(Self { members, catalog: Arc::clone(catalog), recent: RecentExtractions::default() }))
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
        self.members.iter().any(|member| clues.fit(&member.manifest.accepts).is_some())
    }

    /// Why a file gives no text, if that is plain without running an extractor.
    pub(crate) fn rule_out(&self, file: &Blob, limits: Limits) -> Option<Problem> {
        let may_read = |start| self.may_read(&file.name, &file.media_type, start);
        if file.whole && file.bytes.is_empty() {
            Some(Problem::NoText)
        } else if !may_read(&file.bytes) {
            Some(Problem::Unsupported)
        } else if !file.whole || file.bytes.len() > limits.file_bytes {
            let start = String::from_utf8_lossy(&file.bytes[..file.bytes.len().min(START_BYTES)]);
            if secrets::is_credential_file(&file.name, &start) {
                return Some(Problem::Secret);
            }
            // A backup starts like a docx, and no higher limit would make it one.
            Some(if may_read(&[]) { Problem::TooLarge } else { Problem::Unsupported })
        } else {
            None
        }
    }

    /// Reads a file, unless the same bytes have been read before. Call it on one of the `workers`.
    pub(crate) fn read(&self, file: &Blob, terms: &Terms<'_>) -> Result<Arc<Outcome>, Stop> {
        if let Some(problem) = self.rule_out(file, terms.limits) {
            return Ok(Arc::new(problem.into()));
        }
        let clues = FileSignature::new(&file.name, &file.media_type, &file.bytes);
        let candidates = clues.rank(&self.members);
        let key = key_of(file, &clues, &candidates);
        let key_within_limits = hash([key.as_bytes(), describe(terms.limits).as_bytes()]);
        self.recent.get_or_make(&key_within_limits, || {
            for key in [&key].into_iter().chain((!terms.retries).then_some(&key_within_limits)) {
                if let Some(extracted) = (terms.stored)(key)? {
                    return Ok(Outcome { extracted, key: Some(key.clone()) });
                }
            }
            let Reading { extracted, is_cut_short, .. } = self.run(&candidates, file, terms)?;
            Ok(Outcome { extracted, key: Some(if is_cut_short { key_within_limits.clone() } else { key }) })
        })
    }

    /// The reading of the first candidate that knows the format.
    fn run(&self, candidates: &[&Member], file: &Blob, terms: &Terms<'_>) -> Result<Reading, Stop> {
        let mut last = Reading::cut_short(Problem::Unsupported, "");
        for member in candidates {
            last = match member.extractor(&self.catalog) {
                Ok(extractor) => extractor.extract(file, terms.limits, Arc::clone(&terms.caller))?,
                Err(error) => Reading::cut_short(Problem::Crashed, &error.to_string()),
            };
            let Extracted { text, outline } = &last.extracted;
            let trouble = outline.problem.map(|problem| format!("; {} {}", problem.key(), last.detail));
            let (size, trouble) = (text.len(), trouble.unwrap_or_default());
            terms
                .caller
                .log(format!("{:.200}: {} read {size} bytes of text{trouble}", file.name, member.name).trim_end());
            if !text.is_empty() || outline.problem != Some(Problem::Unsupported) {
                break;
            }
        }
        Ok(last)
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
