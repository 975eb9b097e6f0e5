//! Draws a scanned page's images, and nothing else, for OCR. A scanner may cut a page into strips or layers, and turn it.

use autorag_sdk::extractor::{Channels, Failure, Picture};
use hayro_syntax::object::stream::{ImageColorSpace, ImageDecodeParams};
use hayro_syntax::object::{Array, Dict, Name, Object, Stream};
use hayro_syntax::page::{Page, Rotation};

use crate::matrix::Matrix;

/// The fewest and the most pixels along the page's long side. For A4, the most is about 430 dpi.
const LONG_SIDE: [f32; 2] = [1600.0, 5000.0];

pub struct Canvas {
    pub picture: Picture,
    from_page: Matrix,
}

impl Canvas {
    /// `density` is the pixels for each point in the page's finest image.
    pub fn new(page: &Page, density: f32) -> Result<Self, Failure> {
        let area = page.intersected_crop_box();
        let [left, bottom, right, top] = [area.x0, area.y0, area.x1, area.y1].map(|edge| edge as f32);
        let (across, up) = (right - left, top - bottom);
        let scale = (density * across.max(up)).clamp(LONG_SIDE[0], LONG_SIDE[1]) / across.max(up);
        let (turn, size) = match page.rotation() {
            Rotation::None => ([1.0, 0.0, 0.0, -1.0, -left, top], [across, up]),
            Rotation::Horizontal => ([0.0, 1.0, 1.0, 0.0, -bottom, -left], [up, across]),
            Rotation::Flipped => ([-1.0, 0.0, 0.0, 1.0, right, -bottom], [across, up]),
            Rotation::FlippedHorizontal => ([0.0, -1.0, -1.0, 0.0, top, right], [up, across]),
        };
        let [width, height] = size.map(|points| (points * scale).round() as u32);
        let picture = Picture::from_samples(width, height, Channels::Grey, 8, &[])?;
        Ok(Self { picture, from_page: Matrix(turn.map(|entry| entry * scale)) })
    }

    pub fn draw(&mut self, image: &Stream, to_page: Matrix) -> Result<(), Failure> {
        let (dict, picture) = (image.dict(), decode(image)?);
        let soft_mask = dict.get::<Stream>(b"SMask").map(|mask| decode(&mask)).transpose()?;
        let mask = dict.get::<Stream>(b"Mask").map(|mask| decode(&mask)).transpose()?;
        let is_stencil = is_stencil(dict);

        let to_canvas = to_page.then(self.from_page);
        let corners = [[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]].map(|[x, y]| to_canvas.point(x, y));
        let span = |axis: usize, size: u32| {
            let edges = corners.map(|corner| corner[axis]);
            let (low, high) = (edges.into_iter().fold(f32::MAX, f32::min), edges.into_iter().fold(0.0, f32::max));
            low as u32..(high.ceil() as u32).min(size)
        };
        let (to_image, columns) = (to_canvas.inverse(), span(0, self.picture.width));
        for y in span(1, self.picture.height) {
            for x in columns.clone() {
                let place = to_image.point(x as f32 + 0.5, y as f32 + 0.5);
                let Some(shade) = sample(&picture, place) else { continue };
                // A stencil, and an image with a mask, is drawn where that is black.
                let opacity = match (&soft_mask, &mask) {
                    _ if is_stencil => !shade,
                    (Some(soft_mask), _) => sample(soft_mask, place).unwrap_or(0),
                    (None, Some(mask)) => !sample(mask, place).unwrap_or(0),
                    (None, None) => u8::MAX,
                };
                if opacity >= 128 {
                    self.picture.shades[(y * self.picture.width + x) as usize] = shade;
                }
            }
        }
        Ok(())
    }
}

/// An image's width and height. One that lies in the page's content has short keys.
pub fn size(dict: &Dict) -> [u32; 2] {
    [["Width", "W"], ["Height", "H"]].map(|[long, short]| dict.get(long).or_else(|| dict.get(short)).unwrap_or(0))
}

fn is_stencil(dict: &Dict) -> bool {
    dict.get(b"ImageMask").or_else(|| dict.get(b"IM")) == Some(true)
}

/// An image fills the square from 0 to 1, with its first row at the top.
fn sample(picture: &Picture, [x, y]: [f32; 2]) -> Option<u8> {
    if !(0.0..1.0).contains(&x) || !(0.0..1.0).contains(&y) {
        return None;
    }
    let pixel = |share: f32, count: u32| ((share * count as f32) as u32).min(count - 1);
    Some(picture.shades[(pixel(1.0 - y, picture.height) * picture.width + pixel(x, picture.width)) as usize])
}

fn decode(image: &Stream) -> Result<Picture, Failure> {
    let dict = image.dict();
    let [width, height] = size(dict);
    Picture::check_size(width, height)?;
    let colors = Colors::of(dict.get(b"ColorSpace").or_else(|| dict.get(b"CS")));
    let bits =
        dict.get::<u8>(b"BitsPerComponent").or_else(|| dict.get(b"BPC")).filter(|_| !is_stencil(dict)).unwrap_or(1);
    let parameters = ImageDecodeParams {
        is_indexed: colors.palette.is_some(),
        bpc: Some(bits),
        width,
        height,
        ..Default::default()
    };
    let decoded = image.decoded_image(&parameters).map_err(|_| Failure::damaged("an image cannot be decoded"))?;
    let (width, height, bits, channels) = match &decoded.image_data {
        None => (width, height, bits, colors.channels),
        Some(found) => {
            let channels = match found.color_space {
                Some(ImageColorSpace::Gray) => Channels::Grey,
                Some(ImageColorSpace::Rgb) => Channels::Rgb,
                Some(ImageColorSpace::Cmyk) => Channels::Cmyk,
                _ => colors.channels,
            };
            (found.width, found.height, found.bits_per_component, channels)
        }
    };
    let is_reversed =
        dict.get::<Array>(b"Decode").or_else(|| dict.get(b"D")).and_then(|it| it.iter::<f32>().next()) == Some(1.0);
    let mut data = decoded.data;
    if is_reversed != colors.is_ink {
        data.to_mut().iter_mut().for_each(|byte| *byte = !*byte);
    }
    let mut picture = Picture::from_samples(width, height, channels, bits, &data)?;
    if let Some(palette) = colors.palette {
        let step = u8::MAX / (u8::MAX >> (8 - bits.min(8)));
        picture.shades.iter_mut().for_each(|it| *it = palette.get(usize::from(*it / step)).copied().unwrap_or(u8::MAX));
    }
    Ok(picture)
}

/// What an image's samples mean.
struct Colors {
    channels: Channels,
    /// The shade of each index.
    palette: Option<Vec<u8>>,
    /// Whether more is darker, as with a spot colour.
    is_ink: bool,
}

impl Colors {
    fn of(space: Option<Object>) -> Self {
        let parts = parts_of(space);
        let family = parts.first().cloned().and_then(Object::into_name);
        match (family.as_deref(), parts.as_slice()) {
            (Some(b"Indexed" | b"I"), [_, base, _, table]) => {
                let table = match table {
                    Object::String(table) => table.as_bytes().to_vec(),
                    Object::Stream(table) => table.decoded_data().unwrap_or_default().into_owned(),
                    _ => Vec::new(),
                };
                let palette = Picture::from_samples(1, 256, channels(&parts_of(Some(base.clone()))), 8, &table);
                Self { channels: Channels::Grey, palette: palette.ok().map(|palette| palette.shades), is_ink: false }
            }
            (family, parts) => Self { channels: channels(parts), palette: None, is_ink: family == Some(b"Separation") },
        }
    }
}

fn parts_of(space: Option<Object<'_>>) -> Vec<Object<'_>> {
    match space {
        Some(Object::Array(parts)) => parts.iter::<Object>().take(4).collect(),
        other => other.into_iter().collect(),
    }
}

fn channels(space: &[Object]) -> Channels {
    let family: Option<Name> = space.first().cloned().and_then(Object::into_name);
    let profile = space.get(1).cloned().and_then(Object::into_stream);
    match (family.as_deref(), profile.and_then(|profile| profile.dict().get::<u8>(b"N"))) {
        (Some(b"DeviceRGB" | b"RGB" | b"CalRGB" | b"Lab"), _) | (_, Some(3)) => Channels::Rgb,
        (Some(b"DeviceCMYK" | b"CMYK"), _) | (_, Some(4)) => Channels::Cmyk,
        _ => Channels::Grey,
    }
}
