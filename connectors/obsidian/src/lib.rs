//! The notes and canvases of an Obsidian vault.

mod canvas;
mod config;
mod document;
mod encoding;
mod exclude;
mod frontmatter;
mod listing;
mod note;
mod references;
#[cfg(test)]
mod tests;
mod yaml;

use autorag_sdk::{ConfigError, Connector, Partition, Plan, Result, SyncRun, TimeRange, export_connector};

use crate::{config::Config, exclude::Exclude, listing::Listing};

struct Obsidian;

impl Connector for Obsidian {
    type Config = Config;
    const MANIFEST: &str = include_str!("../manifest.json");

    fn check(config: &Config) -> Result<(), ConfigError> {
        config.check()?;
        Exclude::new(config).map(drop)
    }

    fn partitions(config: &Config, _known: &[String]) -> Result<Plan> {
        Ok(Plan::new([Partition::new("vault").name(config.vault_name()).config_key("vaultPath")]))
    }

    fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
        let exclude = Exclude::new(config)?;
        let listing = Listing::read(&config.vault_path, &exclude)?;
        run.begin_listing(TimeRange::ALL);
        listing.keep_unread(run, &exclude);
        run.fetch_changed(
            &listing.files,
            |file| (file.relative.clone(), file.entry.version()),
            |file| document::read(config, file),
        )?;
        run.end_listing();
        Ok(())
    }
}

export_connector!(Obsidian);
