//! The ways in which a text may have what was typed.

use std::collections::BTreeSet;

use super::{clause::Row, words};
use crate::analysis::{self, Languages, Role, analyse, analyse_fully, mark};

/// What another spelling, grouping or inflection counts for.
const OTHER_FORM: f32 = 0.7;
/// What a word counts for with the ending that was typed, and with the accents too.
const SAME_ENDING: f32 = 1.1;
const SAME_ACCENTS: f32 = 1.25;
/// What is taken off for an ending or an accent that was not typed.
const UNTYPED_ENDING: f32 = -0.1;
const UNTYPED_ACCENT: f32 = -0.25;

/// Rows with their boosts, of which the first is as typed. A chunk scores by the best that it has, less the worst of those
/// with a negative boost.
pub(crate) type Choice = Vec<(Row, f32)>;

/// The rows of a choice that make a match.
pub(super) fn matching(choice: &Choice) -> impl Iterator<Item = &Row> {
    choice.iter().filter(|(_, boost)| *boost > 0.0).map(|(row, _)| row)
}

/// For one term of a query, which stands for `written`.
pub(super) fn of_term(term: &str, written: &str) -> Choice {
    let mut choice = vec![(single(term), 1.0)];
    let (mut has_ending, mut has_accents, mut is_word) = (false, false, false);
    analyse_fully(written, Languages::ALL, |found| {
        let boost = match found.role {
            Role::Word => return is_word |= found.text == term && found.span.len() == written.len(),
            Role::Unstemmed => SAME_ENDING,
            Role::Accented => SAME_ACCENTS,
            Role::Respelled => OTHER_FORM,
            _ => return,
        };
        has_ending |= found.role == Role::Unstemmed;
        has_accents |= found.role == Role::Accented;
        choice.push((single(found.text), boost));
    });
    if !is_word || analysis::is_in_pairs(term) {
        choice.truncate(1);
        choice.extend(analysis::respellings(term).iter().map(|other| (single(other), OTHER_FORM)));
        return choice;
    }
    let parts: Vec<&str> = analysis::parts(written, true).into_iter().map(|part| &written[part]).collect();
    choice.extend(regrouped(term, true).skip(1).chain(words::row(&parts.join(" "))).map(|row| (row, OTHER_FORM)));
    if !has_accents {
        choice.push((single(&[mark::FOLDED, term].concat()), UNTYPED_ACCENT));
    }
    if !has_ending {
        choice.extend(inflections(term).map(|word| (single(&[mark::WRITTEN, &word].concat()), UNTYPED_ENDING)));
    }
    choice
}

/// For words in a row, unless the text has none. `boost` is that of the row as typed.
pub(super) fn of_phrase(text: &str, boost: f32) -> Option<Choice> {
    let row = words::row(text)?;
    let mut span = text.len()..0;
    analyse(text, |term| {
        if term.role == Role::Word {
            span = span.start.min(term.span.start)..span.end.max(term.span.end);
        }
    });
    let mut choice = match &row[..] {
        [(_, term)] => of_term(term, text.get(span.clone()).unwrap_or_default()),
        _ => vec![(row, boost)],
    };
    let mut others = Vec::new();
    if choice[0].0.len() > 1 {
        others.extend(analysis::respellings(text).iter().filter_map(|other| words::row(other)));
    }
    let is_international = text.trim_start_matches('(').starts_with('+');
    analyse_fully(text, Languages::ALL, |term| {
        if term.role == Role::Joined && term.span == span {
            others.extend(regrouped(term.text.trim_start_matches(['^', '+']), !is_international));
        }
    });
    for row in others {
        if choice.iter().all(|(known, _)| *known != row) {
            choice.push((row, OTHER_FORM));
        }
    }
    Some(choice)
}

/// A term as a word of its own, and as several words or a part of one. A number that names no country may be any's.
fn regrouped(term: &str, lacks_country: bool) -> impl Iterator<Item = Row> {
    let is_phone_number = lacks_country && term.len() > 6 && term.bytes().all(|byte| byte.is_ascii_digit());
    let marks = ["", mark::REGROUPED].into_iter().chain(is_phone_number.then_some(mark::NATIONAL));
    marks.map(move |mark| single(&[mark, term].concat()))
}

/// The regular forms of an English word that is its own stem. The index cannot list the forms of a stem.
fn inflections(stem: &str) -> impl Iterator<Item = String> {
    let last = stem.get(stem.len().saturating_sub(1)..).unwrap_or_default();
    let bases = [stem.to_owned(), [stem, last].concat(), stem.trim_end_matches('e').to_owned()];
    let with_endings = bases.into_iter().flat_map(|base| ["es", "ed", "ing"].map(|ending| base.clone() + ending));
    let words: BTreeSet<String> = with_endings.chain([format!("{stem}s")]).collect();
    words.into_iter().filter(move |word| words::row(word) == Some(single(stem)))
}

pub(super) fn single(term: &str) -> Row {
    vec![(0, term.to_owned())]
}
