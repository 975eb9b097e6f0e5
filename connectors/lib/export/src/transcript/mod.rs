//! Text exports, in which chats and messages have no ids and times are in the device's zone. Exports of one room are
//! merged, and merging never removes a message.

mod merge;
mod rooms;
mod sample;

use std::collections::BTreeMap;

use autorag_archive::Entry;
use autorag_sdk::{Plan, Result, SyncRun, content_id, state};
use jiff::civil::DateTime;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use self::{merge::Merger, rooms::Rooms};
pub use self::{
    rooms::{Title, without_number},
    sample::Sample,
};
use crate::{Chat, Search, Selection, SkipCounts, find, zone_named};

/// The zone in which the stored messages were dated.
const ZONE_KEY: &str = "timezone";

/// One file, as a stream of days.
pub trait Transcript {
    /// Placeholders that the app writes for a sender's name. A real name always replaces them.
    const PLACEHOLDER_NAMES: &[&str] = &[];

    /// The messages up to the next change of date. There are none at the end of the file.
    fn next_day(&mut self) -> Result<Vec<TranscriptMessage>>;

    /// What it has left out so far.
    fn tally(&self) -> SkipCounts;
}

/// A message of a transcript.
pub struct TranscriptMessage {
    /// The time on the exporting device's clock.
    pub time: DateTime,
    /// The name that the device had for the sender.
    pub sender: String,
    /// What is indexed.
    pub text: String,
    /// The [`fingerprint`] of that part of the text which every export has.
    pub fingerprint: String,
    /// Whether other exports may have it with other words.
    pub is_edited: bool,
}

const FINGERPRINT_DIGITS: usize = 12;

/// A hash of a message's words, the same on every device.
pub fn fingerprint(text: &str) -> String {
    let mut id = content_id([text.nfc().filter(|character| !character.is_whitespace()).collect::<String>()]);
    id.truncate(FINGERPRINT_DIGITS);
    id
}

/// What the plan remembers of a file.
#[derive(Clone, Serialize, Deserialize)]
struct KnownFile {
    room: String,
    saved: Option<String>,
}

/// Finds the exports and groups them by room. `identify` is as in [`find`].
pub fn plan(
    search: &Search,
    selection: &Selection,
    known: &[String],
    identify: impl Fn(&str, &Entry) -> Result<Option<(Title, Sample)>>,
) -> Result<Plan> {
    let mut rooms = Rooms::load()?;
    let mut files = find(search, |root, entry| {
        let Some((title, sample)) = identify(root, entry)? else { return Ok(None) };
        Ok(Some(KnownFile { saved: title.saved.clone(), room: rooms.add(title, sample) }))
    })?;
    rooms.save()?;
    files.sort_by(|(_, left), (_, right)| left.saved.cmp(&right.saved));
    let mut by_room: BTreeMap<String, Vec<_>> = BTreeMap::new();
    for (file, KnownFile { room, .. }) in files {
        by_room.entry(room).or_default().push((file, ()));
    }

    // An entry with a member count that no export has had, such as `가족 4`, means the group of that name.
    let is_no_name = |entry: &&String| rooms.by_id.values().all(|room| !room.names.contains(*entry));
    let counted: Vec<&String> = selection.entries().filter(is_no_name).collect();
    let mut chats = Vec::new();
    for (id, room) in &rooms.by_id {
        let is_its_own = |entry: &&String| room.has_count == Some(true) && without_number(entry) == Some(&room.name);
        let names = room.names.iter().chain([id]).chain(counted.iter().copied().filter(is_its_own)).cloned().collect();
        let files = by_room.remove(id).unwrap_or_default();
        chats.push(Chat { id: id.clone(), name: room.name.clone(), names, files });
    }
    selection.plan(chats, known)
}

/// The `timezone` of this partition's last sync.
pub fn last_timezone() -> Result<Option<String>> {
    state::get(ZONE_KEY)
}

/// Syncs one room of the [`plan`]. Another `timezone` than last time moves all its stored messages.
pub fn sync<T: Transcript>(run: &mut SyncRun, timezone: &str, open: impl Fn(&Entry) -> Result<T>) -> Result<()> {
    let (chat, zone): (Chat<()>, _) = (run.data()?, zone_named(timezone)?);
    let mut history = chat.open(run)?;
    if last_timezone()?.as_deref() != Some(timezone) {
        history.retime(run, |id, time| merge::time_in(&zone, id, time))?;
        state::set(ZONE_KEY, &timezone)?;
    }
    let mut merger = Merger::new(zone, T::PLACEHOLDER_NAMES);
    chat.read_changed(run, history, |run, history, entry, ()| {
        let Some(mut transcript) = run.guard(&entry.path, || open(entry)).transpose()? else { return Ok(None) };
        while let Some(day) = run.guard(&entry.path, || transcript.next_day()).transpose()? {
            if day.is_empty() {
                return Ok(Some(transcript.tally()));
            }
            merger.merge(history, day)?;
            if history.is_full() {
                history.deliver(run)?;
                run.checkpoint(&true)?;
            }
        }
        Ok(None)
    })
}
