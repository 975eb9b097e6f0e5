//! A message as the API and exports write it.

use autorag_chat::{File, Message};
use autorag_sdk::{Error, Result, SyncRun, Timestamp, content_id, report};
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

use crate::{
    json::{self, string},
    names::{Names, user_name},
    text,
    ts::Ts,
};

/// Subtypes that are not worth searching. All others are indexed, so that a new subtype is not lost.
const NOTICES: [&str; 18] = [
    "bot_add",
    "bot_disable",
    "bot_enable",
    "bot_remove",
    "channel_archive",
    "channel_convert_to_private",
    "channel_convert_to_public",
    "channel_join",
    "channel_leave",
    "channel_posting_permissions",
    "channel_unarchive",
    "group_archive",
    "group_join",
    "group_leave",
    "group_unarchive",
    "joiner_notification",
    "pinned_item",
    "unpinned_item",
];

/// The edit time given to a deletion, so that it wins over the text in any other export.
const DELETED: Timestamp = Timestamp::from_millis(i64::MAX);

/// How many messages are not indexed. Nobody can change that, so they leave a refresh complete.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Skipped {
    pub notices: u64,
    pub unreadable: u64,
}

impl Skipped {
    pub fn add(&mut self, more: Self) {
        self.notices += more.notices;
        self.unreadable += more.unreadable;
    }

    pub fn report(self) {
        report::ignored("notice", self.notices);
        report::ignored("unreadable-message", self.unreadable);
    }
}

/// A message as text, and its place among threads.
#[derive(Clone)]
pub struct ParsedMessage {
    pub ts: Ts,
    /// It is in no thread yet: the API and exports tell differently whether it starts one.
    pub message: Message,
    /// The root of its thread, which may be itself.
    pub root: Option<Ts>,
    pub reply_count: u64,
    pub latest_reply: Option<Ts>,
    pub is_notice: bool,
}

impl ParsedMessage {
    /// Reads a list of messages, and says how many of them could not be read.
    pub fn read_all<'a>(
        run: &SyncRun,
        list: impl IntoIterator<Item = &'a RawValue>,
        names: &mut impl Names,
    ) -> (Vec<Self>, u64) {
        let (mut read, mut unreadable) = (Vec::new(), 0);
        for raw in list {
            match run.guard(&content_id([raw.get()]), || Self::read(&json::parse(raw)?, names)) {
                Some(Ok(posted)) => read.push(posted),
                Some(Err(error)) => {
                    report::log(format_args!("a message cannot be read: {error}"));
                    unreadable += 1;
                }
                None => unreadable += 1,
            }
        }
        (read, unreadable)
    }

    pub fn read(record: &Value, names: &mut impl Names) -> Result<Self> {
        let subtype = record["subtype"].as_str().unwrap_or_default();
        let is_log = matches!(subtype, "message_changed" | "message_deleted");
        let ts = if is_log { logged_ts(record) } else { ts(&record["ts"]) };
        let ts = ts.ok_or_else(|| Error::invalid_data("it has no valid ts"))?;
        let content = if is_log && record["message"].is_object() { &record["message"] } else { record };
        let is_notice = NOTICES.contains(&subtype);
        let blank = Message::new(ts.to_string(), ts.time(), "", "");
        let message = match subtype {
            "tombstone" | "message_deleted" => blank.edited(DELETED),
            _ if is_notice => blank,
            _ => Message::new(blank.id, blank.time, author(content, names), text::of_message(content, names))
                .edited(edit_time(record))
                .files(json::list(&content["files"]).iter().filter_map(upload).collect()),
        };
        Ok(Self {
            ts,
            message,
            root: self::ts(&content["thread_ts"]),
            reply_count: content["reply_count"].as_u64().unwrap_or_default(),
            latest_reply: self::ts(&content["latest_reply"]),
            is_notice,
        })
    }

    /// The root of the thread that it answers.
    pub fn answers(&self) -> Option<Ts> {
        self.root.filter(|root| *root != self.ts)
    }

    pub fn has_replies(&self) -> bool {
        self.answers().is_none() && self.reply_count > 0
    }

    /// Changes when it is edited, and when its thread gains or loses a reply.
    pub fn fingerprint(&self) -> String {
        let Message { id, author, text, edited, files, .. } = &self.message;
        let files: Vec<String> = files.iter().map(File::version).collect();
        content_id([id, author, text, &format!("{edited:?} {} {:?} {files:?}", self.reply_count, self.latest_reply)])
    }
}

/// A file that Slack itself holds. Canvases, posts and mails are pages of Slack's, and other files are links.
fn upload(file: &Value) -> Option<File> {
    let is_upload = matches!(string(&file["mode"]), None | Some("hosted" | "snippet")) && file["is_external"] != true;
    let field = |key: &str| string(&file[key]).map(str::to_owned);
    Some(File {
        id: field("id").filter(|_| is_upload)?,
        name: field("name").or_else(|| field("title"))?,
        media_type: field("mimetype").unwrap_or_default(),
        size: file["size"].as_u64(),
        // For a PDF, `url_private` redirects to another origin, which does not get the token.
        url: field("url_private_download").or_else(|| field("url_private"))?,
        source: None,
    })
}

fn ts(value: &Value) -> Option<Ts> {
    value.as_str().and_then(Ts::parse)
}

/// The message that a record of an export's edit log is about. The record's own `ts` is the time of the change.
fn logged_ts(record: &Value) -> Option<Ts> {
    let nested = ["original", "message", "previous_message"].map(|key| &record[key]["ts"]);
    [&record["original_ts"]].into_iter().chain(nested).chain([&record["deleted_ts"]]).find_map(ts)
}

fn edit_time(record: &Value) -> Option<Timestamp> {
    if record["subtype"] != "message_changed" {
        return ts(&record["edited"]["ts"]).map(Ts::time);
    }
    // The log has only the text, so the full message wins. Its `edited` is the same whole second.
    ts(&record["ts"]).map(|ts| Timestamp::from_millis(ts.time().millis() / 1000 * 1000 - 1))
}

fn author(record: &Value, names: &mut impl Names) -> String {
    let user = string(&record["user"]).or_else(|| string(&record["comment"]["user"]));
    let bot = string(&record["bot_id"]);
    let given = string(&record["username"]);
    let profile = || [&record["user_profile"], &record["bot_profile"]].into_iter().find_map(user_name).or(given);
    // A bot may post under any name, which is then the one that people see.
    (bot.and(given).map(str::to_owned))
        .or_else(|| names.user(user.or(bot)?))
        .unwrap_or_else(|| profile().or(user).or(bot).unwrap_or_default().to_owned())
}
