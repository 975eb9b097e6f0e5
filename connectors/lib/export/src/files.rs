//! Finds the exports among the files of `exportPath`.

use std::collections::BTreeMap;

use autorag_archive::{Archive, Bookmarks, Entry, ExportPath};
use autorag_sdk::{Error, ErrorKind, Result, Timestamp, content_id, report, state};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// The reason under which a photo or any other file that is no export is counted.
pub const NOT_AN_EXPORT: &str = "not-an-export";

/// What each file is, by a hash of its path and version, so that an unchanged file is not opened.
const FILES_KEY: &str = "export-files";

/// An export, as a partition's data names it.
#[derive(Clone, Serialize, Deserialize)]
pub struct File {
    /// The entry of `exportPath` that it is in.
    pub(crate) root: String,
    /// Its path below that.
    pub path: String,
    pub(crate) version: String,
    /// How many of its bytes the partition reads.
    pub size: u64,
    /// When it was written.
    pub modified: Option<Timestamp>,
    bookmark: Bookmarks,
}

impl File {
    pub(crate) fn origin(&self) -> String {
        content_id([&self.path, &self.version])
    }

    pub(crate) fn entry(&self) -> Result<Entry> {
        // Another file under the same name may be another chat's.
        let entry = self.bookmark.clone().open()?.pop().filter(Entry::is_current);
        entry.ok_or_else(|| Error::new(ErrorKind::NotFound, "it changed during the refresh"))
    }
}

/// Where a connector looks for its exports.
pub struct Search<'a> {
    /// The configured paths.
    pub exports: &'a ExportPath,
    /// Whether a file, or a ZIP that may hold one, is worth opening. A file that is named by itself always is.
    pub may_hold_chat: fn(&Entry) -> bool,
    /// The reason under which a file that is no export is counted. Any other than [`NOT_AN_EXPORT`] stands for an export
    /// in a format that cannot be read.
    pub reason_to_skip: fn(&Entry) -> &'static str,
}

/// Whether a file has a name under which a text export arrives. A phone that shares one by mail may call it `.eml`.
pub fn is_named_as_text(entry: &Entry) -> bool {
    matches!(entry.extension().as_deref(), None | Some("txt" | "text" | "log" | "eml"))
}

/// The exports, each with the result of `identify`. That is called once for each version of a file, with the entry of
/// `exportPath` that led to it, and returns `None` for a file that is not an export.
pub fn find<T: Clone + Serialize + DeserializeOwned>(
    search: &Search,
    mut identify: impl FnMut(&str, &Entry) -> Result<Option<T>>,
) -> Result<Vec<(File, T)>> {
    let mut remembered: BTreeMap<String, Option<T>> = state::get(FILES_KEY)?.unwrap_or_default();
    let (mut seen, mut failures, mut files) = (BTreeMap::new(), Vec::new(), Vec::new());
    let mut names_another_format = false;
    for root in search.exports.paths() {
        let Ok(archive) = Archive::open(root).map_err(|error| failures.push((root.clone(), error))) else { continue };
        let archive = archive.expand(search.may_hold_chat);
        failures.extend(archive.unreadable().iter().cloned());
        let is_alone = archive.entries().len() == 1;
        for entry in archive.entries() {
            let is_opened = is_alone || (search.may_hold_chat)(entry);
            // A file that was passed over by its name is looked at once that name is wanted.
            let key = content_id([root.as_str(), &entry.path, &entry.version, if is_opened { "opened" } else { "" }]);
            let known = match remembered.remove(&key) {
                Some(known) => Ok(known),
                None if is_opened => identify(root, entry),
                None => Ok(None),
            };
            let Ok(known) = known.map_err(|error| failures.push((entry.path.clone(), error))) else { continue };
            seen.insert(key, known.clone());
            let Some(known) = known else {
                let reason = (search.reason_to_skip)(entry);
                report::log(format_args!("{} is not a chat export that can be read", entry.path));
                report::ignored(reason, 1);
                names_another_format |= is_alone && reason != NOT_AN_EXPORT;
                continue;
            };
            let (root, path, version) = (root.clone(), entry.path.clone(), entry.version.clone());
            let bookmark = Bookmarks::of([entry]);
            files.push((File { root, path, version, size: entry.size, modified: entry.modified, bookmark }, known));
        }
    }
    state::set(FILES_KEY, &seen)?;
    // A folder of documents hands over files of another format one by one, and its refresh must not fail for them.
    if files.is_empty() && !names_another_format {
        let nothing = Error::new(ErrorKind::NotFound, "no file starts as a chat export does").reason("no-export");
        return Err(failures.into_iter().next().map_or(nothing, |(_, error)| error));
    }
    failures.iter().for_each(|(path, error)| report::failed(path, error));
    Ok(files)
}
