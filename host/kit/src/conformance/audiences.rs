//! The check of mirrored permissions.

use std::collections::BTreeSet;

use autorag_engine::model::{
    audience::{AudienceIndex, Audiences, Identity, Member, Membership, folded, is_address},
    scope::InstanceKey,
    text::counted,
};

use super::{
    Checker, Verdict,
    compare::{Documents, some},
    failures::faults_for,
    flaw,
    syncs::{Lifecycle, Step},
    tried,
};
use crate::{
    Result, State,
    harness::{Observations, TrialOptions},
};

/// What the connector says of its audiences' members, in both states.
pub(super) struct Members {
    key: InstanceKey,
    before: Call,
    after: Call,
}

/// One undisturbed call of the export `audiences`.
struct Call {
    state: State,
    cursor: Option<String>,
    answer: Result<Membership, String>,
    observations: Observations,
}

impl Call {
    fn make(checker: &Checker<'_>, state: State, cursor: Option<&str>) -> Result<Self> {
        // Without an `after` the same state is asked again, so that a recording stays within its own.
        let state = if checker.harness.scenario.after.is_some() { state } else { State::Before };
        checker.harness.stage(Some(state))?;
        let (answer, observations) = checker.harness.members(cursor, TrialOptions::of(state))?;
        checker.note(&observations);
        Ok(Self { state, cursor: cursor.map(str::to_owned), answer, observations })
    }

    fn listed(&self) -> impl Iterator<Item = &(String, Vec<Member>)> {
        self.answer.iter().flat_map(|answer| &answer.audiences)
    }

    fn index(&self) -> AudienceIndex {
        index(&self.answer)
    }
}

/// Who belongs where after these answers, one upon the other.
fn index<'a>(answers: impl IntoIterator<Item = &'a Membership>) -> AudienceIndex {
    let mut audiences = Audiences::default();
    answers.into_iter().for_each(|answer| audiences.update(answer.clone()));
    audiences.index()
}

impl Members {
    /// `None` if the connector does not tell who may read, with the scenario's settings.
    pub(super) fn list(checker: &Checker<'_>) -> Result<Option<Self>> {
        let manifest = checker.harness.subject.connector.manifest();
        if !manifest.can_mirror(&checker.harness.scenario.terms.connector) {
            return Ok(None);
        }
        Ok(Some(Self {
            key: InstanceKey { skill: manifest.name.clone(), instance_id: "default".to_owned() },
            before: Call::make(checker, State::Before, None)?,
            after: Call::make(checker, State::After, None)?,
        }))
    }

    fn call(&self, state: State) -> &Call {
        if state == State::Before { &self.before } else { &self.after }
    }

    pub(super) fn check(&self, checker: &Checker<'_>, lifecycle: &Lifecycle) -> Verdict {
        for (call, documents) in
            [(&self.before, &lifecycle.first.trial.documents), (&self.after, &lifecycle.fresh.documents)]
        {
            if let Err(flaw) = all_are_listed(call, documents)? {
                return Ok(Err(flaw));
            }
        }
        let cursor = self.before.answer.as_ref().ok().and_then(|answer| answer.cursor.as_deref());
        let update = cursor.map(|cursor| Call::make(checker, State::After, Some(cursor))).transpose()?;
        if let Some(update) = &update {
            let fix =
                "with `changes_only`, list each audience that has lost a member, also one that is now empty or gone";
            match update.answer.as_ref().map(|answer| self.gain(update, answer, lifecycle)) {
                Err(why) => {
                    return flaw(
                        format!("the members cannot be listed from its cursor: {why}"),
                        "handle your own cursor",
                    );
                }
                Ok(Some(how)) => {
                    return flaw(format!("listed from its cursor, {how}, unlike in a whole list of `after`"), fix);
                }
                Ok(None) => {}
            }
        }

        let (mut count, mut all) = (0, 0);
        for call in [&self.before, &self.after].into_iter().chain(&update) {
            checker.harness.stage(Some(call.state))?;
            let (requests, total) = checker.sample(call.observations.requests.iter().map(|made| &made.request));
            count += requests.len();
            all += total;
            for request in requests {
                for fault in faults_for(request, &call.observations) {
                    let take = TrialOptions { fault: Some((request.clone(), fault)), ..TrialOptions::of(call.state) };
                    let (answer, observations) = checker.harness.members(call.cursor.as_deref(), take)?;
                    checker.note_refusals(&observations);
                    // After an error, the host lets the last list run out.
                    if let Some(how) = answer.ok().and_then(|answer| self.gain(call, &answer, lifecycle)) {
                        return flaw(
                            format!("{fault} at {request} widens rights: {how}"),
                            "return the error, or give the audience no members, as `Membership::add_or_deny` does",
                        );
                    }
                }
            }
        }
        let listed = counted(self.before.listed().count() as u64, "audience");
        if all == 0 {
            return Ok(Ok(listed));
        }
        Ok(Ok(format!("{listed}; no right widens with a failure at {}", tried(count, all, "request"))))
    }

    /// Someone whom `answer`, in place of the call's own, puts into a document's audience that they are not in.
    fn gain(&self, call: &Call, answer: &Membership, lifecycle: &Lifecycle) -> Option<String> {
        let earlier = self.before.answer.as_ref().ok().filter(|_| call.cursor.is_some());
        let (found, rightful) = (index(earlier.into_iter().chain([answer])), self.call(call.state).index());
        let named: BTreeSet<&String> = lifecycle.documents(call.state).values().flat_map(|it| &it.audiences).collect();
        self.people(self.before.listed().chain(&answer.audiences)).find_map(|(member, person)| {
            let (found, rightful) = (found.of(&person, &self.key), rightful.of(&person, &self.key));
            let gained =
                named.iter().find(|id| found.contains_key(id.as_str()) && !rightful.contains_key(id.as_str()))?;
            Some(format!("{member} is in the audience {gained}"))
        })
    }

    /// How a sync that met a failure has opened a document to more people than the step does, if it has.
    pub(super) fn opened(&self, step: &Step, found: &Documents) -> Option<String> {
        let call = self.call(step.take.state);
        found.values().filter(|document| !document.audiences.is_empty()).find_map(|document| {
            let (id, audiences) = (&document.id, &document.audiences);
            let rightful = &step.trial.documents.get(id)?.audiences;
            if audiences == rightful || step.held.get(id).is_some_and(|held| held.audiences == *audiences) {
                return None;
            }
            let index = call.index();
            let gains = |(_, person): (&Member, Identity)| {
                self.reads(&index, &person, audiences) && !self.reads(&index, &person, rightful)
            };
            // With fewer audiences it is more open, even if the fixtures have nobody who gains by that.
            let is_wider = audiences.iter().all(|it| rightful.contains(it)) || self.people(call.listed()).any(gains);
            is_wider.then(|| format!("{id} has the audiences {audiences:?} and not {rightful:?}"))
        })
    }

    /// The ids of what the person with this address, or with this `<skill>:<account>`, may read.
    pub(super) fn readable(&self, state: State, name: &str, documents: &Documents) -> BTreeSet<String> {
        let person = match folded(name) {
            address if is_address(&address) => Identity { address, ..Identity::default() },
            account => Identity { aliases: [account].into(), ..Identity::default() },
        };
        let index = self.call(state).index();
        documents.values().filter(|it| self.reads(&index, &person, &it.audiences)).map(|it| it.id.clone()).collect()
    }

    fn reads(&self, index: &AudienceIndex, person: &Identity, audiences: &[String]) -> bool {
        let joined = index.of(person, &self.key);
        !audiences.is_empty() && audiences.iter().all(|id| joined.contains_key(id.as_str()))
    }

    /// For each member of these audiences, a person who is that and nothing more.
    fn people<'a>(
        &self,
        audiences: impl Iterator<Item = &'a (String, Vec<Member>)>,
    ) -> impl Iterator<Item = (&'a Member, Identity)> {
        let members: BTreeSet<&Member> = audiences.flat_map(|(_, members)| members).collect();
        members.into_iter().filter_map(|member| {
            let mut person = Identity::default();
            match member {
                Member::Address(address) => person.address = folded(address),
                Member::Domain(domain) => person.address = format!("@{}", folded(domain)),
                Member::Account(id) => person.aliases = [format!("{}:{}", self.key.skill, folded(id))].into(),
                Member::Group(name) => person.groups = [folded(name)].into(),
                Member::Everyone => {}
                Member::Audience(_) => return None,
            }
            Some((member, person))
        })
    }
}

fn all_are_listed(call: &Call, documents: &Documents) -> Verdict {
    let state = call.state.name();
    if let Err(why) = &call.answer {
        return flaw(
            format!("the members of `{state}` cannot be listed: {why}"),
            "correct `audiences`, or the fixtures",
        );
    }
    let closed: Vec<&String> = documents.values().filter(|it| it.audiences.is_empty()).map(|it| &it.id).collect();
    if !closed.is_empty() {
        return flaw(
            format!("in `{state}`, nobody may read {}, for lack of an audience", some(closed)),
            "give each document its audiences, or take `permissions` out of the manifest",
        );
    }
    let nested = call.listed().flat_map(|(_, members)| members).filter_map(|member| match member {
        Member::Audience(id) => Some(id),
        _ => None,
    });
    let named: BTreeSet<&String> = documents.values().flat_map(|document| &document.audiences).chain(nested).collect();
    let listed: BTreeSet<&String> = call.listed().map(|(id, _)| id).collect();
    match &named - &listed {
        unlisted if unlisted.is_empty() => Ok(Ok(String::new())),
        unlisted => flaw(
            format!("in `{state}`, the audience {} is named and never listed", some(unlisted)),
            "list it in `audiences` under the same id, even if it has no members",
        ),
    }
}
