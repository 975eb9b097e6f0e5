//! The `connector` object.

use autorag_archive::ExportPath;
use autorag_export::{Selection, zone_named};
use autorag_sdk::{ConfigError, content_id};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    /// An export of the app (a file, a ZIP or a folder), or a list of them, to read in place of running katok.
    pub export_path: Option<ExportPath>,
    /// The time zone of the device that made the exports: a name such as "Asia/Seoul", or an offset such as "+09:00".
    #[serde(default = "default_timezone")]
    pub timezone: String,
    /// The rooms to index, by name or by katok's id. Without it, all are.
    #[serde(default)]
    chats: Vec<String>,
    /// Rooms to leave out. What is stored of them is deleted if it can be read again.
    #[serde(default)]
    exclude_chats: Vec<String>,
    /// Where katok reads from: the "macos" app, "kakaocli", or a "fixture".
    #[serde(default)]
    source: Source,
    /// The JSONL file of the source "fixture".
    fixture_path: Option<String>,
    /// katok's data folder (its --data-dir).
    workspace_path: Option<String>,
    /// katok's own settings (its --config).
    config_path: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Source {
    #[default]
    Macos,
    Kakaocli,
    Fixture,
}

fn default_timezone() -> String {
    "Asia/Seoul".to_owned()
}

impl Config {
    pub fn check(&self) -> Result<(), ConfigError> {
        zone_named(&self.timezone)?;
        if let Some(exports) = &self.export_path {
            return exports.check();
        }
        let paths = [
            ("fixturePath", &self.fixture_path),
            ("workspacePath", &self.workspace_path),
            ("configPath", &self.config_path),
        ];
        if let Some((key, _)) = paths.iter().find(|(_, path)| path.as_ref().is_some_and(|it| it.trim().is_empty())) {
            return Err(ConfigError::new(*key, "the path is empty; name one, or remove the key"));
        }
        match (self.source == Source::Fixture, self.fixture_path.is_some()) {
            (true, false) => Err(ConfigError::new("fixturePath", "the source \"fixture\" needs a JSONL file here")),
            (false, true) => Err(ConfigError::new("source", "set it to \"fixture\", or remove fixturePath")),
            _ => Ok(()),
        }
    }

    /// A hash of the settings that decide which archive katok reads.
    pub fn archive(&self) -> String {
        let paths = [&self.fixture_path, &self.workspace_path, &self.config_path];
        let paths = paths.map(|path| path.as_deref().unwrap_or_default().as_bytes());
        content_id(paths.into_iter().chain([&[self.source as u8][..]]))
    }

    pub fn selection(&self) -> Selection {
        Selection::new(&self.chats, &self.exclude_chats)
    }
}
