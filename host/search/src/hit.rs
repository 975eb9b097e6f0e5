//! A result, which can be made only from what has passed the access filter.

use autorag_model::{
    access::Permitted,
    details::own_words,
    document::Description,
    file::{Location, Problem},
    person::Person,
    scope::InstanceKey,
    time::{Timestamp, rfc3339},
};
use autorag_store::{KeywordQuery, StoreError, StoredChunk, link_of};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::{
    memory::{Adjustment, Shown},
    target::{Found, OpenStore},
};

/// One document, by its best chunk or whole.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Hit {
    /// Its rank, from 1.
    pub number: usize,
    /// The chunk's opaque name, which stays the same across refreshes. `get` takes it.
    pub source: String,
    /// Those of the document's scopes that the caller is granted.
    pub scopes: Vec<String>,
    /// Its instance.
    #[serde(flatten)]
    pub key: InstanceKey,
    /// The connector's id of the document.
    pub document_id: String,
    /// The document's title.
    pub title: String,
    /// The file or attachment that the chunk comes from, with its page, slide or sheet.
    pub location: Option<Location>,
    /// The chunk's text, or from `get` the whole document's.
    pub content: String,
    /// The part of `content` that matches best, on one line. From `get` it is empty.
    pub passage: String,
    /// The matches in `passage`, as `[start, end)` in Unicode characters.
    pub highlights: Vec<[usize; 2]>,
    /// How well it fits. It compares only with the other results of the same search.
    pub score: f32,
    /// Whether it has the query's words, or is only near in meaning. From `get` it is null.
    pub matched_by: Option<MatchedBy>,
    /// Where a person opens the document.
    pub url: Option<String>,
    /// Whether `open` can read its original from the source.
    pub has_original: bool,
    /// Who wrote it.
    pub authors: Vec<String>,
    /// Its authors, recipients and others.
    pub people: Vec<Person>,
    /// What `thread:` takes. Null for a document that cannot be in a thread.
    pub thread_id: Option<String>,
    /// How many messages of its thread the caller may see, with this one.
    pub thread_size: usize,
    /// The names of its attachments.
    pub attachments: Vec<String>,
    /// Those of its files that gave no text, or not all of it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unread_files: Vec<UnreadFile>,
    /// `content` without headers, quotations and signatures, and from `get` without attachments. It is left out if
    /// there are none, or if the passage comes from them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own_text: Option<String>,
    /// From `get`: where in `content` the text of each file, page, slide or sheet starts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub locations: Vec<LocatedText>,
    /// When it was written, or failing that when it was last edited.
    #[serde(serialize_with = "rfc3339")]
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub created_at: Option<Timestamp>,
    /// When it was last edited.
    #[serde(serialize_with = "rfc3339")]
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub updated_at: Option<Timestamp>,
    /// The connector's own fields.
    pub metadata: Map<String, Value>,
    /// The same text in other instances, as far as the caller may see it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also_in: Vec<AlsoIn>,
    /// How it came by its score, if that was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub explanation: Option<Scoring>,
    #[serde(skip)]
    pub(crate) leading_method: Option<&'static str>,
    /// Whether the author's own words in the chunk match.
    #[serde(skip)]
    pub(crate) has_own_match: bool,
    /// By this its thread is found.
    #[serde(skip)]
    pub(crate) link: Option<u64>,
    #[serde(skip)]
    pub(crate) timeline: Option<String>,
}

/// Why a document is a hit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum MatchedBy {
    /// It has some of the words, or there were only conditions.
    Words,
    /// Its passage has none of them.
    Meaning,
}

/// A file whose text is missing, or some of it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct UnreadFile {
    /// Its name.
    pub name: String,
    /// Why.
    #[schemars(with = "String")]
    pub problem: Problem,
}

/// The place from which on a document's text comes from one file, page, slide or sheet.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct LocatedText {
    /// Where in `content`, in Unicode characters.
    pub start: usize,
    /// Where it comes from.
    #[serde(flatten)]
    pub location: Location,
}

/// How a hit came by its score.
#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Scoring {
    /// Its score before memory moved it.
    pub retrieved: f32,
    /// Of fused methods, the one that did most for it.
    pub method: Option<&'static str>,
    /// What feedback on similar queries added, as shares of the best score before.
    pub memory: Adjustment,
}

/// A copy of a hit's text.
#[derive(Clone, Debug, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AlsoIn {
    /// The copy's chunk. `get` takes it.
    pub source: String,
    /// Those of its document's scopes that the caller is granted.
    pub scopes: Vec<String>,
    /// The connector's id of its document.
    pub document_id: String,
    /// Where a person opens it.
    pub url: Option<String>,
}

impl From<Hit> for AlsoIn {
    fn from(Hit { source, scopes, document_id, url, .. }: Hit) -> Self {
        Self { source, scopes, document_id, url }
    }
}

impl From<&Hit> for Shown {
    fn from(hit: &Hit) -> Self {
        Self { sources: vec![hit.source.clone()], method: hit.leading_method.map(str::to_owned) }
    }
}

impl Hit {
    /// Reads the chunk that a query found, or without a query the whole document.
    pub(crate) fn read(
        store: &OpenStore,
        found: Permitted<Found>,
        query: Option<&KeywordQuery>,
    ) -> Result<Self, StoreError> {
        let StoredChunk { id, mut description, location, text, start, .. } =
            store.snapshot.read(&found.item().candidate, query.is_none())?;
        let mut metadata = found.shown_metadata(&description.metadata);
        let link = link_of(&description, &store.access);
        if store.conceals_paths {
            description.id = store.instance.conceal_path(&mut description, &mut metadata);
        }
        let (Found { candidate, .. }, scopes) = found.into_parts();
        let (passage, has_own_match) =
            query.map(|query| query.own_passage(&description.parts, &text, start)).unwrap_or_default();
        let unread = description.unread_files().into_iter();
        let characters = |bytes: usize| passage.text[..bytes].chars().count();
        Ok(Self {
            number: 1,
            source: store.instance.key().source(&id.to_string()),
            scopes,
            key: store.instance.key().clone(),
            highlights: passage.highlights.iter().map(|span| [characters(span.start), characters(span.end)]).collect(),
            passage: passage.text,
            score: candidate.score,
            matched_by: query.map(|_| MatchedBy::Words),
            has_original: description.origin.is_some(),
            people: description.everyone(),
            thread_id: None,
            thread_size: 1,
            unread_files: unread.map(|(name, problem)| UnreadFile { name, problem }).collect(),
            own_text: match query {
                None => own_text(&description, &text),
                Some(_) if description.parts.is_empty() || !has_own_match && !passage.highlights.is_empty() => None,
                Some(_) => Some(own_words(&description.parts, &text, start)).filter(|own| !own.is_empty()),
            },
            locations: if query.is_none() { locations(&description, &text) } else { Vec::new() },
            created_at: description.date(),
            updated_at: description.updated,
            metadata,
            document_id: description.id,
            title: description.title,
            location,
            content: text,
            url: description.url,
            authors: description.authors,
            also_in: Vec::new(),
            explanation: None,
            attachments: description.attachments,
            leading_method: None,
            has_own_match,
            link,
            timeline: description.thread.timeline,
        })
    }
}

fn own_text(Description { files, attachments, parts, .. }: &Description, text: &str) -> Option<String> {
    let attached = files.iter().find(|file| !file.text.is_empty() && attachments.contains(&file.name));
    let body = attached.and_then(|file| text.get(..file.start));
    (body.is_some() || !parts.is_empty()).then(|| own_words(parts, body.unwrap_or(text), 0))
}

fn locations(description: &Description, text: &str) -> Vec<LocatedText> {
    let (mut done, mut start) = (0, 0);
    let locate = |offset: usize| {
        start += text.get(done..offset)?.chars().count();
        done = offset;
        Some(LocatedText { start, location: description.location_at(offset)? })
    };
    description.breaks().filter_map(locate).collect()
}
