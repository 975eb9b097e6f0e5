//! A ZIP of XML parts, unpacked within limits.

use std::collections::BTreeMap;
use std::io::{Cursor, Read};

use autorag_sdk::extractor::{Extraction, Failure};
use flate2::bufread::DeflateDecoder;
use memchr::memmem;
use zip::{ZipArchive, result::ZipError};

use crate::limits::{MAX_UNPACKED_BYTES, unpacks_too_far};
use crate::xml::{self, Node};

/// The minimum size charged for a part, so that a file cannot refer to an empty one endlessly.
const MIN_PART_BYTES: u64 = 4096;

pub struct Package<'a> {
    /// What has been read so far. A part that fails is noted here and stops nothing.
    pub extraction: Extraction,
    /// None if the directory at the end of the file is lost.
    archive: Option<ZipArchive<Cursor<&'a [u8]>>>,
    /// By name in lower case, since references to a part ignore case.
    parts: BTreeMap<String, Part<'a>>,
    bytes_left: u64,
}

#[derive(Clone, Copy)]
enum Part<'a> {
    Listed(usize),
    Stored(&'a [u8]),
    Deflated(&'a [u8]),
}

impl<'a> Package<'a> {
    pub fn open(bytes: &'a [u8]) -> Self {
        let mut extraction = Extraction::default();
        // In a file that is cut off, the last directory may be that of a workbook inside it.
        let archive = ZipArchive::new(Cursor::new(bytes)).ok().filter(|archive| archive.offset() == 0);
        let parts = match &archive {
            Some(archive) => archive.file_names_raw().map(key).zip((0..).map(Part::Listed)).collect(),
            None => {
                extraction.lose(Failure::damaged("the ZIP directory at the end of the file is missing"));
                memmem::rfind_iter(bytes, b"PK\x03\x04").filter_map(|start| salvage(&bytes[start..])).collect()
            }
        };
        Self { extraction, archive, parts, bytes_left: MAX_UNPACKED_BYTES }
    }

    pub fn is_whole(&self) -> bool {
        self.archive.is_some()
    }

    /// `name` is in lower case, as are all names of parts.
    pub fn has(&self, name: &str) -> bool {
        self.parts.contains_key(name)
    }

    /// The parts called `<prefix><number>.xml`, in order.
    pub fn numbered(&self, prefix: &str) -> Vec<String> {
        let number = |name: &str| name.strip_prefix(prefix)?.strip_suffix(".xml")?.parse::<u32>().ok();
        let by_number: BTreeMap<_, _> = self.parts.keys().filter_map(|name| Some((number(name)?, name))).collect();
        by_number.into_values().cloned().collect()
    }

    /// Visits as much of a part as can be read, outside the elements named in `skipped`.
    pub fn walk(&mut self, name: &str, skipped: &[&str], mut visit: impl FnMut(Node)) {
        if let Err(failure) = self.try_walk(name, skipped, &mut visit) {
            self.extraction.lose(failure.at(name));
        }
    }

    fn try_walk(&mut self, name: &str, skipped: &[&str], visit: &mut dyn FnMut(Node)) -> Result<(), Failure> {
        let source: Box<dyn Read> = match (self.parts.get(name).copied(), &mut self.archive) {
            (Some(Part::Listed(index)), Some(archive)) => Box::new(archive.by_index(index).map_err(zip_failure)?),
            (Some(Part::Stored(data)), _) => Box::new(data),
            (Some(Part::Deflated(data)), _) => Box::new(DeflateDecoder::new(data)),
            _ => return Err(Failure::damaged("it is missing")),
        };
        let mut source = source.take(self.bytes_left.saturating_sub(MIN_PART_BYTES));
        let outcome = xml::walk(&mut source, skipped, visit);
        self.bytes_left = source.limit();
        if self.bytes_left == 0 { Err(unpacks_too_far()) } else { outcome }
    }
}

fn key(name: &[u8]) -> String {
    String::from_utf8_lossy(name).to_ascii_lowercase().replace('\\', "/")
}

fn zip_failure(error: ZipError) -> Failure {
    match error {
        ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => Failure::encrypted(error),
        ZipError::UnsupportedArchive(_) | ZipError::CompressionMethodNotSupported(_) => Failure::unsupported(error),
        _ => Failure::damaged(error),
    }
}

/// Reads an entry from the header in front of it. A deflated one needs no size: it knows its own end.
fn salvage(entry: &[u8]) -> Option<(String, Part<'_>)> {
    let (header, rest) = entry.split_first_chunk::<30>()?;
    let field = |at: usize| usize::from(u16::from_le_bytes([header[at], header[at + 1]]));
    let (name, rest) = rest.split_at_checked(field(26))?;
    let data = rest.get(field(28)..)?;
    let part = match field(8) {
        0 => Part::Stored(&data[..data.len().min(field(18) | field(20) << 16)]),
        8 => Part::Deflated(data),
        _ => return None,
    };
    (name.len() <= 255).then(|| (key(name), part))
}
