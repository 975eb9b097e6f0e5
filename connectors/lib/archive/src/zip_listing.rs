//! The entries of a ZIP, from its directory.

use std::rc::Rc;

use autorag_sdk::{Error, Result, Timestamp};
use zip::{CompressionMethod, DateTime, ZipArchive, result::ZipError};

use crate::{
    Archive, Entry, bad_zip,
    entry::Origin,
    is_litter, tidy,
    unzip::{Member, MemberLocation, Method, Zip, from_io},
};

impl Entry {
    /// Lists this file as a ZIP, with paths from its own root. ZIPs nest three deep at most.
    pub fn open_zip(&self) -> Result<Archive> {
        match &self.origin {
            Origin::File(location) => list(Zip::open(location)?),
            Origin::Zip(member) => list(member.zip.inner(member.place)?),
        }
    }
}

pub(crate) fn list(zip: Zip) -> Result<Archive> {
    let directory = ZipArchive::new(zip.whole.slice(0, u64::MAX)).map_err(from_zip)?;
    // A download that was cut off has lost its directory, and that of a ZIP inside it may be found instead.
    if directory.offset() != 0 {
        return Err(bad_zip("the ZIP is cut off"));
    }
    let (metadata, zip) = (directory.metadata(), Rc::new(zip));
    let mut entries = Vec::with_capacity(metadata.len());
    for index in 0..metadata.len() {
        let file = metadata.entry(index).map_err(from_zip)?;
        let path = match str::from_utf8(file.name_raw()) {
            Ok(name) => tidy(name),
            Err(_) => tidy(&file.name().unwrap_or_else(|_| String::from_utf8_lossy(file.name_raw()))),
        };
        if file.is_file() && !path.is_empty() && !path.split('/').any(is_litter) {
            let method = match file.compression() {
                _ if file.encrypted() => Method::Encrypted,
                CompressionMethod::STORE => Method::Store,
                CompressionMethod::DEFLATE => Method::Deflate,
                CompressionMethod::DEFLATE64 => Method::Deflate64,
                _ => Method::Unknown,
            };
            let (header, packed) = (file.header_start(), file.compressed_size());
            let place = MemberLocation { header, packed, size: file.size(), crc: file.crc32(), method };
            entries.push(Entry {
                path,
                size: file.size(),
                version: format!("{:08x}-{:x}", file.crc32(), file.size()),
                modified: file.last_modified().and_then(timestamp),
                origin: Origin::Zip(Member { zip: zip.clone(), place, index }),
            });
        }
    }
    Ok(Archive::new(entries, Vec::new()))
}

fn timestamp(time: DateTime) -> Option<Timestamp> {
    let date = format!("{:04}-{:02}-{:02}", time.year(), time.month(), time.day());
    Timestamp::parse(&format!("{date}T{:02}:{:02}:{:02}Z", time.hour(), time.minute(), time.second()))
}

fn from_zip(error: ZipError) -> Error {
    match error {
        ZipError::Io(error) => from_io(error),
        error => bad_zip(error),
    }
}
