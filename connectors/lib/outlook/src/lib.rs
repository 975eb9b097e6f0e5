//! Turns Outlook's items into MIME messages: one `.msg` file with [`msg_to_mime`], and a `.pst` or `.ost` file with
//! [`pst::Pst`].
//!
//! The same item always gives the same bytes, whether or not it has been read or flagged since. Contacts, appointments,
//! tasks and notes become messages too, with their fields above the text.

mod codepage;
mod item;
mod mime;
mod msg;
mod people;
pub mod pst;
mod rtf;
#[cfg(not(target_family = "wasm"))]
pub mod testing;
#[cfg(test)]
mod tests;

use autorag_sdk::Error;

pub use self::msg::{is_compound_file, msg_to_mime};

/// The reason of an error for a file or an item that is cut off or damaged.
pub const DAMAGED: &str = "damaged";
/// The reason of an error for a file that Windows Information Protection has encrypted.
pub const ENCRYPTED: &str = "encrypted";

/// One item as an RFC 5322 message.
#[derive(Debug)]
pub struct Mime {
    /// What an `.eml` file of it would hold.
    pub bytes: Vec<u8>,
    /// Whether it was written as mail, unlike a contact or a record of Outlook's own.
    pub is_mail: bool,
    /// Whether some of it was over the limit. An attachment that did not fit has its name and no content.
    pub is_cut: bool,
    /// Whether a part of it could not be read.
    pub is_damaged: bool,
}

fn damaged(detail: impl std::fmt::Display) -> Error {
    Error::invalid_data(detail.to_string()).reason(DAMAGED)
}

/// The little-endian number of up to 8 bytes at an offset. Bytes past the end count as zero.
fn number(bytes: &[u8], offset: usize, width: usize) -> u64 {
    let rest = bytes.get(offset..).unwrap_or_default();
    rest[..rest.len().min(width)].iter().rev().fold(0, |number, byte| number << 8 | u64::from(*byte))
}
