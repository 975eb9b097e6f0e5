//! Reading a workspace through the Web API.
//!
//! Slack lists neither edits, nor deletions, nor late replies, so only reading again finds them. Every sync goes back
//! through a channel from its newest message, through the recent window and all that is new. A first sync and a
//! reconcile then *backfill*: they go back to the start, over as many syncs as that takes. Each day is delivered and
//! swept as soon as it is read whole, and each page ends in a checkpoint.

mod audiences;
mod backfill;
mod client;
mod files;
mod history;
mod pass;
mod people;
mod plan;
mod threads;

use autorag_chat::{Delivery, File, Ledger, Source};
use autorag_sdk::{Mode, Result, SyncRun, Timestamp, report, state};
use serde::{Deserialize, Serialize};

pub use self::{audiences::audiences, plan::plan};
use self::{pass::Pass, people::People, threads::Threads};
use crate::{channel::ChannelInfo, config::Config, message::Skipped, ts::Ts};

const PROGRESS_KEY: &str = "progress";

/// A partition's data.
#[derive(Serialize, Deserialize)]
struct Listed {
    info: ChannelInfo,
    /// A bot reads only the channels that it has joined, and the list tells which.
    is_readable: bool,
    created: Option<Timestamp>,
}

/// How far a channel is read. It is in the state, since it may outgrow a cursor and part of it outlives a full sync.
#[derive(Default, Serialize, Deserialize)]
struct Progress {
    /// The newest message of the last finished pass.
    newest: Option<Ts>,
    /// The fingerprint of the recent window in that pass, if all of it was delivered.
    window: Option<String>,
    /// A pass over the recent messages that was cut off.
    unfinished: Option<Pass>,
    /// The pass over everything, while it is under way.
    backfill: Option<Pass>,
    threads: Threads,
    /// What history has left out since the last pass over everything began. It counts in every receipt.
    #[serde(default)]
    skipped: Skipped,
    /// The oldest message that history had when it was last read to its start.
    oldest: Option<Ts>,
    /// Whether the plan hid older ones then.
    #[serde(default)]
    is_limited: bool,
    /// Whether it ever did. A free plan deletes in the end what it has hidden, and then says so no more.
    #[serde(default)]
    was_limited: bool,
}

/// One channel's sync.
struct ChannelSync<'a> {
    config: &'a Config,
    run: &'a mut SyncRun,
    info: ChannelInfo,
    created: Option<Timestamp>,
    delivery: Delivery<'a>,
    people: People<'a>,
    progress: Progress,
    has_cursor: bool,
    /// How far back a first sync has come. What is older is not news, however recent.
    backfilled_from: Option<Timestamp>,
}

pub fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
    let Listed { info, is_readable, created } = run.data()?;
    let people = People::new(config.base_url(), run.shared()?)?;
    let channel = info.open(run, people.workspace.url.as_deref())?;
    if !is_readable {
        report::unread("not-in-channel", 1);
        return Ok(());
    }
    let progress = state::get(PROGRESS_KEY)?.unwrap_or_default();
    let download = config.include_attachments.then_some(|file: &File| files::download(config.files_url(), file));
    let delivery = Delivery::new(Ledger::open(run, channel, Source::Api)?, download);
    let has_cursor = crate::has_cursor(run)?;
    let mut sync =
        ChannelSync { config, run, info, created, delivery, people, progress, has_cursor, backfilled_from: None };
    let outcome = sync.read();
    if outcome.is_err() {
        // What was delivered may be purged before the next sync, so the ledger must have it.
        sync.delivery.ledger.save()?;
        sync.run.checkpoint(&sync.has_cursor.then_some(true))?;
    }
    match outcome {
        Err(error)
            if matches!(error.reason.as_deref(), Some("not-in-channel" | "channel-closed" | "missing-scope")) =>
        {
            report::failed(&sync.run.partition().name, &error);
            Ok(())
        }
        outcome => outcome,
    }
}

impl ChannelSync<'_> {
    fn read(&mut self) -> Result<()> {
        let progress = &mut self.progress;
        if !self.has_cursor {
            progress.unfinished = None;
            progress.window = None;
            progress.backfill = Some(Pass::over_everything(false, progress.newest));
        } else if let Some(pass) = progress.unfinished.take_if(|pass| pass.reads_everything()) {
            // An older store has both kinds of pass in this field.
            progress.backfill = Some(pass);
        }
        self.read_news()?;
        let is_due = self.run.mode() == Mode::Reconcile;
        let reconcile = is_due.then(|| Pass::over_everything(true, self.progress.newest));
        if let Some(pass) = self.progress.backfill.as_ref().map(Pass::without_held).or(reconcile) {
            self.backfill(pass)?;
        }
        if self.progress.backfill.is_none() {
            self.revisit_threads()?;
        }
        self.progress.threads.report_unread();
        self.progress.skipped.report();
        report::ignored("hidden-history", self.progress.is_limited.into());
        self.delivery.finish(self.run)?;
        self.checkpoint()
    }

    fn read_news(&mut self) -> Result<()> {
        match &self.progress.backfill {
            Some(pass) if pass.has_newest_day() => {
                self.progress.newest = self.progress.newest.max(pass.newest);
                self.backfilled_from = pass.delivered_from.filter(|_| !pass.rereads_threads);
            }
            // It begins with the newest day itself.
            Some(pass) if !pass.rereads_threads => return Ok(()),
            _ => {}
        }
        if let Some(pass) = self.progress.unfinished.take() {
            self.resume_pass(pass)?;
        }
        self.read_recent()?;
        self.backfilled_from = None;
        self.revisit_threads()
    }

    fn checkpoint(&mut self) -> Result<()> {
        state::set(PROGRESS_KEY, &self.progress)?;
        self.people.save()?;
        self.delivery.ledger.save()?;
        self.has_cursor = true;
        self.run.checkpoint(&true)
    }

    fn is_recent(&self, ts: Ts) -> bool {
        Timestamp::now().millis() - ts.time().millis() <= i64::from(self.config.recent_days) * DAY_MILLIS
    }
}

const DAY_MILLIS: i64 = 86_400_000;
