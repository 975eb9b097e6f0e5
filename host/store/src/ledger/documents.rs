//! Which partitions hold which documents, in which versions and places. It is loaded only when a sync asks.

use std::collections::HashMap;

use autorag_model::{
    document::Placement,
    time::{TimeRange, Timestamp},
};
use compact_str::CompactString;
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{DOCUMENTS_JOURNAL, Draft, PartitionNumber, Tick, journal::Pointer};
use crate::{Result, StoreError, backend::Session};

/// A document's place in the table, for as long as the table is in memory.
pub(crate) type Slot = usize;

/// How the documents differ from those that the writer found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Changes {
    /// Documents that were not there.
    pub added: u64,
    /// Documents whose content or placement changed.
    pub updated: u64,
    /// Documents that went.
    pub deleted: u64,
}

/// One partition's hold on a document.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Hold<P = Placement> {
    pub partition: PartitionNumber,
    pub placement: P,
    version: CompactString,
    written: Tick,
    mentioned: Tick,
    /// An ended listing did not mention it.
    doomed: bool,
}

/// A hold whose placement is an index into the table of placements, which many documents share.
type Membership = Hold<u32>;

impl<P> Hold<P> {
    fn with<Q>(&self, placement: Q) -> Hold<Q> {
        let Self { partition, written, mentioned, doomed, .. } = *self;
        Hold { partition, placement, version: self.version.clone(), written, mentioned, doomed }
    }
}

/// A document. With no membership it is deleted, and only keeps its slot.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Entry {
    content_hash: u64,
    date: Option<Timestamp>,
    memberships: SmallVec<[Membership; 1]>,
    #[serde(skip)]
    existed: bool,
    #[serde(skip)]
    rewritten: bool,
    #[serde(skip)]
    unsaved: bool,
}

#[derive(Serialize, Deserialize)]
enum Record<P, I, E> {
    /// The next placement of the table.
    Placement(P),
    Document(I, E),
}

type Written<'a> = Record<&'a Placement, &'a str, &'a Entry>;

#[derive(Default)]
struct Holdings {
    /// It may repeat a slot, or name one that the partition has let go.
    slots: Vec<Slot>,
    /// Mentions that need writing only if a checkpoint leaves their listing open.
    unsaved_mentions: Vec<Slot>,
}

#[derive(Default)]
pub(crate) struct Documents {
    entries: IndexMap<CompactString, Entry, RandomState>,
    placements: IndexSet<Placement, RandomState>,
    saved_placements: usize,
    holdings: HashMap<PartitionNumber, Holdings, RandomState>,
    unsaved: Vec<Slot>,
}

impl Documents {
    pub(crate) fn load(session: &dyn Session, pointer: &Pointer) -> Result<Self> {
        let mut all = Self::default();
        pointer.replay(session, DOCUMENTS_JOURNAL, |record: Record<Placement, CompactString, Entry>| match record {
            Record::Placement(placement) => drop(all.placements.insert(placement)),
            Record::Document(id, entry) if entry.memberships.is_empty() => drop(all.entries.swap_remove(&id)),
            Record::Document(id, entry) => drop(all.entries.insert(id, Entry { existed: true, ..entry })),
        })?;
        all.saved_placements = all.placements.len();
        for (slot, entry) in all.entries.values().enumerate() {
            for membership in &entry.memberships {
                if membership.placement as usize >= all.saved_placements {
                    return Err(StoreError::damaged("a document has an unknown placement"));
                }
                all.holdings.entry(membership.partition).or_default().slots.push(slot);
            }
        }
        Ok(all)
    }

    pub(crate) fn has_changes(&self) -> bool {
        !self.unsaved.is_empty()
    }

    /// Queues the mentions of each partition whose saved position has an open listing.
    pub(crate) fn keep_mentions(&mut self, has_open_listing: impl Fn(PartitionNumber) -> bool) {
        let open = self.holdings.iter_mut().filter(|(partition, _)| has_open_listing(**partition));
        let mentioned: Vec<Slot> =
            open.flat_map(|(_, holdings)| std::mem::take(&mut holdings.unsaved_mentions)).collect();
        mentioned.into_iter().for_each(|slot| self.touch(slot));
    }

    /// With `compact`, the new journal has no trace of what has gone.
    pub(crate) fn write(&mut self, session: &mut dyn Session, pointer: &Pointer, compact: bool) -> Result<Pointer> {
        let afresh = compact || pointer.wants_compaction();
        if afresh {
            self.drop_unused_placements();
            self.unsaved = (0..self.entries.len()).collect();
        }
        let mut journal = pointer.appender(session, DOCUMENTS_JOURNAL, afresh);
        for placement in self.placements.iter().skip(self.saved_placements) {
            journal.push(&Written::Placement(placement))?;
        }
        self.saved_placements = self.placements.len();
        for slot in std::mem::take(&mut self.unsaved) {
            self.entries[slot].unsaved = false;
            if !afresh || self.exists(slot) {
                journal.push(&Written::Document(self.id(slot), &self.entries[slot]))?;
            }
        }
        journal.finish()
    }

    fn drop_unused_placements(&mut self) {
        let old = std::mem::take(&mut self.placements);
        let mut renumbered = vec![None; old.len()];
        for membership in self.entries.values_mut().flat_map(|entry| &mut entry.memberships) {
            let number = membership.placement as usize;
            membership.placement =
                *renumbered[number].get_or_insert_with(|| self.placements.insert_full(old[number].clone()).0 as u32);
        }
        self.saved_placements = 0;
    }

    pub(crate) fn changes(&self) -> Changes {
        let mut changes = Changes::default();
        for entry in self.entries.values() {
            match (entry.existed, !entry.memberships.is_empty()) {
                (false, true) => changes.added += 1,
                (true, false) => changes.deleted += 1,
                (true, true) if entry.rewritten => changes.updated += 1,
                _ => {}
            }
        }
        changes
    }

    pub(crate) fn find(&self, id: &str) -> Option<Slot> {
        self.entries.get_index_of(id)
    }

    pub(crate) fn find_or_add(&mut self, id: &str) -> Slot {
        let entry = self.entries.entry(id.into());
        let slot = entry.index();
        entry.or_default();
        slot
    }

    pub(crate) fn id(&self, slot: Slot) -> &str {
        self.entries.get_index(slot).map_or("", |(id, _)| id)
    }

    pub(crate) fn exists(&self, slot: Slot) -> bool {
        !self.entries[slot].memberships.is_empty()
    }

    /// The union of the document's placements, or `None` if it does not exist.
    pub(crate) fn placement(&self, slot: Slot) -> Option<Placement> {
        let mut placements =
            self.entries[slot].memberships.iter().map(|held| &self.placements[held.placement as usize]);
        match placements.len() {
            0 | 1 => placements.next().cloned(),
            _ => Some(Placement::union(placements)),
        }
    }

    /// Records the document's content, and answers whether it differs from what was recorded.
    pub(crate) fn set_content(&mut self, slot: Slot, content_hash: u64, date: Option<Timestamp>) -> bool {
        let entry = &mut self.entries[slot];
        entry.date = date;
        std::mem::replace(&mut entry.content_hash, content_hash) != content_hash
    }

    pub(crate) fn note_rewritten(&mut self, slot: Slot) {
        self.entries[slot].rewritten = true;
        self.touch(slot);
    }

    /// Makes the draft's partition hold the document in this version and place.
    pub(crate) fn hold(&mut self, slot: Slot, draft: &Draft, version: &str, placement: Placement, now: Tick) {
        let is_current = self.mention(slot, draft, version, now);
        let placement = self.placements.insert_full(placement).0 as u32;
        let partition = draft.partition;
        let new =
            Membership { partition, placement, version: version.into(), written: now, mentioned: now, doomed: false };
        match self.membership(slot, partition) {
            Some(held) if is_current && held.placement == placement => return,
            Some(held) => *held = new,
            None => {
                self.entries[slot].memberships.push(new);
                self.holdings.entry(partition).or_default().slots.push(slot);
            }
        }
        self.touch(slot);
    }

    /// Marks the document as present, and answers whether the partition holds this version since its last full sync.
    pub(crate) fn mention(&mut self, slot: Slot, draft: &Draft, version: &str, now: Tick) -> bool {
        let Some(held) = self.membership(slot, draft.partition) else { return false };
        let is_current = held.written >= draft.full_since && held.version == version;
        held.mentioned = now;
        if std::mem::take(&mut held.doomed) {
            self.touch(slot);
        } else if draft.listing.is_some() {
            self.holdings.entry(draft.partition).or_default().unsaved_mentions.push(slot);
        }
        is_current
    }

    /// Moves the partition's hold on the document, or with `None` lets it go.
    pub(crate) fn replace(&mut self, slot: Slot, partition: PartitionNumber, placement: Option<&Placement>) {
        let placement = placement.map(|placement| self.placements.insert_full(placement.clone()).0 as u32);
        match (self.membership(slot, partition), placement) {
            (Some(held), Some(placement)) if held.placement != placement => held.placement = placement,
            (Some(_), None) => self.entries[slot].memberships.retain(|held| held.partition != partition),
            _ => return,
        }
        self.touch(slot);
    }

    /// What the partition holds in a range, with the versions.
    pub(crate) fn held(&mut self, partition: PartitionNumber, range: TimeRange) -> Vec<(Slot, &str)> {
        let slots = &mut self.holdings.entry(partition).or_default().slots;
        slots.sort_unstable();
        slots.dedup();
        let in_range =
            slots.iter().map(|slot| (*slot, &self.entries[*slot])).filter(|(_, entry)| range.contains(entry.date));
        let version = |entry: &'_ Entry| entry.memberships.iter().position(|held| held.partition == partition);
        in_range.filter_map(|(slot, entry)| Some((slot, entry.memberships[version(entry)?].version.as_str()))).collect()
    }

    pub(crate) fn slots(&mut self, partition: PartitionNumber, range: TimeRange) -> Vec<Slot> {
        self.held(partition, range).into_iter().map(|(slot, _)| slot).collect()
    }

    /// Dooms what the partition holds in a range and has not mentioned since a tick. Answers whether there was any.
    pub(crate) fn doom_unmentioned(&mut self, partition: PartitionNumber, range: TimeRange, since: Tick) -> bool {
        let mut any = false;
        for slot in self.slots(partition, range) {
            if let Some(held) = self.membership(slot, partition).filter(|held| held.mentioned < since) {
                (held.doomed, any) = (true, true);
                self.touch(slot);
            }
        }
        any
    }

    pub(crate) fn is_doomed(&self, slot: Slot, partition: PartitionNumber) -> bool {
        self.entries[slot].memberships.iter().any(|held| held.partition == partition && held.doomed)
    }

    /// Whether some partition holds the document and is not about to sweep it.
    pub(crate) fn survives(&self, slot: Slot) -> bool {
        self.entries[slot].memberships.iter().any(|held| !held.doomed)
    }

    /// The documents that exist.
    pub(crate) fn all(&self) -> impl Iterator<Item = Slot> {
        (0..self.entries.len()).filter(|slot| self.exists(*slot))
    }

    pub(crate) fn holds(&self, slot: Slot) -> Vec<Hold> {
        let memberships = self.entries[slot].memberships.iter();
        memberships.map(|held| held.with(self.placements[held.placement as usize].clone())).collect()
    }

    /// Replaces all holds on the document. With none, it goes.
    pub(crate) fn set_holds(&mut self, slot: Slot, holds: &[Hold]) {
        let mut number = |hold: &Hold| self.placements.insert_full(hold.placement.clone()).0 as u32;
        self.entries[slot].memberships = holds.iter().map(|hold| hold.with(number(hold))).collect();
        holds.iter().for_each(|hold| self.holdings.entry(hold.partition).or_default().slots.push(slot));
        self.touch(slot);
    }

    fn membership(&mut self, slot: Slot, partition: PartitionNumber) -> Option<&mut Membership> {
        self.entries[slot].memberships.iter_mut().find(|held| held.partition == partition)
    }

    fn touch(&mut self, slot: Slot) {
        if !std::mem::replace(&mut self.entries[slot].unsaved, true) {
            self.unsaved.push(slot);
        }
    }
}
