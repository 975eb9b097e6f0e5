//! From text to terms: the same for documents, queries and highlighting. Any change here changes the store format.
//!
//! - Words are runs of letters and digits, without case and accents, and stemmed as English.
//! - Korean is cut into overlapping pairs of syllables, which match across particles and inside compounds.
//! - Chinese, Japanese and other scripts without spaces give such pairs too, and each ideograph alone.
//! - An index also has each word's [`spellings`]: its written form, its stem in the text's [`language`], its parts, and
//!   what it [`joins`] with.

mod joins;
mod korean;
mod language;
mod script;
mod spellings;
mod stem;
mod stop_words;

use std::{borrow::Cow, ops::Range};

use unicode_normalization::char::{compose, decompose_compatible};

pub use self::stop_words::is_stop_word;
pub(crate) use self::{
    language::Languages,
    script::respellings,
    spellings::{is_spelling, mark, parts},
    stop_words::is_filler,
};
use self::{script::Script, spellings::Speller};

/// A longer word is known by its beginning.
const MAX_TERM_BYTES: usize = 64;

/// A noncharacter, which Unicode keeps for a program's own use.
pub(crate) const QUOTED_TEXT: &str = "\u{FDD0}";
/// Another, which stands before and after the [`Languages`] that a text is known to have.
const KNOWN_LANGUAGES: char = '\u{FDD1}';
pub(crate) const QUOTED_TERM: &str = ">";

/// What a term is for. An index holds all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It is searched, alone and in phrases.
    Word,
    /// It is grammar, which a query searches only in a phrase or when it has nothing else.
    Grammar,
    /// It is another reading of the word at its position, which a query searches too, but not in a phrase.
    Variant,
    /// It lets a shorter query find this text. A query never searches it.
    Part,
    /// It is the word before it is stemmed. This role and those below are only among an index's spellings.
    Unstemmed,
    /// It is the word before its letters are folded.
    Accented,
    /// It is what another spelling or inflection of the word has too.
    Respelled,
    /// It is several words as one.
    Joined,
}

/// One term of a text.
#[derive(Debug)]
pub struct Term<'a> {
    /// What is indexed.
    pub text: &'a str,
    /// Where it stands, counted in terms.
    pub position: usize,
    /// The bytes of the text that it stands for.
    pub span: Range<usize>,
    /// What it is for.
    pub role: Role,
}

/// Calls `emit` with each term of `text`, which is in NFC.
pub fn analyse(text: &str, emit: impl FnMut(Term<'_>)) {
    stem::with_stemmer(|stemmer| Scanner::new(text, Some(stemmer), emit).scan());
}

/// The same with the [`spellings`] of each word.
pub(crate) fn analyse_fully(text: &str, languages: Languages, emit: impl FnMut(Term<'_>)) {
    let speller = Some(Speller::new(text, languages));
    stem::with_stemmer(|stemmer| Scanner { speller, ..Scanner::new(text, Some(stemmer), emit) }.scan());
}

/// The same without stemming, for names and for the start of a word.
pub(crate) fn analyse_as_written(text: &str, emit: impl FnMut(Term<'_>)) {
    Scanner::new(text, None, emit).scan();
}

/// A title as it is indexed with a text, from which it takes the language that it may be too short to show.
pub(crate) fn title_of<'a>(title: &'a str, text: &str) -> Cow<'a, str> {
    match Languages::of(text) {
        languages if languages.has_latin() => {
            format!("{KNOWN_LANGUAGES}{:x}{KNOWN_LANGUAGES}{title}", languages.0).into()
        }
        _ => title.into(),
    }
}

/// Like [`analyse_fully`], for a text that is being indexed. If that starts with [`QUOTED_TEXT`], its terms are [`quoted`].
pub(crate) fn analyse_indexed(text: &str, mut emit: impl FnMut(Term<'_>)) {
    let known = text.strip_prefix(KNOWN_LANGUAGES).and_then(|rest| rest.split_once(KNOWN_LANGUAGES));
    let known = known.and_then(|(languages, rest)| Some((u64::from_str_radix(languages, 16).ok()?, rest)));
    let (known, text) = known.unwrap_or((0, text));
    let languages = Languages(Languages::of(text).0 | known & Languages::ALL.0);
    if !text.starts_with(QUOTED_TEXT) {
        return analyse_fully(text, languages, emit);
    }
    let mut marked = String::new();
    analyse_fully(text, languages, |term| {
        marked.clear();
        marked.extend([QUOTED_TERM, term.text]);
        emit(Term { text: &marked, ..term });
    });
}

/// A word as it is indexed where it stands in a quotation or a signature, so that it can count for less.
pub(crate) fn quoted(term: &str) -> String {
    [QUOTED_TERM, term].concat()
}

/// Whether a term is of a script that is indexed in pairs of characters.
pub(crate) fn is_in_pairs(term: &str) -> bool {
    term.starts_with(|first| matches!(Script::of(first), Script::Hangul | Script::Unspaced))
}

struct Scanner<'a, F> {
    text: &'a str,
    at: usize,
    position: usize,
    term: String,
    /// The characters of a run of Hangul or unspaced script, each with its offset.
    run: Vec<(usize, char)>,
    stemmer: Option<&'a mut stem::Stemmer>,
    speller: Option<Speller<'a>>,
    emit: F,
}

impl<'a, F: FnMut(Term<'_>)> Scanner<'a, F> {
    fn new(text: &'a str, stemmer: Option<&'a mut stem::Stemmer>, emit: F) -> Self {
        Self { text, at: 0, position: 0, term: String::new(), run: Vec::new(), stemmer, speller: None, emit }
    }

    fn scan(&mut self) {
        while let Some(&byte) = self.text.as_bytes().get(self.at) {
            if byte.is_ascii_alphanumeric() {
                self.word();
            } else if byte.is_ascii() {
                self.at += 1;
            } else if let Some(character) = self.peek() {
                match Script::of(character) {
                    Script::Spaced | Script::Sign => self.word(),
                    script @ (Script::Hangul | Script::Unspaced) => self.pairs(script),
                    Script::Emoji => self.emoji(character),
                    Script::Joiner | Script::Separator => self.at += character.len_utf8(),
                }
            }
        }
    }

    fn peek(&self) -> Option<char> {
        self.text[self.at..].chars().next()
    }

    fn emit_term(&mut self, offset: usize, span: Range<usize>, role: Role) {
        (self.emit)(Term { text: &self.term, position: self.position + offset, span, role });
    }

    fn word(&mut self) {
        let start = self.at;
        let rest = &self.text.as_bytes()[start..];
        let length = rest.iter().position(|byte| !matches!(byte, b'a'..=b'z' | b'0'..=b'9')).unwrap_or(rest.len());
        self.at += length;
        // Most words are written as they are indexed, and need no copy.
        let is_plain = length <= MAX_TERM_BYTES
            && rest.get(length).is_none_or(|next| next.is_ascii() && !next.is_ascii_uppercase());
        let word = if is_plain {
            &self.text[start..self.at]
        } else {
            self.text[start..self.at].clone_into(&mut self.term);
            self.rest_of_word(start);
            &self.term[..self.term.floor_char_boundary(MAX_TERM_BYTES)]
        };
        if !word.is_empty() {
            let stem = self.stemmer.as_mut().map_or(word.into(), |stemmer| stemmer.stem(word));
            let term = || Term { text: &stem, position: self.position, span: start..self.at, role: Role::Word };
            (self.emit)(term());
            let letter = stem.chars().next().filter(|_| stem.len() == 1);
            if let Some(speller) = &mut self.speller {
                speller.start(&term(), word, &mut self.emit);
            }
            if let Some((speller, stemmer)) = self.speller.as_mut().zip(self.stemmer.as_mut()) {
                speller.finish(word, is_plain, stemmer, &mut self.emit);
            }
            self.suffix(start, letter);
            self.position += 1;
        }
    }

    fn rest_of_word(&mut self, start: usize) {
        while let Some(character) = self.peek() {
            match Script::of(character) {
                Script::Spaced if character.is_ascii() => self.term.push(character.to_ascii_lowercase()),
                Script::Spaced if script::is_raised_digit(character) && self.ends_before_raised_digit(start) => return,
                Script::Sign if self.at == start => {
                    script::push_folded(&mut self.term, character);
                    return self.at += character.len_utf8();
                }
                Script::Spaced => script::push_folded(&mut self.term, character),
                Script::Joiner => {}
                _ => return,
            }
            self.at += character.len_utf8();
        }
    }

    /// The digit of `m²` is part of the word. A footnote's mark or a number's power is not.
    fn ends_before_raised_digit(&self, start: usize) -> bool {
        let last = self.text[start..self.at].chars().next_back().filter(|last| !script::is_raised_digit(*last));
        last.is_some_and(|last| last.is_numeric() || self.term.chars().nth(2).is_some())
    }

    /// Drops a possessive, and tells `C++` and `C#` from `C`.
    fn suffix(&mut self, start: usize, only_letter: Option<char>) {
        let rest = &self.text.as_bytes()[self.at..];
        let ends_word = |length: usize| !rest.get(length).is_some_and(u8::is_ascii_alphanumeric);
        let mark = match rest {
            [b'\'', b's' | b'S', ..] if ends_word(2) => return self.at += 2,
            [0xE2, 0x80, 0x99, b's' | b'S', ..] if ends_word(4) => return self.at += 4,
            [b'+', b'+', ..] if only_letter.is_some() => "++",
            [b'#', ..] if only_letter.is_some() && ends_word(1) => "#",
            _ => return,
        };
        self.term.clear();
        self.term.extend(only_letter.into_iter().chain(mark.chars()));
        self.emit_term(0, start..self.at + mark.len(), Role::Variant);
    }

    fn emoji(&mut self, character: char) {
        let start = self.at;
        self.at += character.len_utf8();
        self.term.clear();
        self.term.push(character);
        self.emit_term(0, start..self.at, Role::Word);
        self.position += 1;
    }

    fn pairs(&mut self, script: Script) {
        let start = self.at;
        self.read_run(script);
        let length = self.run.len();
        let ending = if script == Script::Hangul { korean::ending(&self.text[start..self.at]) } else { None };
        let stem_length = length - ending.map_or(0, |ending| ending.syllables);
        for index in 0..length {
            if length == 1 {
                self.emit_characters(0..1, Role::Word);
            } else if let Some(ending) = ending.filter(|_| index == 0 && stem_length == 1) {
                // No pair holds a noun of one syllable without its particle.
                self.emit_characters(0..1, if ending.is_certain { Role::Variant } else { Role::Part });
            } else if script::is_ideograph(self.run[index].1) {
                self.emit_characters(index..index + 1, Role::Part);
            }
            if index + 1 < length {
                self.emit_characters(index..index + 2, if index < stem_length { Role::Word } else { Role::Grammar });
            }
        }
        self.position += length;
    }

    fn read_run(&mut self, script: Script) {
        self.run.clear();
        while let Some(character) = self.peek() {
            let own = Script::of(character);
            if own == Script::Joiner && script == Script::Unspaced {
                // It may choose an ideograph's glyph.
            } else if own != script {
                break;
            } else if script::is_compatibility_form(character) {
                decompose_compatible(character, |wide| {
                    // A half-width voicing mark is a character of its own.
                    match self.run.last_mut().and_then(|(_, last)| Some((compose(*last, wide)?, last))) {
                        Some((voiced, last)) => *last = voiced,
                        None if wide.is_ascii() => {}
                        None => self.run.push((self.at, wide)),
                    }
                });
            } else {
                self.run.push((self.at, character));
            }
            self.at += character.len_utf8();
        }
    }

    fn emit_characters(&mut self, indices: Range<usize>, role: Role) {
        self.term.clear();
        self.term.extend(self.run[indices.clone()].iter().map(|(_, character)| character));
        // One compatibility form may stand for several characters.
        let last = self.run[indices.end - 1].0;
        let end = self.run[indices.end..].iter().map(|(offset, _)| *offset).find(|it| *it > last).unwrap_or(self.at);
        self.emit_term(indices.start, self.run[indices.start].0..end, role);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(text: &str) -> String {
        let mut terms = Vec::new();
        analyse(text, |term| {
            let mark = ["", "~", "+", "?"][term.role as usize];
            terms.push(format!("{mark}{}@{}", term.text, term.position));
        });
        terms.join(" ")
    }

    #[test]
    fn each_script_is_cut_its_own_way() {
        for (text, expected) in [
            ("Running CAFÉS, Straße", "run@0 cafe@1 strass@2"),
            ("Mira's ﬁle co\u{AD}operate", "mira@0 file@1 cooper@2"),
            ("OPS-4821 max_bytes ＡＢ１", "op@0 4821@1 max@2 byte@3 ab1@4"),
            ("C++ and c#, 🦉", "c@0 +c++@0 and@1 c@2 +c#@2 🦉@3"),
            ("ΟΔΌΣ οδός Ёлка", "οδοσ@0 οδοσ@1 елка@2"),
            ("회의실에서 3층", "회의@0 의실@1 실에@2 ~에서@3 3@5 층@6"),
            ("집을 사과", "+집@0 집을@0 ?사@2 사과@2"),
            ("仓库のPC", "?仓@0 仓库@0 ?库@1 库の@1 pc@3"),
            ("ｶﾞﾗｽ", "ガラ@0 ラス@1"),
        ] {
            assert_eq!(terms(text), expected, "{text}");
        }
    }

    proptest::proptest! {
        #[test]
        fn any_text_gives_short_terms_in_order(text in "(\\PC|[a가仓ﾞ'’s+#\u{301}]|[-0-9 .,(ü²½A]{9}|[α-ωа-яا-يक-ौ]{5}|[a-z]{70}){0,40}") {
            let mut position = 0;
            analyse_fully(&text, Languages::ALL, |term| {
                assert!((1..=MAX_TERM_BYTES).contains(&term.text.len()) && term.position >= position);
                assert!(text.get(term.span).is_some());
                position = term.position;
            });
        }
    }
}
