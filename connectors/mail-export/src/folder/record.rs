//! What one file was found to hold, kept so that it is read only once.

use autorag_mail::{Junk, Mail, Marks, headers::field_name};
use autorag_outlook::DAMAGED;
use autorag_sdk::{Result, report};
use serde::{Deserialize, Serialize};

use super::listing::Listed;
use crate::{
    format::{self, Format, named_as_message},
    mbox::separator,
    message_file::{Flaw, MessageFile},
    naming,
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
        #[serde(default, skip_serializing_if = "Option::is_none")]
        flaw: Option<Flaw>,
    },
    /// No message, although its name or place promises one.
    Garbage,
    /// A `.msg` or gzip file that cannot be opened.
    Damaged,
    /// A file that this partition does not handle, such as an mbox or a picture.
    Other,
}

impl Listed {
    pub fn promises_a_message(&self) -> bool {
        self.is_delivered || named_as_message(&self.node.name)
    }

    /// Reads the file, and gives its content if it holds a message.
    pub fn read(&self, volume: &Volume, path: &str, limit: usize) -> Result<(Record, MessageFile)> {
        let record = |holds| Record(self.key(), self.node.fingerprint(), holds);
        let without_mail = |holds| Ok((record(holds), MessageFile::default()));
        if !self.is_delivered && !format::has_extension(&self.node.name, &["emlx"]) {
            match format::recognise(volume, path, &self.node)? {
                Format::Message => {}
                Format::Other if self.promises_a_message() => return without_mail(FileContent::Garbage),
                _ => return without_mail(FileContent::Other),
            }
        }
        let file = match MessageFile::read(volume.open(path)?, self.node.size, limit) {
            Err(error) if error.reason.as_deref() == Some(DAMAGED) => {
                report::log(format_args!("{path}: {error}"));
                return without_mail(FileContent::Damaged);
            }
            file => file?,
        };
        let emlx = file.open();
        let start = emlx.message.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(emlx.message).trim_ascii_start();
        if field_name(start).is_none() && !separator::opens_mbox(start.strip_prefix(b">").unwrap_or(start)) {
            return without_mail(FileContent::Garbage);
        }
        let mail = Mail::new(emlx.message);
        let Marks { labels, mut junk } = mail.marks();
        junk.extend(
            naming::is_flagged_as_deleted(&self.node.name).then_some(Junk::Deleted).into_iter().chain(emlx.junk()),
        );
        Ok((record(FileContent::Mail { id: mail.id(), labels, junk, flaw: file.flaw }), file))
    }
}
