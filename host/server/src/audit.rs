//! The record of who read which source. It holds no query and no content.

use std::{
    fs,
    io::{self, Write},
    net::IpAddr,
    path::PathBuf,
};

use autorag_engine::model::{config::Config, time::Timestamp};
use autorag_platform::open_private;
use serde::Serialize;

const MAX_FILE_BYTES: u64 = 64 << 20;

/// The file is opened for each entry, so `logrotate` may move it at any time.
#[derive(Clone, Debug)]
pub(crate) struct AuditLog(PathBuf);

#[derive(Serialize)]
pub(crate) struct Entry<'a> {
    pub name: &'a str,
    pub token: &'a str,
    pub profile: Option<&'a str>,
    pub address: IpAddr,
    pub action: &'a str,
    pub sources: Vec<String>,
}

#[derive(Serialize)]
struct Line<'a> {
    at: String,
    #[serde(flatten)]
    entry: &'a Entry<'a>,
}

impl AuditLog {
    /// The log, if the config asks for one.
    pub(crate) fn of(config: &Config) -> Option<Self> {
        config.server.audit_log.then(|| Self(config.workspace.join(".autorag/logs/audit.jsonl")))
    }

    pub(crate) fn append(&self, entry: &Entry<'_>) -> io::Result<()> {
        let mut line = serde_json::to_vec(&Line { at: Timestamp::now().to_string(), entry })?;
        line.push(b'\n');
        if self.is_full() {
            self.rotate()?;
        }
        // One write, so that the lines of requests that run side by side do not mix.
        open_private(&self.0)?.write_all(&line)
    }

    fn is_full(&self) -> bool {
        self.0.metadata().is_ok_and(|file| file.len() >= MAX_FILE_BYTES)
    }

    /// No older file is deleted, or a caller could push its own trail out with harmless requests.
    fn rotate(&self) -> io::Result<()> {
        let lock = open_private(&self.0.with_extension("lock"))?;
        lock.lock()?;
        if !self.is_full() {
            return Ok(());
        }
        let now = Timestamp::now().to_string().replace(['-', ':'], "");
        fs::rename(&self.0, self.0.with_extension(format!("{now}.jsonl")))
    }
}
