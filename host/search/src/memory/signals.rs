//! The verdicts that a caller has given: one JSON line each, in a file that is replaced whole under a lock.

use std::{
    fs,
    io::{self, ErrorKind},
    path::Path,
};

use autorag_model::time::Timestamp;
use autorag_platform::{FileLock, write_atomically};
use serde::{Deserialize, Serialize};

pub(crate) const FILE: &str = "feedback.jsonl";

/// Each new process reads them all before its first search.
pub(crate) const MAX_SIGNALS: usize = 5000;

/// One verdict on one document.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Signal {
    pub session: String,
    pub number: usize,
    pub at: Timestamp,
    pub query: String,
    pub useful: bool,
    pub source: String,
    pub scopes: Vec<String>,
    pub method: Option<String>,
}

/// Oldest first. A line that cannot be read is passed over here, and kept by [`add`].
pub(crate) fn read(folder: &Path) -> io::Result<Vec<Signal>> {
    Ok(bytes(folder)?.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect())
}

/// Adds verdicts, each in place of an earlier one on the same result. Answers how many old ones had to make room.
pub(crate) fn add(folder: &Path, signals: &[Signal]) -> io::Result<usize> {
    let _lock = lock(folder)?;
    let is_replaced = |line: &[u8]| {
        let is_same = |old: Signal| signals.iter().any(|new| (&new.session, new.number) == (&old.session, old.number));
        serde_json::from_slice(line).is_ok_and(is_same)
    };
    let old = bytes(folder)?;
    let kept = old.split(|byte| *byte == b'\n').filter(|line| !line.is_empty() && !is_replaced(line));
    let mut lines: Vec<Vec<u8>> = kept.map(<[u8]>::to_vec).collect();
    for signal in signals {
        lines.push(serde_json::to_vec(signal)?);
    }
    let forgotten = lines.len().saturating_sub(MAX_SIGNALS);
    write_atomically(&folder.join(FILE), &[lines[forgotten..].join(&b'\n'), vec![b'\n']].concat())?;
    Ok(forgotten)
}

/// Held by whoever changes the folder. Readers take none.
pub(crate) fn lock(folder: &Path) -> io::Result<FileLock> {
    FileLock::wait_for(&folder.join("lock"))
}

fn bytes(folder: &Path) -> io::Result<Vec<u8>> {
    match fs::read(folder.join(FILE)) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(Vec::new()),
        read => read,
    }
}
