//! What every tool says of a document.

use autorag_model::{
    person::{Person, Role},
    text::clip,
    time::Timestamp,
};
use autorag_search::{Hit, Visible};
use schemars::JsonSchema;
use serde::Serialize;

use crate::text::Text;

pub(crate) const MAX_FIELD_BYTES: usize = 400;
pub(crate) const MAX_LIST_ITEMS: usize = 5;

/// A document, without its text.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct DocumentSummary {
    /// The name of one of its chunks, which the other tools take.
    pub source: String,
    /// Its title.
    pub title: String,
    /// Those of its scopes that the caller is granted.
    pub scopes: Vec<String>,
    /// Who wrote it.
    pub authors: Vec<String>,
    /// Whom it was sent or given to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub to: Vec<String>,
    /// The names of its attachments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<String>,
    /// When it was written, or failing that last edited, in RFC 3339.
    pub created_at: Option<String>,
    /// Where a person opens it.
    pub url: Option<String>,
    /// Its path within its source, if it is a file.
    pub path: Option<String>,
    /// The file or attachment that the chunk comes from, with its page, slide or sheet.
    pub location: Option<String>,
    /// Whether a long field or list above was shortened.
    pub abridged: bool,
}

impl DocumentSummary {
    pub(crate) fn of(document: &Visible<'_>, chunk: usize) -> Self {
        let description = &document.description;
        let summary = Self {
            source: document.source(chunk),
            title: description.title.clone(),
            scopes: document.scopes.clone(),
            authors: description.authors.clone(),
            to: others(&description.people),
            attachments: description.attachments.clone(),
            created_at: description.date().as_ref().map(Timestamp::to_string),
            url: description.url.clone(),
            path: document.path(),
            location: location(document, document.chunk(chunk).start),
            abridged: false,
        };
        summary.bounded()
    }

    pub(crate) fn of_hit(hit: Hit) -> Self {
        let Hit { source, title, scopes, authors, people, attachments, created_at, url, metadata, location, .. } = hit;
        let path = metadata.get("path").and_then(|path| path.as_str()).map(str::to_owned);
        let created_at = created_at.as_ref().map(Timestamp::to_string);
        let location = location.map(|location| location.label);
        let to = others(&people);
        Self { source, title, scopes, authors, to, attachments, created_at, url, path, location, abridged: false }
            .bounded()
    }

    fn bounded(mut self) -> Self {
        for list in [&mut self.scopes, &mut self.authors, &mut self.to, &mut self.attachments] {
            self.abridged |= list.len() > MAX_LIST_ITEMS;
            list.truncate(MAX_LIST_ITEMS);
        }
        let lists = self.scopes.iter_mut().chain(&mut self.authors).chain(&mut self.to).chain(&mut self.attachments);
        for field in lists.chain([&mut self.title]).chain(&mut self.url).chain(&mut self.path).chain(&mut self.location)
        {
            self.abridged |= field.len() > MAX_FIELD_BYTES;
            *field = clip(field, MAX_FIELD_BYTES);
        }
        self
    }

    /// Starts an item, whose first line is the source between `before` and `after`.
    pub(crate) fn write(&self, text: &mut Text, before: &str, after: &str) {
        text.item(format_args!("{before}{}{after}{}", self.source, if self.abridged { " (abridged)" } else { "" }));
        text.cite(&self.source);
        text.field("title", &self.title);
        text.field("date", self.created_at.as_deref().unwrap_or_default());
        text.field("from", &self.authors.join("; "));
        text.field("to", &self.to.join("; "));
        text.field("attachments", &self.attachments.join("; "));
        self.scopes.iter().for_each(|scope| text.field("scope", scope));
        text.field("path", self.path.as_deref().unwrap_or_default());
        text.field("in", self.location.as_deref().unwrap_or_default());
        text.field("url", self.url.as_deref().unwrap_or_default());
    }
}

fn others(people: &[Person]) -> Vec<String> {
    people.iter().filter(|person| person.role != Role::From).map(Person::to_string).collect()
}

/// How one would cite a byte of the text, if it comes from a file: `report.pdf, page 12`.
pub(crate) fn location(document: &Visible<'_>, offset: usize) -> Option<String> {
    document.description.location_at(offset).map(|location| clip(&location.label, MAX_FIELD_BYTES))
}
