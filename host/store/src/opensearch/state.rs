//! A store's commit point.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{DocumentKey, backend::FORMAT, ledger::Pointers};

/// A host would have to sleep through this many crashes of its successors for its stamp to be forgotten.
const MAX_VOID_STAMPS: usize = 4096;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct State {
    /// A reset deletes it, and the next one has another name.
    pub index: Option<String>,
    /// The indices that a reset has given up, and may not yet have deleted.
    pub discarded: Vec<String>,
    /// The stamp that the holder writes with. It only ever grows.
    pub open: u64,
    /// The stamp of the last commit.
    pub committed: u64,
    /// The stamps that were written with and never committed.
    pub void: Vec<u64>,
    pub commit: Option<Summary>,
    /// The documents of which the last commit superseded a version that may still be in the index.
    pub superseded: Vec<DocumentKey>,
    /// The stamp of the last commit that superseded anything.
    pub last_superseding: u64,
    pub status: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Summary {
    pub ledger: Pointers,
    pub chunks: u64,
    /// The format of its documents. The record's own is the newest that any host has written with.
    #[serde(default = "first_format")]
    pub format: u32,
}

fn first_format() -> u32 {
    1
}

impl State {
    pub(super) fn pointers(&self) -> Pointers {
        let pointers = |commit: &Summary| Pointers { is_outdated: commit.format < FORMAT, ..commit.ledger.clone() };
        self.commit.as_ref().map(pointers).unwrap_or_default()
    }

    pub(super) fn void_open_stamp(&mut self) {
        if self.index.is_some() && !self.void.contains(&self.open) {
            self.void.push(self.open);
            self.void.drain(..self.void.len().saturating_sub(MAX_VOID_STAMPS));
        }
    }

    /// Matches all that belongs to this commit, in its index.
    pub(super) fn visible(&self) -> Value {
        let hidden = [json!({"terms": {"stamp": self.void}}), older_versions(&self.superseded, self.committed)];
        json!({"bool": {"filter": {"range": {"stamp": {"lte": self.committed}}}, "must_not": hidden}})
    }

    /// Whether all that belongs to this commit was still in the index when the store had come to `later`.
    pub(super) fn is_intact_at(&self, later: &Self) -> bool {
        self.index == later.index && later.last_superseding <= self.committed
    }
}

/// Matches what was written of these documents before a stamp.
pub(super) fn older_versions(keys: &[DocumentKey], stamp: u64) -> Value {
    json!({"bool": {"filter": [{"terms": {"key": keys}}, {"range": {"stamp": {"lt": stamp}}}]}})
}
