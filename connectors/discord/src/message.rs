//! A message, as the API and DiscordChatExporter write it. The exporter's key names are the aliases.
//!
//! Only what is indexed is read, and all of it may be absent or null, so that a change in Discord costs no message.

use autorag_chat::File;
use serde::{Deserialize, Deserializer};

use crate::snowflake::Snowflake;

/// Reads `null` as the type's default.
pub fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(source: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(source)?.unwrap_or_default())
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Message {
    /// A forwarded message has none.
    pub id: Option<Snowflake>,
    pub channel_id: Option<Snowflake>,
    #[serde(rename = "type", deserialize_with = "or_default")]
    pub kind: Kind,
    pub timestamp: Option<String>,
    #[serde(alias = "timestampEdited")]
    pub edited_timestamp: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub author: User,
    #[serde(deserialize_with = "or_default")]
    pub content: String,
    #[serde(deserialize_with = "or_default")]
    pub mentions: Vec<User>,
    #[serde(deserialize_with = "or_default")]
    pub embeds: Vec<Embed>,
    #[serde(deserialize_with = "or_default")]
    pub attachments: Vec<Attachment>,
    #[serde(deserialize_with = "or_default")]
    pub components: Vec<Component>,
    pub sticker_items: Option<Vec<Named>>,
    pub stickers: Option<Vec<Named>>,
    pub poll: Option<Poll>,
    /// The slash command that this message answers.
    pub interaction: Option<Named>,
    #[serde(deserialize_with = "or_default")]
    pub message_snapshots: Vec<Snapshot>,
    #[serde(rename = "forwardedMessage")]
    pub forwarded_message: Option<Box<Message>>,
    pub referenced_message: Option<Box<Message>>,
    #[serde(deserialize_with = "or_default")]
    pub flags: u64,
    pub activity: Option<serde::de::IgnoredAny>,
    pub shared_client_theme: Option<serde::de::IgnoredAny>,
}

impl Message {
    /// Its attachments, and those of the messages that it forwards.
    pub fn files(&self) -> Vec<File> {
        let source = self.channel_id.zip(self.id).map(|(channel, id)| format!("channels/{channel}/messages/{id}"));
        let forwarded = self.message_snapshots.iter().filter_map(|snapshot| snapshot.message.as_ref());
        let attachments = [self].into_iter().chain(forwarded).flat_map(|message| &message.attachments);
        let file = |attachment: &Attachment| {
            Some(File {
                id: attachment.id?.to_string(),
                name: attachment.filename.clone()?,
                media_type: attachment.content_type.clone().unwrap_or_default(),
                size: attachment.size,
                url: attachment.url.clone()?,
                source: source.clone(),
            })
        };
        attachments.filter_map(file).collect()
    }
}

/// What a message's `type` means for indexing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "Type")]
pub enum Kind {
    /// Somebody wrote it.
    #[default]
    Written,
    /// The first message of a thread, which only points at the message that the thread was started from.
    ThreadStarter,
    /// A join, a pin, a boost and the like.
    Notice,
    /// A type that this connector does not know. It is indexed if it has text.
    Unknown,
}

/// The type of a message or channel: a number in the API; in an export a name, or a number in a string.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum Type {
    Number(u64),
    Name(String),
}

impl From<Type> for Kind {
    fn from(kind: Type) -> Self {
        match kind {
            Type::Number(0 | 19 | 20 | 23) => Self::Written,
            Type::Number(21) => Self::ThreadStarter,
            Type::Number(1..=46 | 55) => Self::Notice,
            Type::Number(_) => Self::Unknown,
            Type::Name(name) => match name.as_str() {
                "Default" | "Reply" | "ChatInputCommand" | "ContextMenuCommand" => Self::Written,
                "ThreadStarterMessage" => Self::ThreadStarter,
                "RecipientAdd" | "RecipientRemove" | "Call" | "ChannelNameChange" | "ChannelIconChange" => Self::Notice,
                "ChannelPinnedMessage" | "GuildMemberJoin" | "ThreadCreated" | "PollResult" => Self::Notice,
                _ => name.parse().map_or(Self::Unknown, |number| Type::Number(number).into()),
            },
        }
    }
}

#[derive(Default, Deserialize)]
pub struct User {
    pub id: Option<Snowflake>,
    #[serde(alias = "name")]
    pub username: Option<String>,
    #[serde(alias = "nickname")]
    pub global_name: Option<String>,
}

impl User {
    pub fn display_name(&self) -> &str {
        [&self.global_name, &self.username]
            .into_iter()
            .flatten()
            .find(|name| !name.is_empty())
            .map_or("unknown", |name| name)
    }
}

#[derive(Deserialize)]
pub struct Named {
    pub name: Option<String>,
}

#[derive(Deserialize)]
pub struct Text {
    pub text: Option<String>,
}

#[derive(Deserialize)]
pub struct Embed {
    pub author: Option<Named>,
    pub title: Option<String>,
    pub url: Option<String>,
    pub description: Option<String>,
    pub fields: Option<Vec<Field>>,
    pub components: Option<Vec<Component>>,
    pub footer: Option<Text>,
}

#[derive(Deserialize)]
pub struct Field {
    pub name: Option<String>,
    pub value: Option<String>,
}

#[derive(Deserialize)]
pub struct Attachment {
    id: Option<Snowflake>,
    /// It is signed anew in every answer, and expires.
    url: Option<String>,
    content_type: Option<String>,
    size: Option<u64>,
    #[serde(alias = "fileName")]
    pub filename: Option<String>,
    /// The original name, when Discord had to strip characters such as Hangul from `filename`.
    pub title: Option<String>,
    pub description: Option<String>,
}

/// Any part of a bot's layout: text, a container, a section, a button, a gallery or a file.
#[derive(Deserialize)]
pub struct Component {
    pub content: Option<String>,
    pub label: Option<String>,
    pub name: Option<String>,
    pub description: Option<String>,
    pub url: Option<String>,
    pub components: Option<Vec<Component>>,
    pub items: Option<Vec<Component>>,
    pub accessory: Option<Box<Component>>,
}

#[derive(Deserialize)]
pub struct Poll {
    pub question: Option<Text>,
    pub answers: Option<Vec<Answer>>,
}

#[derive(Deserialize)]
pub struct Answer {
    pub poll_media: Option<Text>,
}

#[derive(Deserialize)]
pub struct Snapshot {
    pub message: Option<Message>,
}
