//! Syncs from exports, in the format "Markdown & CSV" or HTML.
//!
//! An export may hold any part of a workspace, so a page that it lacks is not deleted, and nothing is ever swept.

mod delivery;
mod layout;
mod parts;
mod text;

use autorag_archive::{Archive, ExportPath};
use autorag_sdk::{Error, ErrorKind, Mode, Result, SyncRun, content_id, files, report, state};

/// The state key of how many attached files the exports have.
const ATTACHMENTS: &str = "attachments";

/// Succeeds if any of the exports exists. The sync counts those that do not.
pub fn check_access(paths: &ExportPath) -> Result<()> {
    let mut outcomes: Vec<Result<()>> = paths.paths().iter().map(|path| files::stat(path).map(drop)).collect();
    outcomes.sort_by_key(Result::is_ok);
    outcomes.pop().unwrap_or(Ok(())).map_err(explain)
}

fn explain(error: Error) -> Error {
    if error.kind == ErrorKind::NotFound { error.reason("export-missing") } else { error }
}

/// The cursor is the version of the exports, once all of them have been read without a failure.
pub fn sync(paths: &ExportPath, run: &mut SyncRun) -> Result<()> {
    let archives: Vec<Result<Archive>> =
        paths.paths().iter().map(|path| Archive::open(path).map_err(explain)).collect();
    let is_whole = |archive: &&Archive| archive.unreadable().is_empty();
    let versions: Option<Vec<String>> =
        archives.iter().map(|archive| archive.as_ref().ok().filter(is_whole).map(Archive::version)).collect();
    let version = versions.map(content_id);
    let is_unchanged =
        version.is_some() && run.mode() == Mode::Incremental && run.cursor::<Option<String>>()?.flatten() == version;
    if is_unchanged && let Some(count) = state::get(ATTACHMENTS)? {
        report::ignored("attachment", count);
        return Ok(());
    }
    let mut found = parts::Found::default();
    paths.paths().iter().zip(archives).for_each(|(path, archive)| found.add(path, archive));
    if found.exports.is_empty() {
        return found.failures.into_iter().next().map_or(Ok(()), |(_, error)| Err(error));
    }
    report::ignored("attachment", found.attachments);
    state::set(ATTACHMENTS, &found.attachments)?;
    found.failures.iter().for_each(|(path, error)| report::failed(path, error));
    let pages = layout::merge(found.exports.into_iter().map(|(_, files)| files));
    let is_clean = delivery::deliver(&pages, run)? && found.failures.is_empty();
    run.checkpoint(&version.filter(|_| is_clean))
}
