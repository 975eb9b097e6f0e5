//! Proves the token and lists the channels.

use autorag_chat::Source;
use autorag_sdk::{Error, ErrorKind, Plan, Result, Timestamp, report, retention, state};
use serde_json::Value;

use super::{
    Listed, PROGRESS_KEY, Progress,
    client::{self, List, all_pages, call, has_code},
    people::{Team, Workspace},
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
    let teams = if identity.is_enterprise_install == Some(true) { list_teams(config)? } else { vec![None] };
    let (conversations, teams) = list_conversations_of_all(config, teams)?;
    let mut workspace = Workspace::read(config.base_url(), &teams)?;
    let mut roster = ChannelDirectory::load()?;
    let mut listed = Vec::new();
    for raw in conversations {
        let conversation: Value = json::parse(&raw).unwrap_or_default();
        let Some(info) = ChannelInfo::read(&conversation, Kind::Public, &workspace.directory) else {
            report::unread("not-slack", 1);
            continue;
        };
        roster.add(&info, None);
        let is_readable = identity.bot_id.is_none() || conversation["is_member"] != false;
        listed.push(Listed {
            info,
            is_readable,
            created: conversation["created"].as_i64().map(Timestamp::from_seconds),
        });
    }
    roster.save()?;
    // A channel that is made while the list is paged can push another onto two pages, and workspaces share channels.
    listed.sort_by_key(|listed| (listed.info.id.clone(), !listed.is_readable));
    listed.dedup_by(|left, right| left.info.id == right.info.id);

    workspace.url = config.workspace_url.clone().or(identity.url);
    workspace.directory.channels = roster.public_names();
    workspace.directory.publish()?;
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

/// The workspaces of the organization that the app has been added to.
pub fn list_teams(config: &Config) -> Result<Vec<Team>> {
    let request = client::method(config.base_url(), "auth.teams.list").query("limit", 999);
    let teams = all_pages(&request, call(&request)?, |answer| answer.teams)?;
    let id = |team: Value| json::string(&team["id"]).map(|id| Some(id.to_owned()));
    teams.iter().map(|raw| id(json::parse(raw)?).ok_or_else(|| client::not_slack("a workspace has no id"))).collect()
}

/// The conversations of these workspaces, and the workspaces that gave theirs. One that fails is counted, unless all do.
fn list_conversations_of_all(config: &Config, teams: Vec<Team>) -> Result<(List, Vec<Team>)> {
    let (mut conversations, mut readable, mut failures) = (Vec::new(), Vec::new(), Vec::new());
    for team in teams {
        match list_conversations(config, &team) {
            Ok(list) => {
                conversations.extend(list);
                readable.push(team);
            }
            Err(error) if error.stops_the_sync() => return Err(error),
            Err(error) => failures.push((team.unwrap_or_default(), error)),
        }
    }
    if readable.is_empty() {
        let no_workspace = Error::new(ErrorKind::Permission, "the app is in no workspace").reason("no-workspace");
        return Err(failures.pop().map_or(no_workspace, |(_, error)| error));
    }
    failures.iter().for_each(|(team, error)| report::failed(team, error));
    Ok((conversations, readable))
}

/// One missing scope fails the list of all kinds, so each is then asked for alone.
pub fn list_conversations(config: &Config, team: &Team) -> Result<List> {
    let list = |types: &str| {
        let request = client::method(config.base_url(), "conversations.list").query("types", types).query("limit", 999);
        let request = request.query_if("team_id", team.as_ref());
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
