//! Local documents. This connector only finds and hands over files; the host's extractors read them.

mod document;
mod ignores;
#[cfg(test)]
mod tests;

use autorag_folder::{Exclude, Listing, Verdict};
use autorag_sdk::{
    ConfigError, Connector, Partition, Plan, Result, SyncRun, export_connector,
    files::{self, EntryKind},
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::ignores::Ignores;

/// Files and folders on this machine.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Config {
    /// Folders to index with all that is below them, and single files.
    paths: Vec<String>,
    /// Globs of files and folders to leave out. One without a `/` matches a name at any depth.
    #[serde(default)]
    exclude: Vec<String>,
    /// Leave out what a `.gitignore`, `.ignore` or `.autoragignore` names. The default is true.
    use_ignore_files: Option<bool>,
}

struct Files;

impl Connector for Files {
    type Config = Config;
    const MANIFEST: &str = include_str!("../manifest.json");

    fn check(config: &Config) -> Result<(), ConfigError> {
        if config.paths.is_empty() {
            return Err(ConfigError::new("paths", "list at least one file or folder"));
        }
        config.paths.iter().try_for_each(|root| Exclude::new(&config.exclude, root).map(drop))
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
            let read = |entry: &files::Entry| document::read(&root, entry, [entry.name.as_str()].into_iter());
            return run.mirror(std::slice::from_ref(&entry), |entry| (root.clone(), entry.version()), read);
        }
        let exclude = Exclude::new(&config.exclude, &root)?;
        let mut ignores = config.use_ignore_files.unwrap_or(true).then(|| Ignores::below(&root));
        let judge =
            |path: &str, is_folder| ignores.as_mut().map_or(Verdict::Take, |rules| rules.judge(path, is_folder));
        Listing::read(&root, &exclude, judge)?.mirror(run, &files::join(&root, ""), |file| {
            document::read(&file.path, &file.entry, std::iter::once(entry.name.as_str()).chain(file.folders()))
        })
    }
}

export_connector!(Files);
