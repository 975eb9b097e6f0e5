//! The `rss` connector: RSS, Atom and JSON feeds, from URLs, files or an OPML list.

mod config;
mod feed;
mod fetch;
mod identity;
mod ledger;
mod opml;
mod partitions;
mod plan;
mod scope;
mod secrets;
mod sync;
#[cfg(test)]
mod tests;
mod xml;

use autorag_sdk::{ConfigError, Connector, Plan, Result, SyncRun, export_connector};

use crate::{config::Config, plan::Job};

/// The connector.
pub struct Rss;

impl Connector for Rss {
    type Config = Config;
    const MANIFEST: &str = include_str!("../manifest.json");

    fn check(config: &Config) -> Result<(), ConfigError> {
        config.check()
    }

    fn partitions(config: &Config, known: &[String]) -> Result<Plan> {
        plan::plan(config, known)
    }

    fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
        match run.data()? {
            Job::Feed(subscription) => sync::sync(config, &subscription, run),
            Job::Opml(faults) => faults.report(),
        }
    }
}

export_connector!(Rss);
