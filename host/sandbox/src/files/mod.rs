//! Read-only access to the granted files and folders. cap-std keeps `..` and symlinks from leading out of them.

mod detect;
mod entry;
mod ignores;
mod neighbours;
mod relevance;
mod selection;

use std::{
    collections::HashMap,
    ffi::OsStr,
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::{Component, Path, PathBuf},
    sync::Arc,
    time::UNIX_EPOCH,
};

use autorag_model::sync::{ErrorKind, Reason, SourceError};
use autorag_platform::{change_time, decode_name, encode_name};
use cap_std::fs::{Dir, FileType, Metadata};
use globset::{GlobBuilder, GlobSet};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

pub use self::{
    detect::{Candidate, Detector, FolderEntry, Rule},
    ignores::IgnoreFiles,
    relevance::ChangeFilter,
    selection::{FileNotes, RealPaths},
};
pub(crate) use self::{
    entry::{Entry, EntryKind},
    selection::{Selection, View},
};

const MAX_READ_BYTES: u64 = 16 << 20;

/// The paths that a connector may read.
#[derive(Debug, Default)]
pub(crate) struct FileGrant {
    pub roots: Vec<PathBuf>,
    pub private: Vec<PathBuf>,
    pub selection: Selection,
}

/// Where a path is named and where a symlink there leads, without symlinks, as far as they exist.
fn real_spellings(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let named = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    [named(), path.canonicalize().ok()].into_iter().flatten()
}

impl FileGrant {
    fn real_private(&self) -> impl Iterator<Item = PathBuf> {
        self.private.iter().flat_map(|path| real_spellings(path))
    }

    /// The nearest root that a path lies in: its position, and the rest of the path.
    fn root_of<'a>(&self, path: &'a Path) -> Option<(usize, &'a Path)> {
        let below = self.roots.iter().enumerate().filter_map(|(at, root)| Some((at, path.strip_prefix(root).ok()?)));
        below.min_by_key(|(_, relative)| relative.as_os_str().len())
    }

    fn private_within(&self, root: &Path) -> Vec<PathBuf> {
        let Ok(root) = root.canonicalize() else { return Vec::new() };
        self.real_private().filter(|private| private.starts_with(&root)).collect()
    }
}

/// One call's use of a [`FileGrant`].
#[derive(Default)]
pub(crate) struct Files {
    grant: Arc<FileGrant>,
    open_roots: HashMap<usize, Dir>,
    real_private: Option<Arc<[PathBuf]>>,
    /// For each root, the private paths that really lie in it, with all symlinks resolved. Most roots have none.
    private_within: HashMap<usize, Vec<PathBuf>>,
    /// Each folder that has been listed, with its stamp from before that.
    listed: HashMap<String, u64>,
    has_read_a_changing_file: bool,
}

/// A granted path.
enum Place<'a> {
    /// One that the operator named, which may itself be a symlink to anywhere.
    Root,
    Below(&'a Dir, PathBuf),
}

impl Files {
    pub(crate) fn new(grant: Arc<FileGrant>) -> Self {
        Self { grant, ..Self::default() }
    }

    pub(crate) fn stat(&mut self, path: &str) -> Result<Entry, SourceError> {
        self.with_place(path, |path, place| Ok(describe(path.file_name().unwrap_or_default(), &place.metadata(path)?)))
    }

    /// Whether a folder has changed since it was listed, or a file while it was open. What the guest has made of
    /// them may then be of no single moment, and lack something that was there all along.
    pub(crate) fn has_changed(&mut self) -> bool {
        let listed = std::mem::take(&mut self.listed);
        self.has_read_a_changing_file
            || listed.into_iter().any(|(path, stamp)| self.stat(&path).ok().map(|now| now.stamp) != Some(stamp))
    }

    pub(crate) fn close(&mut self, file: &OpenFile) {
        self.has_read_a_changing_file |= file.stat().is_ok_and(|now| now.stamp != file.stamp);
    }

    pub(crate) fn list(&mut self, path: &str) -> Result<Vec<Entry>, SourceError> {
        let (listing, folder) = (self.list_all(path), PathBuf::from(decode_name(path)));
        let root = self.grant.root_of(&folder).map_or(&folder, |(index, _)| &self.grant.roots[index]);
        self.grant.selection.select(root, &folder, listing)
    }

    fn list_all(&mut self, path: &str) -> Result<Vec<Entry>, SourceError> {
        let stamp = self.stat(path)?.stamp;
        self.listed.entry(path.to_owned()).or_insert(stamp);
        let all_private = Arc::clone(self.real_private.get_or_insert_with(|| self.grant.real_private().collect()));
        self.with_place(path, |path, place| {
            let listing = match place {
                Place::Root => Dir::open_ambient_dir(path, cap_std::ambient_authority())?.entries()?,
                Place::Below(root, relative) => root.read_dir(relative)?,
            };
            let real_path = path.canonicalize()?;
            let hidden: Vec<_> = all_private.iter().filter(|private| private.parent() == Some(&real_path)).collect();
            let mut entries = Vec::new();
            for entry in listing {
                let entry = entry?;
                let name = entry.file_name();
                match entry.metadata() {
                    _ if hidden.iter().any(|private| private.file_name() == Some(&name)) => {}
                    Ok(metadata) => entries.push(describe(&name, &metadata)),
                    Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                    // Leaving it out would pass for its deletion. Opening it will say what is wrong.
                    Err(_) => entries.push(Entry {
                        name: encode_name(&name),
                        kind: kind_of(entry.file_type()?),
                        size: 0,
                        modified: None,
                        stamp: 0,
                    }),
                }
            }
            entries.sort_unstable_by(|left, right| left.name.cmp(&right.name));
            Ok(entries)
        })
    }

    pub(crate) fn open(&mut self, path: &str) -> Result<OpenFile, SourceError> {
        let opened = self.open_any(path, autorag_platform::is_in_cloud);
        self.grant.selection.admit(Path::new(&decode_name(path)), opened)
    }

    fn open_any(&mut self, path: &str, is_in_cloud: fn(&Path) -> bool) -> Result<OpenFile, SourceError> {
        let opened = self.with_place(path, |path, place| {
            // Opening a pipe would block for ever.
            if !place.metadata(path)?.is_file() {
                return Err(io::Error::new(io::ErrorKind::InvalidInput, "not a regular file"));
            } else if is_in_cloud(path) {
                return Ok(None);
            }
            let file = match place {
                Place::Root => File::open(path)?,
                Place::Below(root, relative) => root.open(relative)?.into_std(),
            };
            let stamp = describe(OsStr::new(""), &Metadata::from_file(&file)?).stamp;
            Ok(Some(OpenFile { path: path.to_owned(), file, stamp }))
        });
        opened?.ok_or_else(|| {
            self.grant.selection.notes.lock().in_cloud.insert(xxh3_64(path.as_bytes()));
            SourceError::new(ErrorKind::Other, Reason::InCloud, format!("{path} is not on the disk"))
        })
    }

    fn with_place<T>(
        &mut self,
        path: &str,
        work: impl FnOnce(&Path, Place<'_>) -> io::Result<T>,
    ) -> Result<T, SourceError> {
        let path = PathBuf::from(decode_name(path));
        let FileGrant { roots, private, selection } = &*self.grant;
        let nearest = self.grant.root_of(&path);
        let mut is_private = |index: usize| {
            let root = &roots[index];
            let within = self.private_within.entry(index).or_insert_with(|| self.grant.private_within(root));
            // A symlink, or a file system that ignores case, gives a private path further names.
            let is_within = |real: PathBuf| within.iter().any(|private| real.starts_with(private));
            private.iter().any(|private| path.starts_with(private) && private.starts_with(root))
                || (!within.is_empty() && path.canonicalize().is_ok_and(is_within))
        };
        let Some((index, relative)) = nearest.filter(|(index, relative)| {
            relative.components().all(|part| matches!(part, Component::Normal(_))) && !is_private(*index)
        }) else {
            return Err(SourceError::new(
                ErrorKind::Permission,
                Reason::NotGranted,
                format!("reading {}", path.display()),
            ));
        };
        let outcome = if selection.hides(&roots[index], &path) {
            Err(io::ErrorKind::NotFound.into())
        } else if relative.as_os_str().is_empty() {
            work(&path, Place::Root)
        } else {
            let root = match self.open_roots.entry(index) {
                std::collections::hash_map::Entry::Occupied(open) => Ok(&*open.into_mut()),
                std::collections::hash_map::Entry::Vacant(unopened) => {
                    Dir::open_ambient_dir(&roots[index], cap_std::ambient_authority())
                        .map(|root| &*unopened.insert(root))
                }
            };
            root.and_then(|root| work(&path, Place::Below(root, relative.to_owned())))
        };
        outcome.map_err(|error| failure(&path, &error))
    }
}

impl Place<'_> {
    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        match self {
            Self::Root => path.metadata().map(Metadata::from_just_metadata),
            Self::Below(root, relative) => root.metadata(relative),
        }
    }
}

/// A regular file that a guest holds open.
pub struct OpenFile {
    pub(crate) path: PathBuf,
    file: File,
    /// From when it was opened.
    stamp: u64,
}

impl OpenFile {
    pub(crate) fn stat(&self) -> Result<Entry, SourceError> {
        let metadata = Metadata::from_file(&self.file).map_err(|error| failure(&self.path, &error))?;
        Ok(describe(self.path.file_name().unwrap_or_default(), &metadata))
    }

    pub(crate) fn read(&self, offset: u64, length: u32) -> Result<Vec<u8>, SourceError> {
        let length = u64::from(length).min(MAX_READ_BYTES);
        let read = || {
            let mut bytes = Vec::with_capacity(length.min(self.file.metadata()?.len().saturating_sub(offset)) as usize);
            self.range(offset, length)?.read_to_end(&mut bytes)?;
            Ok(bytes)
        };
        read().map_err(|error| failure(&self.path, &error))
    }

    pub(crate) fn digest(&self, offset: u64, length: u64) -> Result<u64, SourceError> {
        let digest = || {
            let (mut range, mut hasher, mut block) =
                (self.range(offset, length)?, Xxh3Default::new(), vec![0; 128 << 10]);
            loop {
                match range.read(&mut block)? {
                    0 => return Ok(hasher.digest()),
                    count => hasher.update(&block[..count]),
                }
            }
        };
        digest().map_err(|error| failure(&self.path, &error))
    }

    fn range(&self, offset: u64, length: u64) -> io::Result<impl Read> {
        (&self.file).seek(SeekFrom::Start(offset))?;
        Ok((&self.file).take(length))
    }
}

fn failure(path: &Path, error: &io::Error) -> SourceError {
    let (kind, reason) = match error.kind() {
        io::ErrorKind::NotFound => (ErrorKind::NotFound, Reason::MissingPath),
        io::ErrorKind::PermissionDenied => (ErrorKind::Permission, Reason::FileDenied),
        _ if autorag_platform::is_lack_of_descriptors(error) => (ErrorKind::Other, Reason::OpenFiles),
        _ => (ErrorKind::Other, Reason::Unreadable),
    };
    SourceError::new(kind, reason, format!("{}: {error}", path.display()))
}

fn kind_of(file_type: FileType) -> EntryKind {
    match file_type {
        _ if file_type.is_file() => EntryKind::File,
        _ if file_type.is_dir() => EntryKind::Folder,
        _ if file_type.is_symlink() => EntryKind::Symlink,
        _ => EntryKind::Other,
    }
}

fn describe(name: &OsStr, metadata: &Metadata) -> Entry {
    let modified = metadata.modified().ok().and_then(|time| time.into_std().duration_since(UNIX_EPOCH).ok());
    let facts = [metadata.len(), modified.unwrap_or_default().as_nanos() as u64, change_time(metadata)];
    Entry {
        name: encode_name(name),
        kind: kind_of(metadata.file_type()),
        size: metadata.len(),
        modified: modified.map(|time| time.as_millis() as i64),
        stamp: xxh3_64(facts.map(u64::to_le_bytes).as_flattened()),
    }
}

#[cfg(all(test, unix))]
mod tests;

pub(super) fn glob_set(patterns: impl IntoIterator<Item = impl AsRef<str>>) -> GlobSet {
    let compile = |pattern: &str| GlobBuilder::new(pattern).literal_separator(true).case_insensitive(true).build().ok();
    GlobSet::new(patterns.into_iter().filter_map(|pattern| compile(pattern.as_ref()))).unwrap_or_default()
}
