//! How many tokens a text takes, without knowing the model.

/// An estimate that errs on the high side. It is additive over pieces that are cut at white space.
pub(crate) fn estimate(text: &str) -> usize {
    text.split_inclusive(char::is_whitespace).map(of_word).sum()
}

/// Counts in twelfths of a token. Each change between letters, digits and marks starts a new token.
fn of_word(word: &str) -> usize {
    let (mut tokens, mut twelfths, mut run) = (0, 0_usize, None);
    for character in word.chars() {
        let (kind, cost) = match character {
            'a'..='z' => (0, 3),
            'A'..='Z' => (0, 5),
            '0'..='9' => (1, 6),
            // One space is part of the next word's first token.
            ' ' if word.len() > 1 => continue,
            ' ' => (2, 3),
            _ if character.is_ascii() => (2, 10),
            _ => (3, [0, 0, 7, 14, 36][character.len_utf8()]),
        };
        if run.replace(kind) != Some(kind) {
            tokens += std::mem::take(&mut twelfths).div_ceil(12);
        }
        twelfths += cost;
    }
    tokens + twelfths.div_ceil(12)
}
