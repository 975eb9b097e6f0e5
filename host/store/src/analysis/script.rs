//! Which characters make words, and how they are folded.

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
            '\u{3041}'..='\u{30FF}'
            | '々'
            | '\u{0E01}'..='\u{0EFF}'
            | '\u{1000}'..='\u{109F}'
            | '\u{1780}'..='\u{17D3}' => Self::Unspaced,
            _ if is_ideograph(character) || is_half_width(character) => Self::Unspaced,
            '\u{AD}' | '\u{200C}' | '\u{200D}' | '\u{2060}' | '\u{FEFF}' | '\u{FE00}'..='\u{FE0F}' => Self::Joiner,
            '\u{1F300}'..='\u{1FAFF}' | '\u{2600}'..='\u{27BF}' => Self::Emoji,
            _ if character.is_alphanumeric() || is_combining_mark(character) => Self::Spaced,
            _ => Self::Separator,
        }
    }
}

pub(super) fn is_ideograph(character: char) -> bool {
    matches!(character, '\u{3400}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{323AF}')
}

pub(super) fn is_half_width(character: char) -> bool {
    matches!(character, '\u{FF66}'..='\u{FF9F}')
}

/// Appends a letter in lower case, without its accents or compatibility form.
pub(super) fn push_folded(term: &mut String, character: char) {
    decompose_compatible(character, |part| {
        for lower in part.to_lowercase() {
            match lower {
                // Accents, and the optional vowel points of Hebrew and Arabic.
                '\u{300}'..='\u{36F}' | '\u{591}'..='\u{5C7}' | '\u{64B}'..='\u{652}' => {}
                'ß' => term.push_str("ss"),
                'æ' => term.push_str("ae"),
                'œ' => term.push_str("oe"),
                'ø' => term.push('o'),
                'ł' => term.push('l'),
                'đ' => term.push('d'),
                'ı' => term.push('i'),
                'ς' => term.push('σ'),
                _ => term.push(lower),
            }
        }
    });
}
