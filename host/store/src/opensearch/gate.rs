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
    ClusterCommit,
    client::number,
    filter::{all, any},
    state::State,
};
use crate::{Result, query::Label};

/// The most values that one `terms` query takes.
const MAX_TERMS: usize = 65_536;

/// What one grant lets through of one commit.
pub(super) struct Gate {
    access: InstanceAccess,
    /// The index and the stamp of the commit.
    commit: (Option<String>, u64),
    root: String,
    /// Each current scope with its effect, if they have been listed. A caller that sees everything has no need.
    scopes: Vec<(Hierarchy, Effect)>,
    has_scopes: bool,
    /// Matches the granted documents.
    pub granted: Value,
    /// How many chunks are granted, and how many terms those have.
    size: OnceLock<(u64, u64)>,
}

impl ClusterCommit {
    pub(super) fn gate(&self, state: &State, access: &InstanceAccess) -> Result<Arc<Gate>> {
        let commit = (state.index.clone(), state.committed);
        let is_unrestricted = access.is_unrestricted();
        let mut cached = self.gate.lock();
        let fits = |gate: &&Arc<Gate>| {
            gate.commit == commit && gate.access.has_same_grant(access) && (is_unrestricted || gate.has_scopes)
        };
        if let Some(gate) = cached.as_ref().filter(fits) {
            return Ok(Arc::clone(gate));
        }
        let (access, root) = (access.whole_grant(), self.name.root.clone());
        let listed = |field: &str| -> Result<Vec<Hierarchy>> {
            let values = if is_unrestricted { Vec::new() } else { self.tally(state, &all([]), field)? };
            Ok(values
                .iter()
                .filter_map(|(scope, _)| Some(Hierarchy::from_stored(scope.strip_prefix(&root)?)))
                .collect())
        };
        let scopes: Vec<_> = listed("scope")?.iter().map(|scope| (scope.clone(), access.effect(scope))).collect();
        let mut former = if access.has_denials() { listed("former")? } else { Vec::new() };
        former.retain(|scope| access.former_effect(scope) == Effect::Denies);
        let with = |wanted: Effect| scopes.iter().filter(move |(_, effect)| *effect == wanted).map(|(scope, _)| scope);
        let mut hidden = vec![one_of("scope", &root, with(Effect::Denies)), one_of("former", &root, former.iter())];
        let newest = state.pointers().arrivals.newest_visible(&access);
        hidden.extend(newest.map(|newest| json!({"range": {"generation": {"gt": newest}}})));
        // Every document has a scope, so where all that are not denied are granted, they need no naming.
        let shown =
            with(Effect::None).chain(with(Effect::Shown)).next().map(|_| one_of("scope", &root, with(Effect::Admits)));
        let granted = json!({"bool": {"filter": all(shown), "must_not": hidden}});
        let gate = Gate { access, commit, root, scopes, has_scopes: !is_unrestricted, granted, size: OnceLock::new() };
        Ok(Arc::clone(cached.insert(Arc::new(gate))))
    }

    /// How many chunks a gate lets through, and how many terms those have.
    pub(super) fn size_behind(&self, state: &State, gate: &Gate) -> Result<(u64, u64)> {
        if let Some(size) = gate.size.get() {
            return Ok(*size);
        }
        let sums = json!({"chunks": {"sum": {"field": "chunkCount"}}, "length": {"sum": {"field": "length"}}});
        let answer = self.ask(state, &gate.granted, &json!({"size": 0, "aggs": sums}))?;
        let sum = |name: &str| number(&answer["aggregations"][name]["value"]);
        Ok(*gate.size.get_or_init(|| (sum("chunks"), sum("length"))))
    }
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

fn one_of<'a>(field: &str, root: &str, scopes: impl Iterator<Item = &'a Hierarchy>) -> Value {
    let values: Vec<String> = scopes.map(|scope| format!("{root}{}", scope.as_str())).collect();
    any(values.chunks(MAX_TERMS).map(|values| json!({"terms": {field: values}})).collect())
}
