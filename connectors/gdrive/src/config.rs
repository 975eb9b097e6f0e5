//! The `connector` object.

use std::num::NonZeroU64;

use autorag_sdk::ConfigError;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    /// How to reach the files: Drive's "rest" API, or "rclone".
    #[serde(default)]
    pub backend: Backend,
    /// The address of Drive's API.
    #[serde(default = "default_base_url")]
    pub base_url: String,
    /// The id or link of the one folder to index, with all below it.
    folder_id: Option<String>,
    /// Whether to index shared drives too.
    #[serde(default)]
    pub include_shared_drives: bool,
    /// How many pages of one listing a refresh reads. The next refresh goes on from there.
    pub max_pages: Option<NonZeroU64>,
    /// For rclone: the remote and path, such as "drive:Projects", or a local folder.
    remote: Option<String>,
    /// For rclone: what to leave out, as patterns of its --exclude, such as "Archive/**".
    #[serde(default)]
    exclude: Vec<String>,
    /// For rclone: the formats in which to export Google's own files, by preference.
    export_formats: Option<String>,
    /// Only files whose names end in one of these, such as ".md", are read. Without it, all are.
    pub extensions: Option<Vec<String>>,
    /// Larger files are skipped and counted.
    pub max_bytes_per_file: Option<NonZeroU64>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    #[default]
    Rest,
    Rclone,
}

fn default_base_url() -> String {
    "https://www.googleapis.com/drive/v3".to_owned()
}

/// Whether it has the form of Drive's ids and resource keys.
pub fn is_id(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

impl Config {
    pub fn check(&self) -> Result<(), ConfigError> {
        let is_rclone = self.backend == Backend::Rclone;
        let (key, message) = if is_rclone && self.remote.as_ref().is_none_or(|remote| remote.trim().is_empty()) {
            ("remote", "name an rclone remote, such as \"drive:\" or \"drive:Projects\"; rclone listremotes shows them")
        } else if is_rclone && self.folder_id.is_some() {
            ("folderId", "rclone takes no folder id; put the folder's path into remote, as in \"drive:Projects\"")
        } else if !is_rclone && self.remote.is_some() {
            ("backend", "set it to \"rclone\", or remove remote")
        } else if !is_rclone && !self.exclude.is_empty() {
            ("exclude", "only rclone has this; remove it, and narrow with folderId or datasourceAccess.deniedScopes")
        } else if self.folder().is_some_and(|id| !is_id(id)) {
            ("folderId", "this is no folder id; paste the folder's link, or the part of it after /folders/")
        } else if self.extensions.as_ref().is_some_and(Vec::is_empty) {
            ("extensions", "the list is empty, so nothing would be read; name some, or remove the key")
        } else if self.export_formats.as_ref().is_some_and(|formats| formats.trim().is_empty()) {
            ("exportFormats", "name formats, such as \"txt,csv\", or remove the key")
        } else {
            return Ok(());
        };
        Err(ConfigError::new(key, message))
    }

    /// The key in the link of `folderId`.
    pub fn resource_key(&self) -> Option<&str> {
        self.folder_id.as_deref()?.trim().split(['?', '&', '#']).find_map(|part| part.strip_prefix("resourcekey="))
    }

    /// The id in `folderId`.
    pub fn folder(&self) -> Option<&str> {
        let text = self.folder_id.as_deref()?.trim();
        let in_link = text.split_once("/folders/").or_else(|| text.split_once("?id="));
        in_link.map_or(Some(text), |(_, rest)| rest.split(['?', '/', '&', '#']).next())
    }
}
