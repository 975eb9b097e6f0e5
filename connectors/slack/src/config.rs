//! The `connector` object.

use autorag_archive::ExportPath;
use autorag_sdk::ConfigError;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::channel::Kind;

/// A Slack workspace, read with a token or from its exports.
#[derive(Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Config {
    /// The channels to index, by name or id. By default, all.
    pub channels: Vec<String>,
    /// Channels to leave out, by name or id.
    pub exclude_channels: Vec<String>,
    /// Whether private channels are indexed. By default they are.
    include_private_channels: Option<bool>,
    /// Whether direct messages are indexed, also those of groups.
    include_dms: bool,
    /// Whether uploaded files are downloaded and their text is indexed. It needs the scope `files:read`.
    pub include_attachments: bool,
    /// An export (a ZIP or a folder), a folder of exports or a list of them, to read in place of the API.
    pub export_path: Option<ExportPath>,
    /// Where permalinks start, such as `https://acme.slack.com`. The API tells it; an export does not.
    pub workspace_url: Option<String>,
    /// The address of the Web API. By default it is `https://slack.com/api`.
    base_url: Option<String>,
    /// The address of uploaded files. By default it is `https://files.slack.com`.
    files_url: Option<String>,
    /// How far back each refresh looks for edits, deletions and late replies, beyond a channel's newest page.
    pub recent_days: u32,
    /// The most pages of a channel that each refresh reads again for that.
    #[schemars(range(min = 1))]
    pub recent_pages: u32,
    /// How many of a channel's most recently answered threads each refresh reads again, for edited replies.
    pub recent_threads: u32,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            channels: Vec::new(),
            exclude_channels: Vec::new(),
            include_private_channels: None,
            include_dms: false,
            include_attachments: false,
            export_path: None,
            workspace_url: None,
            base_url: None,
            files_url: None,
            recent_days: 14,
            recent_pages: 3,
            recent_threads: 2,
        }
    }
}

impl Config {
    pub fn check(&self) -> Result<(), ConfigError> {
        for (key, entries) in [("channels", &self.channels), ("excludeChannels", &self.exclude_channels)] {
            if let Some(index) = entries.iter().position(|entry| entry.trim().trim_start_matches('#').is_empty()) {
                return Err(ConfigError::new(format!("{key}[{index}]"), "it is empty; write a channel's name or id"));
            }
        }
        if self.workspace_url.as_ref().is_some_and(|url| !url.starts_with("https://") && !url.starts_with("http://")) {
            return Err(ConfigError::new("workspaceUrl", "write a whole address, such as https://acme.slack.com"));
        }
        if self.recent_pages == 0 {
            return Err(ConfigError::new("recentPages", "the newest page is always read; write 1 or more"));
        }
        if self.include_attachments && self.export_path.is_some() {
            return Err(ConfigError::new(
                "includeAttachments",
                "files are read through the API only; remove this or exportPath",
            ));
        }
        self.export_path.as_ref().map_or(Ok(()), ExportPath::check)
    }

    pub fn base_url(&self) -> &str {
        self.base_url.as_deref().unwrap_or("https://slack.com/api")
    }

    pub fn files_url(&self) -> &str {
        self.files_url.as_deref().unwrap_or("https://files.slack.com")
    }

    pub fn includes(&self, kind: Kind) -> bool {
        match kind {
            Kind::Public => true,
            Kind::Private => self.include_private_channels.unwrap_or(true),
            Kind::Direct | Kind::GroupDirect => self.include_dms,
        }
    }
}
