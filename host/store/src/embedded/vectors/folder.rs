//! The `vectors` folder of a store: a file for each model, the writer's lock, and how the last embedding went.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use autorag_model::diagnostic::Diagnostic;
use autorag_platform::FileLock;

use super::file::{VectorFile, VectorWriter};
use crate::{Result, StoreError, embedded::EmbeddedCommit};

const EXTENSION: &str = "vectors";
const PROBLEMS_FILE: &str = "problems.json";

pub(crate) struct VectorFolder(PathBuf);

impl VectorFolder {
    /// That of the store in `folder`.
    pub(crate) fn of(folder: &Path) -> Self {
        Self(folder.join(crate::embedded::VECTORS_FOLDER))
    }

    pub(super) fn file(&self, model: u64) -> PathBuf {
        self.0.join(format!("{model:016x}.{EXTENSION}"))
    }

    /// Whether anything was ever embedded, by any model.
    pub(crate) fn exists(&self) -> bool {
        self.0.exists()
    }

    /// Held while embedding or erasing. It is not the store's lock, so embedding never holds up a refresh.
    pub(crate) fn lock(&self) -> Result<FileLock> {
        fs::create_dir_all(&self.0)?;
        FileLock::try_take(File::create(self.0.join("lock"))?)?.ok_or(StoreError::Locked { holder: None })
    }

    pub(super) fn remove_all_but(&self, model: u64) -> io::Result<()> {
        self.files()?.into_iter().filter(|path| *path != self.file(model)).try_for_each(fs::remove_file)
    }

    /// Erases the vectors of all texts that the commit does not have. The lock must be held.
    pub(crate) fn erase_all_but(&self, commit: &EmbeddedCommit) -> Result<()> {
        let hashes = commit.text_hashes()?;
        let (staged, whole): (Vec<_>, Vec<_>) = self.files()?.into_iter().partition(|path| is_staged(path));
        staged.into_iter().try_for_each(fs::remove_file)?;
        Ok(whole.into_iter().try_for_each(|path| VectorWriter::open(&path)?.erase(&hashes))?)
    }

    /// Whether each model's file can be opened.
    pub(crate) fn is_sound(&self) -> bool {
        self.files().unwrap_or_default().iter().all(|path| is_staged(path) || VectorFile::open(path).is_ok())
    }

    fn files(&self) -> io::Result<Vec<PathBuf>> {
        let mut paths = fs::read_dir(&self.0)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        paths.retain(|path| path.extension().is_some_and(|end| end == EXTENSION) || is_staged(path));
        Ok(paths)
    }

    /// What kept the last embedding from finishing. It is how `status` learns of a failure in the background.
    pub(crate) fn problems(&self) -> Vec<Diagnostic> {
        serde_json::from_slice(&fs::read(self.0.join(PROBLEMS_FILE)).unwrap_or_default()).unwrap_or_default()
    }

    pub(crate) fn set_problems(&self, problems: &[Diagnostic]) -> io::Result<()> {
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
