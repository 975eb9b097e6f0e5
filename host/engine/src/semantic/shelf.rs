//! The `vectors` folder of a store: a file for each model, the writer's lock, and how the last embedding went.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use autorag_model::diagnostic::Diagnostic;
use autorag_platform::FileLock;
use autorag_semantic::{VectorIndex, VectorWriter, Vectors};
use autorag_store::{EmbeddedCommit, StoreError};
use parking_lot::Mutex;

const EXTENSION: &str = "vectors";
const PROBLEMS_FILE: &str = "problems.json";

pub(crate) struct Shelf(PathBuf);

impl Shelf {
    pub(crate) fn of(commit: &EmbeddedCommit) -> Self {
        Self(commit.vectors_folder())
    }

    pub(super) fn file(&self, identity: u64) -> PathBuf {
        self.0.join(format!("{identity:016x}.{EXTENSION}"))
    }

    /// Whether anything was ever embedded, by any model.
    pub(crate) fn exists(&self) -> bool {
        self.0.exists()
    }

    /// `None` if another process is embedding. The store's own writer is never kept waiting.
    pub(crate) fn lock(&self) -> io::Result<Option<FileLock>> {
        fs::create_dir_all(&self.0)?;
        FileLock::try_take(File::create(self.0.join("lock"))?)
    }

    pub(super) fn remove_all_but(&self, identity: u64) -> io::Result<()> {
        self.files()?.into_iter().filter(|path| *path != self.file(identity)).try_for_each(fs::remove_file)
    }

    /// Takes out of each model's file the vectors of all other texts than these. It needs the lock.
    pub(crate) fn erase_all_but(&self, hashes: &[u64]) -> io::Result<()> {
        let (staged, whole): (Vec<_>, Vec<_>) = self.files()?.into_iter().partition(|path| is_staged(path));
        staged.into_iter().try_for_each(fs::remove_file)?;
        whole.into_iter().try_for_each(|path| VectorWriter::open(&path)?.erase(hashes))
    }

    /// Whether each model's file can be opened.
    pub(crate) fn is_sound(&self) -> bool {
        self.files().unwrap_or_default().iter().all(|path| is_staged(path) || Vectors::open(path).is_ok())
    }

    fn files(&self) -> io::Result<Vec<PathBuf>> {
        let mut paths = fs::read_dir(&self.0)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        paths.retain(|path| path.extension().is_some_and(|end| end == EXTENSION) || is_staged(path));
        Ok(paths)
    }

    /// What kept the last embedding from finishing. It is how `status` learns of a failure in the background.
    pub(super) fn problems(&self) -> Vec<Diagnostic> {
        serde_json::from_slice(&fs::read(self.0.join(PROBLEMS_FILE)).unwrap_or_default()).unwrap_or_default()
    }

    pub(super) fn set_problems(&self, problems: &[Diagnostic]) -> io::Result<()> {
        if self.problems() == problems {
            return Ok(());
        }
        fs::create_dir_all(&self.0)?;
        fs::write(self.0.join(PROBLEMS_FILE), serde_json::to_vec(problems)?)
    }
}

fn is_staged(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "new")
}

/// A commit's vectors, which follow the file as embedding goes on.
#[derive(Default)]
pub(crate) struct Joined(Mutex<Option<Arc<VectorIndex>>>);

impl Joined {
    pub(crate) fn index(&self, commit: &EmbeddedCommit, identity: u64) -> Result<Option<Arc<VectorIndex>>, StoreError> {
        let (path, mut known) = (Shelf::of(commit).file(identity), self.0.lock());
        if !known.as_ref().is_some_and(|index| index.vectors().is_current(&path)) {
            let join = |vectors| commit.text_hashes().map(|hashes| Arc::new(VectorIndex::new(vectors, &hashes)));
            *known = Vectors::open(&path)?.map(join).transpose()?;
        }
        Ok(known.clone())
    }
}
