//! Embeddings and the vector index of autorag-host. This crate knows no store, no config and no network.
//!
//! [`Embedder`] and [`Reranker`] run BERT and XLM-RoBERTa models from a folder in Hugging Face's layout.
//! [`VectorWriter`] keeps vectors by the hash of their text, and [`VectorIndex`] finds the nearest.

mod model;
mod simd;
mod vectors;

pub use model::{Embedder, ModelError, OPTIONAL_FILES, Precision, REQUIRED_FILES, Reranker, fingerprint};
pub use vectors::{Coverage, Nearest, VectorIndex, VectorWriter, Vectors};
