//! A live mail account, through Gmail's REST API, IMAP or the himalaya program. No backend changes a mailbox.

mod audiences;
mod budget;
mod config;
mod himalaya;
mod imap;
mod message;
mod rest;
#[cfg(test)]
mod tests;

use autorag_mail::Mail;
use autorag_sdk::{Blob, ConfigError, Connector, Membership, OriginalRequest, Plan, Result, SyncRun, export_connector};

use crate::config::{Backend, Config};

/// The connector.
pub struct Gmail;

impl Connector for Gmail {
    type Config = Config;
    const MANIFEST: &str = include_str!("../manifest.json");

    fn check(config: &Config) -> Result<(), ConfigError> {
        config.check()
    }

    fn partitions(config: &Config, known: &[String]) -> Result<Plan> {
        match config.backend() {
            Backend::Rest => rest::plan(config, known),
            Backend::Imap => imap::plan(config, known),
            Backend::Himalaya => himalaya::plan(config, known),
        }
    }

    fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
        match config.backend() {
            Backend::Rest => rest::sync(config, run),
            Backend::Imap => imap::sync(config, run),
            Backend::Himalaya => himalaya::sync(config, run),
        }
    }

    fn audiences(config: &Config, _cursor: Option<&str>) -> Result<Membership> {
        audiences::audiences(config)
    }

    fn original(config: &Config, request: &OriginalRequest) -> Result<Blob> {
        let bytes = match config.backend() {
            Backend::Rest => rest::original(config, request)?,
            Backend::Imap => imap::original(config, &request.origin)?,
            Backend::Himalaya => return Err(request.changed()),
        };
        Mail::new(&bytes).original(request.attachment.as_deref())
    }
}

export_connector!(Gmail);
