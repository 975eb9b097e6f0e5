//! The stored files that gave no text, or only some.

use autorag_model::{
    access::InstanceAccess,
    diagnostic::{Code, Diagnostic, Severity},
    file::Problem,
    text::counted,
};
use autorag_store::{Snapshot, StoreError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Instance;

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
    pub fn of(snapshot: &Snapshot, access: Option<&InstanceAccess>) -> Result<Vec<Self>, StoreError> {
        let counts = snapshot.file_problems(access)?.into_iter();
        Ok(counts.map(|(reason, partial, count)| Self { reason, partial, count }).collect())
    }

    /// Whether a higher limit would get the text. Nothing on this side mends a damaged attachment or opens a locked one.
    pub fn is_curable(&self) -> bool {
        matches!(self.reason, Problem::TooLarge | Problem::TimedOut | Problem::OutOfMemory)
    }

    /// Their line of a receipt.
    pub fn diagnostic(&self, instance: &Instance) -> Diagnostic {
        // A photo has no text to miss, a scan only waits, and a secret or mail is left out on purpose.
        let (code, severity) = match self.reason {
            Problem::Unsupported | Problem::NoText | Problem::NeedsOcr | Problem::Secret | Problem::Personal => {
                (Code::DatasourceSkipped, Severity::Info)
            }
            _ => (Code::DatasourceIndexFailed, Severity::Warning),
        };
        instance.diagnostic(code, severity, self.message()).count(self.count)
    }

    /// Whether a line of a receipt is such a [`diagnostic`](Self::diagnostic).
    pub fn is_subject_of(diagnostic: &Diagnostic) -> bool {
        Problem::ALL.iter().any(|problem| diagnostic.message.ends_with(&format!("label:{})", problem.label())))
    }

    /// What a receipt says of them.
    pub fn message(&self) -> String {
        let why = match self.reason {
            Problem::Secret if self.partial => {
                let (documents, label) = (counted(self.count, "document"), self.reason.label());
                return format!("keys or tokens were blanked in {documents} (search for label:{label})");
            }
            Problem::Secret => "a key, a credential file or a backup",
            Problem::Personal => "mail or chat within another file; unpack it, or set separateMailAndChat to false",
            Problem::Unsupported => "unsupported format, such as a video or a program",
            Problem::NoText => "blank, or a picture without words",
            Problem::NeedsOcr => {
                "waiting for OCR, which follows a refresh if Tesseract is installed, as by `apt install tesseract-ocr` \
                 or `brew install tesseract`"
            }
            Problem::Encrypted => "encrypted or protected; save a copy without the password",
            Problem::Damaged => "truncated or damaged; restore or download again",
            Problem::TooLarge => "too large for limits.fileMb, limits.documentMb or the extractor's own limits",
            Problem::TimedOut => "the extractor took too long; raise limits.extractSeconds",
            Problem::OutOfMemory => "the extractor ran out of memory; raise limits.extractMemoryMb",
            Problem::Crashed => "the extractor crashed; refresh --force --verbose says how",
            _ => "see docs/guide/documents.md",
        };
        let what = if self.partial { "read only in part" } else { "found by name only" };
        format!("{} {what}: {why} (search for label:{})", counted(self.count, "file"), self.reason.label())
    }
}
