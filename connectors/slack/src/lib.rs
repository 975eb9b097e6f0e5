//! The `slack` connector: a workspace's messages, from the Web API or from exports. Each channel is a partition.

mod api;
mod channel;
mod config;
mod directory;
mod export;
mod json;
mod message;
mod names;
#[cfg(test)]
mod tests;
mod text;
mod ts;

use autorag_sdk::{ConfigError, Connector, Membership, Plan, Result, SyncRun, export_connector};

use crate::config::Config;

/// The connector.
pub struct Slack;

impl Connector for Slack {
    type Config = Config;
    const MANIFEST: &str = include_str!("../manifest.json");

    fn check(config: &Config) -> Result<(), ConfigError> {
        config.check()
    }

    fn partitions(config: &Config, known: &[String]) -> Result<Plan> {
        match &config.export_path {
            Some(exports) => export::plan(config, exports, known),
            None => api::plan(config, known),
        }
    }

    fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
        match config.export_path {
            Some(_) => export::sync(config, run),
            None => api::sync(config, run),
        }
    }

    fn audiences(config: &Config, _cursor: Option<&str>) -> Result<Membership> {
        api::audiences(config)
    }
}

/// Whether a cursor is saved. It only marks the state as written since the last full sync began.
fn has_cursor(run: &SyncRun) -> Result<bool> {
    Ok(run.cursor::<Option<bool>>()?.flatten().is_some())
}

export_connector!(Slack);
