//! What one file was found to hold, kept so that it is read only once.

use autorag_mail::{Junk, Mail, headers::field_name};
use autorag_sdk::Result;
use serde::{Deserialize, Serialize};

use super::listing::Listed;
use crate::{
    format::{self, Emlx, Format, named_as_message},
    mbox::separator,
    volume::Volume,
};

/// A file's key, its fingerprint and what it holds.
#[derive(Clone, Serialize, Deserialize)]
pub struct Record(pub u64, pub u64, pub FileContent);

#[derive(Clone, Serialize, Deserialize)]
pub enum FileContent {
    Mail {
        id: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        labels: Vec<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        junk: Vec<Junk>,
    },
    /// No message, although its name or place promises one.
    Garbage,
    /// A file that this partition does not handle, such as an mbox or a picture.
    Other,
}

impl Listed {
    pub fn promises_a_message(&self) -> bool {
        self.is_delivered || named_as_message(&self.node.name)
    }

    /// Reads the file, and gives its bytes if it holds a message.
    pub fn read(&self, volume: &Volume, path: &str, limit: usize) -> Result<(Record, Vec<u8>)> {
        let record = |holds| Record(self.key(), self.node.fingerprint(), holds);
        if !self.is_delivered && !format::has_extension(&self.node.name, &["emlx"]) {
            match format::recognise(volume, path, &self.node)? {
                Format::Message => {}
                Format::Other if self.promises_a_message() => return Ok((record(FileContent::Garbage), Vec::new())),
                _ => return Ok((record(FileContent::Other), Vec::new())),
            }
        }
        let bytes = volume.read(path, self.node.size.min(limit as u64) as usize)?;
        let (message, flags) = unwrap(&bytes);
        let start = message.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(message).trim_ascii_start();
        if field_name(start).is_none() && !separator::opens_mbox(start.strip_prefix(b">").unwrap_or(start)) {
            return Ok((record(FileContent::Garbage), Vec::new()));
        }
        let mail = Mail::new(message);
        let mut marks = mail.marks();
        marks.junk.extend((flags & Emlx::DELETED != 0 || self.is_trashed()).then_some(Junk::Deleted));
        marks.junk.extend((flags & Emlx::JUNK != 0).then_some(Junk::Spam));
        Ok((record(FileContent::Mail { id: mail.id(), labels: marks.labels, junk: marks.junk }), bytes))
    }
}

/// The message in a file, and Apple Mail's flags.
pub fn unwrap(bytes: &[u8]) -> (&[u8], u64) {
    Emlx::open(bytes).map_or((bytes, 0), |emlx| (emlx.message, emlx.flags))
}
