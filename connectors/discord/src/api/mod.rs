//! Syncs a server through a bot.
//!
//! Discord has no feed of edits or deletions. So each refresh reads the latest messages again, and a reconcile starts
//! a *pass*, which reads everything. A pass goes on over as many syncs of any mode as it takes, and each reads the news
//! first.

mod audiences;
mod client;
mod conversations;
mod files;
mod listing;
mod model;
mod pages;
mod pass;
mod plan;
mod threads;

use std::collections::BTreeSet;

use autorag_chat::{Delivery, File, Ledger, Source};
use autorag_sdk::{Error, ErrorKind, Mode, Result, SyncRun, TimeRange, Timestamp, report, retention, state};
use serde::{Deserialize, Serialize};

pub use self::{audiences::audiences, plan::plan};
use self::{
    client::Client,
    conversations::Anchor,
    listing::ThreadStage,
    model::Channel,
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
    /// Whether the pass has read the channel's own messages to their end.
    #[serde(default)]
    has_all_messages: bool,
    /// Until then, where reading the latest ones starts.
    recent: Option<Anchor>,
    #[serde(default)]
    thread_stage: ThreadStage,
    /// Threads archived before this have been seen, or are left to the pass.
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
    /// The threads that this sync has dealt with, well or not.
    asked: BTreeSet<Snowflake>,
    /// Whether the pass has come further since the host was last asked about a pause.
    may_pause: bool,
    is_paused: bool,
}

pub fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
    let job: Job = run.data()?;
    let channel = job.place.open(run)?;
    let ledger = Ledger::open(run, channel, Source::Api)?;
    // Discord never expires messages, so any that a listing lacks were deleted.
    retention::release([&run.partition().id]);
    let cursor = match run.cursor::<Option<Cursor>>()?.flatten() {
        Some(cursor) if !(cursor.pass_finished && run.mode() == Mode::Reconcile) => cursor,
        last => {
            let pass = state::get::<u64>(PASS_KEY)?.unwrap_or_default() + 1;
            state::set(PASS_KEY, &pass)?;
            let Cursor { from, archived_until, .. } = last.unwrap_or_default();
            Cursor {
                pass,
                recent: Some(from).filter(|from| *from != Anchor::default()),
                archived_until,
                ..Cursor::default()
            }
        }
    };
    let download = config.include_attachments.then_some(|file: &File| files::download(config, file));
    let (server, delivery) = (run.shared()?, Delivery::new(ledger, download));
    let mut reader = Reader {
        config,
        client: Client::new(config),
        server,
        run,
        job,
        delivery,
        cursor,
        asked: BTreeSet::new(),
        may_pause: true,
        is_paused: false,
    };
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
            self.read_thread_news(Vec::new(), false)?;
        }
        state::set(READABLE_KEY, &refusal.is_none())?;
        self.cursor.skipped.report_ignored();
        if !self.is_paused {
            self.delivery.finish(self.run)?;
        }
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
        if !self.is_behind() {
            self.read_conversations()?;
        } else if self.cursor.recent.is_some() || self.cursor.from != Anchor::default() {
            self.read_ahead()?;
        }
        // A first sync leaves the archive to its pass, and takes only the time from which on threads are news.
        let (until, is_finished) = (self.cursor.archived_until, self.cursor.pass_finished);
        let is_first = until.is_none() && !is_finished && self.cursor.thread_stage == ThreadStage::Newest;
        let is_seen = |thread: &Channel| thread.archive_time().zip(until).is_some_and(|(time, until)| time < until);
        let archived = self.list_archived(None, |page| is_first || page.iter().any(is_seen))?;
        let news = archived.threads.iter().filter(|thread| is_finished || !is_first && !is_seen(thread));
        self.read_thread_news(news.cloned().collect(), archived.is_whole)?;
        if archived.is_whole {
            self.cursor.archived_until = until.max(archived.threads.iter().filter_map(Channel::archive_time).max());
        }
        if !is_finished {
            self.go_on_with_pass(archived)?;
        }
        self.cursor.refusals.clear();
        Ok(())
    }

    fn checkpoint(&mut self) -> Result<()> {
        self.delivery.ledger.save()?;
        self.run.checkpoint(&self.cursor)
    }
}
