//! What has been read and what is still to do. It is state, so it commits with the documents.

use autorag_sdk::{Result, Timestamp, state};
use serde::{Deserialize, Serialize};

use crate::tree::Kind;

/// The last reading of a stored page or database.
#[derive(Default, Serialize, Deserialize)]
pub struct Reading {
    /// Without one, it has to be read again.
    pub stamp: Option<String>,
    /// The full pass that it was read in, if any.
    pub pass: Option<u64>,
    pub edited: Option<Timestamp>,
}

pub fn reading(id: &str) -> Result<Option<Reading>> {
    state::get(&format!("read/{id}"))
}

pub fn record(id: &str, reading: &Reading) -> Result<()> {
    REMOVED.remove(id);
    state::set(&format!("read/{id}"), reading)
}

pub fn forget(id: &str) -> Result<()> {
    state::remove(&format!("read/{id}"));
    UNCOMMENTED.remove(id);
    REMOVED.insert(id)
}

/// Has it read again, even if it looks unchanged.
pub fn doubt(kind: Kind, id: &str) -> Result<()> {
    if let Some(last) = reading(id)? {
        record(id, &Reading { stamp: None, ..last })?;
    }
    queue(kind).insert(id)
}

/// What is to be looked at by its id.
pub fn queue(kind: Kind) -> IdSet {
    IdSet(if kind == Kind::Database { "todo/database/" } else { "todo/page/" })
}

/// The pages that are stored without their comments.
pub const UNCOMMENTED: IdSet = IdSet("uncommented/");
/// The data sources with rows that search did not list, which every refresh has to query.
pub const UNLISTED: IdSet = IdSet("unlisted/");
/// What was found trashed or gone. Search may list it for a while yet, which must not bring it back.
pub const REMOVED: IdSet = IdSet("removed/");

pub struct IdSet(&'static str);

impl IdSet {
    pub fn insert(&self, id: &str) -> Result<()> {
        state::set(&format!("{}{id}", self.0), &())
    }

    pub fn remove(&self, id: &str) {
        state::remove(&format!("{}{id}", self.0));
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
