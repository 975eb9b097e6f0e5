//! Counting what a store holds.

use std::collections::{BTreeMap, BTreeSet};

use autorag_model::{
    access::{Effect, InstanceAccess},
    scope::Hierarchy,
};

use super::{Snapshot, segment::StoredScope};
use crate::Result;

/// What a store holds, for one caller.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Census {
    /// How many documents.
    pub documents: u64,
    /// How many chunks.
    pub chunks: u64,
    /// How many documents have each scope.
    pub scopes: BTreeMap<Hierarchy, u64>,
    /// The former names of scopes. Only the operator's census has them.
    pub former_scopes: BTreeSet<Hierarchy>,
}

impl Snapshot {
    /// How many documents and chunks there are, whoever may see them.
    pub fn totals(&self) -> (u64, u64) {
        (self.document_count, self.searcher.num_docs())
    }

    /// Counts what a caller may see, or with `None` everything.
    pub fn census(&self, access: Option<&InstanceAccess>) -> Result<Census> {
        let mut census = Census::default();
        for segment in &self.segments {
            let gate = segment.gate(access)?;
            let scopes = segment.all_scopes()?;
            let mut counts = vec![0; scopes.len()];
            for chunk in segment.reader.doc_ids_alive() {
                let head = segment.head(chunk);
                if !gate.admits(head) {
                    continue;
                }
                census.chunks += 1;
                if head == chunk {
                    census.documents += 1;
                    let shown = segment.scope_numbers(head).filter(|number| gate.effect(*number) != Effect::None);
                    shown.for_each(|number| counts.get_mut(number).into_iter().for_each(|count| *count += 1));
                }
            }
            for (scope, count) in scopes.into_iter().zip(counts).filter(|(_, count)| *count > 0) {
                match scope {
                    StoredScope::Current(hierarchy) => *census.scopes.entry(hierarchy).or_default() += count,
                    StoredScope::Former(hierarchy) if access.is_none() => drop(census.former_scopes.insert(hierarchy)),
                    StoredScope::Former(_) => {}
                }
            }
        }
        Ok(census)
    }
}
