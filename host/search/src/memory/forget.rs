//! Taking purged documents out of every caller's memory.

use std::{
    fs,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use autorag_model::config::Config;
use serde::de::DeserializeOwned;

use super::{
    FOLDER, SESSIONS_FOLDER,
    sessions::Session,
    signals::{self, Signal},
};

/// Deletes each verdict on a source that is gone, and each session that showed one, with their queries.
pub fn forget(config: &Config, is_gone: &dyn Fn(&str) -> bool) -> io::Result<()> {
    for caller in files_in(&config.data_folder().join(FOLDER))?.into_iter().filter(|caller| caller.is_dir()) {
        let _lock = signals::lock(&caller)?;
        drop_lines(&caller.join(signals::FILE), |signal: Signal| is_gone(&signal.source))?;
        for minute in files_in(&caller.join(SESSIONS_FOLDER))? {
            let showed_one = |session: Session| session.results.iter().flat_map(|it| &it.sources).any(|it| is_gone(it));
            drop_lines(&minute, showed_one)?;
        }
    }
    Ok(())
}

fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        entries => entries?.map(|entry| Ok(entry?.path())).collect(),
    }
}

/// A line that a crash tore goes too, as nobody can tell what it is about.
fn drop_lines<T: DeserializeOwned>(file: &Path, is_to_go: impl Fn(T) -> bool) -> io::Result<()> {
    let bytes = match fs::read(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        bytes => bytes?,
    };
    let stays = |line: &&[u8]| line.is_empty() || serde_json::from_slice(line).is_ok_and(|line| !is_to_go(line));
    let kept = bytes.split(|byte| *byte == b'\n').filter(stays).collect::<Vec<_>>().join(&b'\n');
    if kept != bytes {
        autorag_platform::write_atomically(file, &kept)?;
    }
    Ok(())
}
