//! The state of the chat connectors.
//!
//! In format 1 it had every exported message by day, out of a purge's reach, and a purged message came back whenever its
//! conversation got another id. Now each document's messages are its content, and the days have only ids and times.

use std::collections::{BTreeMap, HashMap};

use autorag_model::time::Timestamp;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::conversion::{Conversion, OldState};
use crate::{
    ledger::{PLANNING, Position},
    writer::upgrade::message::{Message, Remainder},
};

const MINUTE: i64 = 60_000;
const DAY: i64 = 24 * 60 * MINUTE;

/// How format 1 cut conversations: after so many messages, such a silence ends one.
const ENDINGS: [(usize, i64); 3] = [(1, 60 * MINUTE), (30, 5 * MINUTE), (100, 0)];

/// A channel whose messages came from exports.
struct Channel<'a> {
    state: &'a OldState<'a>,
    /// What the ids of its documents start with.
    id: &'a str,
    /// In order.
    messages: Vec<Message>,
}

/// By message id, the purged document that had it and its time.
type Purged = HashMap<String, (String, i64)>;

pub(super) fn convert(skill: &str, states: &[OldState<'_>], is_purged: &dyn Fn(&str) -> bool) -> Conversion {
    let mut conversion = Conversion::default();
    let plan = states.iter().find(|state| state.number == PLANNING);
    let roster: Value = plan.and_then(|plan| plan.get("roster")).unwrap_or_default();
    let mut channels = Vec::new();
    for state in states {
        // Caches with the names of threads, and the start of long threads. The next refresh reads those again.
        conversion.remove(state, &["export-head", "thread-messages/"]);
        let Some(position) = state.position else { continue };
        let (id, is_export) = match skill {
            "slack" => (position.id.as_str(), roster[&position.id]["exported"].is_string()),
            "discord" => {
                let is_api = position.cursor.as_ref().is_some_and(|cursor| cursor.starts_with('{'));
                conversion.remove(state, &["file/"]);
                (position.id.trim_end_matches("-private"), !is_api && state.keys("chat/day/").next().is_some())
            }
            _ => match position.id.strip_prefix("export/") {
                Some(room) => (room, true),
                None => continue,
            },
        };
        conversion.set(state.number, "chat/summary", &json!({"source": if is_export { "export" } else { "api" }}));
        conversion.set(state.number, "chat/origins", &json!(["unknown"]));
        conversion.remove(state, &["chat/day/", "chat/thread/", "files"]);
        if let Some(mut progress) = state.get::<Value>("progress") {
            // A pass of Slack's that was cut off held the messages of a day. It reads them again, up to a time in microseconds.
            if let Some(Value::Object(pass)) = progress.get_mut("unfinished") {
                let delivered_from = pass.get("delivered_from").and_then(Value::as_u64);
                pass.insert("oldest".to_owned(), json!(delivered_from.map(|millis| millis.saturating_mul(1000))));
                pass.remove("held");
            }
            conversion.set(state.number, "progress", &progress);
        }
        // A reconcile records which messages the API's documents have.
        let reconciled_at = position.reconciled_at.and(Timestamp::from_millis(0));
        conversion.set_position(state.number, Position { reconciled_at, ..position.clone() });

        let days = state.keys("chat/day/").filter_map(|key| state.get::<Vec<Message>>(key));
        let mut messages: Vec<Message> = days.flatten().collect();
        messages.sort_by(|left, right| left.order().cmp(&right.order()));
        channels.push(Channel { state, id, messages });
    }

    // KakaoTalk's rooms `가족 4` and `가족 5` were one group, so what one has purged goes in both.
    let group = |channel: &Channel<'_>| match channel.id.rsplit_once(' ') {
        Some((name, count)) if count.parse::<u16>().is_ok() => format!("{name} "),
        _ => channel.state.number.to_string(),
    };
    let mut purged: HashMap<String, Purged> = HashMap::new();
    for channel in &channels {
        purged.entry(group(channel)).or_default().extend(channel.find_purged(is_purged));
    }
    for channel in &channels {
        channel.convert(&purged[&group(channel)], is_purged, &mut conversion);
    }
    if skill == "kakao" {
        let rooms: Map<String, Value> =
            channels.iter().map(|room| (room.id.to_owned(), room.as_kakao_room())).collect();
        conversion.set(PLANNING, "export-rooms", &rooms.into());
    }
    conversion
}

impl Channel<'_> {
    /// A purged conversation is known by its first message, and runs as far as one that starts there would.
    fn find_purged(&self, is_purged: &dyn Fn(&str) -> bool) -> Purged {
        let mut purged = Purged::new();
        let mut open: Option<(String, usize, i64)> = None;
        for message in &self.messages {
            let id = self.conversation_id(message);
            let goes_on = open.as_ref().is_some_and(|(_, length, last)| !ends(*length, *last, message.time));
            if is_purged(&id) {
                open = Some((id, 0, message.time));
            } else if !(goes_on && message.is_loose()) {
                let thread = message.thread.as_ref().map(|thread| self.thread_id(thread)).filter(|id| is_purged(id));
                purged.extend(thread.map(|thread| (message.id.clone(), (thread, message.time))));
                continue;
            }
            if let Some((id, length, last)) = &mut open {
                purged.insert(message.id.clone(), (id.clone(), message.time));
                *length += 1;
                *last = message.time;
            }
        }
        purged
    }

    fn convert(&self, purged: &Purged, is_purged: &dyn Fn(&str) -> bool, conversion: &mut Conversion) {
        let number = self.state.number;
        let mut days: BTreeMap<i64, Day<'_>> = BTreeMap::new();
        let mut documents: BTreeMap<String, Vec<&Message>> = BTreeMap::new();
        let mut open: Option<(String, usize, i64)> = None;
        for message in &self.messages {
            if let Some(thread) = &message.thread {
                documents.entry(self.thread_id(thread)).or_default().push(message);
            } else if message.is_loose() {
                let earlier = open.take().filter(|(_, length, last)| !ends(*length, *last, message.time));
                let (id, length, _) = earlier.unwrap_or_else(|| (self.conversation_id(message), 0, 0));
                documents.entry(id.clone()).or_default().push(message);
                open = Some((id, length + 1, message.time));
            } else {
                days.entry(day_start(message.time)).or_default().blanks.push(message.blank());
            }
        }
        for (id, (document, time)) in purged {
            days.entry(day_start(*time)).or_default().documents.entry(document).or_default().push((id, *time));
        }

        for (document, messages) in &documents {
            let thread = messages[0].thread.as_ref();
            if let Some(thread) = thread {
                conversion.set(number, &format!("chat/threads/{thread}"), &json!(1));
            }
            if is_purged(document) {
                continue;
            }
            let mut kept = Vec::new();
            // A purged root still dates its thread.
            for message in messages.iter().filter(|it| thread.is_some() || !purged.contains_key(&it.id)) {
                let stubs = days.entry(day_start(message.time)).or_default().documents.entry(document).or_default();
                stubs.push((&message.id, message.time));
                kept.push(if purged.contains_key(&message.id) { message.blank() } else { (*message).clone() });
            }
            let old_thread = thread.and_then(|thread| self.state.get::<Value>(&format!("chat/thread/{thread}")));
            if !kept.is_empty() {
                let subject = old_thread.unwrap_or_default()["subject"].clone();
                conversion.set_content(number, document, &json!({"messages": kept, "subject": subject}));
            }
            if messages.iter().any(|message| purged.contains_key(&message.id)) {
                let has_lost_opening = purged.contains_key(&messages[0].id);
                kept.retain(Message::has_text);
                conversion.remainders.insert(document.clone(), Remainder { messages: kept, has_lost_opening });
            }
        }
        for (start, day) in days {
            conversion.set(number, &format!("chat/ids/{start}"), &json!(day));
        }
    }

    /// What that connector knows a room by: each local day's first minutes and hashes, with which its ids start.
    fn as_kakao_room(&self) -> Value {
        let mut openings: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for (date, mark) in self.messages.iter().filter_map(|message| message.id.get(..8).zip(message.id.get(8..17))) {
            let marks = openings.entry(date).or_default();
            if marks.len() < 8 {
                marks.push(mark);
            }
        }
        json!({"name": self.id, "names": [self.id], "openings": openings})
    }

    fn conversation_id(&self, first: &Message) -> String {
        format!("{}-{}", self.id, first.id)
    }

    fn thread_id(&self, thread: &str) -> String {
        format!("{}-thread-{thread}", self.id)
    }
}

#[derive(Default, Serialize)]
struct Day<'a> {
    documents: BTreeMap<&'a str, Vec<(&'a str, i64)>>,
    blanks: Vec<Message>,
}

fn day_start(time: i64) -> i64 {
    time.saturating_sub(time.rem_euclid(DAY))
}

fn ends(length: usize, last: i64, next: i64) -> bool {
    let silence = next.saturating_sub(last);
    day_start(last) != day_start(next) || ENDINGS.iter().any(|&(messages, wait)| length >= messages && silence >= wait)
}
