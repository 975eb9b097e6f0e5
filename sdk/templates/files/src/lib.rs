//! Indexes the text files of a folder.

use std::num::NonZeroUsize;

use autorag_sdk::{
    Connector, Document, Result, SyncRun, export_connector,
    files::{self, EntryKind, Found},
    list_all,
};
use schemars::JsonSchema;
use serde::Deserialize;

/// The `connector` object of the config. These comments are what `connector inspect` shows.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Config {
    /// The folder to index.
    path: String,
    /// How many files are read between two checkpoints. The default is 200.
    page_size: Option<NonZeroUsize>,
}

struct Source;

impl Connector for Source {
    type Config = Config;
    const MANIFEST: &str = include_str!("../manifest.json");

    fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
        let mut found = files::walk(&config.path, is_wanted)?.into_files()?;
        found.sort_by(|left, right| left.relative.cmp(&right.relative));

        let read_page = |run: &mut SyncRun, after: Option<&String>| {
            let rest = &found[found.partition_point(|file| Some(&file.relative) <= after)..];
            let page = &rest[..rest.len().min(config.page_size.map_or(200, NonZeroUsize::get))];
            // Only a file whose id or version is new to the host is read.
            run.fetch_changed(page, |file| (file.relative.clone(), file.entry.version()), read)?;
            Ok(page.last().filter(|_| page.len() < rest.len()).map(|file| file.relative.clone()))
        };
        // A listing that was cut off goes on after its last page. A walk misses nothing, so what it lacks is gone.
        list_all(run, read_page, |_, _| Ok(true))?;
        Ok(())
    }
}

fn is_wanted(found: &Found) -> bool {
    let is_text = matches!(found.entry.extension().as_deref(), Some("md" | "txt"));
    !found.entry.name.starts_with('.') && (is_text || found.entry.kind == EntryKind::Folder)
}

fn read(file: &Found) -> Result<Document> {
    let text = files::read_to_string(&file.path)?;
    let title = text.lines().next().and_then(|line| line.strip_prefix("# ")).unwrap_or(&file.entry.name).to_owned();
    let scope = ["folders"].into_iter().chain(file.folders());
    Ok(Document::new(&file.relative, title, text).scope(scope).updated(file.entry.modified))
}

export_connector!(Source);

#[cfg(test)]
mod tests {
    use autorag_sdk::testing::Host;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_file_is_titled_by_its_heading_and_read_once() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/before/files/notes");
        let mut host = Host::<Source>::new(json!({"path": path}));
        assert!(host.refresh().complete());

        let titles: Vec<String> = host.documents().into_iter().map(|document| document.title).collect();
        assert_eq!(titles, ["Compost", "keys.txt", "Roof"]);
        assert_eq!(host.refresh().bytes_read, 0);
    }
}
