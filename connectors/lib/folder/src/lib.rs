//! Mirrors a local folder, for every connector that makes one document of each file, or finds its files of one type.
//!
//! The manifest needs the reasons `excluded`, `symlink`, `special`, `placeholder` and `unreadable-folder`.

mod exclude;
mod listing;
mod typed;

use unicode_normalization::UnicodeNormalization;

pub use self::{
    exclude::Exclude,
    listing::{Listing, Verdict, finish_listing},
    typed::TypedFiles,
};

/// macOS may decompose names, and the host cannot compose them once they are percent-encoded or in metadata.
pub fn composed(name: &str) -> String {
    if name.is_ascii() { name.to_owned() } else { name.nfc().collect() }
}
