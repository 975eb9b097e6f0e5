//! One chat's sync.

use autorag_archive::Entry;
use autorag_chat::{Channel, ExportHistory};
use autorag_sdk::{Mode, Result, SyncRun, report, state};
use serde::{Deserialize, Serialize};

use crate::File;

const READ_PREFIX: &str = "file/";

/// A partition's data. `T` is what the connector has noted of each file.
#[derive(Serialize, Deserialize)]
pub struct Chat<T> {
    /// The same in every refresh. The ids of its documents start with it.
    pub id: String,
    /// Its present name.
    pub name: String,
    /// All its names and ids, which the config and denials are matched against.
    pub names: Vec<String>,
    /// From the oldest export to the newest, since the one that is read last names the senders.
    pub files: Vec<(File, T)>,
}

/// What a file holds beside the messages that are indexed.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SkipCounts {
    /// Lines written by the app itself, counted as `notice`.
    pub notices: u64,
    /// Messages without words, such as a photo, which count as `no-text`.
    pub wordless: u64,
    /// Lines and messages without a readable date, which count as `bad-date`.
    pub undated: u64,
    /// Messages in an unknown form, which count as `bad-message`.
    pub malformed: u64,
}

/// The result of reading a file. It is reported while the file exists, without reading it again.
#[derive(Serialize, Deserialize)]
struct Outcome {
    version: String,
    tally: SkipCounts,
}

impl<T> Chat<T> {
    /// Its history, with the scopes `chats/<name>` and `chats/<id>`.
    pub fn open(&self, run: &mut SyncRun) -> Result<ExportHistory> {
        let channel = Channel::new("chats", &self.id, &self.name).title(&self.name);
        let mut channel = self.names.iter().fold(channel, |channel, name| channel.former_scope(["chats", name]));
        channel.follow_renames(run)?;
        ExportHistory::open(run, channel)
    }

    /// Calls `read` to add each new or changed file to the history, then ends the sync. `read` checkpoints with the
    /// cursor `true`. It returns no counts if the host has skipped the file and counted it already.
    pub fn read_changed(
        &self,
        run: &mut SyncRun,
        mut history: ExportHistory,
        mut read: impl FnMut(&mut SyncRun, &mut ExportHistory, &Entry, &T) -> Result<Option<SkipCounts>>,
    ) -> Result<()> {
        if run.mode() == Mode::Full && run.cursor::<bool>()?.is_none() {
            state::keys(READ_PREFIX).iter().for_each(|key| state::remove(key));
        }
        let mut bytes_done = 0;
        for (file, notes) in &self.files {
            let key = format!("{READ_PREFIX}{}/{}", file.root, file.path);
            let mut outcome = state::get::<Outcome>(&key)?.filter(|outcome| outcome.version == file.version);
            if outcome.is_none() {
                history.note_origin(file.origin());
                match file.entry().and_then(|entry| read(run, &mut history, &entry, notes)) {
                    Ok(None) => {}
                    Ok(Some(tally)) => {
                        state::set(&key, outcome.insert(Outcome { version: file.version.clone(), tally }))?;
                    }
                    Err(error) => report::failed(&file.path, &error),
                }
            }
            outcome.map(|outcome| outcome.tally).unwrap_or_default().report(&file.path);
            bytes_done += file.size;
            report::progress(bytes_done, run.partition().size);
        }
        history.finish(run)
    }
}

impl SkipCounts {
    fn report(self, path: &str) {
        report::ignored("notice", self.notices);
        report::ignored("no-text", self.wordless);
        for (reason, count, lack) in [("bad-date", self.undated, "date"), ("bad-message", self.malformed, "form")] {
            if count > 0 {
                report::log(format_args!("{path}: {count} messages have no {lack} that can be read"));
                report::unread(reason, count);
            }
        }
    }
}
