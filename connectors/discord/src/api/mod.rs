//! Syncs a server through a bot.
//!
//! Discord has no feed of edits or deletions. So each refresh reads the latest messages again, and a reconcile starts
//! a *pass*, which reads everything. A pass that is cut off goes on in the next sync of any mode.

mod client;
mod conversations;
mod files;
mod listing;
mod model;
mod pages;
mod plan;
mod threads;

use autorag_chat::{Delivery, File, Ledger, Source};
use autorag_sdk::{Error, ErrorKind, Mode, Result, SyncRun, TimeRange, Timestamp, report, retention, state};
use serde::{Deserialize, Serialize};

pub use self::plan::plan;
use self::{
    client::Client,
    conversations::Anchor,
    plan::{Job, Server},
};
use crate::{config::Config, skip_counts::SkipCounts, snowflake::Snowflake};

const PASS_KEY: &str = "pass";
/// Whether the bot could read all of the channel at the last sync.
const READABLE_KEY: &str = "readable";

/// Discord bans an address after 10,000 refusals in ten minutes, and a server has at most 500 channels.
const REFUSAL_MILLIS: i64 = 10 * 60_000;
const MAX_REFUSALS: usize = 3;

#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    /// The number of the latest pass.
    pass: u64,
    pass_finished: bool,
    /// Where reading the channel's messages starts.
    from: Anchor,
    /// Where the open listing began.
    listing: Option<Anchor>,
    /// Threads archived before this have been seen in this pass.
    archived_until: Option<Timestamp>,
    /// The bot lacks Manage Threads, so it lists only the private threads that it has joined.
    joined_only: bool,
    /// When the channel lately refused the bot.
    refusals: Vec<Timestamp>,
    /// What this pass has left out, in the channel and its threads. It counts in every receipt.
    #[serde(default)]
    skipped: SkipCounts,
    /// The channel's newest message that is counted there.
    counted: Option<Snowflake>,
}

/// One partition's sync.
struct Reader<'a> {
    config: &'a Config,
    run: &'a mut SyncRun,
    client: Client<'a>,
    server: Server,
    job: Job,
    delivery: Delivery<'a>,
    cursor: Cursor,
}

pub fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
    let job: Job = run.data()?;
    let channel = job.place.open(run)?;
    let ledger = Ledger::open(run, channel, Source::Api)?;
    // Discord never expires messages, so any that a listing lacks were deleted.
    retention::release([&run.partition().id]);
    let cursor = match run.cursor::<Option<Cursor>>()?.flatten() {
        Some(cursor) if !(cursor.pass_finished && run.mode() == Mode::Reconcile) => cursor,
        _ => {
            let pass = state::get::<u64>(PASS_KEY)?.unwrap_or_default() + 1;
            state::set(PASS_KEY, &pass)?;
            Cursor { pass, ..Cursor::default() }
        }
    };
    let download = config.include_attachments.then_some(|file: &File| files::download(config, file));
    let (server, delivery) = (run.shared()?, Delivery::new(ledger, download));
    let mut reader = Reader { config, client: Client::new(config), server, run, job, delivery, cursor };
    let outcome = reader.sync();
    if outcome.is_err() {
        // What was delivered may be purged before the next sync, so the ledger must have it.
        reader.checkpoint()?;
    }
    outcome
}

impl Reader<'_> {
    fn sync(&mut self) -> Result<()> {
        let now = Timestamp::now();
        self.cursor.refusals.retain(|time| (0..REFUSAL_MILLIS).contains(&(now.millis() - time.millis())));
        let refusal = if self.cursor.refusals.len() >= MAX_REFUSALS {
            Some(Error::new(ErrorKind::Permission, "not asked again yet").reason("resting-channel"))
        } else {
            match self.read_channel() {
                Err(error) if client::is_forbidden(&error) => {
                    self.cursor.refusals.push(now);
                    Some(error)
                }
                outcome => outcome.map(|()| None)?,
            }
        };
        if refusal.is_some() {
            // A thread can be readable while its channel is not.
            self.read_threads(Vec::new(), false)?;
        }
        state::set(READABLE_KEY, &refusal.is_none())?;
        self.cursor.skipped.report_ignored();
        self.delivery.finish(self.run)?;
        self.checkpoint()?;
        match refusal {
            // Listing them takes the same permissions as reading the channel, whose own partition reports it.
            Some(_) if self.job.place.private_threads && self.run.stored(TimeRange::ALL).is_empty() => {}
            Some(error) if self.run.partition().config_key.is_some() => return Err(error),
            Some(error) => report::failed(&self.run.partition().name, &error),
            None => {}
        }
        Ok(())
    }

    fn read_channel(&mut self) -> Result<()> {
        let read_to_the_end = self.read_conversations()?;
        let archived = self.list_archived()?;
        self.read_threads(archived.threads, archived.whole)?;
        if archived.whole {
            self.cursor.archived_until = self.cursor.archived_until.max(archived.latest);
            self.cursor.pass_finished |= read_to_the_end;
        }
        self.cursor.refusals.clear();
        Ok(())
    }

    fn checkpoint(&mut self) -> Result<()> {
        self.delivery.ledger.save()?;
        self.run.checkpoint(&self.cursor)
    }
}
