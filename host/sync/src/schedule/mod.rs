//! Keeps every instance fresh: on its schedule, when its files change, and on request.
//!
//! **No instance has two runs at once, and none waits for another's**, short of `maxConcurrentRefreshes`. All
//! decisions are made in [`planner`] and [`History`], from a time that they are given; the rest carries them out.

mod confirming;
mod embedding_queue;
mod follow;
mod planner;
mod run;
#[cfg(test)]
mod tests;
mod watch;

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::{Duration, SystemTime},
};

use autorag_model::{
    config::ConfigError,
    scope::InstanceKey,
    time::{Timestamp, rfc3339},
};
use parking_lot::{Condvar, Mutex};
use schemars::JsonSchema;
use serde::Serialize;

use self::{embedding_queue::EmbeddingQueue, follow::Member, planner::Planner, run::RefreshThread};
use crate::{
    indexer::Indexer,
    refresh::{Progress, RunLog, RunRecord, StopSignal},
    scheduler_lock::SchedulerLock,
};

/// How long files must rest before they are read. An editor's save is several changes.
const DEBOUNCE_MS: i64 = 200;

/// How long a stop waits for a run that is stuck in a read. Leaving it behind is a crash, which a store survives.
const STOP_TIMEOUT: Duration = Duration::from_secs(15);

const RECENT_RUNS: usize = 50;

/// Refreshes the instances of the current config in the background, until it is stopped or dropped.
pub struct Scheduler {
    shared: Arc<Shared>,
    recent: Mutex<RecentExtractions>,
}

/// What was last read from the log, and the log's revision then.
type RecentExtractions = (Option<(u64, SystemTime)>, HashMap<InstanceKey, Vec<RunRecord>>);

struct Shared {
    state: Mutex<State>,
    changed: Condvar,
    stopper: StopSignal,
    /// Gives the indexer of the config as it is now, which is the same `Arc` until that changes.
    current: Box<dyn Fn() -> Arc<Indexer> + Send + Sync>,
    on_run: Box<dyn Fn(&RunRecord) + Send + Sync>,
}

struct State {
    /// The newest config that the connectors have accepted.
    indexer: Arc<Indexer>,
    members: BTreeMap<InstanceKey, Member>,
    watchers: watch::Watchers,
    planner: Planner,
    runs: BTreeMap<InstanceKey, Arc<RefreshThread>>,
    finished_runs: u64,
    embedding_queue: EmbeddingQueue,
    scheduler_lock: Option<SchedulerLock>,
}

/// What a scheduler is doing about one instance.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Activity {
    /// The instance.
    #[serde(flatten)]
    pub key: InstanceKey,
    /// Whether it is being refreshed.
    pub state: RunState,
    /// How far the running refresh is, once it syncs.
    pub progress: Option<RunProgress>,
    /// When its next refresh is to start. Never, if it is refreshed only on request.
    #[serde(serialize_with = "rfc3339")]
    #[schemars(with = "Option<String>")]
    pub next_refresh_at: Option<Timestamp>,
    /// How many refreshes in a row have failed.
    pub failures: u32,
    /// Whether a change to its local files starts a refresh.
    pub watching: bool,
}

/// Whether an instance is being refreshed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum RunState {
    /// It is not due.
    Idle,
    /// It is about to start, or waits for room or for another process.
    Queued,
    /// It is.
    Running,
}

/// How far a running refresh is.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RunProgress {
    /// From 0 to 1, as well as the connector can tell.
    pub fraction: f64,
    /// The documents that it has delivered.
    pub delivered: u64,
    /// How much longer a rate limit or a backoff holds it back.
    pub waiting_ms: Option<u64>,
}

impl From<Progress> for RunProgress {
    fn from(Progress { fraction, delivered, waiting }: Progress) -> Self {
        Self { fraction, delivered, waiting_ms: waiting.map(|wait| wait.as_millis() as u64) }
    }
}

impl Scheduler {
    /// Starts with what is due, and with every instance that reads local files, which may have changed unseen.
    /// `current` gives the same `Arc` until the config changes, and `on_run` is told of each refresh that ends.
    pub fn start(
        current: impl Fn() -> Arc<Indexer> + Send + Sync + 'static,
        on_run: impl Fn(&RunRecord) + Send + Sync + 'static,
    ) -> Self {
        let indexer = current();
        let state = State {
            planner: Planner::new(indexer.workspace.config.max_concurrent_refreshes, DEBOUNCE_MS),
            indexer: Arc::clone(&indexer),
            members: BTreeMap::new(),
            watchers: watch::Watchers::default(),
            runs: BTreeMap::new(),
            finished_runs: 0,
            embedding_queue: EmbeddingQueue::default(),
            scheduler_lock: None,
        };
        let shared = Arc::new(Shared {
            state: Mutex::new(state),
            changed: Condvar::new(),
            stopper: StopSignal::new(),
            current: Box::new(current),
            on_run: Box::new(on_run),
        });
        follow::adopt(&shared, &indexer);
        for work in [follow::follow, run::dispatch, embedding_queue::work, confirming::work] {
            let shared = Arc::clone(&shared);
            std::thread::spawn(move || work(&shared));
        }
        Self { shared, recent: Mutex::default() }
    }

    /// Sets how long files must rest before they are read.
    pub fn set_debounce(&self, debounce: Duration) {
        self.shared.state.lock().planner.debounce_ms = debounce.as_millis().try_into().unwrap_or(i64::MAX);
    }

    /// Asks for a refresh of `SKILL` or `SKILL/INSTANCE`, or with no names of everything, and answers with the
    /// instances. One that is running gets one more run afterwards, however often it is asked.
    pub fn trigger(&self, names: &[String], force: bool) -> Result<Vec<InstanceKey>, ConfigError> {
        let mut state = self.shared.state.lock();
        let mut keys: Vec<_> =
            state.indexer.workspace.select(names)?.iter().map(|instance| instance.key().clone()).collect();
        keys.retain(|key| state.planner.slots.get_mut(key).map(|slot| slot.request(force)).is_some());
        self.shared.changed.notify_all();
        Ok(keys)
    }

    /// What it is doing about each instance, in the config's order. This is the operator's view.
    pub fn activity(&self) -> Vec<Activity> {
        let (state, now) = (self.shared.state.lock(), Timestamp::now());
        let describe = |key: &InstanceKey| {
            let (slot, run) = (state.planner.slots.get(key)?, state.runs.get(key));
            let next_refresh_at = state.planner.next_start(key, now);
            let is_queued = slot.is_urgent() || next_refresh_at == Some(now);
            Some(Activity {
                key: key.clone(),
                state: match run {
                    Some(_) => RunState::Running,
                    None if is_queued => RunState::Queued,
                    None => RunState::Idle,
                },
                progress: run.and_then(|run| *run.progress.lock()).map(RunProgress::from),
                next_refresh_at,
                failures: slot.history().failures,
                watching: state.members.get(key)?.is_watched,
            })
        };
        state.indexer.workspace.supported().filter_map(|instance| describe(instance.key())).collect()
    }

    /// The instance's last 50 refreshes by any process, newest first. They count what a narrow grant hides.
    pub fn recent_runs(&self, instance: &InstanceKey) -> Vec<RunRecord> {
        let log = RunLog::of(&self.shared.state.lock().indexer.workspace.config);
        let (revision, mut recent) = (log.revision(), self.recent.lock());
        if recent.0 != revision {
            *recent = (revision, HashMap::new());
        }
        recent.1.entry(instance.clone()).or_insert_with(|| log.recent(instance, RECENT_RUNS)).clone()
    }

    /// Starts nothing more, ends each running refresh at a checkpoint, and waits until they are committed.
    pub fn stop(&self) {
        let mut state = self.shared.state.lock();
        let timeout = if self.shared.stopper.is_stopping() { Duration::ZERO } else { STOP_TIMEOUT };
        self.shared.stopper.stop();
        state.runs.values().for_each(|run| run.stopper.stop());
        state.members.clear();
        self.shared.changed.notify_all();
        self.shared.changed.wait_while_for(
            &mut state,
            |state| !state.runs.is_empty() || state.embedding_queue.is_busy,
            timeout,
        );
        state.scheduler_lock = None;
    }
}

impl Drop for Scheduler {
    fn drop(&mut self) {
        self.stop();
    }
}
