//! What may be deleted, and what has been purged for good.
//!
//! The manifest's `content` tells the host what to protect. These calls are for the cases that it cannot settle.

use serde::{Serialize, de::DeserializeOwned};

use crate::{Result, host};

/// Says that the source can give again all that these partitions hold. It counts for this refresh only.
///
/// With `content.onlyCopy` in the manifest, a partition that is not released is kept although the plan calls it
/// [gone](crate::Plan::gone), and only a listing whose range has a start sweeps it.
pub fn release(partitions: impl IntoIterator<Item = impl Into<String>>) {
    host::release(&partitions.into_iter().map(Into::into).collect::<Vec<String>>());
}

/// Reports that the sync could not read something that may also be, or have been, a document of another partition.
/// Sweeps and callers with denials then wait, as they do for a failed partition.
pub fn mark_unfinished() {
    host::mark_unfinished();
}

/// Whether each of these documents has been purged.
///
/// The host turns such a document away by itself. A connector that builds documents from smaller parts, such as
/// messages, asks so that the parts do not come back under another id.
pub fn purged(ids: &[String]) -> Vec<bool> {
    host::purged(ids)
}

/// What [`set_content`] last kept for a document of this partition, unless the document has been purged since.
pub fn content<T: DeserializeOwned>(id: &str) -> Result<Option<T>> {
    Ok(host::get_content(id).map(|json| serde_json::from_slice(&json)).transpose()?)
}

/// Keeps what a document was made from. It is saved as [`state`](crate::state) is, but a purge of the document deletes
/// it, and nothing is kept for a purged one.
pub fn set_content(id: &str, value: &impl Serialize) -> Result<()> {
    host::set_content(id, Some(&serde_json::to_vec(value)?));
    Ok(())
}

/// Removes what [`set_content`] kept.
pub fn remove_content(id: &str) {
    host::set_content(id, None);
}
