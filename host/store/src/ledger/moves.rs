//! What the ledger remembers so that a document keeps its former scopes when it moves.
//!
//! A file that moves gets another id, so the ledger sees one document go and another come with the same content.

use std::collections::{BTreeMap, HashMap};

use autorag_model::{scope::Hierarchy, time::Timestamp};
use foldhash::fast::RandomState;
use serde::{Deserialize, Serialize};

/// How long after a document has gone its content counts as moved if it turns up again.
const REMEMBERED_MS: i64 = 30 * 24 * 3_600_000;

/// A folder, label or the like that has another name now. What is added to it later has the old name too.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Rename {
    pub from: Hierarchy,
    pub to: Hierarchy,
}

/// Where documents with some content lay before they went.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Departure {
    pub scopes: Vec<Hierarchy>,
    at: Timestamp,
}

#[derive(Default)]
pub(crate) struct Moves {
    /// By the documents' [`Content::key`](super::Content::key).
    pub departures: HashMap<u64, Departure, RandomState>,
    pub unsaved_departures: Vec<u64>,
    /// The old names of each renamed scope.
    renames: BTreeMap<Hierarchy, Vec<Hierarchy>>,
    pub unsaved_renames: Vec<Rename>,
}

impl Moves {
    pub(crate) fn depart(&mut self, content: u64, scopes: impl IntoIterator<Item = Hierarchy>) {
        let at = Timestamp::now();
        let departure = self.departures.entry(content).or_insert(Departure { scopes: Vec::new(), at });
        departure.at = at;
        departure.scopes.extend(scopes);
        departure.scopes.sort_unstable();
        departure.scopes.dedup();
        self.unsaved_departures.push(content);
    }

    pub(crate) fn forget_old_departures(&mut self) {
        let now = Timestamp::now();
        self.departures.retain(|_, departure| departure.at.plus(REMEMBERED_MS) > now);
    }

    pub(crate) fn rename(&mut self, rename: Rename) {
        let names = self.renames.entry(rename.to.clone()).or_default();
        if !names.contains(&rename.from) {
            names.push(rename.from.clone());
            self.unsaved_renames.push(rename);
        }
    }

    pub(crate) fn renames(&self) -> impl Iterator<Item = Rename> {
        let of_one = |(to, names): (&Hierarchy, &Vec<Hierarchy>)| {
            names.iter().map(|from| Rename { from: from.clone(), to: to.clone() }).collect::<Vec<_>>()
        };
        self.renames.iter().flat_map(of_one)
    }

    /// The names that a scope had before it, or something above it, was renamed.
    pub(crate) fn former_names(&self, scope: &Hierarchy) -> Vec<Hierarchy> {
        let mut former = Vec::new();
        for ancestor in scope.ancestors().filter(|_| !self.renames.is_empty()) {
            let below = &scope.as_str()[ancestor.as_str().len()..];
            let names = self.renames.get(&ancestor).into_iter().flatten();
            former.extend(names.map(|name| Hierarchy::from_stored(&format!("{}{below}", name.as_str()))));
        }
        former
    }

    /// Forgets the renames to such scopes, and the departures from them. The journal has to be written afresh.
    pub(crate) fn forget(&mut self, matches: impl Fn(&Hierarchy) -> bool) {
        self.renames.retain(|to, _| !matches(to));
        self.departures.retain(|_, departure| !departure.scopes.iter().any(&matches));
    }
}
