//! Follows what happens outside the scheduler: edits of the config, refreshes by other processes, and changed files.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use autorag_model::{
    diagnostic::{Code, Diagnostic, Severity},
    scope::InstanceKey,
    time::Timestamp,
};
use autorag_sandbox::Grant;
use autorag_workspace::{History, Instance, LastRefresh, Provider};

use super::{
    Shared, State,
    planner::Slot,
    watch::{self, FileEvent, Filter, Watch, Watchers},
};
use crate::{indexer::Indexer, scheduler_lock::SchedulerLock};

const INTERVAL: Duration = Duration::from_millis(500);

/// How long a first refresh waits for its watch, which another instance's hung folder may hold up.
const WATCH_TIMEOUT: Duration = Duration::from_secs(30);

/// An instance of the config in effect.
pub(super) struct Member {
    pub instance: Arc<Instance>,
    pub is_watched: bool,
    is_polled: bool,
    since: Instant,
    _watch: Option<Watch>,
}

/// Looks at the config and the stores twice a second, until the scheduler stops.
pub(super) fn follow(shared: &Arc<Shared>) {
    let mut seen = Arc::clone(&shared.state.lock().indexer);
    while !shared.stopper.is_stopping() {
        std::thread::sleep(INTERVAL);
        let indexer = (shared.current)();
        if !Arc::ptr_eq(&indexer, &seen) {
            seen = indexer;
            // Only a connector can tell whether its own settings are sound.
            match seen.check(&[]) {
                Ok(warnings) => {
                    adopt(shared, &seen);
                    tracing::info!("the changed config is in effect");
                    warnings.iter().for_each(Diagnostic::log);
                }
                Err(mistake) => {
                    tracing::error!("the config has a mistake, so refreshes go on with the last sound one: {mistake}");
                }
            }
        }
        read_stores(shared);
        stop_waiting_for_watches(&mut shared.state.lock());
    }
}

/// A watch that starts late brings another refresh, so no change is missed.
fn stop_waiting_for_watches(State { planner, members, .. }: &mut State) {
    for (key, slot) in planner.slots.iter_mut().filter(|(_, slot)| !slot.is_ready) {
        slot.is_ready = members.get(key).is_some_and(|member| member.since.elapsed() > WATCH_TIMEOUT);
    }
}

/// Puts a config in effect. An instance that reads the same as before keeps its run, its watch and its place.
pub(super) fn adopt(shared: &Arc<Shared>, indexer: &Arc<Indexer>) {
    let statuses =
        indexer.workspace.stores.statuses::<LastRefresh>(indexer.workspace.supported().map(|instance| &instance.store));
    let instances =
        indexer.workspace.supported().zip(statuses.into_iter().map(|last| last.ok().flatten().unwrap_or_default()));
    let scheduler_lock = SchedulerLock::announce(&indexer.workspace.config.data_folder());
    let mut state = shared.state.lock();
    if shared.stopper.is_stopping() {
        return;
    }
    let has_moved = (&state.indexer.workspace.config.workspace, &state.indexer.workspace.config.store)
        != (&indexer.workspace.config.workspace, &indexer.workspace.config.store);
    let State { planner, members, watchers, runs, embedding_queue, .. } = &mut *state;
    let mut former = std::mem::take(members);
    for (instance, last) in instances {
        let (key, is_to_watch) = (instance.key(), instance.config.timing.watch);
        let slot = planner.slots.entry(key.clone());
        let slot = slot.or_insert_with(|| Slot::new(instance.schedule(&last), History::of(instance, &last)));
        slot.schedule = instance.schedule(&last);
        slot.forgive();
        let is_the_same = |member: &Member| {
            let before = &member.instance;
            !has_moved
                && before.settings_hash() == instance.settings_hash()
                && before.config.timing.watch == is_to_watch
        };
        let member = match former.get(key).is_some_and(is_the_same).then(|| former.remove(key)).flatten() {
            Some(member) => Member { instance: Arc::clone(instance), ..member },
            None => {
                slot.remember(History::of(instance, &last));
                slot.is_ready = !is_to_watch;
                let watch = is_to_watch.then(|| start_watch(watchers, Arc::downgrade(shared), indexer, instance));
                Member {
                    instance: Arc::clone(instance),
                    is_watched: false,
                    is_polled: false,
                    since: Instant::now(),
                    _watch: watch,
                }
            }
        };
        members.insert(key.clone(), member);
        embedding_queue.queue(key);
    }
    former.keys().filter_map(|key| runs.get(key)).for_each(|run| run.stopper.stop());
    planner.slots.retain(|key, _| members.contains_key(key));
    planner.max_runs = indexer.workspace.config.max_concurrent_refreshes;
    (state.indexer, state.scheduler_lock) = (Arc::clone(indexer), Some(scheduler_lock));
    shared.changed.notify_all();
}

fn start_watch(
    watchers: &mut Watchers,
    shared: Weak<Shared>,
    indexer: &Arc<Indexer>,
    instance: &Arc<Instance>,
) -> Watch {
    let (indexer, instance, key) = (Arc::clone(indexer), Arc::clone(instance), instance.key().clone());
    let report = move |sighting| shared.upgrade().iter().for_each(|shared| sighted(shared, &key, sighting));
    let paths = move || match indexer.grant_of(&instance) {
        Some(grant) => (grant.paths().to_vec(), change_filter(&indexer, &instance, &grant)),
        None => (Vec::new(), None),
    };
    watchers.start(Box::new(paths), Arc::new(report))
}

/// For a folder of documents, what keeps the files that are never indexed from starting a refresh.
fn change_filter(indexer: &Indexer, instance: &Instance, grant: &Grant) -> Option<Arc<Filter>> {
    let filter = grant.change_filter(indexer.catalog.connector(&instance.provider).ok()?.manifest().folder.as_ref()?);
    let (catalog, key, has_companions) =
        (Arc::clone(&indexer.catalog), instance.key().clone(), instance.has_companions());
    Some(Arc::new(move |root: &Path, below: &Path| {
        // A companion reads hidden files too, such as a Maildir's `.Sent`. It starts after its share is noted, so it
        // sees whatever was passed over before.
        let is_handed_over = || {
            let is_within = |found: &BTreeSet<PathBuf>| root.join(below).ancestors().any(|path| found.contains(path));
            catalog.handed_over.lock().get(&key).is_none_or(is_within)
        };
        filter.may_matter(root, below) || has_companions && is_handed_over()
    }))
}

fn sighted(shared: &Shared, key: &InstanceKey, sighting: FileEvent) {
    let mut state = shared.state.lock();
    let State { planner, members, .. } = &mut *state;
    let Some((slot, member)) = planner.slots.get_mut(key).zip(members.get_mut(key)) else { return };
    // A later change only puts the run off, so a flood of them need not wake anyone.
    let is_news = sighting != FileEvent::Change || !slot.is_urgent();
    if sighting != FileEvent::NothingToWatch {
        slot.changed(Timestamp::now());
    }
    slot.is_ready |= sighting != FileEvent::Change;
    let mut has_degraded = false;
    if let FileEvent::Watching { is_polling } = sighting {
        has_degraded = is_polling && !member.is_polled;
        (member.is_watched, member.is_polled) = (true, is_polling);
    }
    drop(state);
    if is_news {
        shared.changed.notify_all();
    }
    if has_degraded {
        let advice = format!(
            "the system does not report changes to its files, so they are compared every {} s; \
             see that each folder is readable, and on Linux raise fs.inotify.max_user_watches",
            watch::POLL_INTERVAL.as_secs()
        );
        Diagnostic::new(Code::WatchDegraded, Severity::Warning, advice).about(key).log();
    }
}

/// Learns of refreshes and resets by other processes, and of the default schedule of a component from a file.
fn read_stores(shared: &Shared) {
    let state = shared.state.lock();
    let (finished_runs, stores) = (state.finished_runs, state.indexer.workspace.stores.clone());
    let idle = state.members.iter().filter(|(key, _)| !state.runs.contains_key(key));
    let idle: Vec<_> = idle.map(|(_, member)| Arc::clone(&member.instance)).collect();
    drop(state);
    let statuses = stores.statuses::<LastRefresh>(idle.iter().map(|instance| &instance.store));
    // A cluster that does not answer has not forgotten anything.
    let stored =
        idle.iter().zip(statuses).filter_map(|(instance, last)| Some((instance, last.ok()?.unwrap_or_default())));

    let mut state = shared.state.lock();
    // What was read may be older than a run that has ended since.
    if state.finished_runs != finished_runs {
        return;
    }
    let State { planner, embedding_queue, runs, .. } = &mut *state;
    for (instance, last) in stored.filter(|(instance, _)| !runs.contains_key(instance.key())) {
        let Some(slot) = planner.slots.get_mut(instance.key()) else { continue };
        if matches!(instance.provider, Provider::File(_)) {
            slot.schedule = instance.schedule(&last);
        }
        if slot.learn(History::of(instance, &last)) {
            embedding_queue.queue(instance.key());
            shared.changed.notify_all();
        }
    }
}
