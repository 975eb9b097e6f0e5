//! Reading a workspace through the Web API.
//!
//! Slack lists neither edits, nor deletions, nor late replies, so only reading again finds them. Every sync goes back
//! through a channel from its newest message: a reconcile to the start, any other through the recent window and all
//! that is new. Each day is delivered and swept as soon as it is read whole, and each page ends in a checkpoint.

mod client;
mod files;
mod history;
mod pass;
mod people;
mod plan;
mod threads;

use autorag_chat::{Channel, Delivery, File};
use autorag_sdk::{Mode, Result, SyncRun, Timestamp, report, state};
use serde::{Deserialize, Serialize};

pub use self::plan::plan;
use self::{pass::Pass, people::People, threads::Threads};
use crate::{channel::ChannelInfo, config::Config, ts::Ts};

const PROGRESS_KEY: &str = "progress";

/// A partition's data.
#[derive(Serialize, Deserialize)]
struct Listed {
    info: ChannelInfo,
    /// A bot reads only the channels that it has joined, and the list tells which.
    is_readable: bool,
}

/// How far a channel is read. It is in the state, since it may outgrow a cursor and part of it outlives a full sync.
#[derive(Default, Serialize, Deserialize)]
struct Progress {
    /// The newest message of the last finished pass.
    newest: Option<Ts>,
    /// The fingerprint of the recent window in that pass, if all of it was delivered.
    window: Option<String>,
    unfinished: Option<Pass>,
    threads: Threads,
    /// Messages that could not be read. They count in every receipt until a pass over everything reads them.
    unreadable: u64,
}

/// One channel's sync.
struct ChannelSync<'a> {
    config: &'a Config,
    run: &'a mut SyncRun,
    info: ChannelInfo,
    channel: Channel,
    delivery: Delivery<'a>,
    people: People<'a>,
    progress: Progress,
}

pub fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
    let Listed { info, is_readable } = run.data()?;
    let people = People::new(config.base_url(), run.shared()?)?;
    let channel = info.open(run, &people.workspace.directory)?;
    if !is_readable {
        report::unread("not-in-channel", 1);
        return Ok(());
    }
    let progress = state::get(PROGRESS_KEY)?.unwrap_or_default();
    let delivery =
        Delivery::new(config.include_attachments.then_some(|file: &File| files::download(config.files_url(), file)));
    let outcome = ChannelSync { config, run, info, channel, delivery, people, progress }.read();
    match outcome {
        Err(error)
            if matches!(error.reason.as_deref(), Some("not-in-channel" | "channel-closed" | "missing-scope")) =>
        {
            report::failed(&run.partition().name, &error);
            Ok(())
        }
        outcome => outcome,
    }
}

impl ChannelSync<'_> {
    fn read(&mut self) -> Result<()> {
        let is_first = self.run.cursor::<bool>()?.is_none();
        let mut wants_everything = is_first || self.run.mode() == Mode::Reconcile;
        if let Some(pass) = self.progress.unfinished.take().filter(|_| !is_first) {
            wants_everything &= !pass.reads_everything();
            self.resume_pass(pass)?;
        }
        if wants_everything { self.read_everything() } else { self.read_recent() }?;
        self.revisit_threads()?;
        report::unread("unreadable-message", self.progress.unreadable);
        self.delivery.report(self.run)?;
        self.checkpoint()
    }

    /// The cursor only says that the state belongs to this full sync or a later one.
    fn checkpoint(&mut self) -> Result<()> {
        state::set(PROGRESS_KEY, &self.progress)?;
        self.people.save()?;
        self.run.checkpoint(&true)
    }

    fn is_recent(&self, ts: Ts) -> bool {
        Timestamp::now().millis() - ts.time().millis() <= i64::from(self.config.recent_days) * DAY_MILLIS
    }
}

const DAY_MILLIS: i64 = 86_400_000;
