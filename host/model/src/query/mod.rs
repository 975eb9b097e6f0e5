//! The query language. Any string is a valid query: what is not syntax is searched as text.

mod dates;
mod parse;
#[cfg(test)]
mod tests;
mod tokens;
mod warnings;

pub use dates::parse_date;
use schemars::JsonSchema;
use serde::Deserialize;
pub use tokens::{as_words, quotable};

use crate::{text::nfc, time::TimeRange};

/// What an operator looks at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// An author.
    From,
    /// A recipient of any kind.
    To,
    /// A recipient of a copy.
    Cc,
    /// A person in any role.
    With,
    /// The title or subject.
    Title,
    /// The name of the file that it is, or of one that it carries.
    Filename,
    /// The extension of such a name.
    Type,
    /// Its skill, instance, folder, mailbox or channel.
    In,
    /// A label or tag.
    Label,
    /// Its path within its source.
    Path,
    /// Its id or `Message-ID`.
    Id,
    /// A hit's `threadId`. The search turns it into [`Condition::Links`].
    Thread,
    /// Its link. No operator names it.
    Url,
    /// Its channel's key. No operator names it.
    Timeline,
}

/// Something that a document must have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Condition {
    /// These words, next to each other.
    Phrase(String),
    /// A word that starts so.
    Prefix(String),
    /// This value in a field.
    Field(Field, String),
    /// An attachment.
    HasAttachment,
    /// A date in this range.
    Dates(TimeRange),
    /// One of the links of a thread.
    Links(Vec<u64>),
    /// Not this.
    Not(Box<Self>),
    /// Each of these.
    All(Vec<Self>),
    /// One of these.
    Any(Vec<Self>),
}

impl Condition {
    /// Visits each condition in it that is made of no others.
    pub fn for_each_leaf(&mut self, visit: &mut impl FnMut(&mut Self)) {
        match self {
            Self::Not(inner) => inner.for_each_leaf(visit),
            Self::All(parts) | Self::Any(parts) => parts.iter_mut().for_each(|part| part.for_each_leaf(visit)),
            leaf => visit(leaf),
        }
    }

    /// The phrases and prefixes that it asks for, without those that it rules out.
    pub fn wanted(&self) -> Vec<&Self> {
        match self {
            Self::Phrase(_) | Self::Prefix(_) => vec![self],
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::wanted).collect(),
            _ => Vec::new(),
        }
    }
}

/// A parsed query.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Query {
    /// The plain words, any of which may match.
    pub words: Vec<String>,
    /// What every hit meets.
    pub conditions: Vec<Condition>,
}

impl Query {
    /// Reads the syntax that `docs/guide/retrieval.md` describes.
    pub fn parse(text: &str) -> Self {
        parse::query(tokens::split(&nfc(text)))
    }

    /// A query of conditions alone.
    pub fn of(conditions: impl IntoIterator<Item = Condition>) -> Self {
        Self { words: Vec::new(), conditions: conditions.into_iter().collect() }
    }

    /// The plain words and the phrases that it asks for: what it is about.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let phrases = self.conditions.iter().flat_map(Condition::wanted).filter_map(|condition| match condition {
            Condition::Phrase(phrase) => Some(phrase.as_str()),
            _ => None,
        });
        self.words.iter().map(String::as_str).chain(phrases)
    }

    /// Whether each plain word is a number or a code, such as `INV-2024-0042`. Those that look like it are other things.
    pub fn is_only_codes(&self) -> bool {
        let is_code = |word: &String| word.as_bytes().windows(3).any(|run| run.iter().all(u8::is_ascii_digit));
        !self.words.is_empty() && self.words.iter().all(|word| word.is_ascii() && is_code(word))
    }
}

/// The order of hits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
#[allow(missing_docs, reason = "a comment would turn the schema's plain enum into a list of alternatives")]
pub enum Sort {
    #[default]
    Relevance,
    Newest,
    Oldest,
}

impl Sort {
    /// Compares two hits by their scores and dates. Undated ones come last.
    pub fn compare(self, left: (f32, Option<i64>), right: (f32, Option<i64>)) -> std::cmp::Ordering {
        match self {
            Self::Relevance => right.0.total_cmp(&left.0).then(right.1.cmp(&left.1)),
            Self::Newest => right.1.cmp(&left.1),
            Self::Oldest => left.1.unwrap_or(i64::MAX).cmp(&right.1.unwrap_or(i64::MAX)),
        }
    }
}
