//! How other processes can tell that a scheduler serves a workspace.

use std::{
    fs::{File, TryLockError},
    path::Path,
};

use autorag_platform::open_private;

const FILE: &str = "scheduler.lock";

/// A shared lock, which the system releases however the process ends.
pub(crate) struct Presence {
    _lock: Option<File>,
}

impl Presence {
    /// Where the lock cannot be made, neither can a store, and each refresh says so.
    pub(super) fn announce(data_folder: &Path) -> Self {
        Self { _lock: open_private(&data_folder.join(FILE)).ok().filter(|file| file.lock_shared().is_ok()) }
    }

    pub(crate) fn exists(data_folder: &Path) -> bool {
        File::open(data_folder.join(FILE)).is_ok_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
    }
}
