//! Putting a new file in an old one's place. Windows refuses that while a reader or a virus scanner has the old one open.

use std::{
    fs,
    io::{self, Write},
    path::Path,
    time::Duration,
};

/// The waits double from one millisecond, to four seconds in all.
const MAX_RETRIES: u32 = 12;

/// Repeats a change of files for as long as it fails only because one of them is open elsewhere.
pub fn retry_while_in_use<T>(change: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    // ERROR_ACCESS_DENIED and ERROR_SHARING_VIOLATION.
    retry(|error| cfg!(windows) && matches!(error.raw_os_error(), Some(5 | 32)), change)
}

fn retry<T>(is_in_use: fn(&io::Error) -> bool, mut change: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    for failures in 0..MAX_RETRIES {
        match change() {
            Err(error) if is_in_use(&error) => std::thread::sleep(Duration::from_millis(1 << failures)),
            outcome => return outcome,
        }
    }
    change()
}

/// Renames a file or folder, in place of any file that has the new name.
pub fn rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    retry_while_in_use(|| fs::rename(&from, &to))
}

/// Writes a file so that readers see all of the old one or all of the new. It keeps its rights, and a new one is private.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    retry_while_in_use(|| {
        let mut staged = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
        staged.write_all(bytes)?;
        if let Ok(existing) = path.metadata() {
            staged.as_file().set_permissions(existing.permissions())?;
        }
        staged.as_file().sync_all()?;
        staged.persist(path)?;
        Ok(())
    })
}

#[test]
fn only_a_file_in_use_is_waited_for() {
    use io::ErrorKind::{ResourceBusy, StorageFull};
    let mut errors = [ResourceBusy, ResourceBusy, StorageFull, ResourceBusy].into_iter();
    let outcome = retry(|error| error.kind() == ResourceBusy, || Err::<(), _>(errors.next().unwrap().into()));
    assert_eq!((outcome.unwrap_err().kind(), errors.len()), (StorageFull, 1));
}
