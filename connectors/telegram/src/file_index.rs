//! Indexes a file: which chats it has, and at which offsets their messages are.

use autorag_archive::{
    Entry,
    scan::{BAD_EXPORT, Scanner},
};
use autorag_export::tidy;
use autorag_sdk::{Error, Result, content_id};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{html, message::stored_id, value};

/// In a ZIP each chat is reached by unpacking all before it. This bounds those bytes, summed over the chats.
const MAX_SKIPPED_BYTES: u64 = 8 << 30;

/// Each type of chat, and the letter of its ids. Users, small groups and channels are numbered apart.
const TYPES: [(&str, char); 10] = [
    ("personal_chat", 'U'),
    ("bot_chat", 'U'),
    ("saved_messages", 'U'),
    ("replies", 'U'),
    ("verification_codes", 'U'),
    ("private_group", 'G'),
    ("private_supergroup", 'C'),
    ("public_supergroup", 'C'),
    ("private_channel", 'C'),
    ("public_channel", 'C'),
];

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct FileIndex {
    pub chats: Vec<Listed>,
    /// The file is cut off or damaged after what is listed.
    pub is_damaged: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Listed {
    pub id: String,
    pub name: String,
    pub span: Span,
    /// Orders a chat's exports: whether it has exact times, and the id of its last message.
    pub recency: (bool, i64),
    /// The stored ids of its first and last message with words, by which a chat without an id is recognised.
    pub ends: Vec<String>,
    /// For a page of HTML, a hash of its folder. The pages of one folder are one chat.
    pub folder: Option<String>,
}

/// A chat's messages in the text of a file.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Span {
    pub start: u64,
    pub bytes: u64,
    pub messages: u64,
}

/// The keys of one object that may be a chat.
#[derive(Default)]
struct Fields {
    name: Value,
    kind: Value,
    id: Value,
    span: Option<Span>,
    first_message: Value,
    first_stored_id: Option<String>,
    last_message: Vec<u8>,
}

impl FileIndex {
    /// The survey, or `None` for a file that is something else.
    pub fn of(root: &str, entry: &Entry) -> Result<Option<Self>> {
        if html::is_page(entry) {
            return Ok(html::Page::read(entry, &TimeZone::UTC)?.map(|page| Self::of_page(root, entry, page)));
        }
        let mut walk = Walk { scanner: Scanner::new(entry.open_text(0)?), chats: Vec::new(), is_account: false };
        let is_damaged = match walk.file() {
            Ok(()) => false,
            Err(error) if error.reason.as_deref() == Some(BAD_EXPORT) => true,
            Err(error) => return Err(error),
        };
        if entry.is_packed() && walk.chats.iter().map(|chat| chat.span.start).sum::<u64>() > MAX_SKIPPED_BYTES {
            return Err(Error::invalid_data("it has too many chats to be read inside a ZIP").reason("large-zip"));
        }
        let is_export = walk.is_account || !walk.chats.is_empty();
        Ok(Some(Self { chats: walk.chats, is_damaged }).filter(|_| is_export))
    }

    fn of_page(root: &str, entry: &Entry, html::Page { name, messages, is_cut_off }: html::Page) -> Self {
        let ends = [messages.iter().find_map(stored_id), messages.iter().rev().find_map(stored_id)];
        let last = messages.last().and_then(|last| value::integer(&last["id"]));
        let folder = [root.trim_end_matches(entry.name()), entry.path.trim_end_matches(entry.name()), &name];
        let listed = Listed {
            id: id_from_name("html", &name),
            folder: Some(content_id(folder)),
            name,
            span: Span { bytes: entry.size, ..Span::default() },
            recency: (false, last.unwrap_or_default()),
            ends: ends.into_iter().flatten().collect(),
        };
        Self { chats: vec![listed], is_damaged: is_cut_off }
    }
}

struct Walk {
    scanner: Scanner,
    chats: Vec<Listed>,
    is_account: bool,
}

impl Walk {
    /// The file is one chat, or an account with lists of them.
    fn file(&mut self) -> Result<()> {
        if self.scanner.take(b'{')? { self.object(true) } else { Ok(()) }
    }

    /// Reads the open object. A chat in which the file ends keeps its whole messages.
    fn object(&mut self, is_top: bool) -> Result<()> {
        let mut fields = Fields::default();
        let outcome = self.fields(&mut fields, is_top);
        self.chats.extend(fields.into_chat(is_top));
        outcome
    }

    fn fields(&mut self, fields: &mut Fields, is_top: bool) -> Result<()> {
        while let Some(key) = self.scanner.key()? {
            self.is_account |= is_top && key == "personal_information";
            match key.as_str() {
                "name" => fields.name = value::parse(self.scanner.value()?).unwrap_or_default(),
                "type" => fields.kind = value::parse(self.scanner.value()?).unwrap_or_default(),
                "id" => fields.id = value::parse(self.scanner.value()?).unwrap_or_default(),
                "messages" if self.scanner.take(b'[')? => self.messages(fields)?,
                "chats" | "left_chats" if is_top && self.scanner.take(b'{')? => self.list()?,
                _ => self.scanner.skip()?,
            }
        }
        Ok(())
    }

    fn list(&mut self) -> Result<()> {
        while let Some(key) = self.scanner.key()? {
            if key != "list" || !self.scanner.take(b'[')? {
                self.scanner.skip()?;
                continue;
            }
            self.is_account = true;
            while !self.scanner.take(b']')? {
                if self.scanner.take(b'{')? { self.object(false)? } else { self.scanner.skip()? }
            }
        }
        Ok(())
    }

    fn messages(&mut self, fields: &mut Fields) -> Result<()> {
        let span = fields.span.insert(Span { start: self.scanner.position(), ..Span::default() });
        while let Some(json) = self.scanner.element()? {
            if fields.first_message["date"].is_null() && span.messages < 100 {
                fields.first_message = value::parse(json).unwrap_or_default();
            }
            if fields.first_stored_id.is_none() {
                fields.first_stored_id = value::parse(json).as_ref().and_then(stored_id);
            }
            json.clone_into(&mut fields.last_message);
            span.messages += 1;
            span.bytes = self.scanner.position() - span.start;
        }
        Ok(())
    }
}

impl Fields {
    fn into_chat(self, is_top: bool) -> Option<Listed> {
        let (kind, first) = (self.kind.as_str().unwrap_or_default(), &self.first_message);
        let has_exact_times = !first["date_unixtime"].is_null();
        let letter = TYPES.iter().find(|(name, _)| *name == kind).map(|(_, letter)| *letter);
        if is_top && letter.is_none() && !has_exact_times {
            return None;
        }
        let name = match (self.name.as_str().map(tidy).filter(|name| !name.is_empty()), kind) {
            (Some(name), _) => name,
            (None, "saved_messages") => "Saved Messages".to_owned(),
            (None, "replies") => "Replies".to_owned(),
            (None, "verification_codes") => "Verification Codes".to_owned(),
            (None, _) => "Deleted Account".to_owned(),
        };
        // Until April 2021, when senders' ids became strings, a chat's id had its kind in the bits above the 32nd.
        let is_bare = has_exact_times || first["from_id"].is_string() || first["actor_id"].is_string();
        let number = value::integer(&self.id).map(|id| if is_bare { id } else { id & 0xFFFF_FFFF });
        let id = match number {
            // `Channel` knows an id by its length, and lets no name pass for one.
            Some(number) => format!("{}{:08}", letter.unwrap_or('X'), number.unsigned_abs()),
            // Exports of 2018 have none.
            None => id_from_name(kind, &name),
        };
        let last = value::parse(&self.last_message).unwrap_or_default();
        let recency = (has_exact_times, value::integer(&last["id"]).unwrap_or_default());
        let ends = self.first_stored_id.into_iter().chain(stored_id(&last)).collect();
        Some(Listed { id, name, span: self.span?, recency, ends, folder: None })
    }
}

fn id_from_name(kind: &str, name: &str) -> String {
    format!("N0{}", content_id([kind, name])[..12].to_uppercase())
}
