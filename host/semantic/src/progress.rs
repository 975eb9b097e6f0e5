//! Watching a download or an embedding.

/// How far embedding is.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are as their names say")]
pub enum EmbedEvent<'a> {
    /// A model's file is arriving. The counts are bytes.
    Downloading { model: &'a str, file: &'a str, done: u64, total: Option<u64> },
    /// The counts are distinct texts.
    Embedding { done: u64, total: u64 },
}

/// Told of progress. `false` stops the work, and loses nothing.
pub type EmbedWatcher<'a> = &'a (dyn Fn(EmbedEvent<'_>) -> bool + Sync);
