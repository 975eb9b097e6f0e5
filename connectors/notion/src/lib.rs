//! Indexes a Notion workspace, through its API or from exports.

mod api;
mod config;
mod crawl;
mod export;
mod id;
#[cfg(test)]
mod tests;
mod tree;

use autorag_sdk::{ConfigError, Connector, Partition, Plan, Result, SyncRun, export_connector};

use self::config::Config;

/// The connector.
pub struct Notion;

impl Connector for Notion {
    type Config = Config;
    const MANIFEST: &str = include_str!("../manifest.json");

    fn check(config: &Config) -> Result<(), ConfigError> {
        config.check()
    }

    fn partitions(config: &Config, known: &[String]) -> Result<Plan> {
        // A page has one id in the API and in exports, so both fill one partition and a switch loses nothing.
        let partition = Partition::new("workspace");
        Ok(Plan::new([match &config.export_path {
            Some(paths) => {
                export::check_access(paths)?;
                partition.config_key("exportPath")
            }
            None => {
                let workspace = crawl::check_access(config, !known.is_empty())?;
                partition.name(workspace.workspace_name.as_deref().unwrap_or("workspace")).data(&workspace)?
            }
        }]))
    }

    fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
        match &config.export_path {
            Some(paths) => export::sync(paths, run),
            None => crawl::sync(config, run),
        }
    }
}

export_connector!(Notion);
