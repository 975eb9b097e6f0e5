//! A workspace that answers as Slack's documentation and recordings say.

use std::{
    cell::{RefCell, RefMut},
    collections::BTreeMap,
    rc::Rc,
};

use autorag_sdk::{
    Timestamp,
    http::Response,
    testing::{Host, Receipt},
};
use serde_json::{Value, json};

use crate::Slack;

pub const HOUR: i64 = 3600;
pub const DAY: i64 = 24 * HOUR;
/// Noon, UTC.
pub const NOW: i64 = 20_000 * DAY + 12 * HOUR;

pub type Query = BTreeMap<String, String>;
type Fault = Box<dyn FnMut(&str, &Query) -> Option<Response>>;

#[derive(Default)]
pub struct Workspace {
    pub channels: Vec<Value>,
    pub users: Vec<Value>,
    /// The ids of each channel's members.
    pub members: BTreeMap<String, Vec<Value>>,
    /// By channel and `ts`.
    pub messages: BTreeMap<(String, String), Value>,
    pub page_size: usize,
    /// Every other page is empty.
    pub stutters: bool,
    pub is_bot: bool,
    /// A free plan hides what is older.
    pub hidden_before: Option<String>,
    pub fault: Option<Fault>,
}

#[derive(Clone)]
pub struct Fake(Rc<RefCell<Workspace>>);

pub fn ts(ago: i64) -> String {
    format!("{}.204009", NOW - ago)
}

pub fn answer(body: Value) -> Response {
    Response::new(200, body.to_string())
}

pub fn refusal(code: &str) -> Response {
    answer(json!({"ok": false, "error": code}))
}

pub fn calls(receipt: &Receipt, method: &str) -> usize {
    receipt.requests.iter().filter(|request| request.url.contains(method)).count()
}

impl Fake {
    /// A workspace with `#general` (`C1`), Ava (`U1`) and Bo (`U2`).
    pub fn new() -> Self {
        Self(Rc::new(RefCell::new(Workspace {
            channels: vec![json!({"id": "C1", "name": "general", "is_member": true})],
            users: vec![json!({"id": "U1", "name": "ava", "real_name": "Ava Kim"}), json!({"id": "U2", "name": "bo"})],
            page_size: 999,
            ..Workspace::default()
        })))
    }

    pub fn get(&self) -> RefMut<'_, Workspace> {
        self.0.borrow_mut()
    }

    pub fn host(&self, config: Value) -> Host<Slack> {
        let (mut host, fake) = (Host::new(config), self.clone());
        host.set_now(Timestamp::from_seconds(NOW)).serve(move |request| {
            let url = url::Url::parse(&request.url).unwrap();
            if url.host_str() == Some("files.slack.com") {
                return Ok(fake.get().download(url.path()));
            }
            let method = url.path().strip_prefix("/api/").unwrap();
            assert!(include_str!("../../manifest.json").contains(&format!("\"{} /{method}\"", request.method)));
            Ok(fake.get().serve(method, &url.query_pairs().into_owned().collect()))
        });
        host
    }

    /// A host that has read the workspace.
    pub fn synced(&self) -> Host<Slack> {
        let mut host = self.host(json!({}));
        let receipt = host.refresh();
        assert!(receipt.complete(), "{receipt:?}");
        host
    }

    pub fn add(&self, channel: &str, ago: i64, mut message: Value) -> String {
        message["ts"] = ts(ago).into();
        self.get().messages.insert((channel.to_owned(), ts(ago)), message);
        ts(ago)
    }

    pub fn say(&self, ago: i64, text: &str) -> String {
        self.add("C1", ago, json!({"user": "U1", "text": text}))
    }

    pub fn reply(&self, root: &str, ago: i64, text: &str) -> String {
        self.add("C1", ago, json!({"user": "U1", "text": text, "thread_ts": root}))
    }

    pub fn set(&self, ts: &str, field: &str, value: &str) {
        self.get().messages.get_mut(&("C1".to_owned(), ts.to_owned())).unwrap()[field] = value.into();
    }

    pub fn delete(&self, ts: &str) {
        self.get().messages.remove(&("C1".to_owned(), ts.to_owned())).unwrap();
    }

    /// Answers in the workspace's place whenever `fault` does.
    pub fn fail(&self, fault: impl FnMut(&str, &Query) -> Option<Response> + 'static) {
        self.get().fault = Some(Box::new(fault));
    }

    pub fn recover(&self) {
        self.get().fault = None;
    }
}

impl Workspace {
    /// A file's content is its path.
    fn download(&mut self, path: &str) -> Response {
        let fault = self.fault.as_mut().and_then(|fault| fault(path, &Query::new()));
        fault.unwrap_or_else(|| Response::new(200, path))
    }

    fn serve(&mut self, method: &str, query: &Query) -> Response {
        if let Some(response) = self.fault.as_mut().and_then(|fault| fault(method, query)) {
            return response;
        }
        answer(match method {
            "auth.test" => {
                json!({
                    "ok": true, "url": "https://acme.slack.test/", "team_id": "T1", "user_id": "U1",
                    "bot_id": self.is_bot.then_some("B0"),
                })
            }
            "users.list" => self.page("members", self.users.clone(), query),
            "users.info" if query["user"] == "W9" => json!({"ok": true, "user": {"real_name": "Guest Nine"}}),
            "users.info" => return refusal("user_not_found"),
            "conversations.list" => {
                let is_asked = |channel: &&Value| query["types"].split(',').any(|name| name == type_of(channel));
                self.page("channels", self.channels.iter().filter(is_asked).cloned().collect(), query)
            }
            "conversations.members" => {
                self.page("members", self.members.get(&query["channel"]).cloned().unwrap_or_default(), query)
            }
            "conversations.history" => self.history(query),
            _ => {
                let mut thread = self.visible(&query["channel"]);
                thread.retain(|message| message["thread_ts"] == query["ts"] || message["ts"] == query["ts"]);
                if thread.first().is_none_or(|root| root["ts"] != query["ts"]) {
                    return refusal("thread_not_found");
                }
                let root = thread.remove(0);
                let mut page = self.page("messages", thread, query);
                page["messages"].as_array_mut().unwrap().insert(0, root);
                page
            }
        })
    }

    fn history(&self, query: &Query) -> Value {
        let mut messages = self.visible(&query["channel"]);
        let is_reply = |message: &Value| message["thread_ts"].is_string() && message["thread_ts"] != message["ts"];
        messages.retain(|message| !is_reply(message) || message["subtype"] == "thread_broadcast");
        messages.retain(|message| query.get("latest").is_none_or(|latest| message["ts"].as_str() < Some(latest)));
        assert!(!query.contains_key("oldest"), "with `oldest` the pages would run forward");
        messages.reverse();
        let mut page = self.page("messages", messages, query);
        if self.hidden_before.is_some() && page["has_more"] == false {
            page["is_limited"] = true.into();
        }
        page
    }

    /// A channel's messages, oldest first, with what Slack adds to roots.
    fn visible(&self, channel: &str) -> Vec<Value> {
        let all = self.messages.iter().filter(|((id, ts), _)| id == channel && Some(ts) >= self.hidden_before.as_ref());
        let mut messages: BTreeMap<&str, Value> = BTreeMap::new();
        for ((_, ts), message) in all {
            if let Some(root) = message["thread_ts"].as_str().and_then(|root| messages.get_mut(root)) {
                root["thread_ts"] = message["thread_ts"].clone();
                root["reply_count"] = (root["reply_count"].as_u64().unwrap_or(0) + 1).into();
                root["latest_reply"] = ts.as_str().into();
            }
            messages.insert(ts, message.clone());
        }
        messages.into_values().collect()
    }

    fn page(&self, key: &str, all: Vec<Value>, query: &Query) -> Value {
        let cursor = query.get("cursor").map(|cursor| cursor.strip_suffix("+=").expect("the cursor was not encoded"));
        let turn: usize = cursor.map_or(0, |turn| turn.parse().unwrap());
        let size = self.page_size.min(query["limit"].parse().unwrap());
        let position = |turn: usize| (if self.stutters { turn / 2 } else { turn } * size).min(all.len());
        let has_more = position(turn + 1) < all.len();
        let next = if has_more { format!("{}+=", turn + 1) } else { String::new() };
        json!({
            "ok": true, key: all[position(turn)..position(turn + 1)], "has_more": has_more,
            "response_metadata": {"next_cursor": next}, "warning": "superfluous_charset", "new_in_2027": {"a": [1]},
        })
    }
}

fn type_of(channel: &Value) -> &'static str {
    let flags = [("is_im", "im"), ("is_mpim", "mpim"), ("is_private", "private_channel")];
    flags.into_iter().find(|(flag, _)| channel[flag] == true).map_or("public_channel", |(_, name)| name)
}
