//! The data package that Discord sends on request. It has only the messages that its owner wrote.
//!
//! Each channel is a folder with `channel.json`, and `messages.json` or in older packages `messages.csv`. Beside the
//! channels lies `index.json` with their names. The folders above those are named in the owner's language.

use std::collections::HashMap;

use autorag_archive::{
    Archive, Entry,
    scan::{Scanner, damaged},
};
use autorag_sdk::{Result, json};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::file::{Guild, Header, Thread};
use crate::{message::Type, snowflake::Snowflake};

const MAX_LIST_BYTES: u64 = 64 << 20;

#[derive(Deserialize)]
struct Channel {
    id: Snowflake,
    #[serde(rename = "type")]
    kind: Option<Type>,
    name: Option<String>,
    /// Direct messages have none, nor has a server that the owner has left.
    guild: Option<Guild>,
}

/// The `channel.json` beside a file of messages, if it is one.
pub fn channel_file<'a>(archive: &'a Archive, entry: &Entry) -> Option<&'a Entry> {
    let folder = entry.path.strip_suffix("messages.json").or_else(|| entry.path.strip_suffix("messages.csv"))?;
    archive.get(&format!("{folder}channel.json"))
}

/// What the channels of a package share, by the folder that they lie in.
#[derive(Default)]
pub struct Packages(HashMap<String, Package>);

struct Package {
    owner: String,
    channel_names: HashMap<String, Option<String>>,
}

impl Packages {
    pub fn header(&mut self, archive: &Archive, channel_file: &Entry) -> Result<Header> {
        let channel: Channel = parse(channel_file)?;
        let package = self.0.entry(above(above(&channel_file.path)).to_owned());
        let package = package.or_insert_with_key(|folder| Package::open(archive, folder));
        let listed = package.channel_names.get(&channel.id.to_string()).cloned().flatten();
        let listed =
            listed.map(|name| name.trim_start_matches("Direct Message with ").trim_end_matches("#0").to_owned());
        let name = channel.name.or(listed).unwrap_or_else(|| channel.id.to_string());
        let is_private_thread = match channel.kind {
            Some(Type::Name(kind)) => kind == "PRIVATE_THREAD",
            kind => matches!(kind, Some(Type::Number(12))),
        };
        Ok(Header {
            guild: channel.guild.map_or(Snowflake(0), |guild| guild.id),
            channel: channel.id,
            channel_name: name,
            // A package does not say which channel a thread is in, so each counts as a channel.
            thread: is_private_thread.then(|| Thread { id: channel.id, name: String::new(), private: true }),
            exported: channel_file.modified,
            owner: Some(package.owner.clone()),
        })
    }
}

impl Package {
    /// Both files give only names, so messages are read without them.
    fn open(archive: &Archive, messages_folder: &str) -> Self {
        let root = above(messages_folder);
        let is_account = |entry: &&Entry| entry.name() == "user.json" && above(above(&entry.path)) == root;
        let account = archive.under(root).iter().find(is_account).and_then(|entry| parse::<Value>(entry).ok());
        let account = account.unwrap_or_default();
        let index = archive.get(format!("{messages_folder}/index.json").trim_start_matches('/'));
        Self {
            owner: account["global_name"].as_str().or(account["username"].as_str()).unwrap_or("me").to_owned(),
            channel_names: index.and_then(|entry| parse(entry).ok()).unwrap_or_default(),
        }
    }
}

fn above(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

fn parse<T: DeserializeOwned>(entry: &Entry) -> Result<T> {
    json::parse(entry.read_to_string(MAX_LIST_BYTES)?).map_err(damaged)
}

/// A file's messages, each as the API would write it.
pub fn messages(entry: &Entry, owner: String) -> Result<Box<dyn Iterator<Item = Result<String>>>> {
    let text = entry.open_text(0)?;
    if entry.name().ends_with(".csv") {
        let mut table = csv::ReaderBuilder::new().flexible(true).from_reader(text);
        let heading = table.byte_headers().map_err(std::io::Error::from)?;
        if !heading.iter().take(3).map(<[u8]>::trim_ascii).eq([&b"ID"[..], b"Timestamp", b"Contents"]) {
            return Err(damaged("its columns are not ID, Timestamp and Contents; use the file as Discord sent it"));
        }
        return Ok(Box::new(table.into_byte_records().map(move |row| {
            let row = row.map_err(std::io::Error::from)?;
            let cell = |column| String::from_utf8_lossy(row.get(column).unwrap_or_default());
            Ok(message(&json!({"ID": cell(0), "Contents": cell(2), "Attachments": cell(3)}), &owner))
        })));
    }
    let mut scanner = Scanner::new(text);
    if !scanner.take(b'[')? {
        return Err(damaged("it has no list of messages"));
    }
    let convert = move |row: &[u8]| message(&json::parse(row).unwrap_or_default(), &owner);
    Ok(Box::new(std::iter::from_fn(move || Some(scanner.element().transpose()?.map(&convert)))))
}

/// A row's time has no zone, so the time in its id is used.
fn message(row: &Value, owner: &str) -> String {
    let links = row["Attachments"].as_str().unwrap_or_default().split_whitespace();
    let files = links.map(|link| json!({"filename": link.split('?').next().and_then(|path| path.rsplit('/').next())}));
    let (author, files) = (json!({"username": owner}), Vec::from_iter(files));
    // The type is not known. A call or a sticker is an empty row, which is no sign of withheld text.
    json!({"id": row["ID"], "type": "", "author": author, "content": row["Contents"], "attachments": files}).to_string()
}
