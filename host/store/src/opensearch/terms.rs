//! Our analysis, written so that an analyser without plugins reads back the same terms at the same positions.
//!
//! Each position is one word: its terms joined by `|`, or `_` if it has none.

use serde_json::{Value, json};

use crate::analysis::{analyse_indexed, is_spelling};

pub(super) const ANALYSER: &str = "analysed";

pub(super) fn analysis() -> Value {
    json!({
        "analyzer": {ANALYSER: {"tokenizer": "whitespace", "filter": ["gaps", "stacked"]}},
        "filter": {
            "gaps": {"type": "stop", "stopwords": ["_"]},
            "stacked": {"type": "pattern_capture", "preserve_original": false, "patterns": ["([^|]+)"]},
        },
    })
}

pub(super) fn of_text(text: &str) -> String {
    let mut written = Written { text: String::with_capacity(text.len()), last: None };
    analyse_indexed(text, |term| written.push(term.position, term.text));
    written.text
}

pub(super) fn of_terms(terms: &[(usize, String)]) -> String {
    let mut written = Written::default();
    terms.iter().for_each(|(position, term)| written.push(*position, term));
    written.text
}

/// How long a text is that was written here: its terms without the spellings.
pub(super) fn count(written: &str) -> usize {
    written.split([' ', '|']).filter(|term| !matches!(*term, "" | "_") && !is_spelling(term)).count()
}

#[derive(Default)]
struct Written {
    text: String,
    last: Option<usize>,
}

impl Written {
    fn push(&mut self, position: usize, term: &str) {
        match self.last.replace(position) {
            None => {}
            Some(last) if position <= last => self.text.push('|'),
            Some(last) => self.text.extend((last + 1..position).map(|_| " _").chain([" "])),
        }
        // A ligature may fold into several words, which are still one term.
        let is_syntax = |character: char| character.is_whitespace() || character == '|';
        self.text.extend(term.chars().map(|character| if is_syntax(character) { '·' } else { character }));
    }
}

#[test]
fn positions_survive_stacks_and_gaps() {
    assert_eq!(of_text("Running C++ 집을 3층"), "run|=running c|c++ 집|집을 _ 3 층");
    assert_eq!(of_text("ﷺ").split(' ').count(), 1);
}
