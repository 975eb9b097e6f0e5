//! The files that a `beside` pattern names.

use std::{
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use globset::GlobSet;
use parking_lot::Mutex;

use crate::files::glob_set;

#[derive(Debug)]
pub(super) struct Neighbours {
    /// How many `../` the pattern starts with.
    levels_up: usize,
    names: GlobSet,
    /// Files come folder by folder, and listing one for each of its files would take quadratic time.
    last_listing: Mutex<Option<Listing>>,
}

#[derive(Debug)]
struct Listing {
    folder: PathBuf,
    modified: SystemTime,
    matches: Vec<PathBuf>,
}

impl Neighbours {
    pub(super) fn new(pattern: &str) -> Self {
        let names = glob_set([pattern.trim_start_matches("../")]);
        Self { levels_up: pattern.matches("../").count(), names, last_listing: Mutex::default() }
    }

    /// Those of one file.
    pub(super) fn of(&self, file: &Path) -> Option<Vec<PathBuf>> {
        let folder = file.ancestors().nth(1 + self.levels_up)?;
        let modified = folder.metadata().ok()?.modified().ok()?;
        let mut last = self.last_listing.lock();
        if !last.as_ref().is_some_and(|last| last.folder == folder && last.modified == modified) {
            let entries = fs::read_dir(folder).ok()?.flatten().filter(|entry| self.names.is_match(entry.file_name()));
            // A link may lead out of the granted folder, and opening a pipe would block.
            let files = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
            *last = Some(Listing { folder: folder.to_owned(), modified, matches: files.map(|it| it.path()).collect() });
        }
        last.as_ref().map(|last| last.matches.clone())
    }
}
