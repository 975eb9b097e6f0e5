//! From the words of a query to the terms that rank chunks.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use autorag_model::query::Query;

use super::{
    choices::{self, Choice, single},
    clause::Row,
};
use crate::analysis::{Languages, Role, analyse, analyse_fully, is_filler, is_in_pairs, is_stop_word, quoted};

/// What finding `write-ahead` as it was typed adds to finding its parts.
pub(super) const COMPOUND_BOOST: f32 = 0.5;

struct Analysed {
    text: String,
    position: usize,
    span: Range<usize>,
    role: Role,
}

/// The choices, any of which may match, for the plain words.
pub(super) fn plain(query: &Query, has_phrase: bool) -> Vec<Choice> {
    let (mut rows, rest) = numbers(&query.words.join(" "));
    let (mut telling, mut common) = (BTreeMap::new(), BTreeSet::new());
    let is_only_codes = query.is_only_codes();
    for word in rest.split(' ').collect::<BTreeSet<_>>() {
        let terms = terms_of(word);
        let words = terms.iter().filter(|term| term.role == Role::Word);
        let is_compound = words.clone().filter(|term| term.text.is_ascii()).count() > 1;
        // The parts of `4.12.7`, `14:30` or `INV-2024-0042` say nothing by themselves.
        if is_compound && (is_only_codes || !word.contains(char::is_alphabetic)) || is_international(word) {
            rows.extend(choices::of_phrase(word, 1.0));
            continue;
        }
        if words.count() > 1 {
            let has_join = |choice: &Choice| choice.iter().any(|(row, _)| row.len() == 1);
            rows.extend(choices::of_phrase(word, COMPOUND_BOOST).filter(|choice| is_compound || has_join(choice)));
        }
        for term in terms {
            if is_common(&term, word, query) {
                common.insert(term.text);
            } else {
                telling.entry(term.text).or_insert(&word[term.span]);
            }
        }
    }
    if telling.is_empty() && rows.is_empty() && !has_phrase {
        rows.extend(common.iter().map(|term| vec![(single(term), 1.0)]));
    }
    rows.splice(..0, telling.iter().map(|(term, written)| choices::of_term(term, written)));
    rows.extend(query.words.array_windows().filter_map(|[first, second]| code(first, second)));
    rows
}

/// The terms of the plain words that are searched for, in the order and at the positions in which they were typed.
pub(super) fn sequence(query: &Query) -> Row {
    let (mut row, mut start) = (Row::new(), 0);
    for word in &query.words {
        let terms = terms_of(word);
        // A run of pairs is one syllable longer than it has pairs.
        let length = terms
            .last()
            .map_or(0, |last| last.position + if is_in_pairs(&last.text) { last.text.chars().count() } else { 1 });
        let telling = terms.into_iter().filter(|term| !is_common(term, word, query));
        row.extend(telling.map(|term| (start + term.position, term.text)));
        start += length;
    }
    row
}

/// Whether a term of this word is searched only if the query has nothing else.
fn is_common(term: &Analysed, word: &str, query: &Query) -> bool {
    term.role == Role::Grammar || is_stop_word(&term.text) || is_filler(word, &query.words)
}

/// The numbers that are typed in several groups, and the text without those whose groups say nothing by themselves.
fn numbers(text: &str) -> (Vec<Choice>, String) {
    let mut spans: Vec<Range<usize>> = Vec::new();
    analyse_fully(text, Languages::default(), |term| {
        let is_new = spans.last().is_none_or(|last| last.end <= term.span.start);
        if term.role == Role::Joined && text[term.span.clone()].contains(' ') && is_new {
            spans.push(term.span.start - usize::from(text[..term.span.start].ends_with('+'))..term.span.end);
        }
    });
    let (mut found, mut rest) = (Vec::new(), text.to_owned());
    for span in spans {
        let number = &text[span.clone()];
        let lengths: Vec<usize> = number.split([' ', '-']).map(str::len).collect();
        // `2019 2020` and `404 500 503` may well be several things.
        let is_one_thing = !number.starts_with(|first| matches!(first, '1'..='9'))
            || matches!(lengths[..], [3, 3, 4] | [1, 3, 3, 4] | [4, 4, 4, 4]);
        found.extend(choices::of_phrase(number, if is_one_thing { 1.0 } else { COMPOUND_BOOST }));
        if is_one_thing {
            rest.replace_range(span, &" ".repeat(number.len()));
        }
    }
    (found, rest)
}

fn is_international(word: &str) -> bool {
    word.strip_prefix('+').is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()))
}

/// `covid 19` and `5 kg` as one word.
fn code(first: &str, second: &str) -> Option<Choice> {
    let is_number = |word: &str| word.bytes().all(|byte| byte.is_ascii_digit());
    let is_name = |word: &str| word.bytes().all(|byte| byte.is_ascii_alphabetic()) && !is_stop_word(word);
    let is_code = is_name(first) && is_number(second) || is_number(first) && is_name(second);
    let apart = row(&format!("{first} {second}")).filter(|_| is_code)?;
    Some(vec![(apart, 0.0), (row(&[first, second].concat())?, COMPOUND_BOOST)])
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
            terms.push(Analysed {
                text: term.text.to_owned(),
                position: term.position,
                span: term.span,
                role: term.role,
            });
        }
    });
    terms
}
