//! Which files are read. The host turns their bytes into text.

use autorag_sdk::{Blob, Document, Error, Result};

use crate::config::Config;

/// Whether `extensions` leaves an ordinary file out.
pub fn has_other_extension(config: &Config, name: &str) -> bool {
    let name = name.to_lowercase();
    let ends_in = |extension: &String| {
        name.strip_suffix(&extension.trim_start_matches(['*', '.']).to_lowercase()).is_some_and(|it| it.ends_with('.'))
    };
    config.extensions.as_ref().is_some_and(|extensions| !extensions.iter().any(ends_in))
}

/// Refuses a size over `maxBytesPerFile`.
pub fn check_size(config: &Config, bytes: u64) -> Result<()> {
    match config.max_bytes_per_file {
        Some(limit) if bytes > limit.get() => Err(Error::invalid_data(format!("{bytes} bytes")).reason("max-bytes")),
        _ => Ok(()),
    }
}

/// The document of a file that is not worth a download, such as a video. It is found by its name.
pub fn without_download(id: &str, name: &str, media_type: &str, size: Option<u64>) -> Option<Document> {
    Blob::unwanted(name, media_type, size, &[]).map(|stand_in| Document::from_file(id, stand_in))
}
