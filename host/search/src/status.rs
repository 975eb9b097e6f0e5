//! What each store holds and how its last refresh went.

use std::sync::Arc;

use autorag_model::{
    access::InstanceAccess,
    config::{StoreBackend, retrieval::SemanticSearch},
    diagnostic::{Code, Diagnostic, Severity},
    error::Error,
    scope::InstanceKey,
    time::{Timestamp, rfc3339},
};
use autorag_semantic::Models;
use autorag_store::{Census, Snapshot, StoreError};
use autorag_workspace::{History, Instance, LastRefresh, Workspace};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{caller::Caller, freshness::Freshness, view::View};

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
    /// Whether it has never been refreshed well, or not for a day and two turns of its schedule, or its mirrored
    /// permissions are about to lapse.
    pub stale: bool,
    /// Whether its last refresh was `ok`.
    pub ok: bool,
    /// Whether its last refresh was `complete`, and no later one has begun.
    pub complete: bool,
    /// For a caller who sees all of it: when the members of its audiences were last confirmed, if they are mirrored.
    #[serde(serialize_with = "rfc3339", skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub permissions_confirmed_at: Option<Timestamp>,
    /// Whether its mirrored permissions have lapsed, or are about to.
    #[serde(skip)]
    pub lapses: bool,
    /// Whether the caller sees all of it, and so may be told of its receipts.
    #[serde(skip)]
    pub is_whole: bool,
    /// Its scopes, if they were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scopes: Option<Vec<ScopeCount>>,
    /// The diagnostics of its last refresh, and of its store.
    pub diagnostics: Vec<Diagnostic>,
}

/// A scope, and how many documents have it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ScopeCount {
    /// The whole scope.
    pub scope: String,
    /// The documents that have exactly it.
    pub documents: u64,
}

/// The state of every instance for the operator, and for anyone else only of what they may see.
pub fn status(
    workspace: &Arc<Workspace>,
    models: &Arc<Models>,
    caller: &Caller,
    with_scopes: bool,
) -> Result<Status, Error> {
    if caller.person().is_some() {
        return Ok(View::open_for(caller.clone(), workspace, models)?.status(with_scopes));
    }
    let filter = Some(caller.grant(&workspace.config)?).filter(|_| !caller.is_operator());
    let mut seen = Vec::new();
    for instance in workspace.supported().chain(workspace.active_companions(&workspace.stores)) {
        match filter.map(|filter| filter.instance(instance.key(), &instance.tags())) {
            Some(None) => {}
            access => seen.push((instance, access.flatten())),
        }
    }
    let stores = || seen.iter().map(|(instance, _)| &instance.store);
    let stored = workspace.stores.snapshots(stores()).into_iter().zip(workspace.stores.statuses(stores()));
    let (mut datasources, mut described) = (Vec::new(), Vec::<&Instance>::new());
    for ((instance, access), (snapshot, last)) in seen.iter().zip(stored) {
        let (last, opened) = (last.ok().flatten().unwrap_or_default(), snapshot.as_ref().ok().cloned().flatten());
        let mut status = status_of(instance, snapshot, last, access.as_ref(), with_scopes);
        // That a companion exists would tell of mail in a folder that the caller is denied.
        if instance.files.owner.is_some() && access.is_some() && status.documents == 0 {
            continue;
        }
        add_coverage(models, opened.as_ref(), access.as_ref(), &mut status);
        datasources.push(status);
        described.push(instance);
    }
    if workspace.config.people.is_some() {
        add_permissions(workspace, caller, &described, &mut datasources);
    }
    let diagnostics = match caller.is_operator() {
        true => [workspace.warnings(), workspace.unmatched_patterns(), workspace.held_back(), workspace.leftovers()]
            .concat(),
        false => Vec::new(),
    };
    Ok(Status { backend: workspace.config.store.backend, datasources, diagnostics })
}

impl View {
    /// The state of the instances in this view, as of its commits.
    pub fn status(&self, with_scopes: bool) -> Status {
        let describe = |granted: &crate::view::Granted| {
            let store = self.stores.iter().find(|store| Arc::ptr_eq(&store.instance, &granted.instance));
            let (snapshot, access) = (store.map(|store| &store.snapshot), Some(&granted.access));
            let mut status = status_of(
                &granted.instance,
                Ok(snapshot.cloned()),
                LastRefresh::clone(&granted.last),
                access,
                with_scopes,
            );
            add_coverage(&self.models, snapshot, access, &mut status);
            status
        };
        let datasources = self.granted.iter().map(describe).collect();
        let is_general = |diagnostic: &&Diagnostic| diagnostic.code != Code::DatasourceNotIndexed;
        let diagnostics = self.diagnostics.iter().filter(is_general).cloned().collect();
        Status { backend: self.config().store.backend, datasources, diagnostics }
    }
}

/// Says how fresh the mirrored permissions are, of each instance that the caller sees whole. Only the operator is told why.
fn add_permissions(workspace: &Workspace, caller: &Caller, instances: &[&Instance], statuses: &mut [InstanceStatus]) {
    // A back end that cannot be read fails each instance's own status.
    let Ok(confirmations) = workspace.confirmations(statuses.iter().map(|status| &status.key)) else { return };
    for ((instance, status), confirmation) in
        instances.iter().zip(statuses).zip(confirmations).filter(|((_, it), _)| it.is_whole)
    {
        let warnings = workspace.permission_warnings(instance, &confirmation);
        // A count stands for single audiences that were left out, which no later sync mends.
        status.lapses = warnings.iter().any(|it| it.severity > Severity::Info && it.count.is_none());
        status.stale |= status.lapses;
        status.permissions_confirmed_at = confirmation.confirmed_at.filter(|_| instance.config.is_mirrored);
        status.diagnostics.extend(warnings.into_iter().filter(|_| caller.is_operator()));
    }
}

/// Says how much of what the caller may see has vectors, and why not all.
fn add_coverage(
    models: &Models,
    snapshot: Option<&Snapshot>,
    access: Option<&InstanceAccess>,
    status: &mut InstanceStatus,
) {
    let Some(semantic) = &models.settings.semantic else { return };
    let mut pending = status.chunks;
    if let Some(snapshot) = snapshot {
        let open = |model| Snapshot::vectors(&[snapshot], model).remove(0);
        // A store that cannot be read is reported already. Damaged vectors count as none.
        if let Ok(vectors) = open(models.identity(semantic).ok()).or_else(|_| open(None)) {
            pending = vectors.pending(access).unwrap_or(pending);
            status.semantic_search = vectors.method();
        }
        if pending > 0 && access.is_none_or(InstanceAccess::is_unrestricted) {
            status.diagnostics.extend(snapshot.embedding_problems());
        }
    }
    status.embedded_chunks = Some(status.chunks.saturating_sub(pending));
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
    // A companion is refreshed only when its owner finds something.
    let schedule = instance.files.owner.is_none().then(|| instance.schedule(&last));
    let stale = freshness.stale_at(schedule, now).is_some_and(|at| at <= now);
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
        stale,
        permissions_confirmed_at: None,
        lapses: false,
        is_whole: access.is_none_or(InstanceAccess::is_unrestricted),
        ok,
        complete,
        scopes: with_scopes.then(|| scopes.collect()),
        diagnostics,
    }
}
