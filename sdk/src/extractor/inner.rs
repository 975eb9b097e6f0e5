//! Files within a file, which the host reads with whichever extractor fits each.

use std::io::Read;

use super::{Extraction, Failure};

/// How much a file may hand over. It is what is left of one budget for the outermost file and all within it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    /// Of all inner files together, unpacked.
    pub bytes: u64,
    /// How many inner files.
    pub files: u32,
}

impl Default for Budget {
    /// What the host starts with under its default limits.
    fn default() -> Self {
        Self { bytes: 256 << 20, files: 10_000 }
    }
}

/// A file within a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct InnerFile {
    /// With its folders in an archive, a `/` apart.
    pub name: String,
    /// Perhaps with parameters, or empty.
    pub media_type: String,
    /// Its bytes, or why they cannot be had.
    pub content: Result<Vec<u8>, Failure>,
}

impl Extraction {
    /// An empty extraction that takes inner files within a [`File`](super::File)'s budget.
    pub fn within(budget: Budget) -> Self {
        Self { budget, ..Self::default() }
    }

    /// What is left for further inner files.
    pub fn budget(&self) -> Budget {
        self.budget
    }

    /// Hands over a file within this one. If it is over the budget or cannot be read, it is listed with that failure.
    pub fn attach(&mut self, name: impl Into<String>, media_type: &str, content: impl Read) {
        let (mut bytes, limit) = (Vec::new(), self.budget.bytes);
        let outcome =
            content.take(if self.budget.files == 0 { 0 } else { limit.saturating_add(1) }).read_to_end(&mut bytes);
        self.budget.bytes = limit.saturating_sub(bytes.len() as u64);
        let content = match outcome {
            _ if bytes.len() as u64 > limit => Err(Failure::too_large("it unpacks to more than the host takes")),
            Ok(_) => Ok(bytes),
            Err(error) => Err(Failure::damaged(error)),
        };
        self.list(InnerFile { name: name.into(), media_type: media_type.to_owned(), content });
    }

    /// Lists a file within this one whose bytes cannot be had, so that it is counted and found by its name.
    pub fn attach_unread(&mut self, name: impl Into<String>, failure: Failure) {
        self.list(InnerFile { name: name.into(), media_type: String::new(), content: Err(failure) });
    }

    /// The files within this one.
    pub fn files(&self) -> &[InnerFile] {
        &self.files
    }

    fn list(&mut self, file: InnerFile) {
        match self.budget.files.checked_sub(1) {
            Some(left) => {
                self.budget.files = left;
                self.files.push(file);
            }
            None => self.lose(Failure::too_large("it holds more files than the host takes")),
        }
    }
}
