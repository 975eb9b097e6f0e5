//! Which files are read, and how their bytes become a document's text.

use autorag_sdk::{Document, Error, Result, files};

use crate::config::Config;

const TEXT_EXTENSIONS: [&str; 12] =
    ["txt", "md", "markdown", "csv", "tsv", "json", "html", "htm", "rst", "org", "yaml", "yml"];

/// Why an ordinary file is left out, if it is.
pub fn exclusion(config: &Config, name: &str, media_type: &str) -> Option<&'static str> {
    let name = name.to_lowercase();
    let ends_in = |extension: &str| {
        name.strip_suffix(&extension.trim_start_matches(['*', '.']).to_lowercase()).is_some_and(|it| it.ends_with('.'))
    };
    if let Some(extensions) = &config.extensions {
        return (!extensions.iter().any(|extension| ends_in(extension))).then_some("other-extension");
    }
    let is_text = media_type.starts_with("text/") || media_type == "application/json";
    (!is_text && !TEXT_EXTENSIONS.into_iter().any(ends_in)).then_some("no-text")
}

/// Refuses a size over `maxBytesPerFile`.
pub fn check_size(config: &Config, bytes: u64) -> Result<()> {
    match config.max_bytes_per_file {
        Some(limit) if bytes > limit.get() => Err(Error::invalid_data(format!("{bytes} bytes")).reason("max-bytes")),
        _ => Ok(()),
    }
}

/// A document with a file's content.
pub fn document(id: &str, name: &str, _media_type: &str, bytes: Vec<u8>) -> Document {
    Document::new(id, name, files::decode(&bytes).replace("\r\n", "\n"))
}
