//! Unpacks a ZIP's entries. The `zip` crate's own streams would borrow the archive.

use std::{
    io::{self, Read},
    rc::Rc,
};

use autorag_sdk::{Error, ErrorKind, Result, files::File};
use flate2::CrcReader;
use serde::{Deserialize, Serialize};

use crate::{bad_zip, bytes::Window, inflated::Inflated};

/// Enough for a multi-part download that was zipped again. It also stops a ZIP that contains itself.
const MAX_DEPTH: usize = 3;
/// Deflate64 cannot be resumed in the middle, so an inner ZIP packed with it is held in memory.
const MAX_IN_MEMORY_BYTES: u64 = 256 << 20;

/// The fixed part of the header before each entry, which ends with the lengths of the two parts that follow.
const HEADER_BYTES: usize = 30;

/// Where a ZIP is: a file, and the entries that lead to it if it lies inside.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Address {
    file: String,
    inside: Vec<MemberLocation>,
}

/// What the directory says of an entry, which is all that reading it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct MemberLocation {
    #[serde(rename = "at")]
    pub header: u64,
    pub packed: u64,
    pub size: u64,
    pub crc: u32,
    pub method: Method,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Method {
    Store,
    Deflate,
    Deflate64,
    Encrypted,
    Unknown,
}

pub(crate) struct Zip {
    pub whole: Window,
    pub address: Address,
}

/// An entry's place in its ZIP.
#[derive(Clone)]
pub(crate) struct Member {
    pub zip: Rc<Zip>,
    pub place: MemberLocation,
    pub index: usize,
}

impl Zip {
    pub fn open(file: &str) -> Result<Self> {
        let handle = File::open(file)?;
        let size = handle.stat()?.size;
        let address = Address { file: file.to_owned(), inside: Vec::new() };
        Ok(Self { whole: Window::new(Rc::new(handle), size), address })
    }

    pub fn at(address: &Address) -> Result<Self> {
        address.inside.iter().try_fold(Self::open(&address.file)?, |zip, place| zip.inner(*place))
    }

    pub fn inner(&self, place: MemberLocation) -> Result<Self> {
        let mut address = self.address.clone();
        address.inside.push(place);
        if address.inside.len() >= MAX_DEPTH {
            return Err(bad_zip(format_args!("ZIPs are nested more than {MAX_DEPTH} deep")));
        }
        let whole = match place.method {
            Method::Store => self.packed(place)?,
            Method::Deflate => Window::new(Rc::new(Inflated::new(self.packed(place)?, place.size)), place.size),
            Method::Deflate64 if place.size > MAX_IN_MEMORY_BYTES => {
                return Err(bad_zip("an inner ZIP is too large for the way it is packed; unpack the outer one"));
            }
            _ => {
                let mut bytes = Vec::new();
                self.unpack(place)?.read_to_end(&mut bytes)?;
                Window::new(Rc::new(bytes), place.size)
            }
        };
        Ok(Self { whole, address })
    }

    pub fn unpack(&self, place: MemberLocation) -> Result<impl Read + use<>> {
        let bytes = self.packed(place)?;
        let content: Box<dyn Read> = match place.method {
            Method::Store => Box::new(bytes),
            Method::Deflate => Box::new(flate2::read::DeflateDecoder::new(bytes)),
            Method::Deflate64 => Box::new(deflate64::Deflate64Decoder::new(bytes)),
            Method::Encrypted => return Err(bad_zip("the ZIP is encrypted")),
            Method::Unknown => return Err(bad_zip("an entry's compression method is not supported")),
        };
        Ok(Verified { content: CrcReader::new(content), left: place.size, crc: place.crc })
    }

    fn packed(&self, place: MemberLocation) -> Result<Window> {
        let mut header = [0; HEADER_BYTES];
        self.whole.slice(place.header, HEADER_BYTES as u64).read_exact(&mut header).map_err(from_io)?;
        if !header.starts_with(b"PK\x03\x04") {
            return Err(bad_zip("an entry is not where the directory says"));
        }
        let length = |at: usize| u64::from(u16::from_le_bytes([header[at], header[at + 1]]));
        Ok(self.whole.slice(place.header + HEADER_BYTES as u64 + length(26) + length(28), place.packed))
    }
}

/// Checks an entry against its declared size and checksum.
struct Verified {
    content: CrcReader<Box<dyn Read>>,
    left: u64,
    crc: u32,
}

impl Read for Verified {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        let count = self.content.read(target).map_err(|error| from_io(error).into_io())?;
        let ended = count == 0 && !target.is_empty();
        match self.left.checked_sub(count as u64) {
            Some(left) if !ended || (left == 0 && self.content.crc().sum() == self.crc) => self.left = left,
            _ => return Err(bad_zip("an entry does not match its size or checksum").into_io()),
        }
        Ok(count)
    }
}

/// An error from the underlying file is passed on. Any other means that the ZIP is damaged.
pub(crate) fn from_io(error: io::Error) -> Error {
    let error = Error::from(error);
    let is_damage = error.reason.is_none() && matches!(error.kind, ErrorKind::InvalidData | ErrorKind::Other);
    if is_damage { bad_zip(error) } else { error }
}
