//! Pictures of text, which the host gives to OCR.

use super::{Extraction, Failure};

/// A picture in shades of grey, upright.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    /// In pixels.
    pub width: u32,
    /// In pixels.
    pub height: u32,
    /// A byte for each pixel, row by row from the top left. 0 is black.
    pub shades: Vec<u8>,
}

/// What the samples of one pixel stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Channels {
    Grey,
    GreyAlpha,
    Rgb,
    Rgba,
    Cmyk,
}

impl Picture {
    /// Refuses a picture that is too large to decode. A4 at 1,000 dpi still passes.
    pub fn check_size(width: u32, height: u32) -> Result<(), Failure> {
        match u64::from(width) * u64::from(height) {
            0 => Err(Failure::damaged("a picture has no pixels")),
            1..=100_000_000 => Ok(()),
            _ => Err(Failure::too_large("a picture has over 100 million pixels")),
        }
    }

    /// From rows that each start at a byte, with samples of 1, 2, 4, 8 or 16 `bits`, the highest bit first.
    /// What is transparent or missing is white.
    pub fn from_samples(width: u32, height: u32, channels: Channels, bits: u8, data: &[u8]) -> Result<Self, Failure> {
        Self::check_size(width, height)?;
        if !matches!(bits, 1 | 2 | 4 | 8 | 16) {
            return Err(Failure::unsupported(format_args!("a picture has {bits} bits for each sample")));
        }
        let count = match channels {
            Channels::Grey => 1,
            Channels::GreyAlpha => 2,
            Channels::Rgb => 3,
            Channels::Rgba | Channels::Cmyk => 4,
        };
        let (bits, row_samples) = (u64::from(bits), u64::from(width) * count as u64);
        let mut shades = Vec::with_capacity(width as usize * height as usize);
        let mut widened = Vec::new();
        for mut row in data.chunks_exact((row_samples * bits).div_ceil(8) as usize).take(height as usize) {
            if bits != 8 {
                let kept = bits.min(8);
                let highest = u8::MAX >> (8 - kept);
                let sample = |at: u64| (row[(at / 8) as usize] >> (8 - kept - at % 8) & highest) * (u8::MAX / highest);
                widened.clear();
                widened.extend((0..row_samples).map(|index| sample(index * bits)));
                row = &widened;
            }
            shades.extend(row.chunks_exact(count).map(|pixel| shade(channels, pixel)));
        }
        shades.resize(width as usize * height as usize, u8::MAX);
        Ok(Self { width, height, shades })
    }
}

fn shade(channels: Channels, pixel: &[u8]) -> u8 {
    let sample = |index: usize| u32::from(pixel[index]);
    let mixed = || (77 * sample(0) + 150 * sample(1) + 29 * sample(2)) >> 8;
    let on_white = |shade: u32, alpha: u32| 255 - (255 - shade) * alpha / 255;
    (match channels {
        Channels::Grey => sample(0),
        Channels::GreyAlpha => on_white(sample(0), sample(1)),
        Channels::Rgb => mixed(),
        Channels::Rgba => on_white(mixed(), sample(3)),
        Channels::Cmyk => 255u32.saturating_sub(mixed() + sample(3)),
    }) as u8
}

impl Extraction {
    /// Notes that a page is a picture, which [`Extractor::picture`](super::Extractor::picture) can decode for OCR.
    /// `None` is the whole of a file that has no pages.
    pub fn add_scan(&mut self, page: Option<u32>) {
        self.scans.push(page);
    }

    /// The pages that need OCR.
    pub fn scans(&self) -> &[Option<u32>] {
        &self.scans
    }
}
