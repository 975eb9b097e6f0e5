//! Indexes a Discord server through a bot, the JSON exports of DiscordChatExporter, or a data package.

mod api;
mod config;
mod directory;
mod export;
mod markup;
mod message;
mod partition;
mod render;
mod skip_counts;
mod snowflake;
#[cfg(test)]
mod tests;

use autorag_sdk::{ConfigError, Connector, Membership, Plan, Result, SyncRun, export_connector};

use crate::config::Config;

/// The connector.
pub struct Discord;

impl Connector for Discord {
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
        if config.export_path.is_some() { export::sync(run) } else { api::sync(config, run) }
    }

    fn audiences(config: &Config, _cursor: Option<&str>) -> Result<Membership> {
        api::audiences(config)
    }
}

export_connector!(Discord);
