//! Turns a page's lines into headings, paragraphs and table rows.

use std::collections::BTreeMap;

use crate::lines::{Line, is_ideograph};

/// How much larger than the body text a heading of each level is.
const HEADING_SIZES: [(f32, &str); 2] = [(1.6, "# "), (1.18, "## ")];
const MAX_HEADING_CHARS: usize = 120;
/// How much wider than the usual step between lines the one between paragraphs is.
const PARAGRAPH_STEP: f32 = 1.3;
/// Text side by side is columns and not a table if it has this many lines of this many characters.
const MIN_COLUMN_LINES: usize = 4;
const MIN_COLUMN_CHARS: usize = 20;
const MIN_WRAPPED_CHARS: usize = 12;

/// The font size of most of the text.
pub fn body_size<'a>(lines: impl Iterator<Item = &'a Line>) -> f32 {
    let mut bytes_by_tenths = BTreeMap::<u32, usize>::new();
    for line in lines {
        let bytes: usize = line.cells.iter().map(|cell| cell.text.len()).sum();
        *bytes_by_tenths.entry((line.size * 10.0).round() as u32).or_default() += bytes;
    }
    bytes_by_tenths.into_iter().max_by_key(|(_, bytes)| *bytes).map_or(0.0, |(tenths, _)| tenths as f32 / 10.0)
}

pub fn page_text(lines: Vec<Line>, body_size: f32) -> String {
    let lines = untangle_columns(lines);
    let usual_step = usual_step(&lines);
    let same_paragraph = |above: &Line, below: &Line| {
        (above.size - below.size).abs() < 0.1 * above.size
            && (-0.5..PARAGRAPH_STEP * usual_step).contains(&step(above, below))
    };
    let mut text = String::new();
    let mut previous: Option<&Line> = None;
    for paragraph in lines.chunk_by(same_paragraph) {
        let heading = heading_mark(paragraph, body_size);
        for (index, line) in paragraph.iter().enumerate() {
            let is_prose =
                |line: &Line| line.cells.len() == 1 && (line.size - paragraph[0].size).abs() < 0.1 * line.size;
            let follows_prose = previous.is_some_and(is_prose);
            if follows_prose && is_broken_word(&text, &line.cells[0].text) {
                // A soft hyphen is never the word's own. `hyphens` decides on the others.
                if text.pop() != Some('\u{ad}') {
                    text.push_str("-\n");
                }
            } else if follows_prose && index > 0 && is_wrapped_without_spaces(&paragraph[index - 1], line) {
                // Nothing stands between them.
            } else if index == 0 {
                text.extend([if text.is_empty() { "" } else { "\n\n" }, heading.unwrap_or_default()]);
            } else {
                text.push(if heading.is_some() { ' ' } else { '\n' });
            }
            for (index, cell) in line.cells.iter().enumerate() {
                text.extend([
                    if index == 0 {
                        ""
                    } else if heading.is_some() {
                        " "
                    } else {
                        " | "
                    },
                    &cell.text,
                ]);
            }
            previous = Some(line);
        }
    }
    text
}

/// How far `below` is under `above`, in units of the font size.
fn step(above: &Line, below: &Line) -> f32 {
    (above.baseline - below.baseline) / above.size
}

fn usual_step(lines: &[Line]) -> f32 {
    let steps = lines.windows(2).map(|pair| step(&pair[0], &pair[1]));
    let mut steps: Vec<f32> = steps.filter(|step| (0.8..2.5).contains(step)).collect();
    steps.sort_by(f32::total_cmp);
    steps.get(steps.len() / 3).copied().unwrap_or(1.2)
}

fn heading_mark(paragraph: &[Line], body_size: f32) -> Option<&'static str> {
    let (_, mark) = HEADING_SIZES.iter().find(|(ratio, _)| paragraph[0].size >= ratio * body_size)?;
    let mut characters = paragraph.iter().flat_map(|line| &line.cells).flat_map(|cell| cell.text.chars());
    (characters.clone().count() <= MAX_HEADING_CHARS && characters.any(char::is_alphabetic)).then_some(mark)
}

fn is_broken_word(before: &str, after: &str) -> bool {
    before.strip_suffix(['-', '‐', '\u{ad}']).is_some_and(|stem| stem.ends_with(char::is_alphabetic))
        && after.starts_with(char::is_lowercase)
}

/// Chinese and Japanese go on in the next line wherever one is full. A short line is an item of a list.
fn is_wrapped_without_spaces(above: &Line, below: &Line) -> bool {
    let (before, after) = (&above.cells[0].text, &below.cells[0].text);
    before.ends_with(is_ideograph) && after.starts_with(is_ideograph) && before.chars().count() >= MIN_WRAPPED_CHARS
}

/// Some programs, and OCR, draw columns line by line across the page. This puts each column's lines together.
fn untangle_columns(lines: Vec<Line>) -> Vec<Line> {
    let is_aligned = |above: &Line, below: &Line| {
        above.cells.len() == below.cells.len()
            && above.cells.iter().zip(&below.cells).all(|(a, b)| (a.start - b.start).abs() < 3.0 * above.size)
    };
    let run_lengths: Vec<usize> = lines.chunk_by(is_aligned).map(<[Line]>::len).collect();
    let mut untangled = Vec::with_capacity(lines.len());
    let mut lines = lines.into_iter();
    for length in run_lengths {
        let run: Vec<Line> = lines.by_ref().take(length).collect();
        let count = run[0].cells.len();
        let is_prose = |column: usize| {
            run.iter().map(|line| line.cells[column].text.chars().count()).sum::<usize>() >= MIN_COLUMN_CHARS * length
        };
        if count == 1 || length < MIN_COLUMN_LINES || !(0..count).all(is_prose) {
            untangled.extend(run);
            continue;
        }
        let mut columns: Vec<Vec<Line>> = (0..count).map(|_| Vec::new()).collect();
        for Line { cells, baseline, size } in run {
            for (column, cell) in columns.iter_mut().zip(cells) {
                column.push(Line { cells: vec![cell], baseline, size });
            }
        }
        untangled.extend(columns.into_iter().flatten());
    }
    untangled
}
