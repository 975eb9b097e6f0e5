//! Confirms each instance's members on a rhythm of their own, whatever its refreshes are doing.

use std::{
    collections::HashMap,
    sync::Arc,
    thread::JoinHandle,
    time::{Duration, Instant},
};

use autorag_model::{diagnostic::Diagnostic, scope::InstanceKey};
use parking_lot::MutexGuard;

use super::Shared;
use crate::refresh::Silent;

/// The longest time between two looks at what is due, and so how late a changed config is noticed.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

/// Each sync has a thread of its own, since one may wait out a rate limit for an hour.
const MAX_THREADS: usize = 8;

/// One instance's last sync by this process: its settings, when it began, and its thread.
type Attempt = (u64, Instant, JoinHandle<()>);

pub(super) fn work(shared: &Arc<Shared>) {
    let mut attempts: HashMap<InstanceKey, Attempt> = HashMap::new();
    let mut state = shared.state.lock();
    while !shared.stopper.is_stopping() {
        let wait = MutexGuard::unlocked(&mut state, || start_what_is_due(shared, &mut attempts));
        shared.changed.wait_while_for(&mut state, |_| !shared.stopper.is_stopping(), wait);
    }
}

/// Answers with how long to wait.
fn start_what_is_due(shared: &Shared, attempts: &mut HashMap<InstanceKey, Attempt>) -> Duration {
    let indexer = (shared.current)();
    let Some(people) = &indexer.workspace.config.people else { return LONGEST_WAIT };
    let interval = Duration::from_millis(people.sync_interval_ms.into());
    for instance in indexer.with_members_due(indexer.workspace.supported()) {
        let (key, settings) = (instance.key().clone(), instance.settings_hash());
        // A sync whose outcome cannot be saved stays due, and must not be repeated without a pause.
        let is_recent =
            |(used, began, thread): &Attempt| !thread.is_finished() || *used == settings && began.elapsed() < interval;
        let running = attempts.values().filter(|(.., thread)| !thread.is_finished()).count();
        if attempts.get(&key).is_some_and(is_recent) || running >= MAX_THREADS {
            continue;
        }
        let indexer = Arc::clone(&indexer);
        let sync = move || indexer.sync_members(&[instance], &Silent).iter().for_each(Diagnostic::log);
        attempts
            .extend(std::thread::Builder::new().spawn(sync).map(|thread| (key, (settings, Instant::now(), thread))));
    }
    LONGEST_WAIT.min(interval / 4)
}
