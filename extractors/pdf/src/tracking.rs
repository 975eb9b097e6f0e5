//! Tells letter spacing from the spaces between words. It is even, and the words' own gaps are wider still.

use crate::lines::WORD_GAP;

// Distances, in units of the font size.
/// Kerning and rounding leave less.
const MIN_TRACKING: f32 = 0.03;
/// Beyond this, single letters may well be words or symbols, unless the line has wider gaps too or is in capitals.
const PLAIN_TRACKING: f32 = 0.25;
const MAX_TRACKING: f32 = 0.7;

const MIN_GAPS: usize = 3;

/// What lies between two glyphs of one cell.
pub struct Gap {
    pub cell: usize,
    /// Where in the cell's text a space was put for its width alone.
    pub space: Option<usize>,
    pub width: f32,
    /// Whether it has a space that the file itself draws.
    pub has_drawn_space: bool,
    pub sides: [char; 2],
}

/// The cell and the offset of each space that is only letter spacing, in order.
pub fn false_spaces(gaps: &[Gap]) -> Vec<(usize, usize)> {
    let mut found = Vec::new();
    let runs = gaps.chunk_by(|left, right| left.cell == right.cell);
    for run in runs.flat_map(|cell| cell.split(|gap| gap.width < MIN_TRACKING && !gap.has_drawn_space)) {
        if run.len() < MIN_GAPS {
            continue;
        }
        let between_letters =
            run.iter().filter(|gap| !gap.has_drawn_space && gap.sides.iter().all(|it| it.is_alphabetic()));
        let mut widths: Vec<f32> = between_letters.map(|gap| gap.width).collect();
        if widths.len() < MIN_GAPS {
            continue;
        }
        widths.sort_by(f32::total_cmp);
        let tracking = widths[(widths.len() - 1) / 2];
        let parts_words = |gap: &Gap| gap.has_drawn_space || gap.width > tracking + WORD_GAP;
        let is_in_capitals = run.iter().all(|gap| gap.sides[0].is_uppercase() || !gap.sides[0].is_alphabetic());
        if tracking <= PLAIN_TRACKING || tracking <= MAX_TRACKING && (is_in_capitals || run.iter().any(parts_words)) {
            found.extend(run.iter().filter(|gap| !parts_words(gap)).filter_map(|gap| Some((gap.cell, gap.space?))));
        }
    }
    found
}
