//! Type 0 fonts, whose codes of one to four bytes select numbered characters (CIDs).

use hayro_cmap::{CMap, CMapName, CidFamily, WritingMode};
use hayro_syntax::object::{Array, Dict, Name, Object, Stream, String as PdfString};
use rustc_hash::FxHashMap;

use super::{big_endian, lookup, parse_cmap};
use crate::streams::Streams;

pub struct Composite {
    pub is_vertical: bool,
    /// From codes to CIDs. None if each code is two bytes and is its own CID.
    encoding: Option<CMap>,
    meanings: CidMapping,
    /// The first CID, the last and their width, in order.
    widths: Vec<(u32, u32, f32)>,
    default_width: f32,
}

/// What the CIDs mean in a font without a `ToUnicode` map.
enum CidMapping {
    Unknown,
    /// Adobe has numbered the characters of Korean, Japanese and Chinese.
    Collection(Box<CMap>),
    /// The embedded TrueType program's own character map, read backwards.
    Program(FxHashMap<u32, char>),
}

impl Composite {
    pub fn new(dict: &Dict, has_unicode_map: bool, streams: &mut Streams) -> Self {
        let descendants = dict.get::<Array>(b"DescendantFonts").unwrap_or_default();
        let font = descendants.iter::<Dict>().next().or_else(|| dict.get(b"DescendantFonts")).unwrap_or_default();
        let name = dict.get::<Name>(b"Encoding");
        let encoding = match name.as_deref() {
            Some(b"Identity-H" | b"Identity-V") => None,
            Some(name) => predefined(CMapName::from_bytes(name)),
            None => dict.get::<Stream>(b"Encoding").and_then(|stream| parse_cmap(&streams.unpack(&stream))),
        };
        let metadata = encoding.as_ref().map(CMap::metadata);
        let meanings = if has_unicode_map {
            CidMapping::Unknown
        } else if let Some(map) = collection(&font, encoding.as_ref()) {
            CidMapping::Collection(Box::new(map))
        } else {
            program_characters(&font, streams).map_or(CidMapping::Unknown, CidMapping::Program)
        };
        Self {
            is_vertical: name.is_some_and(|name| name.ends_with(b"V"))
                || metadata.is_some_and(|metadata| metadata.writing_mode == Some(WritingMode::Vertical)),
            encoding,
            meanings,
            widths: widths(&font.get(b"W").unwrap_or_default()),
            default_width: font.get(b"DW").unwrap_or(1000.0),
        }
    }

    pub fn code_length(&self, codes: &[u8]) -> usize {
        let known = self.encoding.as_ref().and_then(|encoding| {
            let is_code =
                |length: &usize| encoding.lookup_cid_code(big_endian(&codes[..*length]), *length as u8).is_some();
            (1..=codes.len().min(4)).find(is_code)
        });
        known.unwrap_or(codes.len().min(2))
    }

    pub fn text(&self, code: u32, length: usize) -> Option<String> {
        let cid = self.cid(code, length)?;
        match &self.meanings {
            CidMapping::Unknown => None,
            CidMapping::Collection(map) => lookup(map, cid),
            CidMapping::Program(characters) => characters.get(&cid).copied().map(String::from),
        }
    }

    pub fn advance(&self, code: u32, length: usize) -> f32 {
        if self.is_vertical {
            return -1.0;
        }
        let cid = self.cid(code, length).unwrap_or(0);
        let range = self.widths[..self.widths.partition_point(|(first, ..)| *first <= cid)].last();
        range.filter(|(_, last, _)| cid <= *last).map_or(self.default_width, |(.., width)| *width) / 1000.0
    }

    fn cid(&self, code: u32, length: usize) -> Option<u32> {
        self.encoding.as_ref().map_or(Some(code), |encoding| encoding.lookup_cid_code(code, length as u8))
    }
}

fn predefined(name: CMapName) -> Option<CMap> {
    parse_cmap(hayro_cmap::load_embedded(name)?)
}

fn collection(font: &Dict, encoding: Option<&CMap>) -> Option<CMap> {
    let of_encoding = || encoding?.metadata().character_collection.as_ref()?.family.ucs2_cmap();
    let of_font = || {
        let info = font.get::<Dict>(b"CIDSystemInfo")?;
        let (registry, ordering) = (info.get::<PdfString>(b"Registry")?, info.get::<PdfString>(b"Ordering")?);
        CidFamily::from_registry_ordering(registry.as_bytes(), ordering.as_bytes()).ucs2_cmap()
    };
    predefined(of_encoding().or_else(of_font)?)
}

fn program_characters(font: &Dict, streams: &mut Streams) -> Option<FxHashMap<u32, char>> {
    let program = streams.unpack(&font.get::<Dict>(b"FontDescriptor")?.get::<Stream>(b"FontFile2")?);
    let table = ttf_parser::RawFace::parse(&program, 0).ok()?.table(ttf_parser::Tag::from_bytes(b"cmap"))?;
    let map = ttf_parser::cmap::Table::parse(table)?.subtables.into_iter().find(|map| map.is_unicode())?;
    // In reverse, so that the lowest of the characters that share a glyph wins. That is the usual one.
    let glyphs = (' '..='\u{ffff}').rev().filter_map(|c| Some((u32::from(map.glyph_index(c.into())?.0), c)));
    let by_glyph: FxHashMap<_, _> = glyphs.filter(|(glyph, _)| *glyph != 0).collect();
    let Some(glyph_of_cid) = font.get::<Stream>(b"CIDToGIDMap") else { return Some(by_glyph) };
    let glyph_of_cid = streams.unpack(&glyph_of_cid);
    let cids = (0..=0xffff).zip(glyph_of_cid.chunks(2));
    Some(cids.filter_map(|(cid, glyph)| Some((cid, *by_glyph.get(&big_endian(glyph))?))).collect())
}

/// Reads `first [width…]` and `first last width` entries.
fn widths(array: &Array) -> Vec<(u32, u32, f32)> {
    let mut widths = Vec::new();
    let mut items = array.iter::<Object>();
    while let Some(first) = items.next().and_then(Object::into_u16).map(u32::from) {
        match items.next() {
            Some(Object::Array(list)) => {
                widths.extend((first..).zip(list.iter()).map(|(cid, width)| (cid, cid, width)))
            }
            Some(Object::Number(last)) => {
                widths
                    .extend(items.next().and_then(Object::into_f32).map(|width| (first, last.as_i64() as u32, width)));
            }
            _ => break,
        }
    }
    widths.sort_by_key(|(first, ..)| *first);
    widths
}
