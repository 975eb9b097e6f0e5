//! What the upgrade changes in the state and the documents of a built-in connector.

use std::collections::{BTreeMap, HashMap, HashSet};

use autorag_model::document::Document;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    ledger::{PartitionNumber, Position, Positions, content_key},
    writer::upgrade::{details, links::without_secrets, message::Remainder},
};

type StateKey = (PartitionNumber, String);

/// One partition's state of format 1. The plan's has no position.
pub(super) struct OldState<'a> {
    pub number: PartitionNumber,
    pub position: Option<&'a Position>,
    values: BTreeMap<&'a str, &'a [u8]>,
}

impl<'a> OldState<'a> {
    pub fn all(positions: &'a Positions) -> Vec<Self> {
        let mut states = BTreeMap::new();
        for (number, position) in positions.all() {
            states.insert(number, Self { number, position: Some(position), values: BTreeMap::new() });
        }
        for ((number, key), value) in positions.all_state() {
            let state =
                states.entry(*number).or_insert(Self { number: *number, position: None, values: BTreeMap::new() });
            state.values.insert(key, value);
        }
        states.into_values().collect()
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_slice(self.values.get(key)?).ok()
    }

    pub fn keys(&self, prefix: &'a str) -> impl Iterator<Item = &'a str> {
        self.values.range(prefix..).map(|(key, _)| *key).take_while(move |key| key.starts_with(prefix))
    }
}

/// It is worked out before the documents are rewritten and applied after, so an upgrade that runs again finds the same.
#[derive(Default)]
pub(in crate::writer) struct Conversion {
    pub(super) values: Vec<(StateKey, Option<Vec<u8>>)>,
    pub(super) positions: Vec<(PartitionNumber, Position)>,
    /// By id, what is left of each chat document in which purged messages had come back.
    pub(super) remainders: HashMap<String, Remainder>,
    /// The hashes of the feeds' addresses.
    pub(super) feed_addresses: HashSet<String>,
    pub(super) skill: String,
}

impl Conversion {
    pub(super) fn set(&mut self, partition: PartitionNumber, key: &str, value: &Value) {
        self.values.push(((partition, key.to_owned()), Some(value.to_string().into_bytes())));
    }

    pub(super) fn set_content(&mut self, partition: PartitionNumber, document: &str, value: &Value) {
        self.set(partition, &content_key(document), value);
    }

    /// Removes the keys that start with any of these.
    pub(super) fn remove(&mut self, state: &OldState<'_>, prefixes: &[&'static str]) {
        let keys = prefixes.iter().flat_map(|prefix| state.keys(prefix));
        self.values.extend(keys.map(|key| ((state.number, key.to_owned()), None)));
    }

    pub(super) fn set_position(&mut self, partition: PartitionNumber, position: Position) {
        self.positions.push((partition, position));
    }

    /// The document with its details and without what it must not hold, unless nothing is left of it.
    pub(in crate::writer) fn mend(&self, mut document: Document) -> Option<Document> {
        details::derive(&self.skill, &mut document);
        if self.skill == "gmail" {
            drop_label_ids(&mut document.description.metadata);
        }
        if !self.feed_addresses.is_empty() {
            let url = document.description.url.take();
            document.description.url = url.and_then(|url| without_secrets(url, &self.feed_addresses));
        }
        match self.remainders.get(&document.description.id) {
            Some(remainder) => remainder.apply(document),
            None => Some(document),
        }
    }

    pub(super) fn apply(self, positions: &mut Positions) {
        for (place, value) in self.values {
            match value {
                Some(value) => positions.restore_state(place, value),
                None => positions.remove_value(place),
            }
        }
        for (number, position) in self.positions {
            positions.restore(number, position);
        }
    }
}

/// Gmail's `labelIds` were those at the time of download, and never changed with the message's labels.
fn drop_label_ids(metadata: &mut String) {
    if let Ok(Value::Object(mut fields)) = serde_json::from_str(metadata)
        && fields.remove("labelIds").is_some()
    {
        *metadata = Value::Object(fields).to_string();
    }
}
