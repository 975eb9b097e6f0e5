//! The messages of the channel itself, delivered as conversations while they are read.

use std::collections::VecDeque;

use autorag_chat::{Message, day_start};
use autorag_sdk::{Result, TimeRange, Timestamp, report};
use serde::{Deserialize, Serialize};

use super::{
    Reader,
    model::{FORUM, MEDIA, STAGE, VOICE},
    pages::Pages,
};
use crate::snowflake::Snowflake;

/// A message that no earlier conversation runs into, so that reading from it gives the same documents as reading all.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Anchor {
    id: Snowflake,
    /// There is none at the start of the channel.
    time: Option<Timestamp>,
}

/// The latest messages, and which of them are anchors.
#[derive(Default)]
struct Tail(VecDeque<(Anchor, bool)>);

impl Tail {
    /// The first message of a day is an anchor too, which keeps the tail short in a channel of notices.
    fn push(&mut self, id: Snowflake, time: Timestamp) {
        let opens_a_day = self.0.back().is_none_or(|(last, _)| last.time.map(day_start) != Some(day_start(time)));
        self.0.push_back((Anchor { id, time: Some(time) }, opens_a_day));
    }

    fn mark(&mut self, id: Snowflake) {
        if let Ok(index) = self.0.binary_search_by_key(&id, |(message, _)| message.id) {
            self.0[index].1 = true;
        }
    }

    /// Drops everything before the last anchor that leaves `length` messages. Returns that anchor if anything was
    /// dropped.
    fn shorten(&mut self, length: usize) -> Option<Anchor> {
        let last = self.0.len().checked_sub(length.max(1))?;
        let index = (1..=last).rev().find(|index| self.0[*index].1)?;
        self.0.drain(..index);
        self.0.front().map(|(anchor, _)| *anchor)
    }
}

impl Reader<'_> {
    /// Reads from the cursor's anchor on, and returns whether it came to the end.
    pub(super) fn read_conversations(&mut self) -> Result<bool> {
        let start = self.cursor.listing.unwrap_or(self.cursor.from);
        let range = TimeRange { start: start.time, end: None };
        if self.cursor.listing.replace(start).is_none() {
            self.run.begin_listing(range);
        }
        let mut ids: Vec<String> = self.run.stored(range).into_iter().map(|item| item.id).collect();
        let seen = ids.iter().filter_map(|id| first_message(id)).max();
        if self.has_messages(seen) && !self.read_pages(seen)? {
            report::unread("max-pages", 1);
            return Ok(false);
        }
        // Threads go only when Discord says that they are deleted.
        ids.retain(|id| first_message(id).is_none_or(|first| first < start.id));
        self.run.keep(ids);
        self.delivery.ledger.keep_foreign(self.run, range);
        self.run.end_listing();
        self.cursor.listing = None;
        Ok(true)
    }

    fn has_messages(&self, seen: Option<Snowflake>) -> bool {
        match self.job.channel.kind {
            _ if self.job.place.private_threads => false,
            FORUM | MEDIA => false,
            // Most voice channels have no messages, and refuse a bot without the Connect permission.
            VOICE | STAGE => self.job.channel.last_message_id.or(seen).is_some(),
            _ => true,
        }
    }

    fn read_pages(&mut self, seen: Option<Snowflake>) -> Result<bool> {
        let mut pages = Pages::new(self.client, &self.job.channel, self.cursor.from.id, seen);
        let mut tail = Tail::default();
        // The last conversation so far, which the next page may continue.
        let mut unfinished: Vec<Message> = Vec::new();
        let (mut pages_read, mut messages_read) = (0, 0);
        while let Some(page) = pages.next(self.run, &self.server)? {
            pages_read += 1;
            messages_read += page.messages.len() as u64;
            report::progress(messages_read, None);
            self.run.keep(page.unreadable.iter().map(|id| format!("{}-{id}", self.job.place.id)));
            self.cursor.counted = page.count_skipped(self.cursor.counted, &mut self.cursor.skipped);
            for read in page.messages {
                tail.push(read.id, read.time);
                unfinished.extend(read.message);
            }
            let mut drafts = self.delivery.ledger.conversations(self.run, unfinished.clone())?;
            let starts: Vec<Snowflake> = drafts.iter().filter_map(|it| first_message(&it.document.id)).collect();
            starts.iter().for_each(|start| tail.mark(*start));
            let anchor = tail.shorten(self.config.recent_messages);
            // A conversation that starts before the anchor has ended, and must not wait behind the checkpoint.
            let open = starts.last().copied().filter(|last| anchor.is_none_or(|anchor| *last >= anchor.id));
            drafts.retain(|draft| first_message(&draft.document.id) != open);
            unfinished.retain(|message| open.is_some() && message.id.parse().ok() >= open);
            self.delivery.put_changed(self.run, drafts)?;

            let Some(anchor) = anchor else { continue };
            self.cursor.from = anchor;
            self.checkpoint()?;
            if !pages.ended() && self.config.max_pages.is_some_and(|limit| pages_read >= limit.get()) {
                return Ok(false);
            }
        }
        let drafts = self.delivery.ledger.conversations(self.run, unfinished)?;
        self.delivery.put_changed(self.run, drafts)?;
        Ok(true)
    }
}

/// The first message of the conversation with this document id. A thread's id gives `None`.
fn first_message(document: &str) -> Option<Snowflake> {
    document.split_once('-')?.1.parse().ok()
}
