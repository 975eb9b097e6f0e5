//! An append-only file of records, which is only as long as the index's last commit says.
//!
//! Records are made durable before the commit that points at them. What a crash leaves beyond that length is never
//! read, and is overwritten by the next append.

use std::{
    fs::File,
    io::{self, BufReader, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use xxhash_rust::xxh3::xxh3_64;

use crate::{Result, StoreError, folder::sync_folder};

/// Records are written in frames of about this size, each after its length and checksum.
const FRAME_BYTES: usize = 1 << 20;

/// The committed part of a journal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Pointer {
    generation: u64,
    length: u64,
    /// Its length when it was last written afresh.
    compact_length: u64,
}

impl Pointer {
    pub(super) fn file_name(&self, journal: &str) -> String {
        format!("{journal}-{}.log", self.generation)
    }

    /// Whether so much was appended that writing only the live records pays. Doubling keeps the total work linear.
    pub(super) fn wants_compaction(&self) -> bool {
        self.length > 2 * self.compact_length + (256 << 10)
    }

    pub(super) fn replay<R: DeserializeOwned>(
        &self,
        folder: &Path,
        journal: &str,
        mut apply: impl FnMut(R),
    ) -> Result<()> {
        if self.length == 0 {
            return Ok(());
        }
        let damaged = |why: &dyn std::fmt::Display| StoreError::damaged(format!("{}: {why}", self.file_name(journal)));
        let unreadable = |error: io::Error| match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::UnexpectedEof => damaged(&error),
            _ => error.into(),
        };
        let mut file =
            BufReader::new(File::open(folder.join(self.file_name(journal))).map_err(unreadable)?).take(self.length);
        let mut frame = Vec::new();
        while file.limit() > 0 {
            let mut header = [[0; 8]; 2];
            file.read_exact(header.as_flattened_mut()).map_err(unreadable)?;
            let [length, checksum] = header.map(u64::from_le_bytes);
            frame.clear();
            file.by_ref().take(length).read_to_end(&mut frame)?;
            if xxh3_64(&frame) != checksum {
                return Err(damaged(&"wrong checksum"));
            }
            let mut rest = frame.as_slice();
            while !rest.is_empty() {
                let (record, after) = postcard::take_from_bytes(rest).map_err(|error| damaged(&error))?;
                apply(record);
                rest = after;
            }
        }
        Ok(())
    }

    /// Starts writing: after the committed part, or with `afresh` in a new file that replaces it.
    pub(super) fn appender(&self, folder: &Path, journal: &str, afresh: bool) -> Appender {
        let pointer = if afresh { Self { generation: self.generation + 1, ..Self::default() } } else { *self };
        Appender { path: folder.join(pointer.file_name(journal)), pointer, file: None, frame: Vec::new(), afresh }
    }
}

pub(super) struct Appender {
    path: PathBuf,
    pointer: Pointer,
    file: Option<File>,
    frame: Vec<u8>,
    afresh: bool,
}

impl Appender {
    pub(super) fn push(&mut self, record: &impl Serialize) -> io::Result<()> {
        postcard::to_io(record, &mut self.frame).map_err(io::Error::other)?;
        if self.frame.len() >= FRAME_BYTES { self.write_frame() } else { Ok(()) }
    }

    /// Makes the records durable, and answers with the pointer for the commit.
    pub(super) fn finish(mut self) -> io::Result<Pointer> {
        if !self.frame.is_empty() {
            self.write_frame()?;
        }
        if let Some(file) = &self.file {
            file.sync_data()?;
            if self.afresh || self.pointer.compact_length == 0 {
                self.pointer.compact_length = self.pointer.length;
                self.path.parent().map_or(Ok(()), sync_folder)?;
            }
        }
        Ok(self.pointer)
    }

    fn write_frame(&mut self) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => {
                let mut file = File::options().create(true).write(true).truncate(false).open(&self.path)?;
                file.seek(SeekFrom::Start(self.pointer.length))?;
                none.insert(file)
            }
        };
        let header = [self.frame.len() as u64, xxh3_64(&self.frame)].map(u64::to_le_bytes);
        file.write_all(header.as_flattened())?;
        file.write_all(&self.frame)?;
        self.pointer.length += (size_of_val(&header) + self.frame.len()) as u64;
        self.frame.clear();
        Ok(())
    }
}
