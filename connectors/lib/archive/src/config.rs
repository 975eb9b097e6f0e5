//! The `exportPath` setting.

use autorag_sdk::ConfigError;
use schemars::JsonSchema;
use serde::Deserialize;

/// One export or a list of them.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a path or a list of paths")]
pub enum ExportPath {
    /// `"exportPath": "export.zip"`
    One(String),
    /// `"exportPath": ["2025.zip", "2026.zip"]`
    Many(Vec<String>),
}

impl ExportPath {
    /// The paths, in the order of the config.
    pub fn paths(&self) -> &[String] {
        match self {
            Self::One(path) => std::slice::from_ref(path),
            Self::Many(paths) => paths,
        }
    }

    /// The setting that the path at `index` comes from, for diagnostics.
    pub fn config_key(&self, index: usize) -> String {
        match self {
            Self::One(_) => "exportPath".to_owned(),
            Self::Many(_) => format!("exportPath[{index}]"),
        }
    }

    /// Refuses an empty list and an empty path. Call it from `Connector::check`.
    pub fn check(&self) -> Result<(), ConfigError> {
        if self.paths().is_empty() {
            return Err(ConfigError::new("exportPath", "the list is empty; name an export, or remove the key"));
        }
        match self.paths().iter().position(|path| path.trim().is_empty()) {
            Some(index) => Err(ConfigError::new(self.config_key(index), "the path is empty; name a ZIP or a folder")),
            None => Ok(()),
        }
    }
}
