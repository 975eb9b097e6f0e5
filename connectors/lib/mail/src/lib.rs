//! Raw RFC 5322 bytes to a [`Document`], for every connector that reads mail.
//!
//! A message's id depends on its content alone, never on the mailbox or format it was found in.
//!
//! ```
//! let mail = autorag_mail::Mail::new(b"From: mira@example.org\r\nSubject: Keys\r\n\r\nUnder the mat.\r\n");
//! let document = mail.parse().unwrap().into_document(mail.id());
//! assert_eq!(document.title, "Keys");
//! assert_eq!(document.text, "From: mira@example.org\n\nUnder the mat.");
//! ```
//!
//! mail-parser reads addresses and media types. The walk over the MIME tree is our own, because mail-parser's
//! decodes every attachment and leaves a part undecoded after one bad byte. A test lists the messages that it misreads.

mod attachment;
mod body;
mod charset;
mod content;
mod fields;
pub mod headers;
mod identity;
mod marks;
mod part;
mod quotations;
#[cfg(test)]
mod tests;
mod transfer;
mod words;

use std::borrow::Cow;

#[cfg(doc)]
use autorag_sdk::Document;
use autorag_sdk::{Blob, Error, ErrorKind, Result};

pub use self::{
    attachment::Attachment,
    charset::decode_folder_name,
    content::Content,
    marks::{Junk, Marks},
};
use crate::{headers::Headers, identity::Quotes};

/// One message, not yet parsed. Its id and marks cost far less than its content.
pub struct Mail<'a> {
    bytes: Cow<'a, [u8]>,
}

impl<'a> Mail<'a> {
    /// Takes a message with any line endings, as it is or with an mbox's `From ` line and `>From ` quoting.
    pub fn new(raw: &'a [u8]) -> Self {
        let bytes = match identity::tidy(raw) {
            Cow::Borrowed(raw) => identity::without_mbox_traces(raw),
            Cow::Owned(raw) => identity::without_mbox_traces(&raw).into_owned().into(),
        };
        Self { bytes }
    }

    /// 24 hex digits that ignore line endings, `>From ` quoting and the headers in which mail programs keep status.
    pub fn id(&self) -> String {
        let bytes = identity::unquote(&self.bytes, Quotes::All);
        let (headers, body) = Headers::split(&bytes);
        identity::id(&headers, body)
    }

    /// Its `Message-ID`, without the angle brackets.
    pub fn message_id(&self) -> Option<String> {
        fields::message_id(&Headers::split(&self.bytes).0)
    }

    /// What a mail program has noted in the headers.
    pub fn marks(&self) -> Marks {
        Marks::read(&Headers::split(&self.bytes).0)
    }

    /// Decodes the headers and the text. `None` if there is neither a header nor any text.
    pub fn parse(&self) -> Option<Content<'_>> {
        Content::read(&self.bytes)
    }

    /// The message as an `.eml` file, or its attachment of this name.
    ///
    /// The file lacks the headers in which mail programs keep status, since they name labels that a caller may not see.
    pub fn original(&self, attachment: Option<&str>) -> Result<Blob> {
        let content = self.parse();
        let Some(name) = attachment else {
            let subject = content.as_ref().and_then(Content::subject).unwrap_or("message");
            let name = format!("{}.eml", &subject[..subject.floor_char_boundary(100)]);
            return Ok(Blob::new(name, "message/rfc822", identity::without_status(&self.bytes)));
        };
        let mut attachments = content.iter().flat_map(Content::attachments);
        let found = attachments.find(|it| it.is_named(name)).ok_or_else(|| Error::new(ErrorKind::NotFound, name))?;
        Ok(Blob::new(name, found.media_type.as_deref().unwrap_or_default(), found.bytes()))
    }
}
