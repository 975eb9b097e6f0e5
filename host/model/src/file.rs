//! The files that a document is or carries: their bytes, their text, and where in the document that text lies.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Between the name of a file and that of one within it.
pub(crate) const PATH_SEPARATOR: &str = " > ";

/// A file as a connector delivers it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Blob {
    /// Its name, without folders.
    pub name: String,
    /// Perhaps with parameters, or empty.
    pub media_type: String,
    /// Its content, or only the start of that if it is not `whole`.
    pub bytes: Vec<u8>,
    /// False if the host had turned it down.
    pub whole: bool,
}

impl Blob {
    /// Its name as one that every system takes, and that names no other folder.
    pub fn safe_name(&self) -> String {
        let is_reserved =
            |character: char| r#"/\:*?"<>|"#.contains(character) || crate::text::is_unprintable(character);
        let name = self.name.replace(is_reserved, "_");
        let name = name.trim_matches(['.', ' ']);
        // The end has the extension.
        let name = &name[name.ceil_char_boundary(name.len().saturating_sub(200))..];
        if name.is_empty() { "original".to_owned() } else { name.to_owned() }
    }
}

/// Why a file, or a part of one, gave no text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Problem {
    /// No extractor reads its format.
    Unsupported,
    /// It is blank, or a picture without words.
    NoText,
    /// It is a scan or an image that OCR has not read yet.
    NeedsOcr,
    /// It needs a password, or is protected against copying.
    Encrypted,
    /// It is cut off or corrupt.
    Damaged,
    /// It, or what it expands to, is over a limit of size.
    TooLarge,
    /// Its extractor ran out of time.
    TimedOut,
    /// Its extractor ran out of memory.
    OutOfMemory,
    /// Its extractor panicked or trapped.
    Crashed,
    /// It is a key or a credential file, or its document had a key or a token blanked.
    Secret,
    /// It is mail or chat within a file of a folder, whose readers need not be allowed to see that.
    Personal,
}

impl Problem {
    /// All of them.
    pub const ALL: [Self; 11] = {
        use Problem::*;
        [Unsupported, NoText, NeedsOcr, Encrypted, Damaged, TooLarge, TimedOut, OutOfMemory, Crashed, Secret, Personal]
    };

    /// Its name in JSON.
    pub fn key(self) -> &'static str {
        match self {
            Self::Unsupported => "unsupported",
            Self::NoText => "no-text",
            Self::NeedsOcr => "needs-ocr",
            Self::Encrypted => "encrypted",
            Self::Damaged => "damaged",
            Self::TooLarge => "too-large",
            Self::TimedOut => "timed-out",
            Self::OutOfMemory => "out-of-memory",
            Self::Crashed => "crashed",
            Self::Secret => "secret",
            Self::Personal => "personal",
        }
    }

    /// The label that finds the documents with such a file.
    pub fn label(self) -> String {
        format!("file/{}", self.key())
    }
}

/// A part of a file that a hit can point to.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Place {
    /// Counted from 1.
    Page(u32),
    /// Counted from 1.
    Slide(u32),
    /// The name on its tab.
    Sheet(String),
}

/// All that an extractor found in a file, but for the text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Outline {
    /// The title that the file gives itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// Each byte offset in the file's text at which the place changes, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub places: Vec<(usize, Option<Place>)>,
    /// Why there is no text, or why some is missing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<Problem>,
}

/// What came of reading a file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Extracted {
    /// Its text, in NFC.
    pub text: String,
    /// The rest.
    pub outline: Outline,
}

impl Extracted {
    /// Adds a section, after a blank line.
    pub fn push(&mut self, place: Option<Place>, text: &str) {
        self.text.push_str(if self.text.is_empty() { "" } else { "\n\n" });
        if place.as_ref() != self.outline.places.last().and_then(|(_, last)| last.as_ref()) {
            self.outline.places.push((self.text.len(), place));
        }
        self.text.push_str(text);
    }

    /// The text of each place.
    pub fn sections(&self) -> impl Iterator<Item = (Option<Place>, &str)> {
        let starts = std::iter::once((0, None)).chain(self.outline.places.iter().cloned());
        let ends = self.outline.places.iter().map(|(offset, _)| *offset).chain([self.text.len()]);
        starts.zip(ends).filter_map(|((start, place), end)| Some((place, self.text.get(start..end)?.trim_end())))
    }
}

impl From<Problem> for Extracted {
    fn from(problem: Problem) -> Self {
        Self { text: String::new(), outline: Outline { problem: Some(problem), ..Outline::default() } }
    }
}

/// A file that a stored document is or carries, or one within such a file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CarriedFile {
    /// Its name, with its folders if it is in an archive.
    pub name: String,
    /// How many places before it in the document's list the file stands that holds it, or 0 if none does.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub parent: usize,
    /// A hash of its bytes, if it is or holds a scan. It is the same before and after OCR.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// A hash of its bytes and of what read them, by which the same work is not done twice.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// Where its part of the document's text starts, which for an attachment is at the heading with its name.
    pub start: usize,
    /// Where its own text lies in the document's. It is empty if the file gave none.
    pub text: Range<usize>,
    /// Its title, pages and problem.
    pub outline: Outline,
}

fn is_zero(number: &usize) -> bool {
    *number == 0
}

impl CarriedFile {
    /// Whether it lies within another file.
    pub fn is_inner(&self) -> bool {
        self.parent > 0
    }

    /// Its name, without folders.
    pub fn base_name(&self) -> &str {
        self.name.rsplit('/').next().filter(|_| self.is_inner()).unwrap_or(&self.name)
    }

    /// The offsets in the document's text at which a location starts.
    pub(crate) fn breaks(&self) -> impl Iterator<Item = usize> {
        let later = self.outline.places.iter().filter(|(offset, _)| *offset > 0);
        let first = (!self.text.is_empty()).then_some(self.start);
        first.into_iter().chain(later.map(|(offset, _)| self.text.start + offset))
    }

    /// `path` has the names of the files that hold it, outermost first, and then its own.
    pub(crate) fn location_at(&self, path: &[&str], offset: usize) -> Location {
        let (places, offset) = (&self.outline.places, offset.saturating_sub(self.text.start));
        let begun = &places[..places.partition_point(|(start, _)| *start <= offset)];
        Location::new(path, begun.last().and_then(|(_, place)| place.as_ref()))
    }
}

/// Where in a file, or in which attachment, a piece of text is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(rename = "FileLocation")]
#[non_exhaustive]
pub struct Location {
    /// The name of the file or attachment.
    pub file: String,
    /// If the text is from a file within that one, the name of each file on the way there.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inner: Vec<String>,
    /// The page, counted from 1 whatever is printed on it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page: Option<u32>,
    /// The slide, counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slide: Option<u32>,
    /// The sheet's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sheet: Option<String>,
    /// All of that as one would cite it: `papers.zip > report.pdf, page 12`.
    pub label: String,
}

impl Location {
    fn new(path: &[&str], place: Option<&Place>) -> Self {
        let (file, mut names) = (path.join(PATH_SEPARATOR), path.iter().map(|name| (*name).to_owned()));
        let outermost = names.next().unwrap_or_default();
        let whole =
            Self { file: outermost, inner: names.collect(), page: None, slide: None, sheet: None, label: file.clone() };
        match place {
            None => whole,
            Some(Place::Page(page)) => Self { page: Some(*page), label: format!("{file}, page {page}"), ..whole },
            Some(Place::Slide(slide)) => Self { slide: Some(*slide), label: format!("{file}, slide {slide}"), ..whole },
            Some(Place::Sheet(name)) => {
                Self { sheet: Some(name.clone()), label: format!("{file}, sheet {name}"), ..whole }
            }
        }
    }
}
