//! Removing documents for good.
//!
//! Their keys are listed first, so whatever interrupts a purge, no refresh brings one back, and running it again
//! finishes it.

use std::collections::{HashMap, HashSet};

use autorag_model::scope::Hierarchy;
use foldhash::fast::RandomState;

use super::Writer;
use crate::{
    DocumentKey, Draft, Result,
    ledger::{PLANNING, Slot, content_key},
};

/// Which documents to purge.
#[derive(Clone, Copy)]
pub enum Selection<'a> {
    /// All of them, with the cursors and the connector's state.
    Everything,
    /// One.
    Document(DocumentKey),
    /// Those that have or had such a scope.
    Scopes(&'a dyn Fn(&Hierarchy) -> bool),
    /// These partitions, and the documents that no other holds.
    Partitions(&'a [String]),
}

impl Writer {
    /// How many documents a [`purge`](Self::purge) would remove.
    pub fn count(&mut self, selection: Selection<'_>) -> Result<u64> {
        Ok(self.select(selection)?.len() as u64)
    }

    /// Removes documents from the index, the journals and the disk, and answers how many. They are never taken again.
    pub fn purge(&mut self, selection: Selection<'_>) -> Result<u64> {
        let slots = self.select(selection)?;
        let documents = self.documents()?;
        let keys: Vec<DocumentKey> = slots.iter().map(|slot| DocumentKey::of(documents.id(*slot))).collect();
        self.add_purged(keys)?;
        self.attempt(|writer| {
            slots.iter().try_for_each(|slot| {
                writer.documents()?.set_holds(*slot, &[]);
                writer.rewrite(*slot, true, None)
            })
        })?;
        let purged = self.purged_keys()?;
        self.positions.remove_contents(|id| purged.contains(&DocumentKey::of(id)));
        let partitions = match selection {
            Selection::Everything => {
                self.positions.remove_state(PLANNING);
                self.partitions()
            }
            Selection::Partitions(ids) => ids.to_vec(),
            Selection::Document(_) | Selection::Scopes(_) => Vec::new(),
        };
        partitions.iter().try_for_each(|partition| self.remove_partition(partition))?;
        self.attempt(|writer| writer.write_commit(true).and_then(|()| writer.session.erase_deleted()))?;
        Ok(slots.len() as u64)
    }

    /// The keys of all documents that have been purged.
    pub fn purged_keys(&mut self) -> Result<HashSet<DocumentKey>> {
        Ok(self.purged()?.keys().copied().collect())
    }

    /// Whether the document with this id has been purged.
    pub fn is_purged(&mut self, id: &str) -> Result<bool> {
        Ok(self.purged()?.contains_key(&DocumentKey::of(id)))
    }

    /// What the draft's partition has kept of what a document was made from.
    pub fn content(&self, draft: &Draft, id: &str) -> Option<Vec<u8>> {
        self.positions.state(draft, &content_key(id))
    }

    /// Keeps or removes what a document was made from. Nothing is kept for a purged one.
    pub fn set_content(&mut self, draft: &mut Draft, id: &str, value: Option<Vec<u8>>) -> Result<()> {
        let is_purged = self.is_purged(id)?;
        draft.set_state(content_key(id), value.filter(|_| !is_purged));
        Ok(())
    }

    pub(super) fn add_purged(&mut self, keys: Vec<DocumentKey>) -> Result<()> {
        if keys.is_empty() {
            return Ok(());
        }
        let purged = self.purged()?;
        purged.extend(keys.into_iter().map(|key| (key, false)));
        let mut all: Vec<DocumentKey> = purged.keys().copied().collect();
        all.sort_unstable();
        self.session.set_purged(&all)
    }

    /// Whether the document has been purged, which is counted once for each.
    pub(super) fn turns_away_as_purged(&mut self, id: &str) -> Result<bool> {
        let purged = self.purged()?;
        let known = if purged.is_empty() { None } else { purged.get_mut(&DocumentKey::of(id)) };
        let Some(was_offered) = known.map(|was_offered| std::mem::replace(was_offered, true)) else { return Ok(false) };
        self.left_out.purged += u64::from(!was_offered);
        Ok(true)
    }

    fn purged(&mut self) -> Result<&mut HashMap<DocumentKey, bool, RandomState>> {
        Ok(match &mut self.purged {
            Some(purged) => purged,
            none => none.insert(self.store.purged()?.into_iter().map(|key| (key, false)).collect()),
        })
    }

    fn select(&mut self, selection: Selection<'_>) -> Result<Vec<Slot>> {
        let ids = if let Selection::Partitions(ids) = selection { ids } else { &[] };
        let partitions: HashSet<_> = ids.iter().filter_map(|id| Some(self.positions.find(id)?.0)).collect();
        let documents = &*self.documents()?;
        let is_selected = |slot: &Slot| match selection {
            Selection::Everything => true,
            Selection::Document(key) => DocumentKey::of(documents.id(*slot)) == key,
            Selection::Scopes(matches) => {
                let scopes = documents.placement(*slot).unwrap_or_default().scopes;
                scopes.current.iter().chain(&scopes.former).any(matches)
            }
            Selection::Partitions(_) => documents.holds(*slot).iter().all(|hold| partitions.contains(&hold.partition)),
        };
        Ok(documents.all().filter(is_selected).collect())
    }
}
