//! Why a cluster did not do as it was asked.

use serde_json::Value;

const MAX_DETAIL_CHARS: usize = 600;

/// A failed request. Its text is for the operator; [`StoreError::advice`](crate::StoreError::advice) is for anyone.
#[derive(Clone, Debug, thiserror::Error)]
#[error("OpenSearch: {detail}")]
pub struct ClusterError {
    /// What kind of failure it is.
    pub kind: ClusterErrorKind,
    detail: String,
}

/// What is wrong with a cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClusterErrorKind {
    /// The config cannot be used, as this advice says.
    Settings(String),
    /// It does not answer.
    Unreachable,
    /// Its certificate is not trusted.
    Certificate,
    /// It refused the login.
    Login,
    /// The user lacks a right.
    Forbidden,
    /// It takes no writes.
    ReadOnly,
    /// It has too much to do.
    Throttled,
    /// Some shards failed, or are not there.
    Shards,
    /// The request was too large for it.
    TooLarge,
    /// The query was too complex for it.
    TooComplex,
    /// An index does not exist.
    Missing,
    /// Something exists already, or has changed since it was read.
    Conflict,
    /// It still has deleted documents on its disks.
    Retaining,
    /// Commits came faster than a read.
    Restless,
    /// It answered as no OpenSearch should.
    Unexpected,
}

impl autorag_net::Transient for ClusterError {
    fn is_transient(&self) -> bool {
        matches!(self.kind, ClusterErrorKind::Unreachable | ClusterErrorKind::Throttled | ClusterErrorKind::Shards)
    }
}

impl ClusterError {
    pub(crate) fn new(kind: ClusterErrorKind, detail: impl ToString) -> Self {
        Self { kind, detail: detail.to_string().chars().take(MAX_DETAIL_CHARS).collect() }
    }

    /// The failure that a status and an `error` object stand for, whether of a request or of one item in it.
    pub(crate) fn answered(status: u64, error: &Value) -> Self {
        let mut kinds = Vec::new();
        collect_kinds(error, &mut kinds);
        let has = |part: &str| kinds.iter().any(|kind| kind.contains(part));
        let kind = match status {
            403 | 429 if has("cluster_block") || has("index_create_block") => ClusterErrorKind::ReadOnly,
            401 => ClusterErrorKind::Login,
            403 => ClusterErrorKind::Forbidden,
            413 => ClusterErrorKind::TooLarge,
            429 => ClusterErrorKind::Throttled,
            _ if has("rejected_execution") || has("circuit_breaking") => ClusterErrorKind::Throttled,
            _ if has("version_conflict") || has("resource_already_exists") => ClusterErrorKind::Conflict,
            _ if has("index_not_found") => ClusterErrorKind::Missing,
            _ if has("too_many_") || has("too_complex") => ClusterErrorKind::TooComplex,
            _ if has("index_closed") || has("shard") && !has("query_shard") => ClusterErrorKind::Shards,
            500.. if has("search_phase_execution") => ClusterErrorKind::Shards,
            502..=504 => ClusterErrorKind::Unreachable,
            _ => ClusterErrorKind::Unexpected,
        };
        Self::new(kind, format!("HTTP {status} {}: {}", kinds.join(", "), error["reason"].as_str().unwrap_or("")))
    }

    /// Whether the same request may well work a moment later.
    pub(crate) fn advice(&self) -> String {
        match &self.kind {
            ClusterErrorKind::Settings(advice) => advice,
            ClusterErrorKind::Unreachable => "the cluster does not answer; see that it runs, and check store.url",
            ClusterErrorKind::Certificate => "the cluster's certificate is not trusted; name its authority in store.caFile",
            ClusterErrorKind::Login => "the cluster refused the login; check store.username and passwordEnv, or tokenEnv",
            ClusterErrorKind::Forbidden => "the cluster's user lacks a right that docs/guide/scaling.md lists",
            ClusterErrorKind::ReadOnly => "the cluster is read-only, most often for lack of disk space; free some, or lift its block",
            ClusterErrorKind::Throttled => "the cluster is overloaded and turned the request away; try again later",
            ClusterErrorKind::Shards => "shards of the cluster are failing or closed, so any answer would be partial; check its health",
            ClusterErrorKind::TooLarge => "the cluster refused a request as too large; set store.maxRequestMb to its limit",
            ClusterErrorKind::TooComplex => "the query or the grant has more parts than the cluster allows; shorten it",
            ClusterErrorKind::Missing => {
                "an index has been deleted from the cluster; `import --replace` a backup, or run `index reset` and refresh"
            }
            ClusterErrorKind::Retaining => {
                "the documents are gone from every answer, but a shard keeps them for a copy that is away; when the \
                 cluster is green, run the purge again"
            }
            ClusterErrorKind::Conflict | ClusterErrorKind::Restless => "the store kept changing while it was read; try again",
            ClusterErrorKind::Unexpected => "the answer is not one of OpenSearch 3; check store.url, and run `store verify`",
        }
        .to_owned()
    }
}

fn collect_kinds<'a>(error: &'a Value, kinds: &mut Vec<&'a str>) {
    match error {
        Value::Object(fields) => {
            kinds.extend(error["type"].as_str().filter(|kind| !kinds.contains(kind)));
            fields.values().for_each(|field| collect_kinds(field, kinds));
        }
        Value::Array(items) => items.iter().for_each(|item| collect_kinds(item, kinds)),
        _ => {}
    }
}
