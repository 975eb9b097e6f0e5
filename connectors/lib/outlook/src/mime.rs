//! Writes an item as MIME. mail-builder would add the time and random boundaries, and a message's id is its hash.

use base64::{Engine, engine::general_purpose::STANDARD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{
    Mime, codepage,
    item::{Budget, Item, Properties, id},
    people::{self, Person},
    rtf,
};

const ESCAPED_IN_NAME: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
const START_TIME: u32 = id::NAMED + 0x820D;
/// When it was sent, delivered and created.
const TIMES: [u32; 3] = [0x0039, 0x0E06, 0x3007];
const MESSAGE_IDS: [(&str, u32); 3] = [("Message-ID", 0x1035), ("In-Reply-To", 0x1042), ("References", 0x1039)];
const FILE_NAMES: [u32; 3] = [0x3707, 0x3704, id::DISPLAY_NAME];
const MEDIA_TYPE: u32 = 0x370E;
const CONTENT_ID: u32 = 0x3712;

/// What a contact or an appointment shows beside its text.
const FIELDS: [(&str, &[u32]); 7] = [
    ("Name", &[id::DISPLAY_NAME, 0x3A4F]),
    ("Company", &[0x3A16, 0x3A18, 0x3A17]),
    ("Email", &[id::NAMED + 0x8083, id::NAMED + 0x8093, id::NAMED + 0x80A3]),
    ("Phone", &[0x3A08, 0x3A1B, 0x3A09, 0x3A2F, 0x3A1C, 0x3A1A, 0x3A1F, 0x3A57, 0x3A24, 0x3A25]),
    ("Address", &[id::NAMED + 0x801A, id::NAMED + 0x801B, id::NAMED + 0x801C]),
    ("Web", &[0x3A50, 0x3A51]),
    ("Location", &[id::NAMED + 0x8208]),
];

pub(crate) fn write(item: &Item, budget: Budget) -> Mime {
    let mut writer = Writer { bytes: Vec::new(), is_damaged: budget.is_damaged };
    writer.message(item, None, 0);
    Mime { bytes: writer.bytes, is_mail: is_mail(item), is_cut: budget.is_cut, is_damaged: writer.is_damaged }
}

fn class(item: &Item) -> String {
    item.properties.text(id::CLASS, None).map_or("ipm.note".into(), |class| class.to_ascii_lowercase())
}

fn is_mail(item: &Item) -> bool {
    class(item).starts_with("ipm.note")
}

struct Writer {
    bytes: Vec<u8>,
    is_damaged: bool,
}

impl Writer {
    fn message(&mut self, item: &Item, outer_charset: Option<&str>, depth: usize) {
        let charset = codepage::of_item(&item.properties);
        let charset = charset.as_deref().or(outer_charset);
        self.headers(item, charset);
        // Outlook keeps a signed message whole, as its only attachment.
        if let [(attachment, _)] = &item.attachments[..]
            && class(item).ends_with(".multipartsigned")
            && let Some(signed) = attachment.binary(id::ATTACHED_DATA).filter(|signed| !signed.is_empty())
        {
            return self.bytes.extend(signed);
        }
        // No base64 has such a line.
        let boundary = format!("=_mixed{depth}_");
        self.line(&format!("Content-Type: multipart/mixed; boundary=\"{boundary}\"\r\n\r\n--{boundary}"));
        self.body(item, charset);
        for (properties, inner) in &item.attachments {
            self.line(&format!("\r\n--{boundary}"));
            self.attachment(properties, inner.as_ref(), charset, depth);
        }
        self.line(&format!("\r\n--{boundary}--"));
    }

    fn headers(&mut self, item: &Item, charset: Option<&str>) {
        let properties = &item.properties;
        let transported = properties.text(id::TRANSPORT_HEADERS, charset).unwrap_or_default();
        for (field, people) in people::by_field(item, charset) {
            let lacks_address = people.is_empty() || people.iter().any(|person| person.address.is_none());
            let written = people.iter().map(mailbox).collect::<Vec<_>>().join(",\r\n ");
            self.field(field, &header_value(&transported, field).filter(|_| lacks_address).unwrap_or(written));
        }
        if let Some(subject) = properties.text(id::SUBJECT, charset) {
            // A PST may start it with a mark and the length of its `Re: `.
            let skipped = if subject.starts_with('\u{1}') { 2 } else { 0 };
            self.field("Subject", &encoded(&subject.chars().skip(skipped).collect::<String>()));
        }
        let start = class(item).starts_with("ipm.appointment").then_some(START_TIME);
        let time = start.into_iter().chain(TIMES).find_map(|id| time(properties, id));
        let date = time.and_then(|time| jiff::fmt::rfc2822::DateTimePrinter::new().timestamp_to_string(&time).ok());
        self.field("Date", &date.or_else(|| header_value(&transported, "Date")).unwrap_or_default());
        for (field, id) in MESSAGE_IDS {
            let ids = properties.text(id, charset).or_else(|| header_value(&transported, field)).unwrap_or_default();
            self.field(field, &words(&ids).join("\r\n "));
        }
        self.field("MIME-Version", "1.0");
    }

    fn body(&mut self, item: &Item, charset: Option<&str>) {
        let properties = &item.properties;
        let html_charset = properties.binary(id::HTML_BODY).and(properties.number(id::INTERNET_CODEPAGE));
        let html = properties.text(id::HTML_BODY, html_charset.and_then(codepage::label).as_deref().or(charset));
        let mut plain = properties.text(id::PLAIN_BODY, charset);
        if let (None, None, Some(packed @ [_, ..])) = (&plain, &html, properties.binary(id::RTF_BODY)) {
            plain = rtf::to_text(packed);
            self.is_damaged |= plain.is_none();
        }
        let fields = if is_mail(item) { String::new() } else { fields(properties, charset) };
        let plain = fields + &plain.unwrap_or_default();
        let Some(html) = html else { return self.text("plain", &plain) };
        self.line("Content-Type: multipart/alternative; boundary=\"=_body_\"\r\n");
        for (subtype, text) in [("plain", &plain), ("html", &html)].into_iter().filter(|(_, text)| !text.is_empty()) {
            self.line("--=_body_");
            self.text(subtype, text);
        }
        self.line("--=_body_--");
    }

    fn attachment(&mut self, properties: &Properties, inner: Option<&Item>, charset: Option<&str>, depth: usize) {
        let mut name = properties.first_text(&FILE_NAMES, charset);
        if inner.is_some() {
            name = name.map(|name| format!("{}.eml", name.trim_end_matches(".msg").trim_end_matches(".eml")));
        }
        let name = name.map(|name| format!("; filename*=utf-8''{}", utf8_percent_encode(&name, ESCAPED_IN_NAME)));
        self.field("Content-Disposition", &format!("attachment{}", name.unwrap_or_default()));
        if let Some(inner) = inner {
            self.line("Content-Type: message/rfc822\r\n");
            return self.message(inner, charset, depth + 1);
        }
        if let Some(id) = properties.text(CONTENT_ID, charset) {
            self.field("Content-ID", &format!("<{}>", words(&id).concat().trim_matches(['<', '>'])));
        }
        let is_usable = |it: &String| it.contains('/') && !it.starts_with("multipart/");
        let media_type = properties.text(MEDIA_TYPE, charset).map(|it| words(&it).concat().to_ascii_lowercase());
        self.field("Content-Type", media_type.filter(is_usable).as_deref().unwrap_or("application/octet-stream"));
        self.base64(properties.binary(id::ATTACHED_DATA).unwrap_or_default());
    }

    fn text(&mut self, subtype: &str, text: &str) {
        self.line(&format!("Content-Type: text/{subtype}; charset=utf-8"));
        self.base64(text.as_bytes());
    }

    fn base64(&mut self, bytes: &[u8]) {
        self.line("Content-Transfer-Encoding: base64\r\n");
        self.bytes.reserve(bytes.len().div_ceil(57) * 78);
        let mut line = String::new();
        for piece in bytes.chunks(57) {
            line.clear();
            STANDARD.encode_string(piece, &mut line);
            self.line(&line);
        }
    }

    fn field(&mut self, name: &str, value: &str) {
        if !value.is_empty() {
            self.line(&format!("{name}: {value}"));
        }
    }

    fn line(&mut self, line: &str) {
        self.bytes.extend(line.as_bytes());
        self.bytes.extend(b"\r\n");
    }
}

fn fields(properties: &Properties, charset: Option<&str>) -> String {
    let mut lines = String::new();
    for (label, ids) in FIELDS {
        let values: Vec<String> = ids.iter().filter_map(|id| properties.text(*id, charset)).collect();
        if !values.is_empty() {
            lines += &format!("{label}: {}\n", values.join(", "));
        }
    }
    if lines.is_empty() { lines } else { lines + "\n" }
}

/// Windows counts in 100 ns from 1601, and Outlook writes the year 4501 for no time.
fn time(properties: &Properties, id: u32) -> Option<jiff::Timestamp> {
    let seconds = (properties.number(id)? / 10_000_000) as i64 - 11_644_473_600;
    jiff::Timestamp::from_second(seconds).ok().filter(|_| (1..1 << 35).contains(&seconds))
}

/// A field of the headers with which a message arrived, on one line.
fn header_value(headers: &str, name: &str) -> Option<String> {
    let mut lines = headers.trim_start().lines().take_while(|line| !line.is_empty());
    let first = lines.find_map(|line| line.split_once(':').filter(|(own, _)| own.eq_ignore_ascii_case(name)))?.1;
    let value: String = [first].into_iter().chain(lines.take_while(|line| line.starts_with([' ', '\t']))).collect();
    Some(words(&value).join(" ")).filter(|value| !value.is_empty())
}

/// Without line breaks, so that no value can start a field of its own.
fn words(text: &str) -> Vec<&str> {
    text.split(|it: char| it.is_whitespace() || it.is_control()).filter(|word| !word.is_empty()).collect()
}

fn mailbox(Person { name, address }: &Person) -> String {
    let name = name.as_deref().map(|name| match encoded(name) {
        plain if plain == name => format!("\"{}\"", plain.replace('\\', "\\\\").replace('"', "\\\"")),
        encoded => encoded,
    });
    let address = address.as_ref().map(|address| format!("<{address}>"));
    name.into_iter().chain(address).collect::<Vec<_>>().join(" ")
}

/// A text as it is if a header can hold that, and else as RFC 2047's encoded words.
fn encoded(mut text: &str) -> String {
    if text.len() < 900 && !text.contains("=?") && text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text.to_owned();
    }
    let mut words = Vec::new();
    while !text.is_empty() {
        let (word, rest) = text.split_at(text.floor_char_boundary(45));
        words.push(format!("=?utf-8?B?{}?=", STANDARD.encode(word)));
        text = rest;
    }
    words.join("\r\n ")
}
