//! Maps each UID of a folder to its document. It is stored in blocks, so that a checkpoint rewrites only a few.

use std::collections::{BTreeMap, BTreeSet};

use autorag_sdk::{Result, state};
use serde::{Deserialize, Serialize};

const VALIDITY_KEY: &str = "uid-validity";
const BLOCKS: &str = "uids/";
const BLOCK_BITS: u32 = 9;

/// What can change about a message.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Marks {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub deleted: bool,
    /// Gmail's labels.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    /// Its document, once that is delivered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
    /// It has neither headers nor text, so it is not asked for again.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub broken: bool,
    /// It is Exchange's notice in place of something that it cannot give as mail.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub placeholder: bool,
    /// The host wants its document again.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub outdated: bool,
    /// The server has failed on it before, so failing on it again is no sign of an outage.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub withheld: bool,
    #[serde(skip_serializing_if = "is_unmarked")]
    pub marks: Marks,
}

fn is_unmarked(marks: &Marks) -> bool {
    *marks == Marks::default()
}

#[derive(Default)]
pub struct Ledger {
    entries: BTreeMap<u32, Entry>,
    changed_blocks: BTreeSet<u32>,
}

impl Ledger {
    /// The folder's ledger, or `None` if its UIDs are not those of the last sync. Then an empty one has begun.
    pub fn load(uid_validity: u32) -> Result<Option<Self>> {
        let keys = state::keys(BLOCKS);
        if state::get(VALIDITY_KEY)? != Some(uid_validity) {
            keys.iter().for_each(|key| state::remove(key));
            state::set(VALIDITY_KEY, &uid_validity)?;
            return Ok(None);
        }
        let mut ledger = Self::default();
        for key in keys {
            ledger.entries.extend(state::get::<Vec<(u32, Entry)>>(&key)?.unwrap_or_default());
        }
        Ok(Some(ledger))
    }

    pub fn entries(&self) -> &BTreeMap<u32, Entry> {
        &self.entries
    }

    pub fn entry(&mut self, uid: u32) -> &mut Entry {
        self.changed_blocks.insert(uid >> BLOCK_BITS);
        self.entries.entry(uid).or_default()
    }

    pub fn remove(&mut self, uid: u32) -> Option<Entry> {
        self.changed_blocks.insert(uid >> BLOCK_BITS);
        self.entries.remove(&uid)
    }

    pub fn save(&mut self) -> Result<()> {
        for block in std::mem::take(&mut self.changed_blocks) {
            let (key, first) = (format!("{BLOCKS}{block}"), block << BLOCK_BITS);
            let entries: Vec<_> = self.entries.range(first..=first | ((1 << BLOCK_BITS) - 1)).collect();
            if entries.is_empty() {
                state::remove(&key);
            } else {
                state::set(&key, &entries)?;
            }
        }
        Ok(())
    }
}
