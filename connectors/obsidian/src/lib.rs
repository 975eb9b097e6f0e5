//! The notes, canvases and attachments of an Obsidian vault.

mod canvas;
mod config;
mod document;
mod excluded_files;
mod format;
mod frontmatter;
mod note;
mod references;
#[cfg(test)]
mod tests;
mod yaml;

use autorag_folder::{Listing, Verdict};
use autorag_sdk::{
    Blob, ConfigError, Connector, Error, ErrorKind, OriginalRequest, Partition, Plan, Result, SyncRun,
    export_connector,
    files::{self, EntryKind},
};

use crate::{config::Config, excluded_files::ExcludedFiles, format::Format};

/// The connector.
pub struct Obsidian;

impl Connector for Obsidian {
    type Config = Config;
    const MANIFEST: &str = include_str!("../manifest.json");

    fn check(config: &Config) -> Result<(), ConfigError> {
        config.check()?;
        autorag_folder::exclude(&config.exclude, &config.vault_path).map(drop)
    }

    fn partitions(config: &Config, _known: &[String]) -> Result<Plan> {
        Ok(Plan::new([Partition::new("vault").name(config.vault_name()).config_key("vaultPath")]))
    }

    fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
        let vault = &config.vault_path;
        if files::stat(vault).map_err(explain)?.kind != EntryKind::Folder {
            return Err(Error::new(ErrorKind::NotConfigured, format!("{vault} is not a folder")).reason("not-a-folder"));
        }
        let exclude = autorag_folder::exclude(&config.exclude, vault)?;
        let excluded = if config.use_excluded_files == Some(false) {
            ExcludedFiles::default()
        } else {
            ExcludedFiles::read(vault)?
        };
        let judge = |path: &str, is_folder: bool| {
            if excluded.matches(path, is_folder) {
                return Verdict::Ignore("excluded-in-obsidian");
            }
            let is_wanted = is_folder || config.include_attachments != Some(false) || Format::of(path).is_some();
            if is_wanted { Verdict::Take } else { Verdict::Ignore("attachment") }
        };
        Listing::read(vault, &exclude, judge).map_err(explain)?.mirror(run, "", |file| document::read(config, file))
    }

    fn original(config: &Config, request: &OriginalRequest) -> Result<Blob> {
        Blob::read_original(&files::join(&config.vault_path, &request.origin.hint), request)
    }
}

export_connector!(Obsidian);

fn explain(error: Error) -> Error {
    match error.kind {
        ErrorKind::NotFound => error.reason("vault-missing"),
        ErrorKind::Permission => error.reason("vault-unreadable"),
        _ => error,
    }
}
