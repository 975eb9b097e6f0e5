//! One entry of a chat's `messages`.

use std::{collections::BTreeMap, rc::Rc};

use autorag_chat::Message;
use autorag_export::{SkipCounts, instant};
use autorag_sdk::Timestamp;
use jiff::tz::TimeZone;
use serde_json::Value;

use crate::{text, value::integer};

/// The export takes this from the ids of the messages that a group had before it became a supergroup.
const MIGRATED_ID_SHIFT: i64 = 1_000_000_000;

/// Time zones differ by multiples of this many seconds.
const QUARTER_HOUR: i64 = 15 * 60;

/// For how many of a forum's latest messages the topic is remembered, so that memory does not grow with the chat.
const REMEMBERED_REPLIES: usize = 200_000;

/// The id under which a message with words is stored, which is the same in every format and time zone.
pub fn stored_id(entry: &Value) -> Option<String> {
    Reader::new(&TimeZone::UTC).read(entry).map(|message| message.id)
}

/// Reads the messages of one chat, in order.
pub struct Reader<'a> {
    zone: &'a TimeZone,
    /// A forum's topics, by the id of the notice that created each.
    topics: BTreeMap<i64, Rc<str>>,
    /// A message does not name its topic. It replies to the topic's notice, or to another message in the topic.
    topic_by_message: BTreeMap<i64, Rc<str>>,
    pub tally: SkipCounts,
}

impl<'a> Reader<'a> {
    pub fn new(zone: &'a TimeZone) -> Self {
        Self { zone, topics: BTreeMap::new(), topic_by_message: BTreeMap::new(), tally: SkipCounts::default() }
    }

    /// The message, unless it is only counted.
    pub fn read(&mut self, entry: &Value) -> Option<Message> {
        let Some(id) = integer(&entry["id"]) else {
            self.tally.malformed += 1;
            return None;
        };
        if entry["type"] == "service" {
            if entry["action"] == "topic_created" {
                self.topics.insert(id, entry["title"].as_str().unwrap_or_default().into());
            }
            self.tally.notices += 1;
            return None;
        }
        let topic = self.topic_of(id, entry);
        let text = text::render(entry, topic.as_deref());
        if text.is_empty() {
            self.tally.wordless += 1;
            return None;
        }
        let Some(time) = self.time(entry, "date") else {
            self.tally.undated += 1;
            return None;
        };
        // Until 2020 a message that was never edited has an edit in 1970.
        let edited = self.time(entry, "edited").filter(|edited| *edited >= time);
        // A channel's post is from the channel, and may be signed.
        let author = entry["author"].as_str().or(entry["from"].as_str()).unwrap_or_default();
        let sequence = u32::try_from(id.saturating_add(MIGRATED_ID_SHIFT)).unwrap_or_default();
        // Outside channels each account numbers messages by itself, so two accounts' exports may repeat a number.
        let id = format!("{id}.{}", (time.millis() / 1000).rem_euclid(QUARTER_HOUR));
        Some(Message::new(id, time, author, text).edited(edited).sequence(sequence))
    }

    fn topic_of(&mut self, id: i64, entry: &Value) -> Option<Rc<str>> {
        let answered = integer(&entry["reply_to_message_id"]).filter(|_| entry["reply_to_peer_id"].is_null())?;
        let topic = Rc::clone(self.topics.get(&answered).or(self.topic_by_message.get(&answered))?);
        self.topic_by_message.insert(id, Rc::clone(&topic));
        if self.topic_by_message.len() > REMEMBERED_REPLIES {
            self.topic_by_message.pop_first();
        }
        Some(topic)
    }

    /// Before June 2022 an export has only the time on the exporting computer's clock.
    fn time(&self, entry: &Value, key: &str) -> Option<Timestamp> {
        match integer(&entry[format!("{key}_unixtime")]) {
            Some(seconds) => jiff::Timestamp::from_second(seconds).ok().map(|_| Timestamp::from_seconds(seconds)),
            None => Some(instant(self.zone, entry[key].as_str()?.parse().ok()?)),
        }
    }
}
