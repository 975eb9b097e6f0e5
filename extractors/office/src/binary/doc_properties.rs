//! The formatting of a doc file, as far as it changes what the text says.

use std::collections::BTreeSet;

use super::{long, slice, word};

const PAGE_BYTES: u32 = 512;

// The codes of properties.
const DELETED: u16 = 0x0800;
const IN_TABLE: u16 = 0x2416;
const ENDS_ROW: u16 = 0x2417;
const OUTLINE_LEVEL: u16 = 0x2640;
const VERTICAL_POSITION: u16 = 0x2a48;
/// Its length takes two bytes.
const TABLE_DEFINITION: u16 = 0xd608;

#[derive(Clone, Copy, Default)]
pub struct Properties {
    /// By a tracked change.
    pub is_deleted: bool,
    pub is_raised: bool,
    pub is_in_table: bool,
    pub ends_row: bool,
    /// Its level, or 0.
    pub heading: u8,
}

/// Stretches of the main stream with their properties, by start and end.
pub struct Runs(Vec<(u32, u32, Properties)>);

impl Runs {
    pub fn of_characters(main: &[u8], list: &[u8]) -> Self {
        Self::read(main, list, 1, |entry| {
            let (length, rest) = entry.split_first()?;
            Some(Properties::default().changed_by(rest.get(..usize::from(*length))?))
        })
    }

    pub fn of_paragraphs(main: &[u8], list: &[u8]) -> Self {
        Self::read(main, list, 13, |entry| {
            let entry = match entry {
                [0, words, rest @ ..] => rest.get(..2 * usize::from(*words))?,
                [words @ 1..=255, rest @ ..] => rest.get(..2 * usize::from(*words) - 1)?,
                _ => return None,
            };
            // The first styles are always those of the nine levels of headings.
            let heading = u8::try_from(word(entry, 0)).ok().filter(|style| *style <= 9).unwrap_or(0);
            Some(Properties { heading, ..Properties::default() }.changed_by(entry.get(2..)?))
        })
    }

    pub fn at(&self, offset: u32) -> Properties {
        let begun = &self.0[..self.0.partition_point(|(start, ..)| *start <= offset)];
        begun.last().filter(|(_, end, _)| offset < *end).map(|(.., properties)| *properties).unwrap_or_default()
    }

    /// `list` names pages of the main stream. Each has offsets, and then for each run where in the page its entry is.
    fn read(main: &[u8], list: &[u8], pointer_bytes: usize, parse: fn(&[u8]) -> Option<Properties>) -> Self {
        let count = list.len().saturating_sub(4) / 8;
        let numbers: BTreeSet<u32> = (0..count).map(|index| long(list, 4 * (count + 1 + index)) & 0x3f_ffff).collect();
        let mut runs = Vec::new();
        for page in numbers.into_iter().filter_map(|number| slice(main, number * PAGE_BYTES, PAGE_BYTES)) {
            let count = usize::from(page[page.len() - 1]);
            for index in 0..count {
                let pointer = page.get(4 * (count + 1) + pointer_bytes * index).filter(|pointer| **pointer != 0);
                if let Some(properties) = pointer.and_then(|pointer| parse(&page[2 * usize::from(*pointer)..])) {
                    runs.push((long(page, 4 * index), long(page, 4 * index + 4), properties));
                }
            }
        }
        runs.sort_by_key(|(start, ..)| *start);
        Self(runs)
    }
}

impl Properties {
    fn changed_by(mut self, mut changes: &[u8]) -> Self {
        while let [_, _, value, ..] = *changes {
            let code = word(changes, 0);
            match code {
                DELETED => self.is_deleted = value & 1 != 0,
                VERTICAL_POSITION => self.is_raised = value == 1,
                IN_TABLE => self.is_in_table = value != 0,
                ENDS_ROW => self.ends_row = value != 0,
                OUTLINE_LEVEL => self.heading = if value < 9 { value + 1 } else { 0 },
                _ => {}
            }
            let size = match code >> 13 {
                0 | 1 => 1,
                2 | 4 | 5 => 2,
                3 => 4,
                7 => 3,
                _ if code == TABLE_DEFINITION => 1 + usize::from(word(changes, 2)),
                _ => 1 + usize::from(value),
            };
            changes = changes.get(2 + size..).unwrap_or_default();
        }
        self
    }
}
