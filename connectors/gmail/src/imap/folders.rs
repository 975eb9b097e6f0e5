//! The account's folders, their names and their counters.

use std::collections::{BTreeMap, HashMap};

use autorag_mail::{Junk, decode_folder_name};
use autorag_sdk::Result;
use imap_proto::{MailboxDatum, MailboxListData, NameAttribute, Response, StatusAttribute};
use serde::{Deserialize, Serialize};

use super::{
    session::Session,
    wire::{quote, unescape},
};

const STATUSES_AT_ONCE: usize = 64;

#[derive(Default)]
pub struct Folder {
    /// As the server spells it.
    pub name: String,
    /// As people see it.
    pub path: Vec<String>,
    pub junk: Option<Junk>,
    pub is_selectable: bool,
    pub holds_all_mail: bool,
    /// What Gmail calls the label that this folder shows.
    pub label: String,
}

/// What a folder's `STATUS` says. While it stays the same, no message has come or gone.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub messages: Option<u32>,
    pub uid_next: Option<u32>,
    pub uid_validity: Option<u32>,
    highest_mod_seq: Option<u64>,
}

pub fn list(session: &mut Session) -> Result<Vec<Folder>> {
    let mut folders: Vec<Folder> = Vec::new();
    let outcome = session.run(r#"LIST "" "*""#, |response, _| {
        if let Response::MailboxData(MailboxDatum::List(entry)) = response {
            folders.push(Folder::read(&entry));
        }
        Ok(())
    })?;
    outcome.whole()?;
    folders.sort_by(|left, right| (left.name != "INBOX", &left.name).cmp(&(right.name != "INBOX", &right.name)));
    folders.dedup_by(|left, right| left.name == right.name);

    // A server that marks its trash has said which folder that is. Only without marks does the name decide.
    let is_marked = |kind: &Junk| folders.iter().any(|folder| folder.junk == Some(*kind));
    let by_name = |folder: &Folder| match &folder.path[..] {
        [name] => Junk::of_name(name),
        [parent, name] if parent == "INBOX" => Junk::of_name(name),
        _ => None,
    };
    let junk_of = |folder: &Folder| folder.junk.or_else(|| by_name(folder).filter(|kind| !is_marked(kind)));
    let roots: Vec<(Vec<String>, Junk)> =
        folders.iter().filter_map(|folder| Some((folder.path.clone(), junk_of(folder)?))).collect();
    for folder in &mut folders {
        folder.junk = roots.iter().find(|(root, _)| folder.path.starts_with(root)).map(|(_, junk)| *junk);
    }
    Ok(folders)
}

/// The status of each folder that has one, by name.
pub fn statuses(session: &mut Session, folders: &[&Folder]) -> Result<HashMap<String, Status>> {
    let mod_seq = if session.has_condstore() { " HIGHESTMODSEQ" } else { "" };
    let command = |folder: &&Folder| format!("STATUS {} (MESSAGES UIDNEXT UIDVALIDITY{mod_seq})", quote(&folder.name));
    let mut statuses = HashMap::new();
    for folders in folders.chunks(STATUSES_AT_ONCE) {
        // A folder that is refused here fails alone, when its sync opens it.
        session.run_all(&folders.iter().map(command).collect::<Vec<_>>(), |response, _| {
            if let Response::MailboxData(MailboxDatum::Status { mailbox, status }) = response {
                statuses.insert(unescape(&mailbox), Status::read(&status));
            }
            Ok(())
        })?;
    }
    Ok(statuses)
}

impl Status {
    fn read(attributes: &[StatusAttribute]) -> Self {
        let mut status = Self::default();
        for attribute in attributes {
            match *attribute {
                StatusAttribute::Messages(count) => status.messages = Some(count),
                StatusAttribute::UidNext(uid) => status.uid_next = Some(uid).filter(|uid| *uid > 0),
                StatusAttribute::UidValidity(validity) => status.uid_validity = Some(validity),
                StatusAttribute::HighestModSeq(mod_seq) => status.highest_mod_seq = Some(mod_seq),
                _ => {}
            }
        }
        status
    }

    /// Whether some of the messages that it counts are no longer among these UIDs.
    pub fn counts_more_than<T>(&self, present: &BTreeMap<u32, T>) -> bool {
        self.messages.zip(self.uid_next).is_some_and(|(count, next)| present.range(..next).count() < count as usize)
    }

    /// Whether the status would change if one message arrived and another was removed.
    pub fn detects_replacement(&self) -> bool {
        self.messages.is_some() && self.uid_next.is_some() && self.uid_validity.is_some()
    }
}

impl Folder {
    fn read(entry: &MailboxListData) -> Self {
        let name = unescape(&entry.name);
        let delimiter = entry.delimiter.as_deref().map(unescape).filter(|delimiter| !delimiter.is_empty());
        let segments = delimiter.map_or_else(|| vec![name.as_str()], |delimiter| name.split(&delimiter).collect());
        let path: Vec<String> =
            segments.into_iter().filter(|segment| !segment.is_empty()).map(decode_folder_name).collect();
        let has = |attribute: NameAttribute| entry.name_attributes.contains(&attribute);
        let has_extension = |wanted: &str| {
            entry.name_attributes.iter().any(
                |attribute| matches!(attribute, NameAttribute::Extension(name) if name.eq_ignore_ascii_case(wanted)),
            )
        };
        let system_labels = [
            (has(NameAttribute::Sent), "SENT"),
            (has(NameAttribute::Drafts), "DRAFT"),
            (has(NameAttribute::Flagged), "STARRED"),
            (has_extension("\\Important"), "IMPORTANT"),
        ];
        Self {
            label: system_labels.into_iter().find(|it| it.0).map_or_else(|| path.join("/"), |it| it.1.to_owned()),
            path,
            junk: has(NameAttribute::Trash).then_some(Junk::Trash).or(has(NameAttribute::Junk).then_some(Junk::Spam)),
            is_selectable: !has(NameAttribute::NoSelect) && !has_extension("\\NonExistent"),
            holds_all_mail: has(NameAttribute::All),
            name,
        }
    }

    /// A folder that the server no longer lists.
    pub fn remembered(name: &str, path: &[String]) -> Self {
        Self { name: name.to_owned(), path: path.to_vec(), is_selectable: true, ..Self::default() }
    }

    /// Whether the config means this very folder by `name`, with `/` or with the server's separator.
    pub fn is_named(&self, name: &str) -> bool {
        let is_inbox = self.name == "INBOX" && name.eq_ignore_ascii_case("INBOX");
        is_inbox || name == self.path.join("/") || name == self.name || name == decode_folder_name(&self.name)
    }

    fn lies_in(&self, name: &str) -> bool {
        self.is_named(name) || self.path.join("/").strip_prefix(name).is_some_and(|rest| rest.starts_with('/'))
    }

    pub fn matches(&self, pattern: &str) -> bool {
        pattern == "*" || pattern.strip_suffix("/*").map_or_else(|| self.is_named(pattern), |name| self.lies_in(name))
    }

    pub fn is_excluded_by(&self, entry: &str) -> bool {
        self.lies_in(entry.strip_suffix("/*").unwrap_or(entry))
    }
}
