//! Reads YAML, and keeps the line of each key.

use std::{collections::HashMap, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, SeqAccess, Visitor},
};
use serde_json::Value;
use serde_saphyr::Spanned;

use crate::Mistake;

/// The line of each place, which is written as in `documents[0].people.name`.
pub(crate) struct Lines(HashMap<String, u64>);

pub(crate) fn parse(text: &str) -> Result<(Value, Lines), Mistake> {
    let options = || serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    let mistake = |error: serde_saphyr::Error| {
        let line = error.location().map_or(1, |location| location.line());
        let is_bare = text.lines().nth(line.saturating_sub(1) as usize).is_some_and(has_bare_template);
        let advice = if is_bare { "; put quotes around a value that has `{{`" } else { "" };
        Mistake { line, message: format!("{error}{advice}") }
    };
    let tree = serde_saphyr::from_str_with_options(text, options()).map_err(mistake)?;
    let root: Node = serde_saphyr::from_str_with_options(text, options()).map_err(mistake)?;
    let mut lines = Lines(HashMap::new());
    lines.add("", root);
    Ok((tree, lines))
}

fn has_bare_template(line: &str) -> bool {
    line.split_once("{{").is_some_and(|(before, _)| before.matches('"').count() % 2 == 0)
}

impl Lines {
    fn add(&mut self, place: &str, node: Node) {
        for (step, line, child) in node.0 {
            let place = format!("{place}{step}").trim_start_matches('.').to_owned();
            self.add(&place, child);
            self.0.insert(place, line);
        }
    }

    /// The line of a place, or of the nearest one around it.
    pub fn of(&self, place: &str) -> u64 {
        let around = place.rmatch_indices(['.', '[']).map(|(end, _)| &place[..end]);
        std::iter::once(place).chain(around).find_map(|place| self.0.get(place).copied()).unwrap_or(1)
    }

    pub fn mistake(&self, place: &str, message: impl Into<String>) -> Mistake {
        Mistake { line: self.of(place), message: message.into() }
    }
}

/// A node's children, each with the step that leads to it and its line.
#[derive(Default)]
struct Node(Vec<(String, u64, Node)>);

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

macro_rules! leaves {
    ($($visit:ident($($value:ty)?)),*) => {$(
        fn $visit<E>(self $(, _: $value)?) -> Result<Self, E> {
            Ok(self)
        }
    )*};
}

impl<'de> Visitor<'de> for Node {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("YAML")
    }

    leaves!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(element) = list.next_element::<Spanned<Self>>()? {
            self.0.push((format!("[{}]", self.0.len()), element.referenced.line(), element.value));
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = map.next_entry::<Spanned<String>, Self>()? {
            self.0.push((format!(".{}", key.value), key.referenced.line(), value));
        }
        Ok(self)
    }
}
