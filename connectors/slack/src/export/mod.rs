//! Reading a workspace from its exports. [`ExportHistory`] merges them, so only files that are new need to be read.

mod layout;
mod plan;

use std::collections::BTreeSet;

use autorag_archive::{Bookmarks, Entry};
use autorag_chat::ExportHistory;
use autorag_sdk::{Mode, Result, SyncRun, content_id, report, state};
use serde::{Deserialize, Serialize};

pub use self::plan::plan;
use crate::{channel::ChannelInfo, message::Posted, names::Directory};

const READ_KEY: &str = "files";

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

/// The versions of the folders and files that are merged, without a fault, since the last full sync began.
type Read = BTreeSet<String>;

pub fn sync(run: &mut SyncRun) -> Result<()> {
    let Exported { info, folders } = run.data()?;
    let mut directory: Directory = run.shared()?;
    let channel = info.open(run, &directory)?;
    let starts_over = run.mode() == Mode::Full && run.cursor::<bool>()?.is_none();
    let mut read: Read = if starts_over { None } else { state::get(READ_KEY)? }.unwrap_or_default();
    let mut history = ExportHistory::new(&channel);
    let mut bytes_read = 0;
    for folder in folders {
        if read.contains(&folder.version) {
            continue;
        }
        let mut is_whole = true;
        for day in folder.days.open()? {
            let version = content_id([day.name(), &day.version]);
            if read.contains(&version) {
                continue;
            }
            if merge_day(run, &day, &mut directory, &mut history)? {
                read.insert(version);
            } else {
                is_whole = false;
            }
            bytes_read += day.size;
            report::progress(bytes_read, run.partition().size);
            if history.is_full() {
                history.deliver(run)?;
                checkpoint(run, &read)?;
            }
        }
        read.extend(is_whole.then_some(folder.version));
    }
    history.finish(run)?;
    if starts_over || bytes_read > 0 { checkpoint(run, &read) } else { Ok(()) }
}

fn checkpoint(run: &mut SyncRun, read: &Read) -> Result<()> {
    state::set(READ_KEY, read)?;
    run.checkpoint(&true)
}

/// Adds the messages of a day's file, and says whether all of them could be read.
fn merge_day(run: &SyncRun, day: &Entry, directory: &mut Directory, history: &mut ExportHistory) -> Result<bool> {
    let list = match run.guard(&day.path, || layout::read_list(day)) {
        Some(Ok(list)) => list,
        Some(Err(error)) => {
            report::failed(&day.path, &error);
            return Ok(false);
        }
        None => return Ok(false),
    };
    let (messages, unreadable) = Posted::read_all(run, list.iter().map(Box::as_ref), directory);
    report::unread("unreadable-message", unreadable);
    report::ignored("notice", messages.iter().filter(|posted| posted.is_notice).count() as u64);
    for posted in messages.into_iter().filter(|posted| !posted.is_notice) {
        if let Some(root) = posted.answers() {
            history.join_thread(&root.to_string(), root.time())?;
        }
        let thread = posted.answers().or(posted.has_replies().then_some(posted.ts));
        let mut message = posted.message;
        message.thread = thread.map(|root| root.to_string());
        history.add([message])?;
    }
    Ok(unreadable == 0)
}
