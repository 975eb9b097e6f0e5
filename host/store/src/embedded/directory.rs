//! The index's folder as tantivy sees it: without its lock files, and writable only while our own lock is held.

use std::{io, path::Path, sync::Arc};

use parking_lot::RwLock;
use tantivy::directory::{
    Directory, DirectoryLock, FileHandle, Lock, MmapDirectory, WatchCallback, WatchHandle, WritePtr,
    error::{DeleteError, LockError, OpenReadError, OpenWriteError},
};

/// Where a staged index has its `meta.json`.
pub(super) const STAGED_COMMIT_POINT: &str = "meta.staged.json";

#[derive(Clone, Debug)]
pub(super) struct IndexFolder {
    files: MmapDirectory,
    is_writable: Arc<RwLock<bool>>,
    /// A new index is being built beside the old one, which stays whole and is all that readers see.
    is_staged: bool,
}

/// Dropping it ends all writing. A merge may outlive its writer, and must not touch what the next one does.
pub(super) struct WritePermit(Arc<RwLock<bool>>);

impl IndexFolder {
    pub(super) fn read_only(folder: &Path) -> tantivy::Result<Self> {
        Ok(Self { files: MmapDirectory::open(folder)?, is_writable: Arc::default(), is_staged: false })
    }

    pub(super) fn writable(folder: &Path) -> tantivy::Result<(Self, WritePermit)> {
        let is_writable = Arc::new(RwLock::new(true));
        Ok((
            Self { files: MmapDirectory::open(folder)?, is_writable: Arc::clone(&is_writable), is_staged: false },
            WritePermit(is_writable),
        ))
    }

    pub(super) fn staged(self) -> Self {
        Self { is_staged: true, ..self }
    }

    fn resolve<'a>(&self, path: &'a Path) -> &'a Path {
        if self.is_staged && path == Path::new("meta.json") { Path::new(STAGED_COMMIT_POINT) } else { path }
    }

    fn write<T>(&self, change: impl FnOnce() -> T) -> io::Result<T> {
        let is_writable = self.is_writable.read();
        if *is_writable { Ok(change()) } else { Err(io::ErrorKind::ReadOnlyFilesystem.into()) }
    }
}

impl Drop for WritePermit {
    fn drop(&mut self) {
        *self.0.write() = false;
    }
}

impl Directory for IndexFolder {
    fn get_file_handle(&self, path: &Path) -> Result<Arc<dyn FileHandle>, OpenReadError> {
        self.files.get_file_handle(path)
    }

    fn exists(&self, path: &Path) -> Result<bool, OpenReadError> {
        self.files.exists(self.resolve(path))
    }

    fn atomic_read(&self, path: &Path) -> Result<Vec<u8>, OpenReadError> {
        self.files.atomic_read(self.resolve(path))
    }

    /// A reader's lock keeps a writer from deleting merged segments while they are being opened. We retry instead.
    fn acquire_lock(&self, _lock: &Lock) -> Result<DirectoryLock, LockError> {
        Ok(Box::new(()).into())
    }

    fn watch(&self, _callback: WatchCallback) -> tantivy::Result<WatchHandle> {
        Ok(WatchHandle::empty())
    }

    fn delete(&self, path: &Path) -> Result<(), DeleteError> {
        let refused = |error| DeleteError::IoError { io_error: Arc::new(error), filepath: path.to_owned() };
        // tantivy takes the old index for garbage. It stays listed as such, for the first writer after the switch.
        if self.is_staged {
            return Err(refused(io::ErrorKind::ResourceBusy.into()));
        }
        self.write(|| self.files.delete(path)).map_err(refused)?
    }

    fn open_write(&self, path: &Path) -> Result<WritePtr, OpenWriteError> {
        // A list of deletions is named by the count of operations, which the replay of a failed commit comes to again.
        let open = || match self.files.open_write(path) {
            Err(OpenWriteError::FileAlreadyExists(_)) if self.files.delete(path).is_ok() => self.files.open_write(path),
            opened => opened,
        };
        self.write(open).map_err(|error| OpenWriteError::wrap_io_error(error, path.to_owned()))?
    }

    fn atomic_write(&self, path: &Path, data: &[u8]) -> io::Result<()> {
        self.write(|| autorag_platform::retry_while_in_use(|| self.files.atomic_write(self.resolve(path), data)))?
    }

    fn sync_directory(&self) -> io::Result<()> {
        self.write(|| self.files.sync_directory())?
    }
}
