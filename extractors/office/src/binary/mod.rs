//! The formats of Office 97 to 2003, which are streams in a compound file.
//!
//! Their stored title is not used: the programs copy it from the first line at the first save and then keep it.

mod doc;
mod doc_properties;
pub mod objects;
mod ppt;
mod xls;

use std::io::{Cursor, Read};
use std::path::Path;

use autorag_sdk::extractor::{Budget, Extraction, Failure};
use cfb::CompoundFile;

pub type Compound<'a> = CompoundFile<Cursor<&'a [u8]>>;

pub fn read(file: &mut Compound, budget: Budget) -> Result<Extraction, Failure> {
    let mut extraction = Extraction::within(budget);
    if file.is_stream("WordDocument") {
        doc::read(file, &mut extraction)?;
    } else if let Some(name) = ["Workbook", "Book"].into_iter().find(|name| file.is_stream(name)) {
        xls::read(&stream(file, name)?, &mut extraction)?;
    } else if file.is_stream(ppt::DOCUMENT) {
        ppt::read(file, &mut extraction)?;
    } else if !objects::unwrap(file, Path::new("/"), &mut extraction) {
        return Err(Failure::unsupported("a compound file that is no document"));
    }
    objects::attach_all(file, &mut extraction);
    Ok(extraction)
}

fn stream(file: &mut Compound, name: impl AsRef<Path>) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    file.open_stream(name).and_then(|mut stream| stream.read_to_end(&mut bytes)).map_err(Failure::damaged)?;
    Ok(bytes)
}

/// The 16 bits at an offset. Like the other numbers, it is 0 in a record that is too short.
pub fn word(data: &[u8], at: usize) -> u16 {
    u16::from_le_bytes(bytes_at(data, at))
}

pub fn long(data: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(bytes_at(data, at))
}

pub fn double(data: &[u8], at: usize) -> f64 {
    f64::from_le_bytes(bytes_at(data, at))
}

fn bytes_at<const N: usize>(data: &[u8], at: usize) -> [u8; N] {
    data.get(at..).and_then(<[u8]>::first_chunk).copied().unwrap_or([0; N])
}

/// `length` bytes from `start` on, if they are all there.
fn slice(data: &[u8], start: u32, length: u32) -> Option<&[u8]> {
    data.get(start as usize..)?.get(..length as usize)
}

pub fn utf16(data: &[u8]) -> String {
    encoding_rs::UTF_16LE.decode_without_bom_handling(data).0.into_owned()
}
