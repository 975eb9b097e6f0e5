//! Files and folders in the workspace, for their owner alone.

use std::{
    fs::{DirBuilder, File},
    io,
    path::Path,
};

/// Creates a folder and those above it that are missing.
pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

/// Opens a file for reading and appending, and creates it and its folder if need be.
pub fn open_private(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).read(true).append(true);
    options.open(path).or_else(|_| {
        path.parent().map(create_private_folder).transpose()?;
        options.open(path)
    })
}
