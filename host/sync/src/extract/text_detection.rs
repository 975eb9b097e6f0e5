//! Tells at a glance whether a picture may show text, so that photographs and blank pages cost no OCR.
//!
//! Print is thin strokes on an even ground, and comes in rows. A wrong yes costs only time, so doubt counts as yes.

use autorag_sandbox::Picture;

/// How many points of a tile are looked at, along each side.
const SAMPLES: usize = 24;
/// The most tiles along the picture's long side.
const MAX_TILES: usize = 128;
/// The least difference between ink and ground.
const MIN_CONTRAST: u8 = 48;
/// How many tiles side by side make a word.
const WORD_TILES: usize = 3;

pub(super) fn may_show_text(picture: &Picture) -> bool {
    let (width, height) = (picture.width as usize, picture.height as usize);
    // Small print needs small tiles, and a headline large ones.
    let fine = (width.max(height) / MAX_TILES).min(width.min(height) / 2).max(SAMPLES.min(width.min(height)));
    [6 * fine, 2 * fine, fine].into_iter().any(|tile| {
        let (columns, rows) = (width / tile, height / tile);
        let tiles = (0..rows).flat_map(|row| (0..columns).map(move |column| (column * tile, row * tile)));
        let inked: Vec<bool> = tiles.map(|corner| has_strokes(picture, corner, tile)).collect();
        let is_word =
            |start: usize, step: usize| (0..WORD_TILES).all(|index| inked.get(start + index * step) == Some(&true));
        (0..inked.len())
            .any(|start| start % columns + WORD_TILES <= columns && is_word(start, 1) || is_word(start, columns))
    })
}

fn has_strokes(picture: &Picture, (left, top): (usize, usize), tile: usize) -> bool {
    let (mut samples, mut counts) = ([0; SAMPLES * SAMPLES], [0; 256]);
    for (index, sample) in samples.iter_mut().enumerate() {
        let (x, y) = (left + index % SAMPLES * tile / SAMPLES, top + index / SAMPLES * tile / SAMPLES);
        *sample = picture.shades[y * picture.width as usize + x];
        counts[usize::from(*sample)] += 1;
    }
    let mut below = 0;
    let ground = counts.iter().position(|count| {
        below += count;
        2 * below >= samples.len()
    });
    let distance = |shade: &u8| shade.abs_diff(ground.unwrap_or(0) as u8);
    let contrast = samples.iter().map(distance).max().unwrap_or(0);
    if contrast < MIN_CONTRAST
        || 2 * samples.iter().filter(|shade| distance(shade) <= contrast / 10).count() < samples.len()
    {
        return false;
    }
    // An outline, such as a roof's against the sky, is crossed once in each direction.
    let is_ink = |index: usize| distance(&samples[index]) > contrast / 2;
    let crossings = |step: usize| (step..samples.len()).filter(|index| is_ink(*index) != is_ink(index - step)).count();
    crossings(1).min(crossings(SAMPLES)) >= SAMPLES && crossings(1) + crossings(SAMPLES) >= 3 * SAMPLES
}

#[test]
fn strokes_on_an_even_ground_may_be_text_and_shading_noise_or_an_edge_is_not() {
    let shows_text = |shade: fn(u32, u32) -> u32| {
        let shades = (0..300 * 200).map(|index| shade(index % 300, index / 300) as u8).collect();
        may_show_text(&Picture { width: 300, height: 200, shades })
    };
    assert!(shows_text(|x, y| if (50..64).contains(&y) && (x % 9 == 0 || x % 9 < 6 && y % 6 == 2) { 30 } else { 230 }));
    assert!(!shows_text(|_, _| 255));
    assert!(!shows_text(|x, y| (x + y) / 2));
    assert!(!shows_text(|x, y| (x * 7919 + y * 104_729).wrapping_mul(2_654_435_761) >> 24));
    assert!(!shows_text(|x, y| if x > y { 20 } else { 240 }));
}
