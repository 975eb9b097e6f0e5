//! The default back end: a private folder for each store.
//!
//! ```text
//! index/            tantivy. Its meta.json is the one commit point, and its payload points at the journals
//! documents-N.log   which partitions hold which documents, in which versions
//! positions-N.log   each partition's cursor, open listing and key-value state
//! purged            the keys of the documents that are not to come back
//! vectors/          the chunks' embeddings, which can be made again
//! status.json       the last receipt; nothing depends on it
//! lock              held by the one writer; readers take no lock
//! ```

mod census;
mod commit;
mod directory;
mod gate;
mod journals;
mod keyword;
mod listing;
mod plan;
mod purged;
mod reading;
mod schema;
mod scores;
mod segment;
mod session;
mod terms;
mod tokenizer;
mod vectors;
mod write;

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use autorag_platform::FileLock;
use rayon::prelude::*;

use self::{commit::EmbeddedCommit, schema::Payload, session::FolderSession};
use crate::{
    DocumentKey, Records, Result, StoreError,
    backend::{Backend, Commit, Name, Session},
    error::guarded,
};

const INDEX_FOLDER: &str = "index";
const VECTORS_FOLDER: &str = "vectors";
const DISCARDED_FOLDER: &str = "index.old";
const COMMIT_POINT: &str = "index/meta.json";
const STATUS_FILE: &str = "status.json";

/// The folder of all stores.
pub(crate) struct Folders(pub PathBuf);

impl Folders {
    fn of(&self, name: &Name) -> PathBuf {
        self.0.join(&name.path)
    }
}

impl Backend for Folders {
    fn commits(&self, names: &[&Name]) -> Vec<Result<Option<Arc<dyn Commit>>>> {
        spread(names, |name| Ok(guarded(|| EmbeddedCommit::open(self.of(name)))?.map(|commit| Arc::new(commit) as _)))
    }

    fn statuses(&self, names: &[&Name]) -> Vec<Result<Option<String>>> {
        names.iter().map(|name| Ok(fs::read_to_string(self.of(name).join(STATUS_FILE)).ok())).collect()
    }

    fn revisions(&self, names: &[&Name]) -> Vec<u64> {
        // Modification times are too coarse for two commits in a row, and both files are small.
        let revision = |name: &&Name| {
            let contents =
                [COMMIT_POINT, STATUS_FILE].map(|file| fs::read(self.of(name).join(file)).unwrap_or_default());
            contents.iter().fold(0, |seed, bytes| xxhash_rust::xxh3::xxh3_64_with_seed(bytes, seed))
        };
        names.iter().map(revision).collect()
    }

    fn paths(&self) -> Result<Vec<String>> {
        let names = |folder: &Path| -> Vec<String> {
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
        };
        let mut paths = Vec::new();
        for skill in names(&self.0) {
            paths.extend(names(&self.0.join(&skill)).into_iter().map(|folder| format!("{skill}/{folder}")));
        }
        paths.retain(|path| holds_anything(&self.0.join(path)));
        paths.sort();
        Ok(paths)
    }

    fn hold_anything(&self, names: &[&Name]) -> Vec<bool> {
        names.iter().map(|name| holds_anything(&self.of(name))).collect()
    }

    fn records(&self, kind: &str) -> Records {
        Records::in_folder(&self.0.with_file_name(kind))
    }

    fn size(&self, name: &Name) -> u64 {
        size_of_tree(&self.of(name))
    }

    fn folder(&self, name: &Name) -> Option<PathBuf> {
        Some(self.of(name))
    }

    fn purged(&self, name: &Name) -> Result<Vec<DocumentKey>> {
        purged::read(&self.of(name))
    }

    fn lock(&self, name: &Name) -> Result<Box<dyn Session>> {
        let folder = self.of(name);
        Ok(Box::new(FolderSession::new(lock(&folder)?, folder)))
    }

    /// Files that the host did not write stay.
    fn reset(&self, name: &Name) -> Result<bool> {
        let folder = self.of(name);
        let index = folder.join(INDEX_FOLDER);
        if folder.is_symlink() || index.is_symlink() {
            return Err(StoreError::Symlink);
        }
        if !folder.exists() {
            return Ok(false);
        }
        let _lock = lock(&folder)?;
        let had_commit = match Payload::read(&folder) {
            Err(newer @ StoreError::NewerFormat(_)) => return Err(newer),
            payload => !matches!(payload, Ok(None)),
        };
        // With this the store is empty, wherever a crash interrupts the rest.
        let discarded = folder.join(DISCARDED_FOLDER);
        absent_is_fine(fs::remove_dir_all(&discarded))?;
        absent_is_fine(autorag_platform::rename(index, &discarded))?;
        absent_is_fine(fs::remove_dir_all(folder.join(VECTORS_FOLDER)))?;
        absent_is_fine(fs::remove_file(folder.join(STATUS_FILE)))?;
        journals::remove_all_but(&folder, &[])?;
        absent_is_fine(fs::remove_dir_all(discarded))?;
        Ok(had_commit)
    }
}

fn holds_anything(folder: &Path) -> bool {
    [INDEX_FOLDER, DISCARDED_FOLDER].iter().any(|part| folder.join(part).exists())
}

/// The system releases the lock when its holder dies, so a crash blocks nobody.
fn lock(folder: &Path) -> Result<FileLock> {
    autorag_platform::create_private_folder(folder)?;
    // The folder may have been there already, and open to others.
    autorag_platform::make_folder_private(folder)?;
    let path = folder.join("lock");
    let Some(lock) = FileLock::try_take(File::options().create(true).write(true).truncate(false).open(&path)?)? else {
        let holder = fs::read_to_string(&path).ok().and_then(|pid| pid.trim().parse().ok());
        return Err(StoreError::Locked { holder });
    };
    // A fixed width overwrites the last holder's id without truncating.
    lock.file().write_all(format!("{:<10}", std::process::id()).as_bytes())?;
    Ok(lock)
}

/// Files come and go under a writer, and one that has gone counts for nothing.
fn size_of_tree(folder: &Path) -> u64 {
    let size = |entry: fs::DirEntry| {
        let metadata = entry.metadata().ok()?;
        Some(if metadata.is_dir() { size_of_tree(&entry.path()) } else { metadata.len() })
    };
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(size).sum()
}

fn absent_is_fine(removal: io::Result<()>) -> io::Result<()> {
    removal.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// Maps in parallel, unless there is one item, for which waking other threads costs more than it saves.
fn spread<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Send + Sync) -> Vec<R> {
    if items.len() > 1 { items.par_iter().map(work).collect() } else { items.iter().map(work).collect() }
}
