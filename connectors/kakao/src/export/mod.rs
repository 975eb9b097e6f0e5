//! Reads the app's own exports. Those of one room merge, and none takes a message away.

mod file;
mod merge;
mod name;
mod notice;
mod plan;
mod rooms;
mod sample;
mod stamp;
mod table;
mod text;

use std::collections::{BTreeMap, btree_map};

use autorag_archive::{Archive, Entry};
use autorag_chat::{Channel, ExportHistory};
use autorag_sdk::{Error, ErrorKind, Mode, Result, SyncRun, content_id, report, state};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

pub use self::plan::plan;
use self::{
    file::{Export, Tally},
    merge::FormerSenders,
};
use crate::config::Config;

const READ_PREFIX: &str = "file/";
/// The zone in which the stored messages were dated.
const ZONE_KEY: &str = "timezone";

/// A partition's data.
#[derive(Serialize, Deserialize)]
struct Job {
    /// The room's first name, with which the ids of its documents start.
    id: String,
    /// Each name that it goes by.
    names: Vec<String>,
    files: Vec<File>,
}

#[derive(Serialize, Deserialize)]
struct File {
    /// The entry of `exportPath` that it is in.
    root: String,
    path: String,
    version: String,
    size: u64,
    saved: Option<String>,
}

impl File {
    fn origin(&self) -> String {
        content_id([&self.path, &self.version])
    }
}

/// How reading a file went. It is reported for as long as it is there, without reading it again.
#[derive(Serialize, Deserialize)]
struct Outcome {
    version: String,
    tally: Tally,
}

pub fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
    let Job { id, names, files } = run.data()?;
    let (room, zone) = (run.partition().name.clone(), config.zone()?);
    let channel = Channel::new("chats", &id, &room).title(&room);
    let mut channel = names.iter().fold(channel, |channel, name| channel.former_scope(["chats", name]));
    channel.follow_renames(run)?;
    let mut history = ExportHistory::open(run, channel)?;
    if state::get::<String>(ZONE_KEY)?.as_ref() != Some(&config.timezone) {
        history.retime(run, |id, time| merge::time_in(&zone, id, time))?;
        state::set(ZONE_KEY, &config.timezone)?;
    }
    if run.mode() == Mode::Full && run.cursor::<bool>()?.is_none() {
        state::keys(READ_PREFIX).iter().for_each(|key| state::remove(key));
    }
    let (mut archives, mut former) = (BTreeMap::new(), FormerSenders::new());
    let mut bytes_done = 0;
    for file in &files {
        let key = format!("{READ_PREFIX}{}/{}", file.root, file.path);
        let mut outcome = state::get::<Outcome>(&key)?.filter(|outcome| outcome.version == file.version);
        if outcome.is_none() {
            history.note_origin(file.origin());
            match locate(&mut archives, file).and_then(|entry| read(run, &mut history, &mut former, &zone, &entry)) {
                Ok(None) => {}
                Ok(Some(tally)) => {
                    state::set(&key, outcome.insert(Outcome { version: file.version.clone(), tally }))?;
                }
                Err(error) => report::failed(&file.path, &error),
            }
        }
        let tally = outcome.map(|outcome| outcome.tally).unwrap_or_default();
        report::ignored("notice", tally.notices);
        if tally.undated > 0 {
            report::log(format_args!("{}: {} lines have no date that can be read", file.path, tally.undated));
            report::unread("bad-date", tally.undated);
        }
        bytes_done += file.size;
        report::progress(bytes_done, run.partition().size);
    }
    history.finish(run)
}

/// Merges a file into the history. There is no tally if the host has given up on the file, and counted it.
fn read(
    run: &mut SyncRun,
    history: &mut ExportHistory,
    former: &mut FormerSenders,
    zone: &TimeZone,
    entry: &Entry,
) -> Result<Option<Tally>> {
    let mut export = Export::open(entry, u64::MAX)?.ok_or_else(replaced)?;
    while let Some(day) = run.guard(&entry.path, || export.next_day()).transpose()? {
        if day.is_empty() {
            return Ok(Some(export.tally()));
        }
        merge::merge(history, former, zone, day)?;
        if history.is_full() {
            history.deliver(run)?;
            run.checkpoint(&true)?;
        }
    }
    Ok(None)
}

fn locate<'a>(archives: &mut BTreeMap<&'a str, Archive>, file: &'a File) -> Result<Entry> {
    let archive = match archives.entry(&file.root) {
        btree_map::Entry::Occupied(opened) => opened.into_mut(),
        btree_map::Entry::Vacant(slot) => slot.insert(open(&file.root)?),
    };
    // Another file under the same name may be another room's.
    archive.get(&file.path).filter(|entry| entry.version == file.version).cloned().ok_or_else(replaced)
}

fn replaced() -> Error {
    Error::new(ErrorKind::NotFound, "it changed during the refresh")
}

fn open(root: &str) -> Result<Archive> {
    Ok(Archive::open(root)?.expand(|_| true))
}
