//! The pass over all of a channel's history, which a first sync and a reconcile make. It goes in short stretches of
//! whole days, and pauses between two when the host asks.

use std::time::Duration;

use autorag_chat::{day_end, day_start};
use autorag_sdk::{Result, Timestamp, report};

use super::{ChannelSync, DAY_MILLIS, history::History, pass::Pass};
use crate::message::Skipped;

/// About half a minute of requests.
const THREADS_PER_STRETCH: usize = 25;

/// Slack gives an internal app 50 requests a minute. One that is distributed outside its Marketplace gets one a
/// minute, and is known by its short pages.
const SECONDS_PER_REQUEST: f64 = 1.2;
const DISTRIBUTED_SECONDS_PER_REQUEST: f64 = 60.0;
const DISTRIBUTED_PAGE_SIZE: u64 = 15;

/// What the latest page tells of the work that is left.
#[derive(Default)]
struct Outlook {
    requests_beyond_page: f64,
    seconds_per_request: f64,
}

impl Pass {
    /// Whether the channel's newest day is delivered, so that later syncs can tell what is new.
    pub(super) fn has_newest_day(&self) -> bool {
        self.delivered_from.zip(self.newest).is_some_and(|(from, newest)| from <= newest.time())
    }

    fn held_threads(&self) -> impl Iterator<Item = Timestamp> {
        self.held.iter().filter(|posted| posted.has_replies()).map(|root| root.message.time)
    }

    /// From when on the days that have been read are whole.
    fn whole_from(&self) -> Option<Timestamp> {
        self.oldest.map(|oldest| day_end(oldest.time()))
    }

    /// Where a short stretch begins, if more is held than that. The first is the newest day alone.
    fn short_stretch(&self) -> Option<Timestamp> {
        let end = match self.has_newest_day() || self.rereads_threads {
            true => self.held_threads().nth(THREADS_PER_STRETCH - 1)?,
            false => self.newest?.time(),
        };
        let is_unread = |start: &Timestamp| self.delivered_from.is_none_or(|from| *start < from);
        Some(day_start(end)).filter(|start| Some(*start) >= self.whole_from() && is_unread(start))
    }
}

impl ChannelSync<'_> {
    /// Goes on with the pass, to its end or to a pause.
    pub(super) fn backfill(&mut self, mut pass: Pass) -> Result<()> {
        let mut history = History::new(self.config.base_url(), &self.info.id);
        let mut outlook = Outlook::default();
        let is_resumed = pass.newest.is_some();
        let (mut is_last, mut has_advanced) = (false, true);
        loop {
            // A pass resumes at a day, so a pause inside one would get nowhere.
            let may_pause = has_advanced && (pass.has_newest_day() || pass.rereads_threads);
            let needs_requests = !is_last || pass.held_threads().next().is_some();
            let is_paused = may_pause && needs_requests && self.run.should_pause();
            if pass.seconds_left > 0 {
                report::time_left(Duration::from_secs(pass.seconds_left));
            }
            if is_paused {
                self.progress.backfill = Some(pass.without_held());
                return Ok(());
            }

            let before = pass.delivered_from;
            if !is_last && pass.held.iter().all(|posted| Some(posted.message.time) < pass.whole_from()) {
                (is_last, outlook) = self.read_older_page(&mut history, &mut pass)?;
            }
            match pass.short_stretch().or(pass.whole_from().filter(|_| !is_last)) {
                Some(start) => self.deliver(&mut pass, Some(start))?,
                None if is_last => break,
                None => {}
            }
            has_advanced = pass.delivered_from != before;
            let requests = pass.held_threads().count() as f64 + outlook.requests_beyond_page;
            pass.seconds_left = (requests * outlook.seconds_per_request) as u64;
            self.progress.backfill = Some(pass.without_held());
            self.checkpoint()?;
        }
        self.deliver_oldest(&mut pass)?;
        report::time_left(Duration::ZERO);
        self.progress.backfill = None;
        // Since the pass first read the recent window, a later sync has read it again.
        pass.window.is_outdated = is_resumed;
        self.end_pass(pass)
    }

    /// Reads a page, and returns whether it was the last. The days before it are taken to be as busy as its own.
    fn read_older_page(&mut self, history: &mut History, pass: &mut Pass) -> Result<(bool, Outlook)> {
        if pass.newest.is_none() {
            self.progress.skipped = Skipped::default();
        }
        let (page_end, read_before) = (pass.oldest, pass.read);
        let is_last = self.read_page(history, pass)?;
        let is_short = !is_last && (1..=DISTRIBUTED_PAGE_SIZE).contains(&(pass.read - read_before));
        let seconds_per_request = if is_short { DISTRIBUTED_SECONDS_PER_REQUEST } else { SECONDS_PER_REQUEST };
        let pages_beyond = match (self.created, pass.oldest, page_end.or(pass.newest)) {
            (Some(created), Some(start), Some(end)) if !is_last => {
                let (start, end) = (start.time().millis(), end.time().millis());
                start.saturating_sub(created.millis()).max(0) as f64 / (end - start).max(DAY_MILLIS) as f64
            }
            _ => 0.0,
        };
        let requests_beyond_page = pages_beyond * (1 + pass.held_threads().count()) as f64;
        Ok((is_last, Outlook { requests_beyond_page, seconds_per_request }))
    }
}
