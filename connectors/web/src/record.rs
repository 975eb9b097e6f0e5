//! What is remembered of each address that a crawl has met.

use std::collections::BTreeMap;

use autorag_sdk::{Result, state};
use serde::{Deserialize, Serialize};

/// What an address was when it last gave a usable answer.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    #[default]
    Unknown,
    /// It is indexed, and this is the hash of its content.
    Document(String),
    /// Another address stands for it: its canonical one, or one whose content has this hash too.
    Copy {
        of: String,
        hash: Option<String>,
    },
    /// A sitemap, or a redirect.
    Pointer,
    /// It answered, and is left out for this reason.
    LeftOut(String),
    /// It is not asked, for this reason.
    Barred(String),
    Gone,
}

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub status: Status,
    /// The fewest links that have led to it.
    pub depth: u32,
    /// It is yet to be asked. A sync that is cut off leaves its queue in these marks.
    pub is_due: bool,
    pub is_sitemap: bool,
    /// What a sitemap last said of it.
    pub lastmod: String,
    /// The headers that make the next request conditional.
    pub conditions: Vec<(String, String)>,
    /// The reason why its last answer could not be used.
    pub failure: Option<String>,
}

impl Record {
    pub fn is_document(&self) -> bool {
        matches!(self.status, Status::Document(_))
    }

    /// Whether it counts towards `maxPages`.
    pub fn takes_room(&self) -> bool {
        self.failure.is_some() || !matches!(self.status, Status::Unknown | Status::Barred(_) | Status::Gone)
    }
}

/// A partition's records by address. Each is a key of its state.
#[derive(Default)]
pub struct Records {
    all: BTreeMap<String, Record>,
    /// The address of each document, by the hash of its content.
    by_hash: BTreeMap<String, String>,
    /// How many of them [take room](Record::takes_room).
    pub pages: usize,
}

impl Records {
    /// The saved records, each as `revise` leaves it. One for which that returns `false` is forgotten.
    pub fn load(revise: impl Fn(&mut Record) -> bool) -> Result<Self> {
        let mut records = Self::default();
        for address in state::keys("") {
            let mut record: Record = state::get(&address)?.unwrap_or_default();
            let saved = record.clone();
            if revise(&mut record) {
                records.insert(&address, saved);
                records.set(&address, record)?;
            } else {
                state::remove(&address);
            }
        }
        Ok(records)
    }

    pub fn all(&self) -> &BTreeMap<String, Record> {
        &self.all
    }

    pub fn get(&self, address: &str) -> Record {
        self.all.get(address).cloned().unwrap_or_default()
    }

    pub fn with_hash(&self, hash: &str) -> Option<&String> {
        self.by_hash.get(hash)
    }

    pub fn set(&mut self, address: &str, record: Record) -> Result<()> {
        if self.all.get(address) != Some(&record) {
            state::set(address, &record)?;
            self.insert(address, record);
        }
        Ok(())
    }

    /// The copies whose original is no longer indexed, or no longer the same.
    pub fn orphans(&self) -> Vec<String> {
        let is_orphan = |record: &Record| match &record.status {
            Status::Copy { hash: Some(hash), .. } => !self.by_hash.contains_key(hash),
            Status::Copy { of, .. } => !self.get(of).is_document(),
            _ => false,
        };
        self.all.iter().filter(|(_, record)| is_orphan(record)).map(|(address, _)| address.clone()).collect()
    }

    fn insert(&mut self, address: &str, record: Record) {
        let former = self.get(address);
        self.pages = self.pages + usize::from(record.takes_room()) - usize::from(former.takes_room());
        if let Status::Document(hash) = &former.status {
            self.by_hash.remove(hash);
        }
        if let Status::Document(hash) = &record.status {
            self.by_hash.insert(hash.clone(), address.to_owned());
        }
        self.all.insert(address.to_owned(), record);
    }
}
