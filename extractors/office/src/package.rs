//! A ZIP of XML parts, unpacked within limits.

use std::collections::BTreeMap;
use std::io::{Cursor, Read};

use autorag_sdk::extractor::{Budget, Extraction, Failure, is_made_up_title};
use flate2::bufread::DeflateDecoder;
use memchr::memmem;
use zip::{ZipArchive, result::ZipError};

use crate::limits::{MAX_UNPACKED_BYTES, unpacks_too_far};
use crate::xml::{self, Node};

pub const MANIFEST: &str = "meta-inf/manifest.xml";

/// The minimum size charged for a part, so that a file cannot refer to an empty one endlessly.
const MIN_PART_BYTES: u64 = 4096;

type Parser<'p> = dyn FnMut(&mut dyn Read, &mut Extraction) -> Result<(), Failure> + 'p;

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
    /// A file that is one part, and not packed.
    pub fn of_part(name: &str, bytes: &'a [u8], budget: Budget) -> Self {
        let parts = BTreeMap::from([(name.to_owned(), Part::Stored(bytes))]);
        Self { extraction: Extraction::within(budget), archive: None, parts, bytes_left: MAX_UNPACKED_BYTES }
    }

    pub fn open(bytes: &'a [u8], budget: Budget) -> Self {
        let mut extraction = Extraction::within(budget);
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
        self.read(name, &mut |source, _| xml::walk(source, skipped, &mut visit));
    }

    /// Hands a part to the host, as a file within this one.
    pub fn attach(&mut self, name: &str) {
        self.read(name, &mut |source, extraction| {
            extraction.attach(name.rsplit('/').next().unwrap_or(name), "", source);
            Ok(())
        });
    }

    /// Hands over the parts in the folders of this name.
    pub fn attach_folder(&mut self, folder: &str) {
        let is_inside = |name: &&String| name.rsplit('/').nth(1) == Some(folder) && !name.ends_with('/');
        let names: Vec<String> = self.parts.keys().filter(is_inside).cloned().collect();
        names.iter().for_each(|name| self.attach(name));
    }

    /// Whether the manifest of an OpenDocument or HWPX file says so.
    pub fn is_encrypted(&mut self) -> bool {
        let mut is_encrypted = false;
        if self.has(MANIFEST) {
            self.walk(MANIFEST, &[], |node| is_encrypted |= matches!(node, Node::Open("encryption-data", _)));
        }
        is_encrypted
    }

    /// The title in a part that has Dublin Core's properties.
    pub fn read_title(&mut self, part: &str) {
        let (mut title, mut in_title, mut template) = (String::new(), false, String::new());
        self.walk(part, &[], |node| match node {
            Node::Open("template", tag) => template = tag.get("title").into_owned(),
            Node::Open(name, _) => in_title = name == "title" && title.is_empty(),
            Node::Close(_) => in_title = false,
            Node::Text(text) if in_title && title.len() < 4096 => title.push_str(text),
            Node::Text(_) => {}
        });
        if !is_made_up_title(&title) && title != template {
            self.extraction.set_title(&title);
        }
    }

    /// Gives a part's bytes to `parse`. Its failure is noted, and stops nothing.
    pub fn read(&mut self, name: &str, parse: &mut Parser) {
        if let Err(failure) = self.try_read(name, parse) {
            self.extraction.lose(failure.at(name));
        }
    }

    fn try_read(&mut self, name: &str, parse: &mut Parser) -> Result<(), Failure> {
        let source: Box<dyn Read> = match (self.parts.get(name).copied(), &mut self.archive) {
            (Some(Part::Listed(index)), Some(archive)) => Box::new(archive.by_index(index).map_err(zip_failure)?),
            (Some(Part::Stored(data)), _) => Box::new(data),
            (Some(Part::Deflated(data)), _) => Box::new(DeflateDecoder::new(data)),
            _ => return Err(Failure::damaged("it is missing")),
        };
        let mut source = source.take(self.bytes_left.saturating_sub(MIN_PART_BYTES));
        let outcome = parse(&mut source, &mut self.extraction);
        self.bytes_left = source.limit();
        if self.bytes_left == 0 { Err(unpacks_too_far()) } else { outcome }
    }
}

/// The name of the part that `target` refers to from a folder.
pub fn resolve(folder: &str, target: &str) -> String {
    let folder = if target.starts_with('/') { "" } else { folder };
    let mut segments = Vec::new();
    for segment in folder.split('/').chain(target.split(['/', '\\'])) {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    segments.join("/").to_ascii_lowercase()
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
