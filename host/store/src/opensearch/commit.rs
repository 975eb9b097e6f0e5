//! Reading a store in the cluster.
//!
//! A query names its commit by stamps. A later commit may delete what belongs to it, so the record is read again after
//! each query, which is then repeated if need be. No answer is short of a document because it was being replaced.

use std::{collections::HashMap, sync::Arc};

use autorag_model::{
    access::{Effect, InstanceAccess},
    period::Histogram,
    scope::Hierarchy,
};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{
    ClusterError, ClusterErrorKind,
    client::{Shared, hits, list, number},
    filter::all,
    gate::{Gate, one_of},
    lease,
    state::State,
};
use crate::{
    DocumentKey, KeywordQuery, Result, StoreError,
    backend::Name,
    opensearch::{fetched::Fetched, gate::meeting},
    query::Clause,
};

const ATTEMPTS: usize = 8;
pub(super) const DOCUMENTS_PER_REQUEST: usize = 64;
pub(super) const ROWS_PER_REQUEST: usize = 5000;

/// A store in a cluster, as of its latest commit that has been seen.
pub(crate) struct ClusterCommit {
    pub(super) client: Shared,
    pub(super) name: Name,
    state: Mutex<Arc<State>>,
    /// That of the last caller's profile. Each profile opens its own commits, so that is always the same one.
    pub(super) gate: Mutex<Option<Arc<Gate>>>,
}

/// Runs a read until it has seen the whole of one commit of each store.
pub(super) fn consistently<T>(commits: &[&ClusterCommit], read: impl Fn(&[Arc<State>]) -> Result<T>) -> Result<T> {
    let paths: Vec<&str> = commits.iter().map(|commit| commit.name.path.as_str()).collect();
    for _ in 0..ATTEMPTS {
        let before: Vec<Arc<State>> = commits.iter().map(|commit| commit.state()).collect();
        let outcome = match read(&before) {
            Err(StoreError::Cluster(error)) if error.kind != ClusterErrorKind::Missing => return Err(error.into()),
            outcome => outcome,
        };
        let Some(any) = commits.first() else { return outcome };
        let mut is_intact = true;
        for ((commit, before), after) in commits.iter().zip(before).zip(lease::peek::<State>(&any.client, &paths)) {
            let after = after?;
            is_intact &= before.is_intact_at(&after);
            *commit.state.lock() = Arc::new(after);
        }
        if is_intact {
            return outcome;
        }
    }
    Err(ClusterError::new(ClusterErrorKind::Restless, "commits kept superseding what was read").into())
}

/// Matches the documents of a commit, and not the frames of its journals.
pub(super) fn documents_of(state: &State) -> Value {
    all([state.visible(), json!({"exists": {"field": "key"}})])
}

impl ClusterCommit {
    pub(super) fn new(client: Shared, name: Name, state: State) -> Self {
        Self { client, name, state: Mutex::new(Arc::new(state)), gate: Mutex::default() }
    }

    pub(super) fn state(&self) -> Arc<State> {
        Arc::clone(&self.state.lock())
    }

    /// Searches those documents of one commit that pass a filter. The answer is null if the store has been reset.
    pub(super) fn ask(&self, state: &State, filter: &Value, rest: &Value) -> Result<Value> {
        let State { index: Some(index), commit: Some(_), .. } = state else { return Ok(Value::Null) };
        let mut body = rest.clone();
        body["query"] = all([documents_of(state), filter.clone()]);
        Ok(self.client.search(&[index], &body)?)
    }

    /// Matches what a caller may see of one commit, or with `None` everything.
    pub(super) fn permitted(&self, state: &State, access: Option<&InstanceAccess>) -> Result<Value> {
        access.map_or(Ok(all([])), |access| Ok(self.gate(state, access)?.admitted(access)))
    }

    /// Matches what a caller may see of one commit, as far as that meets a clause.
    pub(super) fn wanted(&self, state: &State, access: &InstanceAccess, clause: Option<&Clause>) -> Result<Value> {
        let gate = self.gate_with(state, access, clause.is_some_and(Clause::names_scopes))?;
        Ok(all(clause.map(|clause| meeting(clause, &gate)).into_iter().chain([gate.admitted(access)])))
    }

    /// Searches the documents that a caller may see and that pass a filter.
    pub(super) fn query(&self, access: Option<&InstanceAccess>, filter: &Value, rest: &Value) -> Result<Value> {
        self.read_consistently(|state| self.ask(state, &all([self.permitted(state, access)?, filter.clone()]), rest))
    }

    pub(super) fn read_consistently<T>(&self, read: impl Fn(&State) -> Result<T>) -> Result<T> {
        consistently(&[self], |states| read(&states[0]))
    }

    /// Those of these documents that a caller may see and that meet a query's conditions.
    pub(super) fn fetch(
        &self,
        keys: &[DocumentKey],
        wanted: Option<(&InstanceAccess, &KeywordQuery)>,
    ) -> Result<HashMap<DocumentKey, Fetched>> {
        let answer = self.read_consistently(|state| {
            let mut filters = vec![json!({"terms": {"key": keys}})];
            filters
                .extend(wanted.map(|(access, query)| self.wanted(state, access, query.filter.as_ref())).transpose()?);
            self.ask(state, &all(filters), &json!({"size": keys.len()}))
        })?;
        hits(&answer).iter().map(|hit| Fetched::of(hit).map(|fetched| (fetched.key(), fetched))).collect()
    }

    pub(super) fn first(&self, filter: Value) -> Result<Option<Fetched>> {
        hits(&self.query(None, &filter, &json!({"size": 1}))?).first().map(Fetched::of).transpose()
    }

    /// Visits every hit in the order of the keys, so that each document comes once although commits pass.
    pub(super) fn page_through(
        &self,
        access: Option<&InstanceAccess>,
        filter: &Value,
        mut body: Value,
        mut visit: impl FnMut(&Value) -> Result<()>,
    ) -> Result<()> {
        (body["sort"], body["track_total_hits"]) = (json!(["key"]), false.into());
        loop {
            let answer = self.query(access, filter, &body)?;
            hits(&answer).iter().try_for_each(&mut visit)?;
            match hits(&answer).last().filter(|_| body["size"] == hits(&answer).len()) {
                Some(last) => body["search_after"] = last["sort"].clone(),
                None => return Ok(()),
            }
        }
    }

    /// How many of the documents that pass a filter have each value of a field.
    pub(super) fn tally(&self, state: &State, filter: &Value, field: &str) -> Result<Vec<(String, u64)>> {
        let counts = self.buckets(state, filter, json!({"terms": {"field": field}}))?;
        Ok(counts.into_iter().filter_map(|(value, count)| Some((value.as_str()?.to_owned(), count))).collect())
    }

    /// Adds the dates of the documents that pass a filter. The cluster takes no time zone for a number. So it is asked
    /// which of UTC's days have any, and then for the local years, months or days that those overlap.
    pub(super) fn count_dates(&self, state: &State, filter: &Value, dates: &mut Histogram) -> Result<()> {
        const DAY: i64 = 86_400_000;
        for (day, _) in self.buckets(state, filter, json!({"histogram": {"field": "date", "interval": DAY}}))? {
            let start = day.as_f64().unwrap_or_default() as i64;
            [start, start + DAY / 2, start + DAY - 1].into_iter().for_each(|date| dates.add(date, 0));
        }
        for buckets in dates.buckets.chunks_mut(ROWS_PER_REQUEST) {
            let ranges: Value =
                buckets.iter().map(|it| json!({"from": it.millis.start, "to": it.millis.end})).collect();
            let body = json!({"size": 0, "aggs": {"all": {"range": {"field": "date", "ranges": ranges}}}});
            let answer = self.ask(state, filter, &body)?;
            let counts = list(&answer["aggregations"]["all"]["buckets"]).iter().map(|it| number(&it["doc_count"]));
            buckets.iter_mut().zip(counts).for_each(|(bucket, count)| bucket.count = count);
        }
        dates.buckets.retain(|bucket| bucket.count > 0);
        Ok(())
    }

    /// The counts of a composite aggregation with one source.
    fn buckets(&self, state: &State, filter: &Value, source: Value) -> Result<Vec<(Value, u64)>> {
        let mut composite = json!({"size": ROWS_PER_REQUEST, "sources": [{"value": source}]});
        let mut counts = Vec::new();
        loop {
            let answer = self.ask(state, filter, &json!({"size": 0, "aggs": {"all": {"composite": composite}}}))?;
            let buckets = list(&answer["aggregations"]["all"]["buckets"]);
            counts.extend(buckets.iter().map(|bucket| (bucket["key"]["value"].clone(), number(&bucket["doc_count"]))));
            if buckets.len() < ROWS_PER_REQUEST {
                return Ok(counts);
            }
            composite["after"] = answer["aggregations"]["all"]["after_key"].clone();
        }
    }

    /// The documents that a caller may see and that pass a filter, and their chunks.
    pub(super) fn count(&self, access: Option<&InstanceAccess>, filter: &Value) -> Result<(u64, u64)> {
        let body = json!({"size": 0, "track_total_hits": true, "aggs": {"chunks": {"sum": {"field": "chunkCount"}}}});
        let answer = self.query(access, filter, &body)?;
        Ok((number(&answer["hits"]["total"]["value"]), number(&answer["aggregations"]["chunks"]["value"])))
    }
}

impl ClusterCommit {
    pub(super) fn gate(&self, state: &State, access: &InstanceAccess) -> Result<Arc<Gate>> {
        self.gate_with(state, access, false)
    }

    fn gate_with(&self, state: &State, access: &InstanceAccess, wants_scopes: bool) -> Result<Arc<Gate>> {
        let gate = self.profile_gate(state, access, wants_scopes)?;
        let Some(audiences) = access.audiences() else { return Ok(gate) };
        if gate.audience_lists.get().is_none() {
            let terms = self.tally(state, &json!({"exists": {"field": "audiences"}}), "audiences")?;
            let parse = |(term, _): (String, u64)| Some((serde_json::from_str(&term).ok()?, term));
            gate.audience_lists
                .get_or_init(|| terms.into_iter().filter_map(parse).map(|(ids, term)| (term, ids)).collect());
        }
        gate.by_person.get(audiences, || Ok(gate.for_member(access)))
    }

    fn profile_gate(&self, state: &State, access: &InstanceAccess, wants_scopes: bool) -> Result<Arc<Gate>> {
        let commit = (state.index.clone(), state.committed);
        let has_scopes = wants_scopes || !access.is_unrestricted();
        let mut cached = self.gate.lock();
        let fits = |gate: &&Arc<Gate>| {
            gate.commit == commit && gate.access.has_same_grant(access) && (gate.has_scopes || !has_scopes)
        };
        if let Some(gate) = cached.as_ref().filter(fits) {
            return Ok(Arc::clone(gate));
        }
        let (access, root) = (access.profile_grant(), self.name.root.clone());
        let listed = |field: &str| -> Result<Vec<Hierarchy>> {
            let values = if has_scopes { self.tally(state, &all([]), field)? } else { Vec::new() };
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
        let (size, audience_lists, by_person) = Default::default();
        let gate =
            Gate { access, commit, root, scopes: scopes.into(), has_scopes, granted, size, audience_lists, by_person };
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
