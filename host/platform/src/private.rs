//! Files and folders for their owner alone. On Windows they inherit the rights of the folder above.

use std::{
    fs::{DirBuilder, File, OpenOptions},
    io,
    path::Path,
};

/// Creates a folder and those above it that are missing. One that exists keeps its rights.
pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

/// Creates a folder as [`create_private_folder`] does, or closes it if it exists and is open to others.
///
/// Only its owner may change a folder's mode, so this fails for a folder that somebody else has put there.
pub fn make_folder_private(folder: &Path) -> io::Result<()> {
    create_private_folder(folder)?;
    #[cfg(unix)]
    std::fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    Ok(())
}

/// Options under which a new file is private.
pub fn private_file_options() -> OpenOptions {
    #[cfg_attr(not(unix), expect(unused_mut))]
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// Opens a file for reading and appending, and creates it and its folder if need be.
pub fn open_private(path: &Path) -> io::Result<File> {
    let mut options = private_file_options();
    options.create(true).read(true).append(true);
    options.open(path).or_else(|_| {
        path.parent().map(create_private_folder).transpose()?;
        options.open(path)
    })
}

#[cfg(all(test, unix))]
mod tests {
    use std::{fs, os::unix::fs::PermissionsExt};

    use super::*;

    #[test]
    fn what_is_new_is_private_and_what_exists_is_closed_only_on_request() {
        let root = tempfile::tempdir().unwrap();
        let mode = |path: &str| root.path().join(path).metadata().unwrap().permissions().mode() & 0o777;
        open_private(&root.path().join("a/b/file")).unwrap();
        assert_eq!(["a", "a/b", "a/b/file"].map(mode), [0o700, 0o700, 0o600]);

        let folder = root.path().join("a");
        fs::set_permissions(&folder, PermissionsExt::from_mode(0o755)).unwrap();
        create_private_folder(&folder).unwrap();
        assert_eq!(mode("a"), 0o755);
        make_folder_private(&folder).unwrap();
        assert_eq!(mode("a"), 0o700);
    }
}
