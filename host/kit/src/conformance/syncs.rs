//! The undisturbed course of a source's life, and the checks that read it.

use autorag_engine::model::text::counted;
use tempfile::TempDir;

use super::{
    Checker, Verdict,
    compare::{Documents, difference, edited, only_in, shortfall, some},
    flaw,
};
use crate::{
    Result, Scenario, State, Trial,
    harness::{TrialOptions, copy_of, scratch},
};

/// One refresh of the course, which other checks repeat with a disturbance.
pub(super) struct Step {
    pub name: &'static str,
    pub take: TrialOptions,
    /// The store as the step found it.
    pub start: TempDir,
    /// What it held.
    pub held: Documents,
    pub trial: Trial,
}

pub(super) struct Lifecycle {
    /// A first sync of `before`.
    pub first: Step,
    /// Another, into a store of its own.
    pub twin: Trial,
    /// An incremental sync and a reconcile after `first`, with nothing changed.
    pub repeats: [Step; 2],
    /// An incremental sync of `after` on top of `first`, and a reconcile on top of that.
    pub updates: [Step; 2],
    /// A first sync of `after`, which is what the updates have to arrive at.
    pub fresh: Trial,
}

impl Lifecycle {
    pub(super) fn run(checker: &Checker<'_>) -> Result<Self> {
        let step = |name, store: &TempDir, previous: Option<&Step>, take: TrialOptions| {
            Ok::<_, crate::Error>(Step {
                name,
                start: copy_of(store)?,
                held: previous.map(|step| step.trial.documents.clone()).unwrap_or_default(),
                trial: checker.sync(store, take.clone())?,
                take,
            })
        };
        let [before, after] = [State::Before, State::After].map(TrialOptions::of);
        let store = scratch()?;

        checker.harness.stage(Some(State::Before))?;
        let first = step("the first sync", &store, None, before.clone())?;
        let twin = checker.sync(&scratch()?, before.clone())?;
        let unchanged = copy_of(&store)?;
        let second = step("a second sync", &unchanged, Some(&first), before.clone())?;
        let third = step("a reconcile", &unchanged, Some(&second), TrialOptions::reconciling(State::Before))?;
        let repeats = [second, third];

        // Without an `after` the same state is synced again, so that a recording stays within its own.
        let after = if checker.harness.scenario.after.is_some() { after } else { before };
        checker.harness.stage(Some(after.state))?;
        let incremental = step("the incremental sync", &store, Some(&first), after.clone())?;
        let reconcile = step("the reconcile", &store, Some(&incremental), TrialOptions::reconciling(after.state))?;
        Ok(Self { first, twin, repeats, updates: [incremental, reconcile], fresh: checker.sync(&scratch()?, after)? })
    }

    /// The steps by which a store comes to hold `before` and then `after`.
    pub(super) fn steps(&self) -> impl Iterator<Item = &Step> {
        std::iter::once(&self.first).chain(&self.updates)
    }

    /// What the store holds once it has caught up with a state.
    pub(super) fn documents(&self, state: State) -> &Documents {
        match state {
            State::Before => &self.first.trial.documents,
            State::After => &self.updates[1].trial.documents,
        }
    }

    pub(super) fn uses_http(&self) -> bool {
        !self.first.trial.observations.answers.is_empty()
    }

    pub(super) fn first_sync(&self) -> Verdict {
        let trial = &self.first.trial;
        if !trial.receipt.complete {
            return flaw(
                format!("it is not complete: {}", shortfall(trial)),
                "see what happens with `connector run --replay --verbose`",
            );
        }
        if trial.documents.is_empty() {
            return flaw(
                "it yields no document",
                "put something to index in the fixtures' `before`, and deliver it with `put`",
            );
        }
        let [documents, requests, checkpoints] =
            [trial.documents.len(), trial.requests.len(), trial.observations.checkpoints].map(|count| count as u64);
        Ok(Ok(format!(
            "{}, {}, {}",
            counted(documents, "document"),
            counted(requests, "request"),
            counted(checkpoints, "checkpoint")
        )))
    }

    /// How a store differs from what a step leaves. A sync that makes up for another may go as far as a reconcile.
    pub(super) fn deviation(&self, step: &Step, found: &Documents) -> Option<String> {
        let is_reconciled = step.take.state == State::After && *found == self.updates[1].trial.documents;
        difference(found, &step.trial.documents).filter(|_| !is_reconciled)
    }

    pub(super) fn second_sync(&self) -> Verdict {
        for Step { name, trial, .. } in &self.repeats {
            if let Some(how) = difference(&trial.documents, &self.first.trial.documents) {
                return flaw(
                    format!("{name} of the same source changes it: {how}"),
                    "deliver a document the same way in every mode, and open a listing only if you mention everything in its range",
                );
            }
            if !trial.receipt.complete {
                return flaw(
                    format!("{name} is not complete: {}", shortfall(trial)),
                    "handle your own cursor, and an answer with nothing new",
                );
            }
        }
        Ok(Ok(format!("it changes nothing, in {}", counted(self.repeats[0].trial.requests.len() as u64, "request"))))
    }

    pub(super) fn changes(&self, scenario: &Scenario) -> Verdict {
        let (before, after) = (&self.first.trial.documents, &self.fresh.documents);
        if let Some(trial) = [&self.fresh, &self.updates[0].trial, &self.updates[1].trial]
            .into_iter()
            .find(|trial| !trial.receipt.complete)
        {
            return flaw(
                format!("a sync of `after` is not complete: {}", shortfall(trial)),
                "correct the connector, or the fixtures' `after`",
            );
        }
        let (added, edits, deleted) = (only_in(after, before), edited(after, before), only_in(before, after));
        if edits.is_empty() && deleted.is_empty() {
            return flaw(
                "the fixtures show no edit and no deletion",
                "give them an `after` in which one item is edited and one is deleted; `connector run --record after` records it",
            );
        }
        let [incremental, reconciled] = self.updates.each_ref().map(|step| &step.trial.documents);
        let late: Vec<_> = added.iter().filter(|id| !incremental.contains_key(**id)).collect();
        if !late.is_empty() {
            return flaw(
                format!("an incremental sync does not bring the new {}", some(late)),
                "deliver all that is new since the cursor",
            );
        }
        if let lost @ [_, ..] = &only_in(after, reconciled)[..] {
            return flaw(
                format!("a reconcile loses {}", some(lost)),
                "mention every item in a listing's range, with `put`, `changed` or `keep`",
            );
        }
        if let stale @ [_, ..] = &edited(reconciled, after)[..] {
            return flaw(
                format!("an edit has not arrived even after a reconcile: {}", some(stale)),
                "give each item a version that changes when it does, and look at old items too in Mode::Reconcile",
            );
        }
        match (scenario.terms.keeps_deleted, &only_in(reconciled, after)[..], &only_in(before, reconciled)[..]) {
            (false, kept @ [_, ..], _) => flaw(
                format!("a deletion has not arrived even after a reconcile: {}", some(kept)),
                "list everything between begin_listing and end_listing, or call `delete`; if the source is only a window onto \
                 the latest items, set keepsDeleted in scenario.json",
            ),
            (true, _, lost @ [_, ..]) => flaw(
                format!("keepsDeleted is set, yet {} went", some(lost)),
                "open no listing over what may have left the window",
            ),
            (keeps, ..) => {
                let fate = if keeps { "left the source and stayed" } else { "deleted" };
                Ok(Ok(format!("{} added, {} edited, {} {fate}", added.len(), edits.len(), deleted.len())))
            }
        }
    }
}
