//! The labels that each message has had so far in one file, so that identical copies get their union. A pack keeps
//! its scopes in the same way.

use std::collections::HashMap;

use autorag_sdk::Result;
use serde::{Deserialize, Serialize};

use crate::{journal::Journal, volume::fingerprint};

/// Many messages share the same set of labels, so each set is stored once.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Entry {
    /// A message, and the number of its set.
    Message(u64, usize),
    Set(Vec<String>),
}

pub struct SeenLabels {
    journal: Journal<Entry>,
    sets: Vec<Vec<String>>,
    numbers: HashMap<Vec<String>, usize>,
    messages: HashMap<u64, usize>,
}

impl SeenLabels {
    pub fn fresh(prefix: &'static str) -> Self {
        let mut seen = Self::unread(prefix);
        seen.journal.clear();
        seen
    }

    pub fn resumed(prefix: &'static str) -> Result<Self> {
        let mut seen = Self::unread(prefix);
        for entry in seen.journal.read()? {
            match entry {
                Entry::Message(key, number) => drop(seen.messages.insert(key, number)),
                Entry::Set(set) => drop(seen.number(set)),
            }
        }
        Ok(seen)
    }

    fn unread(prefix: &'static str) -> Self {
        Self { journal: Journal::open(prefix), sets: Vec::new(), numbers: HashMap::new(), messages: HashMap::new() }
    }

    /// Notes a copy's labels, and returns those of all copies.
    pub fn merge(&mut self, id: &str, mut labels: Vec<String>) -> &[String] {
        if labels.is_empty() && self.messages.is_empty() {
            return &[];
        }
        let key = fingerprint([id]);
        labels.extend(self.messages.get(&key).into_iter().flat_map(|&number| &self.sets[number]).cloned());
        labels.sort_unstable();
        labels.dedup();
        if !self.numbers.contains_key(&labels) {
            self.journal.push(Entry::Set(labels.clone()));
        }
        let number = self.number(labels);
        if self.messages.insert(key, number) != Some(number) {
            self.journal.push(Entry::Message(key, number));
        }
        &self.sets[number]
    }

    pub fn save(&mut self) -> Result<()> {
        self.journal.save()
    }

    fn number(&mut self, set: Vec<String>) -> usize {
        *self.numbers.entry(set).or_insert_with_key(|set| {
            self.sets.push(set.clone());
            self.sets.len() - 1
        })
    }
}
