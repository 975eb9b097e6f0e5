//! Listings, and the deletions that follow from them.
//!
//! Ending a listing only dooms what it did not mention. The sweep comes when all partitions have ended, so a document
//! that moved has by then been put by its new partition and is never absent.
//!
//! A listing that lacks all or most of a partition may be a mishap. A deletion by id is the connector's own word, as
//! when someone empties their inbox, and is held back only if it takes most of a large store.

use std::collections::HashSet;

use autorag_model::{access::Scopes, time::TimeRange};
use serde::{Deserialize, Serialize};

use super::Writer;
use crate::{
    Draft, Result,
    ledger::{Listing, PartitionNumber, Slot},
};

/// Losing most of a store counts as a mishap only from this many documents, and most of one partition from ten times
/// as many. People do clear out a small folder.
const FEWEST_FOR_MOST: usize = 10;

/// How much a sweep may delete. A source that looks empty is more often unmounted than emptied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Tolerance {
    /// Less than most of the documents.
    Some,
    /// Anything but all of a partition, since the settings have changed.
    Most,
    /// Anything.
    All,
}

impl Writer {
    /// Opens a listing, in place of any open one.
    pub fn begin_listing(&mut self, draft: &mut Draft, range: TimeRange) {
        self.pointers.clock += 1;
        draft.listing = Some(Listing { range, since: self.pointers.clock });
    }

    /// Ends the open listing, and answers whether there was one.
    pub fn end_listing(&mut self, draft: &mut Draft) -> Result<bool> {
        let Some(Listing { range, since }) = draft.listing.take() else { return Ok(false) };
        if self.documents_in(range)?.doom_unmentioned(draft.partition, range, since) {
            let looks_empty = self.looks_empty(draft.partition)?;
            self.plan_sweep(draft.partition, looks_empty || draft.reads_files);
        }
        Ok(true)
    }

    /// The ids that the open listing has not mentioned.
    pub fn unlisted(&mut self, draft: &Draft) -> Result<Vec<String>> {
        let Some(Listing { range, since }) = draft.listing else { return Ok(Vec::new()) };
        Ok(self.documents_in(range)?.unmentioned(draft.partition, range, since))
    }

    /// Whether what the partition has let go is in doubt until it has been listed again.
    pub fn must_relist(&self, partition: &str) -> bool {
        self.positions.find(partition).is_some_and(|(_, position)| position.must_relist)
    }

    /// Leaves these documents to the sweep, since they may turn up in another partition.
    pub(super) fn let_go(&mut self, draft: &Draft, slots: &[Slot]) -> Result<()> {
        let documents = self.table()?;
        if slots.iter().filter(|slot| documents.doom(**slot, draft.partition)).count() > 0 {
            self.plan_sweep(draft.partition, draft.reads_files);
        }
        Ok(())
    }

    /// Whether the partition has let documents go that are still stored.
    pub fn has_pending_sweep(&self, partition: &str) -> bool {
        self.positions.find(partition).is_some_and(|(_, position)| position.sweep_pending)
    }

    /// Whether it has let all of them go.
    pub fn looks_emptied(&mut self, partition: &str) -> Result<bool> {
        self.pending(partition).map_or(Ok(false), |number| self.looks_empty(number))
    }

    /// Leaves a partition's sweep for a later refresh. If what it let go `is_in_doubt`, it is listed again first.
    pub fn postpone_sweep(&mut self, partition: &str, is_in_doubt: bool) -> Result<()> {
        if let Some(number) = self.pending(partition) {
            let must_relist = is_in_doubt || self.looks_empty(number)?;
            self.positions.update(number, |position| position.must_relist = must_relist);
        }
        Ok(())
    }

    /// Whether most of the store would be lost if these partitions were swept and those removed.
    pub fn would_lose_most(&mut self, swept: &[&str], removed: &[&str]) -> Result<bool> {
        let swept: Vec<PartitionNumber> = swept.iter().filter_map(|id| self.pending(id)).collect();
        let removed: HashSet<_> = removed.iter().filter_map(|id| Some(self.positions.find(id)?.0)).collect();
        if swept.is_empty() && removed.is_empty() {
            return Ok(false);
        }
        let documents = self.documents()?;
        let mut slots: Vec<Slot> =
            swept.iter().chain(&removed).flat_map(|number| documents.slots(*number, TimeRange::default())).collect();
        slots.sort_unstable();
        slots.dedup();
        let earlier = documents.count_at_start();
        let (deleted, missing): (Vec<Slot>, Vec<Slot>) =
            slots.into_iter().partition(|slot| swept.iter().any(|number| documents.is_deleted(*slot, *number)));
        let missing = self.count_lost(&missing, |number| removed.contains(&number))?;
        let lost = missing + self.count_lost(&deleted, |number| removed.contains(&number))?;
        Ok((missing >= FEWEST_FOR_MOST || lost >= 10 * FEWEST_FOR_MOST) && lost * 2 > earlier)
    }

    /// Deletes what the partition has let go. If that is more than is tolerated, it deletes nothing and answers `false`.
    pub fn sweep(&mut self, partition: &str, tolerance: Tolerance) -> Result<bool> {
        let Some(number) = self.pending(partition) else { return Ok(true) };
        let is_in_doubt = self.must_relist(partition);
        let documents = self.documents()?;
        let mut doomed = documents.slots(number, TimeRange::default());
        let held = doomed.len();
        doomed.retain(|slot| documents.is_doomed(*slot, number));
        let missing: Vec<Slot> = doomed.iter().copied().filter(|slot| !documents.is_deleted(*slot, number)).collect();
        let is_all = is_in_doubt && doomed.len() == held && tolerance != Tolerance::All;
        let is_most = missing.len() >= 10 * FEWEST_FOR_MOST && missing.len() * 2 > held && tolerance == Tolerance::Some;
        if is_all || is_most {
            let lost = self.count_lost(&missing, |_| false)?;
            if is_all && lost > 0 || is_most && lost * 2 > held {
                return self.postpone_sweep(partition, true).map(|()| false);
            }
        }
        self.replace_slots(number, &doomed, None)?;
        self.positions.update(number, |position| {
            position.sweep_pending = false;
            position.must_relist = false;
        });
        Ok(true)
    }

    /// How many documents the partition holds.
    pub fn partition_size(&mut self, partition: &str) -> Result<u64> {
        Ok(self.held_by(partition)?.len() as u64)
    }

    /// The distinct scopes of the documents that these partitions hold.
    pub fn scopes_held_by(&mut self, partitions: &[&str]) -> Result<Vec<Scopes>> {
        let mut scopes = HashSet::new();
        for partition in partitions {
            let (slots, documents) = (self.held_by(partition)?, self.documents()?);
            scopes.extend(slots.into_iter().filter_map(|slot| Some(documents.placement(slot)?.scopes)));
        }
        Ok(scopes.into_iter().collect())
    }

    /// Whether a sync of the partition has ever come to its end since it last started over.
    pub fn has_finished_a_sync(&self, partition: &str) -> bool {
        self.positions.find(partition).is_some_and(|(_, position)| position.reconciled_at.is_some())
    }

    /// Forgets a partition: its cursor, its state, and each document that no other holds.
    pub fn remove_partition(&mut self, partition: &str) -> Result<()> {
        let Some((number, _)) = self.positions.find(partition) else { return Ok(()) };
        let held = self.held_by(partition)?;
        self.replace_slots(number, &held, None)?;
        self.positions.remove(number);
        Ok(())
    }

    fn pending(&self, partition: &str) -> Option<PartitionNumber> {
        self.positions.find(partition).filter(|(_, position)| position.sweep_pending).map(|(number, _)| number)
    }

    /// The doubt is committed with the doomed documents, so a refresh that is cut off before its verdict leaves it.
    fn plan_sweep(&mut self, partition: PartitionNumber, is_in_doubt: bool) {
        self.positions.update(partition, |position| {
            position.sweep_pending = true;
            position.must_relist |= is_in_doubt;
        });
    }

    fn looks_empty(&mut self, partition: PartitionNumber) -> Result<bool> {
        let documents = self.documents()?;
        let held = documents.slots(partition, TimeRange::default());
        Ok(held.iter().all(|slot| documents.is_doomed(*slot, partition)))
    }

    /// How many of these documents no partition would hold any more, and have not come again under another id.
    fn count_lost(&mut self, slots: &[Slot], leaving: impl Fn(PartitionNumber) -> bool) -> Result<usize> {
        let arrivals = self.pointers.arrivals.clone();
        let documents = &*self.documents()?;
        let is_new =
            |slot: &Slot| arrivals.is_unsettled(documents.generation(*slot)) && documents.survives(*slot, &leaving);
        let arrived: HashSet<u64> = documents.all().filter(is_new).map(|slot| documents.content(slot).key).collect();
        let is_lost =
            |slot: &&Slot| !documents.survives(**slot, &leaving) && !arrived.contains(&documents.content(**slot).key);
        Ok(slots.iter().filter(is_lost).count())
    }
}
