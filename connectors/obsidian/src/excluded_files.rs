//! Obsidian's own setting "Excluded files".

use autorag_folder::composed;
use autorag_sdk::{Error, ErrorKind, Result, files, report};
use regress::Regex;
use serde::Deserialize;

/// The part of `.obsidian/app.json` that has the setting.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct AppSettings {
    user_ignore_filters: Option<Vec<String>>,
}

/// Each filter is the start of a path, or a JavaScript regular expression between slashes. Case is ignored.
#[derive(Default)]
pub struct ExcludedFiles {
    starts: Vec<String>,
    expressions: Vec<Regex>,
}

impl ExcludedFiles {
    pub fn read(vault: &str) -> Result<Self> {
        let settings: Result<AppSettings> = match files::read_to_string(&files::join(vault, ".obsidian/app.json")) {
            Err(error) if error.kind == ErrorKind::NotFound => Ok(AppSettings::default()),
            // Vaults often share their settings by a link, which leads out of the grant.
            Err(error) if error.kind == ErrorKind::Permission && is_linked(vault) => {
                report::unread("linked-settings", 1);
                Ok(AppSettings::default())
            }
            // That is no fault of the file's.
            Err(error) if error.reason.as_deref() == Some("open-files") => return Err(error),
            Ok(text) if text.trim().is_empty() => Ok(AppSettings::default()),
            text => text.and_then(|text| Ok(serde_json::from_str(&text)?)),
        };
        let settings =
            settings.map_err(|error| Error::invalid_data(error.to_string()).reason("unreadable-settings"))?;
        let mut excluded = Self::default();
        for filter in settings.user_ignore_filters.iter().flatten().map(|filter| composed(filter.trim())) {
            match filter.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')).filter(|inner| !inner.is_empty()) {
                // Obsidian also ignores an invalid pattern.
                Some(expression) => excluded.expressions.extend(Regex::with_flags(expression, "i")),
                None if filter.is_empty() => {}
                None => excluded.starts.push(filter.to_lowercase()),
            }
        }
        Ok(excluded)
    }

    /// Obsidian matches file paths, so only a prefix can exclude a whole folder.
    pub fn matches(&self, path: &str, is_folder: bool) -> bool {
        let path = composed(path) + if is_folder { "/" } else { "" };
        let lower_case = path.to_lowercase();
        self.starts.iter().any(|start| lower_case.starts_with(start))
            || !is_folder && self.expressions.iter().any(|expression| expression.find(&path).is_some())
    }
}

fn is_linked(vault: &str) -> bool {
    let is_link = |folder: &str, name: &str| {
        let entries = files::list(folder).unwrap_or_default();
        entries.iter().any(|entry| entry.name == name && entry.kind == files::EntryKind::Symlink)
    };
    is_link(vault, ".obsidian") || is_link(&files::join(vault, ".obsidian"), "app.json")
}
