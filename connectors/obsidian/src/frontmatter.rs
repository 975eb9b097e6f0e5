//! The YAML block at the top of a note, and what its well-known properties mean.

use std::borrow::Cow;

use autorag_sdk::Timestamp;
use serde_json::{Map, Value};

use crate::yaml;

const CREATED: [&str; 6] = ["created", "createdat", "datecreated", "createddate", "creationdate", "date"];
const UPDATED: [&str; 7] =
    ["updated", "updatedat", "modified", "datemodified", "modificationdate", "lastmodified", "lastmod"];

#[derive(Default)]
pub struct Frontmatter<'a> {
    /// The text between the fences.
    pub source: &'a str,
    pub properties: Map<String, Value>,
}

impl<'a> Frontmatter<'a> {
    /// A note's frontmatter and body. A block that is unclosed or invalid is part of the body, so no text is lost.
    pub fn split(note: &'a str) -> (Self, &'a str) {
        let parse = |(source, body)| Some((Self { source, properties: yaml::mapping(source)? }, body));
        fenced(note).and_then(parse).unwrap_or((Self::default(), note))
    }

    pub fn title(&self) -> Option<String> {
        self.values(&["title"]).next().map(|title| unlink(&title).split_whitespace().collect::<Vec<_>>().join(" "))
    }

    /// Tags hold no spaces, so a value with spaces or commas is several.
    pub fn tags(&self) -> Vec<String> {
        let mut tags = Vec::new();
        for value in self.values(&["tags", "tag"]) {
            let words = value.split(|character: char| character == ',' || character.is_whitespace());
            tags.extend(
                words.map(|word| word.trim_matches(['#', '/'])).filter(|tag| !tag.is_empty()).map(str::to_owned),
            );
        }
        tags
    }

    /// A list's items, or the parts of a single line between its commas.
    pub fn aliases(&self) -> Vec<String> {
        let mut aliases = Vec::new();
        for value in self.named(&["aliases", "alias"]) {
            match value {
                Value::String(line) => aliases.extend(line.split(',').map(|alias| alias.trim().to_owned())),
                _ => aliases.extend(scalars(value).into_iter().map(Cow::into_owned)),
            }
        }
        aliases.retain(|alias| !alias.is_empty());
        aliases
    }

    pub fn authors(&self) -> Vec<String> {
        self.values(&["author", "authors"]).map(|author| unlink(&author).to_owned()).collect()
    }

    pub fn created(&self) -> Option<Timestamp> {
        self.values(&CREATED).find_map(|value| parse_date(&value))
    }

    pub fn updated(&self) -> Option<Timestamp> {
        self.values(&UPDATED).find_map(|value| parse_date(&value))
    }

    /// Every string and number, at any depth.
    pub fn all_values(&self) -> impl Iterator<Item = Cow<'_, str>> {
        self.properties.values().flat_map(scalars)
    }

    /// What YAML may have dropped as a comment, as it does in `tags: #idea` and `title: Bug #42 again`.
    pub fn comments(&self) -> impl Iterator<Item = &'a str> {
        let comments = self
            .source
            .lines()
            .filter_map(|line| line.strip_prefix('#').or(line.split_once(" #").map(|parts| parts.1)));
        comments.map(str::trim).filter(|comment| !comment.is_empty())
    }

    /// The properties with these names, in that order. `Date Created`, `date_created` and `dateCreated` are one name.
    fn named(&self, names: &[&str]) -> impl Iterator<Item = &Value> {
        names.iter().flat_map(|name| {
            let is_named = |key: &str| {
                key.bytes().filter(|byte| !b" _-".contains(byte)).map(|byte| byte.to_ascii_lowercase()).eq(name.bytes())
            };
            self.properties.iter().filter(move |(key, _)| is_named(key)).map(|(_, value)| value)
        })
    }

    fn values(&self, names: &[&str]) -> impl Iterator<Item = Cow<'_, str>> {
        self.named(names).flat_map(scalars)
    }
}

/// What lies between the opening `---` and the closing `---` or `...`, and what follows.
fn fenced(note: &str) -> Option<(&str, &str)> {
    let (_, rest) = note.trim_start_matches('\n').split_once('\n').filter(|(first, _)| first.trim_end() == "---")?;
    let mut length = 0;
    for line in rest.split_inclusive('\n') {
        if matches!(line.trim_end(), "---" | "...") {
            return Some((&rest[..length], &rest[length + line.len()..]));
        }
        length += line.len();
    }
    None
}

fn scalars(value: &Value) -> Vec<Cow<'_, str>> {
    match value {
        Value::String(text) if !text.trim().is_empty() => vec![text.trim().into()],
        Value::Number(number) => vec![number.to_string().into()],
        Value::Array(items) => items.iter().flat_map(scalars).collect(),
        Value::Object(entries) => entries.values().flat_map(scalars).collect(),
        _ => Vec::new(),
    }
}

/// The name that `[[People/Mira]]` or `[[mira|Mira]]` shows. Any other value is itself.
fn unlink(value: &str) -> &str {
    match value.strip_prefix("[[").and_then(|rest| rest.strip_suffix("]]")).filter(|link| !link.contains("]]")) {
        Some(link) => link.split_once('|').or(link.rsplit_once('/')).map_or(link, |(_, shown)| shown),
        None => value,
    }
}

/// Also reads `2026/3/2` and `2026. 3. 2.`. With the year last, day and month cannot be told apart, so that is no date.
fn parse_date(value: &str) -> Option<Timestamp> {
    let value = unlink(value);
    Timestamp::parse(value).or_else(|| {
        let mut parts = value.split(['-', '/', '.', ' ', 'T']).filter(|part| !part.is_empty());
        let date = format!("{}-{:0>2}-{:0>2}", parts.next()?, parts.next()?, parts.next()?);
        let with_time = parts.next().filter(|time| time.contains(':') && parts.next().is_none());
        with_time.and_then(|time| Timestamp::parse(&format!("{date} {time}"))).or_else(|| Timestamp::parse(&date))
    })
}
