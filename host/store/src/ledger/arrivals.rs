//! Which new documents a caller with denials may see yet.
//!
//! A new document may still gain a scope: a mail is in a second folder that has not been read, or a note turns out to
//! have moved here from a denied one. So each document has a *generation*, and a caller with denials sees only the
//! generations whose scopes are settled. Generation 0 is settled from the start.

use autorag_model::{
    access::{Effect, InstanceAccess},
    scope::Hierarchy,
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Arrivals {
    /// The newest generation that has a document.
    latest: u64,
    /// The documents up to this generation can gain no scope but those in `doubted`.
    read: u64,
    /// The documents up to this generation can gain none.
    settled: u64,
    /// The scopes of the partitions that the last refresh could not read.
    doubted: Vec<Hierarchy>,
}

impl Arrivals {
    /// The generation of a document that arrives now.
    pub(crate) fn arrive(&mut self) -> u64 {
        self.latest = self.read + 1;
        self.latest
    }

    pub(crate) fn is_unsettled(&self, generation: u64) -> bool {
        generation > self.settled
    }

    pub(crate) fn has_unsettled(&self) -> bool {
        self.is_unsettled(self.latest)
    }

    /// Notes that a refresh has read every partition but those with the `doubted` scopes.
    pub(crate) fn settle(&mut self, doubted: Vec<Hierarchy>) {
        self.read = self.latest;
        if doubted.is_empty() {
            self.settled = self.latest;
        }
        self.doubted = doubted;
    }

    /// The newest generation that a caller may see, or `None` if it may see all.
    pub(crate) fn newest_visible(&self, access: &InstanceAccess) -> Option<u64> {
        if !access.has_denials() {
            return None;
        }
        let is_in_doubt = self.doubted.iter().any(|scope| access.effect(scope) == Effect::Denies);
        Some(if is_in_doubt { self.settled } else { self.read }).filter(|newest| *newest < self.latest)
    }
}
