//! A Discord server that behaves as the API's documentation says. It depends on nothing but `serde_json` and `jiff`,
//! so that the end-to-end tests can serve it too, and hold it to Discord's OpenAPI spec.

use std::collections::BTreeMap;

use serde_json::{Value, json};

pub const GUILD: u64 = 900;
pub const ROLE: u64 = 901;
pub const TAG: u64 = 902;
pub const HOUR: i64 = 3600;
pub const DAY: i64 = 24 * HOUR;

/// 2026-03-02T00:00:00Z.
const START_SECONDS: i64 = 1_772_409_600;
const EPOCH_SECONDS: i64 = 1_420_070_400;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Access {
    #[default]
    Full,
    /// Without Read Message History.
    NoHistory,
    /// Without View Channel.
    Denied,
    /// Denied, and in no list.
    Hidden,
}

#[derive(Default)]
pub struct Channel {
    pub name: String,
    pub kind: u64,
    pub access: Access,
    pub messages: BTreeMap<u64, Value>,
    pub last_message: Option<u64>,
    pub parent: Option<u64>,
    pub archived: Option<i64>,
    pub joined: bool,
    pub tagged: bool,
}

#[derive(Default)]
pub struct Fake {
    pub channels: BTreeMap<u64, Channel>,
    pub lacks_intent: bool,
    pub manages_threads: bool,
    /// Makes the pages of archived threads shorter than was asked.
    pub threads_per_page: Option<usize>,
    pub clock: i64,
}

pub type Answer = (u16, Value);

impl Fake {
    pub fn channel(&mut self, name: &str, kind: u64) -> u64 {
        let id = self.next_id();
        self.channels.insert(id, Channel { name: name.into(), kind, ..Channel::default() });
        id
    }

    pub fn thread(&mut self, parent: u64, name: &str, kind: u64) -> u64 {
        let id = self.channel(name, kind);
        (self.get(id).parent, self.get(id).joined) = (Some(parent), true);
        id
    }

    /// A thread that has the id of the message it starts from, and a pointer to that as its first message.
    pub fn thread_from(&mut self, parent: u64, message: u64, name: &str) -> u64 {
        self.channels
            .insert(message, Channel { name: name.into(), kind: 11, parent: Some(parent), ..Channel::default() });
        let first = self.get(parent).messages[&message].clone();
        self.post(message, json!({"type": 21, "referenced_message": first}));
        message
    }

    pub fn get(&mut self, id: u64) -> &mut Channel {
        self.channels.get_mut(&id).unwrap()
    }

    pub fn archive(&mut self, thread: u64) {
        self.clock += 1;
        self.get(thread).archived = Some(self.clock);
    }

    pub fn say(&mut self, channel: u64, text: &str) -> u64 {
        self.post(channel, json!({"content": text}))
    }

    /// Adds a message with these fields in place of the usual ones.
    pub fn post(&mut self, channel: u64, fields: Value) -> u64 {
        let id = self.next_id();
        let message = json!({
            "id": id.to_string(), "channel_id": channel.to_string(), "type": 0, "content": "", "author": user(1, "ana", None),
            "timestamp": time(self.clock), "edited_timestamp": null, "mentions": [], "mention_roles": [], "attachments": [],
            "embeds": [], "components": [], "flags": 0, "pinned": false, "mention_everyone": false, "tts": false,
        });
        self.get(channel).messages.insert(id, merged(message, fields));
        self.get(channel).last_message = Some(id);
        id
    }

    pub fn edit(&mut self, channel: u64, message: u64, text: &str) {
        self.clock += 1;
        let edit = json!({"content": text, "edited_timestamp": time(self.clock)});
        self.get(channel).messages.entry(message).and_modify(|message| *message = merged(message.take(), edit));
    }

    pub fn delete(&mut self, channel: u64, message: u64) {
        self.get(channel).messages.remove(&message);
    }

    /// Answers a GET of a path and query below the API's base.
    pub fn answer(&self, target: &str) -> Answer {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let query: BTreeMap<&str, &str> = query.split('&').filter_map(|pair| pair.split_once('=')).collect();
        let limit = query.get("limit").map_or(50, |limit| limit.parse().unwrap());
        if !(1..=100).contains(&limit) {
            return refusal(400, 50035);
        }
        match path.trim_matches('/').split('/').collect::<Vec<_>>()[..] {
            ["applications", "@me"] => (200, self.application()),
            ["guilds", guild, ..] if guild != GUILD.to_string() => refusal(404, 10004),
            ["guilds", _, "roles"] => (200, json!([role()])),
            ["guilds", _, "channels"] => (200, self.listed(|channel| channel.parent.is_none()).into()),
            ["guilds", _, "threads", "active"] => {
                threads(self.listed(|it| it.parent.is_some() && it.archived.is_none()), false)
            }
            ["channels", id, ref rest @ ..] => self.answer_channel(id.parse().unwrap(), rest, &query, limit),
            _ => refusal(404, 0),
        }
    }

    fn answer_channel(&self, id: u64, path: &[&str], query: &BTreeMap<&str, &str>, limit: usize) -> Answer {
        let Some(channel) = self.channels.get(&id) else { return refusal(404, 10003) };
        match (channel.access, path) {
            (Access::Denied | Access::Hidden, _) => refusal(403, 50001),
            (_, []) => (200, describe(id, channel)),
            (_, ["messages"]) if matches!(channel.kind, 4 | 15 | 16) => refusal(400, 50024),
            (Access::NoHistory, ["messages"]) => (200, json!([])),
            (Access::NoHistory, _) => refusal(403, 50001),
            (_, ["messages"]) => {
                let after: u64 = query["after"].parse().unwrap();
                let oldest: Vec<&Value> = channel.messages.range(after + 1..).take(limit).map(|(_, it)| it).collect();
                (200, oldest.into_iter().rev().map(|message| self.shown(message)).collect())
            }
            (_, ["messages", message]) => {
                channel.messages.get(&message.parse().unwrap()).map_or(refusal(404, 10008), |it| (200, self.shown(it)))
            }
            (_, [.., "archived", "private"]) if channel.kind != 0 => refusal(400, 50024),
            (_, ["threads", "archived", "private"]) if !self.manages_threads => refusal(403, 50013),
            _ if matches!(channel.kind, 2 | 13) => refusal(400, 50024),
            (_, [first, .., "archived", list]) => {
                self.archived(id, *list == "private", *first == "users", query, limit)
            }
            _ => refusal(404, 0),
        }
    }

    fn archived(&self, parent: u64, private: bool, joined: bool, query: &BTreeMap<&str, &str>, limit: usize) -> Answer {
        let mut list = self.listed(|it| {
            it.parent == Some(parent) && it.archived.is_some() && (it.kind == 12) == private && (it.joined || !joined)
        });
        let key = |thread: &Value| {
            let key = if joined { &thread["id"] } else { &thread["thread_metadata"]["archive_timestamp"] };
            key.as_str().unwrap().to_owned()
        };
        if let Some(before) = query.get("before") {
            if before.contains('+') || before.contains('T') == joined {
                return refusal(400, 50035);
            }
            list.retain(|thread| key(thread) < before.replace("%3A", ":").replace("%2B", "+"));
        }
        list.sort_by_key(|thread| std::cmp::Reverse(key(thread)));
        let limit = self.threads_per_page.unwrap_or(limit);
        let has_more = list.len() > limit;
        list.truncate(limit);
        threads(list, has_more)
    }

    fn listed(&self, wanted: impl Fn(&Channel) -> bool) -> Vec<Value> {
        let listed = self.channels.iter().filter(|(_, channel)| channel.access != Access::Hidden && wanted(channel));
        listed.map(|(id, channel)| describe(*id, channel)).collect()
    }

    fn shown(&self, message: &Value) -> Value {
        let withheld = json!({"content": "", "embeds": [], "attachments": [], "components": []});
        merged(message.clone(), if self.lacks_intent { withheld } else { json!({}) })
    }

    fn application(&self) -> Value {
        let flags = if self.lacks_intent { 0 } else { 1 << 19 };
        json!({
            "id": "903", "name": "search", "icon": null, "description": "", "type": null, "verify_key": "", "flags": flags,
            "flags_new": flags.to_string(), "redirect_uris": [], "interactions_endpoint_url": null, "team": null,
            "role_connections_verification_url": null, "owner": user(1, "ana", None), "approximate_guild_count": 1,
            "approximate_user_install_count": 0, "approximate_user_authorization_count": 0,
            "explicit_content_filter": 0, "eligible_oauth2_scopes": [],
        })
    }

    fn next_id(&mut self) -> u64 {
        self.clock += 1;
        ((START_SECONDS + self.clock - EPOCH_SECONDS) as u64 * 1000) << 22
    }
}

pub fn refusal(status: u16, code: u64) -> Answer {
    (status, json!({"code": code, "message": "refused"}))
}

pub fn user(id: u64, username: &str, global_name: Option<&str>) -> Value {
    json!({
        "id": id.to_string(), "username": username, "global_name": global_name, "avatar": null, "discriminator": "0",
        "public_flags": 0, "flags": 0, "primary_guild": null,
    })
}

pub fn merged(mut object: Value, fields: Value) -> Value {
    object.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    object
}

fn role() -> Value {
    json!({
        "id": ROLE.to_string(), "name": "maintainers", "permissions": "0", "position": 1, "color": 0, "hoist": false,
        "colors": {"primary_color": 0, "secondary_color": null, "tertiary_color": null}, "managed": false,
        "mentionable": true, "icon": null, "unicode_emoji": null, "flags": 0,
    })
}

fn describe(id: u64, channel: &Channel) -> Value {
    let common = json!({
        "id": id.to_string(), "type": channel.kind, "name": channel.name, "guild_id": GUILD.to_string(), "flags": 0,
        "last_message_id": channel.last_message.map(|id| id.to_string()), "application_id": null,
    });
    let tag =
        json!({"id": TAG.to_string(), "name": "solved", "moderated": false, "emoji_id": null, "emoji_name": null});
    let Some(parent) = channel.parent else { return merged(common, json!({"position": 0, "available_tags": [tag]})) };
    let thread = json!({
        "parent_id": parent.to_string(), "owner_id": "1", "member_count": 1, "message_count": channel.messages.len(),
        "total_message_sent": channel.messages.len(), "applied_tags": Vec::from_iter(channel.tagged.then(|| TAG.to_string())),
        "thread_metadata": {
            "archived": channel.archived.is_some(), "archive_timestamp": time(channel.archived.unwrap_or(0)),
            "auto_archive_duration": 1440, "locked": false,
        },
    });
    merged(common, thread)
}

fn threads(threads: Vec<Value>, has_more: bool) -> Answer {
    (200, json!({"threads": threads, "members": [], "has_more": has_more}))
}

fn time(clock: i64) -> String {
    jiff::Timestamp::from_second(START_SECONDS + clock).unwrap().to_string().replace('Z', ".000000+00:00")
}
