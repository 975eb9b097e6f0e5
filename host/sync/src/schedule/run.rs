//! Starts the runs that the planner asks for, each on a thread of its own.

use std::{
    ops::ControlFlow,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::Duration,
};

use autorag_model::{scope::InstanceKey, time::Timestamp};
use autorag_workspace::History;
use parking_lot::Mutex;

use super::{
    Shared, State,
    planner::{Outcome, Start},
};
use crate::refresh::{InstanceReceipt, Observer, Progress, StopSignal};

/// A timer stands still while the machine sleeps, so the wall clock is read at least this often.
const LONGEST_WAIT_MS: i64 = 1000;

/// A refresh under way.
pub(super) struct RefreshThread {
    pub stopper: StopSignal,
    pub progress: Mutex<Option<Progress>>,
}

/// Starts runs as they fall due, until the scheduler stops.
pub(super) fn dispatch(shared: &Arc<Shared>) {
    let mut state = shared.state.lock();
    while !shared.stopper.is_stopping() {
        let now = Timestamp::now();
        for start in state.planner.start_due(now) {
            launch(shared, &mut state, start);
        }
        let wait = state.planner.wake_at(now).map_or(LONGEST_WAIT_MS, |time| time.millis() - now.millis());
        shared.changed.wait_for(&mut state, Duration::from_millis(wait.clamp(1, LONGEST_WAIT_MS).unsigned_abs()));
    }
}

fn launch(shared: &Arc<Shared>, state: &mut State, Start { key, trigger, force }: Start) {
    let (indexer, instance) = (Arc::clone(&state.indexer), Arc::clone(&state.members[&key].instance));
    let run = Arc::new(RefreshThread { stopper: StopSignal::new(), progress: Mutex::default() });
    state.runs.insert(key.clone(), Arc::clone(&run));
    let shared = Arc::clone(shared);
    std::thread::spawn(move || {
        let observer: Arc<dyn Observer> = run;
        // A panic is this run's failure. The store is as it would be after a crash.
        let records =
            catch_unwind(AssertUnwindSafe(|| indexer.refresh_scheduled(&instance, force, trigger, &observer)));
        let records = records.unwrap_or_default();
        // The first is the instance's own, and the others are its companions'. If one was busy, all try again.
        let outcome = match records.first() {
            _ if records.iter().any(|record| record.receipt.was_busy) => Outcome::Busy,
            _ if records.iter().any(|record| outcome_of(&record.receipt) == Outcome::Changed)
                && records[0].receipt.ok =>
            {
                Outcome::Changed
            }
            own => own.map_or(Outcome::Failed, |record| outcome_of(&record.receipt)),
        };
        records.iter().filter(|record| !record.receipt.was_busy).for_each(|record| (shared.on_run)(record));
        let last = instance.last_refresh();

        let mut state = shared.state.lock();
        state.runs.remove(&key);
        // The config may have changed meanwhile.
        let current = state.members.get(&key).map_or(&instance, |member| &member.instance);
        let history = History::of(current, &last);
        state.planner.finish(&key, outcome, history, Timestamp::now());
        // What disturbed it may have been a file that starts no refresh itself, such as an editor's lock.
        if records.iter().any(|record| record.receipt.was_disturbed)
            && state.members.get(&key).is_some_and(|member| member.is_watched)
            && let Some(slot) = state.planner.slots.get_mut(&key)
        {
            slot.changed(Timestamp::now());
        }
        state.finished_runs += 1;
        if outcome != Outcome::Busy {
            state.embedding_queue.queue(&key);
        }
        shared.changed.notify_all();
    });
}

fn outcome_of(receipt: &InstanceReceipt) -> Outcome {
    match receipt {
        InstanceReceipt { was_busy: true, .. } => Outcome::Busy,
        InstanceReceipt { ok: false, .. } => Outcome::Failed,
        InstanceReceipt { added: 0, updated: 0, deleted: 0, .. } => Outcome::Unchanged,
        _ => Outcome::Changed,
    }
}

impl Observer for RefreshThread {
    fn progress(&self, _: &InstanceKey, progress: Progress) {
        *self.progress.lock() = Some(progress);
    }

    fn checkpoint(&self, _: &InstanceKey) -> ControlFlow<()> {
        self.stopper.checkpoint()
    }

    fn is_cancelled(&self, _: &InstanceKey) -> bool {
        self.stopper.is_cancelled()
    }
}
