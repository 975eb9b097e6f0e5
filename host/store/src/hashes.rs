//! The two hashes that each chunk carries. In both, 0 stands for no text.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

const MAX_TITLE_BYTES: usize = 256;

/// A text shorter than this, such as "Thanks!", is the same as another only under the same title.
const TELLING_BYTES: usize = 64;

pub(crate) fn text_to_embed(title: &str, text: &str) -> String {
    let (title, text) = (short(title), text.trim());
    [title, if title.is_empty() || text.is_empty() { "" } else { "\n" }, text].concat()
}

/// The hash that names the chunk's vector, and the one that its copies in other instances share.
pub(crate) fn of(title: &str, text: &str) -> [u64; 2] {
    let (title, text) = (short(title), text.trim());
    if title.is_empty() && text.is_empty() {
        return [0, 0];
    }
    let body = xxh3_64(text.as_bytes());
    let titled = xxh3_64_with_seed(title.as_bytes(), body);
    [titled, if text.len() < TELLING_BYTES { titled } else { body }]
}

fn short(title: &str) -> &str {
    title[..title.floor_char_boundary(MAX_TITLE_BYTES)].trim()
}
