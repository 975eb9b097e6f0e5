//! What a connector delivers.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Blob, Details, Timestamp};

/// A place in the source, as the names that people see: `["folders", "My Notes"]`.
/// The host escapes each segment and puts `/<skill>/<instance>` in front.
pub type Scope = Vec<String>;

/// Where one partition holds a document. A document in several partitions has the union of its placements.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Placement {
    /// What access is granted by. With none, the document lies at the root of its instance.
    pub scopes: Vec<Scope>,
    /// Earlier names of those scopes. They count for `deniedScopes` and grant nothing.
    pub former_scopes: Vec<Scope>,
    /// What `label:` finds. Labels describe; they never grant access.
    pub labels: Vec<String>,
}

impl Placement {
    /// Adds a scope.
    pub fn scope(mut self, segments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.scopes.push(strings(segments));
        self
    }

    /// Adds the name that a scope had before a rename or move.
    pub fn former_scope(mut self, segments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.former_scopes.push(strings(segments));
        self
    }

    /// Adds labels.
    pub fn labels(mut self, labels: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.labels.extend(strings(labels));
        self
    }
}

/// One mail, note, feed entry, page, issue, chat thread or file.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Document {
    /// Unique within the instance and the same in every sync.
    pub id: String,
    /// Any text that changes when the document does. Only [`SyncRun::changed`](crate::SyncRun::changed) needs it.
    pub version: String,
    /// Its scopes and labels.
    pub placement: Placement,
    /// Shown with each hit, and searched.
    pub title: String,
    /// The whole text. The host chunks it at blank lines and Markdown headings.
    pub text: String,
    /// Other words that find the document, such as aliases. They are not shown.
    pub keywords: Vec<String>,
    /// Where a person opens it.
    pub url: Option<String>,
    /// What `from:` finds.
    pub authors: Vec<String>,
    /// When it was written. `after:`, `before:` and time ranges use this, else `updated`.
    pub created: Option<Timestamp>,
    /// When it was last edited.
    pub updated: Option<Timestamp>,
    /// Returned with each hit, and not searched.
    pub metadata: Map<String, Value>,
    /// The file that the document is. Its text follows `text`, and a title of its own replaces `title`.
    pub file: Option<Blob>,
    /// Files that the document carries. Their text comes last, each under its name.
    pub attachments: Vec<Blob>,
    /// Its people, its thread, its quotations and its original.
    pub details: Details,
}

impl Document {
    /// A document at the root of its instance.
    pub fn new(id: impl Into<String>, title: impl Into<String>, text: impl Into<String>) -> Self {
        Self { id: id.into(), title: title.into(), text: text.into(), ..Self::default() }
    }

    /// A document that is a file. It goes by the file's name, unless the file has a title of its own.
    pub fn from_file(id: impl Into<String>, file: Blob) -> Self {
        Self { id: id.into(), title: file.name.clone(), file: Some(file), ..Self::default() }
    }

    /// Adds an attachment.
    pub fn attachment(mut self, attachment: Blob) -> Self {
        self.attachments.push(attachment);
        self
    }

    /// Sets the version.
    pub fn version(mut self, version: impl Into<String>) -> Self {
        self.version = version.into();
        self
    }

    /// Sets all scopes and labels.
    pub fn placement(mut self, placement: Placement) -> Self {
        self.placement = placement;
        self
    }

    /// Adds a scope.
    pub fn scope(mut self, segments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.placement = self.placement.scope(segments);
        self
    }

    /// Adds labels.
    pub fn labels(mut self, labels: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.placement = self.placement.labels(labels);
        self
    }

    /// Adds words that find the document and are not shown.
    pub fn keywords(mut self, keywords: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.keywords.extend(strings(keywords));
        self
    }

    /// Sets the link.
    pub fn url(mut self, url: impl Into<String>) -> Self {
        self.url = Some(url.into());
        self
    }

    /// Adds an author.
    pub fn author(mut self, author: impl Into<String>) -> Self {
        self.authors.push(author.into());
        self
    }

    /// Sets when it was written.
    pub fn created(mut self, time: impl Into<Option<Timestamp>>) -> Self {
        self.created = time.into();
        self
    }

    /// Sets when it was last edited.
    pub fn updated(mut self, time: impl Into<Option<Timestamp>>) -> Self {
        self.updated = time.into();
        self
    }

    /// Sets a metadata field, unless the value is null.
    pub fn metadata(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        let value = value.into();
        if !value.is_null() {
            self.metadata.insert(key.into(), value);
        }
        self
    }
}

/// A document's id and version, without its content.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Item {
    /// The document's id.
    pub id: String,
    /// The document's version.
    pub version: String,
}

impl<I: Into<String>, V: Into<String>> From<(I, V)> for Item {
    fn from((id, version): (I, V)) -> Self {
        Self { id: id.into(), version: version.into() }
    }
}

/// A short id or version (24 hex digits) that depends on nothing but `parts`. It is not a cryptographic hash.
pub fn content_id(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
    for part in parts {
        let part = part.as_ref();
        hasher.update(&(part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    format!("{:024x}", hasher.digest128() >> 32)
}

fn strings(values: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    values.into_iter().map(Into::into).collect()
}
