//! Which instances to start, and when to look again. It reads no clock and no file: the time is an argument.

use std::collections::BTreeMap;

use autorag_model::{schedule::Schedule, scope::InstanceKey, time::Timestamp};
use autorag_workspace::{Due, History, Trigger};

/// Scheduled runs start a few at a time. One that outlasts [`YOUNG_MS`] no longer holds the others back.
const MAX_YOUNG_RUNS: usize = 4;
const YOUNG_MS: i64 = 1000;

/// Files that never rest are read after this many times the debounce.
const LONGEST_DEBOUNCE: i64 = 5;

/// How soon to try again for a store that another process is writing.
const BUSY_MS: i64 = 1000;

pub(super) struct Planner {
    pub max_runs: usize,
    pub debounce_ms: i64,
    pub slots: BTreeMap<InstanceKey, Slot>,
    /// These may outlive their slots, when the config drops an instance.
    running: BTreeMap<InstanceKey, Running>,
    latest_now: Option<Timestamp>,
}

/// A run, with the wishes that it answers.
struct Running {
    since: Timestamp,
    trigger: Trigger,
    request: Option<bool>,
    saw_changes: bool,
}

/// What is known of one instance.
pub(super) struct Slot {
    pub schedule: Schedule,
    /// Its files are watched, or need not be. A refresh before that could miss a change for good.
    pub is_ready: bool,
    stored: History,
    /// A failure that came before the store could record it.
    unrecorded: Option<History>,
    /// Someone asked for a refresh, perhaps a forced one.
    request: Option<bool>,
    /// The first and the latest change since its last refresh began.
    changes: Option<(Timestamp, Timestamp)>,
    /// Nothing starts before this.
    not_before: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Start {
    pub key: InstanceKey,
    pub trigger: Trigger,
    pub force: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    Changed,
    Unchanged,
    Failed,
    /// Another process held the store.
    Busy,
}

impl Slot {
    pub(super) fn new(schedule: Schedule, stored: History) -> Self {
        Self { schedule, is_ready: false, stored, unrecorded: None, request: None, changes: None, not_before: None }
    }

    pub(super) fn history(&self) -> &History {
        self.unrecorded.as_ref().unwrap_or(&self.stored)
    }

    /// Takes what the store says of the last refresh.
    pub(super) fn remember(&mut self, stored: History) {
        if stored != self.stored {
            (self.stored, self.unrecorded) = (stored, None);
        }
    }

    /// Takes what another process may have stored, and answers whether a refresh has ended since the last look.
    pub(super) fn learn(&mut self, stored: History) -> bool {
        let has_ended = stored.ended != self.stored.ended;
        // Two schedulers with different configs would otherwise answer each other's runs without end.
        self.remember(History { is_outdated: stored.is_outdated && self.stored.is_outdated, ..stored });
        has_ended
    }

    /// Its settings have changed, which may have mended what failed.
    pub(super) fn forgive(&mut self) {
        self.unrecorded = None;
    }

    pub(super) fn request(&mut self, force: bool) {
        self.request = Some(force || self.request == Some(true));
    }

    pub(super) fn changed(&mut self, now: Timestamp) {
        self.changes = Some((self.changes.map_or(now, |(first, _)| first), now));
    }

    fn next(&self, debounce_ms: i64, now: Timestamp) -> Option<Due> {
        let requested = self.request.map(|_| Due { at: now, trigger: Trigger::Request });
        let changed = self.changes.map(|(first, latest)| {
            let settled = latest.plus(debounce_ms).min(first.plus(debounce_ms.saturating_mul(LONGEST_DEBOUNCE)));
            let refused_until = self.history().refused_until().unwrap_or(settled);
            Due { at: settled.max(refused_until), trigger: Trigger::Change }
        });
        let scheduled = self.history().due(&self.schedule, now);
        let due = requested.or_else(|| scheduled.into_iter().chain(changed).min_by_key(|due| due.at.max(now)))?;
        Some(Due { at: due.at.max(self.not_before.unwrap_or(due.at)), ..due })
    }

    /// Whether a person is waiting for it.
    pub(super) fn is_urgent(&self) -> bool {
        self.request.is_some() || self.changes.is_some()
    }
}

impl Planner {
    pub(super) fn new(max_runs: usize, debounce_ms: i64) -> Self {
        Self { max_runs, debounce_ms, slots: BTreeMap::new(), running: BTreeMap::new(), latest_now: None }
    }

    /// The runs to start now. Each is running until [`finish`](Self::finish) is called for it.
    pub(super) fn start_due(&mut self, now: Timestamp) -> Vec<Start> {
        if self.latest_now.replace(now) > Some(now) {
            self.clock_was_put_back(now);
        }
        let mut due: Vec<_> = self.waiting(now).filter(|(.., due)| due.at <= now).collect();
        due.sort_by_key(|(_, slot, due)| (!slot.is_urgent(), slot.history().ended, due.at));
        let due: Vec<_> = due.into_iter().map(|(key, _, due)| (key.clone(), due.trigger)).collect();
        let mut starts = Vec::new();
        for (key, trigger) in due {
            let young = self.running.values().filter(|run| run.since.plus(YOUNG_MS) > now).count();
            let Some(slot) = self.slots.get_mut(&key) else { continue };
            if self.running.len() >= self.max_runs || young >= MAX_YOUNG_RUNS && !slot.is_urgent() {
                break;
            }
            let (request, saw_changes) = (slot.request.take(), slot.changes.take().is_some());
            self.running.insert(key.clone(), Running { since: now, trigger, request, saw_changes });
            starts.push(Start { key, trigger, force: request == Some(true) });
        }
        starts
    }

    /// A run has ended. `stored` is what its store says now.
    pub(super) fn finish(&mut self, key: &InstanceKey, outcome: Outcome, stored: History, now: Timestamp) {
        let Some(Running { since, trigger, request, saw_changes }) = self.running.remove(key) else { return };
        let Some(slot) = self.slots.get_mut(key) else { return };
        let failures = slot.history().failures.saturating_add(1);
        let is_recorded = stored.ended.is_some_and(|ended| (since..=now).contains(&ended));
        slot.remember(stored);
        match outcome {
            Outcome::Busy => {
                slot.not_before = Some(now.plus(BUSY_MS));
                request.into_iter().for_each(|force| slot.request(force));
                // The other process may have begun before the change.
                if saw_changes {
                    slot.changed(now);
                }
            }
            _ if !is_recorded => {
                slot.unrecorded = Some(History { began: Some(now), ended: Some(now), failures, ..History::default() });
            }
            // Files that are not indexed, such as an editor's own, may change without end.
            Outcome::Unchanged | Outcome::Failed if trigger == Trigger::Change => {
                slot.not_before = Some(now.plus((now.millis() - since.millis()).min(60_000)));
            }
            _ => {}
        }
    }

    /// The next instant at which [`start_due`](Self::start_due) may answer differently, if nothing else happens.
    pub(super) fn wake_at(&self, now: Timestamp) -> Option<Timestamp> {
        let come_of_age = self.running.values().map(|run| run.since.plus(YOUNG_MS));
        self.waiting(now).map(|(.., due)| due.at).chain(come_of_age).filter(|time| *time > now).min()
    }

    /// When the instance is next to start, as far as is known.
    pub(super) fn next_start(&self, key: &InstanceKey, now: Timestamp) -> Option<Timestamp> {
        let slot = self.slots.get(key)?;
        match self.running.get(key) {
            Some(run) if !slot.is_urgent() => slot.schedule.after(run.since, now),
            _ => slot.next(self.debounce_ms, now).map(|due| due.at.max(now)),
        }
    }

    fn waiting(&self, now: Timestamp) -> impl Iterator<Item = (&InstanceKey, &Slot, Due)> {
        let idle = self.slots.iter().filter(|(key, slot)| slot.is_ready && !self.running.contains_key(key));
        idle.filter_map(move |(key, slot)| Some((key, slot, slot.next(self.debounce_ms, now)?)))
    }

    fn clock_was_put_back(&mut self, now: Timestamp) {
        self.running.values_mut().for_each(|run| run.since = now.min(run.since));
        for slot in self.slots.values_mut() {
            slot.changes = slot.changes.map(|_| (now, now));
            slot.not_before = None;
        }
    }
}
