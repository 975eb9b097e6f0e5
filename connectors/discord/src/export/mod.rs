//! Reads the JSON exports of DiscordChatExporter and Discord's data packages.
//!
//! They merge by message id, and none takes a message away.

mod file;
mod package;
mod plan;

use autorag_archive::{Archive, Bookmarks, Entry, scan};
use autorag_chat::ExportHistory;
use autorag_sdk::{Error, ErrorKind, Mode, Result, SyncRun, content_id, report, state};
use serde::{Deserialize, Serialize};

use self::file::Header;
pub use self::plan::plan;
use crate::{markup::Names, partition::ChannelPartition, skip_counts::SkipCounts};

const READ_PREFIX: &str = "read/";

/// What one partition needs to know.
#[derive(Serialize, Deserialize)]
struct Job {
    place: ChannelPartition,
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

impl File {
    /// A file's name has its thread's subject, so the state knows it by a hash.
    fn key(&self) -> String {
        format!("{READ_PREFIX}{}", content_id([&self.root, &self.path]))
    }

    fn origin(&self) -> String {
        content_id([&self.path, &self.version])
    }
}

/// The result of reading a file. It is reported while the file exists, without reading it again.
#[derive(Default, Serialize, Deserialize)]
struct Outcome {
    version: String,
    tally: SkipCounts,
    damage: Option<String>,
}

pub fn sync(run: &mut SyncRun) -> Result<()> {
    let job: Job = run.data()?;
    let channel = job.place.open(run)?;
    if run.mode() == Mode::Full && run.cursor::<Option<bool>>()?.flatten().is_none() {
        state::keys(READ_PREFIX).iter().for_each(|key| state::remove(key));
    }
    let mut history = ExportHistory::open(run, channel)?;
    let mut bytes_done = 0;
    for file in &job.files {
        let key = file.key();
        if let Some(outcome) = state::get::<Outcome>(&key)?.filter(|outcome| outcome.version == file.version) {
            outcome.report(&file.path);
            continue;
        }
        match read(run, &mut history, file) {
            Ok(outcome) => {
                outcome.report(&file.path);
                state::set(&key, &outcome)?;
            }
            Err(error) => report::failed(&file.path, &error),
        }
        bytes_done += file.size;
        report::progress(bytes_done, run.partition().size);
    }
    history.finish(run)
}

fn read(run: &mut SyncRun, history: &mut ExportHistory, file: &File) -> Result<Outcome> {
    let (entry, header) = locate(file)?;
    history.note_origin(file.origin());
    if let Some(thread) = &header.thread {
        let name = if header.owner.is_some() { &header.channel_name } else { &thread.name };
        history.name_thread(&thread.id.to_string(), name, header.exported)?;
    }
    let mut outcome = Outcome { version: file.version.clone(), ..Outcome::default() };
    let thread = file.header.thread.as_ref().map(|thread| thread.id.to_string());
    // The exporter has put names in place of ids, unless it was told not to.
    let names = Names::default();
    let messages = header.owner.map_or_else(|| file::messages(&entry), |owner| package::messages(&entry, owner))?;
    for (number, json) in (1u64..).zip(messages) {
        let json = match json {
            Ok(json) => json,
            Err(error) if error.reason.as_deref() == Some(scan::BAD_EXPORT) => {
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
    fn report(&self, path: &str) {
        self.tally.report_ignored();
        if self.tally.looks_withheld() {
            report::log(format_args!("{path}: most messages are empty"));
            report::unread("empty-export", self.tally.blank);
        }
        if let Some(damage) = &self.damage {
            report::failed(path, &scan::damaged(damage));
        }
    }
}

/// The file, and its header with the thread's name.
fn locate(file: &File) -> Result<(Entry, Header)> {
    let replaced = || Error::new(ErrorKind::NotFound, "it changed during the refresh");
    let entry = file.bookmark.clone().open()?.pop().ok_or_else(replaced)?;
    if file.header.owner.is_some() {
        return if entry.is_current() { Ok((entry, file.header.clone())) } else { Err(replaced()) };
    }
    // Another file under the same name may be another channel's.
    let header = file::header(&entry)?.filter(|header| *header == file.header).ok_or_else(replaced)?;
    Ok((entry, header))
}

fn open(root: &str) -> Result<Archive> {
    Ok(Archive::open(root)?.expand(|zip| !is_media(zip)))
}

/// With `--media` the exporter saves attachments, which may be JSON or ZIP files, in `<export>_Files`.
fn is_media(entry: &Entry) -> bool {
    entry.folders().any(|folder| folder.ends_with("_Files"))
}
