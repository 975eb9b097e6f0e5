//! Read-only access to the files and folders that the manifest's `needs.files` point at.
//!
//! The host has made those config values absolute. Paths use `/`, and no symlink leads out of a granted folder.

use std::io::{self, Read, Seek, SeekFrom};

use crate::{Error, Result, Timestamp, host, text};

/// The most that the host returns from one read.
const MAX_READ: usize = 16 << 20;

/// What a path is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    /// A regular file.
    File,
    /// A folder.
    Folder,
    /// A symbolic link, which [`stat`] follows.
    Symlink,
    /// A socket, pipe or device, none of which can be opened.
    Other,
}

/// A file or folder.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// Its name within its folder.
    pub name: String,
    /// What it is.
    pub kind: EntryKind,
    /// Its length in bytes.
    pub size: u64,
    /// When it was last modified.
    pub modified: Option<Timestamp>,
    /// Changes whenever the file is written, even if its size and modification time are put back.
    pub stamp: u64,
}

impl Entry {
    /// The stamp as a document version.
    pub fn version(&self) -> String {
        format!("{:x}", self.stamp)
    }

    /// What follows the name's last dot, in lower case.
    pub fn extension(&self) -> Option<String> {
        self.name.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase())
    }
}

/// Describes a path, following symlinks.
pub fn stat(path: &str) -> Result<Entry> {
    host::stat(path)
}

/// A folder's entries by name, without following symlinks.
pub fn list(path: &str) -> Result<Vec<Entry>> {
    host::list(path)
}

/// A whole file.
pub fn read(path: &str) -> Result<Vec<u8>> {
    File::open(path)?.read_all()
}

/// A whole file as text, by the rules of [`decode`].
pub fn read_to_string(path: &str) -> Result<String> {
    Ok(decode(&read(path)?))
}

/// The bytes of a file that declares no charset, as text. See [`text::decode`].
pub fn decode(bytes: &[u8]) -> String {
    text::decode(bytes, None).into_owned()
}

/// The path of `name` inside `folder`.
pub fn join(folder: &str, name: &str) -> String {
    format!("{}/{name}", folder.trim_end_matches('/'))
}

/// An open regular file. Each [`Read`] is a call into the host, so buffer small ones.
pub struct File {
    handle: host::FileHandle,
    position: u64,
}

impl File {
    /// Opens a file.
    pub fn open(path: &str) -> Result<Self> {
        Ok(Self { handle: host::FileHandle::open(path)?, position: 0 })
    }

    /// Describes the file as it is now.
    pub fn stat(&self) -> Result<Entry> {
        self.handle.stat()
    }

    /// Up to `length` bytes, and at most 16 MiB. Fewer than that mean the end of the file.
    pub fn read_at(&self, offset: u64, length: usize) -> Result<Vec<u8>> {
        self.handle.read(offset, length.min(MAX_READ) as u32)
    }

    /// All of it, from the start.
    pub fn read_all(&self) -> Result<Vec<u8>> {
        let mut bytes = self.read_at(0, MAX_READ)?;
        let mut last_read = bytes.len();
        while last_read == MAX_READ {
            let more = self.read_at(bytes.len() as u64, MAX_READ)?;
            last_read = more.len();
            bytes.extend(more);
        }
        Ok(bytes)
    }

    /// The XXH3-64 of a range, cut at the end of the file. The host computes it, far faster than a read.
    pub fn digest(&self, offset: u64, length: u64) -> Result<u64> {
        self.handle.digest(offset, length)
    }
}

impl Read for File {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.read_at(self.position, buffer.len()).map_err(Error::into_io)?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        self.position += bytes.len() as u64;
        Ok(bytes.len())
    }
}

impl Seek for File {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let position = match target {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            SeekFrom::End(offset) => self.stat().map_err(Error::into_io)?.size.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

/// An entry that [`walk`] came across.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Found {
    /// The path to open it by.
    pub path: String,
    /// Its path below the root of the walk.
    pub relative: String,
    /// What it is.
    pub entry: Entry,
}

impl Found {
    /// The folders between the root of the walk and this entry.
    pub fn folders(&self) -> impl Iterator<Item = &str> {
        self.relative.rsplit_once('/').into_iter().flat_map(|(folders, _)| folders.split('/'))
    }
}

/// The outcome of [`walk`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Walk {
    /// The regular files, in a stable order.
    pub files: Vec<Found>,
    /// The folders that could not be listed. What was stored from them must be [kept](crate::SyncRun::keep).
    pub unreadable: Vec<(Found, Error)>,
}

impl Walk {
    /// The files, or an error if any folder could not be listed, since a sweep would take its files for deleted.
    pub fn into_files(self) -> Result<Vec<Found>> {
        self.unreadable.into_iter().next().map_or(Ok(self.files), |(_, error)| Err(error))
    }
}

/// Finds the regular files below `root`. `include` is asked about every entry, and prunes a folder by refusing it.
/// Symlinks are not followed.
pub fn walk(root: &str, mut include: impl FnMut(&Found) -> bool) -> Result<Walk> {
    let mut walk = Walk::default();
    let mut pending = vec![(String::new(), list(root)?)];
    while let Some((prefix, entries)) = pending.pop() {
        for entry in entries {
            let relative = format!("{prefix}{}", entry.name);
            let found = Found { path: join(root, &relative), relative, entry };
            match found.entry.kind {
                _ if !include(&found) => {}
                EntryKind::File => walk.files.push(found),
                EntryKind::Folder => match list(&found.path) {
                    Ok(entries) => pending.push((format!("{}/", found.relative), entries)),
                    Err(error) => walk.unreadable.push((found, error)),
                },
                EntryKind::Symlink | EntryKind::Other => {}
            }
        }
    }
    Ok(walk)
}
