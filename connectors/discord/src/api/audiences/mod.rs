//! Who may read each channel and each private thread. Discord tells a bot no addresses, so people are accounts.

mod permissions;

use std::collections::{BTreeMap, BTreeSet};

use autorag_sdk::{Error, ErrorKind, Member, Membership, Result, Timestamp, http, http::Request, json, report};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use self::permissions::{Guild, GuildChannel, GuildMember, Standing};
use super::{
    client::{self, Client},
    model::{self, CATEGORY, Channel, PRIVATE_THREAD, TEXT, Threads},
    pages::PAGE_SIZE,
    plan::{explain_refusal, list_active_threads},
};
use crate::{
    config::Config,
    partition::{channel_audience, thread_audience},
    snowflake::Snowflake,
};

const MEMBERS_PAGE_SIZE: usize = 1000;

pub fn audiences(config: &Config) -> Result<Membership> {
    let (client, id) = (Client::new(config), config.guild()?);
    let guild: Guild = client::get(&client.request(&format!("guilds/{id}"))).map_err(explain_refusal)?;
    let channels = list_channels(client, id)?;
    let request = client.request(&format!("guilds/{id}/members"));
    let members = list_by_user(&request, MEMBERS_PAGE_SIZE, |member: &GuildMember| member.user.id)
        .map_err(|error| if client::is_forbidden(&error) { error.reason("members-intent") } else { error })?;

    // Members of the same standing are one audience, so that the answer does not grow with members times channels.
    let (singled_out, now) = (guild.singled_out(&channels).collect::<BTreeSet<_>>(), Timestamp::now());
    let mut peers: BTreeMap<Standing, Vec<Snowflake>> = BTreeMap::new();
    for (user, member) in &members {
        if let Some(standing) = member.standing(singled_out.contains(user), now) {
            peers.entry(standing).or_default().push(*user);
        }
    }
    let mut membership = Membership::default();
    peers.values().for_each(|users| membership.add(peer_audience(users), users.iter().map(account)));
    let those_who = |may: &dyn Fn(&Standing) -> bool| -> Vec<Member> {
        let allowed = peers.iter().filter(|(standing, _)| may(standing));
        allowed.map(|(_, users)| Member::Audience(peer_audience(users))).collect()
    };

    let mut active = list_active_threads(client, id)?;
    for channel in &channels {
        membership.add(channel_audience(channel.id), those_who(&|standing| guild.may_read(standing, channel)));
        let mut threads = active.remove(&channel.id).unwrap_or_default();
        if channel.kind == TEXT {
            threads.extend(list_archived(client, channel.id)?);
        }
        let private: BTreeSet<Snowflake> =
            threads.iter().filter(|it| it.kind == PRIVATE_THREAD).map(|it| it.id).collect();
        if private.is_empty() {
            continue;
        }
        let moderators = format!("moderators:{}", channel.id);
        membership.add(&moderators, those_who(&|standing| guild.may_manage_threads(standing, channel)));
        for thread in private {
            let readers = list_thread_members(client, thread)
                .map(|users| users.iter().map(account).chain([Member::Audience(moderators.clone())]).collect());
            membership.add_or_deny(thread_audience(thread), readers, "thread-members")?;
        }
    }
    Ok(membership)
}

fn account(user: &Snowflake) -> Member {
    Member::Account(user.to_string())
}

fn peer_audience(users: &[Snowflake]) -> String {
    format!("same-roles-as:{}", users[0])
}

/// A channel that cannot be read in full is counted, and has no readers.
fn list_channels(client: Client, guild: Snowflake) -> Result<Vec<GuildChannel>> {
    let listed: Option<Vec<Box<RawValue>>> = client::get(&client.request(&format!("guilds/{guild}/channels")))?;
    let mut channels = Vec::new();
    for raw in listed.unwrap_or_default() {
        match json::parse::<GuildChannel>(raw.get()) {
            Ok(channel) if channel.kind == CATEGORY => {}
            Ok(channel) => channels.push(channel),
            Err(error) => report::failed("a channel", &error.reason("unknown-overwrites")),
        }
    }
    Ok(channels)
}

fn list_thread_members(client: Client, thread: Snowflake) -> Result<Vec<Snowflake>> {
    #[derive(Deserialize)]
    struct ThreadMember {
        user_id: Snowflake,
    }
    // Only with this is the list paged.
    let request = client.request(&format!("channels/{thread}/thread-members")).query("with_member", true);
    Ok(list_by_user(&request, PAGE_SIZE, |member: &ThreadMember| member.user_id)?.into_keys().collect())
}

/// A whole list that is paged by user id.
fn list_by_user<T: DeserializeOwned>(
    request: &Request,
    limit: usize,
    user: fn(&T) -> Snowflake,
) -> Result<BTreeMap<Snowflake, T>> {
    let mut all = BTreeMap::new();
    loop {
        let after = all.keys().next_back().copied();
        let page: Vec<T> = client::get(&request.clone().query("limit", limit).query_if("after", after))?;
        let is_last = page.len() < limit;
        all.extend(page.into_iter().map(|member| (user(&member), member)));
        if is_last {
            return Ok(all);
        }
        if all.keys().next_back().copied() == after {
            return Err(Error::invalid_data("a page of members leads no further").reason("not-discord"));
        }
    }
}

/// A channel's archived private threads: all, or without Manage Threads those that the bot has joined.
fn list_archived(client: Client, channel: Snowflake) -> Result<Vec<Channel>> {
    let list = |path: &str, cursor: fn(&Channel) -> Option<String>| -> Result<Vec<Channel>> {
        let request = client.request(&format!("channels/{channel}/{path}")).query("limit", PAGE_SIZE);
        let mut all = Vec::new();
        for page in http::pages_by_cursor(None, |before: Option<&String>| {
            let page: Threads = client::get(&request.clone().query_if("before", before))?;
            let threads = model::channels(&page.threads);
            match threads.last().and_then(cursor) {
                None if page.has_more => Err(Error::invalid_data("no cursor leads to the other archived threads")),
                next => Ok((threads, next.filter(|_| page.has_more))),
            }
        }) {
            all.extend(page?.0);
        }
        Ok(all)
    };
    let mut listed = list("threads/archived/private", |thread| thread.archive_timestamp().map(str::to_owned));
    if listed.as_ref().is_err_and(client::is_forbidden) {
        listed = list("users/@me/threads/archived/private", |thread| Some(thread.id.to_string()));
    }
    match listed {
        Err(error) if matches!(error.kind, ErrorKind::Auth | ErrorKind::RateLimited) => Err(error),
        // The bot may not read the channel, which its sync reports.
        Err(error) if client::is_forbidden(&error) => Ok(Vec::new()),
        Err(error) => {
            report::failed(&format!("channel {channel}"), &error.reason("threads-unlisted"));
            Ok(Vec::new())
        }
        listed => listed,
    }
}
