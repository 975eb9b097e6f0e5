//! A document on its way into a store.

use std::hash::{Hash, Hasher};

use autorag_model::document::Document;

use crate::{hashes, ledger::Content};

/// A document that is ready to be put. Making it needs no lock on the writer.
pub struct Incoming {
    pub(super) document: Document,
    pub(super) version: String,
    pub(super) content: Content,
}

impl Incoming {
    /// Normalises and hashes a document.
    pub fn new(mut document: Document, version: String) -> Self {
        document.normalise();
        let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
        (&document.description, &document.text).hash(&mut hasher);
        let (key, date) = (hashes::content_key(&document), document.description.date());
        Self { content: Content { hash: hasher.finish(), key, date, withheld: None }, document, version }
    }

    /// The document's id.
    pub fn id(&self) -> &str {
        &self.document.description.id
    }
}
