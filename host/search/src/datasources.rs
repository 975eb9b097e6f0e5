//! Each instance as one caller may know it. What the caller may not see is neither named nor counted.

use std::{cmp::Reverse, sync::Arc};

use autorag_model::{diagnostic::Diagnostic, scope::InstanceKey, text::clip};
use autorag_store::{Census, Snapshot};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    freshness::Freshness,
    status::ScopeCount,
    view::{Granted, View},
};

const MAX_DESCRIPTION_BYTES: usize = 4000;

/// One instance, as far as the caller may see it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Datasource {
    /// The instance.
    #[serde(flatten)]
    pub key: InstanceKey,
    /// The scope of all of it.
    pub root: String,
    /// What it holds and how to search it, from its connector's manifest.
    pub description: String,
    /// How many documents the caller sees.
    pub documents: u64,
    /// How many chunks those have.
    pub chunks: u64,
    /// When its last refresh ended, in RFC 3339.
    pub last_refresh_at: Option<String>,
    /// When its last refresh that succeeded ended, in RFC 3339.
    pub last_success_at: Option<String>,
    /// Whether the last refresh read everything, and no later one has begun.
    pub complete: bool,
    /// Granted scopes, the largest first.
    pub scopes: Vec<ScopeCount>,
    /// How many granted scopes there are, which may be more than are listed.
    pub total_scopes: usize,
}

impl View {
    /// The wanted ones of the instances that the caller may see, and why something may be missing.
    pub fn describe_datasources(&self, is_wanted: impl Fn(&InstanceKey) -> bool) -> (Vec<Datasource>, Vec<Diagnostic>) {
        let (mut datasources, mut diagnostics) = (Vec::new(), self.diagnostics.to_vec());
        for granted in self.granted.iter().filter(|granted| is_wanted(granted.instance.key())) {
            let store = self.stores.iter().find(|store| Arc::ptr_eq(&store.instance, &granted.instance));
            let snapshot = store.map(|store| &store.snapshot);
            let census = snapshot.map(|snapshot| snapshot.census(Some(&granted.access))).transpose();
            let census = census.inspect_err(|error| diagnostics.push(granted.instance.store_failure(error)));
            datasources.push(datasource(granted, snapshot, census.ok().flatten().unwrap_or_default()));
        }
        (datasources, diagnostics)
    }
}

fn datasource(Granted { instance, access, last }: &Granted, snapshot: Option<&Snapshot>, census: Census) -> Datasource {
    let (freshness, root) = (Freshness::of(last, Some(access)), instance.key().root());
    let description = instance.builtin_manifest().map_or(&last.description, |manifest| &manifest.description);
    let whole = census.scopes.iter().map(|(scope, count)| (scope.whole(&root), *count));
    let mut scopes: Vec<_> = whole.map(|(scope, documents)| ScopeCount { scope, documents }).collect();
    scopes.sort_by_key(|scope| Reverse(scope.documents));
    Datasource {
        key: instance.key().clone(),
        root,
        description: clip(description, MAX_DESCRIPTION_BYTES),
        documents: census.documents,
        chunks: census.chunks,
        last_refresh_at: last.ended_at.map(|time| time.to_string()),
        last_success_at: freshness.last_success_at.map(|time| time.to_string()),
        complete: freshness.is_complete(snapshot, Some(access)),
        total_scopes: scopes.len(),
        scopes,
    }
}
