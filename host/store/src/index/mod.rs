//! How documents lie in tantivy.
//!
//! Each chunk is one tantivy document, which stores its own slice of the text. A document's chunks are added as one
//! batch and deleted together, so they stay next to each other in one segment, also through merges. The first, the
//! *head*, carries all that belongs to the whole document, and a chunk finds it by subtracting its ordinal.

mod hashes;
mod read_only;
mod tokenizer;
mod write;

use std::{fmt, str::FromStr, sync::LazyLock};

use autorag_model::{
    document::{Description, Placement},
    file::{Location, Problem},
};
pub(crate) use hashes::{LIKENESS_COLUMN, TEXT_HASH_COLUMN, text_to_embed};
pub(crate) use read_only::ReadOnlyDirectory;
use serde::{Deserialize, Serialize};
use tantivy::schema::{FAST, Field, INDEXED, IndexRecordOption, STORED, Schema, TextFieldIndexing, TextOptions};
pub(crate) use write::ChunkWriter;

use crate::{Result, StoreError, ledger::Pointers};

/// The store format that this release writes.
const FORMAT: u32 = 1;

pub(crate) const ORDINAL_COLUMN: &str = "ordinal";
pub(crate) const DATE_COLUMN: &str = "date";
pub(crate) const SCOPE_COLUMN: &str = "scope";

/// What starts a value of the scope column, which is never empty.
pub(crate) const CURRENT_SCOPE: &str = "=";
pub(crate) const FORMER_SCOPE: &str = "~";

pub(crate) struct Fields {
    pub schema: Schema,
    pub key: Field,
    pub ordinal: Field,
    /// The title and the chunk's text, as terms.
    pub content: Field,
    pub text: Field,
    pub text_hash: Field,
    pub likeness: Field,
    pub head: Field,
    pub date: Field,
    pub scope: Field,
    pub author: Field,
    pub label: Field,
    /// On a head: the key of each file that the document carries, and the term of each one's problem.
    pub file: Field,
}

pub(crate) static FIELDS: LazyLock<Fields> = LazyLock::new(|| {
    let indexing = TextFieldIndexing::default().set_tokenizer(tokenizer::NAME);
    let words = TextOptions::default()
        .set_indexing_options(indexing.set_index_option(IndexRecordOption::WithFreqsAndPositions));
    let counted = TextFieldIndexing::default().set_tokenizer("raw").set_fieldnorms(false);
    let counted = counted.set_index_option(IndexRecordOption::WithFreqs);
    let mut builder = Schema::builder();
    Fields {
        key: builder.add_bytes_field("key", INDEXED),
        ordinal: builder.add_u64_field(ORDINAL_COLUMN, FAST),
        content: builder.add_text_field("content", words.clone()),
        text: builder.add_text_field("text", STORED),
        text_hash: builder.add_u64_field(TEXT_HASH_COLUMN, FAST),
        likeness: builder.add_u64_field(LIKENESS_COLUMN, FAST),
        head: builder.add_bytes_field("head", STORED),
        date: builder.add_i64_field(DATE_COLUMN, FAST),
        scope: builder.add_text_field(SCOPE_COLUMN, FAST),
        author: builder.add_text_field("author", words),
        label: builder.add_bytes_field("label", INDEXED),
        file: builder.add_text_field("file", TextOptions::default().set_indexing_options(counted)),
        schema: builder.build(),
    }
});

/// What the head stores, as JSON.
#[derive(Serialize, Deserialize)]
pub(crate) struct Head {
    pub description: Description,
    pub placement: Placement,
    pub chunks: u32,
    /// Where each chunk starts in the text, if any of the text comes from a file.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub starts: Vec<usize>,
}

impl Head {
    pub(crate) fn location_of(&self, ordinal: u32) -> Option<Location> {
        self.description.location_at(*self.starts.get(ordinal as usize)?)
    }
}

/// The term by which the files with a problem are counted.
pub(crate) fn problem_term(problem: Problem, gave_text: bool) -> String {
    format!("{}:{}", if gave_text { "part" } else { "all" }, problem.key())
}

/// The term by which `label:` finds a label.
pub(crate) fn label_term(label: &str) -> [u8; 16] {
    xxhash_rust::xxh3::xxh3_128(label.trim_start_matches('#').to_lowercase().as_bytes()).to_le_bytes()
}

/// What a commit says beside its segments.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Payload {
    format: u32,
    #[serde(flatten)]
    pub ledger: Pointers,
}

impl Payload {
    pub(crate) fn new(ledger: Pointers) -> Self {
        Self { format: FORMAT, ledger }
    }

    /// The payload of the last commit in the index's folder. It is read without tantivy, which a later format may
    /// have moved on from.
    pub(crate) fn read(index_folder: &std::path::Path) -> Result<Option<Self>> {
        #[derive(Deserialize)]
        struct Meta {
            payload: Option<String>,
        }
        #[derive(Deserialize)]
        struct Format {
            format: u32,
        }
        let meta = match std::fs::read(index_folder.join("meta.json")) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
            other => other?,
        };
        let Meta { payload: Some(payload) } = serde_json::from_slice(&meta).map_err(StoreError::damaged)? else {
            return Ok(None);
        };
        match serde_json::from_str::<Format>(&payload).map_err(StoreError::damaged)?.format {
            FORMAT => serde_json::from_str(&payload).map(Some).map_err(StoreError::damaged),
            other => Err(StoreError::NewerFormat(other)),
        }
    }
}

/// A hash of a document's id: opaque, and the same in every refresh.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DocumentKey(u128);

impl DocumentKey {
    /// The key of the document with this id.
    pub fn of(id: &str) -> Self {
        Self(xxhash_rust::xxh3::xxh3_128(id.as_bytes()) >> 32)
    }

    pub(crate) fn bytes(self) -> [u8; 16] {
        self.0.to_be_bytes()
    }

    pub(crate) fn term(self) -> tantivy::Term {
        tantivy::Term::from_field_bytes(FIELDS.key, &self.bytes())
    }
}

/// The last segment of a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ChunkId {
    /// The document.
    pub document: DocumentKey,
    /// Which of its chunks, from 0.
    pub ordinal: u32,
}

impl fmt::Display for ChunkId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:024x}-{}", self.document.0, self.ordinal)
    }
}

impl FromStr for ChunkId {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (key, ordinal) = text.split_once('-').unwrap_or((text, ""));
        Ok(Self { document: DocumentKey(u128::from_str_radix(key, 16)?), ordinal: ordinal.parse()? })
    }
}
