//! File names as text.

use std::{
    ffi::{OsStr, OsString},
    path::Path,
};

/// A path as connectors see it: text, with `/` between its names.
pub fn encode_path(path: &Path) -> String {
    encode_name(path.as_os_str()).replace(std::path::MAIN_SEPARATOR, "/")
}

/// A byte that is not UTF-8 appears as this private-use character plus its value.
const RAW_BYTES: u32 = 0x10_FE00;

/// A name as text, even if it is not UTF-8.
pub fn encode_name(name: &OsStr) -> String {
    let mut encoded = String::with_capacity(name.len());
    for chunk in name.as_encoded_bytes().utf8_chunks() {
        encoded.push_str(chunk.valid());
        encoded.extend(chunk.invalid().iter().filter_map(|byte| char::from_u32(RAW_BYTES + u32::from(*byte))));
    }
    encoded
}

/// The inverse of [`encode_name`].
pub fn decode_name(name: &str) -> OsString {
    let mut bytes = Vec::with_capacity(name.len());
    for character in name.chars() {
        match u32::from(character).checked_sub(RAW_BYTES) {
            Some(byte @ 0x80..=0xFF) => bytes.push(byte as u8),
            _ => bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    name_from_bytes(bytes)
}

/// A file's name or path from its bytes. Only on Unix may they be other than UTF-8.
fn name_from_bytes(bytes: Vec<u8>) -> OsString {
    cfg_select! {
        unix => std::os::unix::ffi::OsStringExt::from_vec(bytes),
        _ => String::from_utf8_lossy(&bytes).into_owned().into(),
    }
}
