//! How other processes can tell that a scheduler serves a workspace.

use std::{fs::File, path::Path};

use autorag_platform::{FileLock, open_private};

const FILE: &str = "scheduler.lock";

/// A shared lock, which the system releases however the process ends.
pub(crate) struct SchedulerLock {
    _lock: Option<File>,
}

impl SchedulerLock {
    /// Where the lock cannot be made, neither can a store, and each refresh says so.
    pub(crate) fn announce(data_folder: &Path) -> Self {
        Self { _lock: open_private(&data_folder.join(FILE)).ok().filter(|file| file.lock_shared().is_ok()) }
    }

    pub(crate) fn exists(data_folder: &Path) -> bool {
        File::open(data_folder.join(FILE)).and_then(FileLock::try_take).is_ok_and(|lock| lock.is_none())
    }
}
