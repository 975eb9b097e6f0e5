//! What a signature wraps, as in `smime.p7m` (CMS, RFC 5652). The signature is not checked.
//!
//! Mail programs write BER with open lengths, which the crates for certificates refuse.

use autorag_sdk::extractor::Failure;

/// The identifier of PKCS #7, and of S/MIME's further types.
const PKCS_7: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x07";
const SMIME: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x09\x10\x01";

// Tags.
const OCTETS: u8 = 0x04;
const IDENTIFIER: u8 = 0x06;
const SEQUENCE: u8 = 0x30;
const CONSTRUCTED: u8 = 0x20;
const EXPLICIT: u8 = 0xa0;

pub fn is_cms(bytes: &[u8]) -> bool {
    content_type(&mut Elements(bytes)).is_some_and(|kind| kind.starts_with(PKCS_7) || kind.starts_with(SMIME))
}

pub fn content(bytes: &[u8]) -> Result<Vec<u8>, Failure> {
    let mut elements = Elements(bytes);
    let kind = content_type(&mut elements).unwrap_or_default();
    match (kind.strip_prefix(PKCS_7), kind.strip_prefix(SMIME)) {
        (Some([2]), _) => {}
        (Some([3 | 4 | 6]), _) | (_, Some([23])) => return Err(Failure::encrypted("it needs its recipient's key")),
        _ => return Err(Failure::unsupported("CMS that is neither signed nor encrypted")),
    }
    let cut_off = || Failure::damaged("it is cut off");
    // Before the content's type stand only a version and the digests' names.
    elements.find(|(tag, data)| *tag == IDENTIFIER && data.starts_with(PKCS_7)).ok_or_else(cut_off)?;
    if elements.next().ok_or_else(cut_off)?.0 != EXPLICIT {
        return Err(Failure::no_text("a signature without its content"));
    }
    let mut content = Vec::new();
    loop {
        match elements.next().ok_or_else(cut_off)? {
            (OCTETS, piece) => content.extend(piece),
            (tag, _) if tag == OCTETS | CONSTRUCTED => {}
            _ if content.is_empty() => return Err(Failure::no_text("a signature without its content")),
            _ => return Ok(content),
        }
    }
}

fn content_type<'a>(elements: &mut Elements<'a>) -> Option<&'a [u8]> {
    elements.next().filter(|(tag, _)| *tag == SEQUENCE)?;
    elements.next().filter(|(tag, _)| *tag == IDENTIFIER).map(|(_, identifier)| identifier)
}

/// Each element's tag and bytes, in the order of the file. One that holds others has no bytes, and they follow it.
struct Elements<'a>(&'a [u8]);

impl<'a> Iterator for Elements<'a> {
    type Item = (u8, &'a [u8]);

    fn next(&mut self) -> Option<Self::Item> {
        let (tag, first) = (*self.0.split_off_first()?, *self.0.split_off_first()?);
        let length = match first {
            ..0x80 => usize::from(first),
            0x80..=0x84 => {
                self.0.split_off(..usize::from(first - 0x80))?.iter().fold(0, |sum, byte| sum << 8 | usize::from(*byte))
            }
            _ => return None,
        };
        Some((tag, self.0.split_off(..if tag & CONSTRUCTED == 0 { length } else { 0 })?))
    }
}
