//! Makes ZIPs for tests.

use std::io::Write;

use flate2::{Compression, Crc, write::DeflateEncoder};

/// A ZIP of these paths and contents, deflated. As in Slack's exports, the names are not flagged as UTF-8.
pub fn zip<N: AsRef<[u8]>, C: AsRef<[u8]>>(files: impl IntoIterator<Item = (N, C)>) -> Vec<u8> {
    write(files, true)
}

/// Like [`zip`], without compression.
pub fn stored_zip<N: AsRef<[u8]>, C: AsRef<[u8]>>(files: impl IntoIterator<Item = (N, C)>) -> Vec<u8> {
    write(files, false)
}

fn write<N: AsRef<[u8]>, C: AsRef<[u8]>>(files: impl IntoIterator<Item = (N, C)>, deflate: bool) -> Vec<u8> {
    const NEW_YEAR_2026: u16 = (46 << 9) | (1 << 5) | 1;
    let long = |number: usize| (number as u32).to_le_bytes();
    let (mut zip, mut directory, mut count) = (Vec::new(), Vec::new(), 0u16);
    for (name, content) in files {
        let (name, content) = (name.as_ref(), content.as_ref());
        let packed = if deflate { deflated(content) } else { content.to_vec() };
        let mut crc = Crc::new();
        crc.update(content);
        let header = [
            [20, 0, if deflate { 8 } else { 0 }, 0, NEW_YEAR_2026].map(u16::to_le_bytes).as_flattened(),
            [crc.sum().to_le_bytes(), long(packed.len()), long(content.len()), long(name.len())].as_flattened(),
        ]
        .concat();
        directory.extend([b"PK\x01\x02\x14\0", &header[..], &[0; 10], &long(zip.len()), name].concat());
        zip.extend([b"PK\x03\x04", &header[..], name, &packed].concat());
        count += 1;
    }
    let counts = [count, count].map(u16::to_le_bytes);
    let extent = [long(directory.len()), long(zip.len())];
    [&zip[..], &directory, b"PK\x05\x06\0\0\0\0", counts.as_flattened(), extent.as_flattened(), &[0; 2]].concat()
}

fn deflated(content: &[u8]) -> Vec<u8> {
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(content).and_then(|()| encoder.finish()).expect("a vector takes any write")
}
