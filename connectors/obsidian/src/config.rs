//! The `connector` object.

use std::path::Path;

use autorag_sdk::ConfigError;
use schemars::JsonSchema;
use serde::Deserialize;

/// An Obsidian vault, or any other folder of Markdown notes.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    /// The vault's folder.
    pub vault_path: String,
    /// The vault's name in `obsidian://` links. By default it is the folder's name.
    vault_name: Option<String>,
    /// Globs of files and folders to leave out. One without a `/` matches a name at any depth.
    #[serde(default)]
    pub exclude: Vec<String>,
    /// Leave out what Obsidian's own setting "Excluded files" names. The default is true.
    pub use_excluded_files: Option<bool>,
    /// Also index each other file, such as a PDF, as a document of its own. The default is true.
    pub include_attachments: Option<bool>,
    /// Larger files are counted as unread. By default there is no limit.
    #[schemars(range(min = 1))]
    pub max_bytes_per_file: Option<u64>,
}

impl Config {
    pub fn check(&self) -> Result<(), ConfigError> {
        if self.vault_path.trim().is_empty() {
            return Err(ConfigError::new("vaultPath", "it is empty; write the path of the vault's folder"));
        }
        if self.max_bytes_per_file == Some(0) {
            return Err(ConfigError::new("maxBytesPerFile", "0 would skip every note; remove the key for no limit"));
        }
        Ok(())
    }

    pub fn vault_name(&self) -> &str {
        let folder_name = || Path::new(&self.vault_path).file_name()?.to_str();
        self.vault_name.as_deref().or_else(folder_name).unwrap_or(&self.vault_path)
    }
}
