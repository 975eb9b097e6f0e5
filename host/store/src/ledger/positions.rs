//! Each partition's cursor, open listing and key-value state.
//!
//! A running sync changes a [`Draft`]. Only a checkpoint copies that here, and only what is here is committed.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Bound,
};

use autorag_model::{
    sync::Mode,
    time::{TimeRange, Timestamp},
};
use serde::{Deserialize, Serialize};

use super::{Journals, POSITIONS_JOURNAL, PartitionNumber, Pointers, Tick, journal::Pointer};
use crate::Result;

/// The number under which the connector's `partitions` keeps its state.
pub(crate) const PLANNING: PartitionNumber = 0;

/// What starts the key of a value that belongs to one document, whose id follows.
const CONTENT_PREFIX: &str = "\0content/";

/// The key under which the state has what a document was made from.
pub(crate) fn content_key(id: &str) -> String {
    format!("{CONTENT_PREFIX}{id}")
}

/// What decides how much a partition's sync has to do.
#[derive(Clone, Copy, Debug)]
pub struct SyncTerms {
    /// A hash of all that selects content. A new one makes the sync a full one.
    pub fingerprint: u64,
    /// Whether to start a full sync anyway.
    pub force: bool,
    /// How long after a full sync or a reconcile the next reconcile is due.
    pub reconcile_interval_ms: u64,
    /// Whether the connector reads local files, which may change while it lists them.
    pub reads_files: bool,
    /// The time of this refresh.
    pub now: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Listing {
    pub range: TimeRange,
    /// What was mentioned at this tick or later is present.
    pub since: Tick,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Position {
    pub id: String,
    pub fingerprint: u64,
    /// What was written before this tick predates the latest full sync.
    pub full_since: Tick,
    /// When the last full sync or reconcile ended. There is none while a full sync is unfinished.
    pub reconciled_at: Option<Timestamp>,
    pub cursor: Option<String>,
    pub listing: Option<Listing>,
    /// Whether it has let documents go that are still to be swept.
    pub sweep_pending: bool,
    /// Whether that is in doubt, so that each sync lists everything again until the sweep is done.
    #[serde(rename = "looksEmpty")]
    pub must_relist: bool,
}

impl Position {
    /// How much a sync has to do now.
    pub(crate) fn mode(&self, reconcile_interval_ms: u64, now: Timestamp) -> Mode {
        match self.reconciled_at {
            None => Mode::Full,
            Some(_) if self.must_relist => Mode::Reconcile,
            Some(last) if now.millis().abs_diff(last.millis()) >= reconcile_interval_ms => Mode::Reconcile,
            Some(_) => Mode::Incremental,
        }
    }
}

/// One running call of a connector, with what it has changed since its last checkpoint.
#[derive(Debug)]
pub struct Draft {
    pub(crate) partition: PartitionNumber,
    pub(crate) full_since: Tick,
    pub(crate) listing: Option<Listing>,
    /// How much the sync is asked to do.
    pub mode: Mode,
    /// Where the sync starts; then what its next checkpoint saves.
    pub cursor: Option<String>,
    pub(crate) reads_files: bool,
    state: BTreeMap<String, Option<Vec<u8>>>,
}

impl Draft {
    /// Sets a value of the key-value state, or with `None` removes it.
    pub fn set_state(&mut self, key: String, value: Option<Vec<u8>>) {
        self.state.insert(key, value);
    }

    pub(crate) fn has_state(&self) -> bool {
        self.state.iter().any(|(key, value)| value.is_some() && !key.starts_with(CONTENT_PREFIX))
    }

    /// The range of the open listing, if there is one.
    pub fn listing_range(&self) -> Option<TimeRange> {
        self.listing.map(|listing| listing.range)
    }

    /// Closes the open listing, so that it sweeps nothing.
    pub fn abandon_listing(&mut self) {
        self.listing = None;
    }
}

#[derive(Serialize, Deserialize)]
enum Record<P, K, V> {
    Position(PartitionNumber, Option<P>),
    State(PartitionNumber, K, Option<V>),
}

type Written<'a> = Record<&'a Position, &'a str, &'a [u8]>;

#[derive(Default)]
pub(crate) struct Positions {
    positions: BTreeMap<PartitionNumber, Position>,
    numbers: BTreeMap<String, PartitionNumber>,
    state: BTreeMap<(PartitionNumber, String), Vec<u8>>,
    changed_positions: BTreeSet<PartitionNumber>,
    changed_state: BTreeSet<(PartitionNumber, String)>,
}

impl Positions {
    pub(crate) fn load(session: &dyn Journals, pointer: &Pointer) -> Result<Self> {
        let mut all = Self::default();
        pointer.replay(session, POSITIONS_JOURNAL, |record: Record<Position, String, Vec<u8>>| match record {
            Record::Position(number, Some(position)) => drop(all.positions.insert(number, position)),
            Record::Position(number, None) => drop(all.positions.remove(&number)),
            Record::State(number, key, Some(value)) => drop(all.state.insert((number, key), value)),
            Record::State(number, key, None) => drop(all.state.remove(&(number, key))),
        })?;
        all.numbers = all.positions.iter().map(|(number, position)| (position.id.clone(), *number)).collect();
        Ok(all)
    }

    pub(crate) fn has_changes(&self) -> bool {
        !self.changed_positions.is_empty() || !self.changed_state.is_empty()
    }

    /// With `compact`, the new journal has no trace of what has gone.
    pub(crate) fn write(&mut self, session: &mut dyn Journals, pointer: &Pointer, compact: bool) -> Result<Pointer> {
        let afresh = compact || pointer.wants_compaction();
        if afresh {
            self.changed_positions = self.positions.keys().copied().collect();
            self.changed_state = self.state.keys().cloned().collect();
        }
        let mut journal = pointer.appender(session, POSITIONS_JOURNAL, afresh);
        for number in std::mem::take(&mut self.changed_positions) {
            journal.push(&Written::Position(number, self.positions.get(&number)))?;
        }
        for place in std::mem::take(&mut self.changed_state) {
            journal.push(&Written::State(place.0, &place.1, self.state.get(&place).map(Vec::as_slice)))?;
        }
        journal.finish()
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = &String> {
        self.numbers.keys()
    }

    pub(crate) fn find(&self, id: &str) -> Option<(PartitionNumber, &Position)> {
        let number = *self.numbers.get(id)?;
        Some((number, self.positions.get(&number)?))
    }

    pub(crate) fn has_open_listing(&self, number: PartitionNumber) -> bool {
        self.positions.get(&number).is_some_and(|position| position.listing.is_some())
    }

    /// Changes a position, which is written again only if that made a difference.
    pub(crate) fn update(&mut self, number: PartitionNumber, change: impl FnOnce(&mut Position)) {
        if let Some(position) = self.positions.get_mut(&number) {
            let before = position.clone();
            change(position);
            if *position != before {
                self.changed_positions.insert(number);
            }
        }
    }

    pub(crate) fn remove(&mut self, number: PartitionNumber) {
        if let Some(position) = self.positions.remove(&number) {
            self.numbers.remove(&position.id);
            self.changed_positions.insert(number);
            self.remove_state(number);
        }
    }

    pub(crate) fn remove_state(&mut self, number: PartitionNumber) {
        let state = self.state.extract_if((number, String::new()).., |(owner, _), _| *owner == number);
        self.changed_state.extend(state.map(|(place, _)| place));
    }

    /// Makes a partition's next sync start from nothing, though it need not fetch again what is stored.
    pub(crate) fn restart(&mut self, number: PartitionNumber) {
        self.update(number, |position| {
            position.cursor = None;
            position.listing = None;
            position.reconciled_at = None;
        });
    }

    /// Removes each cursor and value that a connector may have put a document's words into.
    pub(crate) fn remove_opaque_state(&mut self) {
        let opaque = self.state.extract_if(.., |(_, key), _| !key.starts_with(CONTENT_PREFIX));
        self.changed_state.extend(opaque.map(|(place, _)| place));
        for number in Vec::from_iter(self.positions.keys().copied()) {
            self.restart(number);
        }
    }

    /// Removes what was kept of the documents with such ids.
    pub(crate) fn remove_contents(&mut self, is_gone: impl Fn(&str) -> bool) {
        let gone = self.state.extract_if(.., |(_, key), _| key.strip_prefix(CONTENT_PREFIX).is_some_and(&is_gone));
        self.changed_state.extend(gone.map(|(place, _)| place));
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = (PartitionNumber, &Position)> {
        self.positions.iter().map(|(number, position)| (*number, position))
    }

    pub(crate) fn all_state(&self) -> impl Iterator<Item = (&(PartitionNumber, String), &Vec<u8>)> {
        self.state.iter()
    }

    pub(crate) fn contains(&self, number: PartitionNumber) -> bool {
        self.positions.contains_key(&number)
    }

    pub(crate) fn restore(&mut self, number: PartitionNumber, position: Position) {
        self.numbers.insert(position.id.clone(), number);
        self.positions.insert(number, position);
        self.changed_positions.insert(number);
    }

    pub(crate) fn restore_state(&mut self, place: (PartitionNumber, String), value: Vec<u8>) {
        self.state.insert(place.clone(), value);
        self.changed_state.insert(place);
    }

    pub(crate) fn rename_state(&mut self, place: (PartitionNumber, String), key: String) {
        if let Some(value) = self.state.remove(&place) {
            self.restore_state((place.0, key), value);
            self.changed_state.insert(place);
        }
    }

    pub(crate) fn remove_value(&mut self, place: (PartitionNumber, String)) {
        self.state.remove(&place);
        self.changed_state.insert(place);
    }

    pub(crate) fn planning_draft() -> Draft {
        Draft {
            partition: PLANNING,
            full_since: 0,
            listing: None,
            mode: Mode::Incremental,
            cursor: None,
            reads_files: false,
            state: BTreeMap::new(),
        }
    }

    pub(crate) fn draft(&mut self, id: &str, terms: SyncTerms, counters: &mut Pointers) -> Draft {
        let known = self.find(id);
        let start_over = terms.force || known.is_none_or(|(_, position)| position.fingerprint != terms.fingerprint);
        let partition = known.map(|(number, _)| number).unwrap_or_else(|| {
            counters.last_partition += 1;
            counters.last_partition
        });
        let position = self.positions.entry(partition).or_default();
        if start_over {
            counters.clock += 1;
            let (id, sweep_pending) = (id.to_owned(), position.sweep_pending);
            self.numbers.insert(id.clone(), partition);
            self.changed_positions.insert(partition);
            *position = Position {
                id,
                fingerprint: terms.fingerprint,
                full_since: counters.clock,
                sweep_pending,
                ..Position::default()
            };
        }
        let mode = position.mode(terms.reconcile_interval_ms, terms.now);
        let Position { full_since, listing, .. } = *position;
        Draft {
            partition,
            full_since,
            listing,
            mode,
            cursor: position.cursor.clone(),
            reads_files: terms.reads_files,
            state: BTreeMap::new(),
        }
    }

    pub(crate) fn checkpoint(&mut self, draft: &mut Draft) {
        self.update(draft.partition, |position| {
            (position.cursor, position.listing) = (draft.cursor.clone(), draft.listing)
        });
        for (key, value) in std::mem::take(&mut draft.state) {
            let place = (draft.partition, key);
            if self.state.get(&place) != value.as_ref() {
                match value {
                    Some(value) => self.state.insert(place.clone(), value),
                    None => self.state.remove(&place),
                };
                self.changed_state.insert(place);
            }
        }
    }

    pub(crate) fn finish(&mut self, draft: &mut Draft) {
        self.checkpoint(draft);
        if draft.mode != Mode::Incremental {
            self.update(draft.partition, |position| position.reconciled_at = Some(Timestamp::now()));
        }
    }

    pub(crate) fn state(&self, draft: &Draft, key: &str) -> Option<Vec<u8>> {
        draft.state.get(key).cloned().unwrap_or_else(|| self.saved_state(draft.partition, key).cloned())
    }

    pub(crate) fn saved_state(&self, number: PartitionNumber, key: &str) -> Option<&Vec<u8>> {
        self.state.get(&(number, key.to_owned()))
    }

    pub(crate) fn state_keys(&self, draft: &Draft, prefix: &str) -> Vec<String> {
        let saved = self.state.range((draft.partition, prefix.to_owned())..).map(|(place, _)| place);
        let saved = saved.take_while(|(number, key)| *number == draft.partition && key.starts_with(prefix));
        let mut keys: BTreeSet<&String> = saved.map(|(_, key)| key).collect();
        let drafted = draft.state.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        for (key, value) in drafted.take_while(|(key, _)| key.starts_with(prefix)) {
            if value.is_some() {
                keys.insert(key)
            } else {
                keys.remove(key)
            };
        }
        keys.into_iter().filter(|key| !key.starts_with(CONTENT_PREFIX)).cloned().collect()
    }
}
