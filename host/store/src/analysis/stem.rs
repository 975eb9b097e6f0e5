//! Stemming behind caches, since a few thousand words make up most of any text.

use std::{borrow::Cow, cell::RefCell};

use foldhash::HashMap;
use frostem::Algorithm;

use super::script;

/// A slot holds a word of so many letters, how many of them its stem keeps, and the letter that its stem adds, if any.
const MAX_CACHED_LETTERS: usize = 14;
const WORD_BITS: u128 = (1 << (8 * MAX_CACHED_LETTERS)) - 1;

/// The cache is 1 MiB, of which only the pages in use cost anything.
const SLOT_BITS: u32 = 16;
/// How many words are cached for each other language.
const MAX_FOREIGN_WORDS: usize = 1 << 14;

pub(super) struct Stemmer {
    english: frostem::Stemmer,
    /// A new word takes the place of whichever had its slot.
    slots: Vec<u128>,
    spelled: String,
    /// By stemmer and word.
    foreign: HashMap<&'static str, HashMap<String, String>>,
}

pub(super) fn with_stemmer(work: impl FnOnce(&mut Stemmer)) {
    thread_local! {
        static STEMMER: RefCell<Stemmer> = RefCell::new(Stemmer {
            english: frostem::Stemmer::new(Algorithm::English),
            slots: vec![0; 1 << SLOT_BITS],
            spelled: String::new(),
            foreign: HashMap::default(),
        });
    }
    STEMMER.with_borrow_mut(work);
}

impl Stemmer {
    /// The folded stem of a word in lower case, by the Snowball stemmer of this name.
    pub(super) fn stem_in(&mut self, language: &'static str, word: &str) -> &str {
        let stems = self.foreign.entry(language).or_default();
        if !stems.contains_key(word) {
            if stems.len() == MAX_FOREIGN_WORDS {
                stems.clear();
            }
            let stem = frostem::Stemmer::try_from_name(language).map(|stemmer| script::folded(&stemmer.stem(word)));
            let stem = stem.ok().filter(|stem| !stem.is_empty()).unwrap_or_else(|| script::folded(word));
            stems.insert(word.to_owned(), stem);
        }
        &stems[word]
    }

    /// The stem of a word of lower-case ASCII letters. Any other is its own.
    pub(super) fn stem<'a>(&'a mut self, word: &'a str) -> Cow<'a, str> {
        if !may_have_suffix(word.as_bytes()) || !word.bytes().all(|byte| byte.is_ascii_lowercase()) {
            return Cow::Borrowed(word);
        }
        let Some(packed) = pack(word) else { return self.english.stem(word) };
        let hash = (packed as u64 ^ ((packed >> 64) as u64).rotate_left(29)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let slot = &mut self.slots[(hash >> (64 - SLOT_BITS)) as usize];
        if *slot & WORD_BITS != packed {
            let stem = self.english.stem(word);
            let kept = word.bytes().zip(stem.bytes()).take_while(|(left, right)| left == right).count();
            let added = match stem.as_bytes()[kept..] {
                [] => 0,
                [letter] => letter,
                _ => return stem,
            };
            *slot = packed | (kept as u128) << 112 | u128::from(added) << 120;
        }
        match ((*slot >> 112) as u8, (*slot >> 120) as u8) {
            (kept, 0) => Cow::Borrowed(&word[..kept.into()]),
            (kept, added) => {
                word[..kept.into()].clone_into(&mut self.spelled);
                self.spelled.push(added.into());
                Cow::Borrowed(&self.spelled)
            }
        }
    }
}

/// Whether a word ends as one of the stemmer's suffixes does. About half of all words do not.
fn may_have_suffix(word: &[u8]) -> bool {
    matches!(
        word,
        [_, _, .., b's' | b'y' | b'e']
            | [_, .., b'e', b'd' | b'r']
            | [_, .., b'n', b'g' | b't']
            | [_, .., b'a' | b'u' | b'l', b'l']
            | [_, .., b'c' | b'l' | b't' | b'g', b'i']
            | [_, .., b'o', b'r' | b'n']
            | [_, .., b's', b'm' | b't']
            | [_, .., b'i', b'c']
    )
}

fn pack(word: &str) -> Option<u128> {
    (word.len() <= MAX_CACHED_LETTERS).then(|| word.bytes().fold(0, |packed, letter| packed << 8 | u128::from(letter)))
}

#[test]
fn the_short_cuts_change_no_stem() {
    let english = frostem::Stemmer::new(Algorithm::English);
    let letters = || (b'a'..=b'z').map(char::from);
    let starts = ["", "d", "sk", "hop", "generat", "relation", "communica", "biolo", "sensibil", "internationaliza"];
    let middles = ["", "i", "an", "iz", "ation", "tion", "ent", "ogi", "lessl"];
    with_stemmer(|stemmer| {
        for (start, middle) in starts.iter().flat_map(|start| middles.map(|middle| (start, middle))) {
            for (last_but_one, last) in letters().flat_map(|first| letters().map(move |second| (first, second))) {
                let word = format!("{start}{middle}{last_but_one}{last}");
                for _ in ["computed", "cached"] {
                    assert_eq!(stemmer.stem(&word), english.stem(&word), "{word}");
                }
            }
        }
    });
}
