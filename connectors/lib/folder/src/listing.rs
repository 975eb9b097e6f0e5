//! Lists a folder without opening its files, and syncs the result to the host.

use std::collections::BTreeMap;

use autorag_sdk::{
    Document, Item, Result, SyncRun, TimeRange,
    files::{self, EntryKind, Found},
    report,
};

use crate::Exclude;

/// A refresh can be stopped only at a checkpoint, and each one waits for the extractors.
const FILES_BETWEEN_CHECKPOINTS: usize = 512;

/// The host's reason for refusing a file that is mail or chat, which another connector reads.
const HANDED_OVER: &str = "handed-over";
/// Its reason for refusing to list a folder whose ignore file it cannot read.
const UNREADABLE_IGNORE_FILE: &str = "unreadable-ignore-file";

/// What a connector's own rules say of a file or folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It is indexed.
    Take,
    /// It is left out on purpose, and counted under this reason.
    Ignore(&'static str),
    /// It is left unread for now, and counted under this reason. What is stored of it stays.
    Postpone(&'static str),
}

/// The files below a root.
pub struct Listing<'a> {
    /// The files to index.
    pub files: Vec<Found>,
    /// Files and folders that exist and cannot be read just now, in order.
    pub(crate) unread: Vec<String>,
    exclude: &'a Exclude,
}

impl<'a> Listing<'a> {
    /// Walks the folder, and reports what it leaves out. `judge` is asked about each visible path below the root that
    /// `exclude` spares, and is told whether it is a folder.
    pub fn read(root: &str, exclude: &'a Exclude, mut judge: impl FnMut(&str, bool) -> Verdict) -> Result<Self> {
        let (mut ignored, mut postponed) = (BTreeMap::<_, u64>::new(), Vec::new());
        let walk = files::walk(root, |found| {
            let Some((relative, verdict)) = sort(root, found, exclude, &mut judge) else { return false };
            match verdict {
                Verdict::Take => {}
                Verdict::Ignore(reason) => *ignored.entry(reason).or_default() += 1,
                Verdict::Postpone(reason) => postponed.push((relative, reason)),
            }
            verdict == Verdict::Take
        })?;
        ignored.into_iter().for_each(|(reason, count)| report::ignored(reason, count));
        let mut unread = Vec::new();
        for (relative, reason) in postponed {
            report::unread(reason, 1);
            unread.push(relative);
        }
        for (folder, error) in walk.unreadable {
            let has_hint = error.reason.as_deref() == Some(UNREADABLE_IGNORE_FILE);
            report::failed(&folder.relative, &if has_hint { error } else { error.reason("unreadable-folder") });
            unread.push(folder.relative);
        }
        unread.sort();
        Ok(Self { files: walk.files, unread, exclude })
    }

    /// Makes the partition hold these files, each under `id_prefix` and its path below the root. Only those that were
    /// written since the last sync are given to `read`.
    pub fn mirror(&self, run: &mut SyncRun, id_prefix: &str, read: impl Fn(&Found) -> Result<Document>) -> Result<()> {
        run.begin_listing(TimeRange::ALL);
        self.keep_unread(run, id_prefix);
        let identify = |file: &Found| (format!("{id_prefix}{}", file.relative), file.entry.version()).into();
        finish_listing(run, self.files.iter().map(identify).collect(), |index| read(&self.files[index]))
    }

    /// Keeps the stored documents of files and folders that cannot be read.
    fn keep_unread(&self, run: &mut SyncRun, id_prefix: &str) {
        if self.unread.is_empty() {
            return;
        }
        let is_unread = |path: &str| self.unread.binary_search_by(|unread| unread.as_str().cmp(path)).is_ok();
        let is_kept = |path: &str| {
            (is_unread(path) || path.match_indices('/').any(|(end, _)| is_unread(&path[..end])))
                && !self.exclude.covers(path)
        };
        let stored = run.stored(TimeRange::ALL).into_iter().map(|item| item.id);
        run.keep(stored.filter(|id| id.strip_prefix(id_prefix).is_some_and(is_kept)));
    }
}

/// Ends the open listing with these files in it. `read` is given the position of each that has changed.
pub fn finish_listing(run: &mut SyncRun, items: Vec<Item>, read: impl Fn(usize) -> Result<Document>) -> Result<()> {
    let changed = run.changed(&items);
    let total = changed.iter().filter(|is_changed| **is_changed).count() as u64;
    let mut handed_over = Vec::new();
    for (done, (index, item)) in (1..).zip(items.into_iter().enumerate().filter(|(index, _)| changed[*index])) {
        match run.guard(&item.id, || read(index)) {
            Some(Ok(mut document)) => {
                document.id = item.id;
                run.put(document.version(item.version));
            }
            Some(Err(error)) if error.reason.as_deref() == Some(HANDED_OVER) => handed_over.push(item.id),
            Some(Err(error)) => report::failed(&item.id, &error),
            None => {}
        }
        report::progress(done as u64, Some(total));
        if done % FILES_BETWEEN_CHECKPOINTS == 0 {
            if !handed_over.is_empty() {
                run.delete(&std::mem::take(&mut handed_over));
            }
            run.checkpoint(&())?;
        }
    }
    run.delete(&handed_over);
    run.end_listing();
    Ok(())
}

/// An entry's path and what to do with it, or `None` if it is neither indexed nor counted.
fn sort(
    root: &str,
    found: &Found,
    exclude: &Exclude,
    judge: &mut impl FnMut(&str, bool) -> Verdict,
) -> Option<(String, Verdict)> {
    let name = found.entry.name.as_str();
    // iCloud leaves `.Note.md.icloud` where it has evicted `Note.md`.
    let evicted = name.strip_prefix('.').and_then(|name| name.strip_suffix(".icloud"));
    if is_hidden(evicted.unwrap_or(name)) {
        return None;
    }
    let relative = [found.relative.strip_suffix(name).unwrap_or_default(), evicted.unwrap_or(name)].concat();
    // A placeholder lingers beside its file for a moment after the download.
    if evicted.is_some() && files::stat(&files::join(root, &relative)).is_ok() {
        return None;
    }
    let is_folder = evicted.map_or(found.entry.kind == EntryKind::Folder, |name| !has_extension(name));
    let verdict = if exclude.matches(&relative) { Verdict::Ignore("excluded") } else { judge(&relative, is_folder) };
    let verdict = match (verdict, found.entry.kind) {
        (Verdict::Take, _) if evicted.is_some() => Verdict::Postpone("placeholder"),
        (Verdict::Take, EntryKind::Other) => Verdict::Ignore("special"),
        (_, EntryKind::Symlink) if verdict != Verdict::Ignore("excluded") => Verdict::Ignore("symlink"),
        _ => verdict,
    };
    Some((relative, verdict))
}

/// `~$` starts the file by which Office locks an open document.
fn is_hidden(name: &str) -> bool {
    name.starts_with('.') || name.starts_with("~$") || name == "node_modules"
}

/// `1. Projects` has a dot and is still a folder.
fn has_extension(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, end)| end.bytes().all(|byte| byte.is_ascii_alphanumeric()))
}
