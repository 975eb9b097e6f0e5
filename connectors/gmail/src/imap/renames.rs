//! The former names of Gmail's labels. IMAP gives a label no id, so a renamed one is known by its messages.

use std::collections::{BTreeMap, BTreeSet};

use autorag_sdk::{Result, state};
use serde::{Deserialize, Serialize};

use super::ledger::{Ledger, Marks};

const KEY: &str = "labels";

/// Each label of the account, with the names that it had before.
#[derive(Default, Serialize, Deserialize)]
pub struct LabelNames(BTreeMap<String, BTreeSet<String>>);

impl LabelNames {
    pub fn load() -> Result<Self> {
        Ok(state::get(KEY)?.unwrap_or_default())
    }

    /// Whether no label has come or gone since the last sync.
    pub fn are_current(&self, labels: &BTreeSet<String>) -> bool {
        self.0.keys().eq(labels)
    }

    pub fn former(&self, label: &str) -> impl Iterator<Item = &String> {
        self.0.get(label).into_iter().flatten()
    }

    /// Treats a new label as the new name of a missing one if it is on all of that label's messages, and returns those
    /// labels. A wrong match is harmless, since former names are used only for denials.
    pub fn update(
        &mut self,
        labels: &BTreeSet<String>,
        ledger: &Ledger,
        present: &BTreeMap<u32, Marks>,
    ) -> Result<BTreeSet<String>> {
        let mut renamed = BTreeSet::new();
        if self.are_current(labels) {
            return Ok(renamed);
        }
        let new: Vec<&String> = labels.iter().filter(|label| !self.0.contains_key(*label)).collect();
        let vanished: Vec<_> = self.0.extract_if(.., |label, _| !labels.contains(label)).collect();
        self.0.extend(new.iter().map(|label| ((*label).clone(), BTreeSet::new())));
        for (old, older) in vanished {
            let mut successors = new.clone();
            let had_it = ledger.entries().iter().filter(|(_, entry)| entry.marks.labels.contains(&old));
            for marks in had_it.filter_map(|(uid, _)| present.get(uid)) {
                successors.retain(|label| marks.labels.contains(label));
            }
            for label in successors {
                self.0.entry(label.clone()).or_default().extend(older.iter().chain([&old]).cloned());
                renamed.insert(label.clone());
            }
        }
        state::set(KEY, self)?;
        Ok(renamed)
    }
}
