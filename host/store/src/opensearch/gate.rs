//! The access filter, pushed down into the cluster.
//!
//! A commit's scopes are listed and judged here, once for each grant, and queries name them. So the cluster never sees
//! a pattern, and their number costs it nothing. [`InstanceAccess::admit`] still has the last word on each hit.

use std::sync::OnceLock;

use autorag_model::{
    access::{Effect, InstanceAccess},
    scope::Hierarchy,
};
use serde_json::{Value, json};

use super::filter::{all, any};
use crate::{
    KeywordQuery,
    opensearch::filter::{dated, in_a_chunk, translate},
    query::{Clause, Field, Label},
};

/// The most values that one `terms` query takes.
const MAX_TERMS: usize = 65_536;

/// What one grant lets through of one commit.
pub(super) struct Gate {
    pub(super) access: InstanceAccess,
    /// The index and the stamp of the commit.
    pub(super) commit: (Option<String>, u64),
    pub(super) root: String,
    /// Each current scope with its effect, if they have been listed. A caller that sees everything has no need.
    pub(super) scopes: Vec<(Hierarchy, Effect)>,
    pub(super) has_scopes: bool,
    /// Matches the granted documents.
    pub granted: Value,
    /// How many chunks are granted, and how many terms those have.
    pub(super) size: OnceLock<(u64, u64)>,
}

impl Gate {
    /// Matches the granted documents that lie within the caller's own scope.
    pub(super) fn admitted(&self, access: &InstanceAccess) -> Value {
        if !access.is_narrowed() {
            return self.granted.clone();
        }
        all([self.granted.clone(), self.scoped(|scope, effect| effect.is_shown() && access.is_wanted(scope))])
    }

    /// Matches the documents that may not be found by a label, even if they have it.
    pub(super) fn hiding(&self, label: &Label) -> Value {
        let hidden = self.scoped(|scope, effect| effect == Effect::None && label.names(scope));
        let shown = self.scoped(|scope, effect| effect.is_shown() && label.names(scope));
        json!({"bool": {"filter": hidden, "must_not": shown}})
    }

    fn scoped(&self, test: impl Fn(&Hierarchy, Effect) -> bool) -> Value {
        one_of("scope", &self.root, self.scopes.iter().filter(|(scope, effect)| test(scope, *effect)).map(|it| &it.0))
    }
}

pub(super) fn one_of<'a>(field: &str, root: &str, scopes: impl Iterator<Item = &'a Hierarchy>) -> Value {
    let values: Vec<String> = scopes.map(|scope| format!("{root}{}", scope.as_str())).collect();
    any(values.chunks(MAX_TERMS).map(|values| json!({"terms": {field: values}})).collect())
}

/// All that a query asks of a whole document, whichever of its chunks matches.
pub(super) fn conditions(query: &KeywordQuery, gate: &Gate) -> Value {
    let of_document = |clause: &Clause| match clause {
        Clause::Label(label) => json!({"bool": {"filter": translate(clause), "must_not": gate.hiding(label)}}),
        Clause::Terms(Field::Author, _) => translate(clause),
        _ => in_a_chunk(translate(clause), "none"),
    };
    let required: Vec<Value> = query.required.iter().map(of_document).chain([dated(query.dates)]).collect();
    json!({"bool": {"filter": required, "must_not": query.excluded.iter().map(of_document).collect::<Vec<_>>()}})
}
