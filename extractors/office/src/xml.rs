//! Streams XML as tags and text. Names are matched without their namespace, which differs between Strict and
//! Transitional.

use std::borrow::Cow;
use std::io::{BufReader, Read};

use autorag_sdk::extractor::Failure;
use quick_xml::escape::{resolve_xml_entity, unescape};
use quick_xml::events::attributes::Attribute;
use quick_xml::events::{BytesStart, Event};

use crate::limits::{MAX_PIECE_BYTES, piece_too_long};

/// Far deeper than any document. The parser remembers each open element.
const MAX_DEPTH: usize = 4096;

#[derive(Clone, Copy)]
pub enum Node<'a> {
    Open(&'a str, Tag<'a>),
    Close(&'a str),
    Text(&'a str),
}

#[derive(Clone, Copy)]
pub struct Tag<'a>(&'a BytesStart<'a>);

impl<'a> Tag<'a> {
    /// The attribute's value, or nothing.
    pub fn get(self, name: &str) -> Cow<'a, str> {
        self.find(|attribute| attribute.key.local_name().into_inner() == name)
    }

    pub fn number(self, name: &str) -> Option<usize> {
        self.get(name).parse().ok()
    }

    /// `r:id`, which may stand beside a plain `id`.
    pub fn relationship(self) -> Cow<'a, str> {
        self.find(|attribute| attribute.key.into_inner().ends_with(":id"))
    }

    fn find(self, is_wanted: impl Fn(&Attribute) -> bool) -> Cow<'a, str> {
        let value = self.0.attributes().with_checks(false).flatten().find(is_wanted).map(|attribute| attribute.value);
        match value.unwrap_or_default() {
            value if value.contains('&') => unescape(&value).map(Cow::into_owned).map_or(value, Cow::Owned),
            value => value,
        }
    }
}

/// Visits each node outside the elements named in `skipped`, up to the end or the first fault.
pub fn walk(source: &mut dyn Read, skipped: &[&str], visit: &mut dyn FnMut(Node)) -> Result<(), Failure> {
    let mut reader = quick_xml::Reader::from_reader(BufReader::with_capacity(32 << 10, source).take(0));
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    let mut buffer = Vec::new();
    let (mut depth, mut skipped_from) = (0, None);
    loop {
        buffer.clear();
        reader.get_mut().set_limit(MAX_PIECE_BYTES);
        let event = reader.read_event_into(&mut buffer);
        if reader.get_ref().limit() == 0 {
            return Err(piece_too_long());
        }
        match event.map_err(Failure::damaged)? {
            Event::Start(_) if depth == MAX_DEPTH => return Err(Failure::too_large("its elements nest without end")),
            Event::Start(tag) => {
                depth += 1;
                let name = tag.local_name().into_inner();
                match skipped_from {
                    None if skipped.contains(&name) => skipped_from = Some(depth),
                    None => visit(Node::Open(name, Tag(&tag))),
                    Some(_) => {}
                }
            }
            Event::End(tag) => {
                if skipped_from.is_none() {
                    visit(Node::Close(tag.local_name().into_inner()));
                }
                skipped_from.take_if(|from| *from == depth);
                depth = depth.saturating_sub(1);
            }
            Event::Eof if depth > 0 => return Err(Failure::damaged("it is cut off")),
            Event::Eof => return Ok(()),
            _ if skipped_from.is_some() => {}
            Event::Text(text) => visit(Node::Text(&text.xml10_content())),
            Event::CData(text) => visit(Node::Text(&text.xml10_content())),
            // A document's own entities are never expanded.
            Event::GeneralRef(reference) => match reference.resolve_char_ref() {
                Ok(Some(character)) => visit(Node::Text(character.encode_utf8(&mut [0; 4]))),
                _ => visit(Node::Text(resolve_xml_entity(&reference).unwrap_or(" "))),
            },
            _ => {}
        }
    }
}
