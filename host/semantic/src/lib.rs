//! Embeddings and the vector index of autorag-host.
