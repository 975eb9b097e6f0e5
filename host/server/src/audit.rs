//! The record of who read which source. It holds no query and no content.

use std::{
    fs::{DirBuilder, File},
    io::{self, Write},
    net::IpAddr,
    path::{Path, PathBuf},
};

use autorag_engine::model::{config::Config, time::Timestamp};
use serde::Serialize;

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
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        options.append(true).create(true);
        let mut file = options.open(&self.0).or_else(|_| {
            self.0.parent().map(create_private_folder).transpose()?;
            options.open(&self.0)
        })?;
        // One write, so that the lines of requests that run side by side do not mix.
        file.write_all(&line)
    }
}

pub(crate) fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}
