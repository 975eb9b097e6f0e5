//! The check of what `scenario.json` expects. Every other one compares the connector with itself.

use std::collections::BTreeSet;

use autorag_engine::model::{scope::as_scope, text::counted};

use super::{
    Verdict,
    audiences::Members,
    compare::{Documents, some},
    flaw,
    syncs::Lifecycle,
};
use crate::{
    State,
    scenario::{Expectation, Expectations},
};

pub(super) fn check(expectations: &Expectations, lifecycle: &Lifecycle, members: Option<&Members>) -> Verdict {
    let mut misses = Vec::new();
    for (state, expected) in [(State::Before, &expectations.before), (State::After, &expectations.after)] {
        let documents = lifecycle.documents(state);
        let mut own = misses_in(documents, expected);
        for (person, ids) in &expected.readers {
            own.extend(match members {
                Some(members) => differ(&members.readable(state, person, documents), ids)
                    .map(|how| format!("what {person} may read {how}")),
                None => Some("`readers` needs `permissions` in the manifest, for these settings".to_owned()),
            });
        }
        misses.extend(own.into_iter().map(|miss| format!("{}: {miss}", state.name())));
    }
    if !misses.is_empty() {
        return flaw(
            some(misses),
            "correct the connector, or `expect` in scenario.json; `connector run --replay` shows what it makes",
        );
    }
    Ok(Ok("the store holds what the scenario expects".to_owned()))
}

fn misses_in(documents: &Documents, expected: &Expectation) -> Vec<String> {
    let mut misses = Vec::new();
    if let Some(count) = expected.documents.filter(|count| *count != documents.len()) {
        misses.push(format!("the store has {} and not {count}", counted(documents.len() as u64, "document")));
    }
    let ids = expected.ids.as_ref().and_then(|ids| differ(&documents.keys().cloned().collect(), ids));
    misses.extend(ids.map(|how| format!("the store {how}")));
    let named: BTreeSet<&String> = expected.contains.keys().chain(expected.scopes.keys()).collect();
    for id in named {
        let Some(document) = documents.get(id) else {
            misses.push(format!("there is no document {id}"));
            continue;
        };
        let is_absent = |words: &&String| !document.title.contains(*words) && !document.text.contains(*words);
        let absent = expected.contains.get(id).into_iter().flatten().filter(is_absent);
        misses.extend(absent.map(|words| format!("{id} does not contain {words:?}")));
        if let Some(scopes) = expected.scopes.get(id) {
            // A stored scope starts with `/<skill>/<instance>`.
            let found = document.scopes.iter().map(|scope| scope.splitn(4, '/').nth(3).unwrap_or_default());
            let wanted = scopes.iter().map(|scope| as_scope(scope).trim_start_matches('/').to_owned());
            let (found, wanted): (BTreeSet<String>, BTreeSet<String>) =
                (found.map(str::to_owned).collect(), wanted.collect());
            if found != wanted {
                misses.push(format!("{id} has the scopes {:?} and not {scopes:?}", Vec::from_iter(found)));
            }
        }
    }
    misses
}

fn differ(found: &BTreeSet<String>, expected: &BTreeSet<String>) -> Option<String> {
    let parts = [("lacks", expected - found), ("also has", found - expected)];
    let parts = parts.iter().filter(|(_, ids)| !ids.is_empty()).map(|(verb, ids)| format!("{verb} {}", some(ids)));
    Some(Vec::from_iter(parts).join(", and ")).filter(|text| !text.is_empty())
}
