//! The access filter, pushed down into the cluster.
//!
//! A commit's scopes are listed and judged here, once for each grant, and queries name them. So the cluster never sees
//! a pattern, and their number costs it nothing. [`InstanceAccess::admit`] still has the last word on each hit.

use std::sync::{Arc, OnceLock};

use autorag_model::{
    access::{Effect, InstanceAccess},
    scope::Hierarchy,
};
use serde_json::{Value, json};

use super::{
    filter::{MAX_TERMS, all, any, any_term, dated, in_a_chunk, in_a_row, with_start},
    mapping,
};
use crate::{
    facts,
    per_person::PerPerson,
    query::{Clause, Field, Label},
    threads::salted,
};

/// What one grant lets through of one commit.
pub(super) struct Gate {
    pub(super) access: InstanceAccess,
    /// The index and the stamp of the commit.
    pub(super) commit: (Option<String>, u64),
    pub(super) root: String,
    /// Each current scope with its effect, if they have been listed. A caller that sees everything seldom needs them.
    pub(super) scopes: Arc<[(Hierarchy, Effect)]>,
    pub(super) has_scopes: bool,
    /// Matches the granted documents.
    pub granted: Value,
    /// How many chunks are granted, and how many terms those have.
    pub(super) size: OnceLock<(u64, u64)>,
    /// Each term of the field `audiences` with the ids in it, once a person has asked.
    pub(super) audience_lists: OnceLock<Vec<(String, Vec<String>)>>,
    pub(super) by_person: PerPerson<Gate>,
}

impl Gate {
    /// The part of a profile's gate that one of its people may read.
    pub(super) fn for_member(&self, access: &InstanceAccess) -> Self {
        let among = |field: &str, values: Vec<&String>| {
            any(values.chunks(MAX_TERMS).map(|values| json!({"terms": {field: values}})).collect())
        };
        let lists = self.audience_lists.get().into_iter().flatten().filter(|(_, ids)| access.may_read(ids));
        let readable = any(vec![
            among("audience", access.audiences().into_iter().flat_map(|own| own.iter()).collect()),
            among("audiences", lists.map(|(term, _)| term).collect()),
        ]);
        Self {
            access: self.access.concealing_as(access),
            commit: self.commit.clone(),
            root: self.root.clone(),
            scopes: Arc::clone(&self.scopes),
            has_scopes: self.has_scopes,
            granted: all([self.granted.clone(), readable]),
            size: OnceLock::new(),
            audience_lists: OnceLock::new(),
            by_person: PerPerson::default(),
        }
    }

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
        one_of(
            "scope",
            &self.root,
            self.scopes.iter().filter(|(scope, effect)| test(scope, self.access.told(scope, *effect))).map(|it| &it.0),
        )
    }
}

pub(super) fn one_of<'a>(field: &str, root: &str, scopes: impl Iterator<Item = &'a Hierarchy>) -> Value {
    let values: Vec<String> = scopes.map(|scope| format!("{root}{}", scope.as_str())).collect();
    any(values.chunks(MAX_TERMS).map(|values| json!({"terms": {field: values}})).collect())
}

/// Matches the documents that meet a clause. The gate must have the scopes if the clause names any.
pub(super) fn meeting(clause: &Clause, gate: &Gate) -> Value {
    let in_field =
        |field: &Field, query: Value| if *field == Field::Content { in_a_chunk(query, "none") } else { query };
    match clause {
        Clause::Terms(field, terms) => in_field(field, any_term(*field, terms)),
        Clause::Phrase(field, row) => in_field(field, in_a_row(*field, row)),
        Clause::Prefix(field, start) => in_field(field, with_start(*field, start)),
        Clause::Key(key) => json!({"term": {"key": key}}),
        Clause::Links(links) => {
            any_term(Field::Fact, &Vec::from_iter(links.iter().map(|link| facts::link(salted(*link, &gate.access)))))
        }
        Clause::Label(label) => {
            json!({"bool": {"filter": {"term": {"label": mapping::label(&label.term)}}, "must_not": gate.hiding(label)}})
        }
        Clause::Place(place) if place.is_instance(gate.access.root()) => all([]),
        Clause::Place(place) => gate.scoped(|scope, effect| effect.is_shown() && place.is_place_in(scope)),
        Clause::Dates(dates) => dated(*dates),
        Clause::Not(inner) => json!({"bool": {"must_not": meeting(inner, gate)}}),
        Clause::All(parts) => all(parts.iter().map(|part| meeting(part, gate))),
        Clause::Any(parts) => any(parts.iter().map(|part| meeting(part, gate)).collect()),
    }
}
