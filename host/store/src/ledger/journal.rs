//! An append-only list of records, which is only as long as the last commit says.

use std::io;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Result, StoreError};

/// Records are written in frames of about this size.
const FRAME_BYTES: usize = 1 << 20;

/// Where a back end keeps the journals.
pub(crate) trait Journals {
    /// Visits the frames of a journal up to a committed length, in order.
    fn read_frames(&self, journal: &str, length: u64, visit: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()>;

    /// Writes a frame at the end of a journal, and answers with the new length.
    fn write_frame(&mut self, journal: &str, length: u64, frame: &[u8]) -> Result<u64>;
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
    pub(super) fn wants_compaction(&self) -> bool {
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
        session.read_frames(&name, self.length, &mut |mut rest| {
            while !rest.is_empty() {
                let (record, after) =
                    postcard::take_from_bytes(rest).map_err(|error| StoreError::damaged(format!("{name}: {error}")))?;
                apply(record);
                rest = after;
            }
            Ok(())
        })
    }

    /// Starts writing: after the committed part, or with `afresh` a new journal that replaces it.
    pub(super) fn appender<'a>(&self, session: &'a mut dyn Journals, journal: &str, afresh: bool) -> Appender<'a> {
        let pointer = if afresh { Self { generation: self.generation + 1, ..Self::default() } } else { *self };
        Appender { session, name: pointer.name(journal), pointer, frame: Vec::new() }
    }
}

pub(super) struct Appender<'a> {
    session: &'a mut dyn Journals,
    name: String,
    pointer: Pointer,
    frame: Vec<u8>,
}

impl Appender<'_> {
    pub(super) fn push(&mut self, record: &impl Serialize) -> Result<()> {
        postcard::to_io(record, &mut self.frame).map_err(io::Error::other)?;
        if self.frame.len() >= FRAME_BYTES { self.write_frame() } else { Ok(()) }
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
        self.pointer.length = self.session.write_frame(&self.name, self.pointer.length, &self.frame)?;
        self.frame.clear();
        Ok(())
    }
}
