//! What a query asks of a whole document, in the terms of the index.

use autorag_model::{
    query::{Condition, Field as Operator},
    time::TimeRange,
};

use super::{Label, choices, completion::Completions, words};
use crate::{DocumentKey, analysis::quoted, facts::Kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    /// Of each chunk.
    Content,
    Title,
    /// See [`facts`](crate::facts).
    Fact,
}

/// Terms at these positions from one another.
pub(crate) type Row = Vec<(usize, String)>;

/// A document meets a clause on [`Field::Content`] if any of its chunks does.
#[derive(Clone, Debug)]
pub(crate) enum Clause {
    /// Any of these terms.
    Terms(Field, Vec<String>),
    /// Two or more terms in a row.
    Phrase(Field, Row),
    /// A term that starts so.
    Prefix(Field, String),
    Key(DocumentKey),
    /// Any of these links, as they hold across instances.
    Links(Vec<u64>),
    Label(Label),
    /// An instance of this name, or a scope of this name that the caller is shown.
    Place(Label),
    Dates(TimeRange),
    Not(Box<Self>),
    All(Vec<Self>),
    Any(Vec<Self>),
}

impl Clause {
    pub(super) const NOTHING: Self = Self::Any(Vec::new());

    /// `None` for a phrase without words, such as `"--"`, which asks nothing.
    pub(super) fn of(condition: &Condition) -> Option<Self> {
        let each = |parts: &[Condition]| {
            let clauses: Vec<Self> = parts.iter().filter_map(Self::of).collect();
            (parts.is_empty() || !clauses.is_empty()).then_some(clauses)
        };
        Some(match condition {
            Condition::Phrase(text) => Self::of_text(Field::Content, text)?,
            Condition::Prefix(start) => Self::of_start(Field::Content, start)?,
            Condition::Field(operator, value) => Self::of_field(*operator, value).unwrap_or(Self::NOTHING),
            Condition::HasAttachment => Self::fact(Kind::HasAttachment.plain("")),
            Condition::Dates(dates) => Self::Dates(*dates),
            Condition::Links(links) => Self::Links(links.clone()),
            Condition::Not(inner) => Self::Not(Box::new(Self::of(inner)?)),
            Condition::All(parts) => Self::All(each(parts)?),
            Condition::Any(parts) => Self::Any(each(parts)?),
        })
    }

    /// Any of these rows. The single terms among them are one clause, since a cluster allows only 1,024.
    pub(super) fn any_row<'a>(field: Field, rows: impl IntoIterator<Item = &'a Row>) -> Self {
        let (single, longer): (Vec<&Row>, _) = rows.into_iter().partition(|row| row.len() == 1);
        let terms = Self::Terms(field, single.into_iter().map(|row| row[0].1.clone()).collect());
        Self::Any(longer.into_iter().map(|row| Self::Phrase(field, row.clone())).chain([terms]).collect())
    }

    /// Whether judging it takes the names of a store's scopes.
    pub(crate) fn names_scopes(&self) -> bool {
        match self {
            Self::Place(_) => true,
            Self::Not(inner) => inner.names_scopes(),
            Self::All(parts) | Self::Any(parts) => parts.iter().any(Self::names_scopes),
            _ => false,
        }
    }

    fn of_text(field: Field, text: &str) -> Option<Self> {
        let choice = choices::of_phrase(text, 1.0)?;
        let twins = choices::matching(&choice).filter(|_| field == Field::Content).map(words::quoted_row);
        Some(Self::any_row(field, twins.collect::<Vec<_>>().iter().chain(choices::matching(&choice))))
    }

    /// Of `INV-20*`, only the last word is unfinished.
    pub(super) fn of_start(field: Field, typed: &str) -> Option<Self> {
        let (finished, last) = words::split_last(typed);
        let starts = Completions::starts(last);
        // A script that is indexed in pairs is found inside words anyway.
        if starts.is_empty() {
            return Self::of_text(field, typed);
        }
        let twins = |term: String| (field == Field::Content).then(|| quoted(&term)).into_iter().chain([term]);
        let last = starts.into_iter().flat_map(twins).map(|start| Self::Prefix(field, start)).collect();
        Some(Self::All(Self::of_text(field, finished).into_iter().chain([Self::Any(last)]).collect()))
    }

    fn of_field(operator: Operator, value: &str) -> Option<Self> {
        let named = |kinds: &[Kind], value: &str| {
            let starts = kinds.iter().flat_map(|kind| kind.starts(value)).map(|it| Self::Prefix(Field::Fact, it));
            Some(starts.collect::<Vec<_>>()).filter(|starts| !starts.is_empty()).map(Self::Any)
        };
        let person = |kinds: &[Kind]| match value.strip_prefix('<').and_then(|rest| rest.strip_suffix('>')) {
            Some(who) => Some(Self::Terms(Field::Fact, kinds.iter().map(|kind| kind.person(who)).collect())),
            None => named(kinds, value),
        };
        Some(match operator {
            Operator::From => person(&[Kind::From])?,
            Operator::To => person(&[Kind::To, Kind::Cc])?,
            Operator::Cc => person(&[Kind::Cc])?,
            Operator::With => person(&[Kind::From, Kind::To, Kind::Cc, Kind::OtherRole])?,
            Operator::Title => match value.strip_suffix('*') {
                Some(start) => Self::of_start(Field::Title, start)?,
                None => Self::of_text(Field::Title, value)?,
            },
            Operator::Filename => named(&[Kind::Filename], value)?,
            Operator::Type => Self::fact(Kind::Type.plain(&value.trim_start_matches(['*', '.']).to_lowercase())),
            Operator::In if value.eq_ignore_ascii_case("anywhere") => Self::All(Vec::new()),
            Operator::In => Self::Place(Label::new(value)),
            Operator::Label => Self::Label(Label::new(value)),
            // The folders of a local file are known from its scopes.
            Operator::Path => {
                let in_folder = value.rsplit_once('/').and_then(|(folder, name)| {
                    Some(Self::All(vec![Self::Place(Label::new(folder)), named(&[Kind::Path], name)?]))
                });
                let whole = [named(&[Kind::Path], value)?, Self::Place(Label::new(value))];
                Self::Any(whole.into_iter().chain(in_folder).collect())
            }
            Operator::Id => {
                let reference = Kind::Reference.hashed(value.trim_start_matches('<').trim_end_matches('>'));
                Self::Any(vec![Self::Key(DocumentKey::of(value)), Self::fact(reference)])
            }
            Operator::Url => Self::fact(Kind::Url.hashed(value)),
            Operator::Timeline => Self::fact(Kind::Timeline.hashed(value)),
            Operator::Thread => return None,
        })
    }

    fn fact(term: String) -> Self {
        Self::Terms(Field::Fact, vec![term])
    }
}
