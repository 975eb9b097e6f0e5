//! What a font's codes mean and how wide they are. The font program is unpacked only if nothing else says.

mod composite;
mod simple;

use std::ops::{Index, IndexMut};

use hayro_cmap::{BfString, CMap};
use hayro_syntax::object::{Dict, Name, Stream};
use rustc_hash::FxHashMap;

use crate::streams::Streams;
use composite::Composite;
use simple::Simple;

/// The fonts of one file, each loaded once.
#[derive(Default)]
pub struct Fonts {
    fonts: Vec<Font>,
    /// Fonts are keyed by their dictionary's address, since not every font is an object with an id.
    by_address: FxHashMap<*const u8, usize>,
}

impl Fonts {
    /// The index of the font that `dict` describes.
    pub fn load(&mut self, dict: &Dict, streams: &mut Streams) -> usize {
        *self.by_address.entry(dict.data().as_ptr()).or_insert_with(|| {
            self.fonts.push(Font::new(dict, streams));
            self.fonts.len() - 1
        })
    }
}

impl Index<usize> for Fonts {
    type Output = Font;

    fn index(&self, index: usize) -> &Font {
        &self.fonts[index]
    }
}

impl IndexMut<usize> for Fonts {
    fn index_mut(&mut self, index: usize) -> &mut Font {
        &mut self.fonts[index]
    }
}

pub struct Font {
    kind: Kind,
    to_unicode: Option<CMap>,
    /// The map gives a cluster's text to one glyph and `<>` to the others, which hayro reports as not mapped.
    has_silent_glyphs: bool,
    glyphs: FxHashMap<u32, Glyph>,
}

enum Kind {
    Simple(Simple),
    Composite(Box<Composite>),
}

pub struct Glyph {
    /// None if the font does not say.
    pub text: Option<String>,
    /// In units of the font size. Negative in vertical writing.
    pub advance: f32,
}

impl Font {
    fn new(dict: &Dict, streams: &mut Streams) -> Self {
        let map = dict.get::<Stream>(b"ToUnicode").map(|stream| streams.unpack(&stream));
        let to_unicode = map.as_deref().and_then(parse_cmap);
        let has_silent_glyphs = map.is_some_and(|map| memchr::memmem::find(&map, b"<>").is_some());
        let kind = match dict.get::<Name>(b"Subtype").as_deref() {
            Some(b"Type0") => Kind::Composite(Box::new(Composite::new(dict, to_unicode.is_some(), streams))),
            _ => Kind::Simple(Simple::new(dict, to_unicode.is_some(), streams)),
        };
        Self { kind, to_unicode, has_silent_glyphs, glyphs: FxHashMap::default() }
    }

    pub fn is_vertical(&self) -> bool {
        matches!(&self.kind, Kind::Composite(font) if font.is_vertical)
    }

    /// How high its letters are, in units of the font size.
    pub fn em(&self) -> f32 {
        match &self.kind {
            Kind::Simple(font) => font.em,
            Kind::Composite(_) => 1.0,
        }
    }

    /// The first glyph of `codes`, which must not be empty, and how many bytes it takes.
    pub fn next_glyph(&mut self, codes: &[u8]) -> (&Glyph, usize) {
        let length = match &self.kind {
            Kind::Simple(_) => 1,
            Kind::Composite(font) => font.code_length(codes),
        };
        let code = big_endian(&codes[..length]);
        let glyph = self.glyphs.entry(code).or_insert_with(|| {
            let declared = self.to_unicode.as_ref().and_then(|map| lookup(map, code)).and_then(clean);
            match &self.kind {
                Kind::Simple(font) => {
                    let text = declared.or_else(|| font.text(codes[0]).and_then(clean));
                    Glyph { advance: font.advance(codes[0], text.as_deref()), text }
                }
                Kind::Composite(font) => {
                    let text = declared.or_else(|| font.text(code, length).and_then(clean));
                    Glyph {
                        advance: font.advance(code, length),
                        text: text.or(self.has_silent_glyphs.then(String::new)),
                    }
                }
            }
        });
        (glyph, length)
    }
}

fn big_endian(bytes: &[u8]) -> u32 {
    bytes.iter().fold(0, |code, byte| code << 8 | u32::from(*byte))
}

fn parse_cmap(data: &[u8]) -> Option<CMap> {
    CMap::parse(data, hayro_cmap::load_embedded)
}

fn lookup(map: &CMap, code: u32) -> Option<String> {
    match map.lookup_bf_string(code) {
        Some(BfString::Char(character)) => Some(character.into()),
        Some(BfString::String(text)) => Some(text),
        // Some writers give the characters as CIDs.
        None => map.lookup_cid_code(code, 2).and_then(char::from_u32).map(String::from),
    }
}

/// The text as people type it. None if nothing of it is a character.
fn clean(text: String) -> Option<String> {
    let mut clean = String::new();
    for character in text.chars() {
        match character {
            'ﬀ'..='ﬆ' => {
                clean.push_str(["ff", "fi", "fl", "ffi", "ffl", "st", "st"][character as usize - 'ﬀ' as usize])
            }
            '\u{ad}' => clean.push('-'),
            '\u{fffd}' | '\u{ffff}' => {}
            _ if character.is_whitespace() => clean.push(' '),
            _ if character.is_control() => {}
            _ => clean.push(character),
        }
    }
    Some(clean).filter(|clean| !clean.is_empty())
}
