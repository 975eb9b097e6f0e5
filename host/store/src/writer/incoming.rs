//! A document on its way into a store.

use std::hash::{Hash, Hasher};

use autorag_model::document::Document;

use crate::{Withheld, hashes, ledger::Content, secrets};

/// A document that is ready to be put. Making it needs no lock on the writer.
pub struct Incoming {
    pub(super) document: Document,
    pub(super) version: String,
    pub(super) content: Content,
}

impl Incoming {
    /// Normalises a document, takes its secrets out and hashes it.
    pub fn new(mut document: Document, version: String) -> Self {
        document.normalise();
        let withheld = secrets::is_secret(&document).then_some(Withheld::Secret);
        if withheld.is_none() {
            secrets::redact_document(&mut document);
        }
        let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
        (&document.description, &document.text).hash(&mut hasher);
        let (key, date) = (hashes::content_key(&document), document.description.date());
        Self { content: Content { hash: hasher.finish(), key, date, withheld }, document, version }
    }

    /// The document as it will be stored, unless it is left out.
    pub fn document(&self) -> Option<&Document> {
        self.content.withheld.is_none().then_some(&self.document)
    }

    /// The document's id.
    pub fn id(&self) -> &str {
        &self.document.description.id
    }
}
