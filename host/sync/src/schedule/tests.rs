//! The planner on a fake clock, with sources that only take time.

use std::collections::BTreeMap;

use autorag_model::{schedule::Timing, scope::InstanceKey, time::Timestamp};
use autorag_workspace::{
    History,
    Trigger::{self, CatchUp, Change, Config, First, Request, Retry, Schedule},
};
use proptest::prelude::*;

use super::planner::{Outcome, Planner, Slot};

const SECOND: i64 = 1000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

/// So many milliseconds after 2026-03-27T00:00Z, two days before Europe's clocks go forward.
fn at(millis: i64) -> Timestamp {
    Timestamp::from_millis(1_774_569_600_000 + millis).unwrap()
}

fn key(name: &str) -> InstanceKey {
    InstanceKey { skill: "fake".to_owned(), instance_id: name.to_owned() }
}

fn cron(expression: &str) -> Timing {
    Timing::new(Some(expression), Some("UTC"), None, None).unwrap()
}

fn every(millis: i64) -> Timing {
    Timing::new(None, None, Some(millis), None).unwrap()
}

struct Source {
    takes: i64,
    outcome: Outcome,
    refuses: bool,
    can_record: bool,
    stored: History,
    running_since: Option<i64>,
    starts: Vec<(i64, Trigger)>,
    forced: usize,
}

struct World {
    now: i64,
    planner: Planner,
    sources: BTreeMap<InstanceKey, Source>,
}

impl World {
    fn new(max_runs: usize) -> Self {
        Self { now: 0, planner: Planner::new(max_runs, 200), sources: BTreeMap::new() }
    }

    fn with(timing: &Timing, takes: i64) -> Self {
        let mut world = Self::new(16);
        world.add("a", timing, takes);
        world
    }

    fn add(&mut self, name: &str, timing: &Timing, takes: i64) {
        self.planner.slots.insert(key(name), Slot::new(timing.schedule(None), History::default()));
        self.slot(name).is_ready = true;
        let source = Source {
            takes,
            outcome: Outcome::Changed,
            refuses: false,
            can_record: true,
            stored: History::default(),
            running_since: None,
            starts: Vec::new(),
            forced: 0,
        };
        self.sources.insert(key(name), source);
    }

    fn slot(&mut self, name: &str) -> &mut Slot {
        self.planner.slots.get_mut(&key(name)).unwrap()
    }

    fn source(&mut self, name: &str) -> &mut Source {
        self.sources.get_mut(&key(name)).unwrap()
    }

    fn save(&mut self, name: &str) {
        let now = at(self.now);
        self.slot(name).changed(now);
    }

    /// The starts since the last call.
    fn starts(&mut self, name: &str) -> Vec<(i64, Trigger)> {
        std::mem::take(&mut self.source(name).starts)
    }

    /// Moves the clock from event to event, and checks at each that runs neither overlap nor pass the limit.
    fn run_until(&mut self, end: i64) -> &mut Self {
        loop {
            let now = self.now;
            for (key, source) in &mut self.sources {
                let Some(since) = source.running_since.take_if(|since| *since + source.takes <= now) else { continue };
                if source.can_record && source.outcome != Outcome::Busy {
                    let failures = if source.outcome == Outcome::Failed { source.stored.failures + 1 } else { 0 };
                    let (began, ended, was_refused) = (Some(at(since)), Some(at(now)), source.refuses);
                    source.stored = History { began, ended, failures, was_refused, ..History::default() };
                }
                self.planner.finish(key, source.outcome, source.stored.clone(), at(now));
            }
            for start in self.planner.start_due(at(now)) {
                let source = self.sources.get_mut(&start.key).unwrap();
                assert_eq!(source.running_since.replace(now), None, "two runs of {} overlap", start.key);
                source.starts.push((now, start.trigger));
                source.forced += usize::from(start.force);
            }
            let ends: Vec<i64> =
                self.sources.values().filter_map(|source| Some(source.running_since? + source.takes)).collect();
            assert!(ends.len() <= self.planner.max_runs);
            if now >= end {
                return self;
            }
            let wake = self.planner.wake_at(at(now)).map(|time| time.millis() - at(0).millis());
            self.now = ends.into_iter().chain(wake).fold(end, i64::min);
        }
    }
}

fn times(starts: &[(i64, Trigger)], unit: i64) -> Vec<i64> {
    starts.iter().map(|(time, _)| time / unit).collect()
}

#[test]
fn a_new_instance_runs_at_once_and_then_at_its_local_time() {
    let mut world = World::with(&Timing::new(Some("30 2 * * *"), Some("Europe/Berlin"), None, None).unwrap(), SECOND);
    let expected = [90 * MINUTE, DAY + 90 * MINUTE, 2 * DAY + HOUR, 3 * DAY + 30 * MINUTE].map(|time| (time, Schedule));
    assert_eq!(world.run_until(4 * DAY).starts("a"), [&[(0, First)], &expected[..]].concat());
}

#[test]
fn an_interval_does_not_drift_and_none_means_only_on_request() {
    let mut world = World::with(&every(10 * MINUTE), 7 * SECOND);
    world.add("manual", &every(0), SECOND);
    assert_eq!(times(&world.run_until(35 * MINUTE).starts("a"), SECOND), [0, 600, 1200, 1800]);
    assert_eq!(world.planner.next_start(&key("manual"), at(world.now)), None);
    world.slot("manual").request(false);
    assert_eq!(world.run_until(DAY).starts("manual"), [(35 * MINUTE, Request)]);
}

#[test]
fn a_week_of_sleep_costs_one_run() {
    let mut world = World::with(&cron("@hourly"), SECOND);
    world.run_until(MINUTE).starts("a");
    world.now = 7 * DAY + 20 * MINUTE;
    let expected = [(7 * DAY + 20 * MINUTE, CatchUp), (7 * DAY + HOUR, Schedule)];
    assert_eq!(world.run_until(7 * DAY + 90 * MINUTE).starts("a"), expected);
}

#[test]
fn what_the_store_remembers_decides_the_first_run_after_a_restart() {
    let done = History { began: Some(at(-10 * MINUTE)), ended: Some(at(-9 * MINUTE)), ..History::default() };
    for (stored, expected) in [
        (done.clone(), (50 * MINUTE, Schedule)),
        (History { began: Some(at(-DAY)), ended: Some(at(-DAY)), ..done }, (0, CatchUp)),
        (History { began: Some(at(-MINUTE)), ..done }, (0, CatchUp)),
        (History { was_interrupted: true, ..done }, (0, CatchUp)),
        (History { has_backlog: true, failures: 6, ..done }, (0, CatchUp)),
        (History { failures: 6, ..done }, (7 * MINUTE, Retry)),
        (History { failures: 9, was_refused: true, is_outdated: true, ..done }, (0, Config)),
    ] {
        let mut world = World::with(&every(HOUR), SECOND);
        world.slot("a").remember(stored);
        assert_eq!(world.run_until(55 * MINUTE).starts("a"), [expected]);
    }
}

#[test]
fn a_refresh_by_another_process_counts_even_with_other_settings() {
    let mut world = World::with(&every(HOUR), SECOND);
    world.run_until(30 * MINUTE).starts("a");
    let time = Some(at(30 * MINUTE));
    assert!(world.slot("a").learn(History { began: time, ended: time, is_outdated: true, ..History::default() }));
    assert_eq!(world.run_until(2 * HOUR).starts("a"), [(90 * MINUTE, Schedule)]);
}

#[test]
fn a_clock_that_is_put_back_stalls_nothing() {
    let mut world = World::with(&cron("@hourly"), SECOND);
    world.add("notes", &every(0), SECOND);
    world.run_until(MINUTE).starts("a");
    world.save("notes");
    world.now = -365 * DAY;
    assert_eq!(world.run_until(HOUR - 365 * DAY).starts("a"), [(-365 * DAY, CatchUp), (HOUR - 365 * DAY, Schedule)]);
    assert_eq!(world.starts("notes"), [(200 - 365 * DAY, Change)]);
}

#[test]
fn times_that_pass_during_a_run_are_left_out_and_requests_make_one_more() {
    let mut world = World::with(&cron("* * * * *"), 150 * SECOND);
    assert_eq!(times(&world.run_until(7 * MINUTE).starts("a"), MINUTE), [0, 3, 6]);
    [false, true, false].into_iter().for_each(|force| world.slot("a").request(force));
    assert_eq!(world.run_until(13 * MINUTE).starts("a"), [(510 * SECOND, Request), (12 * MINUTE, Schedule)]);
    assert_eq!(world.source("a").forced, 1);
}

#[test]
fn failures_back_off_and_a_success_restores_the_schedule() {
    let doubling = [0, 30, 90, 210, 450, 930, 1890, 3810];
    for can_record in [true, false] {
        let mut world = World::with(&every(10 * SECOND), 1);
        (world.source("a").outcome, world.source("a").can_record) = (Outcome::Failed, can_record);
        assert_eq!(times(&world.run_until(4 * HOUR).starts("a"), SECOND), [&doubling[..], &[7410, 11_010]].concat());
        (world.source("a").outcome, world.source("a").can_record) = (Outcome::Changed, true);
        assert_eq!(times(&world.run_until(14_635 * SECOND).starts("a"), SECOND), [14_610, 14_620, 14_630]);
    }
    let mut daily = World::with(&cron("@daily"), 1);
    daily.source("a").outcome = Outcome::Failed;
    assert_eq!(times(&daily.run_until(2 * DAY).starts("a"), SECOND), [&doubling[..], &[86_400, 172_800]].concat());
}

#[test]
fn a_service_that_refuses_is_never_asked_sooner_than_usual() {
    let mut world = World::with(&cron("*/10 * * * *"), 1);
    (world.source("a").outcome, world.source("a").refuses) = (Outcome::Failed, true);
    assert_eq!(times(&world.run_until(3 * HOUR).starts("a"), MINUTE), [0, 10, 20, 30, 40, 50, 66, 98, 158]);
    world.save("a");
    assert_eq!(times(&world.run_until(4 * HOUR).starts("a"), MINUTE), [218]);
}

#[test]
fn slow_sources_hold_up_no_other() {
    let mut world = World::new(16);
    (0..12).for_each(|number| world.add(&format!("a-slow-{number}"), &cron("@hourly"), DAY));
    world.add("quick", &cron("*/5 * * * *"), SECOND);
    world.add("notes", &every(0), 50);
    world.run_until(100).save("notes");
    assert_eq!(times(&world.run_until(16 * MINUTE).starts("quick"), SECOND), [3, 300, 600, 900]);
    assert_eq!(world.starts("notes"), [(300, Change)]);
}

#[test]
fn a_burst_of_changes_is_one_run_and_a_change_during_a_run_is_another() {
    let mut world = World::with(&every(0), 500);
    for time in [0, 50, 100, 400] {
        world.run_until(time).save("a");
    }
    assert_eq!(world.run_until(MINUTE).starts("a"), [(300, Change), (800, Change)]);

    world.source("a").takes = 10;
    (0..30).for_each(|step| world.run_until(MINUTE + step * 100).save("a"));
    assert_eq!(times(&world.run_until(HOUR).starts("a"), 100), [610, 620, 630]);
}

#[test]
fn changes_that_lead_to_nothing_take_at_most_half_the_time() {
    let mut world = World::with(&every(0), 10 * SECOND);
    world.source("a").outcome = Outcome::Unchanged;
    (0..50).for_each(|second| world.run_until(second * SECOND).save("a"));
    assert_eq!(times(&world.starts("a"), SECOND), [0, 20, 40]);
}

#[test]
fn a_busy_store_is_no_failure_and_loses_no_wish() {
    let mut world = World::with(&every(0), 1);
    world.add("b", &every(0), 1);
    world.save("a");
    world.slot("b").request(true);
    ["a", "b"].into_iter().for_each(|name| world.source(name).outcome = Outcome::Busy);
    world.run_until(9500);
    for name in ["a", "b"] {
        assert_eq!((world.starts(name).len(), world.slot(name).history().failures), (10, 0));
        (world.source(name).outcome, world.source(name).forced) = (Outcome::Changed, 0);
    }
    world.run_until(HOUR);
    assert_eq!((world.starts("a").len(), world.starts("b").len(), world.source("b").forced), (1, 1, 1));
}

#[test]
fn system_cron_at_the_same_interval_misses_no_turn() {
    let last = History { began: Some(at(300)), ended: Some(at(MINUTE)), ..History::default() };
    let due = |timing: Timing, now| last.due_by_poll(&timing.schedule(None), at(now));
    assert_eq!([5, 15].map(|minute| due(every(15 * MINUTE), minute * MINUTE)), [None, Some(Schedule)]);
    assert_eq!([14, 15].map(|minute| due(cron("*/15 * * * *"), minute * MINUTE)), [None, Some(Schedule)]);
}

proptest! {
    /// `run_until` checks the limit and overlaps.
    #[test]
    fn in_a_crowd_every_wish_is_met_and_nobody_starves(
        max_runs in 1..8_usize,
        sources in prop::collection::vec((1..10_i64, 1..3 * MINUTE), 1..10),
        wishes in prop::collection::vec((1..MINUTE, any::<prop::sample::Index>(), any::<bool>()), 0..20),
    ) {
        let mut world = World::new(max_runs);
        for (number, (minutes, takes)) in sources.iter().enumerate() {
            world.add(&number.to_string(), &every(minutes * MINUTE), *takes);
        }
        let mut wished = vec![0; sources.len()];
        for (pause, source, is_request) in wishes {
            let (number, now) = (source.index(sources.len()), world.now + pause);
            world.run_until(now);
            if is_request { world.slot(&number.to_string()).request(false) } else { world.save(&number.to_string()) }
            wished[number] = now;
        }
        world.run_until(3 * HOUR);
        for (number, wished) in wished.into_iter().enumerate() {
            let starts = times(&world.starts(&number.to_string()), 1);
            prop_assert!(starts.iter().any(|start| (wished..wished + HOUR).contains(start)));
            prop_assert!(starts.last() > Some(&(2 * HOUR)));
        }
    }
}
