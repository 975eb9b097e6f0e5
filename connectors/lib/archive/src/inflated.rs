//! Random access to a deflated entry, so that a ZIP of gigabytes inside another need not fit in memory.
//!
//! The content is inflated a block at a time. The inflater's state is saved at the start of each block, so going
//! back costs one block, not the whole entry.

use std::{cell::RefCell, collections::VecDeque};

use autorag_sdk::Result;
use miniz_oxide::{
    DataFormat, MZFlush,
    inflate::stream::{InflateState, inflate},
};

use crate::{
    bad_zip,
    bytes::{Bytes, Window},
};

/// A saved state takes about 43 KiB, so larger entries get larger blocks instead of more of them.
const BLOCKS: u64 = 128;
const MIN_BLOCK_BYTES: u64 = 256 << 10;
const MAX_BLOCK_BYTES: u64 = 16 << 20;
const CACHED_BLOCKS: usize = 2;

pub(crate) struct Inflated {
    packed: Window,
    size: u64,
    block_bytes: u64,
    starts: RefCell<Vec<Start>>,
    cache: RefCell<VecDeque<(usize, Vec<u8>)>>,
}

/// Where a block starts in the packed stream.
#[derive(Clone)]
struct Start {
    offset: u64,
    state: Box<InflateState>,
}

impl Inflated {
    pub fn new(packed: Window, size: u64) -> Self {
        let first = Start { offset: 0, state: InflateState::new_boxed(DataFormat::Raw) };
        let block_bytes = (size / BLOCKS).clamp(MIN_BLOCK_BYTES, MAX_BLOCK_BYTES);
        Self { packed, size, block_bytes, starts: RefCell::new(vec![first]), cache: RefCell::default() }
    }

    fn block(&self, wanted: usize) -> Result<Vec<u8>> {
        let mut starts = self.starts.borrow_mut();
        loop {
            let index = wanted.min(starts.len() - 1);
            let mut position = starts[index].clone();
            let length = self.block_bytes.min(self.size - index as u64 * self.block_bytes);
            let block = self.inflate(&mut position, length as usize)?;
            if index + 1 == starts.len() {
                starts.push(position);
            }
            if index == wanted {
                return Ok(block);
            }
        }
    }

    fn inflate(&self, position: &mut Start, length: usize) -> Result<Vec<u8>> {
        let mut block = vec![0; length];
        let mut filled = 0;
        while filled < length {
            let input = self.packed.block_at(position.offset)?;
            let step = inflate(&mut position.state, &input, &mut block[filled..], MZFlush::None);
            if step.bytes_consumed == 0 && step.bytes_written == 0 {
                return Err(bad_zip("an inner ZIP is damaged or cut off"));
            }
            position.offset += step.bytes_consumed as u64;
            filled += step.bytes_written;
        }
        Ok(block)
    }
}

impl Bytes for Inflated {
    fn read_at(&self, offset: u64, length: usize) -> Result<Vec<u8>> {
        if offset >= self.size {
            return Ok(Vec::new());
        }
        let index = usize::try_from(offset / self.block_bytes).map_err(bad_zip)?;
        let mut cache = self.cache.borrow_mut();
        let cached = cache.iter().position(|(cached, _)| *cached == index).and_then(|at| cache.remove(at));
        let block = cached.map_or_else(|| self.block(index), |(_, block)| Ok(block))?;
        let bytes = block.read_at(offset % self.block_bytes, length);
        cache.push_front((index, block));
        cache.truncate(CACHED_BLOCKS);
        bytes
    }
}
