//! Checks the bot's access, and lists the server's channels as partitions.

use std::collections::BTreeMap;

use autorag_chat::Source;
use autorag_sdk::{Error, ErrorKind, Plan, Result, report, retention, state};
use serde::{Deserialize, Serialize, de::IgnoredAny};

use super::{
    READABLE_KEY,
    client::{self, Client},
    model::{self, *},
};
use crate::{config::Config, directory::Directory, markup::Names, partition::ChannelPartition, snowflake::Snowflake};

/// The intent as granted by review, and as switched on in the portal.
const MESSAGE_CONTENT: u64 = 1 << 18 | 1 << 19;

/// What every partition needs to know.
#[derive(Serialize, Deserialize)]
pub struct Server {
    pub names: Names,
    pub intent_confirmed: bool,
}

/// What one partition needs to know.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub place: ChannelPartition,
    pub channel: Channel,
    pub active_threads: Vec<Channel>,
}

pub fn plan(config: &Config, known: &[String]) -> Result<Plan> {
    let (client, guild) = (Client::new(config), config.guild()?);
    let intent_confirmed = confirm_intent(client)?;
    let mut channels = list_channels(client, guild)?;
    let mut threads = list_active_threads(client, guild)?;
    let roles: Option<Vec<Named>> = optional(client::get(&client.request(&format!("guilds/{guild}/roles"))))?;
    // The name of a private thread must not show where the thread does not.
    let public_threads = threads.values().flatten().filter(|thread| thread.kind != PRIVATE_THREAD);
    let names = Names {
        channels: channels.iter().chain(public_threads).map(|it| (it.id, it.name.clone())).collect(),
        roles: roles.into_iter().flatten().map(|role| (role.id, role.name)).collect(),
    };
    let hidden_parents: Vec<Snowflake> =
        threads.keys().filter(|id| !names.channels.contains_key(id)).copied().collect();
    channels.extend(hidden_parents.into_iter().map(|id| Channel { id, ..Channel::default() }));
    channels.retain(|channel| !matches!(channel.kind, CATEGORY | DIRECTORY | NEWS_THREAD..=PRIVATE_THREAD));

    let mut directory = Directory::load(config, "channels")?;
    let mut partitions = Vec::new();
    for channel in &channels {
        directory.note(guild, channel.id, &channel.name, None);
        let Some(place) = directory.selected(channel.id) else { continue };
        if !matches!(channel.kind, TEXT | VOICE | ANNOUNCEMENT | STAGE | FORUM | MEDIA) {
            report::ignored("unknown-channel-type", 1);
            continue;
        }
        let active = threads.remove(&channel.id).unwrap_or_default();
        let (private, public) = active.into_iter().partition(|thread| thread.kind == PRIVATE_THREAD);
        let private = (channel.kind == TEXT).then(|| (place.private(), private));
        for (place, active_threads) in [(place.clone(), public)].into_iter().chain(private) {
            let mut partition = place.partition();
            partition.config_key = directory.config_key(&place);
            partitions.push(partition.data(&Job { place, channel: channel.clone(), active_threads })?);
        }
    }
    directory.save()?;

    let mut gone = directory.deselected(known)?;
    let mut deleted = BTreeMap::new();
    for partition in known {
        let Some(id) = ChannelPartition::channel_of(partition) else { continue };
        if let Some(channel) = channels.iter().find(|channel| channel.id == id) {
            let is_readable = state::of(partition, READABLE_KEY)? == Some(true);
            if is_readable && gone.contains(partition) && Source::Api.is_only_source_of(partition)? {
                retention::release([partition]);
            }
            // A text channel that became an announcement channel still has the private threads that it had.
            let private =
                directory.selected(id).map(ChannelPartition::private).filter(|it| it.partition().id == *partition);
            if let Some(place) = private.filter(|_| channel.kind != TEXT) {
                partitions.push(place.partition().data(&Job {
                    place,
                    channel: channel.clone(),
                    active_threads: Vec::new(),
                })?);
            }
        } else if !gone.contains(partition) && *deleted.entry(id).or_insert_with(|| is_deleted(client, id)) {
            gone.push(partition.clone());
            if Source::Api.is_only_source_of(partition)? {
                retention::release([partition]);
            }
        }
    }
    Plan::new(partitions).gone(gone).shared(&Server { names, intent_confirmed })
}

/// Without the intent every request succeeds and every message is empty.
fn confirm_intent(client: Client) -> Result<bool> {
    let application: Option<Application> = optional(client::get(&client.request("applications/@me")))?;
    match application.and_then(|application| application.flags) {
        Some(flags) if flags & MESSAGE_CONTENT == 0 => {
            Err(Error::new(ErrorKind::Permission, format!("the application's flags are {flags}"))
                .reason("missing-intent"))
        }
        flags => Ok(flags.is_some()),
    }
}

fn list_channels(client: Client, guild: Snowflake) -> Result<Vec<Channel>> {
    let list = client::get::<Option<Vec<_>>>(&client.request(&format!("guilds/{guild}/channels")));
    Ok(model::channels(&list.map_err(explain_refusal)?.unwrap_or_default()))
}

/// Explains the failure of a request about the server as a whole.
pub fn explain_refusal(error: Error) -> Error {
    if is_refused(&error) && !client::is_foreign(&error) { error.reason("unknown-server") } else { error }
}

/// The active threads by channel.
pub fn list_active_threads(client: Client, guild: Snowflake) -> Result<BTreeMap<Snowflake, Vec<Channel>>> {
    let mut threads: BTreeMap<Snowflake, Vec<Channel>> = BTreeMap::new();
    match client::get::<Threads>(&client.request(&format!("guilds/{guild}/threads/active"))) {
        Ok(list) => model::channels(&list.threads)
            .into_iter()
            .for_each(|thread| threads.entry(thread.parent_id.unwrap_or(thread.id)).or_default().push(thread)),
        Err(error) if matches!(error.kind, ErrorKind::Auth | ErrorKind::RateLimited) => return Err(error),
        Err(error) => report::failed("active threads", &error.reason("threads-unlisted")),
    }
    Ok(threads)
}

/// A channel that is not listed may only be hidden.
fn is_deleted(client: Client, channel: Snowflake) -> bool {
    matches!(client::get_unless_deleted::<IgnoredAny>(&client.request(&format!("channels/{channel}"))), Ok(None))
}

/// Turns a permanent failure of an optional request into `None`. A temporary failure is still an error.
fn optional<T>(answer: Result<T>) -> Result<Option<T>> {
    match answer {
        Err(error) if is_refused(&error) => {
            report::log(error);
            Ok(None)
        }
        answer => answer.map(Some),
    }
}

fn is_refused(error: &Error) -> bool {
    client::is_forbidden(error) || error.kind == ErrorKind::NotFound
}
