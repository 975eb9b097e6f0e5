//! `connector test`: what every connector owes its users, checked against fixtures with no network.

mod audiences;
mod compare;
mod expect;
mod failures;
mod ids;
mod interruptions;
mod own_items;
mod pages;
mod settings;
mod syncs;
mod unused;

use std::{collections::BTreeSet, path::PathBuf};

use autorag_engine::{Engine, model::text::counted};
use parking_lot::Mutex;
use serde::Serialize;
use tempfile::TempDir;

use crate::{
    Result, Scenario, State, Subject, Trial,
    harness::{Harness, Observations, TrialOptions, one_for_each_advice},
};

/// How one scenario went.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The scenario's folder.
    pub fixtures: PathBuf,
    /// Whether every check passed.
    pub ok: bool,
    /// The checks, in order, without those that do not apply or that build on one that failed.
    pub checks: Vec<Check>,
}

impl Report {
    /// The report for a component that does not load, because of [`Error::Manifest`](crate::Error::Manifest).
    pub fn of_invalid_manifest(fixtures: PathBuf, detail: String) -> Self {
        let fix = Some("correct that key of the manifest; docs/reference/manifest.md lists them all");
        Self { fixtures, ok: false, checks: vec![Check { name: "manifest", ok: false, detail, fix }] }
    }

    /// Whether every check was made to its end.
    pub(crate) fn has_asked_everything(&self) -> bool {
        self.checks.iter().any(|check| check.name == "unused")
    }
}

/// One check.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// A stable name.
    pub name: &'static str,
    /// Whether it passed.
    pub ok: bool,
    /// What was tried, or what went wrong.
    pub detail: String,
    /// What to change, if it failed.
    pub fix: Option<&'static str>,
}

/// What went wrong, and what to change.
struct CheckFailure {
    detail: String,
    fix: &'static str,
}

/// A check ends with what it tried, with a flaw, or with a failure of the kit itself.
type Verdict = Result<Result<String, CheckFailure>>;

fn flaw(detail: impl Into<String>, fix: &'static str) -> Verdict {
    Ok(Err(CheckFailure { detail: detail.into(), fix }))
}

fn tried(count: usize, of: usize, noun: &str) -> String {
    if count == of { counted(count as u64, noun) } else { format!("{count} of {}", counted(of as u64, noun)) }
}

/// A harness that remembers what any of its refreshes attempted.
struct Checker<'a> {
    harness: &'a Harness<'a>,
    /// How many checkpoints and requests of one sync are tried.
    sample: usize,
    refused: Mutex<BTreeSet<String>>,
    unanswered: Mutex<BTreeSet<String>>,
}

impl Checker<'_> {
    fn sync(&self, store: &TempDir, take: TrialOptions) -> Result<Trial> {
        let trial = self.harness.sync(store, take)?;
        self.note(&trial.observations);
        Ok(trial)
    }

    /// A sync that meets a disturbance, and so is free to ask what no fixture foresaw.
    fn disturbed_sync(&self, store: &TempDir, take: TrialOptions) -> Result<Trial> {
        let trial = self.harness.sync(store, take)?;
        self.note_refusals(&trial.observations);
        Ok(trial)
    }

    fn note(&self, observations: &Observations) {
        self.note_refusals(observations);
        self.unanswered.lock().extend(observations.unanswered.iter().cloned());
    }

    fn note_refusals(&self, observations: &Observations) {
        self.refused.lock().extend(observations.refused.iter().cloned());
    }

    /// The different items in their order, or with `--sample` so many of them, evenly spread; and how many there are.
    fn sample<T: Ord + Copy>(&self, items: impl IntoIterator<Item = T>) -> (Vec<T>, usize) {
        let mut seen = BTreeSet::new();
        let items: Vec<T> = items.into_iter().filter(|item| seen.insert(*item)).collect();
        let stride = items.len().div_ceil(self.sample).max(1);
        (items.into_iter().step_by(stride).collect(), seen.len())
    }

    fn sandbox(&self) -> Verdict {
        match &*self.refused.lock() {
            refused if refused.is_empty() => Ok(Ok("nothing outside the manifest was attempted".to_owned())),
            refused => flaw(
                format!("the sandbox refused {}", compare::some(one_for_each_advice(refused))),
                "declare it under `needs` in the manifest, or stop attempting it",
            ),
        }
    }

    fn fixtures(&self) -> Verdict {
        match &*self.unanswered.lock() {
            unanswered if unanswered.is_empty() => Ok(Ok("every request was answered".to_owned())),
            unanswered => flaw(
                format!("no fixture answers {}", compare::some(unanswered)),
                "add the exchange to that state's http.json, or record again; if it holds a time, set `now` in scenario.json",
            ),
        }
    }
}

/// Runs all checks. With `sample`, only so many checkpoints and requests of each sync are tried, evenly spread.
pub fn test(engine: &Engine, subject: &Subject, scenario: &Scenario, sample: Option<usize>) -> Result<Report> {
    examine(&Harness::new(engine, subject, scenario, None)?, sample)
}

pub(crate) fn examine(harness: &Harness<'_>, sample: Option<usize>) -> Result<Report> {
    let checker = Checker {
        harness,
        sample: sample.unwrap_or(usize::MAX).max(1),
        refused: Mutex::default(),
        unanswered: Mutex::default(),
    };
    let mut checks = Checks::default();
    checks.note("manifest", settings::manifest(harness))?;
    checks.note("config", settings::config(harness))?;
    if settings::are_accepted(harness)? {
        examine_syncs(&checker, &mut checks)?;
    }
    checks.note("sandbox", checker.sandbox())?;
    checks.note("fixtures", checker.fixtures())?;
    // These two are known last, and are read first, since they explain why later checks fail.
    checks.0[2..].rotate_right(2);
    // A check that fails, or takes a sample, leaves requests unmade.
    if checks.have_passed() && sample.is_none() && !harness.library.exchanges(State::Before).is_empty() {
        checks.note("unused", unused::exchanges(&harness.library))?;
    }
    Ok(Report { fixtures: harness.scenario.folder.clone(), ok: checks.have_passed(), checks: checks.0 })
}

fn examine_syncs(checker: &Checker<'_>, checks: &mut Checks) -> Result<()> {
    let (lifecycle, scenario) = (syncs::Lifecycle::run(checker)?, checker.harness.scenario);
    let members = audiences::Members::list(checker)?;
    // Whatever else went wrong would only follow from the refusal.
    if !checker.refused.lock().is_empty() || !checks.note("sync", lifecycle.first_sync())? {
        return Ok(());
    }
    if lifecycle.uses_http() {
        checks.note("pages", pages::all_are_read(&lifecycle))?;
    }
    checks.note("unique-ids", ids::unique(&lifecycle))?;
    let is_repeatable = checks.note("stable-ids", ids::stable(checker, &lifecycle))?;
    checks.note("second-sync", lifecycle.second_sync())?;
    let follows_changes = checks.note("changes", lifecycle.changes(scenario))?;
    if let Some(members) = &members {
        checks.note("audiences", members.check(checker, &lifecycle))?;
    }
    if let Some(expectations) = &scenario.terms.expect {
        checks.note("expect", expect::check(expectations, &lifecycle, members.as_ref()))?;
    }
    // These compare runs, which says nothing if undisturbed ones differ.
    if is_repeatable {
        checks.note("resume", interruptions::resume(checker, &lifecycle))?;
        checks.note("failures", failures::check(checker, &lifecycle, members.as_ref()))?;
        if follows_changes && !lifecycle.first.trial.requests.is_empty() {
            checks.note("mid-sync", interruptions::change_in_mid_sync(checker, &lifecycle))?;
        }
    }
    Ok(())
}

#[derive(Default)]
struct Checks(Vec<Check>);

impl Checks {
    /// Adds a check, and answers whether it has passed.
    fn note(&mut self, name: &'static str, verdict: Verdict) -> Result<bool> {
        let (detail, fix) = verdict?.map_or_else(|flaw| (flaw.detail, Some(flaw.fix)), |tried| (tried, None));
        self.0.push(Check { name, ok: fix.is_none(), detail, fix });
        Ok(fix.is_none())
    }

    fn have_passed(&self) -> bool {
        self.0.iter().all(|check| check.ok)
    }
}
