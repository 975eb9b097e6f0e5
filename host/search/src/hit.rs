//! A result, which can be made only from what has passed the access filter.

use autorag_model::{
    access::Permitted,
    file::Location,
    scope::InstanceKey,
    time::{Timestamp, rfc3339},
};
use autorag_store::{KeywordQuery, StoreError, StoredChunk};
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
    /// Where a person opens the document.
    pub url: Option<String>,
    /// Who wrote it.
    pub authors: Vec<String>,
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
        let StoredChunk { id, mut description, location, text, .. } =
            store.snapshot.read(&found.item().candidate, query.is_none())?;
        let mut metadata = found.shown_metadata(&description.metadata);
        if store.conceals_paths {
            description.id = store.instance.conceal_path(&mut description, &mut metadata);
        }
        let (Found { candidate, .. }, scopes) = found.into_parts();
        let passage = query.map(|query| query.passage(&text)).unwrap_or_default();
        let characters = |bytes: usize| passage.text[..bytes].chars().count();
        Ok(Self {
            number: 1,
            source: store.instance.key().source(&id.to_string()),
            scopes,
            key: store.instance.key().clone(),
            highlights: passage.highlights.iter().map(|span| [characters(span.start), characters(span.end)]).collect(),
            passage: passage.text,
            score: candidate.score,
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
            leading_method: None,
        })
    }
}
