//! One walk back through a channel's history.

use autorag_chat::{Message, day_end, day_start};
use autorag_sdk::{Result, TimeRange, Timestamp, content_id, report, retention};
use serde::{Deserialize, Serialize};

use super::{ChannelSync, history::History};
use crate::{message::ParsedMessage, ts::Ts};

/// Where a pass stands. It holds times, never Slack's cursors, which expire.
#[derive(Default, Serialize, Deserialize)]
pub struct Pass {
    /// It ends once this message's day is read whole. Without one it goes to the start of the channel.
    floor: Option<Ts>,
    /// Whether even threads that look unchanged are read, for edited replies.
    pub rereads_threads: bool,
    /// The channel's newest message in the syncs before this pass.
    known_until: Option<Ts>,
    pub newest: Option<Ts>,
    pub oldest: Option<Ts>,
    /// What is left out from here on has been counted.
    counted_from: Option<Ts>,
    /// Everything from here on is delivered.
    pub delivered_from: Option<Timestamp>,
    /// What is read and not delivered, because its day may have more. No purge would reach it in the state, so a pass
    /// that resumes reads that day again.
    #[serde(skip)]
    pub held: Vec<ParsedMessage>,
    pub window: Window,
    is_limited: bool,
    unreadable: u64,
    pub read: u64,
    /// The last estimate for a backfill.
    #[serde(default)]
    pub seconds_left: u64,
}

/// The newest pages, which every sync reads.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Window {
    pages: u32,
    fingerprint: String,
    is_closed: bool,
    #[serde(skip)]
    pub is_outdated: bool,
}

impl Pass {
    pub fn over_everything(rereads_threads: bool, known_until: Option<Ts>) -> Self {
        Self { rereads_threads, known_until, ..Self::default() }
    }

    pub fn reads_everything(&self) -> bool {
        self.floor.is_none()
    }

    /// What a checkpoint saves of it.
    pub fn without_held(&self) -> Self {
        Self { oldest: self.delivered_from.map(Ts::at), held: Vec::new(), window: self.window.clone(), ..*self }
    }
}

impl ChannelSync<'_> {
    pub(super) fn resume_pass(&mut self, mut pass: Pass) -> Result<()> {
        let mut history = History::new(self.config.base_url(), &self.info.id);
        let is_last = self.read_page(&mut history, &mut pass)?;
        self.finish_pass(history, pass, is_last)
    }

    /// Reads the recent window and stops there if it is unchanged, which bounds the cost of a refresh with no changes.
    pub(super) fn read_recent(&mut self) -> Result<()> {
        let mut history = History::new(self.config.base_url(), &self.info.id);
        let mut pass = Pass { floor: self.progress.newest, ..Pass::default() };
        let mut is_last = false;
        while !pass.window.is_closed {
            is_last = self.read_page(&mut history, &mut pass)?;
        }
        if pass.unreadable == 0 && self.progress.window.as_ref() == Some(&pass.window.fingerprint) {
            return Ok(());
        }
        pass.floor = pass.floor.min(pass.oldest);
        self.finish_pass(history, pass, is_last)
    }

    fn finish_pass(&mut self, mut history: History, mut pass: Pass, mut is_last: bool) -> Result<()> {
        while !is_last {
            if let Some(whole_from) = pass.oldest.map(|oldest| day_end(oldest.time())) {
                self.deliver(&mut pass, Some(whole_from).max(self.backfilled_from))?;
                if Some(whole_from) <= pass.floor.map(Ts::time).max(self.backfilled_from) {
                    return self.end_pass(pass);
                }
                self.progress.unfinished = Some(pass.without_held());
                self.checkpoint()?;
            }
            is_last = self.read_page(&mut history, &mut pass)?;
        }
        match self.backfilled_from.filter(|from| pass.oldest.is_some_and(|oldest| oldest.time() < *from)) {
            Some(from) => self.deliver(&mut pass, Some(from))?,
            None => self.deliver_oldest(&mut pass)?,
        }
        self.end_pass(pass)
    }

    pub(super) fn end_pass(&mut self, pass: Pass) -> Result<()> {
        self.progress.newest = self.progress.newest.max(pass.newest);
        let is_whole = pass.unreadable == 0 && !self.progress.threads.has_failed_since(pass.oldest);
        if !pass.window.is_outdated || !is_whole {
            self.progress.window = is_whole.then_some(pass.window.fingerprint);
        }
        self.progress.skipped.unreadable = self.progress.skipped.unreadable.max(pass.unreadable);
        self.progress.unfinished = None;
        self.checkpoint()
    }

    /// Adds a page to what the pass holds, and returns whether it was the last.
    pub(super) fn read_page(&mut self, history: &mut History, pass: &mut Pass) -> Result<bool> {
        let page = history.next(pass.oldest)?;
        let (mut messages, unreadable) =
            ParsedMessage::read_all(self.run, page.messages.iter().map(Box::as_ref), &mut self.people);
        messages.retain(|posted| pass.oldest.is_none_or(|oldest| posted.ts < oldest));
        pass.newest = pass.newest.or(messages.iter().map(|posted| posted.ts).max());
        pass.oldest = messages.iter().map(|posted| posted.ts).min().or(pass.oldest);
        pass.is_limited |= page.is_limited;
        let counted_from = pass.counted_from;
        let is_uncounted = |ts: Option<Ts>| counted_from.is_none() || ts < counted_from;
        if messages.is_empty() || is_uncounted(pass.oldest) {
            pass.unreadable += unreadable;
        }
        pass.counted_from = counted_from.into_iter().chain(pass.oldest).min();
        pass.read += messages.len() as u64;
        report::progress(pass.read, None);

        let window = &mut pass.window;
        if !window.is_closed && !messages.is_empty() {
            let so_far = [self.info.title(), std::mem::take(&mut window.fingerprint)];
            window.fingerprint = content_id(so_far.into_iter().chain(messages.iter().map(ParsedMessage::fingerprint)));
            window.pages += 1;
            let is_inside = |ts: Ts| self.is_recent(ts) && Some(ts.time()) >= self.backfilled_from;
            window.is_closed = window.pages >= self.config.recent_pages || !pass.oldest.is_some_and(is_inside);
        }
        window.is_closed |= page.is_last;

        let is_new = |posted: &&ParsedMessage| pass.reads_everything() || Some(posted.ts) > self.progress.newest;
        let notices = messages.iter().filter(is_new).filter(|posted| posted.is_notice && is_uncounted(Some(posted.ts)));
        self.progress.skipped.notices += notices.count() as u64;
        let broadcast_roots: Vec<Ts> = messages.iter().filter(is_new).filter_map(ParsedMessage::answers).collect();
        self.progress.threads.expect(broadcast_roots);
        pass.held.extend(messages.into_iter().filter(|posted| posted.answers().is_none()));
        Ok(page.is_last)
    }

    /// Delivers what is held from `start` on, and sweeps what else is stored there.
    pub(super) fn deliver(&mut self, pass: &mut Pass, start: Option<Timestamp>) -> Result<()> {
        let range = TimeRange { start, end: pass.delivered_from };
        if range.end.is_some() && start >= range.end {
            return Ok(());
        }
        let due = pass.held.extract_if(.., |posted| range.contains(Some(posted.message.time)));
        let (roots, loose): (Vec<ParsedMessage>, Vec<ParsedMessage>) = due.partition(ParsedMessage::has_replies);
        let mut messages: Vec<Message> = loose.into_iter().map(|posted| posted.message).collect();
        let in_threads = roots.iter().map(|root| root.message.clone().in_thread(&root.message.id));
        // This comes before the threads, since it finds the roots that were purged with a conversation.
        let mut drafts =
            self.delivery.ledger.conversations(self.run, messages.iter().cloned().chain(in_threads).collect())?;
        self.update_threads(&roots, range, pass.rereads_threads)?;
        let unanswered = self.roots_without_thread(&roots, range);
        if !unanswered.is_empty() {
            messages.extend(unanswered.into_iter().map(|posted| posted.message));
            drafts = self.delivery.ledger.conversations(self.run, messages)?;
        }

        // A message that cannot be read has no known time, and may be what a stored document is made of.
        let sweeps = pass.unreadable == 0;
        if sweeps {
            self.run.begin_listing(range);
        }
        self.delivery.put_changed(self.run, drafts)?;
        let ledger = &self.delivery.ledger;
        ledger.keep_foreign(self.run, range);
        self.run.keep(roots.iter().map(|root| ledger.thread_document_id(&root.message.id)));
        if sweeps {
            self.run.end_listing();
        }
        pass.delivered_from = start;
        Ok(())
    }

    /// Delivers the rest once history has been read to its start.
    pub(super) fn deliver_oldest(&mut self, pass: &mut Pass) -> Result<()> {
        self.progress.oldest = pass.oldest;
        self.progress.is_limited = pass.is_limited;
        self.progress.was_limited |= pass.is_limited;
        if self.progress.was_limited {
            return self.deliver_visible(pass);
        }
        retention::release([&self.info.id]);
        self.deliver(pass, None)
    }

    /// Delivers the end of a history whose older part the plan hides. Hidden is not deleted, so nothing before the
    /// oldest visible message is swept, and a stored conversation that begins there is left as it is.
    fn deliver_visible(&mut self, pass: &mut Pass) -> Result<()> {
        let Some(oldest) = pass.oldest.map(Ts::time) else { return Ok(()) };
        let prefix = format!("{}-", self.info.id);
        let stored = self.run.stored(TimeRange::between(day_start(oldest), day_end(oldest)));
        let starts = stored.iter().filter_map(|item| Ts::parse(item.id.strip_prefix(&prefix)?)).map(Ts::time);
        let (hidden, visible): (Vec<Timestamp>, Vec<Timestamp>) = starts.partition(|start| *start < oldest);
        if hidden.is_empty() {
            return self.deliver(pass, Some(oldest));
        }
        let known_until = pass.known_until.or(self.progress.newest);
        let first_new = known_until.map_or(oldest, |newest| Timestamp::from_millis(newest.time().millis() + 1));
        let start = visible.into_iter().fold(first_new.clamp(oldest, day_end(oldest)), Timestamp::min);
        self.deliver(pass, Some(start))?;
        pass.held.retain(ParsedMessage::has_replies);
        self.update_threads(&pass.held, TimeRange::between(oldest, start), pass.rereads_threads)
    }
}
