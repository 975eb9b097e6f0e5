//! What each store holds and how its last refresh went.

use autorag_model::{
    access::InstanceAccess,
    config::{ConfigError, StoreBackend},
    diagnostic::{Code, Diagnostic, Severity},
    scope::InstanceKey,
    time::{Timestamp, rfc3339},
};
use autorag_store::{Census, Snapshot, StoreError};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    Engine,
    freshness::Freshness,
    instance::{Instance, LastRefresh},
    schedule::History,
};

/// The state of all instances.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Status {
    /// What keeps the stores.
    pub backend: StoreBackend,
    /// Each instance's part.
    pub datasources: Vec<InstanceStatus>,
    /// What is doubtful in the config.
    pub diagnostics: Vec<Diagnostic>,
}

/// The state of one instance.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct InstanceStatus {
    /// The instance.
    #[serde(flatten)]
    pub key: InstanceKey,
    /// Its tags.
    pub tags: Vec<String>,
    /// How many documents it holds.
    pub documents: u64,
    /// How many chunks it holds.
    pub chunks: u64,
    /// How many of those search by meaning covers, if it is on.
    pub embedded_chunks: Option<u64>,
    /// How search by meaning finds them, if it is on and anything is stored.
    pub semantic_search: Option<SemanticSearch>,
    /// When its last refresh ended.
    #[serde(serialize_with = "rfc3339")]
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub last_refresh_at: Option<Timestamp>,
    /// When its last refresh that was `ok` ended.
    #[serde(serialize_with = "rfc3339")]
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub last_success_at: Option<Timestamp>,
    /// When it is next due: now if it is overdue, and never if it is refreshed only on request.
    #[serde(serialize_with = "rfc3339")]
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub next_refresh_at: Option<Timestamp>,
    /// Whether its last refresh was `ok`.
    pub ok: bool,
    /// Whether its last refresh was `complete`, and no later one has begun.
    pub complete: bool,
    /// Its scopes, if they were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scopes: Option<Vec<ScopeCount>>,
    /// The diagnostics of its last refresh, and of its store.
    pub diagnostics: Vec<Diagnostic>,
}

/// How search by meaning finds chunks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SemanticSearch {
    /// It compares every vector beside an embedded store.
    Scan,
    /// It asks the cluster's k-NN plugin.
    Knn,
    /// The cluster has no such plugin, so it only orders what keywords find.
    Rescore,
}

/// A scope, and how many documents have it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ScopeCount {
    /// The whole scope.
    pub scope: String,
    /// The documents that have exactly it.
    pub documents: u64,
}

impl Engine {
    /// The operator's view of every instance, or with a profile only what that profile may see.
    pub fn status(&self, profile: Option<&str>, with_scopes: bool) -> Result<Status, ConfigError> {
        let filter = profile.map(|name| self.config.filter(Some(name))).transpose()?;
        let mut seen = Vec::new();
        for instance in self.supported().chain(self.active_companions(&self.stores)) {
            match filter.map(|filter| filter.instance(instance.key(), &instance.tags())) {
                Some(None) => {}
                access => seen.push((instance, access.flatten())),
            }
        }
        let stores = || seen.iter().map(|(instance, _)| &instance.store);
        let stored = self.stores.snapshots(stores()).into_iter().zip(self.stores.statuses(stores()));
        let mut datasources = Vec::new();
        for ((instance, access), (snapshot, last)) in seen.iter().zip(stored) {
            let (last, opened) = (last.ok().flatten().unwrap_or_default(), snapshot.as_ref().ok().cloned().flatten());
            let mut status = status_of(instance, snapshot, last, access.as_ref(), with_scopes);
            // That a companion exists would tell of mail in a folder that the caller is denied.
            if instance.files.owner.is_some() && access.is_some() && status.documents == 0 {
                continue;
            }
            self.models.add_coverage(opened.as_ref(), access.as_ref(), &mut status);
            datasources.push(status);
        }
        let diagnostics = match profile {
            None => [self.warnings(), self.unmatched_patterns(), self.held_back(), self.leftovers()].concat(),
            Some(_) => Vec::new(),
        };
        Ok(Status { backend: self.config.store.backend, datasources, diagnostics })
    }
}

pub(crate) fn census_of(instance: &Instance, access: Option<&InstanceAccess>) -> Result<Census, StoreError> {
    instance.store.snapshot()?.map_or(Ok(Census::default()), |snapshot| snapshot.census(access))
}

fn status_of(
    instance: &Instance,
    snapshot: Result<Option<Snapshot>, StoreError>,
    last: LastRefresh,
    access: Option<&InstanceAccess>,
    with_scopes: bool,
) -> InstanceStatus {
    let now = Timestamp::now();
    let freshness = Freshness::of(&last, access);
    let complete = freshness.is_complete(snapshot.as_ref().ok().and_then(Option::as_ref), access);
    let history = History { failures: freshness.failures, ..History::of(instance, &last) };
    let next_refresh_at = history.due(&instance.schedule(&last), now).map(|due| due.at.max(now));
    let is_unfinished = last.began_at > last.ended_at;
    // A refresh's counts take in what a narrower grant hides.
    let mut diagnostics =
        if access.is_none_or(InstanceAccess::is_unrestricted) { last.diagnostics } else { Vec::new() };
    if is_unfinished {
        let message = "a refresh is running, or was cut off; the next one goes on from its last checkpoint";
        diagnostics.push(instance.diagnostic(Code::DatasourceSkipped, Severity::Info, message));
    }
    let census = snapshot.and_then(|last| last.map_or(Ok(Census::default()), |last| last.census(access)));
    let census = census.inspect_err(|error| diagnostics.push(instance.store_failure(error)));
    if last.began_at.is_none() && census.as_ref().is_ok_and(|census| census.documents == 0) {
        diagnostics.push(instance.not_indexed());
    }
    let (ok, census) = (freshness.ok && census.is_ok(), census.unwrap_or_default());
    let root = instance.key().root();
    let scopes = census.scopes.iter().map(|(scope, count)| ScopeCount { scope: scope.whole(&root), documents: *count });
    InstanceStatus {
        key: instance.key().clone(),
        tags: instance.tags(),
        documents: census.documents,
        chunks: census.chunks,
        embedded_chunks: None,
        semantic_search: None,
        last_refresh_at: last.ended_at,
        last_success_at: freshness.last_success_at,
        next_refresh_at,
        ok,
        complete,
        scopes: with_scopes.then(|| scopes.collect()),
        diagnostics,
    }
}
