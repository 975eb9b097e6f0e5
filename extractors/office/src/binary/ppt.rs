//! PowerPoint 97 to 2003: a tree of records. [MS-PPT] describes it.
//!
//! Each save may only append what has changed, so the slides are found through the directories of the saves, newest
//! first. A slide's placeholders have their text in the document's list of slides, and its other shapes their own.

use std::collections::{BTreeMap, HashMap, HashSet};

use autorag_sdk::extractor::{Extraction, Failure, Location};
use flate2::read::ZlibDecoder;

use super::{Compound, long, objects, slice, stream, utf16, word};
use crate::flow::{Block, Flow};

pub const DOCUMENT: &str = "PowerPoint Document";

// The types of records.
const SLIDE_PROPERTIES: u16 = 1007;
const SLIDE_REFERENCE: u16 = 1011;
const TEXT_KIND: u16 = 3999;
const WIDE_TEXT: u16 = 4000;
const NARROW_TEXT: u16 = 4008;
const STRING: u16 = 4026;
const OBJECT_REFERENCE: u16 = 4035;
const HYPERLINK_ID: u16 = 4051;
const HYPERLINK: u16 = 4055;
const SLIDE_LIST: u16 = 4080;
const ACTION: u16 = 4083;
const SAVE: u16 = 4085;
const OBJECT: u16 = 4113;
const NEWER_RECORDS: u16 = 5003;
const COMMENT: u16 = 12000;

const ENCRYPTED: u32 = 0xf3d1_c4df;
const MAX_DEPTH: usize = 32;

pub fn read(file: &mut Compound, extraction: &mut Extraction) -> Result<(), Failure> {
    let (user, stream) = (stream(file, "Current User")?, stream(file, DOCUMENT)?);
    if long(&user, 12) == ENCRYPTED {
        return Err(Failure::encrypted("the presentation needs a password"));
    }
    let missing = || Failure::damaged("the list of slides is missing");
    let last_save = Record::at(&stream, long(&user, 16)).filter(|save| save.kind == SAVE).ok_or_else(missing)?;
    let mut directory = directory(&stream, last_save);
    let document = directory.remove(&long(last_save.data, 16)).ok_or_else(missing)?;

    let mut writer = SlideWriter::default();
    let mut embedded = Vec::new();
    document.visit(0, &mut |record| {
        if record.kind == OBJECT_REFERENCE {
            embedded.extend(directory.remove(&long(record.data, 16)));
        }
        if record.kind == HYPERLINK
            && let (Some(id), Some(address)) = (record.child(HYPERLINK_ID, 0), record.child(STRING, 1))
        {
            writer.hyperlinks.insert(long(id.data, 0), utf16(address.data));
        }
    });
    let mut notes: HashMap<u32, u32> = listed(document, 2).iter().map(|page| (page.id, page.place)).collect();
    for (number, Listed { place, placeholders, .. }) in (1..).zip(listed(document, 0)) {
        placeholders.into_iter().for_each(|record| writer.write(record));
        match directory.remove(&place) {
            Some(slide) => {
                let page = slide.child(SLIDE_PROPERTIES, 0).and_then(|it| notes.remove(&long(it.data, 16)));
                for container in [Some(slide), page.and_then(|place| directory.remove(&place))].into_iter().flatten() {
                    container.visit(0, &mut |record| writer.write(record));
                }
            }
            None => extraction.lose(Failure::damaged(format_args!("slide {number} is missing"))),
        }
        writer.flow.end_section(Some(Location::Slide(number)), extraction);
    }
    for object in embedded.into_iter().filter(|record| record.kind == OBJECT) {
        match object.data.get(4..).filter(|_| object.instance == 1) {
            Some(packed) => extraction.attach(objects::UNNAMED, "", ZlibDecoder::new(packed)),
            None => extraction.attach(objects::UNNAMED, "", object.data),
        }
    }
    Ok(())
}

/// The newest version of each record that others refer to by a number.
fn directory<'a>(stream: &'a [u8], last_save: Record<'a>) -> BTreeMap<u32, Record<'a>> {
    let (mut records, mut seen) = (BTreeMap::new(), HashSet::new());
    let earlier = |save: &Record| Record::at(stream, long(save.data, 8)).filter(|earlier| earlier.kind == SAVE);
    for save in std::iter::successors(Some(last_save), earlier).take_while(|save| seen.insert(long(save.data, 12))) {
        let entries = Record::at(stream, long(save.data, 12)).map_or(&[][..], |list| list.data);
        let mut numbers = entries.as_chunks().0.iter().copied().map(u32::from_le_bytes);
        while let Some(entry) = numbers.next() {
            for (id, offset) in (entry & 0xf_ffff..).zip(numbers.by_ref().take((entry >> 20) as usize)) {
                if let Some(record) = Record::at(stream, offset) {
                    records.entry(id).or_insert(record);
                }
            }
        }
    }
    records
}

/// A slide or a page of notes, as the document lists it.
struct Listed<'a> {
    id: u32,
    /// Its number in the directory.
    place: u32,
    placeholders: Vec<Record<'a>>,
}

fn listed(document: Record<'_>, list: u16) -> Vec<Listed<'_>> {
    let mut all: Vec<Listed> = Vec::new();
    for record in document.child(SLIDE_LIST, list).into_iter().flat_map(Record::children) {
        if record.kind == SLIDE_REFERENCE {
            all.push(Listed { id: long(record.data, 12), place: long(record.data, 0), placeholders: Vec::new() });
        } else if let Some(slide) = all.last_mut() {
            slide.placeholders.push(record);
            slide.placeholders.extend(record.children());
        }
    }
    all
}

#[derive(Default)]
struct SlideWriter {
    flow: Flow,
    hyperlinks: HashMap<u32, String>,
    is_title: bool,
}

impl SlideWriter {
    fn write(&mut self, record: Record) {
        match record.kind {
            TEXT_KIND => self.is_title = matches!(long(record.data, 0), 0 | 6),
            WIDE_TEXT => self.write_text(&utf16(record.data)),
            NARROW_TEXT => self.write_text(&encoding_rs::mem::decode_latin1(record.data)),
            ACTION => self.hyperlinks.get(&long(record.data, 4)).into_iter().for_each(|link| self.flow.link(link)),
            COMMENT => {
                record.child(STRING, 1).into_iter().for_each(|it| self.flow.put(Block::Paragraph, &utf16(it.data)))
            }
            _ => {}
        }
    }

    fn write_text(&mut self, text: &str) {
        // A star stands for the slide's number or date.
        for paragraph in text.split('\r').filter(|paragraph| *paragraph != "*") {
            self.flow.open(Block::Paragraph);
            self.flow.set_heading(self.is_title.into());
            self.flow.write(&paragraph.replace('\u{b}', "\n"));
            self.flow.close();
        }
    }
}

#[derive(Clone, Copy)]
struct Record<'a> {
    kind: u16,
    /// It tells apart records of one type.
    instance: u16,
    is_container: bool,
    data: &'a [u8],
}

impl<'a> Record<'a> {
    fn at(stream: &'a [u8], offset: u32) -> Option<Self> {
        let rest = stream.get(offset as usize..)?;
        let (flags, kind, data) = (word(rest, 0), word(rest, 2), slice(rest, 8, long(rest, 4))?);
        Some(Self { kind, instance: flags >> 4, is_container: flags & 0xf == 0xf || kind == NEWER_RECORDS, data })
    }

    fn children(self) -> impl Iterator<Item = Self> {
        let mut rest = if self.is_container { self.data } else { &[] };
        std::iter::from_fn(move || Self::at(rest, 0).inspect(|child| rest = &rest[8 + child.data.len()..]))
    }

    fn child(self, kind: u16, instance: u16) -> Option<Self> {
        self.children().find(|child| child.kind == kind && child.instance == instance)
    }

    /// Visits all that it holds, in order.
    fn visit(self, depth: usize, visitor: &mut dyn FnMut(Self)) {
        for child in self.children().take_while(|_| depth < MAX_DEPTH) {
            visitor(child);
            child.visit(depth + 1, visitor);
        }
    }
}
