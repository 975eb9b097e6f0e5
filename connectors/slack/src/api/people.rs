//! The names of people: the workspace's list, and those of guests from other workspaces, who are not in it.

use std::collections::BTreeMap;

use autorag_sdk::{Error, ErrorKind, Result, Timestamp, report, state};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    DAY_MILLIS,
    client::{self, List, all_pages, call, has_code},
};
use crate::{
    json,
    names::{Directory, Names, PublishedNames, user_name},
};

/// The id of a workspace, which only the token of a whole Enterprise Grid organization has to name.
pub type Team = Option<String>;

const LIST_KEY: &str = "users";
const GUESTS_KEY: &str = "guests";
const PAGE_SIZE: usize = 500;

/// What all partitions share.
#[derive(Serialize, Deserialize)]
pub struct Workspace {
    /// Where permalinks start.
    pub url: Option<String>,
    /// Only the plan has it.
    #[serde(skip)]
    pub directory: Directory,
    can_look_up: bool,
}

impl Workspace {
    /// Lists the people. A list of more than one page is read once a day, since Slack allows few such requests.
    pub fn read(base_url: &str, teams: &[Team]) -> Result<Self> {
        let remembered: Option<(Timestamp, Directory)> = state::get(LIST_KEY)?;
        let remembered = match remembered {
            Some((read_at, directory)) if directory.users.len() > PAGE_SIZE && is_fresh(read_at) => {
                return Ok(Self { url: None, directory, can_look_up: true });
            }
            remembered => remembered.map(|(_, directory)| directory),
        };
        match list_names(base_url, teams) {
            Ok(directory) => {
                state::set(LIST_KEY, &(Timestamp::now(), &directory))?;
                return Ok(Self { url: None, directory, can_look_up: true });
            }
            Err(error) if has_code(&error, "missing_scope") => report::ignored("users-scope", 1),
            // Postpone a first sync rather than index it without names.
            Err(error) if error.kind == ErrorKind::Auth || (error.stops_the_sync() && remembered.is_none()) => {
                return Err(error);
            }
            Err(error) => report::failed("users.list", &error.reason("user-names")),
        }
        Ok(Self { url: None, directory: remembered.unwrap_or_default(), can_look_up: false })
    }
}

fn list_names(base_url: &str, teams: &[Team]) -> Result<Directory> {
    let mut directory = Directory::default();
    for team in teams {
        for raw in list_users(base_url, team)? {
            directory.add_user(&json::parse(&raw).unwrap_or_default());
        }
    }
    Ok(directory)
}

pub fn list_users(base_url: &str, team: &Team) -> Result<List> {
    let request = client::method(base_url, "users.list").query("limit", PAGE_SIZE).query_if("team_id", team.as_ref());
    all_pages(&request, call(&request)?, |answer| answer.members)
}

fn is_fresh(read_at: Timestamp) -> bool {
    (0..DAY_MILLIS).contains(&(Timestamp::now().millis() - read_at.millis()))
}

/// Resolves ids for one channel's sync.
pub struct People<'a> {
    base_url: &'a str,
    pub workspace: Workspace,
    names: PublishedNames,
    /// The result of `users.info` for an id, and its time. A name is cached until the user list has one, and a missing
    /// name for a day.
    guests: BTreeMap<String, (Timestamp, Option<String>)>,
}

impl<'a> People<'a> {
    pub fn new(base_url: &'a str, workspace: Workspace) -> Result<Self> {
        Ok(Self {
            base_url,
            workspace,
            names: PublishedNames::default(),
            guests: state::get(GUESTS_KEY)?.unwrap_or_default(),
        })
    }

    pub fn save(&self) -> Result<()> {
        if self.guests.is_empty() { Ok(()) } else { state::set(GUESTS_KEY, &self.guests) }
    }

    fn look_up(&self, id: &str) -> Result<Option<String>, Error> {
        match call(&client::method(self.base_url, "users.info").query("user", id)) {
            Err(error) if has_code(&error, "user_not_found") || has_code(&error, "user_not_visible") => Ok(None),
            answer => {
                let user: Value = answer?.user.map(|raw| json::parse(&raw)).transpose()?.unwrap_or_default();
                Ok(user_name(&user).map(str::to_owned))
            }
        }
    }
}

impl Names for People<'_> {
    fn user(&mut self, id: &str) -> Option<String> {
        if let Some(name) = self.names.user(id) {
            return Some(name);
        }
        let is_settled = self.guests.get(id).is_some_and(|(asked_at, name)| name.is_some() || is_fresh(*asked_at));
        if !is_settled && self.workspace.can_look_up && id.starts_with(['U', 'W']) {
            match self.look_up(id) {
                Ok(name) => drop(self.guests.insert(id.to_owned(), (Timestamp::now(), name))),
                Err(error) => {
                    report::failed(id, &error.reason("user-names"));
                    self.workspace.can_look_up = false;
                }
            }
        }
        self.guests.get(id)?.1.clone()
    }

    fn channel(&self, id: &str) -> Option<String> {
        self.names.channel(id)
    }
}
