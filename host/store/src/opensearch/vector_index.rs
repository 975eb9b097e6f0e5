//! The index of a store's vectors in the cluster, and one vector in it.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{filter::any, state::State};
use crate::{DocumentKey, backend::Name};

/// A store's indices of vectors.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct VectorIndices {
    /// It grows with each holder of the lease.
    pub(super) epoch: u64,
    /// The newest last. An earlier model's stay until the next one's are whole, so that a mistyped change costs nothing.
    #[serde(rename = "shelves")]
    pub(super) all: Vec<VectorIndex>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct VectorIndex {
    pub(super) model: String,
    #[serde(rename = "index")]
    pub name: String,
    pub knn: bool,
    /// It is 0 until the first vector has made the index.
    pub dimension: usize,
    /// Every document with this stamp or an earlier one has its vectors, but for the refused.
    pub(super) through: u64,
    /// The documents of which the model refused a chunk. Each pass tries them again.
    pub(super) refused: BTreeSet<DocumentKey>,
}

impl VectorIndex {
    /// Matches the documents that may lack a vector, and the vectors that they have.
    pub(super) fn outstanding(&self) -> Value {
        any(vec![json!({"range": {"stamp": {"gt": self.through}}}), json!({"terms": {"key": self.refused}})])
    }
}

impl VectorIndices {
    pub(super) fn find(self, state: &State, model: Option<u64>) -> Option<VectorIndex> {
        let start = all_indices(state.index.as_deref()?);
        let is_wanted = |index: &VectorIndex| model.is_none_or(|model| index.model == format!("{model:016x}"));
        self.all.into_iter().rfind(|index| index.name.starts_with(start.trim_end_matches('*')) && is_wanted(index))
    }
}

pub(super) fn record_id(name: &Name) -> String {
    format!("{}/vectors", name.path)
}

/// Matches the indices of vectors beside an index of documents.
pub(super) fn all_indices(index: &str) -> String {
    format!("{index}-v*")
}

/// What is stored of a vector, beside what filters it.
#[derive(Serialize, Deserialize)]
pub(super) struct Stored {
    pub key: DocumentKey,
    pub ordinal: u32,
    /// That of the document's version.
    pub stamp: u64,
    /// That of the text, in hexadecimal.
    pub hash: String,
    /// A signed byte for each number, in Base64.
    pub code: String,
}

impl Stored {
    pub(super) fn of(hit: &Value) -> Option<Self> {
        Self::deserialize(&hit["_source"]).ok()
    }

    pub(super) fn is_of(&self, hash: u64) -> bool {
        u64::from_str_radix(&self.hash, 16) == Ok(hash)
    }

    pub(super) fn cosine(&self, query: &[f32]) -> Option<f32> {
        let code = BASE64_STANDARD.decode(&self.code).ok().filter(|code| code.len() == query.len())?;
        let numbers = || code.iter().map(|byte| f32::from(byte.cast_signed()));
        let squares = numbers().map(|it| it * it).sum::<f32>() * query.iter().map(|it| it * it).sum::<f32>();
        Some(
            numbers().zip(query).map(|(left, right)| left * right).sum::<f32>() / squares.sqrt().max(f32::MIN_POSITIVE),
        )
    }
}

/// A cosine does not depend on the scale, so the largest number gets the whole range of a byte.
pub(super) fn quantise(vector: &[f32]) -> Vec<i8> {
    let largest = vector.iter().fold(f32::MIN_POSITIVE, |largest, number| number.abs().max(largest));
    vector.iter().map(|number| (number / largest * 127.0).round() as i8).collect()
}
