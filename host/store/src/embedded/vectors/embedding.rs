//! Bringing the vectors beside a store up to its last commit.

use std::{cmp::Reverse, io::ErrorKind, path::Path};

use autorag_platform::FileLock;

use super::{VectorFolder, file::VectorWriter};
use crate::{Embedding, EmbeddingPage, Result, StoreError, embedded::EmbeddedCommit};

pub(crate) struct FolderEmbedding {
    commit: EmbeddedCommit,
    folder: VectorFolder,
    model: u64,
    hashes: Vec<u64>,
    writer: VectorWriter,
    /// The places that have no vector, newest last.
    pending: Vec<u32>,
    /// The places of the page that was last handed out.
    page: Vec<u32>,
    has_embedded: bool,
    has_refused: bool,
    _lock: FileLock,
}

impl FolderEmbedding {
    pub(crate) fn begin(store: &Path, model: u64) -> Result<Option<Self>> {
        let folder = VectorFolder::of(store);
        let _lock = folder.lock()?;
        // The commit is opened under the lock, so that nothing that a purge has removed is embedded.
        let Some(commit) = EmbeddedCommit::open(store.to_owned())? else { return Ok(None) };
        let hashes = commit.text_hashes()?;
        let writer = VectorWriter::open(&folder.file(model))?;
        let mut pending = writer.missing(&hashes)?;
        pending.sort_by_cached_key(|place| (commit.date_at(*place), Reverse(*place)));
        let page = Vec::new();
        Ok(Some(Self {
            commit,
            folder,
            model,
            hashes,
            writer,
            pending,
            page,
            has_embedded: false,
            has_refused: false,
            _lock,
        }))
    }
}

impl Embedding for FolderEmbedding {
    fn chunks(&self) -> Result<u64> {
        Ok(self.pending.len() as u64)
    }

    fn next_date(&self) -> Option<i64> {
        self.pending.last().and_then(|place| self.commit.date_at(*place))
    }

    fn next_page(&mut self, size: usize) -> Result<Option<EmbeddingPage>> {
        if self.pending.is_empty() {
            return Ok(None);
        }
        self.page = self.pending.drain(self.pending.len().saturating_sub(size)..).rev().collect();
        let texts = self.page.iter().map(|place| self.commit.text_to_embed(*place)).collect::<Result<_>>()?;
        Ok(Some(EmbeddingPage { texts, chunks: self.page.len() as u64 }))
    }

    fn save(&mut self, vectors: Vec<Option<Vec<f32>>>) -> Result<()> {
        let hashes = self.page.iter().map(|place| self.hashes[*place as usize]);
        let rows: Vec<_> = hashes.zip(vectors).filter_map(|(hash, vector)| Some((hash, vector?))).collect();
        self.has_embedded |= !rows.is_empty();
        self.has_refused |= rows.len() < self.page.len();
        self.writer.append(&rows).map_err(|error| match error.kind() {
            ErrorKind::InvalidInput => StoreError::OtherDimension,
            _ => error.into(),
        })
    }

    fn finish(&mut self) -> Result<()> {
        // A model that has refused everything does not replace the old one.
        if self.has_embedded || !self.has_refused {
            self.writer.prune(&self.hashes)?;
            self.folder.remove_all_but(self.model)?;
        }
        Ok(())
    }
}
