//! Detects a file's format from its content. A typical file name makes the check more lenient.

use autorag_mail::headers::{Headers, lines};
use autorag_sdk::Result;
use serde::{Deserialize, Serialize};

use crate::{
    head::{after_first_line, is_message},
    mbox::separator,
    volume::{Node, Volume},
};

const HEAD_BYTES: u64 = 8 << 10;
/// Up to this size, a file that starts like an mbox is looked through for a second message.
const SMALL_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Format {
    Mbox,
    Message,
    Zip,
    /// Mail in a format that cannot be read.
    Unsupported,
    Other,
}

pub fn recognise(volume: &Volume, path: &str, file: &Node) -> Result<Format> {
    let head = volume.read(path, file.size.min(HEAD_BYTES) as usize)?;
    let text = head.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&head).trim_ascii_start();
    let text = &separator::with_line_feeds(text)[..];
    let name = file.name.as_str();
    Ok(if separator::opens_mbox(text) {
        // A partition for each of thousands of saved messages would be slow.
        let may_be_one_message = name.contains('.') && !named_as_mbox(name) && file.size <= SMALL_BYTES;
        let is_one_message = may_be_one_message && {
            let whole = volume.read(path, file.size as usize)?;
            !separator::occurs_in(whole.trim_ascii_start())
                && !Headers::split(after_first_line(text)).0.fields().is_empty()
        };
        if is_one_message { Format::Message } else { Format::Mbox }
    } else if named_as_mbox(name) && separator::occurs_in(text) {
        Format::Mbox
    } else if is_message(Emlx::open(text).map_or(text, |emlx| emlx.message), named_as_message(name)) {
        Format::Message
    } else if head.starts_with(b"PK\x03\x04") && (!name.contains('.') || named_as_zip(name) || named_as_mbox(name)) {
        Format::Zip
    } else if is_unsupported(name) {
        Format::Unsupported
    } else {
        Format::Other
    })
}

fn is_unsupported(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let is_packed_mail = name.ends_with("gz") && ["mbox", "takeout", "mail"].iter().any(|word| name.contains(word));
    is_packed_mail || has_extension(&name, &["pst", "ost", "olm", "msg"])
}

pub fn has_extension(name: &str, extensions: &[&str]) -> bool {
    name.rsplit_once('.').is_some_and(|(_, own)| extensions.iter().any(|it| own.eq_ignore_ascii_case(it)))
}

pub fn named_as_mbox(name: &str) -> bool {
    name == "mbox" || has_extension(name, &["mbox", "mbx", "mbs"])
}

pub fn named_as_message(name: &str) -> bool {
    has_extension(name, &["eml", "emlx"])
}

pub fn named_as_zip(name: &str) -> bool {
    has_extension(name, &["zip"])
}

/// Apple Mail's file: a byte count, the message, and a property list.
pub struct Emlx<'a> {
    pub message: &'a [u8],
    pub flags: u64,
}

impl<'a> Emlx<'a> {
    pub const DELETED: u64 = 1 << 1;
    pub const JUNK: u64 = 1 << 24;

    pub fn open(bytes: &'a [u8]) -> Option<Self> {
        let length: usize = str::from_utf8(lines(bytes).next()?).ok()?.trim().parse().ok()?;
        let rest = after_first_line(bytes);
        let (message, properties) = rest.split_at(length.min(rest.len()));
        let flags = || {
            let properties = str::from_utf8(properties).ok()?.split_once("<key>flags</key>")?.1;
            properties.trim_start().strip_prefix("<integer>")?.split_once('<')?.0.trim().parse().ok()
        };
        Some(Self { message, flags: flags().unwrap_or(0) })
    }
}
