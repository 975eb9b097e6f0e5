//! The `connector` object.

use autorag_archive::ExportPath;
use autorag_sdk::ConfigError;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::id;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    /// The address of Notion's API.
    #[serde(default = "default_base_url")]
    pub base_url: String,
    /// Which comments to index: those on the "page", "all" with the inline ones (a request for each block), or "none".
    #[serde(default)]
    pub comments: Comments,
    /// Links or ids of pages and databases to index, with all below them, even if Notion's search misses them.
    #[serde(default)]
    pub extra_pages: Vec<String>,
    /// An export (a ZIP or a folder), or a list of them, to read in place of the API. It needs no token.
    pub export_path: Option<ExportPath>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Comments {
    None,
    #[default]
    Page,
    All,
}

fn default_base_url() -> String {
    "https://api.notion.com/v1".to_owned()
}

impl Config {
    pub fn check(&self) -> Result<(), ConfigError> {
        if let Some(index) = self.extra_pages.iter().position(|link| id::in_link(link).is_none()) {
            let message = "this holds no page id; paste what Copy link gives in Notion, or the id's 32 hex digits";
            return Err(ConfigError::new(format!("extraPages[{index}]"), message));
        }
        self.export_path.as_ref().map_or(Ok(()), ExportPath::check)
    }
}
