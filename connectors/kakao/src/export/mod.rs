//! Reads the app's own exports.

mod buffer;
mod file;
mod name;
mod notice;
mod stamp;
mod table;
mod text;

use autorag_archive::{Entry, ExportPath};
use autorag_export::{
    NOT_AN_EXPORT, Search, is_named_as_text,
    transcript::{self, Sample, Title, without_number},
};
use autorag_sdk::{Error, Plan, Result, SyncRun};

use self::file::Export;
use crate::config::Config;

/// The plan reads no more of a file, so a huge one neither slows it nor fills its memory.
const SAMPLED_BYTES: u64 = 16 << 20;

pub fn plan(config: &Config, exports: &ExportPath, known: &[String]) -> Result<Plan> {
    let search = Search { exports, may_hold_chat, reason_to_skip: |_| NOT_AN_EXPORT };
    transcript::plan(&search, &config.selection(), known, identify)
}

pub fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
    transcript::sync(run, &config.timezone, |entry| {
        Export::open(entry, u64::MAX)?.ok_or_else(|| Error::invalid_data("it is no chat export any more"))
    })
}

fn identify(root: &str, entry: &Entry) -> Result<Option<(Title, Sample)>> {
    let Some(mut export) = Export::open(entry, SAMPLED_BYTES)? else { return Ok(None) };
    let sample = Sample::of(&mut export);
    let heading = export.heading;
    let saved = heading.saved.or_else(|| entry.modified.map(|time| time.to_string()));
    // Only Android counts members. A chat between two is called after the other person, whose name may end in a number.
    let has_count = heading.room.as_ref().is_some_and(|title| {
        heading.is_of_group || !heading.is_from_windows && sample.senders.len() > 1 && !sample.senders.contains(title)
    });
    let whole = heading.room.unwrap_or_else(|| name::in_path(root, entry));
    let name = without_number(&whole).filter(|_| has_count).unwrap_or(&whole).to_owned();
    Ok(Some((Title { whole, name, saved, is_guess: false }, sample)))
}

fn may_hold_chat(entry: &Entry) -> bool {
    is_named_as_text(entry) || matches!(entry.extension().as_deref(), Some("csv" | "tsv" | "zip"))
}
