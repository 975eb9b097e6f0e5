//! An append-only list of records, which is only as long as the last commit says.

use std::{collections::BTreeSet, io};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Result, StoreError};

/// Records are written in frames of about this size.
const FRAME_BYTES: usize = 1 << 20;
/// Whoever looks for one record reads its whole frame, so frames with subjects are short.
const FRAME_SUBJECTS: usize = 256;

/// The subject of a journal's first frame, and of the records that every reader needs.
pub(crate) const COMMON: Subject = 0;

/// A hash by which a record can be found. Several records may have the same.
pub(crate) type Subject = u32;

/// What a frame can be found by.
#[derive(Debug, Default)]
pub(crate) struct FrameKeys {
    pub subjects: BTreeSet<Subject>,
    /// The latest date of its records, in milliseconds.
    pub newest: Option<i64>,
}

/// Some of a journal's frames.
#[derive(Clone, Copy)]
pub(crate) enum Frames<'a> {
    /// Those with any of these subjects.
    About(&'a [Subject]),
    /// Those with this date or a later one.
    Since(i64),
}

/// A frame and its offset.
pub(crate) type Frame = (u64, Vec<u8>);

/// Where a back end keeps the journals.
pub(crate) trait Journals {
    /// Visits the frames of a journal up to a committed length, in order.
    fn read_frames(&self, journal: &str, length: u64, visit: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()>;

    /// Some committed frames of a journal, in order. `None` if it is better to read them all.
    fn find_frames(&self, _journal: &str, _which: Frames<'_>) -> Result<Option<Vec<Frame>>> {
        Ok(None)
    }

    /// Writes a frame at the end of a journal, and answers with the new length.
    fn write_frame(&mut self, journal: &str, length: u64, frame: &[u8], keys: &FrameKeys) -> Result<u64>;
}

/// The committed part of a journal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Pointer {
    generation: u64,
    length: u64,
    /// Its length when it was last written afresh.
    compact_length: u64,
}

impl Pointer {
    pub(super) fn name(&self, journal: &str) -> String {
        format!("{journal}-{}", self.generation)
    }

    /// Whether so much was appended that writing only the live records pays. Doubling keeps the total work linear.
    pub(crate) fn wants_compaction(&self) -> bool {
        self.length > 2 * self.compact_length + (256 << 10)
    }

    pub(super) fn replay<R: DeserializeOwned>(
        &self,
        session: &dyn Journals,
        journal: &str,
        mut apply: impl FnMut(R),
    ) -> Result<()> {
        if self.length == 0 {
            return Ok(());
        }
        let name = self.name(journal);
        session.read_frames(&name, self.length, &mut |frame| decode(&name, frame, &mut apply))
    }

    /// Starts writing: after the committed part, or with `afresh` a new journal that replaces it.
    pub(super) fn appender<'a>(&self, session: &'a mut dyn Journals, journal: &str, afresh: bool) -> Appender<'a> {
        let pointer = if afresh { Self { generation: self.generation + 1, ..Self::default() } } else { *self };
        Appender { session, name: pointer.name(journal), pointer, frame: Vec::new(), keys: FrameKeys::default() }
    }
}

pub(super) fn decode<R: DeserializeOwned>(name: &str, mut frame: &[u8], mut apply: impl FnMut(R)) -> Result<()> {
    while !frame.is_empty() {
        let (record, rest) =
            postcard::take_from_bytes(frame).map_err(|error| StoreError::damaged(format!("{name}: {error}")))?;
        apply(record);
        frame = rest;
    }
    Ok(())
}

pub(super) struct Appender<'a> {
    session: &'a mut dyn Journals,
    name: String,
    pointer: Pointer,
    frame: Vec<u8>,
    keys: FrameKeys,
}

impl Appender<'_> {
    pub(super) fn push(&mut self, record: &impl Serialize) -> Result<()> {
        postcard::to_io(record, &mut self.frame).map_err(io::Error::other)?;
        let is_full = self.frame.len() >= FRAME_BYTES || self.keys.subjects.len() >= FRAME_SUBJECTS;
        if is_full { self.write_frame() } else { Ok(()) }
    }

    /// Adds a record that can be found by these subjects and this date.
    pub(super) fn push_about(
        &mut self,
        subjects: impl IntoIterator<Item = Subject>,
        date: Option<i64>,
        record: &impl Serialize,
    ) -> Result<()> {
        self.keys.subjects.extend(subjects);
        if self.pointer.length == 0 {
            self.keys.subjects.insert(COMMON);
        }
        self.keys.newest = self.keys.newest.max(date);
        self.push(record)
    }

    /// Answers with the pointer for the commit.
    pub(super) fn finish(mut self) -> Result<Pointer> {
        if !self.frame.is_empty() {
            self.write_frame()?;
        }
        if self.pointer.compact_length == 0 {
            self.pointer.compact_length = self.pointer.length;
        }
        Ok(self.pointer)
    }

    fn write_frame(&mut self) -> Result<()> {
        let keys = std::mem::take(&mut self.keys);
        self.pointer.length = self.session.write_frame(&self.name, self.pointer.length, &self.frame, &keys)?;
        self.frame.clear();
        Ok(())
    }
}
