//! Key-value state, for what is too large for a cursor.
//!
//! Each partition has its own map, and [`Connector::partitions`](crate::Connector::partitions) has one more.
//! Changes are kept at the next checkpoint or when the call returns without error. State outlives full syncs.
//! A purge cannot see into it, so keep a document's words with [`retention::set_content`](crate::retention::set_content).

use serde::{Serialize, de::DeserializeOwned};

use crate::{Result, host};

/// The value under `key`.
pub fn get<T: DeserializeOwned>(key: &str) -> Result<Option<T>> {
    Ok(host::state_get(key).map(|json| serde_json::from_slice(&json)).transpose()?)
}

/// The value that a partition has saved under `key`. With it the plan can tell what a known partition holds.
pub fn of<T: DeserializeOwned>(partition: &str, key: &str) -> Result<Option<T>> {
    Ok(host::state_of(partition, key).map(|json| serde_json::from_slice(&json)).transpose()?)
}

/// The value that the plan has saved under `key`. Each sync gets a copy of all that is [`shared`](crate::Plan::shared),
/// so what grows with the source belongs here. Without `content.cleanState`, a purge ends all saving of state.
pub fn of_plan<T: DeserializeOwned>(key: &str) -> Result<Option<T>> {
    of("", key)
}

/// Sets the value under `key`.
pub fn set(key: &str, value: &impl Serialize) -> Result<()> {
    host::state_set(key, Some(&serde_json::to_vec(value)?));
    Ok(())
}

/// Removes `key`.
pub fn remove(key: &str) {
    host::state_set(key, None);
}

/// The keys that start with `prefix`, in order.
pub fn keys(prefix: &str) -> Vec<String> {
    host::state_keys(prefix)
}
