//! What is remembered of each address that a crawl has met.

use std::collections::{BTreeMap, HashSet};

use autorag_sdk::{Result, state};
use serde::{Deserialize, Serialize};

const MAX_CANONICAL_CHAIN: usize = 10;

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

    /// An address, the one that stands for it, the one that stands for that, and so on.
    pub fn originals<'a>(&'a self, address: &'a str) -> impl Iterator<Item = &'a str> {
        let next = |address: &&str| match &self.all.get(*address)?.status {
            Status::Copy { of, .. } => Some(of.as_str()),
            _ => None,
        };
        std::iter::successors(Some(address), next).take(MAX_CANONICAL_CHAIN)
    }

    /// The copies to read next because their original is no longer indexed, or no longer the same. One whose original
    /// is such a copy too waits for that, unless all do.
    pub fn orphans(&self, except: &HashSet<String>) -> Vec<String> {
        let leads_to_document = |of: &str| self.originals(of).any(|it| self.get(it).is_document());
        let mut orphans = BTreeMap::new();
        for (address, record) in self.all.iter().filter(|(address, _)| !except.contains(*address)) {
            if let Status::Copy { of, hash } = &record.status
                && hash.as_ref().map_or_else(|| !leads_to_document(of), |hash| !self.by_hash.contains_key(hash))
            {
                orphans.insert(address, of);
            }
        }
        let all_wait = orphans.values().all(|of| orphans.contains_key(of));
        orphans.iter().filter(|(_, of)| all_wait || !orphans.contains_key(*of)).map(|(it, _)| (*it).clone()).collect()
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
