//! The record of an instance's last refresh.

use std::collections::BTreeSet;

use autorag_model::{access::Scopes, diagnostic::Diagnostic, time::Timestamp};
use autorag_store::Tolerance;
use serde::{Deserialize, Serialize};

/// What a refresh leaves beside the store, for commands that start no WASM.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LastRefresh {
    /// Whose store it is, which its folder's name may not tell.
    pub instance_id: Option<String>,
    /// The manifest's tags.
    pub tags: Vec<String>,
    /// The manifest's description.
    pub description: String,
    /// When the latest refresh began. It is later than `ended_at` while one runs, and after one was cut off.
    pub began_at: Option<Timestamp>,
    /// When the last refresh ended.
    pub ended_at: Option<Timestamp>,
    /// When the last refresh that was `ok` ended.
    pub succeeded_at: Option<Timestamp>,
    /// The scopes of the documents in the partitions that it could not read. `None` if it fell short as a whole.
    pub unread_scopes: Option<Vec<Scopes>>,
    /// A hash of all that decided which documents the source yields.
    pub fingerprint: Option<u64>,
    /// The hashes of the ignore patterns and the other sources that kept files from it.
    pub file_rules: BTreeSet<u64>,
    /// The manifest's schedule.
    pub schedule: Option<String>,
    /// The hash of the settings that it ran with.
    pub settings: Option<u64>,
    /// It ran without Tesseract, and so fetched no images.
    pub lacked_ocr: bool,
    /// How often the source was read again because Tesseract had been installed.
    pub ocr_rereads: u64,
    /// The connector that it ran: a built-in's name, or a file's hash.
    pub component: Option<String>,
    /// How often the source was read again because that had changed.
    pub component_changes: u64,
    /// How many refreshes in a row have failed.
    pub failures: u32,
    /// It was stopped at a checkpoint.
    pub interrupted: bool,
    /// It ran out of time for a first sync or a reconcile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub continuation: Option<Continuation>,
    /// The hashes of the partitions that got no turn, those that have waited longest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waiting: Vec<u64>,
    /// Set if it changed nothing, and the next would do exactly the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle: Option<IdleRefresh>,
    /// The partitions that the source no longer listed, and that were kept.
    pub orphaned: Vec<String>,
    /// Whether its receipt was `ok`.
    pub ok: bool,
    /// Whether its receipt was `complete`.
    pub complete: bool,
    /// Its receipt's diagnostics.
    pub diagnostics: Vec<Diagnostic>,
}

/// What a refresh that ran out of time hands on to the next.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Continuation {
    /// When the first of these refreshes began. No reconcile falls due after that, or the backlog might never end.
    pub since: Timestamp,
    /// A forced refresh may delete more, also in the part that it leaves to the next.
    pub tolerance: Tolerance,
}

/// A refresh that changed nothing.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct IdleRefresh {
    /// A hash of the program, the settings and the files' stamps, from before it began.
    pub inputs: u64,
    /// The store's [revision](autorag_store::Writer::revision).
    pub revision: u64,
    /// Its receipt's count of skipped items.
    pub skipped: u64,
}
