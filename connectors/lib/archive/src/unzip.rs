//! ZIPs. The `zip` crate reads the directory; entries are unpacked here, so that their streams borrow nothing.

use std::{
    cell::RefCell,
    io::{self, Read},
    rc::Rc,
};

use autorag_sdk::{Error, ErrorKind, Result, Timestamp};
use flate2::CrcReader;
use zip::{CompressionMethod, DateTime, ZipArchive, result::ZipError};

use crate::{Archive, Entry, bad_zip, bytes::Window, entry::Origin, inflated::Inflated, is_litter, tidy};

/// A download of parts, zipped once more. It also ends a ZIP that contains itself.
const MAX_DEPTH: u8 = 3;
/// Deflate64 cannot be resumed in the middle, so an inner ZIP packed with it is held in memory.
const MAX_IN_MEMORY_BYTES: u64 = 256 << 20;

struct Zip {
    whole: Window,
    directory: RefCell<ZipArchive<Window>>,
    depth: u8,
}

/// An entry's place in its ZIP.
#[derive(Clone)]
pub(crate) struct Member {
    zip: Rc<Zip>,
    pub index: usize,
}

struct Packed {
    bytes: Window,
    method: CompressionMethod,
    size: u64,
    crc: u32,
}

pub(crate) fn list(whole: Window, depth: u8) -> Result<Archive> {
    let directory = ZipArchive::new(whole.slice(0, u64::MAX)).map_err(from_zip)?;
    // A download that was cut off has lost its directory, and that of a ZIP inside it may be found instead.
    if directory.offset() != 0 {
        return Err(bad_zip("the ZIP is cut off"));
    }
    let metadata = directory.metadata();
    let zip = Rc::new(Zip { whole, directory: RefCell::new(directory), depth });
    let mut entries = Vec::with_capacity(metadata.len());
    for index in 0..metadata.len() {
        let file = metadata.entry(index).map_err(from_zip)?;
        let path = match str::from_utf8(file.name_raw()) {
            Ok(name) => tidy(name),
            Err(_) => tidy(&file.name().unwrap_or_else(|_| String::from_utf8_lossy(file.name_raw()))),
        };
        if file.is_file() && !path.is_empty() && !path.split('/').any(is_litter) {
            entries.push(Entry {
                path,
                size: file.size(),
                version: format!("{:08x}-{:x}", file.crc32(), file.size()),
                modified: file.last_modified().and_then(timestamp),
                origin: Origin::Zip(Member { zip: zip.clone(), index }),
            });
        }
    }
    Ok(Archive::new(entries, Vec::new()))
}

impl Member {
    pub fn stream(&self) -> Result<impl Read + use<>> {
        self.packed()?.unpack()
    }

    pub fn list(&self) -> Result<Archive> {
        if self.zip.depth >= MAX_DEPTH {
            return Err(bad_zip(format_args!("ZIPs are nested more than {MAX_DEPTH} deep")));
        }
        let packed = self.packed()?;
        let size = packed.size;
        let whole = if packed.method == CompressionMethod::STORE {
            packed.bytes
        } else if packed.method == CompressionMethod::DEFLATE {
            Window::new(Rc::new(Inflated::new(packed.bytes, size)), size)
        } else if size <= MAX_IN_MEMORY_BYTES {
            let mut bytes = Vec::new();
            packed.unpack()?.read_to_end(&mut bytes)?;
            Window::new(Rc::new(bytes), size)
        } else {
            return Err(bad_zip("an inner ZIP is too large for the way it is packed; unpack the outer one"));
        };
        list(whole, self.zip.depth + 1)
    }

    fn packed(&self) -> Result<Packed> {
        let mut directory = self.zip.directory.borrow_mut();
        let file = directory.by_index_raw(self.index).map_err(from_zip)?;
        if file.encrypted() {
            return Err(bad_zip("the ZIP is encrypted"));
        }
        let start = file.data_start().ok_or_else(|| bad_zip("an entry has no content"))?;
        let bytes = self.zip.whole.slice(start, file.compressed_size());
        Ok(Packed { bytes, method: file.compression(), size: file.size(), crc: file.crc32() })
    }
}

impl Packed {
    fn unpack(self) -> Result<Verified> {
        let content: Box<dyn Read> = if self.method == CompressionMethod::STORE {
            Box::new(self.bytes)
        } else if self.method == CompressionMethod::DEFLATE {
            Box::new(flate2::read::DeflateDecoder::new(self.bytes))
        } else if self.method == CompressionMethod::DEFLATE64 {
            Box::new(deflate64::Deflate64Decoder::new(self.bytes))
        } else {
            return Err(bad_zip(format_args!("the compression method {:?} is not supported", self.method)));
        };
        Ok(Verified { content: CrcReader::new(content), left: self.size, crc: self.crc })
    }
}

/// Holds an entry to its declared size and checksum.
struct Verified {
    content: CrcReader<Box<dyn Read>>,
    left: u64,
    crc: u32,
}

impl Read for Verified {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        let count = self.content.read(target).map_err(|error| from_io(error).into_io())?;
        let ended = count == 0 && !target.is_empty();
        match self.left.checked_sub(count as u64) {
            Some(left) if !ended || (left == 0 && self.content.crc().sum() == self.crc) => self.left = left,
            _ => return Err(bad_zip("an entry does not match its size or checksum").into_io()),
        }
        Ok(count)
    }
}

fn timestamp(time: DateTime) -> Option<Timestamp> {
    let date = format!("{:04}-{:02}-{:02}", time.year(), time.month(), time.day());
    Timestamp::parse(&format!("{date}T{:02}:{:02}:{:02}Z", time.hour(), time.minute(), time.second()))
}

fn from_zip(error: ZipError) -> Error {
    match error {
        ZipError::Io(error) => from_io(error),
        error => bad_zip(error),
    }
}

/// A failure of the file below stays what it is. Any other is the ZIP's fault.
fn from_io(error: io::Error) -> Error {
    let error = Error::from(error);
    let is_damage = error.reason.is_none() && matches!(error.kind, ErrorKind::InvalidData | ErrorKind::Other);
    if is_damage { bad_zip(error) } else { error }
}
