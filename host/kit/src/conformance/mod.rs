//! `connector test`: what every connector owes its users, checked against fixtures with no network.

mod compare;
mod interruptions;
mod settings;
mod syncs;

use std::{collections::BTreeSet, path::PathBuf};

use autorag_engine::Engine;
use parking_lot::Mutex;
use serde::Serialize;
use tempfile::TempDir;

use crate::{
    Result, Scenario, Subject, Trial,
    harness::{Harness, TrialOptions},
};

/// How one scenario went.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The scenario's folder.
    pub fixtures: PathBuf,
    /// Whether every check passed.
    pub ok: bool,
    /// The checks, in order. If the first sync fails, those that build on it are not among them.
    pub checks: Vec<Check>,
}

impl Report {
    /// The report for a component that does not load, because of [`Error::Manifest`](crate::Error::Manifest).
    pub fn of_invalid_manifest(fixtures: PathBuf, detail: String) -> Self {
        let fix = Some("correct that key of the manifest; docs/reference/manifest.md lists them all");
        Self { fixtures, ok: false, checks: vec![Check { name: "manifest", ok: false, detail, fix }] }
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
        // A fallback after a failure is free to ask what no fixture foresaw.
        let is_disturbed = take.fault.is_some();
        let trial = self.harness.sync(store, take)?;
        self.refused.lock().extend(trial.observations.refused.iter().cloned());
        self.unanswered.lock().extend(trial.observations.unanswered.iter().filter(|_| !is_disturbed).cloned());
        Ok(trial)
    }

    fn sandbox(&self) -> Verdict {
        match &*self.refused.lock() {
            refused if refused.is_empty() => Ok(Ok("nothing outside the manifest was attempted".to_owned())),
            refused => flaw(
                format!("the sandbox refused {}", compare::some(refused)),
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
    let mut checks = Vec::new();
    let mut note = |name: &'static str, verdict: Result<String, CheckFailure>| {
        let (detail, fix) = verdict.map_or_else(|flaw| (flaw.detail, Some(flaw.fix)), |tried| (tried, None));
        checks.push(Check { name, ok: fix.is_none(), detail, fix });
        fix.is_none()
    };
    note("manifest", settings::manifest(harness)?);
    note("config", settings::config(harness)?);
    if settings::are_accepted(harness)? {
        let lifecycle = syncs::Lifecycle::run(&checker)?;
        if note("sync", lifecycle.first_sync()?) {
            note("unique-ids", lifecycle.unique_ids()?);
            let is_repeatable = note("stable-ids", lifecycle.stable_ids()?);
            note("second-sync", lifecycle.second_sync()?);
            note("changes", lifecycle.changes(harness.scenario)?);
            // These compare runs, which says nothing if undisturbed ones differ.
            if is_repeatable {
                note("resume", interruptions::resume(&checker, &lifecycle)?);
                note("failures", interruptions::failures(&checker, &lifecycle)?);
            }
        }
    }
    note("sandbox", checker.sandbox()?);
    note("fixtures", checker.fixtures()?);
    // These two are known last, and are read first, since they explain why later checks fail.
    checks[2..].rotate_right(2);
    Ok(Report { fixtures: harness.scenario.folder.clone(), ok: checks.iter().all(|check| check.ok), checks })
}
