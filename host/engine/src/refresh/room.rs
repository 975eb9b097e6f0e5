//! Stops a store from growing before it fills its disk.
//!
//! No count tells a flood from a large mailbox, so by default only the disk sets a limit. The largest stores meet it
//! first, and leave room for the smaller ones to go on.

use std::{
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use parking_lot::Mutex;

/// A store leaves its own size free, which merging it may take, or else this much.
const MOST_KEPT_FREE: u64 = 2 << 30;

/// How long a measurement holds.
const INTERVAL: Duration = Duration::from_millis(200);

pub(super) struct Room {
    folder: PathBuf,
    max_bytes: Option<u64>,
    last: Mutex<Option<(Instant, bool)>>,
}

impl Room {
    pub(super) fn new(folder: &Path, store_mb: Option<u32>) -> Self {
        Self { folder: folder.to_owned(), max_bytes: store_mb.map(|mb| u64::from(mb) << 20), last: Mutex::default() }
    }

    pub(super) fn is_left(&self) -> bool {
        let mut last = self.last.lock();
        last.take_if(|(measured, _)| measured.elapsed() >= INTERVAL);
        let measure = || {
            // Where the system cannot tell, a full disk is met as a failed write.
            let free = fs4::available_space(&self.folder).unwrap_or(u64::MAX);
            (Instant::now(), may_grow(size_of_tree(&self.folder), free, self.max_bytes))
        };
        last.get_or_insert_with(measure).1
    }
}

fn may_grow(size: u64, free: u64, max_bytes: Option<u64>) -> bool {
    max_bytes.map_or(free >= size.min(MOST_KEPT_FREE), |max_bytes| size < max_bytes)
}

/// Files come and go under a writer, and one that has gone counts for nothing.
fn size_of_tree(folder: &Path) -> u64 {
    let size = |entry: fs::DirEntry| {
        let metadata = entry.metadata().ok()?;
        Some(if metadata.is_dir() { size_of_tree(&entry.path()) } else { metadata.len() })
    };
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(size).sum()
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
