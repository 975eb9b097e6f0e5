//! How documents lie in tantivy.
//!
//! Each chunk is one tantivy document, which stores its own slice of the text. A document's chunks are added as one
//! batch and deleted together, so they stay next to each other in one segment, also through merges. The first, the
//! *head*, carries all that belongs to the whole document, and a chunk finds it by subtracting its ordinal.

use std::{path::Path, sync::LazyLock};

use serde::{Deserialize, Serialize};
use tantivy::{
    Term,
    schema::{FAST, Field, INDEXED, IndexRecordOption, STORED, Schema, TextFieldIndexing, TextOptions},
};

use super::{COMMIT_POINT, INDEX_FOLDER, tokenizer::Share};
use crate::{DocumentKey, Result, StoreError, backend::FORMAT, ledger::Pointers};

pub(super) const TEXT_HASH_COLUMN: &str = "text_hash";
pub(super) const LIKENESS_COLUMN: &str = "likeness";
pub(super) const ORDINAL_COLUMN: &str = "ordinal";
pub(super) const DATE_COLUMN: &str = "date";
pub(super) const TIEBREAK_COLUMN: &str = "tiebreak";
pub(super) const GENERATION_COLUMN: &str = "generation";
pub(super) const SCOPE_COLUMN: &str = "scope";
pub(super) const AUDIENCE_COLUMN: &str = "audience";
pub(super) const FACET_COLUMN: &str = "facet";
pub(super) const LINK_COLUMN: &str = "link";

/// What starts a value of the scope column, which is never empty.
pub(super) const CURRENT_SCOPE: &str = "=";
pub(super) const FORMER_SCOPE: &str = "~";

pub(super) struct Fields {
    pub schema: Schema,
    pub key: Field,
    pub ordinal: Field,
    /// The title and the chunk's text, as terms.
    pub content: Field,
    /// The further terms of the same words.
    pub spelling: Field,
    pub text: Field,
    pub text_hash: Field,
    pub likeness: Field,
    pub head: Field,
    pub date: Field,
    pub scope: Field,
    pub title: Field,
    pub label: Field,
    /// On a head: the key of each file that the document carries, and the term of each one's problem.
    pub file: Field,
    pub tiebreak: Field,
    pub generation: Field,
    /// On a head: the three parts of its [`Facts`](crate::facts::Facts).
    pub fact: Field,
    pub facet: Field,
    pub link: Field,
    pub audience: Field,
}

pub(super) static FIELDS: LazyLock<Fields> = LazyLock::new(|| {
    let analysed = |share: Share, record: IndexRecordOption| {
        let indexing = TextFieldIndexing::default().set_tokenizer(share.name()).set_index_option(record);
        TextOptions::default().set_indexing_options(indexing.set_fieldnorms(share != Share::Spellings))
    };
    let raw = TextFieldIndexing::default().set_tokenizer("raw").set_fieldnorms(false);
    let counted = raw.clone().set_index_option(IndexRecordOption::WithFreqs);
    let mut builder = Schema::builder();
    Fields {
        key: builder.add_bytes_field("key", INDEXED),
        ordinal: builder.add_u64_field(ORDINAL_COLUMN, FAST),
        content: builder.add_text_field("content", analysed(Share::Words, IndexRecordOption::WithFreqsAndPositions)),
        text: builder.add_text_field("text", STORED),
        text_hash: builder.add_u64_field(TEXT_HASH_COLUMN, FAST),
        likeness: builder.add_u64_field(LIKENESS_COLUMN, FAST),
        head: builder.add_bytes_field("head", STORED),
        date: builder.add_i64_field(DATE_COLUMN, FAST),
        scope: builder.add_text_field(SCOPE_COLUMN, FAST),
        title: builder.add_text_field("title", analysed(Share::All, IndexRecordOption::WithFreqsAndPositions)),
        label: builder.add_bytes_field("label", INDEXED),
        file: builder.add_text_field("file", TextOptions::default().set_indexing_options(counted)),
        // New fields go last, so that the stored text of an earlier format is read with the same numbers.
        tiebreak: builder.add_u64_field(TIEBREAK_COLUMN, FAST),
        generation: builder.add_u64_field(GENERATION_COLUMN, FAST),
        spelling: builder.add_text_field("spelling", analysed(Share::Spellings, IndexRecordOption::WithFreqs)),
        fact: builder.add_text_field("fact", TextOptions::default().set_indexing_options(raw)),
        facet: builder.add_text_field(FACET_COLUMN, FAST),
        link: builder.add_u64_field(LINK_COLUMN, FAST),
        audience: builder.add_text_field(AUDIENCE_COLUMN, FAST),
        schema: builder.build(),
    }
});

pub(super) fn key_term(key: DocumentKey) -> Term {
    Term::from_field_bytes(FIELDS.key, &key.bytes())
}

/// What a commit says beside its segments.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Payload {
    format: u32,
    #[serde(flatten)]
    pub ledger: Pointers,
    /// A changed digit of a length or a count would otherwise pass for another commit.
    checksum: String,
}

impl Payload {
    pub(super) fn new(ledger: Pointers) -> Self {
        let bytes = postcard::to_stdvec(&ledger).unwrap_or_default();
        Self { format: FORMAT, ledger, checksum: format!("{:016x}", xxhash_rust::xxh3::xxh3_64(&bytes)) }
    }

    /// The payload of the last commit in a store's folder. It is read without tantivy, which a later format may
    /// have moved on from.
    pub(super) fn read(folder: &Path) -> Result<Option<Self>> {
        #[derive(Deserialize)]
        struct Meta {
            payload: Option<String>,
            #[serde(default)]
            opstamp: u64,
        }
        #[derive(Deserialize)]
        struct Format {
            format: u32,
        }
        let meta = match std::fs::read(folder.join(COMMIT_POINT)) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                // It is written before any segment, which may have happened just now.
                let mut files = std::fs::read_dir(folder.join(INDEX_FOLDER)).into_iter().flatten().flatten();
                let has_segments = files.any(|file| file.path().extension().is_some_and(|end| end == "store"));
                return match has_segments && !folder.join(COMMIT_POINT).exists() && folder.join(INDEX_FOLDER).exists() {
                    true => Err(StoreError::damaged(format!("{COMMIT_POINT} is missing"))),
                    false => Ok(None),
                };
            }
            other => other?,
        };
        let damaged = |why: &dyn std::fmt::Display| StoreError::damaged(format!("{COMMIT_POINT}: {why}"));
        let Meta { payload, opstamp } = serde_json::from_slice(&meta).map_err(|error| damaged(&error))?;
        let Some(payload) = payload else {
            return if opstamp == 0 { Ok(None) } else { Err(damaged(&"no payload")) };
        };
        match serde_json::from_str::<Format>(&payload).map_err(|error| damaged(&error))?.format {
            newer if newer > FORMAT => Err(StoreError::NewerFormat(newer)),
            _ => match serde_json::from_str::<Self>(&payload).map_err(|error| damaged(&error))? {
                mut read if read.checksum == Self::new(read.ledger.clone()).checksum => {
                    read.ledger.is_outdated = read.format < FORMAT;
                    Ok(Some(read))
                }
                _ => Err(damaged(&"wrong checksum")),
            },
        }
    }
}
