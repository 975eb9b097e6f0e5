//! The models that embed and rerank text. This crate knows no store.
//!
//! [`Models`] runs BERT and XLM-RoBERTa models in this process, or calls an embedding server.

mod endpoint;
mod error;
mod hub;
mod model;
mod models;
mod progress;
mod simd;

pub use error::ModelError;
pub use model::Reranker;
pub use models::{Encoder, Models};
pub use progress::{EmbedEvent, EmbedWatcher};
