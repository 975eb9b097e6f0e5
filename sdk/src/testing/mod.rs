//! An in-memory host, to test a connector natively with `cargo test`.
//!
//! It follows the real host's rules for listings, deletions, checkpoints and state, but does not hold back the loss of
//! most of a source, nor notice files that change during a sync. It has no sandbox, no retries and no
//! credentials, and extracts no text: a stored document keeps its `file` and `attachments` as they were delivered.
//! Files are read where they lie, and requests, commands and mail go to closures.
//! `autorag-host connector test` runs the real thing.

mod audiences;
mod budget;
pub(crate) mod calls;
mod connections;
mod mailbox;
mod memory;
mod programs;
mod refresh;

use std::{collections::BTreeMap, marker::PhantomData, time::Duration};

use serde_json::Value;

use self::{audiences::Audiences, memory::Memory};
pub use self::{mailbox::MailConnection, programs::Invocation};
use crate::{
    ConfigError, Connector, Document, Error, Mode, Result, Timestamp,
    command::Output,
    connector,
    http::{Request, Response},
};

/// The manifest that the component would export, with its `configSchema`.
pub fn manifest<C: Connector>() -> String {
    connector::manifest::<C>()
}

/// Moves the clock of [`Host::set_now`] on. A fake server calls it to stand for slow answers and rate limits.
pub fn advance_clock(duration: Duration) {
    let later = |now: Timestamp| Timestamp::from_millis(now.millis() + duration.as_millis() as i64);
    memory::active(|memory| memory.now = memory.now.map(later));
}

/// What one refresh did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Receipt {
    /// Documents that were not there before.
    pub added: usize,
    /// Documents whose content or placement changed.
    pub updated: usize,
    /// Documents that went.
    pub deleted: usize,
    /// Documents that the connector delivered, changed or not.
    pub delivered: usize,
    /// Items left out on purpose, wholly or in part, by reason.
    pub ignored: BTreeMap<String, u64>,
    /// Items that were not read, wholly or in part, by reason.
    pub unread: BTreeMap<String, u64>,
    /// Whether a sync called [`mark_unfinished`](crate::retention::mark_unfinished).
    pub is_unfinished: bool,
    /// The failures of `partitions` and of each sync. A refused sweep is one, with the reason `would-empty`.
    pub errors: Vec<Error>,
    /// Known partitions that were neither listed nor confirmed as gone, or whose documents are kept all the same.
    pub orphaned: Vec<String>,
    /// The partitions that paused, and whose first sync or reconcile the next refresh goes on with.
    pub paused: Vec<String>,
    /// The requests, in the order they were started.
    pub requests: Vec<Request>,
    /// The commands, in the order they were started.
    pub commands: Vec<Invocation>,
    /// What was sent on mail streams, one command each.
    pub mail_commands: Vec<String>,
    /// The pauses that the connector asked for, none of which is waited.
    pub throttles: Vec<Duration>,
    /// Each estimate that the connector gave with [`time_left`](crate::report::time_left).
    pub time_left: Vec<Duration>,
    /// The lines that `--verbose` would show.
    pub log: Vec<String>,
    /// How many bytes of files the connector read.
    pub bytes_read: u64,
    /// How many bytes of what the plan [shared](crate::Plan::shared) all syncs were given together.
    pub bytes_shared: u64,
}

impl Receipt {
    /// Whether nothing failed and nothing was left unread.
    pub fn complete(&self) -> bool {
        self.errors.is_empty() && self.unread.is_empty() && self.orphaned.is_empty() && self.paused.is_empty()
    }
}

/// A host with one instance of a connector, which keeps documents, cursors and state between refreshes.
pub struct Host<C> {
    config: String,
    memory: Memory,
    audiences: Audiences,
    connector: PhantomData<C>,
}

impl<C: Connector> Host<C> {
    /// A host with an empty store. `config` is the `connector` object.
    pub fn new(config: Value) -> Self {
        Self {
            config: config.to_string(),
            memory: Memory::default(),
            audiences: Audiences::default(),
            connector: PhantomData,
        }
    }

    /// Answers the connector's requests from now on. An `Err` stands for a failed connection.
    pub fn serve(&mut self, server: impl FnMut(&Request) -> Result<Response> + 'static) -> &mut Self {
        self.memory.server = Some(Box::new(server));
        self
    }

    /// Stands for the connector's programs from now on. [`Invocation::run`] passes a command to a real one.
    pub fn serve_commands(&mut self, program: impl FnMut(&Invocation) -> Result<Output> + 'static) -> &mut Self {
        self.memory.program = Some(Box::new(program));
        self
    }

    /// Makes the connector's mail connections from now on. An `Err` stands for a failed connection or login.
    pub fn serve_mail(&mut self, dialer: impl FnMut() -> Result<MailConnection> + 'static) -> &mut Self {
        self.memory.dialer = Some(Box::new(dialer));
        self
    }

    /// Replaces the config. As in the real host, the next sync is a full one unless only `neutralKeys` differ.
    pub fn set_config(&mut self, config: Value) -> &mut Self {
        let config = config.to_string();
        if selecting_keys::<C>(&config) != selecting_keys::<C>(&self.config) {
            self.memory.start_over();
        }
        self.config = config;
        self
    }

    /// From now on only counts what is delivered, so that a benchmark times the connector and not this host.
    pub fn discard_documents(&mut self) -> &mut Self {
        self.memory.discards = true;
        self
    }

    /// Fixes what [`Timestamp::now`] answers.
    pub fn set_now(&mut self, now: Timestamp) -> &mut Self {
        self.memory.now = Some(now);
        self
    }

    /// Makes a sync [pause](crate::SyncRun::should_pause) once the next refresh is due by this interval. With zero and a fixed
    /// clock, each refresh takes one step of a backlog. By default a refresh runs to the end.
    pub fn set_interval(&mut self, interval: Duration) -> &mut Self {
        self.memory.budget.interval = Some(interval);
        self
    }

    /// Checks the config as the real host does before a refresh.
    pub fn check(&self) -> Result<(), ConfigError> {
        connector::check::<C>(&self.config)
    }

    /// Refreshes: fully the first time, then incrementally.
    pub fn refresh(&mut self) -> Receipt {
        self.run(Mode::Incremental)
    }

    /// Refreshes as the host does on its slower cycle.
    pub fn reconcile(&mut self) -> Receipt {
        self.run(Mode::Reconcile)
    }

    /// Refreshes as `refresh --force` does.
    pub fn force(&mut self) -> Receipt {
        self.memory.start_over();
        self.run(Mode::Full)
    }

    /// Refreshes, and dies as in a crash just after the `nth` checkpoint (from 1).
    /// Returns `None` if it did, and the receipt if there were fewer checkpoints.
    pub fn crash_after_checkpoint(&mut self, nth: usize) -> Option<Receipt> {
        self.memory.checkpoints_until_crash = Some(nth);
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| self.refresh()));
        self.memory.checkpoints_until_crash = None;
        match outcome {
            Ok(receipt) => Some(receipt),
            Err(cause) if cause.is::<memory::Crash>() => None,
            Err(cause) => std::panic::resume_unwind(cause),
        }
    }

    /// Deletes a document for good, as `autorag-host purge` does.
    pub fn purge(&mut self, id: &str) -> &mut Self {
        self.memory.purge(id);
        self
    }

    /// All that the connector has saved in cursors and state, to check that a purged document's words are not there.
    pub fn saved_text(&self) -> String {
        self.memory.saved_text()
    }

    /// The stored documents by id, each with the union of its placements.
    pub fn documents(&self) -> Vec<Document> {
        self.memory.documents().into_values().collect()
    }

    /// What [`Timestamp::now`] answers in this host.
    pub fn now(&self) -> Timestamp {
        self.memory.now.unwrap_or_else(calls::now)
    }
}

fn selecting_keys<C: Connector>(config: &str) -> Value {
    let manifest: Value = serde_json::from_str(C::MANIFEST).unwrap_or_default();
    let mut config: Value = serde_json::from_str(config).unwrap_or_default();
    if let (Some(config), Some(neutral)) = (config.as_object_mut(), manifest["neutralKeys"].as_array()) {
        config.retain(|key, _| !neutral.iter().any(|neutral| neutral == key));
    }
    config
}
