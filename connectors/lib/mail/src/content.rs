//! The walk over a message's MIME tree, and the document that comes of it.

use std::borrow::Cow;

use autorag_sdk::{self as sdk, Document, PartKind, Timestamp, text};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{Attachment, body, fields, identity, part::Part, quotations, words};

/// Deeper parts are read as plain text, which keeps their words and spares the stack.
const MAX_DEPTH: usize = 48;
const ESCAPED_IN_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'@').remove(b'.').remove(b'-').remove(b'_');

/// What a message says.
pub struct Content<'a> {
    envelope: Envelope,
    date: Option<Timestamp>,
    message_id: Option<String>,
    references: Vec<String>,
    text: String,
    first_nested: Option<String>,
    attachments: Vec<Attachment<'a>>,
}

impl<'a> Content<'a> {
    pub(crate) fn read(raw: &'a [u8]) -> Option<Self> {
        let root = Part::new(raw, None);
        if root.headers.fields().is_empty() && (root.body.is_empty() || text::is_binary(root.body, None)) {
            return None;
        }
        let mut walk = Walk::default();
        walk.part(&root, 0, Role::Root);
        Some(Self {
            envelope: Envelope::read(&root, walk.charset.as_deref()),
            date: fields::date(&root.headers),
            message_id: fields::message_id(&root.headers),
            references: fields::references(&root.headers),
            text: walk.text,
            first_nested: walk.first_nested,
            attachments: walk.attachments,
        })
    }

    /// Its subject, decoded.
    pub fn subject(&self) -> Option<&str> {
        self.envelope.subject.as_deref()
    }

    /// The attachments, with those of nested messages.
    pub fn attachments(&self) -> &[Attachment<'a>] {
        &self.attachments
    }

    /// Like [`into_document`](Self::into_document), and carrying the attachments for the host to extract.
    /// Call it only during a sync, with `needs.extraction`.
    pub fn into_document_with_files(self, id: impl Into<String>) -> Document {
        let files: Vec<_> = self.attachments.iter().filter_map(Attachment::blob).collect();
        files.into_iter().fold(self.into_document(id), Document::attachment)
    }

    /// A document without a placement or version. Its text is a block of headers, a blank line and the body.
    pub fn into_document(self, id: impl Into<String>) -> Document {
        let files = self.attachments.iter().filter(|attachment| !attachment.is_wrapping());
        let file_names = files.filter_map(|attachment| attachment.name.clone()).collect();
        let names: Vec<String> = self.attachments.into_iter().filter_map(|attachment| attachment.name).collect();
        let mut text = self.envelope.block(("Attachments", &names));
        let header = 0..text.len();
        body::append_paragraph(&mut text, &self.text);

        let Envelope { subject, from, to, cc, bcc } = self.envelope;
        let prefix =
            subject.as_deref().and_then(|it| it.split_once(':')).map(|(prefix, _)| prefix.to_ascii_lowercase());
        let prefix = prefix.as_deref().and_then(|prefix| prefix.rsplit([']', ' ']).next());
        let is_forward = matches!(prefix, Some("fw" | "fwd" | "wg" | "tr" | "rv" | "전달" | "转发"));
        let is_reply = !is_forward
            && (!self.references.is_empty() || matches!(prefix, Some("re" | "aw" | "sv" | "회신" | "回复")));
        // The history below a reply ends where an attached message starts.
        let nested = self.first_nested.filter(|headers| !headers.is_empty());
        let own_end =
            nested.and_then(|headers| text[header.end..].find(&headers)).map_or(text.len(), |at| header.end + at);
        let mut parts = quotations::parts(&text[..own_end], header.end, is_reply);
        parts.extend(quotations::parts(&text, own_end, false));
        parts.splice(..0, (!header.is_empty()).then_some((PartKind::Header, header)));

        let url = self.message_id.as_ref().map(|id| format!("mid:{}", utf8_percent_encode(id, ESCAPED_IN_URL)));
        let mut document = Document::new(id, subject.as_deref().unwrap_or("(no subject)"), text)
            .created(self.date)
            .metadata("subject", subject)
            .metadata("from", (!from.is_empty()).then(|| from.join(", ")))
            .metadata("messageId", self.message_id.clone())
            .metadata("attachments", (!names.is_empty()).then_some(names));
        (document.url, document.authors) = (url, from);
        let details = &mut document.details;
        (details.reference, details.answers) = (self.message_id, self.references);
        (details.parts, details.attachment_names) = (parts, file_names);
        for (role, shown) in [(sdk::Role::To, to), (sdk::Role::Cc, cc), (sdk::Role::Bcc, bcc)] {
            for (name, address) in shown.iter().map(|shown| fields::name_and_address(shown)) {
                document = document.person(role, name, address);
            }
        }
        document
    }
}

struct Envelope {
    subject: Option<String>,
    from: Vec<String>,
    to: Vec<String>,
    cc: Vec<String>,
    bcc: Vec<String>,
}

impl Envelope {
    fn read(message: &Part, charset: Option<&str>) -> Self {
        let [from, to, cc, bcc] =
            ["from", "to", "cc", "bcc"].map(|it| fields::addresses(&message.headers, it, charset));
        let subject =
            message.headers.all("subject").map(|value| words::decode(value, charset)).find(|it| !it.is_empty());
        Self { subject, from, to, cc, bcc }
    }

    fn block(&self, last: (&str, &[String])) -> String {
        let mut block = String::with_capacity(128);
        let people = [("From", &self.from[..]), ("To", &self.to), ("Cc", &self.cc), ("Bcc", &self.bcc)];
        for (name, values) in people.into_iter().chain([last]).filter(|(_, values)| !values.is_empty()) {
            block.extend([if block.is_empty() { "" } else { "\n" }, name, ": ", &values.join(", ")]);
        }
        block
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// The top of a message.
    Root,
    Child,
    /// One alternative form of the body, even if it has a file name.
    Alternative,
    /// A part of a digest, which is a message unless it says otherwise.
    DigestEntry,
}

#[derive(Default)]
struct Walk<'a> {
    text: String,
    attachments: Vec<Attachment<'a>>,
    /// The first charset that the text declared: the best guess for fields with bare 8-bit bytes.
    charset: Option<String>,
    /// The headers of the first message within this one, as the text has them.
    first_nested: Option<String>,
}

impl<'a> Walk<'a> {
    fn part(&mut self, part: &Part<'a>, depth: usize, role: Role) {
        if self.charset.is_none() {
            self.charset = part.parameter("charset").map(str::to_owned);
        }
        let (name, is_attached) = part.disposition(self.charset.as_deref());
        // A named text is a file also when it is inline. Kept apart from the body, it is screened for credentials.
        let is_page_or_report = matches!(part.media_type(), Some(("text", "html") | ("message", _)));
        let may_be_body = role == Role::Alternative || is_page_or_report;
        let is_shown = name.is_none() || may_be_body && (role == Role::Root || !is_attached);
        let named_as_mail = name.as_ref().is_some_and(|name| name.to_ascii_lowercase().ends_with(".eml"));
        match part.media_type() {
            _ if depth >= MAX_DEPTH => body::append_text(&mut self.text, part),
            Some(("multipart", subtype)) => self.multipart(part, subtype, depth),
            Some(("message", "rfc822" | "global" | "news")) => self.nested(part, name, depth),
            Some(("application", "octet-stream")) if named_as_mail => self.nested(part, name, depth),
            None if role == Role::DigestEntry => self.nested(part, name, depth),
            Some(("text", "calendar" | "vcard" | "x-vcard" | "directory" | "rtf" | "css")) if role != Role::Root => {
                self.attach(part, name)
            }
            Some(("text" | "message", _)) if is_shown => self.show(part, name),
            None if is_shown && !text::is_binary(&part.transfer().decode(part.body), None) => self.show(part, name),
            _ => self.attach(part, name),
        }
    }

    fn multipart(&mut self, part: &Part<'a>, subtype: &str, depth: usize) {
        let children = part.children();
        if children.is_empty() {
            return body::append_text(&mut self.text, part);
        }
        let role = match subtype {
            "digest" => Role::DigestEntry,
            "alternative" => Role::Alternative,
            _ => Role::Child,
        };
        let before = std::mem::take(&mut self.text);
        for child in children {
            let child = Part::new(child, self.charset.as_deref());
            let earlier_alternative = (subtype == "alternative").then(|| std::mem::take(&mut self.text));
            self.part(&child, depth + 1, role);
            if let Some(earlier) = earlier_alternative {
                self.text = body::merge_alternatives(earlier, std::mem::take(&mut self.text));
            }
        }
        if !before.is_empty() {
            let own = std::mem::replace(&mut self.text, before);
            body::append_paragraph(&mut self.text, &own);
        }
    }

    fn nested(&mut self, part: &Part<'a>, name: Option<String>, depth: usize) {
        self.name_only(part, name);
        match part.transfer().decode(part.body) {
            Cow::Borrowed(raw) => {
                let attachments = self.forwarded(raw, depth);
                self.attachments.extend(attachments);
            }
            Cow::Owned(raw) => {
                let attachments = self.forwarded(&raw, depth);
                self.attachments.extend(attachments.into_iter().map(|attachment| attachment.into_owned()));
            }
        }
    }

    /// Appends a nested message's headers and text, and returns its attachments.
    fn forwarded<'b>(&mut self, raw: &'b [u8], depth: usize) -> Vec<Attachment<'b>> {
        let message = Part::new(identity::without_from_line(raw.trim_ascii_start()), None);
        let mut inner = Walk::default();
        inner.part(&message, depth + 1, Role::Root);
        let envelope = Envelope::read(&message, inner.charset.as_deref());
        let headers = envelope.block(("Subject", envelope.subject.as_slice()));
        body::append_paragraph(&mut self.text, &headers);
        self.first_nested.get_or_insert(headers);
        body::append_paragraph(&mut self.text, &inner.text);
        inner.attachments
    }

    fn show(&mut self, part: &Part<'a>, name: Option<String>) {
        self.name_only(part, name);
        body::append_text(&mut self.text, part);
    }

    /// Lists the name of a part whose content is in the text already.
    fn name_only(&mut self, part: &Part<'a>, name: Option<String>) {
        if name.is_some() {
            self.attachments.push(Attachment::in_text(part, name));
        }
    }

    fn attach(&mut self, part: &Part<'a>, name: Option<String>) {
        self.attachments.push(Attachment::of(part, name));
    }
}

#[test]
fn a_message_attached_to_a_reply_is_no_part_of_its_history() {
    let raw = "Subject: RE: Dispute\nContent-Type: multipart/mixed; boundary=b\n\n--b\n\nSee attached.\n\n\
               From: Jun\nSent: Monday\n\nWhat did they say?\n--b\nContent-Type: message/rfc822\n\n\
               From: shop@example.org\nSubject: Refund\n\nWe refuse.\n--b--\n";
    let document = Content::read(raw.as_bytes()).unwrap().into_document("1");
    let quoted: String = document.details.parts.iter().map(|(_, bytes)| &document.text[bytes.clone()]).collect();
    assert!(quoted.contains("What did they say?") && !quoted.contains("refuse") && document.text.contains("refuse"));
}
