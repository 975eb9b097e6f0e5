//! The record of who read which source. It holds no query and no content.

use std::{
    io::{self, Write},
    net::IpAddr,
    path::{Path, PathBuf},
};

use autorag_model::{config::Config, time::Timestamp};
use autorag_platform::open_private;
use serde::Serialize;

const MAX_FILE_BYTES: u64 = 64 << 20;

#[derive(Serialize)]
pub(crate) struct Entry<'a> {
    pub name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub person: Option<&'a str>,
    pub token: &'a str,
    pub profile: Option<&'a str>,
    pub address: IpAddr,
    pub action: &'a str,
    pub sources: Vec<&'a String>,
}

#[derive(Serialize)]
struct Line<'a> {
    at: String,
    #[serde(flatten)]
    entry: &'a Entry<'a>,
}

pub(crate) fn file(config: &Config) -> PathBuf {
    config.data_folder().join("logs/audit.jsonl")
}

/// The file is opened for each entry, so `logrotate` may move it at any time.
pub(crate) fn append(file: &Path, entry: &Entry<'_>) -> io::Result<()> {
    let mut line = serde_json::to_vec(&Line { at: Timestamp::now().to_string(), entry })?;
    line.push(b'\n');
    if is_full(file) {
        rotate(file)?;
    }
    // One write, so that the lines of requests that run side by side do not mix.
    open_private(file)?.write_all(&line)
}

fn is_full(file: &Path) -> bool {
    file.metadata().is_ok_and(|file| file.len() >= MAX_FILE_BYTES)
}

/// No older file is deleted, or a caller could push its own trail out with harmless requests.
fn rotate(file: &Path) -> io::Result<()> {
    let _lock = autorag_platform::FileLock::wait_for(&file.with_extension("lock"))?;
    if !is_full(file) {
        return Ok(());
    }
    let now = Timestamp::now().to_string().replace(['-', ':'], "");
    autorag_platform::rename(file, file.with_extension(format!("{now}.jsonl")))
}
