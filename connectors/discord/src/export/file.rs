//! One file of DiscordChatExporter: a channel or thread, and some of its messages.

use autorag_archive::{
    Entry,
    scan::{Scanner, damaged},
};
use autorag_sdk::{Result, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{
    message::{Type, or_default},
    snowflake::Snowflake,
};

/// What a file says before its messages.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub guild: Snowflake,
    /// For a thread, the channel that it is in.
    pub channel: Snowflake,
    pub channel_name: String,
    pub thread: Option<Thread>,
    pub exported: Option<Timestamp>,
    /// In a [data package](super::package), who wrote all the messages.
    pub owner: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Thread {
    pub id: Snowflake,
    /// It is not saved with the header, where no purge would reach it.
    #[serde(skip)]
    pub name: String,
    pub private: bool,
}

impl PartialEq for Thread {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && self.private == other.private
    }
}

#[derive(Deserialize)]
pub struct Guild {
    pub id: Snowflake,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Channel {
    id: Snowflake,
    #[serde(rename = "type")]
    kind: Option<Type>,
    #[serde(default, deserialize_with = "or_default")]
    name: String,
    category_id: Option<Snowflake>,
    #[serde(default, deserialize_with = "or_default")]
    category: String,
}

/// The file's header, or `None` if it is JSON of another kind.
pub fn header(entry: &Entry) -> Result<Option<Header>> {
    let mut scanner = Scanner::new(entry.open_text(0)?);
    if !scanner.take(b'{')? {
        return if scanner.take(b'[')? { Ok(None) } else { Err(damaged("it is not JSON")) };
    }
    let (mut guild, mut channel, mut exported) = (None, None, None);
    while let Some(key) = scanner.key()? {
        if key == "messages" && guild.is_some() && channel.is_some() {
            break;
        }
        if scanner.take(b'[')? {
            while scanner.element()?.is_some() {}
            continue;
        }
        let value = String::from_utf8_lossy(scanner.value()?).into_owned();
        match key.as_str() {
            "guild" => guild = Some(value),
            "channel" => channel = Some(value),
            "exportedAt" => exported = Timestamp::parse(value.trim_matches('"')),
            _ => {}
        }
    }
    let (Some(guild), Some(channel)) = (guild, channel) else { return Ok(None) };
    let guild: Guild = serde_json::from_str(&guild).map_err(damaged)?;
    let channel: Channel = serde_json::from_str(&channel).map_err(damaged)?;
    let kind = match channel.kind {
        Some(Type::Name(name)) => name,
        Some(Type::Number(number)) => number.to_string(),
        None => String::new(),
    };
    let private = matches!(kind.as_str(), "GuildPrivateThread" | "12");
    let is_thread = private || matches!(kind.as_str(), "GuildPublicThread" | "GuildNewsThread" | "10" | "11");
    let thread = is_thread.then(|| Thread { id: channel.id, name: channel.name.clone(), private });
    let (id, channel_name) = match channel.category_id {
        Some(parent) if is_thread => (parent, channel.category),
        _ => (channel.id, channel.name),
    };
    Ok(Some(Header {
        guild: guild.id,
        channel: id,
        channel_name,
        thread,
        exported: exported.or(entry.modified),
        owner: None,
    }))
}

/// The file's messages, as JSON.
pub fn messages(entry: &Entry) -> Result<Box<dyn Iterator<Item = Result<String>>>> {
    let mut scanner = Scanner::new(entry.open_text(0)?);
    scanner.take(b'{')?;
    while let Some(key) = scanner.key()? {
        if key == "messages" && scanner.take(b'[')? {
            let text = |json: &[u8]| String::from_utf8_lossy(json).into_owned();
            return Ok(Box::new(std::iter::from_fn(move || Some(scanner.element().transpose()?.map(text)))));
        }
        scanner.value()?;
    }
    Err(damaged("it has no list of messages"))
}
