//! One refresh of the test host: plan, sync, sweep.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Host, Receipt};
use crate::{Connector, Document, ErrorKind, Mode, Partition, Result, SyncRun, connector};

impl<C: Connector> Host<C> {
    pub(super) fn run(&mut self, mode: Mode) -> Receipt {
        let before = self.memory.documents();
        self.memory.receipt = Receipt::default();
        if let Err(error) = self.sync_partitions(mode) {
            self.memory.receipt.errors.push(error);
        }
        let after = self.memory.documents();
        let differs = |old: &Document, new: &Document| old.clone().version(&new.version) != *new;
        Receipt {
            added: after.keys().filter(|id| !before.contains_key(*id)).count(),
            updated: after.iter().filter(|(id, new)| before.get(*id).is_some_and(|old| differs(old, new))).count(),
            deleted: before.keys().filter(|id| !after.contains_key(*id)).count(),
            ..std::mem::take(&mut self.memory.receipt)
        }
    }

    fn sync_partitions(&mut self, asked: Mode) -> Result<()> {
        let config = connector::parse_config::<C>(&self.config)?;
        C::check(&config)?;
        let manifest: Value = serde_json::from_str(C::MANIFEST)?;
        self.memory.needs = manifest["needs"].clone();
        self.memory.is_only_copy = manifest["content"]["onlyCopy"] == true;
        self.memory.has_stable_scopes = manifest["content"]["stableScopes"] == true;
        self.memory.released.clear();
        self.memory.config = serde_json::from_str(&self.config)?;
        let known = self.memory.known_partitions();
        self.memory.budget.begin_refresh(self.now());
        let mut plan = self.memory.enter(None, || C::partitions(&config, &known))?;
        let succeeded = self.sync_in_rounds(&plan.partitions, &plan.shared, asked);
        let Receipt { errors, is_unfinished, .. } = &self.memory.receipt;
        let may_hide_a_move =
            errors.iter().any(|error| error.kind != ErrorKind::NotFound) || *is_unfinished && plan.partitions.len() > 1;
        let must_wait = may_hide_a_move && !self.memory.has_stable_scopes && asked != Mode::Full;
        plan.gone.retain(|id| !must_wait && !self.memory.is_protected(id));
        let listed = |id: &String| plan.partitions.iter().any(|partition| partition.id == *id);
        self.memory.receipt.orphaned = known.into_iter().filter(|id| !listed(id) && !plan.gone.contains(id)).collect();
        if !must_wait {
            self.memory.sweep(&succeeded, &plan.gone, asked == Mode::Full);
        }
        Ok(())
    }

    /// Syncs each partition for its news, and then for its backlog. Returns those that did not fail.
    fn sync_in_rounds(&mut self, partitions: &[Partition], shared: &str, asked: Mode) -> Vec<String> {
        let waiting = std::mem::take(&mut self.memory.budget.waiting);
        let mut ordered: Vec<&Partition> = partitions.iter().collect();
        ordered.sort_by_cached_key(|partition| waiting.iter().position(|id| *id == partition.id).unwrap_or(usize::MAX));
        let (mut succeeded, mut backlogs) = (Vec::new(), Vec::new());
        for partition in ordered {
            let receipt = &mut self.memory.receipt;
            let earlier = [std::mem::take(&mut receipt.ignored), std::mem::take(&mut receipt.unread)];
            let is_ok = self.sync(partition, shared, asked, partitions.len() > 1);
            let receipt = &mut self.memory.receipt;
            let [ignored, unread] = earlier;
            let own =
                [std::mem::replace(&mut receipt.ignored, ignored), std::mem::replace(&mut receipt.unread, unread)];
            if is_ok && self.memory.budget.has_paused && partitions.len() > 1 {
                backlogs.push((partition, own));
            } else {
                self.add_counts(own);
                succeeded.extend(is_ok.then(|| partition.id.clone()));
            }
        }
        for (turn, (partition, counts)) in backlogs.into_iter().enumerate() {
            // A second sync counts again what the first has counted.
            if self.memory.budget.is_spent(self.now()) && turn > 0 {
                self.add_counts(counts);
                self.memory.budget.waiting.push(partition.id.clone());
            } else {
                self.memory.receipt.paused.retain(|id| *id != partition.id);
                if !self.sync(partition, shared, asked, false) {
                    continue;
                }
            }
            succeeded.push(partition.id.clone());
        }
        succeeded
    }

    fn add_counts(&mut self, counts: [BTreeMap<String, u64>; 2]) {
        let Receipt { ignored, unread, .. } = &mut self.memory.receipt;
        for (total, counts) in [ignored, unread].into_iter().zip(counts) {
            counts.into_iter().for_each(|(reason, count)| *total.entry(reason).or_default() += count);
        }
    }

    /// Returns whether the sync returned without error.
    fn sync(&mut self, partition: &Partition, shared: &str, asked: Mode, is_news_round: bool) -> bool {
        let (cursor, mode) = self.memory.resume(&partition.id, asked);
        let run = SyncRun::new(partition.clone(), shared.to_owned(), cursor, mode);
        self.memory.receipt.bytes_shared += shared.len() as u64;
        self.memory.budget.begin_sync(is_news_round);
        if let Err(error) = self.memory.enter(Some(&partition.id), || connector::sync::<C>(&self.config, run)) {
            self.memory.receipt.errors.push(error);
            return false;
        }
        self.memory.finish(mode);
        if self.memory.budget.has_paused {
            self.memory.receipt.paused.push(partition.id.clone());
        }
        true
    }
}
