//! The checks of documents' ids.

use super::{
    Checker, Verdict,
    compare::{Documents, difference, only_in, some},
    flaw,
    syncs::Lifecycle,
};
use crate::{
    Result, State, StoredDocument,
    harness::{TrialOptions, scratch},
};

pub(super) fn unique(lifecycle: &Lifecycle) -> Verdict {
    let shared = [&lifecycle.first.trial, &lifecycle.fresh].map(|trial| &trial.observations.shared_ids);
    match shared.into_iter().find(|ids| !ids.is_empty()) {
        Some(ids) => flaw(
            format!("different documents share the id {}", some(ids)),
            "make the id unique within the whole instance, for example by starting it with its container's",
        ),
        None => Ok(Ok("no two documents share one".to_owned())),
    }
}

pub(super) fn stable(checker: &Checker<'_>, lifecycle: &Lifecycle) -> Verdict {
    let (before, after) = (&lifecycle.first.trial.documents, &lifecycle.fresh.documents);
    if let Some(how) = difference(&lifecycle.twin.documents, before) {
        return flaw(
            format!("two full syncs disagree: {how}"),
            "make ids and content from the source alone: not from the clock, from chance, or from the order of a HashMap",
        );
    }
    if let Some((old, new)) = shifted(before, after) {
        return flaw(
            format!("the same document is {old} in `before` and {new} in `after`, as if ids were positions"),
            "use the id that the source gives an item, not its place in a list",
        );
    }
    // A file is known by its name alone, so a renamed one rightly gets a new id.
    if lifecycle.uses_http() {
        let by_the_kit = renamed_by_the_kit(checker, before)?;
        if let Some((old, new)) = renamed(before, after).or(by_the_kit) {
            return flaw(
                format!("the id changes with the title: once renamed, {old} is {new}"),
                "use the id that the source gives an item, so that links, feedback and purges outlast a rename",
            );
        }
    }
    Ok(Ok("two full syncs agree".to_owned()))
}

/// An unchanged document that has taken over another's id.
fn shifted<'a>(before: &'a Documents, after: &'a Documents) -> Option<(&'a String, &'a String)> {
    let is_same =
        |left: &StoredDocument, right: &StoredDocument| (&left.title, &left.text) == (&right.title, &right.text);
    let replaced =
        |those: &Documents, seen: &StoredDocument| those.get(&seen.id).is_none_or(|other| !is_same(other, seen));
    after.values().filter(|new| before.contains_key(&new.id) && replaced(before, new)).find_map(|new| {
        before.values().find(|old| is_same(old, new) && replaced(after, old)).map(|old| (&old.id, &new.id))
    })
}

/// A document that has gone, and a new one with its text and its date under another title.
fn renamed(before: &Documents, after: &Documents) -> Option<(String, String)> {
    let added = only_in(after, before);
    // Boilerplate does not tell which document it is.
    let has_own_text = |old: &&StoredDocument| {
        !old.text.is_empty() && before.values().all(|other| other.id == old.id || other.text != old.text)
    };
    only_in(before, after).into_iter().map(|id| &before[id]).filter(has_own_text).find_map(|old| {
        let is_renamed =
            |new: &&StoredDocument| new.text == old.text && new.created_at == old.created_at && new.title != old.title;
        let new = added.iter().map(|id| &after[*id]).find(is_renamed)?;
        Some((old.id.clone(), new.id.clone()))
    })
}

/// The same in a sync of `before` whose titles the kit has changed, since the fixtures may show no rename.
fn renamed_by_the_kit(checker: &Checker<'_>, before: &Documents) -> Result<Option<(String, String)>> {
    // Made-up names are not for the real source.
    if checker.harness.library.recording.is_some() {
        return Ok(None);
    }
    checker.harness.stage(Some(State::Before))?;
    let titles_to_change = before.values().map(|document| document.title.clone()).collect();
    let take = TrialOptions { titles_to_change, ..TrialOptions::of(State::Before) };
    let after = checker.disturbed_sync(&scratch()?, take)?.documents;
    let any_pair = || Some(((*only_in(before, &after).first()?).clone(), (*only_in(&after, before).first()?).clone()));
    Ok(renamed(before, &after).or_else(any_pair))
}
