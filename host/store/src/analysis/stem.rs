//! English stemming behind a cache, since a few thousand words make up most of any text.

use std::{borrow::Cow, cell::RefCell};

use frostem::Algorithm;

/// A word of up to 16 letters, padded with zeros.
type Packed = [u8; 16];

/// At 32 bytes a slot the cache is 2 MiB, of which only the pages in use cost anything.
const SLOT_BITS: u32 = 16;

pub(super) struct Stemmer {
    english: frostem::Stemmer,
    /// A word and its stem. A new word takes the place of whichever had its slot.
    slots: Vec<[Packed; 2]>,
}

pub(super) fn with_stemmer(work: impl FnOnce(&mut Stemmer)) {
    thread_local! {
        static STEMMER: RefCell<Stemmer> = RefCell::new(Stemmer {
            english: frostem::Stemmer::new(Algorithm::English),
            slots: vec![[[0; 16]; 2]; 1 << SLOT_BITS],
        });
    }
    STEMMER.with_borrow_mut(work);
}

impl Stemmer {
    /// Stems a word of lower-case ASCII letters in place, and leaves any other alone.
    pub(super) fn stem(&mut self, word: &mut String) {
        if word.len() <= 2 || !word.bytes().all(|byte| byte.is_ascii_lowercase()) {
            return;
        }
        let Some(packed) = pack(word) else { return stem_in_place(&self.english, word) };
        let bits = u128::from_le_bytes(packed);
        let hash = (bits as u64 ^ ((bits >> 64) as u64).rotate_left(29)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let [cached_word, cached_stem] = &mut self.slots[(hash >> (64 - SLOT_BITS)) as usize];
        if *cached_word != packed {
            stem_in_place(&self.english, word);
            if let Some(stem) = pack(word) {
                (*cached_word, *cached_stem) = (packed, stem);
            }
        } else if *cached_stem != packed {
            word.clear();
            word.extend(cached_stem.iter().take_while(|letter| **letter != 0).map(|letter| char::from(*letter)));
        }
    }
}

fn stem_in_place(stemmer: &frostem::Stemmer, word: &mut String) {
    if let Cow::Owned(stem) = stemmer.stem(word) {
        word.clear();
        word.push_str(&stem);
    }
}

fn pack(word: &str) -> Option<Packed> {
    let mut packed = [0; 16];
    packed.get_mut(..word.len())?.copy_from_slice(word.as_bytes());
    Some(packed)
}
