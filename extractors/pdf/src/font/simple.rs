//! Fonts with one byte for each glyph: Type 1, TrueType and Type 3.

use hayro_syntax::object::{Array, Dict, Name, Object, Stream};
use memchr::memmem;
use pdf_base14_metrics::{Base14Font, winansi_byte};
use pdf_encoding::{ForwardMap, MACEXPERT, MACROMAN, STANDARD, SYMBOL, WINANSI, ZDINGBAT};
use rustc_hash::FxHashMap;

use crate::streams::Streams;

/// The width of an average letter, in units of the font size.
const USUAL_ADVANCE: f32 = 0.5;

pub struct Simple {
    pub em: f32,
    base: &'static ForwardMap,
    /// The glyph names that overrule `base`.
    names: FxHashMap<u8, String>,
    first_code: usize,
    advances: Vec<f32>,
    /// Supplies the widths of a font that has none.
    standard: Base14Font,
}

impl Simple {
    pub fn new(dict: &Dict, has_unicode_map: bool, streams: &mut Streams) -> Self {
        let font_name = dict.get::<Name>(b"BaseFont").map(|name| name.as_str().to_lowercase()).unwrap_or_default();
        let encoding = dict.get::<Dict>(b"Encoding").unwrap_or_default();
        let subtype = dict.get::<Name>(b"Subtype");
        let mut names = FxHashMap::default();
        let base = match dict.get::<Name>(b"Encoding").or_else(|| encoding.get(b"BaseEncoding")).as_deref() {
            Some(b"WinAnsiEncoding") => &WINANSI,
            Some(b"MacRomanEncoding") => &MACROMAN,
            Some(b"MacExpertEncoding") => &MACEXPERT,
            _ if font_name == "symbol" => &SYMBOL,
            _ if font_name.contains("dingbats") => &ZDINGBAT,
            _ if subtype.as_deref() == Some(b"TrueType") => &WINANSI,
            _ if has_unicode_map => &STANDARD,
            _ => {
                names = built_in_names(&dict.get(b"FontDescriptor").unwrap_or_default(), streams);
                &STANDARD
            }
        };
        names.extend(differences(&encoding.get(b"Differences").unwrap_or_default()));

        let type3_unit = dict.get::<[f32; 6]>(b"FontMatrix").map(|matrix| matrix[0]);
        let widths = dict.get::<Array>(b"Widths").unwrap_or_default();
        let advances: Vec<_> = widths.iter::<f32>().map(|width| width * type3_unit.unwrap_or(0.001)).collect();
        // A Type 3 font has a scale of its own, which shows only in how wide its glyphs are.
        let used = advances.iter().filter(|advance| **advance > 0.0);
        let mean = used.clone().sum::<f32>() / used.count() as f32;
        let has_own_scale = type3_unit.is_some() && mean.is_finite() && !(0.3..=1.3).contains(&mean);
        Self {
            em: if has_own_scale { mean / USUAL_ADVANCE } else { 1.0 },
            base,
            names,
            first_code: dict.get::<u8>(b"FirstChar").unwrap_or(0).into(),
            advances,
            standard: nearest_standard_font(&font_name),
        }
    }

    pub fn text(&self, code: u8) -> Option<String> {
        match self.names.get(&code) {
            // A name such as `a65` only repeats the code.
            Some(name) if !name.ends_with(&code.to_string()) || glyph_text(name).is_some() => glyph_text(name),
            _ => self.base.get(code).map(String::from),
        }
    }

    pub fn advance(&self, code: u8, text: Option<&str>) -> f32 {
        if let Some(advance) = usize::from(code).checked_sub(self.first_code).and_then(|index| self.advances.get(index))
        {
            return *advance;
        }
        let width = |character| Some(self.standard.winansi_width(winansi_byte(character)?)? / 1000.0);
        text.map_or(USUAL_ADVANCE, |text| text.chars().map(|character| width(character).unwrap_or(USUAL_ADVANCE)).sum())
    }
}

fn differences(array: &Array) -> Vec<(u8, String)> {
    let mut code = 0;
    let mut names = Vec::new();
    for item in array.iter::<Object>() {
        match item {
            Object::Number(number) => code = number.as_i64(),
            Object::Name(name) => {
                names.extend(u8::try_from(code).map(|code| (code, name.as_str().to_owned())));
                code = code.saturating_add(1);
            }
            _ => {}
        }
    }
    names
}

/// The encoding inside an embedded Type 1 or CFF program, on which TeX's output relies.
fn built_in_names(descriptor: &Dict, streams: &mut Streams) -> FxHashMap<u8, String> {
    if let Some(stream) = descriptor.get::<Stream>(b"FontFile3") {
        let program = streams.unpack(&stream);
        let Some(font) = ttf_parser::cff::Table::parse(&program) else { return FxHashMap::default() };
        let name = |code| font.glyph_name(font.glyph_index(code).filter(|glyph| glyph.0 != 0)?);
        return (0..=u8::MAX).filter_map(|code| Some((code, name(code)?.to_owned()))).collect();
    }
    let program = descriptor.get::<Stream>(b"FontFile").map(|stream| streams.unpack(&stream)).unwrap_or_default();
    let clear_text = String::from_utf8_lossy(&program[..memmem::find(&program, b"eexec").unwrap_or(0)]);
    // Each entry reads `dup 12 /fi put`.
    let entries = clear_text.split("dup ").filter_map(|entry| {
        let (code, rest) = entry.split_once('/')?;
        Some((code.trim().parse().ok()?, rest.split_whitespace().next()?.to_owned()))
    });
    entries.collect()
}

/// What a glyph name stands for, by the rules of the Adobe Glyph List.
fn glyph_text(name: &str) -> Option<String> {
    let character = |hex: &[u8]| char::from_u32(u32::from_str_radix(str::from_utf8(hex).ok()?, 16).ok()?);
    let part_text = |part: &str| match (pdf_encoding::glyphname_to_unicode(part), part.as_bytes()) {
        (Some(text), _) => Some(text.to_owned()),
        (_, [b'u', b'n', b'i', hex @ ..]) if hex.len() % 4 == 0 => hex.chunks(4).map(character).collect(),
        (_, [b'u', hex @ ..]) if (4..=6).contains(&hex.len()) => character(hex).map(String::from),
        _ => None,
    };
    name.split('.').next()?.split('_').map(part_text).collect()
}

fn nearest_standard_font(name: &str) -> Base14Font {
    match (name.contains("times"), name.contains("bold"), name.contains("italic")) {
        _ if name.contains("courier") => Base14Font::Courier,
        (true, false, false) => Base14Font::TimesRoman,
        (true, true, false) => Base14Font::TimesBold,
        (true, false, true) => Base14Font::TimesItalic,
        (true, true, true) => Base14Font::TimesBoldItalic,
        (false, true, _) => Base14Font::HelveticaBold,
        (false, false, _) => Base14Font::Helvetica,
    }
}
