//! Proves the token and lists the channels.

use autorag_chat::Source;
use autorag_sdk::{Plan, Result, report, retention, state};
use serde_json::Value;

use super::{
    Listed, PROGRESS_KEY, Progress,
    client::{self, List, all_pages, call, has_code},
    people::Workspace,
};
use crate::{
    channel::{ChannelInfo, Kind},
    config::Config,
    directory::ChannelDirectory,
    json,
};

/// Each kind's name in `types`, and the reason to give when the token may not list it.
const TYPES: [(Kind, &str, &str); 4] = [
    (Kind::Public, "public_channel", "public-scope"),
    (Kind::Private, "private_channel", "private-scope"),
    (Kind::GroupDirect, "mpim", "dm-scope"),
    (Kind::Direct, "im", "dm-scope"),
];

pub fn plan(config: &Config, known: &[String]) -> Result<Plan> {
    let identity = call(&client::method(config.base_url(), "auth.test"))?;
    let conversations = list_conversations(config)?;
    let mut workspace = Workspace::read(config.base_url())?;
    let mut roster = ChannelDirectory::load()?;
    let mut listed = Vec::new();
    for raw in conversations {
        let conversation: Value = json::parse(&raw).unwrap_or_default();
        let Some(info) = ChannelInfo::read(&conversation, Kind::Public, &workspace.directory) else {
            report::unread("not-slack", 1);
            continue;
        };
        roster.add(&info, None);
        listed.push(Listed { info, is_readable: identity.bot_id.is_none() || conversation["is_member"] != false });
    }
    roster.save()?;
    // A channel that is made while the list is paged can push another onto two pages.
    listed.sort_by(|left, right| left.info.id.cmp(&right.info.id));
    listed.dedup_by(|left, right| left.info.id == right.info.id);

    workspace.directory.url = config.workspace_url.clone().or(identity.url);
    workspace.directory.channels = roster.public_names();
    let selection = roster.selection(config);
    let selected = listed.iter().filter(|listed| selection.contains(&listed.info.id));
    let partitions = selected.map(|listed| listed.info.partition().data(listed)).collect::<Result<Vec<_>>>()?;
    let gone = selection.gone(known);
    for id in &gone {
        if still_has_all_of(config, id)? {
            retention::release([id]);
        }
    }
    Plan::new(partitions).gone(gone).shared(&workspace)
}

/// Whether everything stored for a channel can be fetched again: the token may read it back to its oldest message.
fn still_has_all_of(config: &Config, channel: &str) -> Result<bool> {
    let progress: Progress = state::of(channel, PROGRESS_KEY)?.unwrap_or_default();
    let Some(oldest) = progress.oldest.filter(|_| !progress.was_limited) else { return Ok(false) };
    if !Source::Api.is_only_source_of(channel)? {
        return Ok(false);
    }
    let history = client::method(config.base_url(), "conversations.history").query("channel", channel);
    let answer = call(&history.query("latest", oldest.next()).query("limit", 1));
    Ok(answer.is_ok_and(|it| it.is_limited != Some(true) && it.messages.is_some_and(|list| !list.is_empty())))
}

/// One missing scope fails the list of all kinds, so each is then asked for alone.
fn list_conversations(config: &Config) -> Result<List> {
    let list = |types: &str| {
        let request = client::method(config.base_url(), "conversations.list").query("types", types).query("limit", 999);
        all_pages(&request, call(&request)?, |answer| answer.channels)
    };
    let wanted: Vec<_> = TYPES.into_iter().filter(|(kind, ..)| config.includes(*kind)).collect();
    let refusal = match list(&wanted.iter().map(|(_, name, _)| *name).collect::<Vec<_>>().join(",")) {
        Err(error) if has_code(&error, "missing_scope") => error,
        outcome => return outcome,
    };
    let (mut conversations, mut missing) = (Vec::new(), Vec::new());
    for (_, name, reason) in &wanted {
        match list(name) {
            Err(error) if has_code(&error, "missing_scope") => missing.push(reason),
            outcome => conversations.extend(outcome?),
        }
    }
    if missing.len() == wanted.len() {
        return Err(refusal);
    }
    missing.into_iter().for_each(|reason| report::unread(reason, 1));
    Ok(conversations)
}
