//! Recognises sources by the `detect` rules of manifests. It matches patterns, and parses nothing.

use std::{
    cell::LazyCell,
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use autorag_model::{
    manifest::{DetectRule, Manifest},
    text::nfc,
};
use globset::GlobSet;
use regex::bytes::{Regex, RegexBuilder};

use super::neighbours::Neighbours;
use crate::files::glob_set;

const OPENING_BYTES: u64 = 16 << 10;
/// A ZIP lists the names of its files at its end.
const ZIP_END_BYTES: u64 = 1 << 20;

/// The rules of some connectors, by rising rank.
#[derive(Debug)]
pub struct Detector(Vec<Arc<Rule>>);

/// One rule of one connector.
#[derive(Debug)]
pub struct Rule {
    /// The connector's name.
    pub skill: String,
    /// The rule as its manifest has it.
    pub written: DetectRule,
    // Most refreshes open no file, so nothing is compiled before it is needed.
    globs: OnceLock<Globs>,
    expressions: OnceLock<Option<Vec<Regex>>>,
}

#[derive(Debug)]
struct Globs {
    names: GlobSet,
    beside: Vec<Neighbours>,
    contains: GlobSet,
    contains_all: Vec<GlobSet>,
    contains_only: GlobSet,
}

/// What is to be recognised.
#[derive(Clone, Copy)]
pub enum Candidate<'a> {
    /// An address.
    Url,
    /// A file.
    File(&'a Path),
    /// A folder, with some or all of what lies in it.
    Folder(&'a Path, &'a [FolderEntry]),
}

/// Something that lies in a folder.
#[derive(Clone, Debug)]
pub struct FolderEntry {
    /// Its path below the folder.
    pub relative: PathBuf,
    /// Whether it is a file that would be indexed, and no folder or hidden file.
    pub is_document: bool,
}

impl Detector {
    /// Gathers the rules.
    pub fn new<'a>(manifests: impl IntoIterator<Item = &'a Manifest>) -> Self {
        let mut rules = Vec::new();
        for Manifest { name, detect, .. } in manifests {
            let rule =
                |written| Rule { skill: name.clone(), written, globs: OnceLock::new(), expressions: OnceLock::new() };
            rules.extend(detect.iter().cloned().map(rule).map(Arc::new));
        }
        rules.sort_by_key(|rule| rule.written.rank);
        Self(rules)
    }

    /// The rules, by rising rank.
    pub fn rules(&self) -> &[Arc<Rule>] {
        &self.0
    }

    /// The first of the wanted rules that fits. A file that cannot be read is judged by its name.
    pub fn find(&self, candidate: Candidate<'_>, is_wanted: impl Fn(&DetectRule) -> bool) -> Option<Arc<Rule>> {
        let opening = LazyCell::new(|| match candidate {
            Candidate::File(path) if !autorag_platform::is_in_cloud(path) => {
                File::open(path).and_then(|file| opening(&file)).unwrap_or_default()
            }
            _ => Vec::new(),
        });
        self.0
            .iter()
            .find(|rule| {
                is_wanted(&rule.written) && rule.fits(candidate, &|| &opening) && self.is_accompanied(rule, candidate)
            })
            .cloned()
    }

    /// The first rule by which a file that is open is handed over.
    pub(super) fn claim(&self, path: &Path, file: &File) -> io::Result<Option<Arc<Rule>>> {
        let opening = opening(file)?;
        let candidate = Candidate::File(path);
        let fits = |rule: &Rule| rule.fits(candidate, &|| &opening) && self.is_accompanied(rule, candidate);
        Ok(self.0.iter().find(|rule| rule.written.hands_over() && fits(rule)).cloned())
    }

    /// Whether a file that lies within another would be handed over, by its own name and content.
    pub fn hands_over(&self, path: &Path, bytes: &[u8]) -> bool {
        let opening = LazyCell::new(|| opening(io::Cursor::new(bytes)).unwrap_or_default());
        let mut rules = self.0.iter().filter(|rule| rule.written.hands_over() && rule.written.beside.is_empty());
        rules.any(|rule| rule.fits(Candidate::File(path), &|| &opening))
    }

    /// Whether the rule's `beside` holds.
    fn is_accompanied(&self, rule: &Rule, candidate: Candidate<'_>) -> bool {
        if rule.written.beside.is_empty() {
            return true;
        }
        let Candidate::File(path) = candidate else { return false };
        let is_export = |neighbour: PathBuf| {
            let found = self.find(Candidate::File(&neighbour), |other| other.hands_over() && other.beside.is_empty());
            found.is_some_and(|found| found.skill == rule.skill)
        };
        rule.globs().beside.iter().filter_map(|neighbours| neighbours.of(path)).flatten().any(is_export)
    }
}

impl Rule {
    fn fits<'a>(&self, candidate: Candidate<'_>, opening: &dyn Fn() -> &'a Vec<u8>) -> bool {
        let DetectRule { url, starts_with, matches, names, contains, contains_all, contains_only, .. } = &self.written;
        let is_for_folders = !(contains.is_empty() && contains_all.is_empty() && contains_only.is_empty());
        let is_named = |path: &Path| names.is_empty() || self.globs().names.is_match(path);
        match candidate {
            Candidate::Url => *url,
            Candidate::File(path) => {
                !url && !is_for_folders
                    && is_named(path)
                    && (starts_with.is_empty()
                        || starts_with.iter().any(|start| opening().starts_with(start.as_bytes())))
                    && (matches.is_empty() || self.matches(opening()))
            }
            Candidate::Folder(path, entries) if is_for_folders => {
                let globs = self.globs();
                let has = |globs: &GlobSet| entries.iter().any(|entry| globs.is_match(&entry.relative));
                let is_allowed =
                    |entry: &FolderEntry| !entry.is_document || globs.contains_only.is_match(&entry.relative);
                is_named(path)
                    && (contains.is_empty() || has(&globs.contains))
                    && globs.contains_all.iter().all(has)
                    && (contains_only.is_empty() || entries.iter().all(is_allowed))
            }
            Candidate::Folder(..) => false,
        }
    }

    fn globs(&self) -> &Globs {
        self.globs.get_or_init(|| Globs {
            names: glob_set(self.written.names.iter().map(|name| format!("**/{name}"))),
            beside: self.written.beside.iter().map(|pattern| Neighbours::new(pattern)).collect(),
            contains: glob_set(&self.written.contains),
            contains_all: self.written.contains_all.iter().map(|glob| glob_set([glob])).collect(),
            contains_only: glob_set(&self.written.contains_only),
        })
    }

    fn matches(&self, opening: &[u8]) -> bool {
        let compile = |pattern: &String| RegexBuilder::new(pattern).unicode(false).multi_line(true).build().ok();
        let expressions = self.expressions.get_or_init(|| self.written.matches.iter().map(compile).collect());
        expressions.as_ref().is_some_and(|all| all.iter().all(|expression| expression.is_match(opening)))
    }
}

/// The start of a text in one form, however it was saved. Of a ZIP, its start and its end. A gzip's start is followed
/// by a NUL and the start of what it holds, as a file in a tar follows a NUL.
fn opening(mut file: impl Read + Seek) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(OPENING_BYTES as usize);
    file.by_ref().take(OPENING_BYTES).read_to_end(&mut bytes)?;
    if bytes.starts_with(b"PK\x03\x04") {
        let size = file.seek(SeekFrom::End(0))?;
        file.seek(SeekFrom::Start(size.saturating_sub(ZIP_END_BYTES).max(OPENING_BYTES)))?;
        file.take(ZIP_END_BYTES).read_to_end(&mut bytes)?;
        return Ok(bytes);
    }
    if bytes.starts_with(b"\x1F\x8B") {
        let mut unpacked = vec![0];
        // The bytes end in the middle of the stream, which is an error.
        let _ = flate2::bufread::GzDecoder::new(&bytes[..]).take(OPENING_BYTES).read_to_end(&mut unpacked);
        bytes.extend(unpacked);
        return Ok(bytes);
    }
    if let Some((encoding, _)) = encoding_rs::Encoding::for_bom(&bytes) {
        bytes = encoding.decode(&bytes).0.into_owned().into_bytes();
    }
    let mut text = Vec::with_capacity(bytes.len());
    // What is not UTF-8 stays as it is, for a rule that knows a legacy encoding.
    for chunk in bytes.trim_ascii_start().utf8_chunks() {
        text.extend(nfc(chunk.valid()).replace("\r\n", "\n").replace('\r', "\n").replace('\u{A0}', " ").bytes());
        text.extend(chunk.invalid());
    }
    Ok(text)
}
