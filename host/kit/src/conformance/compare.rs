//! Saying how two stores differ.

use std::{collections::BTreeMap, fmt::Display};

use autorag_engine::model::text::one_line;
use serde_json::json;

use crate::{StoredDocument, Trial};

pub(super) type Documents = BTreeMap<String, StoredDocument>;

/// The first few of a list, and how many more there are.
pub(super) fn some(items: impl IntoIterator<Item = impl Display>) -> String {
    const SHOWN: usize = 3;
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    let more = if items.len() > SHOWN { format!(" and {} more", items.len() - SHOWN) } else { String::new() };
    format!("{}{more}", items[..items.len().min(SHOWN)].join("; "))
}

/// The ids in `these` that `those` lacks.
pub(super) fn only_in<'a>(these: &'a Documents, those: &Documents) -> Vec<&'a String> {
    these.keys().filter(|id| !those.contains_key(*id)).collect()
}

/// Each document that both have and that differs, with the first field that does.
pub(super) fn edited(found: &Documents, expected: &Documents) -> Vec<String> {
    let describe = |(id, found): (&String, &StoredDocument)| {
        let (found, expected) = (json!(found), json!(expected.get(id).filter(|expected| *expected != found)?));
        let (field, value) = found.as_object()?.iter().find(|(field, value)| expected[field] != **value)?;
        Some(format!("{id} has the {field} {:.120} and not {:.120}", value.to_string(), expected[field].to_string()))
    };
    found.iter().filter_map(describe).collect()
}

/// How `found` differs from `expected`, if it does.
pub(super) fn difference(found: &Documents, expected: &Documents) -> Option<String> {
    match (only_in(expected, found), only_in(found, expected), edited(found, expected)) {
        (missing, ..) if !missing.is_empty() => Some(format!("the store lacks {}", some(missing))),
        (_, extra, _) if !extra.is_empty() => Some(format!("the store also has {}", some(extra))),
        (.., edited) => (!edited.is_empty()).then(|| some(edited)),
    }
}

/// Why a refresh was not complete.
pub(super) fn shortfall(trial: &Trial) -> String {
    let diagnostics = trial.receipt.diagnostics.iter().map(|diagnostic| &diagnostic.message);
    let diagnostics = diagnostics.filter(|message| !trial.log.iter().rev().take(2).any(|line| line.contains(*message)));
    one_line(&some(trial.log.iter().rev().take(2).chain(diagnostics)))
}
