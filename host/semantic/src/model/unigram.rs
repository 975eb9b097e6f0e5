//! SentencePiece's unigram model over a flat table.
//!
//! The tokenizers crate builds a trie of the 250,000 pieces of a multilingual model, which takes longer than all the
//! rest of a search from the command line.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
};

use serde::Deserialize;
use serde_json::value::RawValue;
use xxhash_rust::xxh3::xxh3_64;

/// How much less likely than the rarest piece SentencePiece takes an unknown character to be.
const UNKNOWN_PENALTY: f64 = 10.0;

pub(super) struct Unigram {
    /// Each piece's id and log probability, by the hash of its text.
    pieces: HashMap<u64, (u32, f64)>,
    longest: usize,
    unknown: (u32, f64),
}

#[derive(Deserialize)]
struct Piece<'a>(#[serde(borrow)] Cow<'a, str>, f64);

impl Unigram {
    /// `None` for any other model, and for one that falls back to bytes.
    pub(super) fn parse(json: &str) -> Option<Self> {
        let members: Members<'_> = serde_json::from_str(json).ok()?;
        if members.get("byte_fallback").is_some_and(|flag| flag.get() == "true") {
            return None;
        }
        let unknown = members.get("unk_id")?.get().parse().ok()?;
        let vocabulary: Vec<Piece<'_>> = serde_json::from_str(members.get("vocab")?.get()).ok()?;
        let pieces =
            vocabulary.iter().enumerate().map(|(id, piece)| (xxh3_64(piece.0.as_bytes()), (id as u32, piece.1)));
        Some(Self {
            pieces: pieces.collect(),
            longest: vocabulary.iter().map(|piece| piece.0.len()).max()?,
            unknown: (unknown, vocabulary.iter().map(|piece| piece.1).fold(0.0, f64::min) - UNKNOWN_PENALTY),
        })
    }

    /// Appends the likeliest sequence of pieces that spells `word`.
    pub(super) fn split(&self, word: &str, ids: &mut Vec<u32>) {
        // For each offset: the score of the best spelling up to it, and its last piece's start and id.
        let mut best = vec![(f64::NEG_INFINITY, 0, 0); word.len() + 1];
        best[0].0 = 0.0;
        for (start, first) in word.char_indices() {
            let shortest = start + first.len_utf8();
            let ends = shortest..=(start + self.longest).clamp(shortest, word.len());
            for end in ends.filter(|end| word.is_char_boundary(*end)) {
                let piece = self.pieces.get(&xxh3_64(&word.as_bytes()[start..end]));
                if let Some((id, score)) = piece.or((end == shortest).then_some(&self.unknown))
                    && best[start].0 + score > best[end].0
                {
                    best[end] = (best[start].0 + score, start, *id);
                }
            }
        }
        let (first, mut end) = (ids.len(), word.len());
        while end > 0 {
            let (_, start, id) = best[end];
            // A run of unknown characters is one token.
            if id != self.unknown.0 || ids[first..].last() != Some(&id) {
                ids.push(id);
            }
            end = start;
        }
        ids[first..].reverse();
    }
}

/// The members of a JSON object, not yet parsed.
pub(super) type Members<'a> = BTreeMap<&'a str, &'a RawValue>;
