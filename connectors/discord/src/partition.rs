//! What a partition is: a channel with its public threads, or that channel's private threads.

use std::{collections::BTreeSet, fmt::Display};

use autorag_chat::{Channel, Message};
use autorag_sdk::{Document, Mode, Partition, Placement, Result, SyncRun, TimeRange, Timestamp, state};
use serde::{Deserialize, Serialize};

use crate::snowflake::Snowflake;

const PRIVATE_SUFFIX: &str = "-private";
const PRIVATE_PLACEMENT_KEY: &str = "private-placement";

/// The server that DiscordChatExporter files direct messages under.
const DIRECT_MESSAGES: Snowflake = Snowflake(0);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ChannelPartition {
    pub guild: Snowflake,
    pub id: Snowflake,
    /// Empty if the bot sees only the channel's threads.
    pub name: String,
    /// When the export that gave the name was made.
    pub named_at: Option<Timestamp>,
    pub former_names: BTreeSet<String>,
    pub private_threads: bool,
}

impl ChannelPartition {
    /// The channel that a partition belongs to.
    pub fn channel_of(partition: &str) -> Option<Snowflake> {
        partition.trim_end_matches(PRIVATE_SUFFIX).parse().ok()
    }

    /// The place of this channel's private threads.
    pub fn private(&self) -> Self {
        Self { private_threads: true, ..self.clone() }
    }

    pub fn partition(&self) -> Partition {
        if self.private_threads {
            Partition::new(format!("{}{PRIVATE_SUFFIX}", self.id)).name(format!("#{} (private threads)", self.name))
        } else {
            Partition::new(self.id.to_string()).name(format!("#{}", self.name))
        }
    }

    /// The builder of this partition's documents. Stored documents are first moved to follow any rename.
    pub fn open(&self, run: &mut SyncRun) -> Result<Channel> {
        let (guild, id) = (self.guild, self.id);
        if self.private_threads {
            let placement = self.move_private_threads(run)?;
            let channel = self.channel("private-threads", &self.name);
            return Ok(channel.decorate(move |document, first| {
                let thread = thread_audience(first.thread.as_deref().unwrap_or_default());
                link(document, guild, id, first).placement(placement.clone()).audience(thread)
            }));
        }
        let channel = match guild {
            DIRECT_MESSAGES => self.channel("dms", &self.name).title(&self.name),
            _ => self.channel("channels", &self.name),
        };
        let mut channel = channel.decorate(move |document, first| link(document, guild, id, first));
        channel.follow_renames(run)?;
        Ok(channel)
    }

    fn channel(&self, kind: &str, name: &str) -> Channel {
        Channel::new(kind, &self.id.to_string(), name)
    }

    /// The channel's own scopes are former ones here: denying it denies its private threads, and granting it does not
    /// grant them.
    fn move_private_threads(&self, run: &mut SyncRun) -> Result<Placement> {
        let mut placement = self.channel("private-threads", &self.name).placement().clone();
        for name in self.former_names.iter().chain([&self.name]) {
            for kind in ["channels", "private-threads"] {
                for scope in &self.channel(kind, name).placement().scopes {
                    if !placement.scopes.contains(scope) && !placement.former_scopes.contains(scope) {
                        placement.former_scopes.push(scope.clone());
                    }
                }
            }
        }
        if run.mode() != Mode::Incremental || state::get(PRIVATE_PLACEMENT_KEY)?.as_ref() != Some(&placement) {
            let stored: Vec<String> = run.stored(TimeRange::ALL).into_iter().map(|item| item.id).collect();
            run.set_placement(&stored, &placement);
            state::set(PRIVATE_PLACEMENT_KEY, &placement)?;
        }
        Ok(placement)
    }
}

/// The audience of all documents of a channel and its threads.
pub fn channel_audience(channel: Snowflake) -> String {
    format!("channel:{channel}")
}

/// The second audience of a private thread.
pub fn thread_audience(thread: impl Display) -> String {
    format!("thread:{thread}")
}

fn link(document: Document, guild: Snowflake, channel: Snowflake, first: &Message) -> Document {
    let server = Some(guild).filter(|guild| *guild != DIRECT_MESSAGES).map(|guild| guild.to_string());
    let target = first.thread.clone().unwrap_or_else(|| format!("{channel}/{}", first.id));
    document
        .audience(channel_audience(channel))
        .url(format!("https://discord.com/channels/{}/{target}", server.as_deref().unwrap_or("@me")))
        .metadata("guildId", server)
        .metadata("threadId", first.thread.as_deref())
        .metadata("messageId", first.id.as_str())
        .metadata("author", first.author.as_str())
}
