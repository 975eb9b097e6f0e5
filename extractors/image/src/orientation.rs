//! A camera stores its picture as the sensor saw it, and notes how it was held.

use autorag_sdk::extractor::Picture;

const ORIENTATION: usize = 0x112;

/// `tags` is a TIFF file, or EXIF data, which has the same form.
pub fn upright(picture: Picture, tags: &[u8]) -> Picture {
    let (width, height) = (picture.width as usize, picture.height as usize);
    let turned = |source: &dyn Fn(usize, usize) -> usize| {
        let places = (0..width).flat_map(|row| (0..height).map(move |column| (row, column)));
        let shades = places.map(|(row, column)| picture.shades[source(row, column)]).collect();
        Picture { width: picture.height, height: picture.width, shades }
    };
    match orientation(tags) {
        Some(3) => Picture { shades: picture.shades.into_iter().rev().collect(), ..picture },
        Some(6) => turned(&|row, column| (height - 1 - column) * width + row),
        Some(8) => turned(&|row, column| column * width + width - 1 - row),
        _ => picture,
    }
}

fn orientation(tags: &[u8]) -> Option<usize> {
    let number = |at: usize, length: usize| {
        let bytes = tags.get(at..)?.get(..length)?.iter();
        let append = |sum: usize, byte: &u8| sum << 8 | usize::from(*byte);
        Some(if tags.starts_with(b"MM") { bytes.fold(0, append) } else { bytes.rev().fold(0, append) })
    };
    let directory = number(4, 4)?;
    let mut entries = (0..number(directory, 2)?).map(|index| directory + 2 + 12 * index);
    number(entries.find(|entry| number(*entry, 2) == Some(ORIENTATION))? + 8, 2)
}
