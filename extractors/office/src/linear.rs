//! Text in which marks end the paragraphs, cells and rows, and nothing opens them, as in doc and RTF.

use crate::flow::{Block, Flow};
use crate::inline::Inline;

/// What is open within a table, outermost first.
const TABLE_BLOCKS: [Block; 3] = [Block::Table, Block::Row, Block::Cell];

#[derive(Default)]
pub struct Linear {
    /// The paragraph that has not ended yet.
    pub inline: Inline,
    flow: Flow,
    /// How many of [`TABLE_BLOCKS`] are open.
    depth: usize,
}

impl Linear {
    /// `heading` is its level, or 0.
    pub fn end_paragraph(&mut self, heading: usize, is_in_table: bool) {
        self.move_to(if is_in_table { 3 } else { 0 });
        self.flow.put_inline(std::mem::take(&mut self.inline), heading);
    }

    pub fn end_cell(&mut self) {
        self.end_paragraph(0, true);
        self.move_to(2);
    }

    pub fn end_row(&mut self) {
        self.move_to(1);
    }

    pub fn finish(mut self) -> Flow {
        self.end_paragraph(0, false);
        self.flow
    }

    fn move_to(&mut self, depth: usize) {
        (depth..self.depth).for_each(|_| self.flow.close());
        (self.depth..depth).for_each(|level| self.flow.open(TABLE_BLOCKS[level]));
        self.depth = depth;
    }
}
