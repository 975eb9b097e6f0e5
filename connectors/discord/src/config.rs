//! The `connector` object.

use std::num::NonZeroU32;

use autorag_archive::ExportPath;
use autorag_sdk::ConfigError;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::snowflake::Snowflake;

const FIND_THE_ID: &str = "turn on Developer Mode in Discord, right-click the server and choose Copy Server ID";

#[derive(Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Config {
    /// The server's id, in quotes. With `exportPath` it is optional, and picks one server out of the exports.
    pub guild_id: Option<String>,
    /// The names or ids of the channels to index, each with its threads. Empty means all.
    pub channels: Vec<String>,
    /// The names or ids of channels to leave out.
    pub exclude_channels: Vec<String>,
    /// Whether attachments are downloaded and their text is indexed.
    pub include_attachments: bool,
    /// Data packages or DiscordChatExporter's JSON to read in place of the API: a file, a folder, a ZIP, or a list.
    pub export_path: Option<ExportPath>,
    /// How many of a channel's or thread's latest messages each refresh reads again, for edits and deletions.
    pub recent_messages: usize,
    /// How many of a channel's latest active threads each refresh reads again even if they have no new message.
    pub recent_threads: usize,
    /// After how many pages of 100 messages a channel is left for the next refresh. There is no limit by default.
    pub max_pages: Option<NonZeroU32>,
    /// The address of the API.
    pub base_url: String,
    /// The address of attachments.
    pub files_url: String,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            guild_id: None,
            channels: Vec::new(),
            exclude_channels: Vec::new(),
            include_attachments: false,
            export_path: None,
            recent_messages: 100,
            recent_threads: 5,
            max_pages: None,
            base_url: "https://discord.com/api/v10".to_owned(),
            files_url: "https://cdn.discordapp.com".to_owned(),
        }
    }
}

impl Config {
    pub fn check(&self) -> Result<(), ConfigError> {
        if self.export_path.is_none() || self.guild_id.is_some() {
            self.guild()?;
        }
        for (key, names) in [("channels", &self.channels), ("excludeChannels", &self.exclude_channels)] {
            if let Some(index) = names.iter().position(|name| name.trim().trim_start_matches('#').is_empty()) {
                return Err(ConfigError::new(format!("{key}[{index}]"), "it is empty; write a channel's name or id"));
            }
        }
        if self.include_attachments && self.export_path.is_some() {
            return Err(ConfigError::new(
                "includeAttachments",
                "files are read through the API only; remove this or exportPath",
            ));
        }
        self.export_path.as_ref().map_or(Ok(()), ExportPath::check)
    }

    pub fn guild(&self) -> Result<Snowflake, ConfigError> {
        let mistake = |what: &str| ConfigError::new("guildId", format!("{what}; {FIND_THE_ID}"));
        let id = self.guild_id.as_ref().ok_or_else(|| mistake("it is required unless exportPath is set"))?;
        id.trim().parse().map_err(|_| mistake("a server's id has digits only"))
    }
}
