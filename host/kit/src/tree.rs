//! Small trees of files, held in memory.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use autorag_engine::model::config::json;
use serde::de::DeserializeOwned;

use crate::{AtPath, Error, Result};

/// Fixtures are held in memory and synced hundreds of times.
const MAX_BYTES: u64 = 64 << 20;

/// Each regular file's bytes, by its relative path.
pub(crate) type Tree = BTreeMap<PathBuf, Vec<u8>>;

/// Adds the file or folder at `path` to the tree, as `name`. One that does not exist adds nothing.
pub(crate) fn read_into(tree: &mut Tree, path: &Path, name: &Path) -> Result<()> {
    let mut room = MAX_BYTES;
    let mut pending = vec![(path.to_owned(), name.to_owned())];
    while let Some((next, name)) = pending.pop() {
        if next.is_file() {
            room = room.checked_sub(next.metadata().at(&next)?.len()).ok_or_else(|| {
                Error::Mistake(format!(
                    "{} is over 64 MiB, too large for a fixture; use a small sample",
                    path.display()
                ))
            })?;
            tree.insert(name, fs::read(&next).at(&next)?);
        } else if next.is_dir() {
            for entry in fs::read_dir(&next).at(&next)? {
                let entry = entry.at(&next)?;
                pending.extend((!entry.path().is_symlink()).then(|| (entry.path(), name.join(entry.file_name()))));
            }
        }
    }
    Ok(())
}

/// Writes a file, and the folders that lead to it.
pub(crate) fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, content)).at(path)
}

/// Reads JSON, which may have comments, into a type.
pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let mistake =
        |message: String| Error::Mistake(format!("{}: {}", path.display(), message.replace("the config", "the file")));
    let value = json::decode(&fs::read(path).at(path)?).and_then(|text| json::parse(&text));
    serde_path_to_error::deserialize(value.map_err(|error| mistake(error.to_string()))?)
        .map_err(|error| mistake(error.to_string()))
}
