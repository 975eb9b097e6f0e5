//! Removing documents for good.
//!
//! Their keys are listed first, so whatever interrupts a purge, no refresh brings one back, and running it again
//! finishes it. The list has each document's id and its content, which stays out under any id and in any instance.

use std::collections::{HashMap, HashSet};

use autorag_model::scope::Hierarchy;
use foldhash::fast::RandomState;

use super::Writer;
use crate::{
    DocumentKey, Draft, Result,
    ledger::{PLANNING, Slot, Wanted, content_key},
};

/// Which documents to purge.
#[derive(Clone, Copy)]
pub enum Selection<'a> {
    /// All of them, with the cursors and the connector's state.
    Everything,
    /// One.
    Document(DocumentKey),
    /// Those that have such a scope, or whose connector gives it as an earlier name.
    Scopes(&'a dyn Fn(&Hierarchy) -> bool),
    /// These partitions, and the documents that no other holds.
    Partitions(&'a [String]),
}

impl Selection<'_> {
    /// Whether it takes in all that has this scope.
    pub(super) fn covers(&self, scope: &Hierarchy) -> bool {
        match self {
            Self::Everything => true,
            Self::Scopes(matches) => matches(scope),
            Self::Document(_) | Self::Partitions(_) => false,
        }
    }
}

/// What is not to come back.
pub(super) struct Purged {
    /// This store's ids and contents, each with whether it has been offered again.
    own: HashMap<DocumentKey, bool, RandomState>,
    is_unsaved: bool,
    /// The purged content of all stores, but for what another document of this one has too.
    contents: Option<HashSet<DocumentKey, RandomState>>,
}

impl Writer {
    /// How many documents a [`purge`](Self::purge) would remove.
    pub fn count(&mut self, selection: Selection<'_>) -> Result<u64> {
        let (slots, documents) = (self.select(selection)?, self.documents()?);
        Ok(slots.into_iter().filter(|slot| documents.is_indexed(*slot)).count() as u64)
    }

    /// Removes documents from the index, the journals and the disk, and answers how many. They are never taken again.
    pub fn purge(&mut self, selection: Selection<'_>) -> Result<u64> {
        self.session.lock_vectors()?;
        let (count, slots) = (self.count(selection)?, self.select(selection)?);
        let documents = self.documents()?;
        let keys =
            |slot: &Slot| [DocumentKey::of(documents.id(*slot)), DocumentKey::of_content(documents.content(*slot).key)];
        let keys: Vec<DocumentKey> = slots.iter().flat_map(keys).collect();
        for slot in &slots {
            documents.moves.departures.remove(&documents.content(*slot).key);
        }
        documents.moves.forget(|scope| selection.covers(scope));
        self.share_purged(&keys)?;
        self.add_purged(keys)?;
        self.save_purged()?;
        self.attempt(|writer| {
            slots.iter().try_for_each(|slot| {
                let documents = writer.documents()?;
                let was_indexed = documents.is_indexed(*slot);
                documents.set_holds(*slot, &[]);
                documents.set_trail(*slot, Vec::new());
                writer.rewrite(*slot, was_indexed, None)
            })
        })?;
        self.clear_purged_from_state()?;
        let partitions = match selection {
            Selection::Everything => {
                self.positions.remove_state(PLANNING);
                self.partitions()
            }
            Selection::Partitions(ids) => ids.to_vec(),
            Selection::Document(_) | Selection::Scopes(_) => Vec::new(),
        };
        partitions.iter().try_for_each(|partition| self.remove_partition(partition))?;
        self.attempt(Self::commit_and_erase)?;
        Ok(count)
    }

    /// Commits, and erases what was deleted from the files. If that is cut off, the next command finishes it.
    pub(super) fn commit_and_erase(&mut self) -> Result<()> {
        self.pointers.must_erase = true;
        self.write_commit(true)?;
        self.session.erase_deleted()?;
        self.pointers.must_erase = false;
        self.write_commit(false)
    }

    /// The keys of all documents that have been purged.
    pub fn purged_keys(&mut self) -> Result<HashSet<DocumentKey>> {
        Ok(self.purged()?.own.keys().copied().collect())
    }

    /// Whether the document with this id has been purged.
    pub fn is_purged(&mut self, id: &str) -> Result<bool> {
        Ok(self.purged()?.own.contains_key(&DocumentKey::of(id)))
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

    /// Whether no state is saved any more, because the connector could put a purged document's words back into it.
    pub fn refuses_state(&mut self) -> Result<bool> {
        Ok(!self.pointers.traits.clean_state && !self.purged()?.own.is_empty())
    }

    /// Whether the draft may be saved. If not, its partition's next sync starts from nothing.
    pub(super) fn may_save(&mut self, draft: &Draft) -> Result<bool> {
        let is_refused = draft.has_state() && self.refuses_state()?;
        if is_refused {
            self.positions.restart(draft.partition);
        }
        Ok(!is_refused)
    }

    pub(super) fn clear_purged_from_state(&mut self) -> Result<()> {
        let purged = self.purged_keys()?;
        self.positions.remove_contents(|id| purged.contains(&DocumentKey::of(id)));
        if self.refuses_state()? {
            self.positions.remove_opaque_state();
        }
        Ok(())
    }

    pub(super) fn add_purged(&mut self, keys: impl IntoIterator<Item = DocumentKey>) -> Result<()> {
        let purged = self.purged()?;
        for key in keys {
            purged.is_unsaved |= purged.own.insert(key, false).is_none();
        }
        Ok(())
    }

    /// Keeps the content among these keys out of the other stores too.
    pub(super) fn share_purged(&self, keys: &[DocumentKey]) -> Result<()> {
        let mut contents = keys.iter().filter(|key| key.is_of_content()).peekable();
        if contents.peek().is_none() {
            return Ok(());
        }
        self.store.stores.edit_purged_content(|shared| shared.extend(contents))
    }

    pub(super) fn save_purged(&mut self) -> Result<()> {
        if let Some(purged) = self.purged.as_mut().filter(|purged| purged.is_unsaved) {
            let mut all: Vec<DocumentKey> = purged.own.keys().copied().collect();
            all.sort_unstable();
            self.session.set_purged(&all)?;
            purged.is_unsaved = false;
        }
        Ok(())
    }

    /// Whether the document has been purged, under this id or another. A new id of purged content is purged too.
    pub(super) fn turns_away(&mut self, id: &str, content: u64) -> Result<bool> {
        let key = DocumentKey::of_content(content);
        if self.purged_contents()?.contains(&key) && !self.contains(id)? && !self.is_purged(id)? {
            self.add_purged([DocumentKey::of(id), key])?;
            self.has_adopted_purge = true;
        }
        self.turns_away_id(id)
    }

    /// Whether the id has been purged, which is counted once for each.
    pub(super) fn turns_away_id(&mut self, id: &str) -> Result<bool> {
        let purged = &mut self.purged()?.own;
        let known = if purged.is_empty() { None } else { purged.get_mut(&DocumentKey::of(id)) };
        let Some(was_offered) = known.map(|was_offered| std::mem::replace(was_offered, true)) else { return Ok(false) };
        self.left_out.purged += u64::from(!was_offered);
        Ok(true)
    }

    fn purged_contents(&mut self) -> Result<&HashSet<DocumentKey, RandomState>> {
        if self.purged()?.contents.is_none() {
            let mut contents: HashSet<_, RandomState> = self.store.stores.purged_content()?.into_iter().collect();
            contents.extend(self.purged()?.own.keys().filter(|key| key.is_of_content()));
            // Purging a copy must not cost the original when that is moved.
            if !contents.is_empty() {
                let keys = contents.iter().map(|key| key.content()).collect();
                let documents = &*self.documents_with(Wanted::Contents(&keys))?;
                let stored = documents.all().map(|slot| documents.content(slot).key);
                for content in stored.chain(documents.moves.departures.keys().copied()) {
                    contents.remove(&DocumentKey::of_content(content));
                }
            }
            self.purged()?.contents = Some(contents);
        }
        Ok(self.purged()?.contents.get_or_insert_default())
    }

    fn purged(&mut self) -> Result<&mut Purged> {
        Ok(match &mut self.purged {
            Some(purged) => purged,
            none => {
                let own = self.store.purged()?.into_iter().map(|key| (key, false)).collect();
                none.insert(Purged { own, is_unsaved: false, contents: None })
            }
        })
    }

    pub(super) fn select(&mut self, selection: Selection<'_>) -> Result<Vec<Slot>> {
        let ids = if let Selection::Partitions(ids) = selection { ids } else { &[] };
        let partitions: HashSet<_> = ids.iter().filter_map(|id| Some(self.positions.find(id)?.0)).collect();
        let documents = &*self.documents()?;
        let is_selected = |slot: &Slot| match selection {
            Selection::Everything => true,
            Selection::Document(key) => DocumentKey::of(documents.id(*slot)) == key,
            // Not by the scopes that it has moved out of: purging the trash must spare what was taken out of it.
            Selection::Scopes(matches) => documents
                .held_placements(*slot)
                .any(|placement| placement.scopes.current.iter().chain(&placement.scopes.former).any(matches)),
            Selection::Partitions(_) => documents.holds(*slot).iter().all(|hold| partitions.contains(&hold.partition)),
        };
        Ok(documents.all().filter(is_selected).collect())
    }
}
