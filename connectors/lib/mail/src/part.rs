//! One node of the MIME tree.

use std::borrow::Cow;

use mail_parser::ContentType;
use memchr::{memchr, memmem};

use crate::{fields, headers::Headers, transfer, words};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Transfer {
    Identity,
    Base64,
    QuotedPrintable,
}

impl Transfer {
    pub fn decode(self, bytes: &[u8]) -> Cow<'_, [u8]> {
        match self {
            Self::Identity => bytes.into(),
            Self::Base64 => transfer::base64(bytes).into(),
            Self::QuotedPrintable => transfer::quoted_printable(bytes).into(),
        }
    }
}

pub(crate) struct Part<'a> {
    pub headers: Headers<'a>,
    pub body: &'a [u8],
    content_type: Option<ContentType<'a>>,
}

impl<'a> Part<'a> {
    pub fn new(raw: &'a [u8], body_charset: Option<&str>) -> Self {
        let (headers, body) = Headers::split(raw);
        let content_type = headers.get("content-type").and_then(|value| fields::with_parameters(value, body_charset));
        Self { headers, body, content_type }
    }

    /// Type and subtype in lower case, unless they are missing or unreadable.
    pub fn media_type(&self) -> Option<(&str, &str)> {
        let content_type = self.content_type.as_ref()?;
        Some((content_type.ctype(), content_type.subtype()?.split_whitespace().next()?))
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.content_type.as_ref()?.attribute(name)
    }

    pub fn transfer(&self) -> Transfer {
        let name = self.headers.token("content-transfer-encoding").unwrap_or_default().trim_start_matches('"');
        let starts_with = |prefix: &str| name.get(..prefix.len()).is_some_and(|it| it.eq_ignore_ascii_case(prefix));
        match () {
            () if starts_with("base64") => Transfer::Base64,
            () if starts_with("quoted") => Transfer::QuotedPrintable,
            () => Transfer::Identity,
        }
    }

    /// The file name, and whether the part asks to be shown as an attachment.
    pub fn disposition(&self, body_charset: Option<&str>) -> (Option<String>, bool) {
        let value = self.headers.get("content-disposition");
        let disposition = value.and_then(|value| fields::with_parameters(value, body_charset));
        let name = disposition.as_ref().and_then(|it| it.attribute("filename")).or(self.parameter("name"));
        let name = name.map(|name| words::decode(name.as_bytes(), None)).filter(|name| !name.is_empty());
        (name, disposition.is_some_and(|disposition| disposition.is_attachment()))
    }

    /// The parts of a multipart, of which the last may be cut off. None if the boundary never occurs.
    pub fn children(&self) -> Vec<&'a [u8]> {
        let body = self.body;
        let Some(boundary) = self.parameter("boundary").map(|it| format!("--{}", it.trim_end())) else {
            return Vec::new();
        };
        let mut children = Vec::new();
        let mut start = None;
        for at in memmem::find_iter(body, &boundary).filter(|&at| at == 0 || body[at - 1] == b'\n') {
            let after = at + boundary.len();
            let line_end = memchr(b'\n', &body[after..]).map_or(body.len(), |end| after + end + 1);
            let tail = body[after..line_end].trim_ascii();
            // Otherwise this is a longer boundary that starts like ours.
            if tail.is_empty() || tail == b"--" {
                children.extend(start.and_then(|start| body.get(start..at)).map(without_line_break));
                start = tail.is_empty().then_some(line_end);
            }
        }
        children.extend(start.map(|start| &body[start..]));
        children
    }
}

fn without_line_break(bytes: &[u8]) -> &[u8] {
    bytes.strip_suffix(b"\r\n").or(bytes.strip_suffix(b"\n")).unwrap_or(bytes)
}
