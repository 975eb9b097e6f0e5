//! Local documents. This connector only finds and hands over files; the host's extractors read them.

mod document;
#[cfg(test)]
mod tests;

use autorag_folder::{Listing, Verdict, finish_listing};
use autorag_sdk::{
    Blob, ConfigError, Connector, OriginalRequest, Partition, Plan, Result, SyncRun, TimeRange, export_connector,
    files::{self, EntryKind},
};
use schemars::JsonSchema;
use serde::Deserialize;

/// Files and folders on this machine.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Config {
    /// Folders to index with all that is below them, and single files.
    paths: Vec<String>,
    /// Globs of files and folders to leave out. One without a `/` matches a name at any depth.
    #[serde(default)]
    exclude: Vec<String>,
}

struct Files;

impl Connector for Files {
    type Config = Config;
    const MANIFEST: &str = include_str!("../manifest.json");

    fn check(config: &Config) -> Result<(), ConfigError> {
        if config.paths.is_empty() {
            return Err(ConfigError::new("paths", "list at least one file or folder"));
        }
        config.paths.iter().try_for_each(|root| autorag_folder::exclude(&config.exclude, root).map(drop))
    }

    fn partitions(config: &Config, known: &[String]) -> Result<Plan> {
        let partition = |(index, path)| Partition::new(path).config_key(format!("paths[{index}]"));
        let removed = known.iter().filter(|path| !config.paths.contains(path));
        Ok(Plan::new(config.paths.iter().enumerate().map(partition)).gone(removed))
    }

    fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
        let root = run.partition().id.clone();
        let entry = files::stat(&root)?;
        if entry.kind != EntryKind::Folder {
            run.begin_listing(TimeRange::ALL);
            let read = |_| document::read(&root, &entry, [entry.name.as_str()].into_iter());
            return finish_listing(run, vec![(root.clone(), entry.version()).into()], read);
        }
        let exclude = autorag_folder::exclude(&config.exclude, &root)?;
        Listing::read(&root, &exclude, |_, _| Verdict::Take)?.mirror(run, &files::join(&root, ""), |file| {
            document::read(&file.path, &file.entry, std::iter::once(entry.name.as_str()).chain(file.folders()))
        })
    }

    fn original(_config: &Config, request: &OriginalRequest) -> Result<Blob> {
        Blob::read_original(&request.origin.hint, request)
    }
}

export_connector!(Files);
