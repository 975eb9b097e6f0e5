//! A list in the partition's state that grows by one key a checkpoint, so that no checkpoint rewrites it.

use autorag_sdk::{Result, state};
use serde::{Serialize, de::DeserializeOwned};

pub struct Journal<T> {
    prefix: &'static str,
    pages: usize,
    unsaved: Vec<T>,
}

impl<T: Serialize + DeserializeOwned> Journal<T> {
    pub fn open(prefix: &'static str) -> Self {
        Self { prefix, pages: state::keys(prefix).len(), unsaved: Vec::new() }
    }

    /// The saved entries, oldest first.
    pub fn read(&self) -> Result<Vec<T>> {
        let mut entries = Vec::new();
        for page in 0..self.pages {
            entries.extend(state::get::<Vec<T>>(&self.key(page))?.unwrap_or_default());
        }
        Ok(entries)
    }

    pub fn push(&mut self, entry: T) {
        self.unsaved.push(entry);
    }

    pub fn save(&mut self) -> Result<()> {
        if !self.unsaved.is_empty() {
            state::set(&self.key(self.pages), &std::mem::take(&mut self.unsaved))?;
            self.pages += 1;
        }
        Ok(())
    }

    pub fn replace(&mut self, entries: impl IntoIterator<Item = T>) -> Result<()> {
        self.clear();
        self.unsaved.extend(entries);
        self.save()
    }

    pub fn clear(&mut self) {
        (0..self.pages).for_each(|page| state::remove(&self.key(page)));
        self.pages = 0;
        self.unsaved.clear();
    }

    fn key(&self, page: usize) -> String {
        format!("{}{page}", self.prefix)
    }
}
