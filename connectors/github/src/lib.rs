//! Issues, pull requests and Markdown files of GitHub repositories. Each repository is a partition.

mod api;
mod audiences;
mod backlog;
mod comments;
mod config;
mod feed;
mod files;
mod markdown;
mod model;
mod plan;
mod progress;
mod quota;
mod render;
mod repository;
mod stored;
mod sync;
#[cfg(test)]
mod tests;
mod threads;

use autorag_sdk::{ConfigError, Connector, Membership, Plan, Result, SyncRun, export_connector};

use crate::{api::Api, config::Config, plan::Target};

struct GitHub;

impl Connector for GitHub {
    type Config = Config;
    const MANIFEST: &str = include_str!("../manifest.json");

    fn check(config: &Config) -> Result<(), ConfigError> {
        config.check()
    }

    fn partitions(config: &Config, known: &[String]) -> Result<Plan> {
        plan::plan(config, known)
    }

    fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
        let repository = run.data::<Target>()?.repository()?;
        sync::sync(config, &Api::new(config).below(&repository.path()), repository, run)
    }

    fn audiences(config: &Config, cursor: Option<&str>) -> Result<Membership> {
        audiences::audiences(config, cursor)
    }
}

export_connector!(GitHub);
