//! The lowest layer of a PST ([MS-PST] 2.2): one B-tree of nodes, and one of the blocks that hold their data.

use std::{
    collections::{BTreeMap, HashMap},
    io::{ErrorKind, Read, Seek, SeekFrom},
    rc::Rc,
};

use autorag_sdk::{Error, Result};

use super::cipher;
use crate::{ENCRYPTED, damaged, item::Budget, number};

const HEADER_BYTES: usize = 514;
const MAX_TREE_DEPTH: usize = 9;
const CACHED_PAGES: usize = 512;
/// The bit of a block's id that says that it lists other blocks.
const INTERNAL: u64 = 2;

/// Where the three versions of the format differ.
pub(crate) struct Layout {
    /// Of an id or an offset.
    pub width: usize,
    pub page_bytes: usize,
    /// Where a page has its number of entries, their size followed by its level, and its checksum.
    pub page_fields: [usize; 3],
    pub checked_page_bytes: usize,
    pub block_alignment: usize,
    pub trailer_bytes: usize,
    /// Where the header has the offset of the node tree, that of the block tree, and the cipher.
    pub header_fields: [usize; 3],
}

/// Outlook 97 to 2002.
pub(crate) const ANSI: Layout = Layout {
    width: 4,
    page_bytes: 512,
    page_fields: [496, 498, 508],
    checked_page_bytes: 500,
    block_alignment: 64,
    trailer_bytes: 12,
    header_fields: [188, 196, 461],
};
pub(crate) const UNICODE: Layout = Layout {
    width: 8,
    page_fields: [488, 490, 500],
    checked_page_bytes: 496,
    trailer_bytes: 16,
    header_fields: [224, 240, 513],
    ..ANSI
};
/// The OST of Outlook 2013 and later, whose blocks may be compressed. libpff's documentation describes it.
pub(crate) const LARGE_PAGES: Layout = Layout {
    page_bytes: 4096,
    page_fields: [4056, 4060, 4076],
    checked_page_bytes: 4072,
    block_alignment: 512,
    trailer_bytes: 24,
    ..UNICODE
};

impl Layout {
    pub fn has_large_pages(&self) -> bool {
        self.page_bytes > 512
    }
}

/// A folder, an item, or a part of one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub id: u32,
    pub data: u64,
    pub subnodes: u64,
    pub parent: u32,
}

struct Page {
    entries: Vec<u8>,
    entry_bytes: usize,
    is_leaf: bool,
}

pub(super) struct Database<R> {
    file: R,
    pub layout: &'static Layout,
    node_tree: u64,
    block_tree: u64,
    cipher: u8,
    pages: HashMap<u64, Rc<Page>>,
}

impl<R: Read + Seek> Database<R> {
    pub fn open(mut file: R) -> Result<Self> {
        let header = read_at(&mut file, 0, HEADER_BYTES)?;
        let layout = match number(&header, 10, 2) {
            _ if !super::is_pst(&header) => return Err(damaged("it does not start as a PST does")),
            14 | 15 => &ANSI,
            21 | 23 => &UNICODE,
            36 | 37 => &LARGE_PAGES,
            version => return Err(damaged(format_args!("no Outlook writes version {version}"))),
        };
        let [node_tree, block_tree, cipher] = layout.header_fields;
        let [node_tree, block_tree] = [node_tree, block_tree].map(|at| number(&header, at, layout.width));
        match header[cipher] {
            cipher @ 0..=2 => Ok(Self { file, layout, node_tree, block_tree, cipher, pages: HashMap::new() }),
            0x10 => Err(Error::invalid_data("it is encrypted by Windows Information Protection").reason(ENCRYPTED)),
            _ => Err(damaged("its cipher is unknown")),
        }
    }

    pub fn node(&mut self, id: u32) -> Result<Node> {
        let found = self.nodes_from(id).0?.into_iter().find(|node| node.id == id);
        found.ok_or_else(|| damaged(format_args!("node {id:#x} is missing")))
    }

    /// The nodes of one page from this id on, and the id at which the next page starts, even if this one is damaged.
    pub fn nodes_from(&mut self, first: u32) -> (Result<Vec<Node>>, Option<u32>) {
        let mut end = None;
        let nodes = self.leaf(self.node_tree, first.into(), 4, &mut end).map(|page| {
            let nodes = page.entries.chunks_exact(page.entry_bytes).map(|entry| self.read_node(entry));
            nodes.filter(|node| node.id >= first && end.is_none_or(|end| u64::from(node.id) < end)).collect()
        });
        (nodes, end.map(|end| end as u32))
    }

    /// The parts of a node, by id.
    pub fn subnodes(&mut self, node: &Node, budget: &mut Budget) -> Result<BTreeMap<u32, Node>> {
        let (width, mut found) = (self.layout.width, BTreeMap::new());
        let mut pending = Vec::from_iter((node.subnodes != 0).then_some((node.subnodes, true)));
        while let Some((id, is_top)) = pending.pop() {
            let block = self.block(id, budget)?;
            let (entries, count) = (block.get(width..).unwrap_or_default(), number(&block, 2, 2) as usize);
            match block[..] {
                [2, 0, ..] => {
                    let nodes = entries.chunks_exact(3 * width).take(count).map(|entry| self.read_node(entry));
                    found.extend(nodes.map(|node| (node.id, node)));
                }
                [2, 1, ..] if is_top => {
                    pending.extend(
                        entries.chunks_exact(2 * width).take(count).map(|it| (number(it, width, width), false)),
                    );
                }
                _ => return Err(damaged("a list of subnodes is malformed")),
            }
        }
        Ok(found)
    }

    /// The blocks of a node's data. `allowance` is told the size, and says how many of those bytes are needed.
    pub fn data(
        &mut self,
        node: &Node,
        budget: &mut Budget,
        allowance: impl FnOnce(&mut Budget, u64) -> usize,
    ) -> Result<Vec<Vec<u8>>> {
        if node.data == 0 {
            return Ok(Vec::new());
        }
        let top = self.block(node.data, budget)?;
        if node.data & INTERNAL == 0 {
            return Ok(vec![top]);
        }
        let wanted = allowance(budget, number(&top, 4, 4));
        let (mut pending, mut blocks, mut length) = (Vec::new(), Vec::new(), 0);
        self.push_listed(&top, 3, &mut pending)?;
        while let Some((id, level)) = pending.pop().filter(|_| length < wanted) {
            let block = self.block(id, budget)?;
            if id & INTERNAL == 0 {
                length += block.len();
                blocks.push(block);
            } else {
                self.push_listed(&block, level, &mut pending)?;
            }
        }
        Ok(blocks)
    }

    pub fn block(&mut self, id: u64, budget: &mut Budget) -> Result<Vec<u8>> {
        let Layout { width, block_alignment, trailer_bytes, .. } = *self.layout;
        // The lowest bit is reserved.
        let key = id & !1;
        let page = self.leaf(self.block_tree, key, width, &mut None)?;
        let entry = page.entries.chunks_exact(page.entry_bytes).find(|entry| number(entry, 0, width) & !1 == key);
        let entry = entry.ok_or_else(|| damaged(format_args!("block {id:#x} is missing")))?;
        let length = number(entry, 2 * width, 2) as usize;
        let unpacked = if self.layout.has_large_pages() { number(entry, 2 * width + 2, 2) as usize } else { length };
        if !budget.spend(length.max(unpacked)) {
            return Err(damaged("the item's structure is over the limit"));
        }
        let padded = (length + trailer_bytes).next_multiple_of(block_alignment);
        let mut block = read_at(&mut self.file, number(entry, width, width), padded)?;
        verify(&block[..length], number(&block, padded - trailer_bytes + if width == 4 { 8 } else { 4 }, 4))?;
        block.truncate(length);
        if unpacked > length {
            block = miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(&block, unpacked).map_err(damaged)?;
        }
        match self.cipher {
            1 if id & INTERNAL == 0 => cipher::unpermute(&mut block),
            2 if id & INTERNAL == 0 => cipher::cycle(&mut block, id as u32),
            _ => {}
        }
        Ok(block)
    }

    /// Pushes the blocks that one lists, the first last. Levels must fall, which rules out a loop.
    fn push_listed(&self, block: &[u8], outer_level: u8, pending: &mut Vec<(u64, u8)>) -> Result<()> {
        match *block {
            [1, level, _, _, _, _, _, _, ref ids @ ..] if level < outer_level => {
                let ids = ids.chunks_exact(self.layout.width).take(number(block, 2, 2) as usize);
                pending.extend(ids.rev().map(|id| (number(id, 0, 8), level)));
                Ok(())
            }
            _ => Err(damaged("a list of blocks is malformed")),
        }
    }

    fn read_node(&self, entry: &[u8]) -> Node {
        let width = self.layout.width;
        Node {
            id: number(entry, 0, 4) as u32,
            data: number(entry, width, width),
            subnodes: number(entry, 2 * width, width),
            parent: number(entry, 3 * width, 4) as u32,
        }
    }

    /// The page in which a key belongs. `end` becomes the first key of the page after it.
    fn leaf(&mut self, root: u64, key: u64, key_bytes: usize, end: &mut Option<u64>) -> Result<Rc<Page>> {
        let (width, mut offset) = (self.layout.width, root);
        for _ in 0..MAX_TREE_DEPTH {
            let page = self.page(offset)?;
            if page.is_leaf {
                return Ok(page);
            }
            for (index, entry) in page.entries.chunks_exact(page.entry_bytes).enumerate() {
                let first_key = number(entry, 0, key_bytes);
                if index > 0 && first_key > key {
                    *end = Some(end.map_or(first_key, |end| end.min(first_key)));
                    break;
                }
                offset = number(entry, 2 * width, width);
            }
        }
        Err(damaged("a tree has a loop"))
    }

    fn page(&mut self, offset: u64) -> Result<Rc<Page>> {
        if let Some(page) = self.pages.get(&offset) {
            return Ok(page.clone());
        }
        let Layout { width, page_bytes, page_fields: [count, entry_size, checksum], checked_page_bytes, .. } =
            *self.layout;
        let mut entries = read_at(&mut self.file, offset, page_bytes)?;
        verify(&entries[..checked_page_bytes], number(&entries, checksum, 4))?;
        let (entry_bytes, is_leaf) = (usize::from(entries[entry_size]), entries[entry_size + 1] == 0);
        let length = entry_bytes * number(&entries, count, if self.layout.has_large_pages() { 2 } else { 1 }) as usize;
        if entry_bytes < 3 * width || length > count {
            return Err(damaged("a page is malformed"));
        }
        entries.truncate(length);
        if self.pages.len() == CACHED_PAGES {
            self.pages.clear();
        }
        Ok(self.pages.entry(offset).or_insert(Rc::new(Page { entries, entry_bytes, is_leaf })).clone())
    }
}

fn read_at(file: &mut (impl Read + Seek), offset: u64, length: usize) -> Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    // A system refuses an offset far beyond any file's end.
    file.seek(SeekFrom::Start(offset.min(1 << 40)))?;
    match file.read_exact(&mut bytes) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => Err(damaged("the file is cut off")),
        read => Ok(read.map(|()| bytes)?),
    }
}

/// CRC-32 without its two inversions.
pub(crate) fn checksum(bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(u32::MAX);
    hasher.update(bytes);
    !hasher.finalize()
}

#[allow(unexpected_cfgs, reason = "tests/fuzz sets it, since no changed input would pass a checksum")]
fn verify(bytes: &[u8], expected: u64) -> Result<()> {
    if cfg!(fuzzing) || u64::from(checksum(bytes)) == expected { Ok(()) } else { Err(damaged("a checksum is wrong")) }
}
