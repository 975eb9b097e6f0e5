//! From the words of a query to the terms that rank chunks.

use std::collections::BTreeSet;

use autorag_model::query::Query;

use super::clause::Row;
use crate::analysis::{Role, analyse, is_stop_word, quoted};

/// What finding `write-ahead` as it was typed adds to finding its parts.
const COMPOUND_BOOST: f32 = 0.5;

struct Analysed {
    text: String,
    position: usize,
    role: Role,
}

/// The rows, any of which may match, for the plain words. Each has its boost.
pub(super) fn plain(query: &Query, has_phrase: bool) -> Vec<(Row, f32)> {
    let (mut rows, mut telling, mut common) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    let is_only_codes = query.is_only_codes();
    for word in query.words.iter().collect::<BTreeSet<_>>() {
        let terms = terms_of(word);
        let is_compound = terms.iter().filter(|term| term.role == Role::Word && term.text.is_ascii()).count() > 1;
        // The parts of `4.12.7`, `14:30` or `INV-2024-0042` say nothing by themselves.
        if is_compound && (is_only_codes || !word.contains(char::is_alphabetic)) {
            rows.extend(row(word).map(|row| (row, 1.0)));
            continue;
        }
        rows.extend(row(word).filter(|_| is_compound).map(|row| (row, COMPOUND_BOOST)));
        for term in terms {
            let is_common = term.role == Role::Grammar || is_stop_word(&term.text);
            if is_common { &mut common } else { &mut telling }.insert(term.text);
        }
    }
    let has_nothing_else = telling.is_empty() && rows.is_empty() && !has_phrase;
    rows.extend(if has_nothing_else { common } else { telling }.into_iter().map(|term| (vec![(0, term)], 1.0)));
    rows
}

/// The terms of a phrase, unless it has none.
pub(super) fn row(text: &str) -> Option<Row> {
    let terms = terms_of(text).into_iter().filter(|term| term.role != Role::Variant);
    Some(terms.map(|term| (term.position, term.text)).collect::<Row>()).filter(|row| !row.is_empty())
}

/// The same row in a quotation.
pub(super) fn quoted_row(row: &Row) -> Row {
    row.iter().map(|(position, term)| (*position, quoted(term))).collect()
}

/// Cuts a text before its last run of letters and digits.
pub(super) fn split_last(text: &str) -> (&str, &str) {
    text.split_at(text.trim_end_matches(char::is_alphanumeric).len())
}

fn terms_of(text: &str) -> Vec<Analysed> {
    let mut terms = Vec::new();
    analyse(text, |term| {
        if term.role != Role::Part {
            terms.push(Analysed { text: term.text.to_owned(), position: term.position, role: term.role });
        }
    });
    terms
}
