//! The names behind the ids of people and channels.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::string;

/// Resolves the ids in a message.
pub trait Names {
    fn user(&mut self, id: &str) -> Option<String>;
    fn channel(&self, id: &str) -> Option<String>;
}

/// What every channel's sync needs to know of the workspace.
#[derive(Default, Serialize, Deserialize)]
pub struct Directory {
    /// Where permalinks start.
    pub url: Option<String>,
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
}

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
