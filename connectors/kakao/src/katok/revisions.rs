//! Which rooms have changed. Listing one costs katok a scan of the whole archive for each of its chunks.

use std::collections::BTreeMap;

use autorag_sdk::{Result, state};
use serde::{Deserialize, Serialize};

use super::cli::SyncReport;

const KEY: &str = "katok-revisions";

/// Each of our runs of `katok sync` has a number. A room's revision is that of the last one that may have changed it.
#[derive(Default, Serialize, Deserialize)]
pub struct Revisions {
    latest: u64,
    of_all: u64,
    by_room: BTreeMap<String, u64>,
    messages: Option<u64>,
    chunks: Option<u64>,
}

impl Revisions {
    pub fn after(report: SyncReport) -> Result<Self> {
        let mut revisions: Self = state::get(KEY)?.unwrap_or_default();
        revisions.latest += 1;
        // katok names a change only to the run that makes it. A run by anyone else shows in the totals.
        let messages_before = report.total_messages.and_then(|total| total.checked_sub(report.inserted_messages));
        let has_missed_none = messages_before.is_some() && messages_before == revisions.messages;
        let is_rechunked =
            report.touched_chats.as_ref().is_some_and(Vec::is_empty) && report.chunks != revisions.chunks;
        match report.touched_chats.filter(|_| has_missed_none && !is_rechunked) {
            Some(touched) => revisions.by_room.extend(touched.into_iter().map(|chat| (chat.chat_id, revisions.latest))),
            None => revisions.of_all = revisions.latest,
        }
        revisions.messages = report.total_messages;
        revisions.chunks = report.chunks;
        state::set(KEY, &revisions)?;
        Ok(revisions)
    }

    pub fn of(&self, room: &str) -> u64 {
        self.by_room.get(room).map_or(self.of_all, |own| self.of_all.max(*own))
    }
}
