//! The query language. Any string is a valid query: what is not syntax is searched as text.

use jiff::{civil, tz::TimeZone};

use crate::{text::nfc, time::TimeRange};

/// Something that a document must have, or must not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Condition {
    /// These words, next to each other.
    Phrase(String),
    /// An author with these words.
    From(String),
    /// This label, in any case.
    Label(String),
}

/// A parsed query.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Query {
    /// The plain words, any of which may match.
    pub words: Vec<String>,
    /// What every hit has.
    pub required: Vec<Condition>,
    /// What no hit has.
    pub excluded: Vec<Condition>,
    /// The bounds of `after:` (inclusive) and `before:`.
    pub dates: TimeRange,
    /// Whether an `after:` or `before:` had no date, and was searched as text.
    pub has_unread_date: bool,
}

impl Query {
    /// Reads `word`, `"a phrase"`, `from:`, `label:`, each of those after `-`, and `after:` and `before:`.
    pub fn parse(text: &str) -> Self {
        let text = nfc(text);
        let mut query = Self::default();
        let mut rest = text.trim_start();
        while !rest.is_empty() {
            rest = query.read_clause(rest).unwrap_or_else(|| {
                let (word, rest) = split_word(rest);
                query.words.push(word.to_owned());
                rest
            });
            rest = rest.trim_start();
        }
        query
    }

    /// The phrases that every hit has, which rank it and are highlighted like plain words.
    pub fn phrases(&self) -> impl Iterator<Item = &str> {
        self.required.iter().filter_map(|condition| match condition {
            Condition::Phrase(phrase) => Some(phrase.as_str()),
            Condition::From(_) | Condition::Label(_) => None,
        })
    }

    /// Takes one piece of syntax off the front of `text`, if it starts with one.
    fn read_clause<'a>(&mut self, text: &'a str) -> Option<&'a str> {
        // `-5` and `--force` are things that people search for.
        let negated =
            text.strip_prefix('-').filter(|rest| rest.starts_with(char::is_alphabetic) || quoted(rest).is_some());
        let clause = negated.unwrap_or(text);
        let (condition, rest) = if let Some((name, rest)) = operand(clause, "from:") {
            (Condition::From(name.to_owned()), rest)
        } else if let Some((label, rest)) = operand(clause, "label:") {
            (Condition::Label(label.to_owned()), rest)
        } else if let Some((phrase, rest)) = quoted(clause).or(negated.map(split_word)) {
            (Condition::Phrase(phrase.to_owned()), rest)
        } else {
            return self.read_date(clause);
        };
        if negated.is_some() { &mut self.excluded } else { &mut self.required }.push(condition);
        Some(rest)
    }

    fn read_date<'a>(&mut self, clause: &'a str) -> Option<&'a str> {
        let after = operand(clause, "after:");
        let (date, rest) = after.or(operand(clause, "before:"))?;
        let Some(instant) = parse_date(date) else {
            self.has_unread_date = true;
            return None;
        };
        if after.is_some() {
            self.dates.start = self.dates.start.max(Some(instant));
        } else {
            self.dates.end = Some(self.dates.end.map_or(instant, |end| end.min(instant)));
        }
        Some(rest)
    }
}

/// A message as a query: `rm -rf` excludes nothing and "a remembered wording" requires nothing, but filters stay.
pub fn as_words(message: &str) -> String {
    let is_gap = |character: char| character.is_whitespace() || "\"“”".contains(character);
    let (mut clauses, mut rest) = (Vec::new(), message.trim_start_matches(is_gap));
    while !rest.is_empty() {
        let unsigned = rest.strip_prefix('-').unwrap_or(rest);
        let filter = operand(unsigned, "from:").or(operand(unsigned, "label:"));
        let end = filter.map_or_else(|| rest.find(is_gap).unwrap_or(rest.len()), |(_, after)| rest.len() - after.len());
        clauses.push(if filter.is_some() { &rest[..end] } else { rest[..end].trim_start_matches('-') });
        rest = rest[end..].trim_start_matches(is_gap);
    }
    clauses.join(" ")
}

fn split_word(text: &str) -> (&str, &str) {
    text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()))
}

fn quoted(text: &str) -> Option<(&str, &str)> {
    text.strip_prefix(['"', '“'])?.split_once(['"', '”'])
}

fn operand<'a>(text: &'a str, operator: &str) -> Option<(&'a str, &'a str)> {
    let (_, rest) = text.split_at_checked(operator.len()).filter(|(name, _)| name.eq_ignore_ascii_case(operator))?;
    Some(quoted(rest).unwrap_or(split_word(rest))).filter(|(value, _)| !value.is_empty())
}

/// An RFC 3339 instant, or the start of a year, month or day in the system's time zone.
pub fn parse_date(text: &str) -> Option<i64> {
    if let Ok(instant) = text.parse::<jiff::Timestamp>() {
        return Some(instant.as_millisecond());
    }
    let numbers: Option<Vec<i16>> = text.split(['-', '/', '.']).map(|number| number.parse().ok()).collect();
    let start = match numbers.as_deref() {
        Some(&[year, ref rest @ ..]) if year >= 1000 && rest.len() <= 2 => {
            let part = |index: usize| i8::try_from(*rest.get(index).unwrap_or(&1)).ok();
            civil::Date::new(year, part(0)?, part(1)?).ok()?.at(0, 0, 0, 0)
        }
        _ => text.parse::<civil::DateTime>().ok()?,
    };
    Some(TimeZone::system().to_timestamp(start).ok()?.as_millisecond())
}

#[cfg(test)]
mod tests {
    use super::{Condition::*, *};

    #[test]
    fn syntax_narrows() {
        let query = Query::parse(r#"roof “new sealant” -gutter -"old plan" FROM:"Mira O" -label:spam label:a/b"#);
        assert_eq!(query.words, ["roof"]);
        assert_eq!(query.required, [Phrase("new sealant".into()), From("Mira O".into()), Label("a/b".into())]);
        assert_eq!(query.excluded, [Phrase("gutter".into()), Phrase("old plan".into()), Label("spam".into())]);
    }

    #[test]
    fn a_message_keeps_only_its_filters() {
        assert_eq!(
            as_words(r#"is "rm -rf" safe? -label:spam from:"Mira O" after:2025"#),
            r#"is rm rf safe? -label:spam from:"Mira O" after:2025"#
        );
    }

    #[test]
    fn pasted_text_stays_text() {
        for text in
            [r#"12" pizza"#, r#""unclosed quote"#, "from: label:", "--force -5 - std::vector 14:30", "after:lunch"]
        {
            let query = Query::parse(text);
            assert_eq!(query.words.join(" "), text);
            assert!(query.required.is_empty() && query.excluded.is_empty() && query.dates.is_everything());
            assert_eq!(query.has_unread_date, text == "after:lunch");
        }
    }

    #[test]
    fn dates_have_many_spellings_and_the_narrowest_bound_wins() {
        let start = |text| Query::parse(text).dates.start.unwrap();
        assert_eq!(start("after:1970-01-01T09:00:01+09:00"), 1000);
        for same in ["after:2026-01", "after:2026/1/1", "after:2026-01-01T00:00", "after:2020 after:2026.01.01"] {
            assert_eq!(start(same), start("after:2026"), "{same}");
        }
        assert_eq!(Query::parse("before:2026 before:2030").dates.end, Some(start("after:2026")));
        assert!(Query::parse("after:01/02/2026").has_unread_date);
    }

    proptest::proptest! {
        #[test]
        fn a_query_that_is_written_out_reads_back(
            clauses in proptest::collection::vec((0..4, proptest::bool::ANY, "[a-cé가]{1,3}( [-a:1]{1,3})?"), 0..8),
            space in "[ \t\n\u{3000}]{1,2}",
        ) {
            let (mut expected, mut text) = (Query::default(), String::new());
            for (kind, is_negated, value) in clauses {
                let quoted = if value.contains(' ') || kind == 1 { format!("\"{value}\"") } else { value.clone() };
                let (operator, condition) = match kind {
                    0 => {
                        let word = split_word(&value).0;
                        text += &format!("{word}{space}");
                        expected.words.push(word.to_owned());
                        continue;
                    }
                    1 => ("", Phrase(value)),
                    2 => ("from:", From(value)),
                    _ => ("Label:", Label(value)),
                };
                text += &format!("{}{operator}{quoted}{space}", if is_negated { "-" } else { "" });
                if is_negated { &mut expected.excluded } else { &mut expected.required }.push(condition);
            }
            proptest::prop_assert_eq!(Query::parse(&text), expected, "{}", text);
        }

        #[test]
        fn any_string_parses(text in r#"(from:|after:|[-" “”:a1é가])*"#) {
            let query = Query::parse(&text);
            proptest::prop_assert!(query.words.iter().all(|word| !word.is_empty() && text.contains(word.as_str())));
        }
    }
}
