//! The store's folder: creating, locking and removing it.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
};

use serde::{Serialize, de::DeserializeOwned};

use crate::{Result, Snapshot, StoreError, Writer, ledger};

const STATUS_FILE: &str = "status.json";

/// The place of one instance's store. Nothing is read or created until it is used.
#[derive(Clone, Debug)]
pub struct Store {
    folder: PathBuf,
}

impl Store {
    /// The store in `folder`.
    pub fn at(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// The last commit, if there has been one. It takes no lock and writes nothing.
    pub fn snapshot(&self) -> Result<Option<Snapshot>> {
        Snapshot::open(&self.index_folder())
    }

    /// A number that changes with each commit and each new status, whichever process made it.
    pub fn revision(&self) -> u64 {
        // Modification times are too coarse for two commits in a row, and both files are small.
        let files = [self.index_folder().join("meta.json"), self.folder.join(STATUS_FILE)];
        files
            .iter()
            .fold(0, |seed, file| xxhash_rust::xxh3::xxh3_64_with_seed(&fs::read(file).unwrap_or_default(), seed))
    }

    /// The one writer, which cuts text into chunks of at most `max_chunk_chars`.
    pub fn writer(&self, max_chunk_chars: usize) -> Result<Writer> {
        Writer::open(self, self.lock()?, max_chunk_chars)
    }

    /// Deletes all that the host wrote here, and answers whether there was anything. Other files stay.
    pub fn reset(&self) -> Result<bool> {
        let index = self.index_folder();
        if self.folder.is_symlink() || index.is_symlink() {
            return Err(StoreError::Symlink);
        }
        if !self.folder.exists() {
            return Ok(false);
        }
        let _lock = self.lock()?;
        // Without its commit point the store is empty, wherever a crash interrupts the rest.
        let had_commit = absent_is_fine(fs::remove_file(index.join("meta.json")))?;
        absent_is_fine(fs::remove_dir_all(index))?;
        absent_is_fine(fs::remove_dir_all(self.vectors_folder()))?;
        absent_is_fine(fs::remove_file(self.folder.join(STATUS_FILE)))?;
        ledger::remove_journals(&self.folder, None)?;
        Ok(had_commit)
    }

    /// What [`write_status`](Self::write_status) last wrote, if it can be read.
    pub fn read_status<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_slice(&fs::read(self.folder.join(STATUS_FILE)).ok()?).ok()
    }

    /// Replaces the status. Only the holder of the writer may call it.
    pub fn write_status(&self, status: &impl Serialize) -> Result<()> {
        let staged = self.folder.join("status.new");
        fs::write(&staged, serde_json::to_vec(status).map_err(io::Error::from)?)?;
        Ok(fs::rename(staged, self.folder.join(STATUS_FILE))?)
    }

    /// Where what is derived from the chunks by a model is kept. A reset deletes it.
    pub fn vectors_folder(&self) -> PathBuf {
        self.folder.join("vectors")
    }

    /// Its folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub(crate) fn index_folder(&self) -> PathBuf {
        self.folder.join("index")
    }

    /// The system releases the lock when its holder dies, so a crash blocks nobody.
    fn lock(&self) -> Result<File> {
        create_private_folder(&self.folder)?;
        let path = self.folder.join("lock");
        let mut lock = File::options().create(true).write(true).truncate(false).open(&path)?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::Error(error)) => return Err(error.into()),
            Err(TryLockError::WouldBlock) => {
                let holder = fs::read_to_string(&path).ok().and_then(|pid| pid.trim().parse().ok());
                return Err(StoreError::Locked { holder });
            }
        }
        // A fixed width overwrites the last holder's id without truncating.
        lock.write_all(format!("{:<10}", std::process::id()).as_bytes())?;
        Ok(lock)
    }
}

fn absent_is_fine(removal: io::Result<()>) -> io::Result<bool> {
    match removal {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        other => other.map(|()| true),
    }
}

/// Creates the folder for its owner alone, and closes one that AutoRAG left open.
#[cfg(unix)]
fn create_private_folder(folder: &Path) -> io::Result<()> {
    use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    if fs::metadata(folder)?.permissions().mode() & 0o077 != 0 {
        fs::set_permissions(folder, fs::Permissions::from_mode(0o700))?;
    }
    Ok(())
}

#[cfg(not(unix))]
fn create_private_folder(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)
}

/// Makes the creation of a file in `folder` durable.
pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}
