//! What the vault holds, found without opening a file.

use autorag_sdk::{
    Error, ErrorKind, Result, SyncRun, TimeRange,
    files::{self, EntryKind, Found},
    report,
};

use crate::exclude::Exclude;

/// The kinds of file that become documents.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Note,
    Canvas,
}

impl Format {
    pub fn of(path: &str) -> Option<Self> {
        let (_, extension) = path.rsplit_once('.')?;
        let formats = [("md", Self::Note), ("markdown", Self::Note), ("canvas", Self::Canvas)];
        formats.into_iter().find(|(known, _)| extension.eq_ignore_ascii_case(known)).map(|(_, format)| format)
    }
}

pub struct Listing {
    /// The notes and canvases.
    pub files: Vec<Found>,
    /// Files and folders that exist and cannot be read just now.
    unread: Vec<String>,
}

impl Listing {
    /// Walks the vault, and reports what it leaves out.
    pub fn read(vault: &str, exclude: &Exclude) -> Result<Self> {
        if files::stat(vault).map_err(explain)?.kind != EntryKind::Folder {
            return Err(Error::new(ErrorKind::NotConfigured, format!("{vault} is not a folder")).reason("not-a-folder"));
        }
        let mut sorter = Sorter { exclude, placeholders: Vec::new(), excluded: 0, symlinks: 0, attachments: 0 };
        let walk = files::walk(vault, |found| sorter.admit(found)).map_err(explain)?;
        report::ignored("excluded", sorter.excluded);
        report::ignored("symlink", sorter.symlinks);
        report::ignored("attachment", sorter.attachments);

        let mut unread = sorter.placeholders;
        // A placeholder lingers beside its file for a moment after the download.
        unread.retain(|relative| files::stat(&files::join(vault, relative)).is_err());
        report::unread("placeholder", unread.len() as u64);
        for (folder, error) in walk.unreadable {
            report::failed(&folder.relative, &error.reason("unreadable-folder"));
            unread.push(folder.relative);
        }
        unread.sort();
        Ok(Self { files: walk.files, unread })
    }

    /// Spares from the sweep what was stored from the files and folders that cannot be read.
    pub fn keep_unread(&self, run: &mut SyncRun, exclude: &Exclude) {
        if self.unread.is_empty() {
            return;
        }
        let is_unread = |path: &str| self.unread.binary_search_by(|unread| unread.as_str().cmp(path)).is_ok();
        let lies_in_unread = |id: &str| is_unread(id) || id.match_indices('/').any(|(end, _)| is_unread(&id[..end]));
        let stored = run.stored(TimeRange::ALL).into_iter().map(|item| item.id);
        run.keep(stored.filter(|id| lies_in_unread(id) && !exclude.covers(id)));
    }
}

fn explain(error: Error) -> Error {
    match error.kind {
        ErrorKind::NotFound => error.reason("vault-missing"),
        ErrorKind::Permission => error.reason("vault-unreadable"),
        _ => error,
    }
}

/// Decides which entries the walk takes, and counts the others.
struct Sorter<'a> {
    exclude: &'a Exclude,
    placeholders: Vec<String>,
    excluded: u64,
    symlinks: u64,
    attachments: u64,
}

impl Sorter<'_> {
    fn admit(&mut self, found: &Found) -> bool {
        let name = found.entry.name.as_str();
        // iCloud leaves `.Note.md.icloud` where it has evicted `Note.md`.
        let evicted = name.strip_prefix('.').and_then(|name| name.strip_suffix(".icloud"));
        if is_outside_the_vault(evicted.unwrap_or(name)) {
            return false;
        }
        if let Some(evicted) = evicted {
            self.add_placeholder(found.relative.strip_suffix(name).unwrap_or_default(), evicted);
            return false;
        }
        match found.entry.kind {
            _ if self.exclude.matches(&found.relative) => self.excluded += 1,
            EntryKind::Folder => return true,
            EntryKind::File if Format::of(name).is_some() => return true,
            EntryKind::Symlink => self.symlinks += 1,
            EntryKind::File | EntryKind::Other => self.attachments += 1,
        }
        false
    }

    fn add_placeholder(&mut self, folder: &str, name: &str) {
        let relative = format!("{folder}{name}");
        // `1. Projects` has a dot and is still a folder.
        let has_extension =
            name.rsplit_once('.').is_some_and(|(_, end)| end.bytes().all(|byte| byte.is_ascii_alphanumeric()));
        if self.exclude.matches(&relative) {
            self.excluded += 1;
        } else if Format::of(name).is_some() || !has_extension {
            self.placeholders.push(relative);
        } else {
            self.attachments += 1;
        }
    }
}

/// Obsidian shows nothing hidden, which covers its own settings and trash.
fn is_outside_the_vault(name: &str) -> bool {
    name.starts_with('.') || name == "node_modules"
}
