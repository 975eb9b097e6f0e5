//! Lays out nested paragraphs and tables as text, the same way for every format.

use autorag_sdk::extractor::{Extraction, Location};

use crate::inline::Inline;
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
    /// Whether what is written now is above the line.
    pub is_raised: bool,
}

struct Open {
    block: Block,
    inline: Inline,
    heading: usize,
    /// What a paragraph anchors (text boxes, notes, tables) follows it, so that its sentences stay whole.
    anchored: String,
}

impl Flow {
    pub fn open(&mut self, block: Block) {
        if self.open.len() == MAX_DEPTH {
            self.too_deep += 1;
        } else {
            self.open.push(Open { block, inline: Inline::default(), heading: 0, anchored: String::new() });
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
        if self.has_room_for(text) {
            match self.open.last_mut() {
                Some(open) => open.inline.write(text, self.is_raised),
                None => self.section.push_str(text),
            }
        }
    }

    /// Writes a space, unless there is one already.
    pub fn write_space(&mut self) {
        if self.open.last().is_some_and(|open| !open.inline.text.ends_with(' ')) {
            self.write(" ");
        }
    }

    /// Notes where a link in the open block leads.
    pub fn link(&mut self, target: &str) {
        if self.has_room_for(target) {
            self.open(Block::Paragraph);
            let holder = self.open.len().saturating_sub(2);
            self.open[holder].inline.link(target);
            self.close();
        }
    }

    /// Takes from a field's instruction what a reader sees.
    pub fn field(&mut self, instruction: &str) {
        if self.has_room_for(instruction)
            && let Some(open) = self.open.last_mut()
        {
            open.inline.field(instruction);
        }
    }

    /// Writes a whole paragraph.
    pub fn put_inline(&mut self, inline: Inline, heading: usize) {
        if self.has_room_for(&inline.text) {
            self.open(Block::Paragraph);
            self.set_heading(heading);
            if let Some(open) = self.open.last_mut() {
                open.inline = inline;
            }
            self.close();
        }
    }

    fn has_room_for(&mut self, text: &str) -> bool {
        self.written = self.written.saturating_add(text.len());
        self.written <= MAX_TEXT_BYTES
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
        let Some(Open { block, inline, heading, anchored }) = self.open.pop() else { return };
        let (mut text, links) = inline.finish();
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
                Block::Table => (&mut outer.inline.text, "\n"),
                Block::Row => (&mut outer.inline.text, " | "),
                Block::Cell => (&mut outer.inline.text, "\n\n"),
            },
        };
        for piece in [text.trim(), &links, &anchored].into_iter().filter(|piece| !piece.is_empty()) {
            outer.extend([if outer.is_empty() { "" } else { separator }, piece]);
        }
    }

    /// Closes what a part that was cut off left open.
    pub fn close_all(&mut self) {
        self.too_deep = 0;
        self.is_raised = false;
        while !self.open.is_empty() {
            self.close();
        }
    }

    /// Hands over what was written since the last section.
    pub fn end_section(&mut self, location: Option<Location>, extraction: &mut Extraction) {
        extraction.push(location, self.take_section());
        if self.written > MAX_TEXT_BYTES {
            extraction.lose(too_much_text());
        }
    }

    /// What was written since the last section.
    pub fn take_section(&mut self) -> String {
        self.close_all();
        std::mem::take(&mut self.section)
    }
}
