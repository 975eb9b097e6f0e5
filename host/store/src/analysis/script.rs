//! Which characters make words, and how they are folded.

use std::ops::RangeInclusive;

use unicode_normalization::char::{decompose_compatible, is_combining_mark};

/// How a character takes part in terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Script {
    /// A letter or digit of a script that puts spaces between words.
    Spaced,
    Hangul,
    /// Chinese, Japanese, Thai, Lao, Khmer or Burmese.
    Unspaced,
    /// A term by itself.
    Emoji,
    /// A word by itself, such as `㎏` or `½`.
    Sign,
    /// Invisible, and no end of a word.
    Joiner,
    Separator,
}

impl Script {
    pub(super) fn of(character: char) -> Self {
        match character {
            '가'..='힣' | '\u{1100}'..='\u{11FF}' | '\u{3131}'..='\u{318E}' => Self::Hangul,
            '\0'..='\x7F' if character.is_ascii_alphanumeric() => Self::Spaced,
            '\0'..='\x7F' | '・' => Self::Separator,
            _ if digit(character).is_some() => Self::Spaced,
            '\u{3041}'..='\u{30FF}'
            | '々'
            | '\u{0E01}'..='\u{0EFF}'
            | '\u{1000}'..='\u{109F}'
            | '\u{1780}'..='\u{17D3}' => Self::Unspaced,
            _ if is_ideograph(character) || is_compatibility_form(character) => Self::Unspaced,
            '\u{AD}'
            | '\u{200C}'
            | '\u{200D}'
            | '\u{2060}'
            | '\u{FEFF}'
            | '\u{FE00}'..='\u{FE0F}'
            | '\u{E0100}'..='\u{E01EF}' => Self::Joiner,
            '¼'..='¾' | '⅐'..='⅞' | '①'..='⒛' | '℃' | '℉' | '№' | '℡' | '\u{3371}'..='\u{33DF}' => {
                Self::Sign
            }
            '\u{1F300}'..='\u{1FAFF}' | '\u{2600}'..='\u{27BF}' => Self::Emoji,
            _ if character.is_alphanumeric() || is_combining_mark(character) => Self::Spaced,
            _ => Self::Separator,
        }
    }
}

pub(super) fn is_ideograph(character: char) -> bool {
    matches!(character, '\u{3400}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{323AF}')
}

/// Half-width kana, the radicals that PDFs have for ideographs, and the likes of `㈱` and `㌔`.
pub(super) fn is_compatibility_form(character: char) -> bool {
    matches!(character, '\u{FF66}'..='\u{FF9F}' | '\u{2F00}'..='\u{2FD5}' | '㈠'..='㉇' | '㊀'..='㊰' | '㋐'..='㍗' | '㍻'..='㍿')
}

pub(super) fn is_raised_digit(character: char) -> bool {
    matches!(character, '¹' | '²' | '³' | '⁰' | '⁴'..='⁹')
}

/// The ASCII digit that a digit of any script stands for.
pub(super) fn digit(character: char) -> Option<char> {
    let code = u32::from(character);
    let value = match code {
        0x30..=0x39 | 0x660..=0x669 | 0x6F0..=0x6F9 | 0xE50..=0xE59 | 0xED0..=0xED9 | 0xF20..=0xF29 => code & 0xF,
        0x1040..=0x1049 | 0x17E0..=0x17E9 | 0xFF10..=0xFF19 => code & 0xF,
        // The scripts of India lie 128 apart.
        0x966..=0xDEF => (code & 0x7F).checked_sub(0x66)?,
        _ => return None,
    };
    char::from_digit(value, 10)
}

/// Appends a letter in lower case, without its accents or compatibility form, and as the commonest of its variants.
pub(super) fn push_folded(term: &mut String, character: char) {
    decompose_compatible(character, |part| {
        for lower in part.to_lowercase() {
            match lower {
                // Accents, the optional vowel points of Hebrew, and India's nukta.
                '\u{300}'..='\u{36F}' | '\u{1AB0}'..='\u{1AFF}' | '\u{1DC0}'..='\u{1DFF}' | '\u{591}'..='\u{5C7}' => {}
                '\u{93C}' | '\u{9BC}' | '\u{A3C}' => {}
                // Arabic's vowel marks, its hamza above or below a letter, and the tatweel that stretches a word.
                '\u{610}'..='\u{61A}' | '\u{64B}'..='\u{65F}' | '\u{670}' | '\u{6D6}'..='\u{6ED}' | '\u{640}' => {}
                // Apostrophes that count as letters.
                'ʹ'..='ʿ' => {}
                'ß' => term.push_str("ss"),
                'æ' => term.push_str("ae"),
                'œ' => term.push_str("oe"),
                'þ' => term.push_str("th"),
                'ø' => term.push('o'),
                'ł' => term.push('l'),
                'đ' | 'ð' => term.push('d'),
                'ħ' => term.push('h'),
                'ı' => term.push('i'),
                'ς' => term.push('σ'),
                'ґ' => term.push('г'),
                '\u{901}' => term.push('\u{902}'),
                // Alef wasla; alef maksura and the Persian yeh; the Persian kaf; teh marbuta and Urdu's kinds of heh.
                '\u{671}' => term.push('\u{627}'),
                '\u{649}' | '\u{6CC}' => term.push('\u{64A}'),
                '\u{6A9}' => term.push('\u{643}'),
                '\u{629}' | '\u{6BE}' | '\u{6C1}' | '\u{6C3}' | '\u{6D5}' => term.push('\u{647}'),
                // A few compatibility forms bring punctuation, with which a term could pass for another kind.
                _ if lower.is_ascii_punctuation() => {}
                _ => term.push(digit(lower).unwrap_or(lower)),
            }
        }
    });
}

pub(super) fn folded(word: &str) -> String {
    let mut term = String::with_capacity(word.len());
    word.chars().filter(|it| Script::of(*it) != Script::Joiner).for_each(|it| push_folded(&mut term, it));
    term
}

/// A word in lower case, with its accents.
pub(super) fn lower(word: &str) -> String {
    let letters = word.chars().filter(|it| Script::of(*it) != Script::Joiner).flat_map(char::to_lowercase);
    // Turkish `İ` leaves its dot behind, and a capital sigma does not know that it is final.
    letters.filter(|it| *it != '\u{307}').map(|it| if it == 'ς' { 'σ' } else { it }).collect()
}

/// A text as it is typed without German and Nordic letters, if it has any.
pub(super) fn with_umlauts_spelled_out(text: &str) -> Option<String> {
    let mut spelled = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter {
            'ä' | 'Ä' => spelled.push_str("ae"),
            'ö' | 'Ö' | 'ø' | 'Ø' => spelled.push_str("oe"),
            'ü' | 'Ü' => spelled.push_str("ue"),
            'å' | 'Å' => spelled.push_str("aa"),
            letter => spelled.push(letter),
        }
    }
    (spelled != text).then_some(spelled)
}

/// The other ways to write a text: with its umlauts spelled out, in hiragana, and in katakana.
pub(crate) fn respellings(text: &str) -> Vec<String> {
    if text.is_ascii() {
        return Vec::new();
    }
    let shifted = |from: RangeInclusive<char>, by: i32| {
        let shift = |kana: char| char::from_u32(u32::from(kana).checked_add_signed(by)?);
        text.chars().map(|it| shift(it).filter(|_| from.contains(&it)).unwrap_or(it)).collect::<String>()
    };
    let kana = [shifted('ァ'..='ヶ', -0x60), shifted('ぁ'..='ゖ', 0x60)].into_iter().filter(|other| other != text);
    with_umlauts_spelled_out(text).into_iter().chain(kana).collect()
}
