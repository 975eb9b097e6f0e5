//! Reading a workspace from its exports. [`ExportHistory`] merges them, so only files that are new need to be read.

mod layout;
mod plan;

use std::collections::BTreeMap;

use autorag_archive::{Bookmarks, Entry};
use autorag_chat::ExportHistory;
use autorag_sdk::{Mode, Result, SyncRun, content_id, report, state};
use serde::{Deserialize, Serialize};

pub use self::plan::plan;
use crate::{
    channel::ChannelInfo,
    config::Config,
    message::{ParsedMessage, Skipped},
    names::PublishedNames,
};

const READ_KEY: &str = "read-files";

/// A partition's data.
#[derive(Serialize, Deserialize)]
struct Exported {
    info: ChannelInfo,
    /// Where its days are, the oldest export first. A channel that no export has any more has none.
    folders: Vec<Folder>,
}

#[derive(Serialize, Deserialize)]
struct Folder {
    days: Bookmarks,
    /// Changes with any of its files.
    version: String,
}

/// The folders and files that are merged since the last full sync began, by version, with what each left out.
type Read = BTreeMap<String, Skipped>;

pub fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
    let Exported { info, folders } = run.data()?;
    let mut names = PublishedNames::default();
    let channel = info.open(run, config.workspace_url.as_deref())?;
    let starts_over = run.mode() == Mode::Full && !crate::has_cursor(run)?;
    let mut read: Read = if starts_over { None } else { state::get(READ_KEY)? }.unwrap_or_default();
    let mut history = ExportHistory::open(run, channel)?;
    let (mut bytes_read, mut has_news) = (0, starts_over);
    for folder in folders {
        if let Some(skipped) = read.get(&folder.version) {
            skipped.report();
            continue;
        }
        let (mut skipped, mut is_whole) = (Skipped::default(), true);
        has_news = true;
        for day in folder.days.open()? {
            let version = day_version(&day);
            if !read.contains_key(&version) {
                history.note_origin(version.clone());
                read.extend(merge_day(run, &day, &mut names, &mut history)?.map(|it| (version.clone(), it)));
                bytes_read += day.size;
                report::progress(bytes_read, run.partition().size);
            }
            match read.get(&version) {
                Some(of_day) => skipped.add(*of_day),
                None => is_whole = false,
            }
            if history.is_full() {
                history.deliver(run)?;
                checkpoint(run, &read)?;
            }
        }
        skipped.report();
        if is_whole {
            read.insert(folder.version, skipped);
        }
    }
    history.finish(run)?;
    if has_news { checkpoint(run, &read) } else { Ok(()) }
}

fn day_version(day: &Entry) -> String {
    content_id([day.name(), &day.version])
}

fn checkpoint(run: &mut SyncRun, read: &Read) -> Result<()> {
    state::set(READ_KEY, read)?;
    run.checkpoint(&true)
}

/// Adds the messages of a day's file. Returns `None` if the file cannot be read, which has been counted.
fn merge_day(
    run: &SyncRun,
    day: &Entry,
    names: &mut PublishedNames,
    history: &mut ExportHistory,
) -> Result<Option<Skipped>> {
    let list = match run.guard(&day.path, || layout::read_list(day)) {
        Some(Ok(list)) => list,
        Some(Err(error)) => {
            report::failed(&day.path, &error);
            return Ok(None);
        }
        None => return Ok(None),
    };
    let (messages, unreadable) = ParsedMessage::read_all(run, list.iter().map(Box::as_ref), names);
    let notices = messages.iter().filter(|posted| posted.is_notice).count() as u64;
    for posted in messages.into_iter().filter(|posted| !posted.is_notice) {
        if let Some(root) = posted.answers() {
            history.join_thread(&root.to_string(), root.time())?;
        }
        let thread = posted.answers().or(posted.has_replies().then_some(posted.ts));
        let mut message = posted.message;
        message.thread = thread.map(|root| root.to_string());
        history.add([message])?;
    }
    Ok(Some(Skipped { notices, unreadable }))
}
