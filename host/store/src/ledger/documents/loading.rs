//! Reading the table from its journal: all of it, or only some documents where the back end can find their frames.
//!
//! A small refresh of a large store in a cluster thus reads little. A document that is in the table is never read
//! again, since the table may have a newer state of it than the journal.

use std::collections::{BTreeMap, HashSet};

use compact_str::CompactString;
use xxhash_rust::xxh3::xxh3_64;

use super::{Content, Documents, Entry, Placement, Record, Withheld};
use crate::{
    Result, StoreError,
    ledger::{
        DOCUMENTS_JOURNAL, Frame, Frames, Journals, Pointers,
        journal::{COMMON, Subject, decode},
    },
};

const WITHHELD: Subject = 1;

/// With more documents than these at once, it is no small refresh.
const MAX_SUBJECTS: usize = 5000;
/// A request costs about as much as reading so many documents, which limits how many requests pay.
const DOCUMENTS_PER_REQUEST: u64 = 2000;
const FEWEST_REQUESTS: u64 = 16;

type Read = Record<Placement, CompactString, Entry>;

/// The documents that the table must have.
#[derive(Clone, Copy)]
pub(crate) enum Wanted<'a> {
    All,
    Ids(&'a [&'a str]),
    /// Those of this date or a later one.
    Since(i64),
    /// Those with one of these values of [`Content::key`].
    Contents(&'a HashSet<u64>),
    Withheld,
}

/// What is known of the documents that are not in the table.
pub(super) struct Unread {
    /// How many of them are withheld.
    pub withheld: BTreeMap<Withheld, u64>,
    /// None of them has this date or a later one.
    before: Option<i64>,
    requests_left: u64,
}

pub(super) fn subjects_of(id: &str, content: &Content) -> impl Iterator<Item = Subject> + use<> {
    [subject_of(id), content.key as Subject].into_iter().chain(content.withheld.map(|_| WITHHELD))
}

fn subject_of(id: &str) -> Subject {
    xxh3_64(id.as_bytes()) as Subject
}

impl Documents {
    /// A table with at least the wanted documents.
    pub(crate) fn open(session: &dyn Journals, pointers: &Pointers, wanted: Wanted<'_>) -> Result<Self> {
        let name = pointers.documents.name(DOCUMENTS_JOURNAL);
        let may_read_part = !matches!(wanted, Wanted::All) && pointers.document_count > 0;
        let common = if may_read_part { session.find_frames(&name, Frames::About(&[COMMON]))? } else { None };
        // A journal that was begun without subjects has no such first frame.
        let Some(common) = common.filter(|frames| matches!(frames.first(), Some((0, _)))) else {
            return Self::load(session, pointers);
        };
        let mut table = Self::of_frames(&name, &common)?;
        table.entries.clear();
        table.finish_loading()?;
        let requests_left = FEWEST_REQUESTS + pointers.document_count / DOCUMENTS_PER_REQUEST;
        table.unread = Some(Unread { withheld: pointers.withheld.clone(), before: None, requests_left });
        table.include(session, pointers, wanted)?;
        Ok(table)
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.unread.is_none()
    }

    /// Sees that the table has the wanted documents.
    pub(crate) fn include(&mut self, session: &dyn Journals, pointers: &Pointers, wanted: Wanted<'_>) -> Result<()> {
        if self.is_whole() || self.read_part(session, &pointers.documents.name(DOCUMENTS_JOURNAL), wanted)? {
            return Ok(());
        }
        Self::load(session, pointers)?.entries.into_iter().try_for_each(|(id, entry)| self.adopt(id, entry))?;
        self.unread = None;
        Ok(())
    }

    fn load(session: &dyn Journals, pointers: &Pointers) -> Result<Self> {
        let mut table = Self::default();
        pointers.documents.replay(session, DOCUMENTS_JOURNAL, |record| table.replay(record))?;
        table.finish_loading()?;
        Ok(table)
    }

    fn of_frames(name: &str, frames: &[Frame]) -> Result<Self> {
        let mut table = Self::default();
        frames.iter().try_for_each(|(_, frame)| decode(name, frame, |record| table.replay(record)))?;
        Ok(table)
    }

    fn replay(&mut self, record: Read) {
        let (id, entry) = match record {
            Record::Placement(placement) => {
                self.placements.insert(placement);
                return;
            }
            Record::Departure(content, departure) => {
                self.moves.departures.insert(content, departure);
                return;
            }
            Record::Rename(rename) => return self.moves.rename(rename),
            Record::Document(id, entry) => (id, entry),
            Record::FirstFormat(id, hash, date, memberships) => {
                (id, Entry { content: Content { hash, date, ..Content::default() }, memberships, ..Entry::default() })
            }
        };
        if entry.memberships.is_empty() {
            self.entries.swap_remove(&id);
        } else {
            self.entries.insert(id, Entry { was_indexed: entry.is_indexed(), ..entry });
        }
    }

    fn finish_loading(&mut self) -> Result<()> {
        self.saved_placements = self.placements.len();
        self.moves.unsaved_renames.clear();
        self.moves.forget_old_departures();
        (0..self.entries.len()).try_for_each(|slot| self.note_holdings(slot))
    }

    fn note_holdings(&mut self, slot: usize) -> Result<()> {
        let entry = &mut self.entries[slot];
        if entry.placement_numbers().any(|number| *number as usize >= self.saved_placements) {
            return Err(StoreError::damaged("a document has an unknown placement"));
        }
        entry.memberships.iter().for_each(|held| self.holdings.entry(held.partition).or_default().slots.push(slot));
        Ok(())
    }

    /// Takes in a document of the journal, unless the table has it.
    fn adopt(&mut self, id: CompactString, entry: Entry) -> Result<()> {
        if self.entries.contains_key(&id) {
            return Ok(());
        }
        if let Some((unread, reason)) = self.unread.as_mut().zip(entry.content.withheld) {
            unread.withheld.entry(reason).and_modify(|count| *count = count.saturating_sub(1));
        }
        let slot = self.entries.insert_full(id, entry).0;
        self.note_holdings(slot)
    }

    /// Answers whether the wanted documents could be read without the others.
    fn read_part(&mut self, session: &dyn Journals, name: &str, wanted: Wanted<'_>) -> Result<bool> {
        match wanted {
            Wanted::All => Ok(false),
            Wanted::Ids(ids) => self.read_ids(session, name, ids),
            Wanted::Withheld => self.read_where(session, name, Frames::About(&[WITHHELD]), |it| it.withheld.is_some()),
            Wanted::Contents(keys) => {
                let subjects: Vec<Subject> = keys.iter().map(|key| *key as Subject).collect();
                self.read_where(session, name, Frames::About(&subjects), |content| keys.contains(&content.key))
            }
            Wanted::Since(start) => {
                if self.unread.as_ref().and_then(|unread| unread.before).is_some_and(|before| before <= start) {
                    return Ok(true);
                }
                let is_recent = |content: &Content| content.date.is_some_and(|date| date.millis() >= start);
                let is_read = self.read_where(session, name, Frames::Since(start), is_recent)?;
                if let Some(unread) = self.unread.as_mut().filter(|_| is_read) {
                    unread.before = Some(start);
                }
                Ok(is_read)
            }
        }
    }

    /// Another frame may have a later state of what these frames say, so they only give the ids to look up.
    fn read_where(
        &mut self,
        session: &dyn Journals,
        name: &str,
        which: Frames<'_>,
        test: impl Fn(&Content) -> bool,
    ) -> Result<bool> {
        let Some(found) = self.find_part(session, name, which)? else { return Ok(false) };
        let ids = found.entries.iter().filter(|(_, entry)| test(&entry.content)).map(|(id, _)| id.as_str());
        self.read_ids(session, name, &Vec::from_iter(ids))
    }

    fn read_ids(&mut self, session: &dyn Journals, name: &str, ids: &[&str]) -> Result<bool> {
        let unknown: Vec<&str> = ids.iter().copied().filter(|id| !self.entries.contains_key(*id)).collect();
        if unknown.is_empty() {
            return Ok(true);
        }
        let subjects: Vec<Subject> = unknown.iter().map(|id| subject_of(id)).collect();
        let Some(mut found) = self.find_part(session, name, Frames::About(&subjects))? else { return Ok(false) };
        for id in unknown {
            // An id that the journal lacks gets an empty entry, so that it is asked for only once.
            self.adopt(id.into(), found.entries.swap_remove(id).unwrap_or_default())?;
        }
        Ok(true)
    }

    fn find_part(&mut self, session: &dyn Journals, name: &str, which: Frames<'_>) -> Result<Option<Self>> {
        let is_small = !matches!(which, Frames::About(subjects) if subjects.len() > MAX_SUBJECTS);
        let Some(unread) = self.unread.as_mut().filter(|unread| is_small && unread.requests_left > 0) else {
            return Ok(None);
        };
        let Some(frames) = session.find_frames(name, which)? else { return Ok(None) };
        let found = Self::of_frames(name, &frames)?;
        let cost = 1 + found.entries.len() as u64 / DOCUMENTS_PER_REQUEST;
        unread.requests_left = unread.requests_left.saturating_sub(cost);
        Ok(Some(found))
    }
}
