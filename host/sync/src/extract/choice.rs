//! Which extractors a file is offered to, and in which order. Its content counts for more than what it is called.

use autorag_model::manifest::{Accepts, START_BYTES};

use super::registry::Member;

/// What programs call a file of which they know nothing.
const VAGUE_TYPES: [&str; 6] = [
    "",
    "application/binary",
    "application/force-download",
    "application/octet-stream",
    "application/x-download",
    "binary/octet-stream",
];

/// Files that are not worth a download just to see whether their name lies, unless an extractor asks for them.
const OPAQUE_EXTENSIONS: &str = "7z aac apk avi bmp bz2 deb dll dmg exe flac gif gz heic ico img iso jar jpeg jpg m4a \
    m4v mkv mov mp3 mp4 msi ogg opus pkg png psd rar so tar tgz tif tiff wav webm webp wmv xz zip zst";

/// How well a file fits an extractor, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    SignatureAndName,
    Signature,
    Name,
    Text,
    Fallback,
}

/// What can be told of a file without parsing it.
pub(super) struct FileSignature<'a> {
    extension: String,
    media_type: String,
    /// Empty if the file has not been fetched.
    start: &'a [u8],
}

impl<'a> FileSignature<'a> {
    pub(super) fn new(name: &str, media_type: &str, bytes: &'a [u8]) -> Self {
        Self {
            extension: name.rsplit_once('.').map_or("", |(_, extension)| extension).trim().to_lowercase(),
            media_type: media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase(),
            start: &bytes[..bytes.len().min(START_BYTES)],
        }
    }

    pub(super) fn extension(&self) -> &str {
        &self.extension
    }

    /// The extractors to try. Of those that fit equally well, the earlier comes first.
    pub(super) fn rank<'m>(&self, members: &'m [Member]) -> Vec<&'m Member> {
        let mut fitting: Vec<_> =
            members.iter().filter_map(|member| Some((self.fit(&member.manifest.accepts)?, member))).collect();
        // An added extractor may read images itself.
        let has_added = fitting.iter().any(|(_, member)| member.is_added());
        fitting.retain(|(_, member)| member.is_added() || !has_added || !member.manifest.needs_ocr);
        fitting.sort_by_key(|(fit, _)| *fit);
        fitting.into_iter().map(|(_, member)| member).collect()
    }

    /// Whether only OCR could read it.
    pub(super) fn is_picture(&self, members: &[Member]) -> bool {
        self.rank(members).first().is_some_and(|Member { manifest, .. }| {
            manifest.needs_ocr
                && (self.start.is_empty() && !self.is_vague() || manifest.accepts.has_signature(self.start))
        })
    }

    pub(super) fn fit(&self, accepts: &Accepts) -> Option<Fit> {
        let is_named = accepts.extensions.contains(&self.extension) || accepts.media_types.contains(&self.media_type);
        match (accepts.has_signature(self.start), is_named) {
            (true, true) => Some(Fit::SignatureAndName),
            (true, false) => Some(Fit::Signature),
            (false, true) => Some(Fit::Name),
            _ if accepts.text && self.may_be_text() => Some(Fit::Text),
            _ if self.start.is_empty() && !accepts.starts_with_hex.is_empty() && self.is_vague() => Some(Fit::Fallback),
            _ => accepts.fallback.then_some(Fit::Fallback),
        }
    }

    fn is_vague(&self) -> bool {
        VAGUE_TYPES.contains(&self.media_type.as_str())
            && !OPAQUE_EXTENSIONS.split_whitespace().any(|opaque| opaque == self.extension)
    }

    fn may_be_text(&self) -> bool {
        let is_control = |byte: &u8| matches!(byte, 0..=6 | 0x10..=0x19 | 0x1c..=0x1f);
        // UTF-16 without a byte-order mark has the zeros of its ASCII characters all on one side.
        let zeros = |side: usize| self.start.iter().skip(side).step_by(2).filter(|byte| **byte == 0).count();
        match self.start {
            [] => self.media_type.starts_with("text/") || self.is_vague(),
            [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [0, 0, 0xFE, 0xFF, ..] => true,
            start if start.iter().filter(|byte| is_control(byte)).count() * 50 <= start.len() => true,
            start => zeros(0).max(zeros(1)) > (start.len() / 16).max(8 * zeros(0).min(zeros(1))),
        }
    }
}

#[test]
fn the_content_decides_and_without_it_the_name_is_believed() {
    let accepts = |json| serde_json::from_value::<Accepts>(json).unwrap();
    let pdf = accepts(serde_json::json!({"startsWithHex": ["255044462D"], "extensions": ["pdf"]}));
    let text = accepts(serde_json::json!({"mediaTypes": ["text/csv"], "text": true}));
    let cases: [(&str, &str, &[u8], _); 9] = [
        ("a.PDF", "", b"%PDF-\0\0", [Some(Fit::SignatureAndName), None]),
        ("a.jpg", "Text/CSV; x=y", b"%PDF-1.7", [Some(Fit::Signature), Some(Fit::Name)]),
        ("a.pdf", "", b"<html>", [Some(Fit::Name), Some(Fit::Text)]),
        ("a.png", "", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0", [None, None]),
        ("notes", "", b"h\0i\0 \0y\0o\0u\0", [None, Some(Fit::Text)]),
        ("scan", "application/octet-stream", b"", [Some(Fit::Fallback), Some(Fit::Text)]),
        ("a.x", "text/x-new", b"", [None, Some(Fit::Text)]),
        ("clip.mp4", "", b"", [None, None]),
        ("photo", "image/png", b"", [None, None]),
    ];
    for (name, media_type, start, expected) in cases {
        assert_eq!(
            [&pdf, &text].map(|accepts| FileSignature::new(name, media_type, start).fit(accepts)),
            expected,
            "{name}"
        );
    }
}
