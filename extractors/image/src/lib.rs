//! Decodes images for OCR. A refresh reads only their sizes; their pixels are asked for later.

mod orientation;
#[cfg(test)]
mod tests;

use std::io::Cursor;

use autorag_sdk::export_extractor;
use autorag_sdk::extractor::{Channels, Extraction, Extractor, Failure, File, Picture};
use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff::{ColorType, TiffError};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::{bytestream::ZCursor, colorspace::ColorSpace, options::DecoderOptions};

/// An image whose long or short side has fewer pixels is an icon or a rule.
const MIN_SIDES: [u32; 2] = [300, 20];
const MAX_PAGES: u32 = 10_000;

/// The extractor.
pub struct Image;

impl Extractor for Image {
    const MANIFEST: &str = include_str!("../manifest.json");

    fn extract(file: File) -> Result<Extraction, Failure> {
        let mut extraction = Extraction::default();
        let (width, height) = match Format::of(&file.bytes)? {
            Format::Png => {
                png::Decoder::new(Cursor::new(&file.bytes)).read_header_info().map_err(Failure::damaged)?.size()
            }
            Format::Jpeg => open_jpeg(&file.bytes)?.1,
            Format::Tiff => {
                let mut decoder = open_tiff(&file.bytes)?;
                if decoder.more_images() {
                    list_pages(&mut decoder, &mut extraction);
                    return Ok(extraction);
                }
                decoder.dimensions().map_err(tiff_failure)?
            }
        };
        if width.max(height) < MIN_SIDES[0] || width.min(height) < MIN_SIDES[1] {
            return Err(Failure::no_text("an icon"));
        }
        Picture::check_size(width, height)?;
        extraction.add_scan(None);
        Ok(extraction)
    }

    fn picture(bytes: Vec<u8>, page: Option<u32>) -> Result<Picture, Failure> {
        match Format::of(&bytes)? {
            Format::Png => decode_png(&bytes),
            Format::Jpeg => decode_jpeg(&bytes),
            Format::Tiff => decode_tiff(&bytes, page.unwrap_or(1)),
        }
    }
}

export_extractor!(Image);

enum Format {
    Png,
    Jpeg,
    Tiff,
}

impl Format {
    fn of(bytes: &[u8]) -> Result<Self, Failure> {
        match bytes {
            [0x89, b'P', b'N', b'G', ..] => Ok(Self::Png),
            [0xff, 0xd8, 0xff, ..] => Ok(Self::Jpeg),
            // Cameras' raw files have TIFF's header, and Canon's says so after it.
            [b'I', b'I', 42, 0, _, _, _, _, b'C', b'R', ..] => Err(Failure::unsupported("a camera's raw file")),
            [b'I', b'I', 42, 0, ..] | [b'M', b'M', 0, 42, ..] => Ok(Self::Tiff),
            _ => Err(Failure::unsupported("no PNG, JPEG or TIFF image")),
        }
    }
}

fn decode_png(bytes: &[u8]) -> Result<Picture, Failure> {
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let mut reader = decoder.read_info().map_err(Failure::damaged)?;
    Picture::check_size(reader.info().width, reader.info().height)?;
    let mut samples = vec![0; reader.output_buffer_size().unwrap_or(0)];
    let frame = reader.next_frame(&mut samples).map_err(Failure::damaged)?;
    let channels = match frame.color_type {
        png::ColorType::Grayscale | png::ColorType::Indexed => Channels::Grey,
        png::ColorType::GrayscaleAlpha => Channels::GreyAlpha,
        png::ColorType::Rgb => Channels::Rgb,
        png::ColorType::Rgba => Channels::Rgba,
    };
    Picture::from_samples(frame.width, frame.height, channels, 8, &samples)
}

/// The decoder after the headers, and the image's size.
type Jpeg<'a> = (JpegDecoder<ZCursor<&'a [u8]>>, (u32, u32));

fn open_jpeg(bytes: &[u8]) -> Result<Jpeg<'_>, Failure> {
    let options = DecoderOptions::default().set_max_width(u16::MAX.into()).set_max_height(u16::MAX.into());
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    decoder.decode_headers().map_err(Failure::damaged)?;
    let (width, height) = decoder.dimensions().unwrap_or_default();
    Ok((decoder, (width as u32, height as u32)))
}

fn decode_jpeg(bytes: &[u8]) -> Result<Picture, Failure> {
    let (mut decoder, (width, height)) = open_jpeg(bytes)?;
    Picture::check_size(width, height)?;
    // Most have their brightness apart from their colours, which then need no decoding.
    let has_luma = matches!(decoder.input_colorspace(), Some(ColorSpace::YCbCr | ColorSpace::Luma));
    let (space, channels) =
        if has_luma { (ColorSpace::Luma, Channels::Grey) } else { (ColorSpace::RGB, Channels::Rgb) };
    decoder.set_options(decoder.options().jpeg_set_out_colorspace(space));
    let picture = Picture::from_samples(width, height, channels, 8, &decoder.decode().map_err(Failure::damaged)?)?;
    Ok(orientation::upright(picture, decoder.exif().map_or(&[], Vec::as_slice)))
}

fn open_tiff(bytes: &[u8]) -> Result<Decoder<Cursor<&[u8]>>, Failure> {
    let mut limits = Limits::default();
    limits.decoding_buffer_size = 400 << 20;
    Ok(Decoder::new(Cursor::new(bytes)).map_err(tiff_failure)?.with_limits(limits))
}

fn list_pages(decoder: &mut Decoder<Cursor<&[u8]>>, extraction: &mut Extraction) {
    for page in 1..=MAX_PAGES {
        extraction.add_scan(Some(page));
        if !decoder.more_images() {
            return;
        }
        if let Err(error) = decoder.next_image() {
            return extraction.lose(tiff_failure(error));
        }
    }
    extraction.lose(Failure::too_large(format_args!("it has over {MAX_PAGES} pages")));
}

fn decode_tiff(bytes: &[u8], page: u32) -> Result<Picture, Failure> {
    let mut decoder = open_tiff(bytes)?;
    decoder.seek_to_image(page.saturating_sub(1) as usize).map_err(tiff_failure)?;
    let (width, height) = decoder.dimensions().map_err(tiff_failure)?;
    Picture::check_size(width, height)?;
    let colors = decoder.colortype().map_err(tiff_failure)?;
    let (channels, bits) = match colors {
        ColorType::Gray(bits) | ColorType::YCbCr(bits) => (Channels::Grey, bits),
        ColorType::GrayA(bits) => (Channels::GreyAlpha, bits),
        ColorType::RGB(bits) => (Channels::Rgb, bits),
        ColorType::RGBA(bits) => (Channels::Rgba, bits),
        ColorType::CMYK(bits) => (Channels::Cmyk, bits),
        other => return Err(Failure::unsupported(format_args!("a TIFF image in {other:?}"))),
    };
    let samples = match decoder.read_image().map_err(tiff_failure)? {
        DecodingResult::U8(samples) if colors == ColorType::YCbCr(8) => samples.into_iter().step_by(3).collect(),
        DecodingResult::U8(samples) => samples,
        DecodingResult::U16(samples) => samples.into_iter().flat_map(u16::to_be_bytes).collect(),
        _ => return Err(Failure::unsupported("a TIFF image of measurements")),
    };
    Ok(orientation::upright(Picture::from_samples(width, height, channels, bits, &samples)?, bytes))
}

fn tiff_failure(error: TiffError) -> Failure {
    match error {
        TiffError::UnsupportedError(_) => Failure::unsupported(error),
        TiffError::LimitsExceeded => Failure::too_large(error),
        _ => Failure::damaged(error),
    }
}
