//! Writing to a store's folder.
//!
//! A commit first makes the journals durable, then replaces tantivy's `meta.json`, which names both the segments and
//! the journals' lengths.

use std::{fs, path::PathBuf};

use autorag_platform::{FileLock, sync_folder};
use tantivy::TantivyError;

use super::{
    COMMIT_POINT, DISCARDED_FOLDER, EmbeddedCommit, INDEX_FOLDER, STATUS_FILE, absent_is_fine,
    directory::STAGED_COMMIT_POINT,
    journals::{self, Unsynced},
    purged,
    schema::Payload,
    vectors::VectorFolder,
    write::{self, ChunkWriter},
};
use crate::{
    DocumentKey, Result, StoreError,
    backend::Session,
    chunked::Chunked,
    error::guarded,
    ledger::{FrameKeys, Journals, Pointers},
};

pub(super) struct FolderSession {
    folder: PathBuf,
    /// It is opened on first use, so a refresh that finds nothing new costs next to nothing.
    chunks: Option<ChunkWriter>,
    /// Whether `chunks` builds an index of this format beside the old one.
    is_upgrading: bool,
    journals: Unsynced,
    vectors_lock: Option<FileLock>,
    _lock: FileLock,
}

impl FolderSession {
    pub(super) fn new(lock: FileLock, folder: PathBuf) -> Self {
        Self {
            folder,
            chunks: None,
            is_upgrading: false,
            journals: Unsynced::default(),
            vectors_lock: None,
            _lock: lock,
        }
    }

    fn erase_deleted_text(&mut self) -> Result<()> {
        self.close()?;
        absent_is_fine(fs::remove_dir_all(self.folder.join(DISCARDED_FOLDER)))?;
        ChunkWriter::open(&self.folder.join(INDEX_FOLDER)).and_then(ChunkWriter::erase_deleted).map_err(unwritten)?;
        Ok(sync_folder(&self.folder.join(INDEX_FOLDER))?)
    }

    fn chunks(&mut self) -> Result<&mut ChunkWriter> {
        Ok(match &mut self.chunks {
            Some(chunks) => chunks,
            none => none.insert(ChunkWriter::open(&self.folder.join(INDEX_FOLDER)).map_err(unwritten)?),
        })
    }
}

impl Journals for FolderSession {
    fn read_frames(&self, journal: &str, length: u64, visit: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        journals::read(&self.folder, journal, length, visit)
    }

    fn write_frame(&mut self, journal: &str, length: u64, frame: &[u8], _: &FrameKeys) -> Result<u64> {
        Ok(self.journals.write(&self.folder, journal, length, frame)?)
    }
}

impl Session for FolderSession {
    fn pointers(&self) -> Result<Pointers> {
        Ok(Payload::read(&self.folder)?.map(|payload| payload.ledger).unwrap_or_default())
    }

    fn begin_upgrade(&mut self) -> Result<()> {
        let index = self.folder.join(INDEX_FOLDER);
        absent_is_fine(fs::remove_file(index.join(STAGED_COMMIT_POINT)))?;
        self.chunks = Some(ChunkWriter::staged(&index).map_err(unwritten)?);
        self.is_upgrading = true;
        Ok(())
    }

    fn add(&mut self, document: Chunked) -> Result<()> {
        self.chunks()?.add(&document).map_err(unwritten)
    }

    fn delete(&mut self, key: DocumentKey) -> Result<()> {
        self.chunks().map(|chunks| chunks.delete(key))
    }

    fn commit(&mut self, pointers: &Pointers) -> Result<()> {
        std::mem::take(&mut self.journals).sync(&self.folder)?;
        self.chunks()?.commit(&Payload::new(pointers.clone())).map_err(unwritten)?;
        if std::mem::take(&mut self.is_upgrading) {
            self.close()?;
            autorag_platform::rename(
                self.folder.join(INDEX_FOLDER).join(STAGED_COMMIT_POINT),
                self.folder.join(COMMIT_POINT),
            )?;
            sync_folder(&self.folder.join(INDEX_FOLDER))?;
            self.erase_deleted_text()?;
        }
        // Until the new commit point is on the disk, a loss of power brings back the old one, which needs its journals.
        sync_folder(&self.folder.join(INDEX_FOLDER))?;
        Ok(journals::remove_all_but(&self.folder, &pointers.journals())?)
    }

    fn close(&mut self) -> Result<()> {
        self.chunks.take().map_or(Ok(()), ChunkWriter::close).map_err(unwritten)
    }

    fn write_status(&mut self, status: &str) -> Result<()> {
        let staged = self.folder.join("status.new");
        fs::write(&staged, status)?;
        Ok(autorag_platform::rename(staged, self.folder.join(STATUS_FILE))?)
    }

    fn set_purged(&mut self, keys: &[DocumentKey]) -> Result<()> {
        Ok(purged::write(&self.folder, keys)?)
    }

    fn lock_vectors(&mut self) -> Result<()> {
        let vectors = VectorFolder::of(&self.folder);
        if self.vectors_lock.is_none() && vectors.exists() {
            self.vectors_lock = Some(vectors.lock()?);
        }
        Ok(())
    }

    fn erase_deleted(&mut self) -> Result<()> {
        self.erase_deleted_text()?;
        self.lock_vectors()?;
        if let Some(_lock) = self.vectors_lock.take()
            && let Some(commit) = guarded(|| EmbeddedCommit::open(self.folder.clone()))?
        {
            VectorFolder::of(&self.folder).erase_all_but(&commit)?;
        }
        Ok(())
    }

    fn check(&self) -> Result<()> {
        let Some(payload) = Payload::read(&self.folder)? else { return Ok(()) };
        guarded(|| write::check(&self.folder.join(INDEX_FOLDER), &payload.ledger))
    }
}

/// On its way out of tantivy's threads, a full disk becomes many kinds of error. None of them means damage.
fn unwritten(error: TantivyError) -> StoreError {
    match error {
        TantivyError::DataCorruption(_) | TantivyError::OpenReadError(_) | TantivyError::SchemaError(_) => error.into(),
        TantivyError::IoError(ref cause) if cause.raw_os_error().is_some() => error.into(),
        other => StoreError::Unwritten(other.to_string()),
    }
}
