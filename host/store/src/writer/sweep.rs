//! Listings, and the deletions that follow from them.
//!
//! Ending a listing only dooms what it did not mention. The sweep comes when all partitions have ended, so a document
//! that moved has by then been put by its new partition and is never absent.

use autorag_model::time::TimeRange;

use super::Writer;
use crate::{Draft, Result, ledger::Listing};

impl Writer {
    /// Opens a listing, in place of any open one.
    pub fn begin_listing(&mut self, draft: &mut Draft, range: TimeRange) {
        self.pointers.clock += 1;
        draft.listing = Some(Listing { range, since: self.pointers.clock });
    }

    /// Ends the open listing, and answers whether there was one.
    pub fn end_listing(&mut self, draft: &mut Draft) -> Result<bool> {
        let Some(Listing { range, since }) = draft.listing.take() else { return Ok(false) };
        let (documents, partition) = (self.documents()?, draft.partition);
        if documents.doom_unmentioned(partition, range, since) {
            let held = documents.slots(partition, TimeRange::default());
            let is_all = held.iter().all(|slot| documents.is_doomed(*slot, partition));
            self.positions
                .update(partition, |position| (position.sweep_pending, position.looks_empty) = (true, is_all));
        }
        Ok(true)
    }

    /// Deletes what the partition's ended listings did not mention.
    ///
    /// A source that looks empty is more often unmounted than emptied. So unless `may_empty`, a sweep that would
    /// empty the partition and lose a document is refused, and the answer is `false`.
    pub fn sweep(&mut self, partition: &str, may_empty: bool) -> Result<bool> {
        let Some((number, _)) = self.positions.find(partition).filter(|(_, position)| position.sweep_pending) else {
            return Ok(true);
        };
        let documents = self.documents()?;
        let mut doomed = documents.slots(number, TimeRange::default());
        let held = doomed.len();
        doomed.retain(|slot| documents.is_doomed(*slot, number));
        if !may_empty && doomed.len() == held && !doomed.iter().all(|slot| documents.survives(*slot)) {
            return Ok(false);
        }
        self.replace_slots(number, &doomed, None)?;
        self.positions.update(number, |position| (position.sweep_pending, position.looks_empty) = (false, false));
        Ok(true)
    }

    /// How many documents the partition holds.
    pub fn partition_size(&mut self, partition: &str) -> Result<u64> {
        let Some((number, _)) = self.positions.find(partition) else { return Ok(0) };
        Ok(self.documents()?.slots(number, TimeRange::default()).len() as u64)
    }

    /// Whether a sync of the partition has ever come to its end since it last started over.
    pub fn has_finished_a_sync(&self, partition: &str) -> bool {
        self.positions.find(partition).is_some_and(|(_, position)| position.reconciled_at.is_some())
    }

    /// Forgets a partition: its cursor, its state, and each document that no other holds.
    pub fn remove_partition(&mut self, partition: &str) -> Result<()> {
        let Some((number, _)) = self.positions.find(partition) else { return Ok(()) };
        let held = self.documents()?.slots(number, TimeRange::default());
        self.replace_slots(number, &held, None)?;
        self.positions.remove(number);
        Ok(())
    }
}
