//! The file of a component that is not built in.

use std::path::PathBuf;

/// A connector that is not built in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ComponentFile {
    /// Where it lies.
    pub path: PathBuf,
    /// The SHA-256 that it must have, in lower-case hex.
    pub sha256: Option<String>,
}

pub(super) fn is_sha256(hash: &str) -> bool {
    hash.len() == 64 && hash.bytes().all(|digit| digit.is_ascii_hexdigit())
}
