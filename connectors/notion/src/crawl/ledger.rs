//! The crawl's records and queues. They are kept in state, so they are committed with the documents.

use autorag_sdk::{Result, Timestamp, report, state};
use serde::{Deserialize, Serialize};

use crate::tree::Kind;

/// The last reading of a stored page or database.
#[derive(Default, Serialize, Deserialize)]
pub struct ReadRecord {
    /// Without one, it has to be read again.
    pub stamp: Option<String>,
    /// The full pass that it was read in, if any.
    pub pass: Option<u64>,
    pub edited: Option<Timestamp>,
}

pub fn reading(id: &str) -> Result<Option<ReadRecord>> {
    state::get(&format!("read/{id}"))
}

pub fn record(id: &str, reading: &ReadRecord) -> Result<()> {
    [REMOVED, TRASHED, NOT_SHARED].iter().for_each(|set| set.remove(id));
    state::set(&format!("read/{id}"), reading)
}

pub fn forget(id: &str) -> Result<()> {
    state::remove(&format!("read/{id}"));
    [UNCOMMENTED, WITH_CLOSED_BLOCKS, WITHOUT_NAMES].iter().for_each(|set| set.remove(id));
    REMOVED.insert(id)
}

/// Marks it to be read again, even if it looks unchanged.
pub fn mark_stale(kind: Kind, id: &str) -> Result<()> {
    if let Some(last) = reading(id)? {
        record(id, &ReadRecord { stamp: None, ..last })?;
    }
    queue(kind).insert(id)
}

/// What is to be looked at by its id.
pub fn queue(kind: Kind) -> IdSet {
    IdSet(if kind == Kind::Database { "todo/database/" } else { "todo/page/" })
}

/// The pages that are stored without their comments.
pub const UNCOMMENTED: IdSet = IdSet("uncommented/");
/// The pages with blocks that cannot be opened.
pub const WITH_CLOSED_BLOCKS: IdSet = IdSet("closed/");
/// The pages that are stored without people's names.
pub const WITHOUT_NAMES: IdSet = IdSet("nameless/");
/// The data sources with rows that search did not list, which every refresh has to query.
pub const UNLISTED: IdSet = IdSet("unlisted/");
/// Those of the pass before, which news still queries until the open one has found them again.
pub const FORMERLY_UNLISTED: IdSet = IdSet("formerly-unlisted/");
/// What was found trashed or gone. Search may list it for a while yet, which must not bring it back.
pub const REMOVED: IdSet = IdSet("removed/");

// What has been left out since the last pass began.
pub const TRASHED: IdSet = IdSet("skipped/trashed/");
pub const NOT_SHARED: IdSet = IdSet("skipped/not-shared/");
/// Results that are no objects, by their hashes.
pub const MALFORMED: IdSet = IdSet("skipped/malformed/");
/// The data sources whose query could not reach every row.
pub const CUT_QUERIES: IdSet = IdSet("skipped/query-limit/");
/// If the search could not reach every page, its one entry says which it missed.
pub const CUT_SEARCH: IdSet = IdSet("skipped/search-limit/");

/// Forgets what a pass will find out again.
pub fn begin_pass() -> Result<()> {
    UNLISTED.ids().iter().try_for_each(|source| FORMERLY_UNLISTED.insert(source))?;
    [UNLISTED, TRASHED, NOT_SHARED, MALFORMED, CUT_QUERIES, CUT_SEARCH].iter().for_each(IdSet::clear);
    Ok(())
}

/// Counts all that is known to be missing, whichever sync came across it.
pub fn report_skipped(has_extra_pages: bool) {
    report::ignored("trashed", TRASHED.count());
    report::ignored("not-shared", NOT_SHARED.count());
    report::ignored("malformed", MALFORMED.count());
    for gap in CUT_SEARCH.ids() {
        report::log(format_args!("not reached by search: {gap}"));
        if has_extra_pages {
            report::ignored("search-limit", 1);
        } else {
            report::unread("search-limit", 1);
        }
    }
    report::part_ignored("query-limit", CUT_QUERIES.count());
    report::part_ignored("closed-block", WITH_CLOSED_BLOCKS.count());
    report::part_ignored("no-users", WITHOUT_NAMES.count());
    report::part_unread("no-comments", UNCOMMENTED.count());
}

pub struct IdSet(&'static str);

impl IdSet {
    pub fn insert(&self, id: &str) -> Result<()> {
        state::set(&format!("{}{id}", self.0), &())
    }

    pub fn remove(&self, id: &str) {
        state::remove(&format!("{}{id}", self.0));
    }

    pub fn set(&self, id: &str, is_member: bool) -> Result<()> {
        if is_member {
            return self.insert(id);
        }
        self.remove(id);
        Ok(())
    }

    fn count(&self) -> u64 {
        state::keys(self.0).len() as u64
    }

    pub fn contains(&self, id: &str) -> Result<bool> {
        Ok(state::get::<()>(&format!("{}{id}", self.0))?.is_some())
    }

    pub fn ids(&self) -> Vec<String> {
        state::keys(self.0).into_iter().map(|key| key[self.0.len()..].to_owned()).collect()
    }

    pub fn clear(&self) {
        self.ids().iter().for_each(|id| self.remove(id));
    }
}
