//! A `.msg` file ([MS-OXMSG]): a compound file with a storage for each recipient and attachment.

use std::{
    io::{Cursor, Read},
    path::{Path, PathBuf},
};

use autorag_sdk::Result;
use cfb::CompoundFile;

use crate::{
    Mime, damaged,
    item::{Budget, Item, MAX_DEPTH, Names, Properties, kind},
    mime, number,
};

const FIXED_VALUES: &str = "__properties_version1.0";
const ATTACHED_ITEM: &str = "__substg1.0_3701000D";
const NAME_ENTRIES: &str = "/__nameid_version1.0/__substg1.0_00030102";

/// Whether a file starts as a `.msg` does. So do the old formats of Word and Excel.
pub fn is_compound_file(start: &[u8]) -> bool {
    start.starts_with(b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1")
}

/// Converts a `.msg` file, of which about `limit` bytes are kept. An error has the reason [`DAMAGED`](crate::DAMAGED).
pub fn msg_to_mime(bytes: &[u8], limit: usize) -> Result<Mime> {
    let file = CompoundFile::open(Cursor::new(bytes)).map_err(damaged)?;
    let mut reader = Reader { file, names: Names::default(), budget: Budget::new(limit) };
    reader.names = Names::new(&reader.stream(Path::new(NAME_ENTRIES), 1 << 18).unwrap_or_default());
    let item = reader.item(Path::new("/"), 0)?;
    if item.properties.0.is_empty() {
        return Err(damaged("the compound file holds no Outlook item"));
    }
    Ok(mime::write(&item, reader.budget))
}

struct Reader<'a> {
    file: CompoundFile<Cursor<&'a [u8]>>,
    names: Names,
    budget: Budget,
}

impl Reader<'_> {
    fn item(&mut self, storage: &Path, depth: usize) -> Result<Item> {
        let properties = self.properties(storage, if depth == 0 { 32 } else { 24 })?;
        let mut item = Item { properties, ..Item::default() };
        for recipient in self.storages(storage, "__recip_")? {
            item.recipients.push(self.properties(&recipient, 8)?);
        }
        for attachment in self.storages(storage, "__attach_")? {
            let (properties, inner) = (self.properties(&attachment, 8)?, attachment.join(ATTACHED_ITEM));
            // An OLE object lies in the same place, and has no properties.
            let is_item = self.file.is_stream(inner.join(FIXED_VALUES));
            self.budget.is_cut |= is_item && depth == MAX_DEPTH;
            let inner = if is_item && depth < MAX_DEPTH { Some(self.item(&inner, depth + 1)?) } else { None };
            item.attachments.push((properties, inner));
        }
        Ok(item)
    }

    fn storages(&self, parent: &Path, prefix: &str) -> Result<Vec<PathBuf>> {
        let entries = self.file.read_storage(parent).map_err(damaged)?;
        let wanted = entries.filter(|entry| entry.is_storage() && entry.name().starts_with(prefix));
        Ok(wanted.map(|entry| entry.path().to_owned()).collect())
    }

    /// Numbers and times lie in one stream, after a header of `header_bytes`. Each other value has its own.
    fn properties(&mut self, storage: &Path, header_bytes: usize) -> Result<Properties> {
        let mut properties = Properties::default();
        let fixed = self.stream(&storage.join(FIXED_VALUES), 1 << 20).unwrap_or_default();
        for entry in fixed.get(header_bytes..).unwrap_or_default().as_chunks::<16>().0 {
            let kind = number(entry, 0, 2) as u16;
            let value = match kind {
                kind::INTEGER => &entry[8..12],
                kind::TIME => &entry[8..],
                _ => continue,
            };
            properties
                .0
                .extend(self.names.wanted(number(entry, 2, 2) as u16, kind).map(|id| (id, (kind, value.into()))));
        }
        let entries: Vec<_> = self.file.read_storage(storage).map_err(damaged)?.filter(|it| it.is_stream()).collect();
        for entry in entries {
            let tag = entry.name().strip_prefix("__substg1.0_").and_then(|hex| u32::from_str_radix(hex, 16).ok());
            let Some(tag) = tag else { continue };
            let Some(id) = self.names.wanted((tag >> 16) as u16, tag as u16) else { continue };
            let length = self.budget.allowance(id, entry.len());
            let value = self.stream(entry.path(), length);
            properties.0.extend(self.budget.tolerate(value)?.map(|value| (id, (tag as u16, value))));
        }
        Ok(properties)
    }

    fn stream(&mut self, path: &Path, max_bytes: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let stream = self.file.open_stream(path).map_err(damaged)?;
        if self.budget.spend(stream.len().min(max_bytes as u64) as usize) {
            stream.take(max_bytes as u64).read_to_end(&mut bytes).map_err(damaged)?;
        }
        Ok(bytes)
    }
}
