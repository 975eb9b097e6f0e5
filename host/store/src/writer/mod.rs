//! The one writer of a store.
//!
//! **After a crash at any instant the store is as it was at the last commit, and no cursor in it is ahead of its
//! documents.** A commit names the documents and the journals' lengths in one step. A cursor reaches the journal only
//! through a checkpoint, which follows the documents that it covers. Once a write has failed, memory and index may
//! disagree, so nothing more is committed.

mod amend;
mod dry_run;
mod folders;
mod incoming;
mod moves;
mod purge;
mod sweep;
mod transfer;
mod upgrade;
mod verify;

use std::{collections::HashSet, time::Instant};

use autorag_model::{
    document::{Document, Placement},
    manifest::ContentTraits,
    scope::Hierarchy,
    sync::{Item, Mode},
    time::{TimeRange, Timestamp},
};
pub(crate) use dry_run::DryRunSession;
use foldhash::fast::RandomState;
pub use incoming::Incoming;
use purge::Purged;
pub use purge::Selection;
use serde::Serialize;
pub use sweep::Tolerance;
pub use transfer::{Importer, Record};

use crate::{
    Changes, DocumentKey, Draft, Result, Snapshot, Store, StoreError, SyncTerms, Withheld,
    backend::Session,
    chunked::Chunked,
    ledger::{Documents, PLANNING, PartitionNumber, Pointers, Positions, Slot, Tick, Wanted},
};

/// How many of the documents that a writer was offered it did not take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LeftOut {
    /// They have been purged.
    pub purged: u64,
    /// They are larger than the cluster takes.
    pub too_large: u64,
}

/// The one writer of a store. What it has not committed when it is dropped is lost, as in a crash.
pub struct Writer {
    store: Store,
    session: Box<dyn Session>,
    max_chunk_chars: usize,
    pointers: Pointers,
    positions: Positions,
    /// These three are opened on first use, so a refresh that finds nothing new costs next to nothing.
    documents: Option<Documents>,
    purged: Option<Purged>,
    committed: Option<Snapshot>,
    /// The documents whose text is not yet in a commit.
    uncommitted: HashSet<Slot, RandomState>,
    /// The documents that have lost a scope and gained another since it was opened, each with the one that it lost.
    moved: Vec<(Slot, Hierarchy)>,
    /// The pointers of the last commit.
    saved_pointers: Pointers,
    /// Whether it found documents whose scopes are not settled.
    found_unsettled: bool,
    /// The clock when it was opened.
    opened_at: Tick,
    last_commit: Instant,
    /// It has turned away purged content under a new id, which the state may have taken in before.
    has_adopted_purge: bool,
    abandoned: bool,
    left_out: LeftOut,
    changes: Changes,
}

impl Writer {
    pub(crate) fn open(store: &Store, session: Box<dyn Session>, max_chunk_chars: usize) -> Result<Self> {
        let pointers = session.pointers()?;
        let mut writer = Self {
            store: store.clone(),
            max_chunk_chars,
            positions: Positions::load(&*session, &pointers.positions)?,
            session,
            moved: Vec::new(),
            saved_pointers: pointers.clone(),
            found_unsettled: pointers.arrivals.has_unsettled(),
            opened_at: pointers.clock,
            pointers,
            documents: None,
            purged: None,
            committed: None,
            uncommitted: HashSet::default(),
            last_commit: Instant::now(),
            has_adopted_purge: false,
            abandoned: false,
            left_out: LeftOut::default(),
            changes: Changes::default(),
        };
        if writer.pointers.is_outdated {
            writer.upgrade()?;
        } else if writer.pointers.must_erase {
            // A failure must not stop the refresh. The mark stays, and the next command tries again.
            writer.commit_and_erase().ok();
        }
        Ok(writer)
    }

    /// Notes what the connector says of its content, for this refresh and for a later purge.
    pub fn set_traits(&mut self, traits: ContentTraits) {
        self.pointers.traits = traits;
    }

    /// The ids of the partitions that have been synced before, even if not to the end.
    pub fn partitions(&self) -> Vec<String> {
        self.positions.ids().cloned().collect()
    }

    /// How many documents the store holds now.
    pub fn document_count(&self) -> u64 {
        self.pointers.document_count
    }

    /// A number that changes with each commit, and with what is purged here or in another store.
    pub fn revision(&self) -> Result<u64> {
        let all = (&self.saved_pointers, self.store.purged()?, self.store.stores.purged_content()?);
        Ok(xxhash_rust::xxh3::xxh3_64(&serde_json::to_vec(&all).map_err(std::io::Error::from)?))
    }

    /// Whether every partition's next sync would be an incremental one, with nothing left over from an earlier.
    pub fn is_at_rest(&self, reconcile_interval_ms: u64, now: Timestamp) -> bool {
        self.positions.all().all(|(_, position)| {
            position.mode(reconcile_interval_ms, now) == Mode::Incremental
                && position.listing.is_none()
                && !position.sweep_pending
        })
    }

    /// What it has not taken so far.
    pub fn left_out(&self) -> LeftOut {
        self.left_out
    }

    /// Replaces the status, at once.
    pub fn write_status(&mut self, status: &impl Serialize) -> Result<()> {
        self.session.write_status(&serde_json::to_string(status).map_err(std::io::Error::from)?)
    }

    /// Begins the call that lists the partitions, which has only state.
    pub fn begin_planning(&self) -> Draft {
        Positions::planning_draft()
    }

    /// Begins a partition's sync from its last checkpoint.
    pub fn begin(&mut self, partition: &str, terms: SyncTerms) -> Draft {
        self.positions.draft(partition, terms, &mut self.pointers)
    }

    /// Saves the draft's cursor, listing and state, for the next commit.
    pub fn checkpoint(&mut self, draft: &mut Draft) -> Result<()> {
        if self.may_save(draft)? {
            self.positions.checkpoint(draft);
        }
        Ok(())
    }

    /// Ends a call that returned without error. A draft that is dropped instead goes back to its last checkpoint.
    pub fn finish(&mut self, draft: &mut Draft) -> Result<()> {
        if self.may_save(draft)? {
            self.positions.finish(draft);
        }
        Ok(())
    }

    /// A value of the key-value state, as the draft sees it.
    pub fn state(&self, draft: &Draft, key: &str) -> Option<Vec<u8>> {
        self.positions.state(draft, key)
    }

    /// A value that a partition has saved, or with the empty id the plan.
    pub fn state_of(&self, partition: &str, key: &str) -> Option<Vec<u8>> {
        let number = self.positions.find(partition).map(|(number, _)| number);
        self.positions.saved_state(number.or(partition.is_empty().then_some(PLANNING))?, key).cloned()
    }

    /// The keys of the state that start with `prefix`, in order.
    pub fn state_keys(&self, draft: &Draft, prefix: &str) -> Vec<String> {
        self.positions.state_keys(draft, prefix)
    }

    /// Whether any partition holds the document.
    pub fn contains(&mut self, id: &str) -> Result<bool> {
        let documents = self.documents_with(Wanted::Ids(&[id]))?;
        Ok(documents.find(id).is_some_and(|slot| documents.exists(slot)))
    }

    /// The ids of the documents that are left out for this reason.
    pub fn withheld_ids(&mut self, reason: Withheld) -> Result<Vec<String>> {
        let documents = &*self.documents_with(Wanted::Withheld)?;
        let slots = documents.all().filter(|slot| documents.content(*slot).withheld == Some(reason));
        Ok(slots.map(|slot| documents.id(slot).to_owned()).collect())
    }

    /// Adds or replaces a document. The index is not touched if it already holds the same.
    pub fn put(&mut self, draft: &Draft, incoming: Incoming) -> Result<()> {
        let Incoming { mut document, version, mut content } = incoming;
        if self.turns_away(&document.description.id, content.key)? {
            return Ok(());
        }
        let id = document.description.id.as_str();
        let slot = self.documents_with(Wanted::Ids(&[id]))?.find_or_add(id);
        let was_indexed = self.table()?.is_indexed(slot);
        if content.withheld.is_none() && !self.store.has_room_for(&document, self.max_chunk_chars) {
            if was_indexed {
                self.left_out.too_large += 1;
                // An earlier version is better than none, so it counts as present.
                return self.changed(draft, &[Item { id: document.description.id, version }]).map(drop);
            }
            content.withheld = Some(Withheld::TooLarge);
        }
        let before = self.table()?.placement(slot);
        if before.is_none() {
            let generation = if self.pointers.traits.stable_scopes { 0 } else { self.pointers.arrivals.arrive() };
            self.table()?.set_generation(slot, generation);
        }
        let now = self.pointers.clock;
        self.table()?.hold(slot, draft, &version, std::mem::take(&mut document.placement), now);
        document.placement = self.placement_after(slot, before.as_ref())?.unwrap_or_default();
        let documents = self.table()?;
        let is_edited = documents.content(slot) != content;
        documents.set_content(slot, content);
        if is_edited || before.as_ref() != Some(&document.placement) {
            self.attempt(|writer| writer.rewrite(slot, was_indexed, Some(document)))?;
        }
        Ok(())
    }

    /// Marks the items as present and answers, for each, whether it has to be fetched.
    pub fn changed(&mut self, draft: &Draft, items: &[Item]) -> Result<Vec<bool>> {
        if !items.is_empty() {
            self.documents_with(Wanted::Ids(&Vec::from_iter(items.iter().map(|item| item.id.as_str()))))?;
        }
        let now = self.pointers.clock;
        let mut is_wanted = |item: &Item| {
            let documents = self.table()?;
            let is_current =
                documents.find(&item.id).is_some_and(|slot| documents.mention(slot, draft, &item.version, now));
            Ok(!is_current && !self.turns_away_id(&item.id)?)
        };
        items.iter().map(&mut is_wanted).collect()
    }

    /// What the partition holds in a range.
    pub fn stored(&mut self, draft: &Draft, range: TimeRange) -> Result<Vec<Item>> {
        let documents = self.documents_in(range)?;
        let slots = documents.slots(draft.partition, range);
        let item = |slot| {
            let version = documents.version(slot, draft.partition)?.to_owned();
            Some(Item { id: documents.id(slot).to_owned(), version })
        };
        Ok(slots.into_iter().filter_map(item).collect())
    }

    /// Moves the partition's documents, or with `None` takes them out of it. Unknown ids are ignored.
    pub fn replace(&mut self, draft: &Draft, ids: &[String], placement: Option<&Placement>) -> Result<()> {
        let documents = self.documents_with(Wanted::Ids(&Vec::from_iter(ids.iter().map(String::as_str))))?;
        let mut slots: Vec<Slot> = ids.iter().filter_map(|id| documents.find(id)).collect();
        slots.sort_unstable();
        slots.dedup();
        if placement.is_none() && !self.pointers.traits.stable_scopes {
            return self.let_go(draft, &slots);
        }
        self.replace_slots(draft.partition, &slots, placement)
    }

    /// The last commit, if there has been one.
    pub fn committed(&mut self) -> Result<Option<Snapshot>> {
        if self.committed.is_none() {
            self.committed = self.store.last_commit()?;
        }
        Ok(self.committed.clone())
    }

    /// Chunks and indexes every stored document again, from the store alone.
    pub fn rebuild(&mut self) -> Result<()> {
        let Some(snapshot) = self.committed()? else { return Ok(()) };
        self.attempt(|writer| {
            snapshot.for_each_document(|document| {
                let slot = writer.listed(&document.description.id)?;
                writer.rewrite(slot, true, Some(document))
            })?;
            writer.write_commit(false)
        })
    }

    /// Commits if a change has waited long enough.
    pub fn commit_if_due(&mut self) -> Result<()> {
        if self.last_commit.elapsed() >= self.store.stores.commit_interval { self.commit() } else { Ok(()) }
    }

    /// Makes all documents so far, and each partition's last checkpoint, durable and searchable.
    pub fn commit(&mut self) -> Result<()> {
        self.attempt(|writer| {
            writer.keep_mentions();
            let Pointers { traits, arrivals, document_count, .. } = &writer.saved_pointers;
            let has_news =
                *arrivals != writer.pointers.arrivals || *traits != writer.pointers.traits && *document_count > 0;
            if has_news
                || writer.positions.has_changes()
                || writer.documents.as_ref().is_some_and(Documents::has_changes)
            {
                writer.write_commit(false)?;
            }
            Ok(())
        })
    }

    /// Commits, lets merges finish, and answers with the [`changes`](Self::changes).
    pub fn close(&mut self) -> Result<Changes> {
        self.commit()?;
        self.session.close().map(|()| self.changes())
    }

    /// How the documents of its last commit differ from those that the writer found.
    pub fn changes(&self) -> Changes {
        self.changes
    }

    fn keep_mentions(&mut self) {
        if let Some(documents) = &mut self.documents {
            documents.keep_mentions(|partition| self.positions.has_open_listing(partition));
        }
    }

    fn write_commit(&mut self, compact: bool) -> Result<()> {
        self.keep_mentions();
        self.save_purged()?;
        if self.has_adopted_purge {
            self.clear_purged_from_state()?;
        }
        if self.documents.is_some() && (compact || self.pointers.documents.wants_compaction()) {
            self.documents()?;
        }
        let session = &mut *self.session;
        if let Some(documents) = &mut self.documents {
            self.pointers.withheld = documents.withheld_counts();
            self.pointers.documents = documents.write(session, &self.pointers.documents, compact)?;
        }
        self.pointers.positions =
            self.positions.write(session, &self.pointers.positions, compact || self.has_adopted_purge)?;
        session.commit(&self.pointers)?;
        self.saved_pointers = self.pointers.clone();
        self.changes = self.documents.as_ref().map(Documents::changes).unwrap_or_default();
        self.committed = None;
        self.uncommitted.clear();
        self.last_commit = Instant::now();
        Ok(())
    }

    fn replace_slots(
        &mut self,
        partition: PartitionNumber,
        slots: &[Slot],
        placement: Option<&Placement>,
    ) -> Result<()> {
        self.reposition(slots, |documents, slot| documents.replace(slot, partition, placement))
    }

    /// Changes where documents lie, and has the index follow.
    fn reposition(&mut self, slots: &[Slot], mut change: impl FnMut(&mut Documents, Slot)) -> Result<()> {
        // A document that moves is indexed again from its stored text, which only a commit makes readable.
        if slots.iter().any(|slot| self.uncommitted.contains(slot)) {
            self.commit()?;
        }
        self.attempt(|writer| {
            for &slot in slots {
                let documents = writer.table()?;
                let (before, was_indexed) = (documents.placement(slot), documents.is_indexed(slot));
                change(documents, slot);
                let after = writer.placement_after(slot, before.as_ref())?;
                if was_indexed && after != before {
                    let moved =
                        after.map(|placement| Ok::<_, StoreError>(Document { placement, ..writer.read(slot)? }));
                    writer.rewrite(slot, true, moved.transpose()?)?;
                }
            }
            Ok(())
        })
    }

    /// The slot of a document that the index has.
    fn listed(&mut self, id: &str) -> Result<Slot> {
        self.documents()?.find(id).ok_or_else(|| StoreError::damaged("the index has a document that the ledger lacks"))
    }

    fn read(&mut self, slot: Slot) -> Result<Document> {
        let key = DocumentKey::of(self.table()?.id(slot));
        let document = self.committed()?.map(|snapshot| snapshot.document(key)).transpose()?.flatten();
        document.ok_or_else(|| StoreError::damaged("the ledger lists a document that the index lacks"))
    }

    /// Makes the index hold `document` in this slot, or nothing. One that is withheld is left out.
    fn rewrite(&mut self, slot: Slot, was_indexed: bool, document: Option<Document>) -> Result<()> {
        let generation = self.table()?.generation(slot);
        let chunked = document.map(|document| Chunked::new(document, self.max_chunk_chars, generation));
        self.rewrite_chunked(slot, was_indexed, chunked)
    }

    fn rewrite_chunked(&mut self, slot: Slot, was_indexed: bool, document: Option<Chunked>) -> Result<()> {
        self.table()?.note_rewritten(slot);
        if was_indexed {
            let key = DocumentKey::of(self.table()?.id(slot));
            self.session.delete(key)?;
            self.pointers.document_count = self.pointers.document_count.saturating_sub(1);
        }
        if let Some(document) = document
            && self.table()?.is_indexed(slot)
        {
            self.session.add(document)?;
            self.uncommitted.insert(slot);
            self.pointers.document_count += 1;
        }
        if self.session.wants_commit() { self.write_commit(false) } else { Ok(()) }
    }

    /// Runs a step whose failure leaves the ledger in memory and the index apart.
    fn attempt(&mut self, step: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if self.abandoned {
            return Err(StoreError::Abandoned);
        }
        step(self).inspect_err(|_| self.abandoned = true)
    }

    fn documents(&mut self) -> Result<&mut Documents> {
        self.documents_with(Wanted::All)
    }

    /// The table as far as it has been read, for work on slots that are in it.
    fn table(&mut self) -> Result<&mut Documents> {
        self.documents_with(Wanted::Ids(&[]))
    }

    fn documents_in(&mut self, range: TimeRange) -> Result<&mut Documents> {
        self.documents_with(range.start.map_or(Wanted::All, Wanted::Since))
    }

    fn documents_with(&mut self, wanted: Wanted<'_>) -> Result<&mut Documents> {
        match &mut self.documents {
            Some(documents) => documents.include(&*self.session, &self.pointers, wanted).map(|()| documents),
            none => Ok(none.insert(Documents::open(&*self.session, &self.pointers, wanted)?)),
        }
    }
}
