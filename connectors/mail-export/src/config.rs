//! The `connector` object.

use autorag_mail::Junk;
use autorag_sdk::{ConfigError, Owner};
use schemars::JsonSchema;
use serde::Deserialize;

const MESSAGE_BYTES_RANGE: std::ops::RangeInclusive<usize> = 1 << 10..=1 << 30;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    /// Mbox, PST and OST files, ZIP and tar archives, `.eml` and `.msg` files, Maildirs, or folders of these.
    pub paths: Vec<String>,
    /// Who finds this mail where permissions are mirrored: an address, or a list of them.
    pub owner: Option<Owner>,
    /// Also index mail that is labelled as spam or lies in a spam folder.
    #[serde(default)]
    include_spam: bool,
    /// Also index mail that is labelled as trash or lies in a trash folder.
    #[serde(default)]
    include_trash: bool,
    /// Also index mail that is marked as deleted and not yet expunged.
    #[serde(default)]
    include_deleted: bool,
    /// Also index the text of attachments. The default is true.
    include_attachments: Option<bool>,
    /// Leave larger files unread, and count them. By default there is no limit.
    max_bytes_per_file: Option<u64>,
    /// How much of one message is held in memory. A larger one is indexed from its start, and counted.
    #[serde(default = "default_message_bytes")]
    pub max_message_bytes: usize,
}

fn default_message_bytes() -> usize {
    64 << 20
}

impl Config {
    pub fn check(&self) -> Result<(), ConfigError> {
        if self.paths.is_empty() {
            return Err(ConfigError::new("paths", "list at least one mailbox file, archive, saved message or folder"));
        }
        if let Some(index) = self.paths.iter().position(|path| path.trim().is_empty()) {
            return Err(ConfigError::new(format!("paths[{index}]"), "write the path of a file or folder"));
        }
        if !MESSAGE_BYTES_RANGE.contains(&self.max_message_bytes) {
            return Err(ConfigError::new("maxMessageBytes", "write a number from 1024 to 1073741824"));
        }
        self.owner.as_ref().map_or(Ok(()), Owner::check)
    }

    /// The first of these marks that keeps a message out.
    pub fn excluding<'a>(&self, junk: impl IntoIterator<Item = &'a Junk>) -> Option<Junk> {
        junk.into_iter().copied().find(|junk| match junk {
            Junk::Spam => !self.include_spam,
            Junk::Trash => !self.include_trash,
            Junk::Deleted => !self.include_deleted,
            Junk::Bookkeeping => true,
        })
    }

    pub fn wants_attachments(&self) -> bool {
        self.include_attachments.unwrap_or(true)
    }

    pub fn is_too_large(&self, file_size: u64) -> bool {
        self.max_bytes_per_file.is_some_and(|limit| file_size > limit)
    }
}
