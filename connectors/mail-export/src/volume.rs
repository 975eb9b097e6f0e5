//! The disk and the inside of a ZIP, read alike.

use std::{
    collections::{BTreeMap, HashMap},
    io::{self, BufReader, Read},
};

use autorag_sdk::{
    Error, ErrorKind, Result,
    files::{self, EntryKind, File},
};
use xxhash_rust::xxh3::xxh3_64_with_seed;
use zip::ZipArchive;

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
    Zip(Box<Zip>),
}

pub struct Zip {
    archive: ZipArchive<BufReader<File>>,
    folders: HashMap<String, BTreeMap<String, Node>>,
    indices: HashMap<String, usize>,
}

impl Volume {
    pub fn new(archive: Option<&str>) -> Result<Self> {
        archive.map_or(Ok(Self::Disk), |path| Ok(Self::Zip(Box::new(Zip::open(path)?))))
    }

    pub fn list(&self, folder: &str) -> Result<Vec<Node>> {
        match self {
            Self::Disk => {
                let entries = files::list(if folder.is_empty() { "/" } else { folder })?;
                Ok(entries.into_iter().filter_map(|entry| disk_node(folder, entry)).collect())
            }
            Self::Zip(zip) => Ok(zip.folders.get(folder).into_iter().flat_map(BTreeMap::values).cloned().collect()),
        }
    }

    pub fn open(&mut self, path: &str) -> Result<Box<dyn Read + '_>> {
        match self {
            Self::Disk => Ok(Box::new(File::open(path)?)),
            Self::Zip(zip) => {
                let index = *zip.indices.get(path).ok_or_else(|| Error::new(ErrorKind::NotFound, path))?;
                Ok(Box::new(Unzipped(zip.archive.by_index(index).map_err(broken_zip)?)))
            }
        }
    }

    /// The first `length` bytes of a file, or all of a shorter one.
    pub fn read(&mut self, path: &str, length: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        append(&mut self.open(path)?, &mut bytes, length)?;
        Ok(bytes)
    }
}

/// Reads `length` more bytes, and answers whether there were that many.
pub fn append(reader: &mut dyn Read, buffer: &mut Vec<u8>, length: usize) -> Result<bool> {
    let mut filled = buffer.len();
    let wanted = filled + length;
    // Doubling would waste as much as the largest message.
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

impl Zip {
    fn open(path: &str) -> Result<Self> {
        let archive = ZipArchive::new(BufReader::with_capacity(32 << 10, File::open(path)?)).map_err(broken_zip)?;
        let mut folders: HashMap<String, BTreeMap<String, Node>> = HashMap::new();
        let mut indices = HashMap::new();
        for index in 0..archive.len() {
            let entry = archive.by_index_data(index).map_err(broken_zip)?;
            // Many programs write UTF-8 names without setting the flag that says so.
            let name =
                str::from_utf8(entry.name_raw()).map(Into::into).or_else(|_| entry.name()).map_err(broken_zip)?;
            let mut names = name.split(['/', '\\']).filter(|name| !matches!(*name, "" | "." | "..")).peekable();
            let mut inner = String::new();
            while let Some(name) = names.next() {
                let mut node = Node { name: name.to_owned(), kind: Kind::Folder, size: 0, stamp: 0 };
                if names.peek().is_none() && !entry.is_dir() {
                    let stamp = fingerprint([entry.size(), entry.crc32().into()].map(u64::to_le_bytes));
                    node = Node { kind: Kind::File, size: entry.size(), stamp, ..node };
                }
                folders.entry(inner.clone()).or_default().insert(name.to_owned(), node);
                inner = files::join(&inner, name);
            }
            indices.insert(inner, index);
        }
        Ok(Self { archive, folders, indices })
    }
}

struct Unzipped<R>(R);

impl<R: Read> Read for Unzipped<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| broken_zip(error).into_io())
    }
}

fn broken_zip(error: impl std::fmt::Display) -> Error {
    Error::invalid_data(error.to_string()).reason("broken-zip")
}
