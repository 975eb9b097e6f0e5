//! A `.pst` or `.ost` file ([MS-PST]), read one item at a time in the memory of that item.
//!
//! Microsoft's `outlook-pst` 1.2 refuses every OST, fails on an attached message, and keeps each page that it has read.
//! This reader also needs no folder's table of contents: each node names its folder, so damage costs only its own items.

pub(crate) mod cipher;
pub(crate) mod database;
mod object;

use std::{
    collections::HashMap,
    io::{Read, Seek},
};

use autorag_sdk::Result;

use self::{
    database::{Database, Node},
    object::Reader,
};
use crate::{
    Mime, damaged,
    item::{ATTACHED_ITEM, Budget, Item, MAX_DEPTH, Names, Properties, id},
    mime, number,
};

const STORE_NODE: u32 = 0x21;
const NAMES_NODE: u32 = 0x61;
const ROOT_FOLDER_NODE: u32 = 0x122;
const RECIPIENTS_NODE: u32 = 0x692;
/// The lowest five bits of a node's id are its type.
const TYPE_BITS: u32 = 0x1F;
const ITEM_TYPE: u32 = 0x04;
const ATTACHMENT_TYPE: u32 = 0x05;
const MAX_FOLDER_DEPTH: usize = 128;

/// Whether a file starts as a PST or an OST does.
pub fn is_pst(start: &[u8]) -> bool {
    start.starts_with(b"!BDN")
}

/// An open file. An error with the reason [`DAMAGED`](crate::DAMAGED) concerns only what was asked for.
pub struct Pst<R> {
    database: Database<R>,
    names: Names,
    top_folder: Option<u32>,
    trash_folder: Option<u32>,
    folders: HashMap<u32, Folder>,
}

/// A mail, contact, appointment or the like that has not been read yet.
#[derive(Clone, Copy, Debug)]
pub struct Entry(Node);

impl Entry {
    /// Its number in the file. Newer items have higher ones.
    pub fn number(&self) -> u32 {
        self.0.id
    }
}

/// Where an item lies.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Folder {
    /// The names from the top, as Outlook shows them.
    pub path: Vec<String>,
    /// Whether it is, or lies in, the folder of deleted items.
    pub is_trash: bool,
    /// Whether it lies below the top folder. Outlook keeps its own records beside that.
    pub is_shown: bool,
}

impl<R: Read + Seek> Pst<R> {
    /// Reads the header. A password is no obstacle, since it encrypts nothing.
    pub fn open(file: R) -> Result<Self> {
        let (database, names) = (Database::open(file)?, Names::default());
        let mut pst = Self { database, names, top_folder: None, trash_folder: None, folders: HashMap::new() };
        let store = pst.properties(STORE_NODE)?;
        let folder = |id| store.binary(id).map(|entry_id| number(entry_id, 20, 4) as u32);
        (pst.top_folder, pst.trash_folder) = (folder(id::TOP_FOLDER), folder(id::TRASH_FOLDER));
        let names = Budget::new(0).tolerate(pst.properties(NAMES_NODE))?.unwrap_or_default();
        pst.names = Names::new(names.binary(id::NAME_ENTRIES).unwrap_or_default());
        Ok(pst)
    }

    /// A few of the items from this number on, and the number to ask for next. That is known even after an error.
    pub fn entries_from(&mut self, first: u32) -> (Result<Vec<Entry>>, Option<u32>) {
        let (nodes, next) = self.database.nodes_from(first);
        let is_item = |node: &Node| node.id & TYPE_BITS == ITEM_TYPE;
        (nodes.map(|nodes| nodes.into_iter().filter(is_item).map(Entry).collect()), next)
    }

    /// Changes with the item's content, and costs far less than reading it. Outlook gives a changed block a new id.
    pub fn stamp(&mut self, Entry(node): &Entry) -> Result<[u64; 3]> {
        let first_block = self.database.block(node.data, &mut Budget::new(0))?;
        Ok([node.data, node.subnodes, database::checksum(&first_block).into()])
    }

    /// The folder that an item lies in.
    pub fn folder(&mut self, entry: &Entry) -> Result<Folder> {
        self.folder_at(entry.0.parent, 0)
    }

    /// Converts an item, of which about `limit` bytes are kept.
    pub fn read(&mut self, entry: &Entry, limit: usize) -> Result<Mime> {
        let mut reader = self.reader(limit);
        let item = reader.item(&entry.0, 0)?;
        Ok(mime::write(&item, reader.budget))
    }

    fn folder_at(&mut self, node: u32, depth: usize) -> Result<Folder> {
        if let Some(folder) = self.folders.get(&node) {
            return Ok(folder.clone());
        }
        if node == ROOT_FOLDER_NODE || node == 0 || Some(node) == self.top_folder {
            return Ok(Folder { is_shown: Some(node) == self.top_folder, ..Folder::default() });
        }
        if depth == MAX_FOLDER_DEPTH {
            return Err(damaged("a folder lies inside itself"));
        }
        let parent = self.database.node(node)?.parent;
        let mut folder = self.folder_at(parent, depth + 1)?;
        folder.is_trash |= Some(node) == self.trash_folder;
        let properties = self.properties(node)?;
        match properties.text(id::DISPLAY_NAME, None) {
            // An OST's top folder.
            Some(name) if name == "IPM_SUBTREE" && !folder.is_shown => {
                folder = Folder { is_shown: true, ..Folder::default() }
            }
            name => folder.path.push(name.unwrap_or_else(|| format!("{node:x}"))),
        }
        if folder.path.len() > MAX_FOLDER_DEPTH {
            return Err(damaged("folders are nested too deep"));
        }
        self.folders.insert(node, folder.clone());
        Ok(folder)
    }

    fn properties(&mut self, node: u32) -> Result<Properties> {
        let node = self.database.node(node)?;
        let mut reader = self.reader(0);
        let object = reader.open(&node)?;
        reader.properties(&object)
    }

    fn reader(&mut self, limit: usize) -> Reader<'_, R> {
        Reader { database: &mut self.database, names: &self.names, budget: Budget::new(limit) }
    }
}

impl<R: Read + Seek> Reader<'_, R> {
    fn item(&mut self, node: &Node, depth: usize) -> Result<Item> {
        let object = self.open(node)?;
        let mut item = Item { properties: self.properties(&object)?, ..Item::default() };
        if let Some(table) = object.subnodes.get(&RECIPIENTS_NODE) {
            let rows = self.open(table).and_then(|table| self.rows(&table));
            item.recipients = self.budget.tolerate(rows)?.unwrap_or_default();
        }
        for node in object.subnodes.values().filter(|node| node.id & TYPE_BITS == ATTACHMENT_TYPE) {
            let attachment = self.attachment(node, depth);
            item.attachments.extend(self.budget.tolerate(attachment)?);
        }
        Ok(item)
    }

    fn attachment(&mut self, node: &Node, depth: usize) -> Result<(Properties, Option<Item>)> {
        let object = self.open(node)?;
        let properties = self.properties(&object)?;
        if properties.number(id::ATTACH_METHOD) != Some(ATTACHED_ITEM) {
            return Ok((properties, None));
        }
        if depth == MAX_DEPTH {
            self.budget.is_cut = true;
            return Ok((properties, None));
        }
        let inner =
            properties.0.get(&id::ATTACHED_DATA).and_then(|(_, it)| object.subnodes.get(&(number(it, 0, 4) as u32)));
        let item = inner.ok_or_else(|| damaged("an attached item is missing")).and_then(|it| self.item(it, depth + 1));
        Ok((properties, self.budget.tolerate(item)?))
    }
}
