//! One item, read by feed-rs and turned into plain text.

use std::collections::HashSet;

use autorag_dates as dates;
use autorag_sdk::{Error, Result, Timestamp, html};
use feed_rs::{model::Entry, parser::Builder};
use url::Url;

use super::text;

/// An item that is not yet read.
pub struct RawItem {
    /// A well-formed Atom entry, or a JSON Feed of one item.
    pub(super) document: String,
    pub(super) base: Option<Url>,
    /// Parsed without feed-rs, which panics on some names that are next to an email address.
    pub(super) authors: Vec<String>,
    pub(super) enclosure: Option<String>,
    /// The text of each of its descriptions and subtitles.
    pub(super) summaries: Vec<String>,
    /// Its title, else its text as it stands in the feed.
    pub headline: String,
    /// Whether its link takes its folder from the feed's address.
    pub(super) has_relative_link: bool,
}

#[derive(Debug)]
pub struct Item {
    /// The publisher's id, which may be shared with other items or change at every build.
    pub guid: Option<String>,
    pub link: Option<String>,
    pub has_relative_link: bool,
    /// The address of its media file. It tells episodes apart, and is not delivered because it may hold a token.
    pub enclosure: Option<String>,
    /// Empty if it has none.
    pub title: String,
    pub text: String,
    /// What its summaries add to the text. Unlike that, it is no part of the item's identity.
    pub standfirst: String,
    pub authors: Vec<String>,
    pub categories: Vec<String>,
    pub published: Option<Timestamp>,
    pub updated: Option<Timestamp>,
}

impl RawItem {
    pub fn read(self) -> Result<Item> {
        let parser = Builder::new()
            // The default invents an id from the title, or at random.
            .id_generator(|_, _, _| String::new())
            .timestamp_parser(|text| chrono::DateTime::from_timestamp_millis(dates::parse(text)?.millis()))
            .build();
        let unreadable = |detail: String| Error::invalid_data(detail).reason("bad-item");
        let feed = parser.parse(self.document.as_bytes()).map_err(|error| unreadable(error.to_string()))?;
        let entry = feed.entries.into_iter().next().ok_or_else(|| unreadable("it holds no entry".into()))?;
        let link =
            entry.links.first().and_then(|link| Url::options().base_url(self.base.as_ref()).parse(&link.href).ok());
        let title = entry.title.as_ref().map(|title| text::one_line(&title.content)).unwrap_or_default();
        let text = body(&entry);
        Ok(Item {
            standfirst: standfirst(&self.summaries, &[&title, &text]),
            guid: Some(entry.id.trim().to_owned()).filter(|id| !id.is_empty()),
            // A person will click it, so `javascript:` and the like are left out.
            link: link.filter(|url| matches!(url.scheme(), "http" | "https" | "ftp" | "gemini")).map(String::from),
            has_relative_link: self.has_relative_link,
            enclosure: self.enclosure,
            title,
            text,
            authors: distinct(self.authors),
            categories: distinct(entry.categories.iter().map(|category| text::title(&category.term))),
            published: entry.published.map(|time| Timestamp::from_millis(time.timestamp_millis())),
            updated: entry.updated.map(|time| Timestamp::from_millis(time.timestamp_millis())),
        })
    }
}

impl Item {
    pub fn is_empty(&self) -> bool {
        [&self.guid, &self.link, &self.enclosure].iter().all(|part| part.is_none())
            && self.title.is_empty()
            && self.text.is_empty()
    }

    pub fn date(&self) -> Option<Timestamp> {
        self.published.or(self.updated)
    }

    /// Its title, or for an untitled post its first words.
    pub fn heading(&self) -> String {
        if self.title.is_empty() { text::opening(&self.text) } else { self.title.clone() }
    }
}

/// Whether a link starts from the folder of its base, and not from a host or its root.
pub(super) fn is_relative(link: &str) -> bool {
    !link.starts_with('/') && Url::parse(link).is_err()
}

/// The full content, or the summary where that has no text.
fn body(entry: &Entry) -> String {
    let content = entry.content.as_ref().and_then(|content| Some((content.body.as_ref()?, &content.content_type)));
    let summary = entry.summary.as_ref().map(|summary| (&summary.content, &summary.content_type));
    let mut texts = content.into_iter().chain(summary).map(|(body, media_type)| match media_type.as_str() {
        "text/html" => html::to_text(body),
        _ => body.trim().replace("\r\n", "\n"),
    });
    texts.find(|text| !text.trim().is_empty()).unwrap_or_default()
}

/// The lines of the summaries that have a word of their own. Most summaries are the start of the content.
fn standfirst(summaries: &[String], shown: &[&str]) -> String {
    fn words(text: &str) -> impl Iterator<Item = String> {
        text.split(|character: char| !character.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .map(str::to_lowercase)
    }
    let mut known: HashSet<String> = shown.iter().copied().flat_map(words).collect();
    let mut adds_a_word = |line: &&str| {
        let mut own: Vec<String> = words(line).collect();
        // A teaser may be cut inside its last word.
        if line.trim_end_matches([']', ' ']).ends_with('…') || line.trim_end_matches([']', ' ']).ends_with("...") {
            own.pop();
        }
        let before = known.len();
        known.extend(own);
        known.len() > before
    };
    let lines = summaries.iter().flat_map(|summary| summary.lines());
    lines.filter(|line| adds_a_word(line)).flat_map(|line| [line.trim(), "\n\n"]).collect()
}

fn distinct(names: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut seen = HashSet::new();
    names.into_iter().filter(|name| !name.is_empty() && seen.insert(name.clone())).collect()
}
