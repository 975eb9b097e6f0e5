//! Channels, threads and the rest of a server, as the API lists them.

use autorag_sdk::{Timestamp, report};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{message::or_default, snowflake::Snowflake};

pub const TEXT: u64 = 0;
pub const VOICE: u64 = 2;
pub const CATEGORY: u64 = 4;
pub const ANNOUNCEMENT: u64 = 5;
pub const NEWS_THREAD: u64 = 10;
pub const PRIVATE_THREAD: u64 = 12;
pub const STAGE: u64 = 13;
pub const DIRECTORY: u64 = 14;
pub const FORUM: u64 = 15;
pub const MEDIA: u64 = 16;

/// A channel or a thread.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Channel {
    pub id: Snowflake,
    #[serde(rename = "type")]
    pub kind: u64,
    #[serde(default, deserialize_with = "or_default")]
    pub name: String,
    pub parent_id: Option<Snowflake>,
    /// It may name a deleted message.
    pub last_message_id: Option<Snowflake>,
    /// In a thread. It falls when a message is deleted.
    pub message_count: Option<i64>,
    pub thread_metadata: Option<ThreadMetadata>,
    pub available_tags: Option<Vec<Named>>,
    pub applied_tags: Option<Vec<Snowflake>>,
}

impl Channel {
    /// When the thread was archived or reopened, exactly as Discord wrote it.
    pub fn archive_timestamp(&self) -> Option<&str> {
        self.thread_metadata.as_ref()?.archive_timestamp.as_deref()
    }

    pub fn archive_time(&self) -> Option<Timestamp> {
        Timestamp::parse(self.archive_timestamp()?)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ThreadMetadata {
    archive_timestamp: Option<String>,
}

/// A role or a forum's tag.
#[derive(Clone, Serialize, Deserialize)]
pub struct Named {
    pub id: Snowflake,
    #[serde(default, deserialize_with = "or_default")]
    pub name: String,
}

#[derive(Deserialize)]
pub struct Threads {
    pub threads: Vec<Box<RawValue>>,
    #[serde(default, deserialize_with = "or_default")]
    pub has_more: bool,
}

#[derive(Deserialize)]
pub struct Application {
    pub flags: Option<u64>,
}

/// The channels or threads of a list. One that cannot be read is counted, and costs no other.
pub fn channels(list: &[Box<RawValue>]) -> Vec<Channel> {
    let parsed = list.iter().map(|json| autorag_sdk::json::parse(json.get()));
    parsed.filter_map(|channel| channel.map_err(|error| report::failed("a channel or thread", &error)).ok()).collect()
}
