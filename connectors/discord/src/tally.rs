//! Reads messages one at a time, and counts those that are not indexed.

use std::fmt::Write;

use autorag_sdk::{SyncRun, Timestamp, report};
use serde::{Deserialize, Serialize};

use crate::{
    markup::Names,
    message::{Kind, Message},
    render,
    snowflake::Snowflake,
};

/// Its source was deleted, its embeds are hidden, or a bot has yet to answer.
const FLAGS_OF_EMPTY_MESSAGES: u64 = 1 << 2 | 1 << 3 | 1 << 7;

/// A message of any kind, with its text if it is to be indexed.
pub struct Read {
    pub id: Snowflake,
    pub time: Timestamp,
    pub message: Option<autorag_chat::Message>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Tally {
    pub with_text: u64,
    /// Written messages with nothing in them. Discord lets nobody send one, so its content was probably withheld.
    pub blank: u64,
    pub wordless: u64,
    pub notices: u64,
    pub unreadable: u64,
}

impl Tally {
    /// Reads one message, which the log calls `label`. The answer is `None` if it cannot be read.
    pub fn read(&mut self, run: &SyncRun, label: &str, json: &str, names: &Names) -> Option<Read> {
        let read = run.guard(label, || {
            let message = serde_json::from_str(json).or_else(|_| serde_json::from_str(&mend_surrogates(json)));
            self.sort(message.map_err(|error| error.to_string())?, names)
        });
        read?
            .inspect_err(|error| report::log(format_args!("{label}: {error}")))
            .inspect_err(|_| self.unreadable += 1)
            .ok()
    }

    /// Whether so many messages are blank that the Message Content intent must be off. Even then a few have text:
    /// the bot's own, and those that mention it.
    pub fn looks_withheld(&self) -> bool {
        self.blank >= 3 && self.blank > self.with_text
    }

    /// Counts what was left out on purpose.
    pub fn report_ignored(&self) {
        report::ignored("notice", self.notices);
        report::ignored("no-text", self.wordless + if self.looks_withheld() { 0 } else { self.blank });
    }

    fn sort(&mut self, message: Message, names: &Names) -> Result<Read, String> {
        let id = message.id.ok_or("it has no id")?;
        let time = message.timestamp.as_deref().and_then(Timestamp::parse).unwrap_or(id.time());
        let left_out = Ok(Read { id, time, message: None });
        match message.kind {
            Kind::ThreadStarter => {
                return message
                    .referenced_message
                    .map_or(left_out, |first| self.sort(*first, names))
                    .map(|first| Read { id, ..first });
            }
            Kind::Notice => {
                self.notices += 1;
                return left_out;
            }
            Kind::Written | Kind::Unknown => {}
        }
        let text = render::text(&message, names);
        if text.is_empty() {
            *if is_blank(&message) { &mut self.blank } else { &mut self.wordless } += 1;
            return left_out;
        }
        self.with_text += 1;
        let edited = message.edited_timestamp.as_deref().and_then(Timestamp::parse);
        let indexed = autorag_chat::Message::new(id.to_string(), time, message.author.display_name(), text);
        Ok(Read { id, time, message: Some(indexed.edited(edited)) })
    }
}

fn is_blank(message: &Message) -> bool {
    message.kind == Kind::Written
        && message.flags & FLAGS_OF_EMPTY_MESSAGES == 0
        && message.activity.is_none()
        && message.embeds.is_empty()
        && message.attachments.is_empty()
        && message.components.is_empty()
}

/// Replaces each escaped half of a surrogate pair that stands alone, as it does in a text cut inside an emoji.
fn mend_surrogates(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut mended, mut rest) = (String::new(), json);
    while let Some(start) = rest.find('\\') {
        mended.push_str(&rest[..start]);
        rest = &rest[start..];
        let mut units = Vec::new();
        while let Some(next) = unit(rest) {
            units.push(next);
            rest = &rest[6..];
        }
        for unit in String::from_utf16_lossy(&units).encode_utf16() {
            let _ = write!(mended, "\\u{unit:04x}");
        }
        if units.is_empty() {
            let (escape, after) = rest.split_at(if rest.starts_with("\\\\") { 2 } else { 1 });
            mended.push_str(escape);
            rest = after;
        }
    }
    mended + rest
}
