//! The further terms of a word, by which it is found when it is typed in another way, and told from those ways.

use std::ops::Range;

use super::{MAX_TERM_BYTES, Role, Term, joins, language::Languages, script, stem::Stemmer};

/// What starts each kind of these terms. No word starts so.
pub(crate) mod mark {
    /// A word before it is stemmed.
    pub const WRITTEN: &str = "=";
    /// The term of a word that has lost an accent or the like.
    pub const FOLDED: &str = "!";
    /// A stem in another language than English, after that language's code.
    pub const STEM: &str = "~";
    /// Several words as one, or a part of one.
    pub const REGROUPED: &str = "^";
    /// An international phone number as it is dialled at home.
    pub const NATIONAL: &str = "^+";
}

/// Whether a term has a [`mark`]. Such terms are no part of a text's length, and of no phrase.
pub(crate) fn is_spelling(term: &str) -> bool {
    matches!(term.as_bytes(), [b'=' | b'!' | b'~' | b'^', ..] | [b'>', b'=' | b'!' | b'~' | b'^', ..])
}

/// The terms of one text, word by word.
pub(super) struct Speller<'a> {
    text: &'a str,
    languages: Languages,
    has_latin_stems: bool,
    span: Range<usize>,
    position: usize,
    term: String,
    /// Where the last compound, number and amount end. None starts inside another of its kind.
    ends: [usize; 3],
}

impl<'a> Speller<'a> {
    pub fn new(text: &'a str, languages: Languages) -> Self {
        let has_latin_stems = languages.has_latin();
        Self { text, languages, has_latin_stems, span: 0..0, position: 0, term: String::new(), ends: [0; 3] }
    }

    /// Moves on to a word, which is `folded` and then stemmed.
    #[inline]
    pub fn start(&mut self, word: &Term<'_>, folded: &str, emit: &mut impl FnMut(Term<'_>)) {
        (self.span, self.position) = (word.span.clone(), word.position);
        if word.text != folded {
            self.emit(&[mark::WRITTEN, folded], self.span.clone(), Role::Unstemmed, emit);
        }
    }

    /// Emits the word's other terms. Most words are plain, which means in lower-case ASCII, and have none.
    #[inline]
    pub fn finish(&mut self, folded: &str, is_plain: bool, stemmer: &mut Stemmer, emit: &mut impl FnMut(Term<'_>)) {
        if !is_plain || self.has_latin_stems {
            self.variants(folded, stemmer, emit);
        }
        let may_be_joined = match self.text.as_bytes()[self.span.end..] {
            [b'-' | b'_' | b'\'' | b'`' | 0x80.., ..] => true,
            [b'.' | b'&', next, ..] => folded.len() <= 2 && next != b' ',
            _ => false,
        };
        if may_be_joined || folded.as_bytes()[0].is_ascii_digit() || starts_iban(folded) {
            self.joined(folded, may_be_joined, stemmer, emit);
        }
    }

    fn variants(&mut self, folded: &str, stemmer: &mut Stemmer, emit: &mut impl FnMut(Term<'_>)) {
        let (span, written) = (self.span.clone(), &self.text[self.span.clone()]);
        let lower = (!written.is_ascii()).then(|| script::lower(written));
        if let Some(lower) = lower.as_deref().filter(|lower| *lower != folded && lower.len() <= MAX_TERM_BYTES) {
            self.emit(&[mark::WRITTEN, lower], span.clone(), Role::Accented, emit);
            self.emit(&[mark::FOLDED, &stemmer.stem(folded)], span.clone(), Role::Part, emit);
            if let Some(spelled_out) = script::with_umlauts_spelled_out(lower) {
                let spelled_out = script::folded(&spelled_out);
                let stem = stemmer.stem(&spelled_out);
                self.emit(&[&stem], span.clone(), Role::Respelled, emit);
                self.emit(&[mark::FOLDED, &stem], span.clone(), Role::Part, emit);
            }
        }
        // Arabic and Hebrew are mostly typed without the marks that folding drops.
        let is_pointed = folded.starts_with(|first| ('\u{590}'..='\u{6FF}').contains(&first));
        let word = lower.as_deref().filter(|_| !is_pointed).unwrap_or(folded);
        let is_word =
            || word.len() <= MAX_TERM_BYTES && word.chars().nth(2).is_some() && !word.contains(char::is_numeric);
        if (self.has_latin_stems || lower.is_some()) && is_word() {
            for (code, name) in self.languages.for_word(word) {
                self.emit(&[mark::STEM, code, stemmer.stem_in(name, word)], span.clone(), Role::Respelled, emit);
            }
        }
        for part in parts(written, false) {
            let (word, span) = (script::folded(&written[part.clone()]), span.start + part.start..span.start + part.end);
            let stem = stemmer.stem(&word);
            if word.len() > 1 {
                self.emit(&[mark::REGROUPED, &stem], span.clone(), Role::Part, emit);
            }
            if stem != word {
                self.emit(&[mark::REGROUPED, &word], span, Role::Part, emit);
            }
        }
    }

    fn joined(&mut self, folded: &str, may_be_compound: bool, stemmer: &mut Stemmer, emit: &mut impl FnMut(Term<'_>)) {
        let start = self.span.start;
        let (before, rest) = self.text.split_at(start);
        let (is_numeric, is_international) = (folded.as_bytes()[0].is_ascii_digit(), before.ends_with(['+', '＋']));
        let mut found: [joins::Joined; 3] = Default::default();
        if may_be_compound && start >= self.ends[0] {
            found[0] = joins::compound(rest);
        }
        if starts_iban(folded) {
            found[1] = joins::iban(rest);
        } else if is_numeric && start >= self.ends[1] {
            found[1] = joins::number(rest, is_international);
        }
        if is_numeric && start >= self.ends[2] {
            found[2] = joins::amount(rest, self.has_latin_stems && self.languages != Languages::ALL);
        }
        for (kind, (length, joined)) in found.iter().enumerate() {
            self.ends[kind] = self.ends[kind].max(start + length);
            let Some(joined) = joined.as_deref().filter(|it| !it.is_empty()) else { continue };
            if found[..kind].iter().all(|(_, earlier)| earlier.as_deref() != Some(joined)) {
                self.emit(&[mark::REGROUPED, &stemmer.stem(joined)], start..start + length, Role::Joined, emit);
            }
        }
        if let (length, Some(digits)) = &found[1]
            && is_numeric
            && let Some(digits) = Some(&digits[..]).filter(|_| is_international).or_else(|| digits.strip_prefix("00"))
        {
            let span = start..start + length;
            let other_form = if is_international { "00" } else { "" };
            self.emit(&[mark::REGROUPED, other_form, digits], span.clone(), Role::Joined, emit);
            for trunk in ["", "0"].into_iter().filter(|_| digits.len() > 9) {
                self.emit(&[mark::NATIONAL, trunk, joins::national(digits)], span.clone(), Role::Joined, emit);
            }
        }
    }

    fn emit(&mut self, pieces: &[&str], span: Range<usize>, role: Role, emit: &mut impl FnMut(Term<'_>)) {
        self.term.clear();
        pieces.iter().for_each(|piece| self.term.push_str(piece));
        let text = &self.term[..self.term.floor_char_boundary(MAX_TERM_BYTES)];
        emit(Term { text, position: self.position, span, role });
    }
}

fn starts_iban(folded: &str) -> bool {
    matches!(folded.as_bytes(), [b'a'..=b'z', b'a'..=b'z', b'0'..=b'9', b'0'..=b'9'])
}

/// The words in `refreshThumbnails` or `HTTPServer`, and if asked in `INV2024`. There are none in a plain word, nor in
/// one that changes its case all the time, as base64 does.
pub(crate) fn parts(word: &str, splits_digits: bool) -> Vec<Range<usize>> {
    let may_have_parts = splits_digits || word.chars().skip(1).any(char::is_uppercase);
    if !may_have_parts || word.len() > MAX_TERM_BYTES {
        return Vec::new();
    }
    let letters: Vec<(usize, char)> = word.char_indices().collect();
    let mut starts = vec![0];
    for (index, &[(_, before), (at, letter)]) in letters.array_windows().enumerate() {
        // The `s` of `URLs` starts no word.
        let goes_on = letters.get(index + 2..index + 4).is_some_and(|it| it.iter().all(|(_, it)| it.is_lowercase()));
        let starts_word = letter.is_uppercase() && (before.is_lowercase() || goes_on);
        if starts_word || splits_digits && before.is_numeric() != letter.is_numeric() {
            starts.push(at);
        }
    }
    if starts.len() == 1 || starts.len() > 3 && 3 * starts.len() > letters.len() {
        return Vec::new();
    }
    starts.push(word.len());
    starts.array_windows().map(|&[start, end]| start..end).collect()
}
