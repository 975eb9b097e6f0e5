//! The checks that repeat each refresh of the course with a disturbance: a cut at a checkpoint, or a failure.

use std::collections::BTreeSet;

use autorag_engine::model::text::counted;

use super::{
    Checker, Verdict,
    compare::{difference, shortfall, some},
    flaw,
    syncs::{Lifecycle, Step},
};
use crate::{
    Error,
    harness::{Fault, TrialOptions, copy_of},
};

fn steps(lifecycle: &Lifecycle) -> impl Iterator<Item = &Step> {
    std::iter::once(&lifecycle.first).chain(&lifecycle.updates)
}

/// At most `sample` of the items, evenly spread.
fn spread<T>(items: Vec<T>, sample: usize) -> impl Iterator<Item = T> {
    let stride = items.len().div_ceil(sample).max(1);
    items.into_iter().step_by(stride)
}

fn tried(count: usize, of: usize, noun: &str) -> String {
    if count == of { counted(count as u64, noun) } else { format!("{count} of {}", counted(of as u64, noun)) }
}

pub(super) fn resume(checker: &Checker<'_>, lifecycle: &Lifecycle) -> Verdict {
    let (mut count, mut all) = (0, 0);
    for step in steps(lifecycle) {
        checker.harness.stage(Some(step.take.state))?;
        all += step.trial.observations.checkpoints;
        for checkpoint in spread((1..=step.trial.observations.checkpoints).collect(), checker.sample) {
            let store = copy_of(&step.start)?;
            checker.sync(&store, TrialOptions { cut_at: Some(checkpoint), ..step.take.clone() })?;
            let resumed = checker.sync(&store, step.take.clone())?;
            let how = lifecycle.deviation(step, &resumed.documents);
            if let Some(how) = how.or_else(|| (!resumed.receipt.complete).then(|| shortfall(&resumed))) {
                return flaw(
                    format!("{}, cut off at checkpoint {checkpoint} and resumed: {how}", step.name),
                    "checkpoint only after putting what the cursor passes, and do not begin a listing again when resuming inside it",
                );
            }
            count += 1;
        }
    }
    Ok(Ok(if all == 0 {
        "it saves no checkpoint, so a sync that is cut off starts again".to_owned()
    } else {
        format!("cut off at {}", tried(count, all, "checkpoint"))
    }))
}

pub(super) fn failures(checker: &Checker<'_>, lifecycle: &Lifecycle) -> Verdict {
    let (mut count, mut all) = (0, 0);
    for step in steps(lifecycle) {
        checker.harness.stage(Some(step.take.state))?;
        let mut seen = BTreeSet::new();
        let requests: Vec<&String> =
            step.trial.requests.iter().map(|made| &made.request).filter(|request| seen.insert(*request)).collect();
        all += requests.len();
        for request in spread(requests, checker.sample) {
            // Each has a store of its own, so the four run side by side.
            let verdicts = std::thread::scope(|scope| {
                let threads =
                    Fault::ALL.map(|fault| scope.spawn(move || fail_once(checker, lifecycle, step, request, fault)));
                threads
                    .map(|thread| thread.join().unwrap_or_else(|_| Err(Error::Failed("a check panicked".to_owned()))))
            });
            if let Some(failed) = verdicts.into_iter().find(|verdict| !matches!(verdict, Ok(Ok(_)))) {
                return failed;
            }
            count += 1;
        }
    }
    let mut disturbances = Vec::from_iter(
        (all > 0).then(|| format!("429, 500, 401 and a cut connection at {}", tried(count, all, "request"))),
    );
    if !checker.harness.scenario.before.files.is_empty() && all == 0 {
        if let Err(flaw) = vanish(checker, lifecycle)? {
            return Ok(Err(flaw));
        }
        disturbances.push("a source whose files have vanished".to_owned());
    }
    Ok(Ok(if disturbances.is_empty() {
        "it makes no request and reads no file".to_owned()
    } else {
        disturbances.join("; ")
    }))
}

fn fail_once(checker: &Checker<'_>, lifecycle: &Lifecycle, step: &Step, request: &str, fault: Fault) -> Verdict {
    let store = copy_of(&step.start)?;
    let failed =
        checker.sync(&store, TrialOptions { fault: Some((request.to_owned(), fault)), ..step.take.clone() })?;
    let situation = format!("{}, with {fault} at {request}", step.name);
    let was_avoided = failed.observations.is_fault_avoidable && failed.documents == step.trial.documents;
    if failed.observations.fault_hits > 0 && failed.receipt.complete && !was_avoided {
        return flaw(
            format!("{situation}, reports a complete sync"),
            "return the error with `?` (after `Response::success`), or count what was missed with `report::unread`",
        );
    }
    let lost: Vec<_> = step
        .held
        .iter()
        .filter(|id| step.trial.documents.contains_key(*id) && !failed.documents.contains_key(*id))
        .collect();
    if !lost.is_empty() {
        return flaw(
            format!("{situation}, loses {}", some(lost)),
            "do not end a listing that missed something, or `keep` what could not be read",
        );
    }
    match lifecycle.deviation(step, &checker.sync(&store, step.take.clone())?.documents) {
        Some(how) => flaw(
            format!("{situation}, is not made good by the next one: {how}"),
            "do not move the cursor past what failed",
        ),
        None => Ok(Ok(String::new())),
    }
}

/// The file connector's failure: a volume that is not mounted.
fn vanish(checker: &Checker<'_>, lifecycle: &Lifecycle) -> Verdict {
    let step = &lifecycle.updates[0];
    let store = copy_of(&step.start)?;
    checker.harness.stage(None)?;
    let trial = checker.sync(&store, TrialOptions { reconcile: true, ..step.take.clone() })?;
    let fix = "return the error of a path that cannot be read, and confirm nothing as gone because of it";
    match difference(&trial.documents, &lifecycle.first.trial.documents) {
        Some(how) => flaw(format!("when its files have vanished, {how}"), fix),
        None if trial.receipt.complete => flaw("when its files have vanished, it reports a complete sync", fix),
        None => Ok(Ok(String::new())),
    }
}
