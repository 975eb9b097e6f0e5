//! Finds the files of pages in whatever they were handed over in, and groups them by export.

use std::collections::HashSet;

use autorag_archive::{Archive, Entry};
use autorag_sdk::{Error, Result};

use crate::id;

/// A file that is named like a page or a database: `<name> <id>.md`, `.html`, `.csv` or `_all.csv`.
pub struct File {
    pub entry: Entry,
    /// The folders between the root of its export and it.
    pub folders: Vec<String>,
    pub name: String,
    pub id: String,
    pub format: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    Html,
    Markdown,
    /// The rows and columns of one view.
    View,
    AllRows,
}

#[derive(Default)]
pub struct Found {
    /// The files of each export, under a key that all of its parts share.
    pub exports: Vec<(String, Vec<File>)>,
    pub attachments: u64,
    pub failures: Vec<(String, Error)>,
}

impl Found {
    pub fn add(&mut self, path: &str, archive: Result<Archive>) {
        let count = |found: &Self| found.exports.iter().map(|(_, files)| files.len()).sum::<usize>();
        let before = (count(self), self.failures.len());
        self.add_archive(path, archive);
        // A later part may hold nothing but attachments.
        if before == (count(self), self.failures.len()) && (!is_part(path) || self.exports.is_empty()) {
            let error = Error::invalid_data("no file is named like a page").reason("not-an-export");
            self.failures.push((path.to_owned(), error));
        }
    }

    fn add_archive(&mut self, path: &str, archive: Result<Archive>) {
        let archive = match archive {
            Ok(archive) => archive,
            Err(error) => return self.failures.push((path.to_owned(), error)),
        };
        self.failures.extend_from_slice(archive.unreadable());
        let pages = archive.entries().iter().filter(|entry| parse_name(entry.name()).is_some());
        let page_folders: HashSet<&str> =
            pages.map(|entry| &entry.path[..entry.path.len() - entry.name().len()]).collect();
        for entry in archive.entries() {
            if let Some((name, id, format)) = parse_name(entry.name()) {
                let mut folders: Vec<String> = entry.folders().map(str::to_owned).collect();
                let wrappers = folders.iter().rposition(|folder| is_export_name(folder)).map_or(0, |at| at + 1);
                let root: Vec<String> = [path.to_owned()].into_iter().chain(folders.drain(..wrappers)).collect();
                let file = File { entry: entry.clone(), folders, name: name.to_owned(), id, format };
                self.export(without_part(&root.join("/"))).push(file);
            } else if entry.is_zip() && !is_attachment(entry, path, &page_folders) {
                self.add_archive(&format!("{path}/{}", entry.path), entry.open_zip());
            } else if entry.name() != "index.html" {
                self.attachments += 1;
            }
        }
    }

    fn export(&mut self, key: String) -> &mut Vec<File> {
        let at = self.exports.iter().position(|(known, _)| *known == key).unwrap_or(self.exports.len());
        if at == self.exports.len() {
            self.exports.push((key, Vec::new()));
        }
        &mut self.exports[at].1
    }
}

/// A ZIP beside or below a page, or inside a part, is an attachment, unless it is named and placed as Notion's own are.
fn is_attachment(zip: &Entry, archive_path: &str, page_folders: &HashSet<&str>) -> bool {
    if is_export_name(zip.name()) && !zip.folders().any(is_page_folder) {
        return false;
    }
    let mut folders_above = [""].into_iter().chain(zip.path.match_indices('/').map(|(at, _)| &zip.path[..=at]));
    is_part(archive_path) || folders_above.any(|folder| page_folders.contains(folder))
}

fn is_part(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    without_part(name) != name
}

pub fn parse_name(file_name: &str) -> Option<(&str, String, Format)> {
    let (stem, extension) = file_name.rsplit_once('.')?;
    let (stem, format) = match extension.to_ascii_lowercase().as_str() {
        "md" => (stem, Format::Markdown),
        "html" => (stem, Format::Html),
        "csv" => stem.strip_suffix("_all").map_or((stem, Format::View), |stem| (stem, Format::AllRows)),
        _ => return None,
    };
    let (name, id) = id::split_off(stem)?;
    Some((name.trim(), id, format))
}

/// `Export-<uuid>` or `ExportBlock-<uuid>`, with anything around it.
fn is_export_name(name: &str) -> bool {
    ["Export-", "ExportBlock-"].iter().any(|word| {
        name.split_once(word).and_then(|(_, rest)| rest.get(..36)).is_some_and(|uuid| id::parse(uuid).is_some())
    })
}

fn is_page_folder(name: &str) -> bool {
    id::split_off(name).is_some() && !is_export_name(name)
}

/// A path without the numbers of parts, as in `Part-2`.
fn without_part(path: &str) -> String {
    let mut pieces = path.split("Part-");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |path, piece| path + "Part-" + piece.trim_start_matches(|letter: char| letter.is_ascii_digit()))
}
