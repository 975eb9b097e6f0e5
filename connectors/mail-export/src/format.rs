//! Detects a file's format from its content. A typical file name makes the check more lenient.

use std::io::Read;

use autorag_mail::{
    Junk,
    headers::{Headers, lines},
};
use autorag_outlook::{is_compound_file, pst::is_pst};
use autorag_sdk::Result;
use memchr::memmem;
use serde::{Deserialize, Serialize};

use crate::{
    gzip,
    head::{after_first_line, is_message},
    mbox::separator,
    volume::{Node, Volume},
};

pub const HEAD_BYTES: u64 = 8 << 10;
/// Up to this size, a file that starts like an mbox is looked through for a second message.
const SMALL_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Format {
    Mbox,
    Message,
    Pst,
    Zip,
    Tar,
    Gzip,
    /// Mail in a format that cannot be read.
    Unsupported,
    Other,
}

/// Like [`of_head`], but a file of one message is a message in any wrapping, and a gzip of something else is `Other`.
pub fn recognise(volume: &Volume, path: &str, file: &Node) -> Result<Format> {
    let head = volume.read(path, file.size.min(HEAD_BYTES) as usize)?;
    let name = file.name.as_str();
    Ok(match of_head(&head, name) {
        // A partition for each of thousands of saved messages would be slow.
        Format::Mbox if name.contains('.') && !named_as_mbox(name) && file.size <= SMALL_BYTES => {
            let is_one_message = !separator::occurs_in(volume.read(path, file.size as usize)?.trim_ascii_start())
                && !Headers::split(after_first_line(&opening_text(&head))).0.fields().is_empty();
            if is_one_message { Format::Message } else { Format::Mbox }
        }
        Format::Gzip => {
            let mut inner = Vec::new();
            let is_sound = gzip::Reader::new(volume.open(path)?).take(HEAD_BYTES).read_to_end(&mut inner).is_ok();
            match of_head(&inner, name.trim_end_matches(".gz")) {
                Format::Other if !is_sound => Format::Gzip,
                format @ (Format::Message | Format::Other) => format,
                _ => Format::Gzip,
            }
        }
        format => format,
    })
}

/// The format of a file that starts so.
pub fn of_head(head: &[u8], name: &str) -> Format {
    let text = &opening_text(head)[..];
    if gzip::is_gzip(head) {
        Format::Gzip
    } else if head.get(257..263).is_some_and(|mark| mark == b"ustar\0" || mark == b"ustar ") && head.contains(&0) {
        Format::Tar
    } else if is_pst(head) {
        Format::Pst
    } else if is_compound_file(head) {
        let has_properties = || memmem::find(head, b"_\0_\0s\0u\0b\0s\0t\0g\0").is_some();
        let is_item =
            named_as_message(name) || has_extension(name, &["oft"]) || !name.contains('.') && has_properties();
        if is_item { Format::Message } else { Format::Other }
    } else if separator::opens_mbox(text) || named_as_mbox(name) && separator::occurs_in(text) {
        Format::Mbox
    } else if is_message(Emlx::open(text).map_or(text, |emlx| emlx.message), has_extension(name, &["eml", "emlx"])) {
        Format::Message
    } else if head.starts_with(b"PK\x03\x04") && (!name.contains('.') || named_as_zip(name) || named_as_mbox(name)) {
        Format::Zip
    } else if head.is_empty() {
        Format::Other
    } else if has_extension(name, &["pst", "ost"]) {
        // Its reader says what is wrong with it.
        Format::Pst
    } else if has_extension(name, &["tar", "tgz"]) {
        Format::Tar
    } else if is_unsupported(name) {
        Format::Unsupported
    } else {
        Format::Other
    }
}

fn opening_text(head: &[u8]) -> std::borrow::Cow<'_, [u8]> {
    separator::with_line_feeds(head.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(head).trim_ascii_start())
}

fn is_unsupported(name: &str) -> bool {
    let is_of_mail = || ["mbox", "takeout", "mail"].iter().any(|word| name.to_ascii_lowercase().contains(word));
    has_extension(name, &["olm"]) || has_extension(name, &["7z", "bz2", "rar", "xz", "zst"]) && is_of_mail()
}

pub fn has_extension(name: &str, extensions: &[&str]) -> bool {
    name.rsplit_once('.').is_some_and(|(_, own)| extensions.iter().any(|it| own.eq_ignore_ascii_case(it)))
}

pub fn named_as_mbox(name: &str) -> bool {
    name == "mbox" || has_extension(name, &["mbox", "mbx", "mbs"])
}

pub fn named_as_message(name: &str) -> bool {
    has_extension(name, &["eml", "emlx", "msg"])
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
    const DELETED: u64 = 1 << 1;
    const JUNK: u64 = 1 << 24;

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

    pub fn junk(&self) -> impl Iterator<Item = Junk> {
        let marks = [(Self::DELETED, Junk::Deleted), (Self::JUNK, Junk::Spam)];
        marks.into_iter().filter(|(flag, _)| self.flags & flag != 0).map(|(_, junk)| junk)
    }
}
