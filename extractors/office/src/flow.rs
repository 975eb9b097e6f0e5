//! Lays out nested paragraphs and tables as text, the same way for every format.

use autorag_sdk::extractor::{Extraction, Location};

use crate::limits::{MAX_TEXT_BYTES, too_much_text};

/// Blocks deeper than this run together with the one that holds them.
const MAX_DEPTH: usize = 64;
/// A longer cell is used for page layout, so it keeps its paragraphs.
const MAX_CELL_BYTES: usize = 2000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Block {
    Paragraph,
    Table,
    Row,
    Cell,
}

/// The text of one file, section by section.
#[derive(Default)]
pub struct Flow {
    section: String,
    open: Vec<Open>,
    too_deep: usize,
    written: usize,
}

struct Open {
    block: Block,
    text: String,
    heading: usize,
    /// What a paragraph anchors (text boxes, notes, tables) follows it, so that its sentences stay whole.
    anchored: String,
}

impl Flow {
    pub fn open(&mut self, block: Block) {
        if self.open.len() == MAX_DEPTH {
            self.too_deep += 1;
        } else {
            self.open.push(Open { block, text: String::new(), heading: 0, anchored: String::new() });
        }
    }

    /// Makes the open paragraph a heading of this level, from 1. Level 0 is none, and a table has no headings.
    pub fn set_heading(&mut self, level: usize) {
        let in_table = self.open.iter().any(|open| open.block == Block::Cell);
        if let Some(open) = self.open.last_mut().filter(|_| !in_table) {
            open.heading = level.min(6);
        }
    }

    pub fn write(&mut self, text: &str) {
        self.written = self.written.saturating_add(text.len());
        if self.written <= MAX_TEXT_BYTES {
            self.open.last_mut().map_or(&mut self.section, |open| &mut open.text).push_str(text);
        }
    }

    /// Writes a whole block.
    pub fn put(&mut self, block: Block, text: &str) {
        self.open(block);
        self.write(text);
        self.close();
    }

    pub fn close(&mut self) {
        if self.too_deep > 0 {
            self.too_deep -= 1;
            return self.write(" ");
        }
        let Some(Open { block, mut text, heading, anchored }) = self.open.pop() else { return };
        let is_one_line = heading > 0 || (block == Block::Cell && text.len() <= MAX_CELL_BYTES);
        if is_one_line && text.contains('\n') {
            text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        }
        if heading > 0 && !text.trim().is_empty() {
            text = format!("{} {}", "#".repeat(heading), text.trim());
        }
        let (outer, separator) = match self.open.last_mut() {
            None => (&mut self.section, "\n\n"),
            Some(outer) => match outer.block {
                Block::Paragraph => (&mut outer.anchored, "\n\n"),
                Block::Table => (&mut outer.text, "\n"),
                Block::Row => (&mut outer.text, " | "),
                Block::Cell => (&mut outer.text, "\n\n"),
            },
        };
        for piece in [text.trim(), &anchored].into_iter().filter(|piece| !piece.is_empty()) {
            outer.extend([if outer.is_empty() { "" } else { separator }, piece]);
        }
    }

    /// Closes what a part that was cut off left open.
    pub fn close_all(&mut self) {
        self.too_deep = 0;
        while !self.open.is_empty() {
            self.close();
        }
    }

    /// Hands over what was written since the last section.
    pub fn end_section(&mut self, location: Option<Location>, extraction: &mut Extraction) {
        self.close_all();
        extraction.push(location, std::mem::take(&mut self.section));
        if self.written > MAX_TEXT_BYTES {
            extraction.lose(too_much_text());
        }
    }
}
