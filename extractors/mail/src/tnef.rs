//! `winmail.dat`, in which Outlook wraps a message's formatted body and its attachments. [MS-OXTNEF] describes it.

use autorag_sdk::extractor::{Extraction, Failure};
use autorag_sdk::{html, text};
use encoding_rs::{Encoding, UTF_16LE};

pub const SIGNATURE: &[u8] = b"\x78\x9f\x3e\x22";

// Attributes.
const SUBJECT: u16 = 0x8004;
const BODY: u16 = 0x800c;
const FILE_DATA: u16 = 0x800f;
const FILE_NAME: u16 = 0x8010;
const NEXT_FILE: u16 = 0x9002;
const MESSAGE_PROPERTIES: u16 = 0x9003;
const FILE_PROPERTIES: u16 = 0x9005;
const CODE_PAGE: u16 = 0x9007;

// MAPI's properties.
const PLAIN_BODY: u16 = 0x1000;
const RTF_BODY: u16 = 0x1009;
const HTML_BODY: u16 = 0x1013;
const CONTENT: u16 = 0x3701;
const LONG_NAME: u16 = 0x3707;
const MEDIA_TYPE: u16 = 0x370e;

// Their types.
const OBJECT: u16 = 0x0d;
const NARROW_TEXT: u16 = 0x1e;
const WIDE_TEXT: u16 = 0x1f;
const BYTES: u16 = 0x102;
const LIST: u16 = 0x1000;

pub fn read(bytes: &[u8], extraction: &mut Extraction) {
    let (mut message, mut input) = (Message::default(), Input(bytes.get(SIGNATURE.len() + 2..).unwrap_or_default()));
    // A line end may follow the last attribute.
    while input.0.len() > 2 {
        if message.read_attribute(&mut input).is_none() {
            extraction.lose(Failure::damaged("it is cut off"));
            break;
        }
    }
    let Message { subject, body, rtf, files, .. } = message;
    if !subject.is_empty() {
        extraction.push(None, format!("## {subject}"));
    }
    match rtf.filter(|_| body.trim().is_empty()).map(decompress) {
        Some(Ok(rtf)) => extraction.attach("body.rtf", "", &*rtf),
        Some(Err(failure)) => extraction.lose(failure.at("the body")),
        None => extraction.push(None, body),
    }
    for file in files {
        match file.content {
            Some(content) => extraction.attach(file.name, &file.media_type, content),
            None => extraction.attach_unread(file.name, Failure::damaged("its content is missing")),
        }
    }
}

#[derive(Default)]
struct Message<'a> {
    encoding: Option<&'static Encoding>,
    subject: String,
    body: String,
    rtf: Option<&'a [u8]>,
    files: Vec<Attachment<'a>>,
}

#[derive(Default)]
struct Attachment<'a> {
    name: String,
    media_type: String,
    content: Option<&'a [u8]>,
}

impl<'a> Message<'a> {
    fn read_attribute(&mut self, input: &mut Input<'a>) -> Option<()> {
        let (_level, id, data, _checksum) = (input.take(1)?, input.long()? as u16, input.counted()?, input.take(2)?);
        match id {
            CODE_PAGE => self.encoding = codepage::to_encoding(Input(data).long()? as u16),
            SUBJECT => self.subject = self.text(NARROW_TEXT, data),
            BODY => self.take(PLAIN_BODY, NARROW_TEXT, data),
            NEXT_FILE => self.files.push(Attachment::default()),
            FILE_NAME => self.take(LONG_NAME, NARROW_TEXT, data),
            FILE_DATA => self.take(CONTENT, BYTES, data),
            // A property of an unknown type hides only those after it.
            MESSAGE_PROPERTIES | FILE_PROPERTIES => drop(self.read_properties(Input(data))),
            _ => {}
        }
        Some(())
    }

    fn read_properties(&mut self, mut input: Input<'a>) -> Option<()> {
        for _ in 0..input.long()? {
            let tag = input.long()?;
            let (id, kind) = ((tag >> 16) as u16, tag as u16);
            // One with a name has a class, and a number or a string.
            if id >= 0x8000 {
                input.take(16)?;
                if input.long()? == 0 {
                    input.take(4)?
                } else {
                    input.padded()?
                };
            }
            let size = match kind & !LIST {
                OBJECT | NARROW_TEXT | WIDE_TEXT | BYTES => None,
                0x01..=0x04 | 0x0a | 0x0b => Some(4),
                0x05..=0x07 | 0x14 | 0x40 => Some(8),
                0x48 => Some(16),
                _ => return None,
            };
            for _ in 0..if size.is_none() || kind & LIST != 0 { input.long()? } else { 1 } {
                let value = if let Some(size) = size { input.take(size)? } else { input.padded()? };
                self.take(id, kind, value);
            }
        }
        Some(())
    }

    fn take(&mut self, id: u16, kind: u16, value: &'a [u8]) {
        let text = if matches!(id, PLAIN_BODY | HTML_BODY | LONG_NAME | MEDIA_TYPE) {
            self.text(kind, value)
        } else {
            String::new()
        };
        match (id, self.files.last_mut()) {
            (PLAIN_BODY, _) if self.body.is_empty() => self.body = text,
            (HTML_BODY, _) => self.body = html::to_text(&text),
            (RTF_BODY, _) => self.rtf = Some(value),
            (LONG_NAME, Some(file)) if !text.is_empty() => file.name = text,
            (MEDIA_TYPE, Some(file)) => file.media_type = text,
            // An object, such as an attached message, starts with its class.
            (CONTENT, Some(file)) => file.content = value.get(if kind == OBJECT { 16 } else { 0 }..),
            _ => {}
        }
    }

    fn text(&self, kind: u16, value: &[u8]) -> String {
        text::normalize_lines(match kind {
            WIDE_TEXT => UTF_16LE.decode(value).0,
            BYTES => text::decode(value, text::declared_charset("", value).as_deref()),
            _ => text::decode(value, self.encoding.map(Encoding::name)),
        })
    }
}

fn decompress(data: &[u8]) -> Result<Vec<u8>, Failure> {
    let mut input = Input(data);
    let header = (|| Some((input.long()?, input.long()?, input.take(4)?, input.long()?)))();
    match header {
        Some((_, _, b"MELA", _)) => Ok(input.0.to_vec()),
        // The crate reserves what the header asks for. No two bytes stand for more than seventeen.
        Some((packed, size, ..)) if packed >= 12 && size / 9 <= data.len() => {
            let rtf = compressed_rtf::decompress_rtf(data.get(..packed.saturating_add(4)).unwrap_or(data))
                .map_err(Failure::damaged)?;
            Ok(rtf.chars().map(|byte| byte as u8).collect())
        }
        _ => Err(Failure::damaged("its header is wrong")),
    }
}

struct Input<'a>(&'a [u8]);

impl<'a> Input<'a> {
    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    fn long(&mut self) -> Option<usize> {
        Some(u32::from_le_bytes(self.take(4)?.try_into().ok()?) as usize)
    }

    fn counted(&mut self) -> Option<&'a [u8]> {
        let length = self.long()?;
        self.take(length)
    }

    /// Like [`counted`](Self::counted), and filled up to a multiple of four.
    fn padded(&mut self) -> Option<&'a [u8]> {
        let value = self.counted()?;
        self.take(value.len().wrapping_neg() % 4);
        Some(value)
    }
}
