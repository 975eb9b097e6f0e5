//! A file that the host turns into text.

use crate::{Error, ErrorKind, OriginalRequest, Result, content_id, files, host};

/// Enough of a file to tell its format by.
const START_BYTES: usize = 512;

/// An original passes through memory whole.
const MAX_ORIGINAL_BYTES: u64 = 256 << 20;

/// A file that the host turns into text, for a manifest with `needs.extraction`.
///
/// Hand over every file, whatever its type. The host counts those that give no text, and they are found by name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Blob {
    /// Its name, without folders.
    pub name: String,
    /// Perhaps with parameters such as `charset`, or empty. Like the name it is a hint; the content decides.
    pub media_type: String,
    /// Its content, or only the start of that if it is not `whole`.
    pub bytes: Vec<u8>,
    /// False if the host had no use for the content, which was therefore not fetched.
    pub whole: bool,
}

impl Blob {
    /// A file whose bytes are at hand.
    pub fn new(name: impl Into<String>, media_type: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), media_type: media_type.into(), bytes: bytes.into(), whole: true }
    }

    /// The stand-in to deliver for a file that is not worth fetching, such as a video or one over the host's limit,
    /// or `None` if the host wants it. `start` is its first 512 bytes or more, or empty if they cost a request.
    /// Call it only during a sync.
    pub fn unwanted(name: &str, media_type: &str, size: Option<u64>, start: &[u8]) -> Option<Self> {
        let start = &start[..start.len().min(START_BYTES)];
        let stand_in = || Self { whole: false, ..Self::new(name, media_type, start) };
        (!host::wanted(name, media_type, size, start)).then(stand_in)
    }

    /// A remote file. `download` is called only if the host wants it.
    pub fn fetch(
        name: &str,
        media_type: &str,
        size: Option<u64>,
        download: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Self> {
        Self::unwanted(name, media_type, size, &[]).map_or_else(|| Ok(Self::new(name, media_type, download()?)), Ok)
    }

    /// A local file. Only its start is read unless the host wants the rest.
    pub fn read(path: &str) -> Result<Self> {
        let name = path.rsplit('/').next().unwrap_or(path);
        let file = files::File::open(path)?;
        let start = file.read_at(0, START_BYTES)?;
        if start.len() < START_BYTES {
            return Ok(Self::new(name, "", start));
        }
        match Self::unwanted(name, "", Some(file.stat()?.size), &start) {
            Some(stand_in) => Ok(stand_in),
            None => Ok(Self::new(name, "", file.read_all()?)),
        }
    }

    /// The fingerprint of a local file of `size` bytes, for [`Document::origin`](crate::Document::origin). `read` is all
    /// of it, or the start that a stand-in has.
    pub fn fingerprint(read: &[u8], size: u64) -> String {
        content_id([read, &size.to_le_bytes()])
    }

    /// A local file as an original, if it still has the [`fingerprint`](Self::fingerprint) of the request.
    pub fn read_original(path: &str, request: &OriginalRequest) -> Result<Self> {
        let file = files::File::open(path)?;
        if file.stat()?.size > MAX_ORIGINAL_BYTES {
            return Err(Error::new(ErrorKind::Other, path).reason("original-too-large"));
        }
        let bytes = file.read_all()?;
        let is_same = |read: &[u8]| Self::fingerprint(read, bytes.len() as u64) == request.origin.fingerprint;
        if !is_same(&bytes) && !is_same(&bytes[..bytes.len().min(START_BYTES)]) {
            return Err(request.changed());
        }
        Ok(Self::new(path.rsplit('/').next().unwrap_or(path), "", bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_host_does_not_want_is_not_downloaded() {
        let refuse = || panic!("it was downloaded");
        assert!(!Blob::fetch("clip.mp4", "video/mp4", None, refuse).unwrap().whole);
        assert!(!Blob::fetch("huge.pdf", "", Some(1 << 40), refuse).unwrap().whole);
        assert_eq!(Blob::fetch("a.pdf", "", Some(4), || Ok(b"%PDF".into())).unwrap(), Blob::new("a.pdf", "", *b"%PDF"));
    }
}
