//! The file of purged documents: their keys, and a checksum.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use autorag_platform::sync_folder;
use xxhash_rust::xxh3::xxh3_128;

use super::absent_is_fine;
use crate::{DocumentKey, Result, StoreError};

const FILE: &str = "purged";

pub(super) fn read(folder: &Path) -> Result<Vec<DocumentKey>> {
    let bytes = match fs::read(folder.join(FILE)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        other => other?,
    };
    match bytes.split_last_chunk() {
        Some((keys, checksum)) if xxh3_128(keys).to_le_bytes() == *checksum => {
            Ok(keys.as_chunks().0.iter().copied().map(DocumentKey::from_bytes).collect())
        }
        _ => Err(StoreError::PurgedListDamaged),
    }
}

pub(super) fn write(folder: &Path, keys: &[DocumentKey]) -> io::Result<()> {
    let path = folder.join(FILE);
    if keys.is_empty() {
        absent_is_fine(fs::remove_file(path))?;
    } else {
        let mut bytes: Vec<u8> = keys.iter().flat_map(|key| key.bytes()).collect();
        bytes.extend(xxh3_128(&bytes).to_le_bytes());
        let staged = path.with_extension("new");
        let mut file = File::create(&staged)?;
        file.write_all(&bytes)?;
        file.sync_data()?;
        autorag_platform::rename(staged, path)?;
    }
    sync_folder(folder)
}
