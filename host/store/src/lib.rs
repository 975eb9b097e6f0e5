//! One instance's documents, cursors and keyword index, in one folder. This crate knows no WASM.
//!
//! ```text
//! index/            tantivy. Its meta.json is the one commit point, and its payload points at the journals
//! documents-N.log   which partitions hold which documents, in which versions
//! positions-N.log   each partition's cursor, open listing and key-value state
//! vectors/          the chunks' embeddings, which the engine keeps and can make again
//! status.json       the last receipt; nothing depends on it
//! lock              held by the one writer; readers take no lock
//! ```

pub mod analysis;
mod chunker;
mod error;
mod folder;
mod index;
mod ledger;
mod search;
mod writer;

pub use error::{Result, StoreError};
pub use folder::Store;
pub use index::{ChunkId, DocumentKey};
pub use ledger::{Changes, Draft, SyncTerms};
pub use search::{
    Candidate, Census, Completions, Entry, KeywordQuery, Passage, Place, Snapshot, Statistics, StoredChunk,
};
pub use writer::{Incoming, Writer};
