//! Stops a store from growing before it fills its disk.
//!
//! No count tells a flood from a large mailbox, so by default only the disk sets a limit. The largest stores meet it
//! first, and leave room for the smaller ones to go on.

use std::time::{Duration, Instant};

use autorag_store::Store;
use parking_lot::Mutex;

/// A store leaves its own size free, which merging it may take, or else this much.
const MOST_KEPT_FREE: u64 = 2 << 30;

/// How long a measurement holds.
const INTERVAL: Duration = Duration::from_millis(200);

pub(super) struct DiskQuota {
    store: Store,
    max_bytes: Option<u64>,
    last: Mutex<Option<(Instant, bool)>>,
}

impl DiskQuota {
    pub(super) fn new(store: &Store, store_mb: Option<u32>) -> Self {
        Self { store: store.clone(), max_bytes: store_mb.map(|mb| u64::from(mb) << 20), last: Mutex::default() }
    }

    pub(super) fn is_left(&self) -> bool {
        let folder = self.store.folder();
        // A cluster that is short of room makes itself read-only.
        if folder.is_none() && self.max_bytes.is_none() {
            return true;
        }
        let mut last = self.last.lock();
        last.take_if(|(measured, _)| measured.elapsed() >= INTERVAL);
        let measure = || {
            // Where the system cannot tell, a full disk is met as a failed write.
            let free = folder.and_then(|folder| fs4::available_space(folder).ok()).unwrap_or(u64::MAX);
            (Instant::now(), may_grow(self.store.size(), free, self.max_bytes))
        };
        last.get_or_insert_with(measure).1
    }
}

fn may_grow(size: u64, free: u64, max_bytes: Option<u64>) -> bool {
    max_bytes.map_or(free >= size.min(MOST_KEPT_FREE), |max_bytes| size < max_bytes)
}

#[test]
fn only_the_disk_limits_a_store_unless_the_config_does() {
    for (size, free, max, expected) in [
        (500_000, 2048, None, true),
        (500_000, 2047, None, false),
        (10, 2047, None, true),
        (60, 40, None, false),
        (60, 40, Some(90), true),
        (90, 500_000, Some(90), false),
    ] {
        assert_eq!(may_grow(size << 20, free << 20, max.map(|mb: u64| mb << 20)), expected, "{size} {free} {max:?}");
    }
}
