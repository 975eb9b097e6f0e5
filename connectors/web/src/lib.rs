//! The `web` connector: a site or a sitemap, within its origin and its robots.txt. Each address is a partition.

mod address;
mod crawl;
mod page;
mod record;
mod robots;
mod sitemap;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use autorag_sdk::{ConfigError, Connector, Partition, Plan, Result, SyncRun, export_connector};
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

/// The `connector` object.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    /// The addresses of sites or sitemaps. A site is crawled below the folder of its address.
    urls: Vec<String>,
    /// Follow links anywhere in each site's origin.
    #[serde(default)]
    whole_site: bool,
    /// Paths to leave out, written as in robots.txt, such as /calendar/ or /*?sort=.
    #[serde(default)]
    exclude: Vec<String>,
    /// The most pages to read for each address. By default 10000.
    #[schemars(range(min = 1))]
    max_pages: Option<u32>,
    /// The most links to follow in a row. By default 50.
    max_depth: Option<u32>,
}

impl Config {
    fn starts(&self) -> Result<Vec<Url>, ConfigError> {
        let parse = |(index, text): (usize, &String)| {
            let mistake = || ConfigError::new(format!("urls[{index}]"), "write an http:// or https:// address");
            address::resolve(None, text).ok_or_else(mistake)
        };
        self.urls.iter().enumerate().map(parse).collect()
    }
}

/// The connector.
pub struct Web;

impl Connector for Web {
    type Config = Config;
    const MANIFEST: &str = include_str!("../manifest.json");

    fn check(config: &Config) -> Result<(), ConfigError> {
        if config.starts()?.is_empty() {
            return Err(ConfigError::new("urls", "give the address of a site or a sitemap"));
        }
        match config.exclude.iter().position(|pattern| !pattern.starts_with(['/', '*'])) {
            Some(index) => Err(ConfigError::new(format!("exclude[{index}]"), "write a path that starts with / or *")),
            None => Ok(()),
        }
    }

    fn partitions(config: &Config, known: &[String]) -> Result<Plan> {
        let mut partitions = BTreeMap::new();
        for (index, start) in config.starts()?.into_iter().enumerate() {
            let partition = Partition::new(start).config_key(format!("urls[{index}]"));
            partitions.entry(partition.id.clone()).or_insert(partition);
        }
        let gone: Vec<&String> = known.iter().filter(|id| !partitions.contains_key(*id)).collect();
        Ok(Plan::new(partitions.into_values()).gone(gone))
    }

    fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
        crawl::sync(config, Url::parse(&run.partition().id)?, run)
    }
}

export_connector!(Web);
