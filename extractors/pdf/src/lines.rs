//! Joins glyphs into words and lines. A PDF need not hold a single space: the gaps decide.
//!
//! Lines stay in the order they are drawn in, which in the output of nearly every program is the reading order.

use crate::tracking::{Gap, false_spaces};

// Distances, in units of the font size.
pub const WORD_GAP: f32 = 0.13;
/// Chinese and Japanese have no spaces, and are justified by spreading their characters.
const IDEOGRAPH_GAP: f32 = 0.6;
const CELL_GAP: f32 = 1.5;
const BASELINE_SHIFT: f32 = 0.5;
const OVERPRINT_SHIFT: f32 = 0.1;

/// How many glyphs back an overprinted one is looked for.
const OVERPRINT_WINDOW: usize = 256;

/// Where a glyph is, measured along and across the direction of writing.
pub struct GlyphPosition {
    pub direction: [f32; 2],
    pub baseline: f32,
    pub start: f32,
    pub end: f32,
    pub size: f32,
}

pub struct Line {
    /// Never empty.
    pub cells: Vec<Cell>,
    pub baseline: f32,
    /// The font size of most of its text.
    pub size: f32,
}

/// A stretch of a line without a wide gap.
pub struct Cell {
    pub start: f32,
    pub text: String,
}

/// The lines of one page, as they are drawn.
#[derive(Default)]
pub struct Lines {
    done: Vec<Line>,
    cells: Vec<Cell>,
    /// The first character, start and size of each glyph of the open line.
    glyphs: Vec<(char, f32, f32)>,
    gaps: Vec<Gap>,
    direction: [f32; 2],
    baseline: f32,
    size: f32,
    end: f32,
    saw_space: bool,
}

impl Lines {
    /// Adds a glyph. One without text continues the glyph before it.
    pub fn put(&mut self, text: &str, place: &GlyphPosition) {
        let Some(first) = text.chars().next() else {
            self.end = place.end;
            return;
        };
        if text == " " {
            // A space drawn behind the current position does not separate words.
            self.saw_space |= place.end > self.end;
            return;
        }
        let size = self.size.max(place.size);
        let is_parallel = self.direction[0] * place.direction[0] + self.direction[1] * place.direction[1] > 0.99;
        let is_level = is_parallel && (place.baseline - self.baseline).abs() <= BASELINE_SHIFT * size;
        let gap = place.start - self.end;
        if is_parallel && self.is_reading(first, place) {
            return;
        }
        if is_level && gap < 0.0 && self.is_overprint(first, place) {
            self.saw_space = false;
            return;
        }
        if !is_level || gap < -CELL_GAP * size {
            self.end_line();
            (self.direction, self.baseline, self.size) = (place.direction, place.baseline, place.size);
        } else if place.size > self.size {
            // The line began with a footnote mark or the like.
            (self.baseline, self.size) = (place.baseline, place.size);
        }

        let is_raised = place.size < 0.85 * self.size && (place.baseline - self.baseline).abs() > 0.2 * self.size;
        let was_other_size = self.glyphs.last().is_some_and(|(.., last)| (last - place.size).abs() > 0.1 * size);
        let is_unspaced = is_ideograph(first) && self.glyphs.last().is_some_and(|(last, ..)| is_ideograph(*last));
        let word_gap = if is_unspaced { IDEOGRAPH_GAP } else { WORD_GAP };
        let index = self.cells.len().saturating_sub(1);
        match self.cells.last_mut().filter(|_| gap <= CELL_GAP * size) {
            None => self.cells.push(Cell { start: place.start, text: String::new() }),
            Some(cell) => {
                // A footnote mark is not part of the word before it.
                let has_drawn_space = self.saw_space || (is_raised && was_other_size);
                let space = (!has_drawn_space && gap > word_gap * size).then_some(cell.text.len());
                if has_drawn_space || space.is_some() {
                    cell.text.push(' ');
                }
                let sides = [self.glyphs.last().map_or(' ', |(last, ..)| *last), first];
                self.gaps.push(Gap { cell: index, space, width: gap / size, has_drawn_space, sides });
            }
        }
        if let Some(cell) = self.cells.last_mut() {
            append(&mut cell.text, text, gap < -WORD_GAP * size);
        }
        self.glyphs.push((first, place.start, place.size));
        (self.end, self.saw_space) = (place.end, false);
    }

    pub fn finish(mut self) -> Vec<Line> {
        self.end_line();
        self.done
    }

    /// Whether a glyph is small kana just above the open line, which tells how a word is read and would cut it up.
    fn is_reading(&self, first: char, place: &GlyphPosition) -> bool {
        matches!(first, '\u{3041}'..='\u{30ff}')
            && !self.glyphs.is_empty()
            && place.size < 0.6 * self.size
            && (BASELINE_SHIFT..1.3).contains(&((place.baseline - self.baseline) / self.size))
    }

    /// Bold and shadows are often made by drawing the text again at a small offset.
    fn is_overprint(&self, first: char, place: &GlyphPosition) -> bool {
        let shift = (OVERPRINT_SHIFT * place.size).min((place.end - place.start) / 2.0);
        let mut recent = self.glyphs.iter().rev().take(OVERPRINT_WINDOW);
        recent.any(|(character, start, _)| *character == first && (start - place.start).abs() < shift)
    }

    fn end_line(&mut self) {
        if self.glyphs.is_empty() {
            return;
        }
        let middle = self.glyphs.len() / 2;
        let (_, &mut (.., size), _) = self.glyphs.select_nth_unstable_by(middle, |a, b| a.2.total_cmp(&b.2));
        self.glyphs.clear();
        let mut cells = std::mem::take(&mut self.cells);
        for spaces in false_spaces(&self.gaps).chunk_by(|left, right| left.0 == right.0) {
            let text = &mut cells[spaces[0].0].text;
            let is_kept = |(at, _): &(usize, char)| spaces.binary_search_by_key(at, |(_, space)| *space).is_err();
            *text = text.char_indices().filter(is_kept).map(|(_, character)| character).collect();
        }
        self.gaps.clear();
        for cell in cells.iter_mut().filter(|cell| !cell.text.is_ascii() && cell.text.contains(is_right_to_left)) {
            cell.text = reading_order(&cell.text);
        }
        self.done.push(Line { cells, baseline: self.baseline, size });
    }
}

fn append(line: &mut String, text: &str, overlaps: bool) {
    // TeX draws an accent and then its letter beneath it.
    if overlaps && let Some(accent) = line.chars().next_back().and_then(combining_accent) {
        line.pop();
        line.push_str(if text == "ı" { "i" } else { text });
        line.push(accent);
    } else if text.len() > 2 && text.contains(is_right_to_left) {
        // A ligature's letters are in reading order already, and will be turned round with the line.
        let mut characters: Vec<char> = text.chars().collect();
        characters.split_mut(|character| !is_right_to_left(*character)).for_each(<[char]>::reverse);
        line.extend(characters);
    } else {
        line.push_str(text);
    }
}

fn combining_accent(accent: char) -> Option<char> {
    let index = "`´ˆ˜¯˘˙¨˚˝ˇ¸".chars().position(|known| known == accent)?;
    "\u{300}\u{301}\u{302}\u{303}\u{304}\u{306}\u{307}\u{308}\u{30a}\u{30b}\u{30c}\u{327}".chars().nth(index)
}

pub fn is_ideograph(character: char) -> bool {
    matches!(character, '\u{3041}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}

fn is_right_to_left(character: char) -> bool {
    matches!(character, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}')
        && !character.is_numeric()
}

/// Hebrew and Arabic are drawn from the left, last letter first. Numbers and Latin words among them are not.
fn reading_order(drawn: &str) -> String {
    let is_left_to_right = |character: char| character.is_alphanumeric() && !is_right_to_left(character);
    let mut characters: Vec<char> = drawn.chars().collect();
    let letters = drawn.chars().filter(|character| character.is_alphabetic()).count();
    if 2 * drawn.matches(is_right_to_left).count() > letters {
        characters.reverse();
        reverse_runs(&mut characters, is_left_to_right, is_right_to_left);
    } else {
        reverse_runs(&mut characters, is_right_to_left, is_left_to_right);
    }
    characters.into_iter().collect()
}

/// Reverses each run that begins and ends with a member and contains no outsider.
fn reverse_runs(characters: &mut [char], is_member: fn(char) -> bool, is_outsider: fn(char) -> bool) {
    for run in characters.split_mut(|character| is_outsider(*character)) {
        let first = run.iter().position(|character| is_member(*character));
        if let (Some(first), Some(last)) = (first, run.iter().rposition(|character| is_member(*character))) {
            run[first..=last].reverse();
        }
    }
}
