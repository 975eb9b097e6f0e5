//! The hashes by which the same text is known again.

use std::hash::{Hash, Hasher};

use autorag_model::document::Document;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64, xxh3_64_with_seed};

use crate::model_text::{ModelText, short};

/// A text shorter than this, such as "Thanks!", is the same as another only under the same title.
const TELLING_BYTES: usize = 64;

/// The hash that names a chunk's vector, or 0 if it needs none.
pub(crate) fn of_vector(chunk: &ModelText<'_>) -> u64 {
    let (title, words) = chunk.title_and_words();
    match with_title(title, &words) {
        // Less is read of a mail than of a note with the same words.
        hash if hash != 0 && !chunk.description.parts.is_empty() => xxh3_64(&hash.to_le_bytes()),
        hash => hash,
    }
}

/// The hash that a chunk's copies in other instances share, or 0 if it has no text.
pub(crate) fn likeness(title: &str, text: &str) -> u64 {
    let text = text.trim();
    if text.len() < TELLING_BYTES { with_title(short(title), text) } else { xxh3_64(text.as_bytes()) }
}

fn with_title(title: &str, text: &str) -> u64 {
    if title.is_empty() && text.is_empty() { 0 } else { xxh3_64_with_seed(title.as_bytes(), xxh3_64(text.as_bytes())) }
}

/// A hash of what stays the same when a document is moved or renamed.
pub(crate) fn content_key(Document { description, text, .. }: &Document) -> u64 {
    let mut hasher = Xxh3Default::new();
    let has_scan = description.files.iter().any(|file| file.digest.is_some());
    if has_scan {
        // OCR adds to the text later, so a scan counts by its bytes.
        text.get(..description.files[0].start).map(str::trim_end).hash(&mut hasher);
        for file in description.files.iter().filter(|file| !file.is_inner()) {
            file.digest.as_deref().or(text.get(file.text.clone())).hash(&mut hasher);
        }
    } else {
        hasher.update(text.as_bytes());
    }
    // Two messages with the same words are two events. A file's date may change with its name.
    if !description.authors.is_empty() {
        (&description.authors, description.created).hash(&mut hasher);
    }
    if text.trim().is_empty() && !has_scan {
        let bytes = description.files.first().and_then(|file| file.key.as_ref());
        bytes.unwrap_or(&description.title).hash(&mut hasher);
    }
    hasher.finish()
}
