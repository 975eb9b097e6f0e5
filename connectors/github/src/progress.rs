//! What one sync of a repository leaves for the next.

use std::collections::BTreeSet;

use autorag_sdk::{Result, SyncRun, state};
use serde::{Deserialize, Serialize};

use crate::{feed::Position, files};

/// Progress can be too large for a cursor, so it is kept in state. The cursor only marks it as valid.
const KEY: &str = "progress";
const LISTED: &str = "listed/";

#[derive(Default, Serialize, Deserialize)]
pub struct Progress {
    pub issues: Position,
    pub comments: Position,
    pub review_comments: Position,
    /// Whether a pull request has been seen. Until then there can be no review comments to ask for.
    pub has_pulls: bool,
    /// Issues to fetch by number: one of their comments changed, a list lacked them, or they failed.
    pub due: BTreeSet<u64>,
    /// Stored issues that answer 404.
    pub hidden: BTreeSet<u64>,
    /// How many entries of the lists could not be read and name no issue.
    #[serde(default)]
    pub malformed: u64,
    /// The ETag of the page of newest issues.
    pub newest: Option<String>,
    pub tree: files::Position,
    pub walk: Option<Walk>,
}

/// A reading of the repository's whole history, which may take many syncs.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Walk {
    /// Whether the host has a listing open for it, as in a full sync.
    pub in_listing: bool,
    /// Whether the list had an item that could not be read, and so might be any that seems to be missing.
    pub lost_an_item: bool,
}

impl Progress {
    pub fn load(run: &SyncRun) -> Result<Option<Self>> {
        run.cursor::<String>()?.map_or(Ok(None), |key| state::get(&key))
    }

    pub fn save(&self, run: &mut SyncRun) -> Result<()> {
        state::set(KEY, self)?;
        run.checkpoint(&KEY)
    }

    pub fn begin_walk(&mut self, in_listing: bool) {
        forget_listed();
        self.malformed = 0;
        (self.issues, self.comments, self.review_comments) = Default::default();
        self.walk = Some(Walk { in_listing, lost_an_item: false });
    }

    /// Counts one page's malformed entries. A walk sees each once, while other syncs may see one again.
    pub fn note_malformed(&mut self, unreadable: &[Option<u64>]) {
        let count = unreadable.iter().filter(|number| number.is_none()).count() as u64;
        self.malformed = if self.walk.is_some() { self.malformed + count } else { self.malformed.max(count) };
    }
}

/// Notes that the walk met these issues. Each page has a key of its own, so that a checkpoint writes only that.
pub fn note_listed(numbers: &[u64]) -> Result<()> {
    let Some(first) = numbers.first() else { return Ok(()) };
    let key = format!("{LISTED}{first}");
    let mut all: Vec<u64> = state::get(&key)?.unwrap_or_default();
    all.extend(numbers);
    state::set(&key, &all)
}

/// The issues that the walk has met.
pub fn listed() -> Result<BTreeSet<u64>> {
    let mut numbers = BTreeSet::new();
    for key in state::keys(LISTED) {
        numbers.extend(state::get::<Vec<u64>>(&key)?.unwrap_or_default());
    }
    Ok(numbers)
}

pub fn forget_listed() {
    state::keys(LISTED).iter().for_each(|key| state::remove(key));
}
