//! Documents that any script can write, one JSON object on each line.

mod audiences;
mod ids;
mod lines;
mod record;
mod sync;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use autorag_folder::TypedFiles;
use autorag_sdk::{
    ConfigError, Connector, Error, Membership, Partition, Plan, Result, SyncRun, export_connector, files,
};
use schemars::JsonSchema;
use serde::Deserialize;

const EXTENSIONS: [&str; 2] = ["jsonl", "ndjson"];

/// Files of documents in JSON Lines.
#[derive(Deserialize, JsonSchema)]
pub struct Config {
    /// Files with one JSON object on each line, and folders of .jsonl files.
    paths: Vec<String>,
}

/// The connector.
pub struct JsonLines;

impl Connector for JsonLines {
    type Config = Config;
    const MANIFEST: &str = include_str!("../manifest.json");

    fn check(config: &Config) -> Result<(), ConfigError> {
        if config.paths.is_empty() {
            return Err(ConfigError::new("paths", "list at least one file or folder"));
        }
        Ok(())
    }

    /// Each file is a partition. So is a path that cannot be read, whose sync then fails.
    fn partitions(config: &Config, known: &[String]) -> Result<Plan> {
        let (mut partitions, mut stamps, mut unread) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
        for (index, root) in config.paths.iter().enumerate() {
            let found = TypedFiles::find(root, &EXTENSIONS);
            if !found.as_ref().is_ok_and(|found| found.is_whole) {
                unread.push(files::join(root, ""));
            }
            stamps.extend(found.iter().flat_map(|it| &it.files).map(|(path, entry)| (path.clone(), Some(entry.stamp))));
            let paths =
                found.map_or(vec![root.clone()], |found| found.files.into_iter().map(|(path, _)| path).collect());
            for path in paths {
                partitions.insert(path.clone(), Partition::new(path).config_key(format!("paths[{index}]")));
            }
        }
        let is_gone =
            |path: &&String| !partitions.contains_key(*path) && !unread.iter().any(|root| path.starts_with(root));
        let gone = Vec::from_iter(known.iter().filter(is_gone));
        for path in known.iter().filter(|path| !is_gone(path)) {
            stamps.entry(path.clone()).or_default();
        }
        ids::compare(&stamps)?;
        Ok(Plan::new(partitions.into_values()).gone(gone))
    }

    fn sync(_config: &Config, run: &mut SyncRun) -> Result<()> {
        let path = run.partition().id.clone();
        if let [(found, entry)] = &TypedFiles::find(&path, &EXTENSIONS)?.files[..]
            && *found == path
        {
            match ids::repeated(&path, entry.stamp)? {
                Some(repeated) => return sync::sync(run, &path, entry.stamp, &repeated),
                // If it cannot be opened, that is the better message.
                None => drop(files::File::open(&path)?),
            }
        }
        Err(Error::invalid_data(format!("{path} has changed during the refresh")).reason("unreadable"))
    }

    fn audiences(config: &Config, cursor: Option<&str>) -> Result<Membership> {
        audiences::list(&config.paths, cursor)
    }
}

export_connector!(JsonLines);
