//! The checks that repeat a refresh with something coming in between: a cut at a checkpoint, or a change of the source.

use super::{
    Checker, Verdict,
    compare::{Documents, difference, shortfall, some},
    flaw,
    syncs::Lifecycle,
    tried,
};
use crate::{
    State,
    harness::{TrialOptions, copy_of},
};

pub(super) fn resume(checker: &Checker<'_>, lifecycle: &Lifecycle) -> Verdict {
    let (mut count, mut all) = (0, 0);
    for step in lifecycle.steps() {
        checker.harness.stage(Some(step.take.state))?;
        all += step.trial.observations.checkpoints;
        for checkpoint in checker.sample(1..=step.trial.observations.checkpoints).0 {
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

/// Repeats each sync of `before`, with the source going over to `after` at one of its requests.
pub(super) fn change_in_mid_sync(checker: &Checker<'_>, lifecycle: &Lifecycle) -> Verdict {
    let (mut count, mut all, mut undecided) = (0, 0, 0);
    let source = &lifecycle.fresh.documents;
    // Whether a window's old items were stored depends on when they left it.
    let comparable = |documents: &Documents| {
        let mut documents = documents.clone();
        documents.retain(|id, _| !checker.harness.scenario.terms.keeps_deleted || source.contains_key(id));
        documents
    };
    for step in std::iter::once(&lifecycle.first).chain(&lifecycle.repeats) {
        // A change shows only in these requests. One that comes before the first of them is a plain sync of `after`.
        let changing = &step.trial.observations.changing_requests;
        let (requests, total) = checker.sample(changing.iter().filter(|request| Some(*request) != changing.first()));
        all += total;
        for request in requests {
            let situation = format!("{}, with the source changing just before {request}", step.name);
            let store = copy_of(&step.start)?;
            checker.harness.stage(Some(State::Before))?;
            let take = TrialOptions { change_at: Some(request.clone()), ..step.take.clone() };
            let changed = checker.disturbed_sync(&store, take)?.documents;
            let lost = step.held.keys().filter(|id| source.contains_key(*id) && !changed.contains_key(*id));
            if let lost @ [_, ..] = &Vec::from_iter(lost)[..] {
                return flaw(
                    format!("{situation}, deletes {}, which the source still has", some(lost)),
                    "a change can push an item past a page, as with offsets, so ask for each missing item before deleting it, \
                     as `list_all` does; if the service's cursors cannot skip items, give those of `after` other values",
                );
            }
            checker.harness.stage(Some(State::After))?;
            let next = checker.disturbed_sync(&store, TrialOptions::reconciling(State::After))?;
            match difference(&comparable(&next.documents), &comparable(lifecycle.documents(State::After))) {
                Some(_) if !next.observations.unanswered.is_empty() => undecided += 1,
                Some(how) => {
                    return flaw(
                        format!("{situation}, is not made good by a reconcile: {how}"),
                        "take the cursor before reading what it stands for, and look at every item in Mode::Reconcile",
                    );
                }
                None => {}
            }
            count += 1;
        }
    }
    Ok(Ok(match (all, undecided) {
        (0, _) => "no sync has two requests whose answers change".to_owned(),
        (_, 0) => format!("the source changed at {}", tried(count, all, "request")),
        _ => format!(
            "the source changed at {}; for {undecided}, the fixtures do not answer the reconcile that follows",
            tried(count, all, "request")
        ),
    }))
}
