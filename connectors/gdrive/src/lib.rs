//! Indexes Google Drive through its API, or any remote through `rclone`.

mod api;
mod config;
mod content;
mod rclone;
#[cfg(test)]
mod tests;

use autorag_sdk::{ConfigError, Connector, Membership, Partition, Plan, Result, SyncRun, export_connector};

use self::config::{Backend, Config};

struct Drive;

impl Connector for Drive {
    type Config = Config;
    const MANIFEST: &str = include_str!("../manifest.json");

    fn check(config: &Config) -> Result<(), ConfigError> {
        config.check()
    }

    fn partitions(config: &Config, _known: &[String]) -> Result<Plan> {
        // Both backends fill one partition, so after a switch the old documents go only when the new ones are there.
        let partition = Partition::new("files");
        Ok(Plan::new([match config.backend {
            Backend::Rest => partition.data(&api::Account::read(config)?)?,
            Backend::Rclone => rclone::check_reach().map(|()| partition.config_key("remote"))?,
        }]))
    }

    fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
        match config.backend {
            Backend::Rest => api::sync(config, run),
            Backend::Rclone => rclone::sync(config, run),
        }
    }

    fn audiences(config: &Config, cursor: Option<&str>) -> Result<Membership> {
        api::audiences(config, cursor)
    }
}

export_connector!(Drive);
