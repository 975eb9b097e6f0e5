//! Each instance's documents, cursors, keyword index and vectors, in a folder or in an OpenSearch cluster. It knows no WASM.
//!
//! Analysis, chunking, query planning and all that a refresh decides are the same for both. Only what lies behind the
//! traits of `backend` differs.

pub mod analysis;
mod backend;
mod chunked;
mod chunker;
mod counts;
mod embedded;
mod error;
mod facts;
mod hashes;
mod ids;
mod ledger;
mod line_ends;
mod model_text;
mod open;
mod opensearch;
mod per_person;
mod query;
mod records;
mod results;
pub mod secrets;
mod snapshot;
mod store;
mod threads;
mod vectors;
mod writer;

pub use counts::{Breakdown, Counts};
pub use error::{ClusterError, ClusterErrorKind, Result, StoreError};
pub use ids::{ChunkId, DocumentKey};
pub use ledger::{Changes, Draft, SyncTerms, Withheld};
pub use query::{Completions, KeywordQuery, Passage};
pub use records::Records;
pub use snapshot::Snapshot;
pub use store::{Store, Stores};
pub use threads::{Thread, Threads, link_of};
pub use vectors::{Embedding, EmbeddingPage, Neighbours, VectorQuery, Vectors};
pub use writer::{Importer, Incoming, LeftOut, Record, Selection, Tolerance, Writer};

pub use crate::results::{Candidate, Census, ChunkedDocument, Entry, EntryPage, Place, Recency, StoredChunk};
