//! The check that repeats each refresh with one request failing.

use std::collections::BTreeSet;

use parking_lot::Mutex;

use super::{
    Checker, Verdict,
    audiences::Members,
    compare::{Documents, difference, only_in, some},
    flaw,
    own_items::items_named_by,
    syncs::{Lifecycle, Step},
    tried,
};
use crate::{
    Error, Trial,
    cassette::describe,
    harness::{Fault, Observations, TrialOptions, copy_of},
};

const NOT_AN_EMPTY_LIST: &str = "a 403 or a 404 is not an empty list: return it with `?`, or `keep` what it hides and count that \
     with `report::unread`; only a 404 for a request with an item's own id says that the item is deleted";

/// The faults that one of the observed requests can meet.
pub(super) fn faults_for(request: &str, observations: &Observations) -> Vec<Fault> {
    let is_http = observations.answers.iter().any(|(asked, _)| describe(asked) == request);
    Fault::OUTAGES.into_iter().chain(Fault::REFUSALS.into_iter().filter(|_| is_http)).collect()
}

pub(super) fn check(checker: &Checker<'_>, lifecycle: &Lifecycle, members: Option<&Members>) -> Verdict {
    let (mut count, mut all) = (0, 0);
    for step in lifecycle.steps() {
        checker.harness.stage(Some(step.take.state))?;
        let (requests, total) = checker.sample(step.trial.requests.iter().map(|made| &made.request));
        all += total;
        for request in requests {
            let failing = &FailingRequest { checker, lifecycle, members, step, request, recovered: Mutex::default() };
            // Each has a store of its own, so they run side by side.
            let verdicts: Vec<Verdict> = std::thread::scope(|scope| {
                let faults = faults_for(request, &step.trial.observations);
                let threads = Vec::from_iter(faults.into_iter().map(|fault| scope.spawn(move || failing.meet(fault))));
                let panicked = |_| Err(Error::Failed("a check panicked".to_owned()));
                threads.into_iter().map(|thread| thread.join().unwrap_or_else(panicked)).collect()
            });
            if let Some(failed) = verdicts.into_iter().find(|verdict| !matches!(verdict, Ok(Ok(_)))) {
                return failed;
            }
            count += 1;
        }
    }
    if all > 0 {
        let statuses = if lifecycle.uses_http() { "429, 500, 401, 403, 404" } else { "429, 500, 401" };
        Ok(Ok(format!("{statuses} and a cut connection at {}", tried(count, all, "request"))))
    } else if checker.harness.scenario.before.files.is_empty() {
        Ok(Ok("it makes no request and reads no file".to_owned()))
    } else {
        vanish(checker, lifecycle)
    }
}

/// One request of one step.
struct FailingRequest<'a> {
    checker: &'a Checker<'a>,
    lifecycle: &'a Lifecycle,
    members: Option<&'a Members>,
    step: &'a Step,
    request: &'a str,
    /// What was left by the syncs that gave up at once, and whose next sync is being tried.
    recovered: Mutex<Vec<Documents>>,
}

impl FailingRequest<'_> {
    fn meet(&self, fault: Fault) -> Verdict {
        let Self { checker, lifecycle, step, request, .. } = *self;
        let store = copy_of(&step.start)?;
        let take = TrialOptions { fault: Some((request.to_owned(), fault)), ..step.take.clone() };
        let failed = checker.disturbed_sync(&store, take)?;
        let situation = format!("{}, with {fault} at {request}", step.name);
        let is_refusal = Fault::REFUSALS.contains(&fault);
        let fix = |of_outage| if is_refusal { NOT_AN_EMPTY_LIST } else { of_outage };

        let expected = &step.trial.documents;
        let deleted = if fault == Fault::NOT_FOUND { items_named_by(request, expected) } else { BTreeSet::new() };
        let mut lacking = only_in(expected, &failed.documents);
        lacking.retain(|id| !deleted.contains(id));
        let hidden = match (is_refusal, &lacking[..]) {
            _ if !failed.receipt.complete || failed.observations.checkpoints_at_fault.is_none() => None,
            (_, [_, ..]) => Some(format!(" that lacks {}", some(&lacking))),
            // A connector may go on without what it is refused, such as people's names, if it says so.
            (true, []) if !deleted.is_empty() || self.has_told(&failed) => None,
            (true, []) => lifecycle.deviation(step, &failed.documents).map(|how| format!(" in which {how}")),
            (false, []) if failed.observations.is_fault_avoidable && failed.documents == *expected => None,
            (false, []) => Some(String::new()),
        };
        if let Some(how) = hidden {
            return flaw(
                format!("{situation}, reports a complete sync{how}"),
                fix(
                    "return the error with `?` (after `Response::success`), or count what was missed with `report::unread`",
                ),
            );
        }
        lacking.retain(|id| step.held.contains_key(*id));
        if !lacking.is_empty() {
            return flaw(
                format!("{situation}, loses {}", some(lacking)),
                fix("do not end a listing that missed something, or `keep` what could not be read"),
            );
        }
        if let Some(how) = self.members.and_then(|members| members.opened(step, &failed.documents)) {
            return flaw(
                format!("{situation}, widens rights: {how}"),
                "do not deliver a document whose restrictions could not be read, or deliver it with no audience",
            );
        }
        // A deleted item does not come back, so no connector owes it a second look.
        if !deleted.is_empty() || self.is_recovery_tried(&failed) {
            return Ok(Ok(String::new()));
        }
        let next = if is_refusal {
            checker.disturbed_sync(&store, step.take.clone())?
        } else {
            checker.sync(&store, step.take.clone())?
        };
        match lifecycle.deviation(step, &next.documents) {
            // A refusal may be taken to last, as long as each sync reports it.
            Some(how) if !is_refusal || !self.has_told(&next) || !next.observations.unanswered.is_empty() => {
                checker.note(&next.observations);
                flaw(
                    format!("{situation}, is not made good by the next one: {how}"),
                    "do not move the cursor past what failed",
                )
            }
            _ => Ok(Ok(String::new())),
        }
    }

    /// Whether the receipt says that something is left out.
    fn has_told(&self, trial: &Trial) -> bool {
        !trial.receipt.complete || trial.receipt.diagnostics != self.step.trial.receipt.diagnostics
    }

    /// A sync that gives up without another checkpoint leaves the same store, whatever the fault was.
    fn is_recovery_tried(&self, failed: &Trial) -> bool {
        if failed.receipt.ok || failed.observations.checkpoints_at_fault != Some(failed.observations.checkpoints) {
            return false;
        }
        let mut recovered = self.recovered.lock();
        let is_tried = recovered.contains(&failed.documents);
        recovered.push(failed.documents.clone());
        is_tried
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
        None => Ok(Ok("a source whose files have vanished".to_owned())),
    }
}
