//! What the division of a folder among sources asks of a store.

use std::collections::{BTreeSet, HashMap};

use autorag_model::{document::Placement, scope::Hierarchy, time::TimeRange};

use super::Writer;
use crate::{Draft, Result, ledger::Slot};

impl Writer {
    /// Gives these foreign scopes to each document of the partition, and answers with all that its documents have.
    pub fn add_foreign_scopes(&mut self, draft: &Draft, scopes: &[Hierarchy]) -> Result<Vec<Hierarchy>> {
        let documents = self.documents()?;
        let mut placements: HashMap<Placement, Vec<Slot>> = HashMap::new();
        for slot in documents.slots(draft.partition, TimeRange::default()) {
            for hold in documents.holds(slot).into_iter().filter(|hold| hold.partition == draft.partition) {
                placements.entry(hold.placement).or_default().push(slot);
            }
        }
        let held = placements.keys().flat_map(|placement| &placement.scopes.current);
        let mut foreign: BTreeSet<Hierarchy> = held.filter(|scope| scope.is_foreign()).cloned().collect();
        if scopes.iter().any(|scope| !foreign.contains(scope)) {
            for (placement, slots) in placements {
                self.replace_slots(draft.partition, &slots, Some(&placement.with_scopes(scopes)))?;
            }
            foreign.extend(scopes.iter().cloned());
        }
        Ok(foreign.into_iter().collect())
    }

    /// Deletes at once those of the documents that the partition has let go whose ids pass a test.
    pub fn sweep_only(&mut self, partition: &str, is_certain: impl Fn(&str) -> bool) -> Result<()> {
        let Some((number, _)) = self.positions.find(partition).filter(|_| self.has_pending_sweep(partition)) else {
            return Ok(());
        };
        let documents = self.documents()?;
        let mut slots = documents.slots(number, TimeRange::default());
        slots.retain(|slot| documents.is_doomed(*slot, number) && is_certain(documents.id(*slot)));
        self.replace_slots(number, &slots, None)
    }
}
