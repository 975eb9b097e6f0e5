//! A file in a message. Its bytes are decoded only on demand.

use std::borrow::Cow;

use autorag_sdk::Blob;
use unicode_normalization::UnicodeNormalization;

use crate::part::{Part, Transfer};

/// Enough of any transfer encoding for the 512 bytes by which the host tells a format.
const ENCODED_START_BYTES: usize = 2 << 10;

/// A file in a message.
pub struct Attachment<'a> {
    /// Its file name.
    pub name: Option<String>,
    /// Its media type as the sender declared it, in lower case.
    pub media_type: Option<String>,
    charset: Option<String>,
    encoded: Cow<'a, [u8]>,
    /// Whether its content is in the message's text already.
    is_in_text: bool,
    transfer: Transfer,
}

impl<'a> Attachment<'a> {
    pub(crate) fn of(part: &Part<'a>, name: Option<String>) -> Self {
        Self { is_in_text: false, ..Self::in_text(part, name) }
    }

    pub(crate) fn in_text(part: &Part<'a>, name: Option<String>) -> Self {
        let media_type = part.media_type().map(|(kind, subtype)| format!("{kind}/{subtype}"));
        let charset = part.parameter("charset").map(str::to_owned);
        Self { name, media_type, charset, encoded: part.body.into(), is_in_text: true, transfer: part.transfer() }
    }

    pub(crate) fn into_owned(self) -> Attachment<'static> {
        Attachment { encoded: self.encoded.into_owned().into(), ..self }
    }

    /// The file's content.
    pub fn bytes(&self) -> Cow<'_, [u8]> {
        self.transfer.decode(&self.encoded)
    }

    /// Whether this is the name that the host shows for it, which is in NFC and on one line.
    pub(crate) fn is_named(&self, shown: &str) -> bool {
        let plain = |name: &str| name.nfc().filter(|it| !it.is_whitespace() && !it.is_control()).collect::<String>();
        self.name.as_deref().is_some_and(|name| plain(name) == plain(shown))
    }

    /// Whether it is a signature or the like, which a reader takes for no file.
    pub(crate) fn is_wrapping(&self) -> bool {
        self.media_type.as_deref().is_some_and(|it| it.ends_with("-signature") || it == "application/pgp-encrypted")
    }

    /// The whole file, for an extractor. A saved page's unnamed pictures, styles, scripts and fonts give none.
    pub fn file(&self) -> Option<Blob> {
        let media_type = self.media_type.as_deref().unwrap_or_default();
        let is_furniture =
            ["image/", "font", "css", "javascript", "octet-stream"].iter().any(|it| media_type.contains(it));
        if self.is_in_text || self.is_wrapping() || self.name.is_none() && is_furniture {
            return None;
        }
        let charset = self.charset.as_ref().map(|charset| format!("; charset={charset}")).unwrap_or_default();
        Some(Blob::new(self.name.as_deref().unwrap_or_default(), media_type.to_owned() + &charset, self.bytes()))
    }

    /// The file to hand to the host. Signatures and unnamed inline pictures are not files to a reader, so they give
    /// none.
    pub(crate) fn blob(&self) -> Option<Blob> {
        let media_type = self.media_type.as_deref().unwrap_or_default();
        let encoded = Some(&*self.encoded).filter(|_| !self.is_in_text && !self.is_wrapping())?;
        let name = self.name.as_deref().unwrap_or_default();
        let media_type = match &self.charset {
            Some(charset) => format!("{media_type}; charset={charset}"),
            None => media_type.to_owned(),
        };
        let size = if self.transfer == Transfer::Base64 { encoded.len() / 78 * 57 } else { encoded.len() };
        let start = self.transfer.decode(&encoded[..encoded.len().min(ENCODED_START_BYTES)]);
        match Blob::unwanted(name, &media_type, Some(size as u64), &start).filter(|_| !start.is_empty()) {
            Some(stand_in) => self.name.is_some().then_some(stand_in),
            None if start.is_empty() && self.name.is_none() => None,
            None => Some(Blob::new(name, media_type, self.bytes())),
        }
    }
}
