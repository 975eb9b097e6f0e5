//! Reads messages one at a time, and counts those that are not indexed.

use autorag_sdk::{SyncRun, Timestamp, json, report};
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
    pub is_notice: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct SkipCounts {
    pub with_text: u64,
    /// Written messages with nothing in them. Discord lets nobody send one, so its content was probably withheld.
    pub blank: u64,
    pub wordless: u64,
    pub notices: u64,
    pub unreadable: u64,
}

impl SkipCounts {
    /// Reads one message, which the log calls `label`. Returns `None` if it cannot be read.
    pub fn read(&mut self, run: &SyncRun, label: &str, json: &str, names: &Names) -> Option<Read> {
        let read = run.guard(label, || self.sort(json::parse(json).map_err(|error| error.detail)?, names));
        read?
            .inspect_err(|error| report::log(format_args!("{label}: {error}")))
            .inspect_err(|_| self.unreadable += 1)
            .ok()
    }

    pub fn add(&mut self, more: &Self) {
        self.with_text += more.with_text;
        self.blank += more.blank;
        self.wordless += more.wordless;
        self.notices += more.notices;
        self.unreadable += more.unreadable;
    }

    /// Whether so many messages are blank that the Message Content intent must be off. Even then a few have text:
    /// the bot's own, and those that mention it.
    pub fn looks_withheld(&self) -> bool {
        self.blank >= 3 && self.blank > self.with_text
    }

    /// Counts what was left out and nobody can mend.
    pub fn report_ignored(&self) {
        report::ignored("notice", self.notices);
        report::ignored("no-text", self.wordless + if self.looks_withheld() { 0 } else { self.blank });
        report::ignored("bad-message", self.unreadable);
    }

    fn sort(&mut self, mut message: Message, names: &Names) -> Result<Read, String> {
        let id = message.id.ok_or("it has no id")?;
        let time = message.timestamp.as_deref().and_then(Timestamp::parse).unwrap_or(id.time());
        let left_out = Ok(Read { id, time, message: None, is_notice: message.kind == Kind::Notice });
        match message.kind {
            // An export lacks the message that it points at.
            Kind::ThreadStarter => {
                if let Some(first) = message.referenced_message.take() {
                    return self.sort(*first, names).map(|first| Read { id, ..first });
                }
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
        Ok(Read { id, time, message: Some(indexed.edited(edited).files(message.files())), is_notice: false })
    }
}

fn is_blank(message: &Message) -> bool {
    message.kind == Kind::Written
        && message.flags & FLAGS_OF_EMPTY_MESSAGES == 0
        && message.activity.is_none()
        && message.shared_client_theme.is_none()
        && message.embeds.is_empty()
        && message.attachments.is_empty()
        && message.components.is_empty()
}
