//! The sync's records and queues. They are kept in state, so they are committed with the documents.

use std::marker::PhantomData;

use autorag_sdk::{Result, state};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// How far each change log is read, by drive.
pub const TOKENS: Table<String> = Table::new("token/");
/// The listings that are not finished, by the folder or drive that they list.
pub const LISTINGS: Table<Listing> = Table::new("listing/");
pub const FOLDERS: Table<Folder> = Table::new("folder/");
/// The files and folders to look at by their id.
pub const RECHECKS: Table<()> = Table::new("doubt/");
/// The files that could not be read. Each refresh counts them.
pub const FAULTS: Table<Fault> = Table::new("fault/");
/// The files that are left out on purpose, each with the reason.
pub const IGNORED: Table<String> = Table::new("ignored/");
/// The keys without which Drive hides older files and folders that are shared by link.
pub const RESOURCE_KEYS: Table<String> = Table::new("resource-key/");
/// The Sheets of which only the first sheet is stored.
pub const FIRST_SHEETS: Table<()> = Table::new("first-sheet/");

#[derive(Default, Serialize, Deserialize)]
pub struct Listing {
    pub drive: Option<String>,
    /// With it, only the folder's own entries are listed.
    pub folder: Option<String>,
    pub page: Option<String>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Folder {
    /// The pass in which, or since which, its place was read. The change logs keep it right until the next.
    pub pass: u64,
    /// Whether what it holds is stored, or a listing for it is open.
    pub is_listed: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Fault {
    pub reason: String,
    /// The version that Drive refuses for good, which is not asked for again before the next pass.
    pub refused: Option<String>,
}

pub struct Table<T>(&'static str, PhantomData<T>);

impl<T: Serialize + DeserializeOwned> Table<T> {
    const fn new(prefix: &'static str) -> Self {
        Self(prefix, PhantomData)
    }

    pub fn get(&self, id: &str) -> Result<Option<T>> {
        state::get(&format!("{}{id}", self.0))
    }

    pub fn set(&self, id: &str, value: &T) -> Result<()> {
        state::set(&format!("{}{id}", self.0), value)
    }

    pub fn remove(&self, id: &str) {
        state::remove(&format!("{}{id}", self.0));
    }

    pub fn ids(&self) -> Vec<String> {
        state::keys(self.0).into_iter().map(|key| key[self.0.len()..].to_owned()).collect()
    }

    pub fn clear(&self) {
        self.ids().iter().for_each(|id| self.remove(id));
    }
}
