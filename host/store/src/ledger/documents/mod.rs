//! Which partitions hold which documents, in which versions and places. It is loaded only when a sync asks.

mod loading;

use std::collections::{BTreeMap, HashMap};

use autorag_model::{
    document::Placement,
    scope::Hierarchy,
    time::{TimeRange, Timestamp},
};
use compact_str::CompactString;
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

pub(crate) use self::loading::Wanted;
use self::loading::{Unread, subjects_of};
use super::{
    DOCUMENTS_JOURNAL, Draft, Journals, PartitionNumber, Tick,
    journal::{COMMON, Pointer},
    moves::{Departure, Moves, Rename},
};
use crate::Result;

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

/// Why a document that a partition holds is not in the index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Withheld {
    /// It is a key, a credential file or a backup.
    Secret,
    /// It is larger than the cluster takes.
    TooLarge,
}

/// What the ledger knows of a document's content.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Content {
    /// A hash of all of it.
    pub hash: u64,
    /// A hash of what stays the same when it is moved or renamed.
    pub key: u64,
    pub date: Option<Timestamp>,
    pub withheld: Option<Withheld>,
}

/// Stands for the last mention of a document that its partition has deleted by id, so that no listing dooms it again.
const DELETED: Tick = Tick::MAX;

/// One partition's hold on a document.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Hold<P = Placement> {
    pub partition: PartitionNumber,
    pub placement: P,
    version: CompactString,
    pub written: Tick,
    mentioned: Tick,
    /// The partition has let it go, and the next sweep carries that out.
    pub doomed: bool,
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
    content: Content,
    memberships: SmallVec<[Membership; 1]>,
    /// See [`Arrivals`](super::Arrivals).
    generation: u64,
    /// The placement whose former scopes are those that the document has moved out of.
    trail: Option<u32>,
    #[serde(skip)]
    was_indexed: bool,
    #[serde(skip)]
    rewritten: bool,
    #[serde(skip)]
    unsaved: bool,
}

impl Entry {
    fn is_indexed(&self) -> bool {
        !self.memberships.is_empty() && self.content.withheld.is_none()
    }

    fn placement_numbers(&mut self) -> impl Iterator<Item = &mut u32> {
        self.memberships.iter_mut().map(|held| &mut held.placement).chain(&mut self.trail)
    }
}

#[derive(Serialize, Deserialize)]
enum Record<P, I, E> {
    /// The next placement of the table.
    Placement(P),
    /// A document of format 1: its id, the hash of its content, its date and its memberships.
    FirstFormat(I, u64, Option<Timestamp>, SmallVec<[Membership; 1]>),
    Document(I, E),
    Departure(u64, Departure),
    Rename(Rename),
}

type Written<'a> = Record<&'a Placement, &'a str, &'a Entry>;

#[derive(Default)]
struct Holdings {
    /// It may repeat a slot, or name one that the partition has let go.
    slots: Vec<Slot>,
    /// Mentions that need writing only if a checkpoint leaves their listing open.
    unsaved_mentions: Vec<Slot>,
}

/// The table. It has the documents that were [wanted](Wanted), which need not be all.
#[derive(Default)]
pub(crate) struct Documents {
    /// There is none once the table is whole.
    unread: Option<Unread>,
    entries: IndexMap<CompactString, Entry, RandomState>,
    placements: IndexSet<Placement, RandomState>,
    saved_placements: usize,
    holdings: HashMap<PartitionNumber, Holdings, RandomState>,
    unsaved: Vec<Slot>,
    pub moves: Moves,
}

impl Documents {
    pub(crate) fn has_changes(&self) -> bool {
        !self.unsaved.is_empty() || !self.moves.unsaved_renames.is_empty()
    }

    /// Queues the mentions of each partition whose saved position has an open listing.
    pub(crate) fn keep_mentions(&mut self, has_open_listing: impl Fn(PartitionNumber) -> bool) {
        let open = self.holdings.iter_mut().filter(|(partition, _)| has_open_listing(**partition));
        let mentioned: Vec<Slot> =
            open.flat_map(|(_, holdings)| std::mem::take(&mut holdings.unsaved_mentions)).collect();
        mentioned.into_iter().for_each(|slot| self.touch(slot));
    }

    /// With `compact`, the new journal has no trace of what has gone.
    pub(crate) fn write(&mut self, session: &mut dyn Journals, pointer: &Pointer, compact: bool) -> Result<Pointer> {
        let afresh = compact || pointer.wants_compaction();
        if afresh {
            assert!(self.is_whole(), "only a whole table replaces its journal");
            self.drop_unused_placements();
            self.unsaved = (0..self.entries.len()).collect();
            self.moves.unsaved_departures = self.moves.departures.keys().copied().collect();
            self.moves.unsaved_renames = self.moves.renames().collect();
        }
        let mut journal = pointer.appender(session, DOCUMENTS_JOURNAL, afresh);
        for placement in self.placements.iter().skip(self.saved_placements) {
            journal.push_about([COMMON], None, &Written::Placement(placement))?;
        }
        self.saved_placements = self.placements.len();
        for slot in std::mem::take(&mut self.unsaved) {
            self.entries[slot].unsaved = false;
            if !afresh || self.exists(slot) {
                let (id, entry) = (self.id(slot), &self.entries[slot]);
                let date = entry.content.date.map(|date| date.millis());
                journal.push_about(subjects_of(id, &entry.content), date, &Written::Document(id, entry))?;
            }
        }
        for content in std::mem::take(&mut self.moves.unsaved_departures) {
            if let Some(departure) = self.moves.departures.get(&content) {
                journal.push_about([COMMON], None, &Written::Departure(content, departure.clone()))?;
            }
        }
        for rename in std::mem::take(&mut self.moves.unsaved_renames) {
            journal.push_about([COMMON], None, &Written::Rename(rename))?;
        }
        journal.finish()
    }

    fn drop_unused_placements(&mut self) {
        let old = std::mem::take(&mut self.placements);
        let mut renumbered = vec![None; old.len()];
        for number in self.entries.values_mut().flat_map(Entry::placement_numbers) {
            let renumber = || self.placements.insert_full(old[*number as usize].clone()).0 as u32;
            *number = *renumbered[*number as usize].get_or_insert_with(renumber);
        }
        self.saved_placements = 0;
    }

    pub(crate) fn changes(&self) -> Changes {
        let mut changes = Changes::default();
        for entry in self.entries.values() {
            match (entry.was_indexed, entry.is_indexed()) {
                (false, true) => changes.added += 1,
                (true, false) => changes.deleted += 1,
                (true, true) if entry.rewritten => changes.updated += 1,
                _ => {}
            }
        }
        changes
    }

    pub(crate) fn withheld_counts(&self) -> BTreeMap<Withheld, u64> {
        let mut counts = self.unread.as_ref().map(|unread| unread.withheld.clone()).unwrap_or_default();
        counts.retain(|_, count| *count > 0);
        for reason in self.all().filter_map(|slot| self.content(slot).withheld) {
            *counts.entry(reason).or_default() += 1;
        }
        counts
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

    pub(crate) fn is_indexed(&self, slot: Slot) -> bool {
        self.entries[slot].is_indexed()
    }

    /// The placement that each partition gives the document.
    pub(crate) fn held_placements(&self, slot: Slot) -> impl Iterator<Item = &Placement> {
        self.entries[slot].memberships.iter().map(|held| &self.placements[held.placement as usize])
    }

    /// The union of the document's placements, with the scopes that it has moved out of. `None` if it does not exist.
    pub(crate) fn placement(&self, slot: Slot) -> Option<Placement> {
        let mut placement = match self.entries[slot].memberships.len() {
            0 | 1 => self.held_placements(slot).next()?.clone(),
            _ => Placement::union(self.held_placements(slot)),
        };
        let scopes = &mut placement.scopes;
        for scope in self.trail(slot).iter().filter(|scope| !scopes.current.contains(scope)) {
            if let Err(position) = scopes.former.binary_search(scope) {
                scopes.former.insert(position, scope.clone());
            }
        }
        Some(placement)
    }

    /// The scopes that the document has moved out of.
    pub(crate) fn trail(&self, slot: Slot) -> &[Hierarchy] {
        self.entries[slot].trail.map_or(&[], |number| &self.placements[number as usize].scopes.former)
    }

    pub(crate) fn set_trail(&mut self, slot: Slot, scopes: Vec<Hierarchy>) {
        let mut trail = None;
        if !scopes.is_empty() {
            trail = Some(self.placements.insert_full(Placement::new(Vec::new(), scopes, Vec::new())).0 as u32);
        }
        if std::mem::replace(&mut self.entries[slot].trail, trail) != trail {
            self.touch(slot);
        }
    }

    pub(crate) fn content(&self, slot: Slot) -> Content {
        self.entries[slot].content
    }

    pub(crate) fn set_content(&mut self, slot: Slot, content: Content) {
        if std::mem::replace(&mut self.entries[slot].content, content) != content {
            self.touch(slot);
        }
    }

    pub(crate) fn generation(&self, slot: Slot) -> u64 {
        self.entries[slot].generation
    }

    pub(crate) fn set_generation(&mut self, slot: Slot, generation: u64) {
        self.entries[slot].generation = generation;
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

    /// The documents that the partition holds in a range.
    pub(crate) fn slots(&mut self, partition: PartitionNumber, range: TimeRange) -> Vec<Slot> {
        let slots = &mut self.holdings.entry(partition).or_default().slots;
        slots.sort_unstable();
        slots.dedup();
        let is_held = |slot: &Slot| {
            let Entry { content, memberships, .. } = &self.entries[*slot];
            range.contains(content.date) && memberships.iter().any(|held| held.partition == partition)
        };
        slots.iter().copied().filter(is_held).collect()
    }

    /// The version in which the partition holds the document, unless it has let it go.
    pub(crate) fn version(&self, slot: Slot, partition: PartitionNumber) -> Option<&str> {
        let mut memberships = self.entries[slot].memberships.iter();
        memberships.find(|held| held.partition == partition && !held.doomed).map(|held| held.version.as_str())
    }

    /// Marks a document that the partition has deleted by id for the next sweep. Answers whether it holds it.
    pub(crate) fn doom(&mut self, slot: Slot, partition: PartitionNumber) -> bool {
        let Some(held) = self.membership(slot, partition) else { return false };
        held.doomed = true;
        held.mentioned = DELETED;
        self.touch(slot);
        true
    }

    /// Dooms what the partition holds in a range and has not mentioned since a tick. Answers whether there was any.
    pub(crate) fn doom_unmentioned(&mut self, partition: PartitionNumber, range: TimeRange, since: Tick) -> bool {
        let mut any = false;
        for slot in self.slots(partition, range) {
            if let Some(held) = self.membership(slot, partition).filter(|held| held.mentioned < since) {
                held.doomed = true;
                self.touch(slot);
                any = true;
            }
        }
        any
    }

    /// The ids that the partition holds in a range and has neither let go nor mentioned since a tick.
    pub(crate) fn unmentioned(&mut self, partition: PartitionNumber, range: TimeRange, since: Tick) -> Vec<String> {
        let is_unmentioned = |held: &Membership| held.partition == partition && !held.doomed && held.mentioned < since;
        let mut slots = self.slots(partition, range);
        slots.retain(|slot| self.entries[*slot].memberships.iter().any(is_unmentioned));
        slots.into_iter().map(|slot| self.id(slot).to_owned()).collect()
    }

    pub(crate) fn is_doomed(&self, slot: Slot, partition: PartitionNumber) -> bool {
        self.entries[slot].memberships.iter().any(|held| held.partition == partition && held.doomed)
    }

    /// Whether the partition has deleted the document by id, which says more than that a listing lacks it.
    pub(crate) fn is_deleted(&self, slot: Slot, partition: PartitionNumber) -> bool {
        self.entries[slot].memberships.iter().any(|held| held.partition == partition && held.mentioned == DELETED)
    }

    /// How many documents the writer found in the index.
    pub(crate) fn count_at_start(&self) -> usize {
        self.entries.values().filter(|entry| entry.was_indexed).count()
    }

    /// Whether some partition, other than those that are `leaving`, holds the document and has not let it go.
    pub(crate) fn survives(&self, slot: Slot, leaving: impl Fn(PartitionNumber) -> bool) -> bool {
        self.entries[slot].memberships.iter().any(|held| !held.doomed && !leaving(held.partition))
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
