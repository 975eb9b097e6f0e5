//! A document as the cluster returns it.

use std::sync::Arc;

use autorag_model::document::Document;
use serde_json::Value;

use crate::{
    Candidate, ChunkedDocument, DocumentKey, Place, Result, StoreError,
    chunked::Head,
    hashes,
    opensearch::client::{list, number},
};

/// A document as a search has sent it: all of its chunks, or the one that matched.
#[derive(Debug)]
pub(crate) struct Fetched {
    pub(super) head: Head,
    pub(super) stamp: u64,
    first: u32,
    pub(super) texts: Vec<String>,
}

impl Fetched {
    pub(super) fn of(hit: &Value) -> Result<Self> {
        let (source, best) = (&hit["_source"], &hit["inner_hits"]["chunks"]["hits"]["hits"][0]);
        let head = serde_json::from_str(source["head"].as_str().unwrap_or_default()).map_err(StoreError::damaged)?;
        let chunks = best.get("_source").map_or(list(&source["chunks"]), std::slice::from_ref);
        let texts = chunks.iter().map(|chunk| chunk["text"].as_str().unwrap_or_default().to_owned()).collect();
        Ok(Self { head, stamp: number(&source["stamp"]), first: number(&best["_nested"]["offset"]) as u32, texts })
    }

    /// The document that came with a candidate of this back end.
    pub(super) fn carried_by(candidate: &Candidate) -> Option<&Self> {
        candidate.fetched.as_ref()?.downcast_ref()
    }

    pub(super) fn key(&self) -> DocumentKey {
        DocumentKey::of(&self.head.description.id)
    }

    pub(super) fn text(&self, ordinal: u32) -> Option<&str> {
        self.texts.get(ordinal.checked_sub(self.first)? as usize).map(String::as_str)
    }

    /// The hash that names a chunk's vector.
    pub(super) fn vector_hash(&self, ordinal: u32) -> Option<u64> {
        Some(hashes::of_vector(&self.head.model_text(ordinal, self.text(ordinal)?)))
    }

    /// The chunk with this ordinal, or by default the first that was sent.
    pub(super) fn candidate(self: Arc<Self>, ordinal: Option<u32>, score: f32) -> Option<Candidate> {
        let ordinal = ordinal.unwrap_or(self.first);
        Some(Candidate {
            score,
            date: self.head.description.date().map(|date| date.millis()),
            tiebreak: self.key().tiebreak(),
            generation: self.head.generation,
            scopes: self.head.placement.scopes.clone(),
            audiences: self.head.description.audiences.clone(),
            likeness: hashes::likeness(&self.head.description.title, self.text(ordinal)?),
            place: Place(self.key().bytes()),
            ordinal,
            fetched: Some(self),
        })
    }

    pub(super) fn into_document(self, whole: bool) -> ChunkedDocument {
        let (mut text, mut starts) = (String::new(), Vec::new());
        for chunk in self.texts.iter().take(if whole { usize::MAX } else { 1 }) {
            starts.push(text.len());
            text.push_str(chunk);
        }
        (Document { description: self.head.description, placement: self.head.placement, text }, starts)
    }
}
