//! Embeddings and the vector index of autorag-host. This crate knows no store, no config and no network.
