//! The pass over everything, which a first sync and a reconcile make, and how it pauses for news.

use autorag_sdk::{Result, TimeRange};

use super::{
    Reader,
    listing::{Archived, ThreadStage},
    model::Channel,
    threads::{THREADS_PER_CHECKPOINT, watch},
};
use crate::snowflake::Snowflake;

impl Reader<'_> {
    /// Goes on to the end of the pass or to a pause. `newest` is the start of the archive.
    pub(super) fn go_on_with_pass(&mut self, newest: Archived) -> Result<()> {
        if self.is_behind() {
            let has_news = self.cursor.recent.is_some();
            if has_news && self.must_pause() {
                return Ok(());
            }
            if !self.read_conversations()? && !has_news {
                self.read_ahead()?;
            }
        }
        if newest.is_whole && !self.is_paused {
            self.read_older_threads(newest)?;
        }
        self.cursor.pass_finished = !self.is_behind() && self.cursor.thread_stage == ThreadStage::Done;
        Ok(())
    }

    /// Whether the pass has yet to reach the channel's latest messages.
    pub(super) fn is_behind(&self) -> bool {
        !self.cursor.pass_finished && !self.cursor.has_all_messages
    }

    /// Asks the host once for each step, so that every turn gets further.
    pub(super) fn must_pause(&mut self) -> bool {
        self.is_paused |= std::mem::take(&mut self.may_pause) && self.run.should_pause();
        self.is_paused
    }

    fn read_older_threads(&mut self, mut newest: Archived) -> Result<()> {
        if self.cursor.thread_stage == ThreadStage::Newest {
            newest.threads.extend(self.job.active_threads.iter().cloned());
            self.read_archive_page(newest)?;
        }
        while let ThreadStage::Before(before) = self.cursor.thread_stage.clone() {
            if self.must_pause() {
                return Ok(());
            }
            let page = self.list_archived(Some(before), |_| true)?;
            if !page.is_whole {
                return Ok(());
            }
            self.read_archive_page(page)?;
            self.may_pause = true;
        }
        if self.cursor.thread_stage != ThreadStage::Unmet {
            return Ok(());
        }
        for ids in self.unmet_threads()?.chunks(THREADS_PER_CHECKPOINT) {
            if self.must_pause() {
                return Ok(());
            }
            let (found, failed) = self.look_up_threads(ids.iter().copied())?;
            watch(failed)?;
            self.read_stale_threads(found)?;
            self.may_pause = true;
        }
        self.cursor.thread_stage = ThreadStage::Done;
        Ok(())
    }

    fn read_archive_page(&mut self, page: Archived) -> Result<()> {
        self.read_stale_threads(page.threads)?;
        if !self.is_paused {
            self.cursor.thread_stage = page.next.map_or(ThreadStage::Unmet, ThreadStage::Before);
        }
        Ok(())
    }

    /// Reads those that this pass has not, up to a pause.
    fn read_stale_threads(&mut self, threads: Vec<Channel>) -> Result<()> {
        let mut due = Vec::new();
        for thread in threads {
            let seen = self.thread_state(thread.id)?;
            if self.is_stale(&seen) && self.asked.insert(thread.id) {
                due.push((thread, seen));
            }
        }
        for batch in due.chunks(THREADS_PER_CHECKPOINT) {
            if self.must_pause() {
                break;
            }
            watch(self.read_threads(batch)?)?;
            self.may_pause = true;
            self.checkpoint()?;
        }
        Ok(())
    }

    fn unmet_threads(&mut self) -> Result<Vec<Snowflake>> {
        let (stored, ledger) = (self.run.stored(TimeRange::ALL), &self.delivery.ledger);
        let own = stored.iter().filter(|item| !ledger.is_foreign(&item.id));
        let mut unmet = Vec::new();
        for id in own.filter_map(|item| ledger.channel().thread_of(&item.id)?.parse().ok()) {
            if !self.asked.contains(&id) && self.is_stale(&self.thread_state(id)?) {
                unmet.push(id);
            }
        }
        Ok(unmet)
    }
}
