//! Mirrors a local folder, for every connector that makes one document of each file, or finds its files of one type.
//!
//! The manifest needs the reasons `excluded`, `symlink`, `special`, `placeholder` and `unreadable-folder`.

mod listing;
mod typed;

pub use autorag_exclude::Exclude;
use autorag_sdk::ConfigError;
use unicode_normalization::UnicodeNormalization;

pub use self::{
    listing::{Listing, Verdict, finish_listing},
    typed::TypedFiles,
};

/// Compiles the setting `exclude` for one root.
pub fn exclude(written: &[String], root: &str) -> Result<Exclude, ConfigError> {
    Exclude::new(written, root).map_err(|(index, message)| ConfigError::new(format!("exclude[{index}]"), message))
}

/// macOS may decompose names, and the host cannot compose them once they are percent-encoded or in metadata.
pub fn composed(name: &str) -> String {
    if name.is_ascii() { name.to_owned() } else { name.nfc().collect() }
}
