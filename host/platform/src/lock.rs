//! A lock on a file that is free the moment it is dropped.

use std::{
    fs::{File, TryLockError},
    path::Path,
};

/// An exclusive lock. Closing its file would not do: a child that another thread is starting has the file open too.
#[derive(Debug)]
pub struct FileLock(File);

impl FileLock {
    /// Waits for the lock on a file, which is created if need be. Windows locks only a file that is open for reading or writing.
    pub fn wait_for(path: &Path) -> std::io::Result<Self> {
        let file = crate::private::open_private(path)?;
        file.lock()?;
        Ok(Self(file))
    }

    /// `None` if another holds it.
    pub fn try_take(file: File) -> std::io::Result<Option<Self>> {
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// The locked file.
    pub fn file(&self) -> &File {
        &self.0
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

#[test]
fn it_is_free_although_its_file_is_still_open() {
    let open = || File::open(concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml")).unwrap();
    let lock = FileLock::try_take(open()).unwrap().unwrap();
    let _inherited = lock.file().try_clone().unwrap();
    assert!(FileLock::try_take(open()).unwrap().is_none());
    drop(lock);
    assert!(FileLock::try_take(open()).unwrap().is_some());
}
