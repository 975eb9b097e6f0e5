//! The particles that Korean attaches to nouns.

/// A particle at the end of a word.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ending {
    pub syllables: usize,
    /// Whether few nouns end like this by themselves, as 사과 and 회의 do.
    pub is_certain: bool,
}

/// The longest particle that ends `word` and leaves a stem.
pub(super) fn ending(word: &str) -> Option<Ending> {
    const SYLLABLE_BYTES: usize = 3;
    (1..=3).rev().filter(|syllables| word.len() > syllables * SYLLABLE_BYTES).find_map(|syllables| {
        let is_certain = match word.get(word.len() - syllables * SYLLABLE_BYTES..)? {
            "에서는" | "에서도" | "에서의" | "으로는" | "으로도" | "으로서" | "으로써" | "에게서" | "에게는"
            | "까지는" | "부터는" | "입니다" | "에서" | "에게" | "에는" | "에도" | "으로" | "까지" | "부터"
            | "처럼" | "보다" | "한테" | "이랑" | "이다" | "을" | "를" | "은" | "는" | "에" => true,
            "이" | "가" | "의" | "와" | "과" | "도" | "만" | "로" => false,
            _ => return None,
        };
        Some(Ending { syllables, is_certain })
    })
}
