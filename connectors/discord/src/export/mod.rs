//! Reads the JSON exports of DiscordChatExporter. They merge by message id, and none takes a message away.

mod file;
mod plan;
mod scan;

use std::collections::BTreeMap;

use autorag_archive::{Archive, Bookmarks, Entry};
use autorag_chat::ExportHistory;
use autorag_sdk::{Error, ErrorKind, Mode, Result, SyncRun, report, state};
use serde::{Deserialize, Serialize};

use self::file::Header;
pub use self::plan::plan;
use crate::{markup::Names, place::Place, tally::Tally};

const READ_PREFIX: &str = "file/";

/// What one partition needs to know.
#[derive(Serialize, Deserialize)]
struct Job {
    place: Place,
    /// From the oldest export to the newest.
    files: Vec<File>,
}

#[derive(Serialize, Deserialize)]
struct File {
    /// The entry of `exportPath` that it is in.
    root: String,
    path: String,
    version: String,
    size: u64,
    header: Header,
    bookmark: Bookmarks,
}

/// How reading a file went. Its faults are reported for as long as it is there, without reading it again.
#[derive(Default, Serialize, Deserialize)]
struct Outcome {
    version: String,
    tally: Tally,
    damage: Option<String>,
}

pub fn sync(run: &mut SyncRun) -> Result<()> {
    let job: Job = run.data()?;
    let channel = job.place.open(run)?;
    if run.mode() == Mode::Full && run.cursor::<bool>()?.is_none() {
        state::keys(READ_PREFIX).iter().for_each(|key| state::remove(key));
    }
    let threads = job.files.iter().filter_map(|file| file.header.thread.as_ref());
    let subjects: BTreeMap<_, _> = threads.map(|thread| (thread.id, &thread.name)).collect();
    let mut history = ExportHistory::new(&channel);
    let mut bytes_done = 0;
    for file in &job.files {
        let key = format!("{READ_PREFIX}{}/{}", file.root, file.path);
        if let Some(outcome) = state::get::<Outcome>(&key)?.filter(|outcome| outcome.version == file.version) {
            outcome.report_faults(&file.path);
            continue;
        }
        if let Some(thread) = &file.header.thread {
            history.name_thread(&thread.id.to_string(), subjects[&thread.id])?;
        }
        match locate(file).and_then(|entry| read(run, &mut history, file, &entry)) {
            Ok(outcome) => {
                outcome.tally.report_ignored();
                outcome.report_faults(&file.path);
                state::set(&key, &outcome)?;
            }
            Err(error) => report::failed(&file.path, &error),
        }
        bytes_done += file.size;
        report::progress(bytes_done, run.partition().size);
    }
    history.finish(run)
}

fn read(run: &mut SyncRun, history: &mut ExportHistory, file: &File, entry: &Entry) -> Result<Outcome> {
    let mut outcome = Outcome { version: file.version.clone(), ..Outcome::default() };
    let thread = file.header.thread.as_ref().map(|thread| thread.id.to_string());
    // The exporter has put names in place of ids, unless it was told not to.
    let names = Names::default();
    let mut messages = file::messages(entry)?;
    for number in 1u64.. {
        let json = match messages.element() {
            Ok(Some(json)) => String::from_utf8_lossy(json),
            Ok(None) => break,
            Err(error) if error.reason.as_deref() == Some("bad-export") => {
                outcome.damage = Some(format!("message {number}: {error}"));
                break;
            }
            Err(error) => return Err(error),
        };
        let read = outcome.tally.read(run, &format!("{}, message {number}", file.path), &json, &names);
        let Some(mut message) = read.and_then(|read| read.message) else { continue };
        message.thread.clone_from(&thread);
        history.add([message])?;
        if history.is_full() {
            history.deliver(run)?;
            run.checkpoint(&true)?;
        }
    }
    Ok(outcome)
}

impl Outcome {
    fn report_faults(&self, path: &str) {
        report::unread("bad-message", self.tally.unreadable);
        if self.tally.looks_withheld() {
            report::log(format_args!("{path}: most messages are empty"));
            report::unread("empty-export", self.tally.blank);
        }
        if let Some(damage) = &self.damage {
            report::failed(path, &scan::damaged(damage));
        }
    }
}

fn locate(file: &File) -> Result<Entry> {
    // Another file under the same name may be another channel's.
    match file.bookmark.clone().open()?.pop() {
        Some(entry) if file::header(&entry)?.as_ref() == Some(&file.header) => Ok(entry),
        _ => Err(Error::new(ErrorKind::NotFound, "it changed during the refresh")),
    }
}

fn open(root: &str) -> Result<Archive> {
    Ok(Archive::open(root)?.expand(|zip| !is_media(zip)))
}

/// With `--media` the exporter saves attachments, which may be JSON or ZIP files, in `<export>_Files`.
fn is_media(entry: &Entry) -> bool {
    entry.folders().any(|folder| folder.ends_with("_Files"))
}
