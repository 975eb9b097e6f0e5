//! One file, many documents: each `## [1.2.0] - 2026-03-02` section of a changelog.

use autorag_sdk::{Connector, Document, Result, SyncRun, Timestamp, content_id, export_connector, files};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Config {
    /// The changelog.
    path: String,
}

struct Release<'a> {
    heading: &'a str,
    notes: &'a str,
}

struct Changelog;

impl Connector for Changelog {
    type Config = Config;
    const MANIFEST: &str = include_str!("../manifest.json");

    fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
        let text = format!("\n{}", files::read_to_string(&config.path)?);
        let sections = text.split("\n## ").skip(1).map(|section| section.split_once('\n').unwrap_or((section, "")));
        let releases: Vec<_> = sections.map(|(heading, notes)| Release { heading: heading.trim(), notes }).collect();
        // `mirror` asks only for the releases whose version is new, and deletes those that are gone.
        run.mirror(&releases, |release| (release.heading, content_id([release.notes])), |release| Ok(document(release)))
    }
}

fn document(release: &Release<'_>) -> Document {
    let (version, date) = release.heading.split_once(" - ").unwrap_or((release.heading, ""));
    let kinds = release.notes.lines().filter_map(|line| line.strip_prefix("### "));
    Document::new(release.heading, version.trim_matches(['[', ']']), release.notes.trim())
        .labels(kinds.map(|kind| kind.trim().to_lowercase()))
        .created(Timestamp::parse(date))
}

export_connector!(Changelog);
