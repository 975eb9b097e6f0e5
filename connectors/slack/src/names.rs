//! The names behind the ids of people and channels.

use std::collections::BTreeMap;

use autorag_sdk::{Result, state};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::string;

const USER_PREFIX: &str = "names/user/";
const CHANNEL_PREFIX: &str = "names/channel/";

/// Resolves the ids in a message.
pub trait Names {
    fn user(&mut self, id: &str) -> Option<String>;
    fn channel(&self, id: &str) -> Option<String>;
}

/// The names that the plan has found.
#[derive(Default, Serialize, Deserialize)]
pub struct Directory {
    /// People and bots.
    pub users: BTreeMap<String, String>,
    /// Public channels only: the name of a private one is not for every reader of a message that mentions it.
    pub channels: BTreeMap<String, String>,
}

impl Directory {
    /// Adds an element of `users.list` or `users.json`.
    pub fn add_user(&mut self, user: &Value) {
        let Some(name) = user_name(user) else { return };
        // On Enterprise Grid, messages may name a person by the organization's id.
        for id in
            [&user["id"], &user["enterprise_user"]["id"], &user["profile"]["bot_id"]].into_iter().filter_map(string)
        {
            self.users.insert(id.to_owned(), name.to_owned());
        }
    }

    /// Saves each name under a key of its own, so that a channel's sync reads only those that its messages need.
    pub fn publish(&self) -> Result<()> {
        for (prefix, names) in [(USER_PREFIX, &self.users), (CHANNEL_PREFIX, &self.channels)] {
            let outdated = state::keys(prefix).into_iter().filter(|key| !names.contains_key(&key[prefix.len()..]));
            outdated.for_each(|key| state::remove(&key));
            names.iter().try_for_each(|(id, name)| state::set(&format!("{prefix}{id}"), name))?;
        }
        Ok(())
    }
}

/// Looks up the names that the plan has [published](Directory::publish).
#[derive(Default)]
pub struct PublishedNames {
    /// The authors of a channel come again and again.
    users: BTreeMap<String, Option<String>>,
}

impl Names for PublishedNames {
    fn user(&mut self, id: &str) -> Option<String> {
        self.users.entry(id.to_owned()).or_insert_with(|| look_up(USER_PREFIX, id)).clone()
    }

    fn channel(&self, id: &str) -> Option<String> {
        look_up(CHANNEL_PREFIX, id)
    }
}

fn look_up(prefix: &str, id: &str) -> Option<String> {
    state::of_plan(&format!("{prefix}{id}")).ok().flatten()
}

#[cfg(test)]
impl Names for Directory {
    fn user(&mut self, id: &str) -> Option<String> {
        self.users.get(id).cloned()
    }

    fn channel(&self, id: &str) -> Option<String> {
        self.channels.get(id).cloned()
    }
}

/// The fullest name of a user object, or of the `user_profile` or `bot_profile` in a message.
pub fn user_name(user: &Value) -> Option<&str> {
    let profile = &user["profile"];
    [&profile["real_name"], &user["real_name"], &profile["display_name"], &user["display_name"], &user["name"]]
        .into_iter()
        .find_map(string)
}
