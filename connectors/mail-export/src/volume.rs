//! One interface for reading files on disk and inside a ZIP.

use std::{io::Read, time::Duration};

use autorag_archive::{Archive, Entry};
use autorag_sdk::{
    Error, ErrorKind, Result, Timestamp,
    files::{self, EntryKind, File},
};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// How long a program that rewrites a mailbox may pause between two writes.
const WRITER_PAUSE_MILLIS: i64 = 1000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    File,
    Folder,
    /// Stands in for a file of this name that iCloud has taken off the disk.
    Placeholder,
    /// A symlink to anything but a file that may be read.
    Link,
}

#[derive(Clone)]
pub struct Node {
    pub name: String,
    pub kind: Kind,
    pub size: u64,
    pub stamp: u64,
}

/// In a ZIP too, a path starts with `/`, and the top folder is the empty path.
pub enum Volume {
    Disk,
    Zip(Archive),
}

impl Volume {
    pub fn new(archive: Option<&str>) -> Result<Self> {
        archive.map_or(Ok(Self::Disk), |path| Ok(Self::Zip(Archive::open(path)?)))
    }

    pub fn list(&self, folder: &str) -> Result<Vec<Node>> {
        match self {
            Self::Disk => {
                let entries = files::list(if folder.is_empty() { "/" } else { folder })?;
                Ok(entries.into_iter().filter_map(|entry| disk_node(folder, entry)).collect())
            }
            Self::Zip(zip) => Ok(zip_nodes(zip, folder.trim_start_matches('/'))),
        }
    }

    /// A file's stamp as it is now.
    pub fn stamp(&self, path: &str) -> Result<u64> {
        match self {
            Self::Disk => Ok(files::stat(path)?.stamp),
            Self::Zip(zip) => Ok(fingerprint([&zip_entry(zip, path)?.version])),
        }
    }

    pub fn open(&self, path: &str) -> Result<Box<dyn Read>> {
        match self {
            Self::Disk => Ok(Box::new(File::open(path)?)),
            Self::Zip(zip) => Ok(Box::new(zip_entry(zip, path)?.open()?)),
        }
    }

    /// The first `length` bytes of a file, or all of a shorter one.
    pub fn read(&self, path: &str, length: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        append(&mut self.open(path)?, &mut bytes, length)?;
        Ok(bytes)
    }
}

/// Waits until the last write to these files or folders is a second old. One that is half rewritten looks like one that
/// has lost mail, and shows the difference only by changing again.
pub fn wait_for_writers(paths: impl IntoIterator<Item = impl AsRef<str>>) {
    let times = paths.into_iter().filter_map(|path| files::stat(path.as_ref()).ok()?.modified);
    let Some(last_write) = times.max() else { return };
    let age = Timestamp::now().millis().saturating_sub(last_write.millis());
    if age.unsigned_abs() < WRITER_PAUSE_MILLIS as u64 {
        std::thread::sleep(Duration::from_millis((WRITER_PAUSE_MILLIS - age.max(0)) as u64));
    }
}

/// Reads `length` more bytes, and returns whether there were that many.
pub fn append(reader: &mut dyn Read, buffer: &mut Vec<u8>, length: usize) -> Result<bool> {
    let mut filled = buffer.len();
    let wanted = filled + length;
    // Grow exactly, since doubling could waste as much memory as the largest message.
    if buffer.capacity() < wanted {
        buffer.reserve_exact(length.max(filled / 4));
    }
    buffer.resize(wanted, 0);
    while filled < wanted {
        match reader.read(&mut buffer[filled..])? {
            0 => break,
            count => filled += count,
        }
    }
    buffer.truncate(filled);
    Ok(filled == wanted)
}

/// A hash that is the same in every release and on every platform, as stored ones must be.
pub fn fingerprint(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> u64 {
    parts.into_iter().fold(0, |hash, part| xxh3_64_with_seed(part.as_ref(), hash))
}

impl Node {
    /// Changes with the name and with the content.
    pub fn fingerprint(&self) -> u64 {
        fingerprint([self.name.as_bytes(), &self.stamp.to_le_bytes(), &[self.kind as u8]])
    }
}

pub fn disk_node(folder: &str, entry: files::Entry) -> Option<Node> {
    let files::Entry { name, kind, size, stamp, .. } = entry;
    Some(match kind {
        EntryKind::File => match name.strip_prefix('.').and_then(|name| name.strip_suffix(".icloud")) {
            Some(absent) => Node { name: absent.to_owned(), kind: Kind::Placeholder, size: 0, stamp: 0 },
            None => Node { name, kind: Kind::File, size, stamp },
        },
        EntryKind::Folder => Node { name, kind: Kind::Folder, size: 0, stamp: 0 },
        EntryKind::Symlink => match files::stat(&files::join(folder, &name)) {
            Ok(file) if file.kind == EntryKind::File => {
                Node { name, kind: Kind::File, size: file.size, stamp: file.stamp }
            }
            _ => Node { name, kind: Kind::Link, size: 0, stamp: 0 },
        },
        EntryKind::Other => return None,
    })
}

fn zip_entry<'a>(zip: &'a Archive, path: &str) -> Result<&'a Entry> {
    zip.get(path.trim_start_matches('/')).ok_or_else(|| Error::new(ErrorKind::NotFound, path))
}

fn zip_nodes(zip: &Archive, folder: &str) -> Vec<Node> {
    let prefix_length = if folder.is_empty() { 0 } else { folder.len() + 1 };
    let mut nodes: Vec<Node> = Vec::new();
    for entry in zip.under(folder) {
        let below = entry.path.get(prefix_length..).unwrap_or_default();
        nodes.push(match below.split_once('/') {
            Some((name, _)) if nodes.last().is_some_and(|last| last.kind == Kind::Folder && last.name == name) => {
                continue;
            }
            Some((name, _)) => Node { name: name.to_owned(), kind: Kind::Folder, size: 0, stamp: 0 },
            None => Node {
                name: below.to_owned(),
                kind: Kind::File,
                size: entry.size,
                stamp: fingerprint([&entry.version]),
            },
        });
    }
    nodes
}
