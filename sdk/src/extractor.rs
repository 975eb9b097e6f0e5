//! Teach autorag-host a file format: implement [`Extractor`] and call [`export_extractor!`](crate::export_extractor).
//!
//! ```
//! use autorag_sdk::export_extractor;
//! use autorag_sdk::extractor::{Extraction, Extractor, Failure, File, Location};
//!
//! struct Cards;
//!
//! impl Extractor for Cards {
//!     const MANIFEST: &str = r#"{
//!         "name": "cards", "version": "0.1.0", "description": "Index cards, one to a line.", "dataVersion": 1,
//!         "accepts": {"startsWithHex": ["4341524453"], "extensions": ["cards"]}
//!     }"#;
//!
//!     fn extract(file: File) -> Result<Extraction, Failure> {
//!         let cards = file.bytes.strip_prefix(b"CARDS\n").ok_or(Failure::unsupported("no CARDS line"))?;
//!         let mut extraction = Extraction::default();
//!         for (number, card) in (1..).zip(str::from_utf8(cards).map_err(Failure::damaged)?.lines()) {
//!             extraction.push(Some(Location::Page(number)), card);
//!         }
//!         Ok(extraction)
//!     }
//! }
//!
//! export_extractor!(Cards);
//!
//! // A native test is a plain call.
//! let extraction = File::new("deck.cards", "CARDS\nalpha\nbeta").extract::<Cards>().unwrap();
//! assert_eq!(extraction.text(), "alpha\n\nbeta");
//! ```
//!
//! An extractor has no capabilities: it sees the one file and nothing else.

mod inner;
mod picture;
#[cfg(test)]
mod tests;
mod title;
#[cfg(target_family = "wasm")]
#[doc(hidden)]
pub mod wasm;

use std::fmt::{self, Display};

pub use self::{
    inner::{Budget, InnerFile},
    picture::{Channels, Picture},
    title::is_made_up_title,
};

/// A reader of one or more file formats.
pub trait Extractor {
    /// The manifest as JSON, usually `include_str!("../manifest.json")`.
    const MANIFEST: &'static str;

    /// Reads one file. An extraction without text becomes a failure, so there is no need to check for that.
    fn extract(file: File) -> Result<Extraction, Failure>;

    /// Decodes a page for which `extract` has called [`Extraction::add_scan`].
    fn picture(_bytes: Vec<u8>, _page: Option<u32>) -> Result<Picture, Failure> {
        Err(Failure::unsupported("the extractor decodes no pictures"))
    }
}

/// The file to read. Its name and media type are hints that may be empty or wrong; the content decides.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct File {
    /// The whole content.
    pub bytes: Vec<u8>,
    /// Its name, without folders.
    pub name: String,
    /// Its media type, perhaps with parameters such as `charset`.
    pub media_type: String,
    /// How much of the files within it the host takes. See [`Extraction::within`].
    pub budget: Budget,
}

impl File {
    /// A file without a media type.
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { bytes: bytes.into(), name: name.into(), media_type: String::new(), budget: Budget::default() }
    }

    /// Sets the media type.
    pub fn media_type(mut self, media_type: impl Into<String>) -> Self {
        self.media_type = media_type.into();
        self
    }

    /// What follows the last dot of the name, in lower case. Empty if there is no dot.
    pub fn extension(&self) -> String {
        self.name.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase()).unwrap_or_default()
    }

    /// What the host gets when it gives this file to `E`.
    pub fn extract<E: Extractor>(self) -> Result<Extraction, Failure> {
        let extraction = E::extract(self)?;
        if extraction.sections.is_empty() && extraction.files.is_empty() && extraction.scans.is_empty() {
            return Err(extraction.into_failure());
        }
        Ok(extraction)
    }
}

/// What a file says.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Extraction {
    title: Option<String>,
    sections: Vec<Section>,
    first_loss: Option<Failure>,
    losses: usize,
    files: Vec<InnerFile>,
    budget: Budget,
    scans: Vec<Option<u32>>,
}

impl Extraction {
    /// Why it has no text.
    fn into_failure(self) -> Failure {
        self.first_loss.unwrap_or_else(|| Failure::no_text("the file holds no text"))
    }

    /// Sets the title that the file gives itself, on one line. A blank one is no title.
    pub fn set_title(&mut self, title: &str) {
        let words = title.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
        self.title = Some(words.collect::<Vec<_>>().join(" ")).filter(|title| !title.is_empty());
    }

    /// Adds a section, unless it is blank.
    ///
    /// Write headings as Markdown `#` lines, paragraphs a blank line apart, and each table row as a line.
    pub fn push(&mut self, location: Option<Location>, text: impl Into<String>) {
        let mut text = text.into();
        text.truncate(text.trim_end().len());
        if !text.is_empty() {
            self.sections.push(Section { location, text });
        }
    }

    /// Notes that a part could not be read, which makes the extraction partial.
    /// If no other part has text, the first such failure is the whole file's.
    pub fn lose(&mut self, failure: Failure) {
        self.first_loss.get_or_insert(failure);
        self.losses += 1;
    }

    /// The title that the file gives itself.
    pub fn title(&self) -> Option<&str> {
        self.title.as_deref()
    }

    /// The sections, in reading order.
    pub fn sections(&self) -> &[Section] {
        &self.sections
    }

    /// All sections, a blank line apart.
    pub fn text(&self) -> String {
        self.sections.iter().map(|section| section.text.as_str()).collect::<Vec<_>>().join("\n\n")
    }

    /// What could not be read, if anything.
    pub fn partial(&self) -> Option<String> {
        let first = &self.first_loss.as_ref()?.detail;
        Some(if self.losses == 1 { first.clone() } else { format!("{first} (and {} more)", self.losses - 1) })
    }
}

/// A part of a file that a hit can point to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Section {
    /// None in a file that has no fixed pages.
    pub location: Option<Location>,
    /// Never blank.
    pub text: String,
}

/// Where in its file a section is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Location {
    /// Counted from 1, whatever is printed on the page.
    Page(u32),
    /// Counted from 1, in the order of the show.
    Slide(u32),
    /// The name on the sheet's tab.
    Sheet(String),
}

/// Why a file, or a part of one, gave no text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failure {
    /// What the receipt counts it as.
    pub kind: FailureKind,
    /// For `--verbose`.
    pub detail: String,
}

/// The reasons by which the receipt counts files without text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FailureKind {
    /// See [`Failure::encrypted`].
    Encrypted,
    /// See [`Failure::no_text`].
    NoText,
    /// See [`Failure::damaged`].
    Damaged,
    /// See [`Failure::unsupported`].
    Unsupported,
    /// See [`Failure::too_large`].
    TooLarge,
}

impl Failure {
    /// The file needs a password, or is protected against copying.
    pub fn encrypted(detail: impl Display) -> Self {
        Self { kind: FailureKind::Encrypted, detail: detail.to_string() }
    }

    /// The file was read and holds no text: a scan, or a blank document.
    pub fn no_text(detail: impl Display) -> Self {
        Self { kind: FailureKind::NoText, detail: detail.to_string() }
    }

    /// The file is in this extractor's format, but cut off or corrupt.
    pub fn damaged(detail: impl Display) -> Self {
        Self { kind: FailureKind::Damaged, detail: detail.to_string() }
    }

    /// The file is not in this extractor's format. The host tries the next candidate.
    pub fn unsupported(detail: impl Display) -> Self {
        Self { kind: FailureKind::Unsupported, detail: detail.to_string() }
    }

    /// The file expands beyond the extractor's limits.
    pub fn too_large(detail: impl Display) -> Self {
        Self { kind: FailureKind::TooLarge, detail: detail.to_string() }
    }

    /// Says which part of the file failed, such as `page 3`.
    pub fn at(self, part: impl Display) -> Self {
        Self { detail: format!("{part}: {}", self.detail), ..self }
    }
}

impl Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.detail)
    }
}

impl std::error::Error for Failure {}

/// Makes an [`Extractor`] the component's export. Call it once, at the top level of a `cdylib` crate.
#[macro_export]
macro_rules! export_extractor {
    ($extractor:ty) => {
        #[cfg(target_family = "wasm")]
        const _: () = {
            type AutoragExport = $crate::extractor::wasm::Exported<$extractor>;
    $crate::extractor::wasm::bindings::export!(AutoragExport with_types_in $crate::extractor::wasm::bindings);
        };

        // Keeps the extractor in use in a native build, which exports nothing.
        #[cfg(not(target_family = "wasm"))]
        const _: fn($crate::extractor::File) -> bool = |file| file.extract::<$extractor>().is_ok();
    };
}
