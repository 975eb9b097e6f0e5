//! The pass over everything, which a first sync and a reconcile make, and how it pauses for news.
//!
//! No cursor of Notion's is saved, since they expire. A stage that resumes lists again, which costs one request for a
//! hundred pages, and skips what it has read.

use std::collections::HashSet;

use autorag_sdk::{Error, ErrorKind, Result, TimeRange, Timestamp, state};
use serde::{Deserialize, Serialize};

use super::{Crawl, Cursor, ledger};
use crate::{api::Order, tree};

const PAUSED: &str = "paused";

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) enum Stage {
    #[default]
    NewestFirst,
    /// The search stopped at this edit time, so it is read from its other end until the two meet.
    OldestFirst(Option<Timestamp>),
    /// They did not meet. Data sources are few enough to be listed, and lead to their rows.
    DataSources,
    /// Reading what the pages that were found lead to.
    Children,
    /// Asking for each stored page that nothing led to.
    Unmet,
}

/// Whether this is no failure, but the way out of a pass that has to pause.
pub(super) fn is_pause(error: &Error) -> bool {
    error.reason.as_deref() == Some(PAUSED)
}

impl Crawl<'_> {
    /// Begins a pass or goes on with the open one, to its end or to a pause.
    pub(super) fn pass(&mut self) -> Result<()> {
        if self.cursor.pass.is_none() {
            let pass = state::get("passes")?.unwrap_or(0) + 1;
            state::set("passes", &pass)?;
            ledger::begin_pass()?;
            self.cursor = Cursor { pass: Some(pass), ..Cursor::default() };
            self.done.clear();
            self.run.begin_listing(TimeRange::ALL);
        }
        self.may_pause = true;
        self.has_advanced = false;
        while let Some(next) = self.run_stage()? {
            self.cursor.stage = next;
        }
        // Only what Notion has confirmed as gone is left to the sweep.
        let removed: HashSet<String> = ledger::REMOVED.ids().into_iter().collect();
        let stored = self.run.stored(TimeRange::ALL).into_iter().map(|item| item.id);
        self.run.keep(stored.filter(|id| !removed.contains(id)));
        self.run.end_listing();
        ledger::FORMERLY_UNLISTED.clear();
        self.cursor.pass = None;
        Ok(())
    }

    /// Returns the next stage.
    fn run_stage(&mut self) -> Result<Option<Stage>> {
        Ok(Some(match self.cursor.stage {
            Stage::NewestFirst => {
                let newest = self.search(Order::NewestFirst, None)?;
                if newest.hit_limit { Stage::OldestFirst(newest.reached) } else { Stage::Children }
            }
            Stage::OldestFirst(until) => {
                let oldest = self.search(Order::OldestFirst, until)?;
                if !oldest.hit_limit {
                    return Ok(Some(Stage::Children));
                }
                let [from, to] =
                    [oldest.reached, until].map(|time| time.map_or("any time".into(), |it| it.to_string()));
                ledger::CUT_SEARCH.insert(&format!("pages last edited from {from} to {to}"))?;
                Stage::DataSources
            }
            Stage::DataSources => {
                self.search(Order::DataSourcesOnly, None)?;
                Stage::Children
            }
            Stage::Children => {
                self.visit_extra_pages()?;
                self.drain(&HashSet::new())?;
                self.queue_unmet()?;
                Stage::Unmet
            }
            Stage::Unmet => return self.drain(&HashSet::new()).map(|()| None),
        }))
    }

    fn queue_unmet(&mut self) -> Result<()> {
        for item in self.run.stored(TimeRange::ALL) {
            if !self.done.contains(&item.id) && !self.is_read_in_this_pass(&item.id)? {
                ledger::queue(tree::get(&item.id)?.unwrap_or_default().kind).insert(&item.id)?;
            }
        }
        Ok(())
    }

    /// The number of the open pass, unless news is being read ahead of it.
    pub(super) fn running_pass(&self) -> Option<u64> {
        self.cursor.pass.filter(|_| self.news_since.is_none())
    }

    pub(super) fn is_read_in_this_pass(&self, id: &str) -> Result<bool> {
        let pass = self.running_pass();
        Ok(pass.is_some() && ledger::reading(id)?.is_some_and(|last| last.pass == pass && last.stamp.is_some()))
    }

    /// Pauses only after some progress, or pages that always fail could use up every turn.
    pub(super) fn pause_if_asked(&self) -> Result<()> {
        if self.may_pause && self.has_advanced && self.run.should_pause() {
            return Err(Error::new(ErrorKind::Other, "the pass is paused").reason(PAUSED));
        }
        Ok(())
    }
}
