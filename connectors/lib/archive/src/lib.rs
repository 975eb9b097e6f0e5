//! Reads an export, whether it is a ZIP, a folder or a single file, as one tree of [`Entry`]s.
//!
//! ```no_run
//! # fn main() -> autorag_sdk::Result<()> {
//! use autorag_archive::Archive;
//!
//! let export = Archive::open("/data/export.zip")?.without_top_folders().complete()?;
//! let users = export.get("users.json").map(|entry| entry.read(64 << 20)).transpose()?;
//! for day in export.under("general") {
//!     println!("{} has version {}", day.name(), day.version);
//!     let stream = day.open()?;
//! }
//! # Ok(()) }
//! ```
//!
//! - Paths use `/` and are in NFC. A name in a ZIP is read as UTF-8 if it can be, whatever its flag says.
//! - `__MACOSX`, `._*`, `.DS_Store` and symlinks are left out. Nothing is ever written.
//! - An entry never yields more than its declared size, and its checksum is verified at its end.
//! - A ZIP inside is a file like any other until [`Entry::open_zip`] or [`Archive::expand`] opens it, which takes
//!   a few megabytes however large it is.
//!
//! A connector's manifest needs a hint for the reason [`BAD_ZIP`], and with [`ExportPath`] these grants:
//! `"files": [{"config": "exportPath"}, {"config": "exportPath[]"}]`.

mod bookmarks;
mod bytes;
mod config;
mod entry;
mod inflated;
pub mod scan;
#[cfg(not(target_family = "wasm"))]
pub mod testing;
#[cfg(test)]
mod tests;
mod unzip;
mod zip_listing;

use autorag_sdk::{
    Error, Result, content_id,
    files::{self, EntryKind, File},
};
use unicode_normalization::UnicodeNormalization;

pub use self::{bookmarks::Bookmarks, config::ExportPath, entry::Entry};

/// The reason of an error for a ZIP that is cut off, damaged, encrypted, nested too deep or packed in an unknown way.
pub const BAD_ZIP: &str = "bad-zip";

/// The files of an export.
#[derive(Clone, Debug, Default)]
pub struct Archive {
    entries: Vec<Entry>,
    unreadable: Vec<(String, Error)>,
}

impl Archive {
    /// Lists a folder or a ZIP. Any other file becomes a tree of one entry.
    pub fn open(path: &str) -> Result<Self> {
        let stat = files::stat(path)?;
        if stat.kind == EntryKind::Folder {
            return Self::of_folder(path);
        }
        let file = File::open(path)?;
        if stat.extension().as_deref() == Some("zip") || file.read_at(0, 4)? == b"PK\x03\x04" {
            return zip_listing::list(unzip::Zip::open(path)?);
        }
        Ok(Self::new(vec![Entry::of_file(tidy(&stat.name), path, &stat)], Vec::new()))
    }

    fn of_folder(root: &str) -> Result<Self> {
        let walk = files::walk(root, |found| !is_litter(&found.entry.name))?;
        let entries = walk.files.iter().map(|found| Entry::of_file(nfc(&found.relative), &found.path, &found.entry));
        let unreadable = walk.unreadable.into_iter().map(|(found, error)| (nfc(&found.relative), error));
        Ok(Self::new(entries.collect(), unreadable.collect()))
    }

    fn new(mut entries: Vec<Entry>, unreadable: Vec<(String, Error)>) -> Self {
        entries.sort_by(|left, right| left.path.cmp(&right.path));
        Self { entries, unreadable }
    }

    /// Every file, ordered by path.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The file at a path, in any Unicode normal form.
    pub fn get(&self, path: &str) -> Option<&Entry> {
        let path = nfc(path);
        self.entries.get(self.entries.partition_point(|entry| entry.path < path)).filter(|entry| entry.path == path)
    }

    /// The files in a folder, at any depth, ordered by path.
    pub fn under(&self, folder: &str) -> &[Entry] {
        let prefix = if folder.is_empty() { String::new() } else { format!("{}/", nfc(folder.trim_end_matches('/'))) };
        let rest = &self.entries[self.entries.partition_point(|entry| entry.path < prefix)..];
        &rest[..rest.partition_point(|entry| entry.path.starts_with(&prefix))]
    }

    /// The folders that could not be listed and the inner ZIPs that could not be opened.
    /// While there is one, the entries are not the whole export: report it, and sweep nothing.
    pub fn unreadable(&self) -> &[(String, Error)] {
        &self.unreadable
    }

    /// The archive, or the first of its [`unreadable`](Self::unreadable) errors.
    pub fn complete(mut self) -> Result<Self> {
        if self.unreadable.is_empty() { Ok(self) } else { Err(self.unreadable.swap_remove(0).1) }
    }

    /// Changes when any file is added, removed, renamed or changed. Ask before [`expand`](Self::expand), to spare an
    /// unchanged export that work.
    pub fn version(&self) -> String {
        content_id(self.entries.iter().flat_map(|entry| [&entry.path, &entry.version]))
    }

    /// Drops the folders that hold everything else, as unpacking and zipping again adds them.
    pub fn without_top_folders(mut self) -> Self {
        // The entries are sorted, so what the first and the last share, all share.
        let (Some(first), Some(last)) = (self.entries.first(), self.entries.last()) else { return self };
        let shared = first.folders().zip(last.folders()).take_while(|(left, right)| left == right);
        let length: usize = shared.map(|(folder, _)| folder.len() + 1).sum();
        self.entries.iter_mut().for_each(|entry| entry.path.replace_range(..length, ""));
        self
    }

    /// Replaces each `.zip` that `wanted` accepts, also those inside one, by a folder of the same name with its files.
    /// One that cannot be opened is [`unreadable`](Self::unreadable).
    pub fn expand(mut self, mut wanted: impl FnMut(&Entry) -> bool) -> Self {
        let mut entries = Vec::new();
        while let Some(entry) = self.entries.pop() {
            if !(entry.is_zip() && wanted(&entry)) {
                entries.push(entry);
                continue;
            }
            match entry.open_zip() {
                Ok(inner) => self.entries.extend(inner.entries.into_iter().map(|mut file| {
                    file.path = format!("{}/{}", entry.path, file.path);
                    file
                })),
                Err(error) => self.unreadable.push((entry.path, error)),
            }
        }
        Self::new(entries, self.unreadable)
    }
}

fn is_litter(name: &str) -> bool {
    name == "__MACOSX" || name == ".DS_Store" || name.starts_with("._")
}

fn nfc(text: &str) -> String {
    if text.is_ascii() { text.to_owned() } else { text.nfc().collect() }
}

/// A name from a ZIP as a relative path. Some Windows tools separate with `\`.
fn tidy(name: &str) -> String {
    let segments: Vec<&str> = name.split(['/', '\\']).filter(|segment| !matches!(*segment, "" | "." | "..")).collect();
    nfc(&segments.join("/"))
}

fn bad_zip(detail: impl std::fmt::Display) -> Error {
    Error::invalid_data(detail.to_string()).reason(BAD_ZIP)
}
