//! Which of the granted files are a connector's to read. **A file belongs to one source.**
//!
//! Hidden are another instance's paths below a granted folder, and what ignore files name. Mail and chat are
//! recognised when a folder's connector opens them, so its own exclusions hold and no unchanged document is read. Since
//! they are never stored, it tries again at each refresh, which thus finds all of them.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    hash::Hash,
    path::{Path, PathBuf},
    sync::Arc,
};

use autorag_model::{
    scope::InstanceKey,
    sync::{ErrorKind, Reason, SourceError},
};
use autorag_platform::decode_name;
use parking_lot::Mutex;
use xxhash_rust::xxh3::Xxh3Default;

use super::{Candidate, Detector, Entry, EntryKind, FolderEntry, IgnoreFiles, OpenFile, Rule, failure, real_spellings};

#[derive(Debug, Default)]
pub(crate) struct Selection {
    /// For each root that has any, the other instances' paths strictly below it, without symlinks.
    pub others: Arc<HashMap<PathBuf, HashSet<PathBuf>>>,
    pub ignore_files: Option<Arc<IgnoreFiles>>,
    /// Recognises what is handed over.
    pub detector: Option<Arc<Detector>>,
    /// All that a companion sees.
    pub view: Option<View>,
    pub notes: Mutex<FileNotes>,
}

/// What the host has noticed while a connector read its files.
#[derive(Clone, Debug, Default)]
pub struct FileNotes {
    /// A hash of each entry that an ignore file has hidden.
    pub ignored: HashSet<u64>,
    /// A hash of each file that was not opened, because that would have downloaded it.
    pub in_cloud: HashSet<u64>,
    /// A hash of each ignore pattern, and of each other instance's path, that has hidden something.
    pub rules: BTreeSet<u64>,
    /// The files and folders that were handed over.
    pub found: BTreeMap<PathBuf, Arc<Rule>>,
    /// What could not be looked into, each with whether it is a folder.
    pub unread: BTreeMap<PathBuf, bool>,
    /// The granted folders with nothing in them, as an unmounted drive leaves them.
    pub empty_roots: BTreeSet<PathBuf>,
    /// Every partition has ended, so what is not `found` or `unread` is not there.
    pub has_ended: bool,
    /// Files changed while they were read, so one that moved may have been missed.
    pub was_disturbed: bool,
}

/// What was found for a companion, and what could not be looked into and so has to look the same to it.
#[derive(Debug)]
pub(crate) struct View {
    found: HashSet<PathBuf>,
    unread: HashSet<PathBuf>,
    /// The folders on the way to those.
    above: HashSet<PathBuf>,
}

impl View {
    pub(crate) fn new(found: HashSet<PathBuf>, unread: HashSet<PathBuf>) -> Self {
        let above = found.iter().chain(&unread).flat_map(|path| path.ancestors()).map(Path::to_owned).collect();
        Self { found, unread, above }
    }

    fn shows(&self, path: &Path) -> bool {
        self.above.contains(path) || path.ancestors().any(|path| self.found.contains(path))
    }
}

/// The paths that the instances name, without symlinks, as they were at one moment.
#[derive(Debug, Default)]
pub struct RealPaths(BTreeSet<(PathBuf, InstanceKey)>);

impl RealPaths {
    /// Follows the symlinks.
    pub fn resolve(named: &[(InstanceKey, Vec<PathBuf>)]) -> Self {
        let paths = named.iter().flat_map(|(key, paths)| paths.iter().map(move |path| (key, path)));
        Self(paths.flat_map(|(key, path)| real_spellings(path).map(|real| (real, key.clone()))).collect())
    }

    /// The other instances' paths that lie strictly below each of an instance's roots.
    pub(crate) fn below(&self, instance: &InstanceKey, roots: &[PathBuf]) -> HashMap<PathBuf, HashSet<PathBuf>> {
        let below_root = |root: &PathBuf| {
            let real = root.canonicalize().ok()?;
            // What lies below a path follows it in order.
            let within =
                self.0.range((real.clone(), instance.clone())..).take_while(|(path, _)| path.starts_with(&real));
            let others: HashSet<PathBuf> =
                within.filter(|(path, key)| *path != real && key != instance).map(|(path, _)| path.clone()).collect();
            (!others.is_empty()).then(|| (root.clone(), others))
        };
        roots.iter().filter_map(below_root).collect()
    }
}

impl Selection {
    /// Whether a path below a root is to look as if it were not there.
    pub(super) fn hides(&self, root: &Path, path: &Path) -> bool {
        let is_among = |others: &HashSet<PathBuf>| {
            path.canonicalize().is_ok_and(|real| real.ancestors().any(|path| others.contains(path)))
        };
        path != root
            && (self.view.as_ref().is_some_and(|view| !view.shows(path)) || self.others.get(root).is_some_and(is_among))
    }

    /// What the connector is told of a folder's listing.
    pub(super) fn select(
        &self,
        root: &Path,
        folder: &Path,
        listing: Result<Vec<Entry>, SourceError>,
    ) -> Result<Vec<Entry>, SourceError> {
        let selected = self.check_readable(folder).and(listing).and_then(|entries| self.filter(root, folder, entries));
        selected.inspect_err(|error| self.note_unread(folder, true, error))
    }

    /// Lets the connector have a file that has been opened, unless it is handed over.
    pub(super) fn admit(&self, path: &Path, opened: Result<OpenFile, SourceError>) -> Result<OpenFile, SourceError> {
        self.check_readable(path)?;
        let Some(detector) = &self.detector else { return opened };
        let judged = opened.and_then(|opened| {
            let rule = detector.claim(path, &opened.file).map_err(|error| failure(path, &error))?;
            Ok((opened, rule))
        });
        match judged.inspect_err(|error| self.note_unread(path, false, error))? {
            (opened, None) => Ok(opened),
            (_, Some(rule)) => {
                self.notes.lock().found.insert(path.to_owned(), rule.clone());
                Err(SourceError::new(ErrorKind::Other, Reason::HandedOver, format!("it is for {}", rule.skill)))
            }
        }
    }

    fn filter(&self, root: &Path, folder: &Path, mut entries: Vec<Entry>) -> Result<Vec<Entry>, SourceError> {
        let name_of = |entry: &Entry| PathBuf::from(decode_name(&entry.name));
        if entries.is_empty() && folder == root {
            self.notes.lock().empty_roots.insert(root.to_owned());
        }
        if let Some(view) = &self.view {
            entries.retain(|entry| view.shows(&folder.join(name_of(entry))));
        }
        if let Some(others) = self.others.get(root) {
            let real = folder.canonicalize().map_err(|error| failure(folder, &error))?;
            let taken = entries.extract_if(.., |entry| others.contains(&real.join(name_of(entry))));
            self.notes.lock().rules.extend(taken.map(|entry| hash((&real, entry.name))));
        }
        if let Some(ignore_files) = &self.ignore_files {
            let rules = ignore_files.rules(root, folder);
            let rules = rules.map_err(|why| {
                let is_lack = autorag_platform::is_lack_of_descriptors(&why);
                let reason = if is_lack { Reason::OpenFiles } else { Reason::UnreadableIgnoreFile };
                SourceError::new(ErrorKind::Other, reason, why.to_string())
            })?;
            entries.retain(|entry| {
                let Some(line) = rules.ignoring(name_of(entry), entry.kind == EntryKind::Folder) else { return true };
                let mut notes = self.notes.lock();
                notes.rules.insert(hash(line));
                // A hidden file would not have been indexed anyway.
                if !entry.name.starts_with('.') {
                    notes.ignored.insert(hash((folder, &entry.name)));
                }
                false
            });
        }
        let Some(detector) = &self.detector else { return Ok(entries) };
        let describe =
            |entry: &Entry| FolderEntry { relative: name_of(entry), is_document: entry.kind == EntryKind::File };
        let described: Vec<FolderEntry> = entries.iter().map(describe).collect();
        if let Some(rule) = detector.find(Candidate::Folder(folder, &described), |rule| rule.hands_over()) {
            self.notes.lock().found.insert(folder.to_owned(), rule);
            return Ok(Vec::new());
        }
        // iCloud leaves these in place of files that it has taken off the disk.
        let placeholders = entries.iter().filter(|entry| entry.name.ends_with(".icloud"));
        self.notes.lock().unread.extend(placeholders.map(|entry| (folder.join(name_of(entry)), false)));
        Ok(entries)
    }

    fn check_readable(&self, path: &Path) -> Result<(), SourceError> {
        if self.view.as_ref().is_some_and(|view| view.unread.contains(path)) {
            return Err(failure(path, &std::io::ErrorKind::PermissionDenied.into()));
        }
        Ok(())
    }

    fn note_unread(&self, path: &Path, is_folder: bool, error: &SourceError) {
        if error.kind != ErrorKind::NotFound {
            self.notes.lock().unread.insert(path.to_owned(), is_folder);
        }
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = Xxh3Default::new();
    value.hash(&mut hasher);
    hasher.digest()
}
