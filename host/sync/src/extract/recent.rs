//! The outcomes that a store may not have committed yet, or that another instance's store holds.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

use parking_lot::Mutex;

use super::Outcome;

const MAX_BYTES: usize = 32 << 20;

/// About what an entry takes beside its text.
const ENTRY_BYTES: usize = 512;

type Slot = Arc<Mutex<Option<Arc<Outcome>>>>;

#[derive(Default)]
pub(super) struct RecentExtractions(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    slots: HashMap<String, Slot>,
    oldest_first: VecDeque<(String, usize)>,
    bytes: usize,
}

impl RecentExtractions {
    /// A thread that asks for what another is making waits for that. An outcome without a key is not kept.
    pub(super) fn get_or_make<E>(
        &self,
        key: &str,
        make: impl FnOnce() -> Result<Outcome, E>,
    ) -> Result<Arc<Outcome>, E> {
        let slot = Arc::clone(self.0.lock().slots.entry(key.to_owned()).or_default());
        let mut slot = slot.lock();
        if let Some(outcome) = &*slot {
            return Ok(Arc::clone(outcome));
        }
        let outcome = Arc::new(make()?);
        let mut entries = self.0.lock();
        if outcome.key.is_none() {
            entries.slots.remove(key);
            return Ok(outcome);
        }
        *slot = Some(Arc::clone(&outcome));
        while entries.bytes > MAX_BYTES
            && let Some((oldest, bytes)) = entries.oldest_first.pop_front()
        {
            entries.slots.remove(&oldest);
            entries.bytes -= bytes;
        }
        let bytes = ENTRY_BYTES + outcome.extracted.text.len();
        entries.oldest_first.push_back((key.to_owned(), bytes));
        entries.bytes += bytes;
        Ok(outcome)
    }
}
