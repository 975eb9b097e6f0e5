//! What one instance's refresh works with, and what it has done so far.

use std::{
    collections::{BTreeMap, HashSet},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use autorag_model::sync::SkipKind;
use autorag_sandbox::{Connector, Grant, Stop};
use autorag_store::{StoreError, Writer};
use autorag_workspace::Instance;
use parking_lot::Mutex;

use crate::{
    extract::Extractors,
    refresh::{Observer, budget::Budget, disk_quota::DiskQuota, observer, outcome::Round},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    Refresh {
        force: bool,
    },
    /// A refresh in which each partition is reconciled, due or not.
    Reconcile,
    Probe,
}

/// An instance that is ready to run.
#[derive(Clone)]
pub(super) struct Job {
    pub instance: Arc<Instance>,
    /// A built-in's name, or a file's hash.
    pub component: String,
    pub connector: Arc<Connector>,
    pub grant: Grant,
    /// There are none unless the grant has extraction.
    pub extractors: Option<Arc<Extractors>>,
    pub observer: Arc<dyn Observer>,
}

/// Skipped items by kind and reason. A reason that has no hint is the empty string.
pub(super) type Skips = BTreeMap<(SkipKind, Extent, String), u64>;

/// How much of an item is skipped.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Extent {
    Whole,
    Part,
}

/// What all calls of one instance's refresh share.
pub(super) struct RefreshState {
    pub job: Job,
    pub purpose: Purpose,
    pub budget: Budget,
    pub writer: Mutex<Writer>,
    /// The first failure of the store, after which every call is stopped.
    pub store_error: Mutex<Option<StoreError>>,
    /// No further partition is to start.
    pub halted: AtomicBool,
    /// The observer has ended the refresh.
    pub interrupted: AtomicBool,
    pub delivered: AtomicU64,
    pub refusals: AtomicU64,
    pub waiting_until: Mutex<Option<Instant>>,
    /// The partitions of which the source can give everything again.
    pub released: Mutex<HashSet<String>>,
    pub(super) disk_quota: DiskQuota,
    /// There is none unless the grant has extraction.
    pub spool: Option<crate::scans::Spool>,
    /// How often the source has had to be read again, for Tesseract or for another component.
    pub rereads: AtomicU64,
}

impl RefreshState {
    pub(super) fn new(job: Job, purpose: Purpose, budget: Budget, writer: Writer) -> Self {
        Self {
            disk_quota: DiskQuota::new(&job.instance.store, job.instance.config.limits.store_mb),
            spool: job.extractors.as_ref().map(|extractors| extractors.spool(&job.instance.store)),
            rereads: AtomicU64::default(),
            job,
            purpose,
            budget,
            writer: Mutex::new(writer),
            store_error: Mutex::default(),
            halted: AtomicBool::default(),
            interrupted: AtomicBool::default(),
            delivered: AtomicU64::default(),
            refusals: AtomicU64::default(),
            waiting_until: Mutex::default(),
            released: Mutex::default(),
        }
    }

    pub(super) fn write<T>(&self, operation: impl FnOnce(&mut Writer) -> Result<T, StoreError>) -> Result<T, Stop> {
        operation(&mut self.writer.lock()).map_err(|error| {
            self.log(&error.to_string());
            self.store_error.lock().get_or_insert(error);
            self.halted.store(true, Relaxed);
            Stop
        })
    }

    /// Whether the store has the only copy of what a partition holds.
    pub(super) fn is_only_copy(&self, partition: &str) -> bool {
        self.job.connector.manifest().content.only_copy && !self.released.lock().contains(partition)
    }

    pub(super) fn log(&self, line: &str) {
        observer::log(&*self.job.observer, self.job.instance.key(), line);
    }
}

/// How far one partition is, from 0 to 1.
#[derive(Default)]
pub(super) struct Fraction(AtomicU64);

impl Fraction {
    pub(super) fn set(&self, fraction: f64) {
        self.0.store(fraction.clamp(0.0, 1.0).to_bits(), Relaxed);
    }

    pub(super) fn get(&self) -> f64 {
        f64::from_bits(self.0.load(Relaxed))
    }
}

/// What one call has done.
#[derive(Default)]
pub(super) struct Tally {
    pub skips: Skips,
    /// The skips as they were at the last checkpoint, from which a call that is started again counts on.
    pub saved_skips: Skips,
    /// `maxDocuments` turned a document away, so the cursor must not pass it.
    pub capped: bool,
    /// Files changed while they were read, so what seems gone or new may only have moved.
    pub was_disturbed: bool,
    /// The connector could not read something that another partition may hold too.
    pub is_unfinished: bool,
    /// The connector has asked whether to pause.
    pub has_asked_to_pause: bool,
    /// The round in which it was told to.
    pub paused_in: Option<Round>,
    /// The connector's last estimate.
    pub time_left: Duration,
}
