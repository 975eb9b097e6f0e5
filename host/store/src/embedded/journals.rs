//! Journals as files of frames, each after its length and checksum.
//!
//! What a crash leaves beyond the committed length is never read, and is overwritten by the next frame.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, BufReader, Read, Seek, SeekFrom, Write},
    path::Path,
};

use xxhash_rust::xxh3::xxh3_64;

use crate::{Result, StoreError, ledger};

const EXTENSION: &str = ".log";

pub(super) fn read(
    folder: &Path,
    journal: &str,
    length: u64,
    visit: &mut dyn FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let name = format!("{journal}{EXTENSION}");
    let unreadable = |error: io::Error| match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::UnexpectedEof => StoreError::damaged(format!("{name}: {error}")),
        _ => error.into(),
    };
    let mut file = BufReader::new(File::open(folder.join(&name)).map_err(unreadable)?).take(length);
    let mut frame = Vec::new();
    while file.limit() > 0 {
        let mut header = [[0; 8]; 2];
        file.read_exact(header.as_flattened_mut()).map_err(unreadable)?;
        let [length, checksum] = header.map(u64::from_le_bytes);
        frame.clear();
        file.by_ref().take(length).read_to_end(&mut frame)?;
        if xxh3_64(&frame) != checksum || frame.len() as u64 != length {
            return Err(StoreError::damaged(format!("{name}: wrong checksum")));
        }
        visit(&frame)?;
    }
    Ok(())
}

/// The journals that have been written to since the last commit.
#[derive(Default)]
pub(super) struct Unsynced {
    files: BTreeMap<String, File>,
    has_new_file: bool,
}

impl Unsynced {
    pub(super) fn write(&mut self, folder: &Path, journal: &str, length: u64, frame: &[u8]) -> io::Result<u64> {
        let path = folder.join(format!("{journal}{EXTENSION}"));
        let mut file = File::options().create(true).write(true).truncate(false).open(path)?;
        // A refresh that failed may have left frames here, and a purge must not leave them behind.
        file.set_len(length)?;
        file.seek(SeekFrom::Start(length))?;
        let header = [frame.len() as u64, xxh3_64(frame)].map(u64::to_le_bytes);
        file.write_all(header.as_flattened())?;
        file.write_all(frame)?;
        // The first handle is the one that is told of every failed write-back.
        self.files.entry(journal.to_owned()).or_insert(file);
        self.has_new_file |= length == 0;
        Ok(length + (size_of_val(&header) + frame.len()) as u64)
    }

    pub(super) fn sync(self, folder: &Path) -> io::Result<()> {
        self.files.values().try_for_each(File::sync_data)?;
        if self.has_new_file { autorag_platform::sync_folder(folder) } else { Ok(()) }
    }
}

pub(super) fn remove_all_but(folder: &Path, kept: &[String]) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        let journal = name.strip_suffix(EXTENSION).filter(|journal| ledger::is_journal(journal));
        if journal.is_some_and(|journal| !kept.iter().any(|kept| kept == journal)) {
            fs::remove_file(folder.join(name))?;
        }
    }
    Ok(())
}
