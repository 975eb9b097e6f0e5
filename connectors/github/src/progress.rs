//! What one sync of a repository leaves for the next.

use std::collections::BTreeSet;

use autorag_sdk::{Result, SyncRun, Timestamp, state};
use serde::{Deserialize, Serialize};

use crate::{backlog::Estimate, feed::Position, files};

/// Progress can be too large for a cursor, so it is kept in state. The cursor only marks it as valid.
const KEY: &str = "progress";
const NEWS_KEY: &str = "news";
const LISTED: &str = "listed/";

#[derive(Clone, Default, Serialize, Deserialize)]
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
    /// Whether this is the second reading of the lists, which follows what is new while a walk is under way.
    #[serde(default)]
    pub is_news: bool,
}

/// A reading of the repository's whole history, which may take many syncs.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Walk {
    /// Whether the host has a listing open for it, as in a full sync.
    pub in_listing: bool,
    #[serde(default)]
    pub estimate: Estimate,
}

impl Progress {
    pub fn load(run: &SyncRun) -> Result<Option<Self>> {
        run.cursor::<String>()?.map_or(Ok(None), |key| state::get(&key))
    }

    pub fn load_news() -> Result<Option<Self>> {
        state::get(NEWS_KEY)
    }

    pub fn news_since(time: Timestamp) -> Self {
        let start = Position::at(time);
        Self {
            issues: start.clone(),
            comments: start.clone(),
            review_comments: start,
            is_news: true,
            ..Self::default()
        }
    }

    pub fn save(&self, run: &mut SyncRun) -> Result<()> {
        state::set(if self.is_news { NEWS_KEY } else { KEY }, self)?;
        run.checkpoint(&KEY)
    }

    pub fn begin_walk(&mut self, in_listing: bool) -> Result<()> {
        forget_walk();
        if !in_listing {
            state::set(NEWS_KEY, &Self { is_news: true, ..self.clone() })?;
        }
        self.malformed = 0;
        (self.issues, self.comments, self.review_comments) = Default::default();
        self.walk = Some(Walk { in_listing, estimate: Estimate::default() });
        Ok(())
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

pub fn forget_walk() {
    state::remove(NEWS_KEY);
    state::keys(LISTED).iter().for_each(|key| state::remove(key));
}
