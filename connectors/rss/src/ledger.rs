//! The record of each stored item, and the keys to look it up by. It is kept in the partition's state and holds only
//! hashes and times, so it survives a purge and recognises a purged item under any guid.

use autorag_sdk::{Result, Timestamp, content_id, retention, state};
use serde::{Deserialize, Serialize};

use crate::feed::Item;

/// With less text than this, an equal title and text do not show that two links are one article.
const MIN_DISTINCTIVE_TEXT: usize = 40;

/// Short hashes of an item's parts, each absent if the part is.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub guid: Option<String>,
    pub link: Option<String>,
    pub title: Option<String>,
    pub text: Option<String>,
    pub date: Option<Timestamp>,
    /// Whether title and text say enough to recognise the item under another link.
    telling: bool,
}

/// A way to find a stored item.
#[derive(Clone, Copy, PartialEq)]
pub enum MatchBy {
    Guid,
    Link,
    /// Link, title and date.
    Heading,
    /// Everything but the guid.
    Whole,
    /// Title and text, and also the link if the text is too short to identify the item.
    Words,
    /// Text and date, for an item with a long enough text and neither guid nor link.
    Text,
}

impl Fingerprint {
    pub fn of(item: &Item) -> Self {
        let hash = |text: &str| (!text.is_empty()).then(|| short_hash([text]));
        let enclosure = || item.enclosure.as_deref()?.split('?').next();
        Self {
            guid: item.guid.as_deref().and_then(guid_hash),
            link: item.link.as_deref().or_else(enclosure).and_then(|link| hash(&plain_address(link))),
            title: hash(&item.title),
            text: hash(&item.text),
            date: item.date(),
            telling: item.text.len() >= MIN_DISTINCTIVE_TEXT && item.text != item.title,
        }
    }

    /// The state key, if the item has the parts for it.
    pub fn key(&self, by: MatchBy) -> Option<String> {
        let [link, title, text] = [&self.link, &self.title, &self.text].map(|part| part.as_deref().unwrap_or_default());
        let date = self.date.map(|date| date.millis().to_string()).unwrap_or_default();
        match by {
            MatchBy::Guid => self.guid.as_ref().map(|guid| format!("g/{guid}")),
            MatchBy::Link => self.link.as_ref().map(|link| format!("l/{link}")),
            MatchBy::Heading if title.is_empty() && date.is_empty() => None,
            MatchBy::Heading => Some(format!("h/{}", short_hash([link, title, &date]))),
            MatchBy::Whole => Some(format!("a/{}", short_hash([link, title, text, &date]))),
            MatchBy::Words if title.is_empty() && text.is_empty() => None,
            MatchBy::Words => Some(format!("w/{}", short_hash([if self.telling { "" } else { link }, title, text]))),
            MatchBy::Text if !self.telling || date.is_empty() || self.guid.is_some() || self.link.is_some() => None,
            MatchBy::Text => Some(format!("t/{}", short_hash([text, &date]))),
        }
    }

    /// Whether it has nothing but a guid.
    pub fn is_blank(&self) -> bool {
        self.link.is_none() && self.title.is_none() && self.text.is_none()
    }

    fn keys(&self) -> impl Iterator<Item = String> {
        [MatchBy::Guid, MatchBy::Link, MatchBy::Heading, MatchBy::Whole, MatchBy::Words, MatchBy::Text]
            .into_iter()
            .filter_map(|by| self.key(by))
    }
}

pub fn short_hash<const N: usize>(parts: [&str; N]) -> String {
    content_id(parts)[..16].to_owned()
}

fn guid_hash(guid: &str) -> Option<String> {
    Some(guid.trim()).filter(|guid| !guid.is_empty()).map(|guid| short_hash([&plain_address(guid)]))
}

/// Without what changes while the page stays the same: the scheme, `www.`, a last slash and campaign parameters.
fn plain_address(address: &str) -> String {
    let Some(rest) = address.strip_prefix("https://").or_else(|| address.strip_prefix("http://")) else {
        return address.to_owned();
    };
    let (rest, fragment) = rest.split_once('#').unwrap_or((rest, ""));
    let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
    let query: Vec<&str> = query.split('&').filter(|pair| !pair.starts_with("utm_")).collect();
    format!("{}?{}#{fragment}", path.trim_start_matches("www.").trim_end_matches('/'), query.join("&"))
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub print: Fingerprint,
    /// The number of the last poll that had it, and when that was.
    pub poll: u64,
    pub seen: Timestamp,
}

/// What a key leads to.
#[derive(PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Target {
    Document(String),
    /// Different items have had this key at once, so it never identifies one again.
    Shared,
}

pub fn record(id: &str) -> Result<Option<Record>> {
    state::get(&format!("i/{id}"))
}

/// The stored item that a key leads to.
pub fn find(key: &str) -> Result<Option<(String, Record)>> {
    let Some(Target::Document(id)) = state::get(key)? else { return Ok(None) };
    Ok(record(&id)?.map(|record| (id, record)))
}

pub fn is_shared(key: &str) -> Result<bool> {
    Ok(state::get(key)? == Some(Target::Shared))
}

pub fn mark_shared(key: &str) -> Result<()> {
    state::set(key, &Target::Shared)
}

/// Replaces an item's record and deletes its old keys, so that changing ids do not pile up.
pub fn save(id: &str, record: &Record) -> Result<()> {
    if self::record(id)?.is_none_or(|earlier| earlier.print != record.print) {
        forget(id)?;
        for key in record.print.keys() {
            if !is_shared(&key)? {
                state::set(&key, &Target::Document(id.to_owned()))?;
            }
        }
    }
    state::set(&format!("i/{id}"), record)
}

fn forget(id: &str) -> Result<()> {
    let Some(record) = record(id)? else { return Ok(()) };
    for key in record.print.keys() {
        if matches!(state::get(&key)?, Some(Target::Document(owner)) if owner == id) {
            state::remove(&key);
        }
    }
    state::remove(&format!("i/{id}"));
    Ok(())
}

/// Forgets the item with this guid, and returns its document's id.
pub fn withdraw(guid: &str) -> Result<Option<String>> {
    let Some(hash) = guid_hash(guid) else { return Ok(None) };
    let Some((id, _)) = find(&format!("g/{hash}"))? else { return Ok(None) };
    forget(&id)?;
    retention::remove_content(&id);
    Ok(Some(id))
}
