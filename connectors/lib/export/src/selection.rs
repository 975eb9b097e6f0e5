//! The settings `chats` and `excludeChats`.

use std::collections::BTreeSet;

use autorag_chat::exports_hold_all_of;
use autorag_sdk::{Partition, Plan, Result, report, retention};
use serde::Serialize;
use unicode_normalization::UnicodeNormalization;

use crate::Chat;

const PARTITION_PREFIX: &str = "export/";

/// Which chats are to be indexed.
pub struct Selection {
    included: Vec<String>,
    excluded: Vec<String>,
}

impl Selection {
    /// From the two lists. An empty first one selects all.
    pub fn new(chats: &[String], exclude_chats: &[String]) -> Self {
        let tidy_all = |entries: &[String]| entries.iter().map(|entry| tidy(entry)).collect();
        Self { included: tidy_all(chats), excluded: tidy_all(exclude_chats) }
    }

    /// Makes a partition of each selected chat. Pass every chat that has ever been in an export.
    pub fn plan<T: Serialize>(&self, chats: Vec<Chat<T>>, known: &[String]) -> Result<Plan> {
        let has_typo = self.report_unmatched(chats.iter().flat_map(|chat| &chat.names).map(String::as_str));
        let mut partitions = Vec::new();
        let mut gone: Vec<String> = known.iter().filter(|id| !id.starts_with(PARTITION_PREFIX)).cloned().collect();
        for chat in &chats {
            let partition = Partition::new(format!("{PARTITION_PREFIX}{}", chat.id)).name(&chat.name);
            let names: Vec<&str> = chat.names.iter().map(String::as_str).collect();
            let is_known = known.contains(&partition.id);
            if self.selects(&names) {
                // A chat that no export has any more stays listed, since the index has the only copy.
                if is_known || !chat.files.is_empty() {
                    partitions.push(partition.size(chat.files.iter().map(|(file, _)| file.size).sum()).data(chat)?);
                }
            } else if is_known && (!has_typo || self.excludes(&names)) {
                if exports_hold_all_of(&partition.id, chat.files.iter().map(|(file, _)| file.origin()))? {
                    retention::release([&partition.id]);
                }
                gone.push(partition.id);
            }
        }
        Ok(Plan::new(partitions).gone(gone))
    }

    /// Whether a chat that goes by these names and ids is to be indexed.
    pub fn selects(&self, names: &[&str]) -> bool {
        (self.included.is_empty() || lists(&self.included, names)) && !self.excludes(names)
    }

    /// Whether `excludeChats` has one of these names and ids.
    pub fn excludes(&self, names: &[&str]) -> bool {
        lists(&self.excluded, names)
    }

    /// Counts the entries of `chats` that match none of these names and ids, and returns whether there are any. If so,
    /// `chats` removes nothing, since a typo would otherwise force the chat to be read again.
    pub fn report_unmatched<'a>(&self, names: impl Iterator<Item = &'a str>) -> bool {
        let names: BTreeSet<&str> = names.collect();
        let unmatched = self.included.iter().filter(|entry| !names.contains(entry.as_str())).count();
        report::unread("unknown-chat", unmatched as u64);
        unmatched > 0
    }

    /// The entries of both lists.
    pub(crate) fn entries(&self) -> impl Iterator<Item = &String> {
        self.included.iter().chain(&self.excluded)
    }
}

fn lists(entries: &[String], names: &[&str]) -> bool {
    entries.iter().any(|entry| names.contains(&entry.as_str()))
}

/// A chat's name as it is compared and shown: composed, on one line, with single spaces.
pub fn tidy(name: &str) -> String {
    name.split_whitespace().collect::<Vec<_>>().join(" ").nfc().collect()
}
