//! Cuts a query into words, conditions, brackets and connectives.

use super::{
    Condition, Field,
    dates::{parse_age, parse_date},
};
use crate::time::TimeRange;

/// Brackets that nest deeper are text, which spares the stack.
const MAX_DEPTH: usize = 16;

const FIELDS: [(&str, Field); 14] = [
    ("from", Field::From),
    ("to", Field::To),
    ("cc", Field::Cc),
    ("with", Field::With),
    ("subject", Field::Title),
    ("title", Field::Title),
    ("filename", Field::Filename),
    ("type", Field::Type),
    ("in", Field::In),
    ("label", Field::Label),
    ("tag", Field::Label),
    ("path", Field::Path),
    ("id", Field::Id),
    ("thread", Field::Thread),
];

#[derive(Debug, PartialEq)]
pub(super) enum Token {
    Word(String),
    Condition(Condition),
    /// `(`, `-(` or `from:(`. Each has its `Close`.
    Open {
        is_negated: bool,
        field: Option<Field>,
    },
    Close,
}

pub(super) fn split(text: &str) -> Vec<Token> {
    let (mut tokens, mut open) = (Vec::new(), Vec::new());
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let (token, after) = match (rest.strip_prefix(')'), opening(rest)) {
            (Some(after), _) if open.pop().is_some() => (Token::Close, after),
            (_, Some((token, after))) if open.len() < MAX_DEPTH => {
                open.push((tokens.len(), &rest[..rest.len() - after.len()]));
                (token, after)
            }
            _ => clause(rest, open.len()),
        };
        tokens.push(token);
        rest = after.trim_start();
    }
    for (unclosed, written) in open {
        tokens[unclosed] = Token::Word(written.to_owned());
    }
    tokens
}

fn opening(text: &str) -> Option<(Token, &str)> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (field, rest) = match operator(unsigned) {
        Some((name, rest)) => (Some(field_named(&name)?), rest),
        None => (None, unsigned),
    };
    Some((Token::Open { is_negated: unsigned.len() < text.len(), field }, rest.strip_prefix('(')?))
}

/// Takes a word or a condition off the front of `text`, inside so many brackets.
fn clause(text: &str, depth: usize) -> (Token, &str) {
    // `-5`, `--force` and `+49` are things that people search for.
    let unsigned =
        text.strip_prefix(['-', '+']).filter(|rest| rest.starts_with(char::is_alphabetic) || quoted(rest).is_some());
    let bare = unsigned.unwrap_or(text);
    let (word, after_word) = split_word(bare, depth);
    let with_operator = operator(bare).and_then(|(name, rest)| {
        let (value, rest) = quoted(rest).unwrap_or_else(|| split_word(rest, depth));
        Some((condition(&name, value).filter(|_| !value.is_empty())?, rest))
    });
    let phrase = || quoted(bare).map(|(phrase, rest)| (Condition::Phrase(phrase.to_owned()), rest));
    let (condition, rest) = match (with_operator.or_else(phrase), prefix(word)) {
        (Some(found), _) => found,
        (None, Some(start)) => (Condition::Prefix(start.to_owned()), after_word),
        (None, None) if unsigned.is_some() => (Condition::Phrase(word.to_owned()), after_word),
        (None, None) => return (Token::Word(word.to_owned()), after_word),
    };
    let is_negated = unsigned.is_some() && text.starts_with('-');
    (Token::Condition(if is_negated { Condition::Not(Box::new(condition)) } else { condition }), rest)
}

/// A name before a colon, in lower case, and what follows. `std::fs` and `https://` have none.
pub(super) fn operator(text: &str) -> Option<(String, &str)> {
    let (name, rest) = text.split_at(text.find(|it: char| !it.is_ascii_alphabetic() && it != '_')?);
    let value = rest.strip_prefix(':').filter(|value| !value.starts_with(':') && !value.starts_with("//"))?;
    Some((name.to_ascii_lowercase(), value))
}

fn field_named(name: &str) -> Option<Field> {
    FIELDS.iter().find(|(known, _)| *known == name).map(|(_, field)| *field)
}

fn condition(name: &str, value: &str) -> Option<Condition> {
    let since = |start: i64| Condition::Dates(TimeRange { start: Some(start), end: None });
    let until = |end: i64| Condition::Dates(TimeRange { start: None, end: Some(end) });
    match name {
        "after" => parse_date(value).map(since),
        "before" => parse_date(value).map(until),
        "newer_than" => parse_age(value).map(since),
        "older_than" => parse_age(value).map(until),
        "has" => value.trim_end_matches('s').eq_ignore_ascii_case("attachment").then_some(Condition::HasAttachment),
        _ => Some(Condition::Field(field_named(name)?, value.to_owned())),
    }
}

/// What stands before the star of `word*`. `*bold*` and `2*` have no prefix.
fn prefix(word: &str) -> Option<&str> {
    let start = word.strip_suffix('*')?;
    let is_bare = start.starts_with(char::is_alphanumeric) && start.ends_with(char::is_alphanumeric);
    (is_bare && start.len() > 1).then_some(start)
}

/// The next word, without the brackets that close groups. Those of `main()` are its own.
fn split_word(text: &str, depth: usize) -> (&str, &str) {
    let word = &text[..text.find(char::is_whitespace).unwrap_or(text.len())];
    let unopened = word.matches(')').count().saturating_sub(word.matches('(').count());
    let closing = word.len() - word.trim_end_matches(')').len();
    text.split_at(word.len() - closing.min(unopened).min(depth))
}

fn quoted(text: &str) -> Option<(&str, &str)> {
    text.strip_prefix(['"', '“'])?.split_once(['"', '”'])
}

/// A message as a query: `rm -rf` excludes nothing, and neither "a remembered wording" nor `type:string` requires
/// anything. Only `from:`, `label:`, `after:` and `before:` stay filters.
pub fn as_words(message: &str) -> String {
    let is_gap = |character: char| character.is_whitespace() || "\"“”".contains(character);
    let (mut clauses, mut rest) = (Vec::new(), message.trim_start_matches(is_gap));
    while !rest.is_empty() {
        let is_filter = operator(rest.strip_prefix('-').unwrap_or(rest))
            .is_some_and(|(name, _)| matches!(name.as_str(), "from" | "label" | "after" | "before"));
        let end = match is_filter {
            true => rest.len() - clause(rest, 0).1.len(),
            false => rest.find(is_gap).unwrap_or(rest.len()),
        };
        let word = rest[..end].trim_start_matches(['-', '+', '(']).trim_end_matches(['*', ')']);
        clauses.push(match word {
            _ if is_filter => rest[..end].to_owned(),
            "OR" | "AND" => word.to_lowercase(),
            _ if operator(word).is_some() => word.replace([':', '(', '*'], " ").replace(" -", " ").replace(" +", " "),
            _ => word.to_owned(),
        });
        rest = rest[end..].trim_start_matches(is_gap);
    }
    clauses.join(" ")
}

/// The text with a space for each quotation mark, so that it stays one value between quotes.
pub fn quotable(text: &str) -> String {
    text.replace(['"', '“', '”'], " ")
}
