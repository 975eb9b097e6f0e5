//! Quantised vectors in a memory-mapped file beside the index, keyed by the hash of their text.

mod chunks;
mod code;
mod embedding;
mod file;
mod folder;
mod index;
mod search;
#[cfg(test)]
mod tests;

pub(super) use self::{
    embedding::FolderEmbedding,
    folder::VectorFolder,
    search::{FolderVectors, IndexCache},
};
