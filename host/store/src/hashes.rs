//! The hashes by which the same text is known again.

use std::hash::{Hash, Hasher};

use autorag_model::document::Document;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64, xxh3_64_with_seed};

const MAX_TITLE_BYTES: usize = 256;

/// A text shorter than this, such as "Thanks!", is the same as another only under the same title.
const TELLING_BYTES: usize = 64;

pub(crate) fn text_to_embed(title: &str, text: &str) -> String {
    let (title, text) = (short(title), text.trim());
    [title, if title.is_empty() || text.is_empty() { "" } else { "\n" }, text].concat()
}

/// The hash that names the chunk's vector, and the one that its copies in other instances share.
/// In both, 0 stands for no text.
pub(crate) fn of(title: &str, text: &str) -> [u64; 2] {
    let (title, text) = (short(title), text.trim());
    if title.is_empty() && text.is_empty() {
        return [0, 0];
    }
    let body = xxh3_64(text.as_bytes());
    let titled = xxh3_64_with_seed(title.as_bytes(), body);
    [titled, if text.len() < TELLING_BYTES { titled } else { body }]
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

fn short(title: &str) -> &str {
    title[..title.floor_char_boundary(MAX_TITLE_BYTES)].trim()
}
