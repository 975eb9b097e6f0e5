//! The middle layer of a PST ([MS-PST] 2.3): a node's data is a heap, which holds either properties or a table.

use std::{
    collections::BTreeMap,
    io::{Read, Seek},
};

use autorag_sdk::Result;

use super::database::{Database, Node};
use crate::{
    damaged,
    item::{Budget, Names, Properties, kind},
    number,
};

const HEAP_MARK: u8 = 0xEC;
const PROPERTIES_MARK: u8 = 0xBC;
const TABLE_MARK: u8 = 0x7C;

/// A node that has been opened.
pub(super) struct Object {
    heap: Vec<Vec<u8>>,
    /// How many bits of a reference come before its block's number.
    block_shift: u32,
    pub subnodes: BTreeMap<u32, Node>,
}

pub(super) struct Reader<'a, R> {
    pub database: &'a mut Database<R>,
    pub names: &'a Names,
    pub budget: Budget,
}

impl<R: Read + Seek> Reader<'_, R> {
    pub fn open(&mut self, node: &Node) -> Result<Object> {
        let heap = self.database.data(node, &mut self.budget, |_, size| size as usize)?;
        let subnodes = self.database.subnodes(node, &mut self.budget);
        let subnodes = self.budget.tolerate(subnodes)?.unwrap_or_default();
        Ok(Object { heap, block_shift: if self.database.layout.has_large_pages() { 19 } else { 16 }, subnodes })
    }

    pub fn properties(&mut self, object: &Object) -> Result<Properties> {
        let header = object.root(PROPERTIES_MARK)?;
        let mut properties = Properties::default();
        let mut pending = vec![(number(header, 4, 4), number(header, 3, 1))];
        while let Some((reference, level)) = pending.pop() {
            let records = object.allocation(reference)?;
            if !self.budget.spend(records.len()) {
                break;
            }
            if level > 0 {
                pending.extend(records.as_chunks::<6>().0.iter().rev().map(|it| (number(it, 2, 4), level - 1)));
                continue;
            }
            for record in records.as_chunks::<8>().0 {
                let (stored_id, kind) = (number(record, 0, 2) as u16, number(record, 2, 2) as u16);
                self.add(&mut properties, object, (stored_id, kind), &record[4..])?;
            }
        }
        Ok(properties)
    }

    pub fn rows(&mut self, object: &Object) -> Result<Vec<Properties>> {
        let header = object.root(TABLE_MARK)?;
        let columns = header.get(22..).unwrap_or_default().as_chunks::<8>().0;
        let (flags_at, row_bytes) = (number(header, 6, 2) as usize, number(header, 8, 2) as usize);
        let mut rows = Vec::new();
        // No row lies across two blocks.
        for block in self.blocks(object, 0, number(header, 14, 4))? {
            for row in block.chunks_exact(row_bytes.max(1)) {
                if !self.budget.spend(header.len()) {
                    return Ok(rows);
                }
                let mut properties = Properties::default();
                for column in columns {
                    let (at, bit) = (number(column, 4, 2) as usize, usize::from(column[7]));
                    let is_set = row.get(flags_at + bit / 8).is_some_and(|flags| flags & 0x80 >> (bit % 8) != 0);
                    if let Some(cell) = row.get(at..at + usize::from(column[6])).filter(|it| is_set && it.len() == 4) {
                        let tag = (number(column, 2, 2) as u16, number(column, 0, 2) as u16);
                        self.add(&mut properties, object, tag, cell)?;
                    }
                }
                rows.push(properties);
            }
        }
        Ok(rows)
    }

    /// A cell holds an integer itself, and a reference to any longer value.
    fn add(&mut self, to: &mut Properties, object: &Object, (stored_id, kind): (u16, u16), cell: &[u8]) -> Result<()> {
        let Some(id) = self.names.wanted(stored_id, kind) else { return Ok(()) };
        let value = match kind {
            kind::INTEGER => Ok(cell.to_vec()),
            _ => self.blocks(object, id, number(cell, 0, 4)).map(|blocks| blocks.concat()),
        };
        to.0.extend(self.budget.tolerate(value)?.map(|value| (id, (kind, value))));
        Ok(())
    }

    /// A short value lies in the heap, and a long one in a subnode.
    fn blocks(&mut self, object: &Object, id: u32, reference: u64) -> Result<Vec<Vec<u8>>> {
        if reference & 0x1F == 0 {
            let value = object.allocation(reference)?;
            return Ok(Vec::from_iter(self.budget.spend(value.len()).then(|| value.to_vec())));
        }
        let node = object.subnodes.get(&(reference as u32)).ok_or_else(|| damaged("a value is missing"))?;
        self.database.data(node, &mut self.budget, |budget, size| budget.allowance(id, size))
    }
}

impl Object {
    fn root(&self, mark: u8) -> Result<&[u8]> {
        match self.heap.first() {
            Some(first) if first.get(2..4) == Some(&[HEAP_MARK, mark]) => self.allocation(number(first, 4, 4)),
            _ => Err(damaged("a heap is malformed")),
        }
    }

    fn allocation(&self, reference: u64) -> Result<&[u8]> {
        let index = ((reference & ((1 << self.block_shift) - 1)) >> 5) as usize;
        if index == 0 {
            return Ok(&[]);
        }
        let find = || {
            let block = self.heap.get((reference >> self.block_shift) as usize)?;
            let map = number(block, 0, 2) as usize;
            let [start, end] = [index - 1, index].map(|index| number(block, map + 4 + 2 * index, 2) as usize);
            block.get(start..end).filter(|_| index <= number(block, map, 2) as usize)
        };
        find().ok_or_else(|| damaged("a reference leads out of its heap"))
    }
}
