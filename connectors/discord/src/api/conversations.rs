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

impl Anchor {
    fn at(midnight: Timestamp) -> Self {
        Self { id: Snowflake::first_at(midnight), time: Some(midnight) }
    }

    fn onward(self) -> TimeRange {
        TimeRange { start: self.time, end: None }
    }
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

/// Which of the cursor's anchors a reading starts at and moves.
#[derive(Clone, Copy, PartialEq)]
enum Track {
    Main,
    /// The latest messages, while the main track is behind.
    Ahead,
}

impl Reader<'_> {
    /// Reads from the cursor's anchor on, and returns whether it came to the end.
    pub(super) fn read_conversations(&mut self) -> Result<bool> {
        let start = self.cursor.listing.unwrap_or(self.cursor.from);
        if self.cursor.listing.replace(start).is_none() {
            self.run.begin_listing(start.onward());
        }
        if !self.read_pages(Track::Main, start)? {
            return Ok(false);
        }
        self.end_listing(start, None);
        self.cursor.listing = None;
        self.cursor.has_all_messages = true;
        self.cursor.recent = None;
        Ok(true)
    }

    /// Reads the latest messages ahead of the pass. In a first sync they begin with the last message's day.
    pub(super) fn read_ahead(&mut self) -> Result<()> {
        let last_day = self.job.channel.last_message_id.map(|last| Anchor::at(day_start(last.time())));
        let Some(start) = self.cursor.recent.or(last_day) else { return Ok(()) };
        self.cursor.recent = Some(start);
        // Only one listing can be open, so that of the pass ends as far as it has come.
        if let Some(listing) = self.cursor.listing.take() {
            self.end_listing(listing, Some(self.cursor.from));
        }
        self.run.begin_listing(start.onward());
        if self.read_pages(Track::Ahead, start)? {
            self.end_listing(start, None);
        }
        Ok(())
    }

    /// Sweeps the conversations between two anchors that were not read. Threads go only when Discord says that they are
    /// deleted.
    fn end_listing(&mut self, start: Anchor, end: Option<Anchor>) {
        let was_read = |first: Snowflake| first >= start.id && end.is_none_or(|end| first < end.id);
        let stored = self.run.stored(start.onward()).into_iter().map(|item| item.id);
        self.run.keep(stored.filter(|id| !first_message(id).is_some_and(was_read)));
        self.delivery.ledger.keep_foreign(self.run, start.onward());
        self.run.end_listing();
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

    /// Returns whether it came to the end. `listing` is where the open listing began.
    fn read_pages(&mut self, track: Track, listing: Anchor) -> Result<bool> {
        let seen = self.run.stored(listing.onward()).iter().filter_map(|item| first_message(&item.id)).max();
        if !self.has_messages(seen) {
            return Ok(true);
        }
        let from = if track == Track::Main { self.cursor.from } else { listing };
        let mut pages = Pages::new(self.client, &self.job.channel, from.id, seen);
        let mut tail = Tail::default();
        // The last conversation so far, which the next page may continue.
        let mut unfinished: Vec<Message> = Vec::new();
        let (mut pages_read, mut messages_read) = (0, 0);
        while let Some(page) = pages.next(self.run, &self.server)? {
            pages_read += 1;
            messages_read += page.messages.len() as u64;
            report::progress(messages_read, None);
            self.run.keep(page.unreadable.iter().map(|id| format!("{}-{id}", self.job.place.id)));
            if track == Track::Main {
                self.cursor.counted = page.count_skipped(self.cursor.counted, &mut self.cursor.skipped);
            }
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
            match track {
                Track::Main => self.cursor.from = anchor,
                Track::Ahead => self.cursor.recent = Some(anchor),
            }
            self.checkpoint()?;
            if pages.ended() {
                break;
            }
            if self.config.max_pages.is_some_and(|limit| pages_read >= limit.get()) {
                report::unread("max-pages", (track == Track::Main).into());
                return Ok(false);
            }
            if track == Track::Main && self.is_behind() {
                self.may_pause = true;
                if self.must_pause() {
                    return Ok(false);
                }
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
