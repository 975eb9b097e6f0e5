//! Recognises what a person hands to `init`, by the `detect` rules of the built-ins' manifests.

use std::{cell::LazyCell, collections::VecDeque, fs, io::Read, path::Path};

use autorag_model::{
    config::{ConfigError, Paths},
    manifest::{ConfigRef, DetectRule, Manifest},
};
use globset::{GlobBuilder, GlobSet};

use crate::builtins;

/// A folder is judged by this many of its entries, nearest first.
const MAX_ENTRIES: usize = 50_000;

/// An argument, and where it goes.
pub(super) struct Detected {
    pub manifest: Manifest,
    pub reference: ConfigRef,
    /// The URL, or the absolute path.
    pub value: String,
}

pub(super) fn detect(argument: &str) -> Result<Detected, ConfigError> {
    let is_url = ["http://", "https://"].iter().any(|scheme| argument.to_ascii_lowercase().starts_with(scheme));
    let path = Paths::starting_at(Path::new(".")).resolve(argument);
    if !is_url && !path.exists() {
        return Err(ConfigError::general(format!(
            "{} does not exist; give a file, a folder or an https:// address",
            path.display()
        )));
    }
    let (opening, entries) = (LazyCell::new(|| opening(&path)), LazyCell::new(|| entries(&path)));
    let fits = |rule: &DetectRule| {
        rule.url == is_url
            && (rule.names.is_empty() || path.file_name().is_some_and(|name| globs(&rule.names).is_match(name)))
            && (rule.starts_with.is_empty() || rule.starts_with.iter().any(|start| opening.starts_with(start)))
            && (rule.contains.is_empty() || any_matches(&globs(&rule.contains), &entries))
    };
    let manifests: Vec<Manifest> = builtins().iter().filter_map(|builtin| builtin.manifest()).collect();
    let mut rules: Vec<_> =
        manifests.iter().flat_map(|manifest| manifest.detect.iter().map(move |rule| (manifest, rule))).collect();
    rules.sort_by_key(|(_, rule)| rule.rank);
    let (manifest, rule) = rules.into_iter().find(|(_, rule)| fits(rule)).ok_or_else(|| {
        let advice = "give a folder of documents, a vault, a mailbox, an export, a feed or an OPML file, or add it to the config by hand";
        ConfigError::general(format!("no connector recognises {}; {advice}", path.display()))
    })?;
    let value = if is_url { argument.to_owned() } else { path.to_string_lossy().into_owned() };
    Ok(Detected { manifest: manifest.clone(), reference: rule.config.clone(), value })
}

fn globs(patterns: &[String]) -> GlobSet {
    let compile =
        |pattern: &String| GlobBuilder::new(pattern).literal_separator(true).case_insensitive(true).build().ok();
    GlobSet::new(patterns.iter().filter_map(compile)).unwrap_or_default()
}

fn any_matches(globs: &GlobSet, entries: &[std::path::PathBuf]) -> bool {
    entries.iter().any(|entry| globs.is_match(entry))
}

fn opening(path: &Path) -> String {
    let mut bytes = Vec::new();
    if path.is_file() {
        let _ = fs::File::open(path).and_then(|file| file.take(1024).read_to_end(&mut bytes));
    }
    // Without its zero bytes and its mark, UTF-16 starts like ASCII.
    bytes.retain(|byte| !matches!(byte, 0 | 0xFE | 0xFF));
    String::from_utf8_lossy(&bytes).trim_start_matches('\u{FEFF}').trim_start().to_owned()
}

fn entries(root: &Path) -> Vec<std::path::PathBuf> {
    let mut found = Vec::new();
    let mut folders = VecDeque::from([root.to_owned()]);
    while let Some(folder) = folders.pop_front().filter(|_| found.len() < MAX_ENTRIES) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten().take(MAX_ENTRIES) {
            found.extend(entry.path().strip_prefix(root).map(Path::to_owned));
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push_back(entry.path());
            }
        }
    }
    found
}
