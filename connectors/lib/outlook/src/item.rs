//! An item as Outlook keeps it in either kind of file: properties, recipients and attachments. [MS-OXPROPS] has the ids.

use std::collections::{BTreeMap, HashMap};

use autorag_sdk::{Result, text};

use crate::{DAMAGED, number};

pub(crate) mod kind {
    pub const INTEGER: u16 = 0x03;
    pub const OBJECT: u16 = 0x0D;
    pub const ANSI: u16 = 0x1E;
    pub const UNICODE: u16 = 0x1F;
    pub const TIME: u16 = 0x40;
    pub const BINARY: u16 = 0x102;
}

pub(crate) mod id {
    pub const NAME_ENTRIES: u32 = 0x0003;
    pub const CLASS: u32 = 0x001A;
    pub const SUBJECT: u32 = 0x0037;
    pub const TRANSPORT_HEADERS: u32 = 0x007D;
    pub const PLAIN_BODY: u32 = 0x1000;
    pub const RTF_BODY: u32 = 0x1009;
    pub const HTML_BODY: u32 = 0x1013;
    pub const DISPLAY_NAME: u32 = 0x3001;
    pub const TOP_FOLDER: u32 = 0x35E0;
    pub const TRASH_FOLDER: u32 = 0x35E3;
    pub const ATTACHED_DATA: u32 = 0x3701;
    pub const ATTACH_METHOD: u32 = 0x3705;
    pub const INTERNET_CODEPAGE: u32 = 0x3FDE;
    pub const CODEPAGE: u32 = 0x3FFD;
    /// Added to the number of a named property, whose id differs from file to file.
    pub const NAMED: u32 = 0x1_0000;
}

/// The value of [`id::ATTACH_METHOD`] for an attached item.
pub(crate) const ATTACHED_ITEM: u64 = 5;
/// How deep items may be attached to items.
pub(crate) const MAX_DEPTH: usize = 16;

#[derive(Default)]
pub(crate) struct Item {
    pub properties: Properties,
    pub recipients: Vec<Properties>,
    /// Each with the item that it holds, if it is no file.
    pub attachments: Vec<(Properties, Option<Item>)>,
}

/// By id, each value's kind and bytes.
#[derive(Default)]
pub(crate) struct Properties(pub BTreeMap<u32, (u16, Vec<u8>)>);

impl Properties {
    pub fn number(&self, id: u32) -> Option<u64> {
        let (kind, bytes) = self.0.get(&id)?;
        matches!(*kind, kind::INTEGER | kind::TIME).then(|| number(bytes, 0, 8))
    }

    pub fn binary(&self, id: u32) -> Option<&[u8]> {
        self.0.get(&id).filter(|(kind, _)| *kind == kind::BINARY).map(|(_, bytes)| &bytes[..])
    }

    /// A text that is not blank. `charset` serves if it is not in Unicode.
    pub fn text(&self, id: u32, charset: Option<&str>) -> Option<String> {
        let text = match self.0.get(&id)? {
            (kind::UNICODE, bytes) => {
                let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect();
                String::from_utf16_lossy(&units)
            }
            (kind::ANSI | kind::BINARY, bytes) => text::decode(bytes, charset).into_owned(),
            _ => return None,
        };
        Some(text.replace('\0', "")).filter(|text| !text.trim().is_empty())
    }

    pub fn first_text(&self, ids: &[u32], charset: Option<&str>) -> Option<String> {
        ids.iter().find_map(|id| self.text(*id, charset))
    }
}

/// The numbers of a file's named properties, by the ids that they have in it.
#[derive(Default)]
pub(crate) struct Names(HashMap<u16, u32>);

impl Names {
    /// Reads the entry stream of [MS-OXMSG] 2.2.3.1.2, which a PST has too.
    pub fn new(entries: &[u8]) -> Self {
        let numbered = entries.as_chunks::<8>().0.iter().filter(|entry| entry[4] & 1 == 0 && number(*entry, 2, 2) == 0);
        Self(numbered.map(|entry| (0x8000 | number(entry, 6, 2) as u16, number(entry, 0, 2) as u32)).collect())
    }

    /// The id under which a property is kept, if it may be of use.
    pub fn wanted(&self, stored_id: u16, kind: u16) -> Option<u32> {
        use id::{ATTACHED_DATA, HTML_BODY, NAME_ENTRIES, NAMED, RTF_BODY, TOP_FOLDER, TRASH_FOLDER};
        let id = if stored_id < 0x8000 { stored_id.into() } else { NAMED + self.0.get(&stored_id)? };
        match kind {
            kind::INTEGER | kind::TIME | kind::ANSI | kind::UNICODE | kind::OBJECT => Some(id),
            kind::BINARY
                if [NAME_ENTRIES, RTF_BODY, HTML_BODY, TOP_FOLDER, TRASH_FOLDER, ATTACHED_DATA].contains(&id) =>
            {
                Some(id)
            }
            _ => None,
        }
    }
}

/// How many more bytes may be read for one item. A file can name the same data any number of times, so all reads count.
pub(crate) struct Budget {
    left: usize,
    pub is_cut: bool,
    pub is_damaged: bool,
}

impl Budget {
    /// Room for an item's own structure, however low the limit is.
    const MIN_BYTES: usize = 1 << 20;
    /// What even an empty read costs.
    const MIN_COST: usize = 32;

    pub fn new(limit: usize) -> Self {
        Self { left: limit.max(Self::MIN_BYTES), is_cut: false, is_damaged: false }
    }

    /// Returns whether there was that much left.
    pub fn spend(&mut self, bytes: usize) -> bool {
        let rest = self.left.checked_sub(bytes.max(Self::MIN_COST));
        self.left = rest.unwrap_or(0);
        self.is_cut |= rest.is_none();
        rest.is_some()
    }

    /// How much to read of a value: of a file all or nothing, and of a text enough to leave room for the people.
    pub fn allowance(&mut self, id: u32, size: u64) -> usize {
        let room = self.left - self.left / 16;
        if size <= room as u64 {
            return size as usize;
        }
        self.is_cut = true;
        if matches!(id, id::ATTACHED_DATA | id::RTF_BODY) { 0 } else { room }
    }

    /// Lets damage cost only the part that has it. Any other error is the disk's.
    pub fn tolerate<T>(&mut self, part: Result<T>) -> Result<Option<T>> {
        match part {
            Err(error) if error.reason.as_deref() == Some(DAMAGED) => {
                self.is_damaged |= self.left > 0;
                Ok(None)
            }
            part => part.map(Some),
        }
    }
}
