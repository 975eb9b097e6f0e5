//! Takes a private feed's token out of the links that format 1 stored.

use std::collections::HashSet;

use url::{Position as Part, Url};
use xxhash_rust::xxh3::Xxh3Default;

/// The store has only a hash of each address. These are tried as its last part.
pub(super) const FILE_NAMES: [&str; 12] = [
    "",
    "feed",
    "feed/",
    "rss",
    "atom",
    "feed.xml",
    "rss.xml",
    "atom.xml",
    "index.xml",
    "feed.rss",
    "feed.json",
    "podcast.xml",
];

/// A link without its login and its tokens. There is none if it has a feed's folder, and that is no plain word.
pub(super) fn without_secrets(link: String, addresses: &HashSet<String>) -> Option<String> {
    let Ok(mut url) = Url::parse(&link) else { return Some(link) };
    let (origin, path) = (url.origin().ascii_serialization(), url.path());
    let is_address = |rest: &str| addresses.contains(&content_id(&[&origin, rest]));
    let is_doubtful = |path: &str| path.split(['/', '-', '_', '.']).any(|part| !is_plain(part));
    for folder in path.match_indices('/').map(|(end, _)| &path[..=end]).filter(|folder| is_doubtful(folder)) {
        if FILE_NAMES.iter().any(|name| is_address(&format!("{folder}{name}"))) {
            return None;
        }
    }
    if is_address(&url[Part::BeforePath..Part::AfterQuery]) && (is_doubtful(path) || url.query().is_some()) {
        return None;
    }
    let is_token = |pair: &str| {
        let (name, value) = pair.split_once('=').unwrap_or_default();
        let name = name.to_lowercase();
        ["token", "secret", "auth", "password"].iter().any(|it| name.ends_with(it))
            || name.ends_with("key") && value.len() >= 16
    };
    if let Some(query) = url.query().filter(|query| query.split('&').any(is_token)) {
        let query = query.split('&').filter(|pair| !is_token(pair)).collect::<Vec<_>>().join("&");
        url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
    }
    url.set_username("").and(url.set_password(None)).ok().map(|()| url.into())
}

/// A lower-case word, a short number, or both. Nearly every token is neither.
pub(super) fn is_plain(text: &str) -> bool {
    let word = text.trim_end_matches(|it: char| it.is_ascii_digit());
    word.len() < 16 && text.len() - word.len() <= 4 && word.bytes().all(|it| it.is_ascii_lowercase())
}

/// The SDK's function of this name.
pub(super) fn content_id(parts: &[&str]) -> String {
    let mut hasher = Xxh3Default::new();
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes());
        hasher.update(part.as_bytes());
    }
    format!("{:024x}", hasher.digest128() >> 32)
}
