//! The summary that Thunderbird keeps of each mbox, in `NAME.msf`.
//!
//! A message that is deleted from an IMAP folder, or moved out of it, stays in the mbox without any mark until the
//! folder is compacted. Only the summary lacks it.

mod mork;

use std::collections::HashSet;

use autorag_mail::{Junk, Mail};
use autorag_sdk::Result;

use self::mork::Database;
use crate::{
    job::Mailbox,
    volume::{Volume, fingerprint},
};

/// About half a million messages. A larger summary might not fit into the sandbox's memory.
pub const MAX_BYTES: u64 = 256 << 20;

const COLUMNS: &[&str] = &["flags", "storeToken", "message-id", "numMsgs", "UIDValidity"];
const TRASH_FOLDER: u64 = 0x100;
const JUNK_FOLDER: u64 = 0x4000_0000;
/// Expunged, or marked as deleted on the server.
const DELETED_MESSAGE: u64 = 0x8 | 0x20_0000;

/// The default one says nothing.
#[derive(Default)]
pub struct Summary {
    /// What the folder is for, whatever its name.
    role: Option<Junk>,
    /// What an IMAP folder holds. A local folder marks its deleted messages in the mbox.
    messages: Option<Messages>,
}

#[derive(Default)]
struct Messages {
    offsets: HashSet<u64>,
    /// The hashes of their `Message-ID`s, which hold even when offsets are out of date.
    ids: HashSet<u64>,
}

impl Summary {
    pub fn of(mailbox: &Mailbox) -> Result<Self> {
        let Some(file) = mailbox.summary else { return Ok(Self::default()) };
        let volume = Volume::new(mailbox.archive.as_deref())?;
        // It may have grown since the plan was made.
        let bytes = volume.read(&format!("{}.msf", mailbox.path), file.size as usize + (1 << 20))?;
        Ok(Self::parse(&bytes).unwrap_or_default())
    }

    fn parse(bytes: &[u8]) -> Option<Self> {
        let database = Database::read(bytes, COLUMNS)?;
        let folder = database.rows("ns:msg:db:table:kind:dbfolderinfo").next()?;
        let flags = folder.hex_number("flags").unwrap_or(0);
        let roles = [(TRASH_FOLDER, Junk::Trash), (JUNK_FOLDER, Junk::Spam)];
        let role = roles.into_iter().find(|(flag, _)| flags & flag != 0).map(|(_, role)| role);

        let rows = || database.rows("ns:msg:db:table:kind:msgs");
        let is_whole = folder.hex_number("numMsgs").is_some_and(|count| rows().count() as u64 >= count);
        if !is_whole || folder.hex_number("UIDValidity").is_none() {
            return Some(Self { role, messages: None });
        }
        let mut messages = Messages::default();
        for row in rows().filter(|row| row.hex_number("flags").unwrap_or(0) & DELETED_MESSAGE == 0) {
            messages.offsets.extend(row.text("storeToken").and_then(|offset| offset.parse::<u64>().ok()));
            messages.ids.extend(row.text("message-id").map(|id| fingerprint([id])));
        }
        Some(Self { role, messages: Some(messages) })
    }

    /// Whether the summary marks the message at this offset of the mbox as junk.
    pub fn junk(&self, mail: &Mail, offset: u64) -> impl Iterator<Item = Junk> {
        let is_deleted = self.messages.as_ref().is_some_and(|Messages { offsets, ids }| {
            !offsets.contains(&offset) && !mail.message_id().is_some_and(|id| ids.contains(&fingerprint([id])))
        });
        is_deleted.then_some(Junk::Deleted).into_iter().chain(self.role)
    }

    /// A hash of what the summary records about the mbox's first `length` bytes, or 0 if it records nothing.
    pub fn digest(&self, length: u64) -> u64 {
        let role = self.role.map_or(0, |role| role as u64 + 1);
        let Some(messages) = &self.messages else { return role };
        let hashes =
            messages.offsets.iter().filter(|offset| **offset < length).map(|it| fingerprint([it.to_le_bytes()]));
        hashes.fold(fingerprint([role.to_le_bytes()]), u64::wrapping_add)
    }
}
