//! Who may read each conversation. Slack tells no changes of members, so all are listed each time.

use std::collections::{BTreeMap, BTreeSet};

use autorag_sdk::{Member, Membership, Result, report};
use serde_json::Value;

use super::{
    client::{self, all_pages, call, has_code},
    people::{Team, list_users},
    plan::{list_conversations, list_teams},
};
use crate::{
    channel::audience,
    config::Config,
    json::{self, list, string},
};

/// A user with one of these flags reads nothing: deactivated, no person, of another organization, or not yet joined.
const OUTSIDERS: [&str; 5] = ["deleted", "is_bot", "is_stranger", "is_invited_user", "is_profile_only_user"];
const GUESTS: [&str; 2] = ["is_restricted", "is_ultra_restricted"];

/// What the workspaces' lists say.
#[derive(Default)]
struct Organization {
    /// The active people, each with their address if it counts.
    people: BTreeMap<String, Option<String>>,
    /// By workspace, its active people.
    active: BTreeMap<String, BTreeSet<String>>,
    /// By workspace, those who are no guests.
    full_members: BTreeMap<String, BTreeSet<String>>,
    /// By id, a conversation as each workspace lists it.
    conversations: BTreeMap<String, Vec<(String, Value)>>,
}

pub fn audiences(config: &Config) -> Result<Membership> {
    let identity = call(&client::method(config.base_url(), "auth.test"))?;
    let mut organization = Organization::default();
    if identity.is_enterprise_install == Some(true) {
        for team in list_teams(config)? {
            let id = team.clone().unwrap_or_default();
            match organization.add_workspace(config, &team, &id) {
                Err(error) if error.stops_the_sync() => return Err(error),
                Err(error) => report::failed(&id, &error),
                Ok(()) => {}
            }
        }
    } else {
        let id = identity.team_id.as_ref().ok_or_else(|| client::not_slack("the token has no workspace"))?;
        organization.add_workspace(config, &None, id)?;
    }
    let unaddressed = organization.people.values().filter(|address| address.is_none()).count();
    if unaddressed == organization.people.len() {
        report::unread("email-scope", unaddressed as u64);
    } else {
        report::ignored("no-address", unaddressed as u64);
    }

    let mut membership = Membership::default();
    for (team, users) in &organization.full_members {
        membership.add(workspace_audience(team), organization.members(users));
    }
    for (id, listings) in &organization.conversations {
        let readers = organization.readers(config, id, listings, identity.user_id.as_deref());
        membership.add_or_deny(audience(id), readers, "members-unlisted")?;
    }
    Ok(membership)
}

impl Organization {
    fn add_workspace(&mut self, config: &Config, team: &Team, id: &str) -> Result<()> {
        let users = list_users(config.base_url(), team)
            .map_err(|error| if has_code(&error, "missing_scope") { error.reason("email-scope") } else { error })?;
        let conversations = list_conversations(config, team)?;
        let active = self.active.entry(id.to_owned()).or_default();
        let full_members = self.full_members.entry(id.to_owned()).or_default();
        for raw in users {
            let user: Value = json::parse(&raw).unwrap_or_default();
            let Some(user_id) = string(&user["id"]).filter(|_| is_active_in(&user, id)) else { continue };
            let is_confirmed = matches!(user["is_email_confirmed"], Value::Null | Value::Bool(true));
            let address = string(&user["profile"]["email"]).filter(|_| is_confirmed);
            self.people.insert(user_id.to_owned(), address.map(str::to_owned));
            active.insert(user_id.to_owned());
            if !has_any(&user, &GUESTS) {
                full_members.insert(user_id.to_owned());
            }
        }
        for raw in conversations {
            let conversation: Value = json::parse(&raw).unwrap_or_default();
            let Some(channel) = string(&conversation["id"]).map(str::to_owned) else { continue };
            self.conversations.entry(channel).or_default().push((id.to_owned(), conversation));
        }
        Ok(())
    }

    fn readers(
        &self,
        config: &Config,
        id: &str,
        listings: &[(String, Value)],
        me: Option<&str>,
    ) -> Result<Vec<Member>> {
        if let Some((_, chat)) = listings.iter().find(|(_, conversation)| conversation["is_im"] == true) {
            return Ok(self.members(string(&chat["user"]).into_iter().chain(me)));
        }
        let is_public = listings.iter().all(|(_, conversation)| is_public(conversation));
        let open_to = listings.iter().filter(|(team, conversation)| is_public && belongs_to(conversation, team));
        let teams: BTreeSet<&String> = open_to.map(|(team, _)| team).collect();
        let mut readers: Vec<Member> = teams.iter().map(|team| Member::Audience(workspace_audience(team))).collect();
        let is_admitted = |user: &String| teams.iter().any(|team| self.full_members[*team].contains(user));
        // Without guests, a public channel's own list would add nobody.
        if !self.people.keys().all(is_admitted) {
            let request = client::method(config.base_url(), "conversations.members");
            let request = request.query("channel", id).query("limit", 999);
            let joined = all_pages(&request, call(&request)?, |answer| answer.members)?;
            let joined = joined.iter().map(|raw| json::parse(raw)).collect::<Result<Vec<String>>>()?;
            // Someone who has left its workspaces, and not the organization, may still be in the list.
            let is_here = |user: &String| listings.iter().any(|(team, _)| self.active[team].contains(user));
            readers.extend(self.members(joined.iter().filter(|user| is_here(user) && !is_admitted(user))));
        }
        Ok(readers)
    }

    /// A channel's list also has bots, deactivated users and people of other organizations. They are left out.
    fn members(&self, users: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<Member> {
        let mut members = Vec::new();
        for (id, address) in users.into_iter().filter_map(|id| self.people.get_key_value(id.as_ref())) {
            members.push(Member::Account(id.clone()));
            members.extend(address.clone().map(Member::Address));
        }
        members
    }
}

fn workspace_audience(team: &str) -> String {
    format!("workspace:{team}")
}

/// On Enterprise Grid `team_id` names only one of a person's workspaces, and perhaps one that they have left.
fn is_active_in(user: &Value, team: &str) -> bool {
    let belongs = match &user["enterprise_user"]["teams"] {
        Value::Null => user["team_id"] == team,
        teams => list(teams).iter().any(|id| id == team),
    };
    belongs && user["id"] != "USLACKBOT" && !has_any(user, &OUTSIDERS)
}

fn is_public(conversation: &Value) -> bool {
    conversation["is_private"] == false && !has_any(conversation, &["is_group", "is_mpim"])
}

/// A channel of another workspace is open to this one's members only if it is shared with it.
fn belongs_to(conversation: &Value, team: &str) -> bool {
    let sharing = ["shared_team_ids", "internal_team_ids"].into_iter().flat_map(|key| list(&conversation[key]));
    string(&conversation["context_team_id"]).is_none_or(|home| home == team) || sharing.into_iter().any(|id| id == team)
}

/// A flag counts as set unless it is absent or `false`.
fn has_any(object: &Value, flags: &[&str]) -> bool {
    flags.iter().any(|flag| !matches!(object[flag], Value::Null | Value::Bool(false)))
}
