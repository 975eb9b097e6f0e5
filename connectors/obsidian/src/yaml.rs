//! YAML as JSON, within limits that keep aliases and nesting from growing without bound.

use std::collections::HashMap;

use saphyr_parser::{Event, Parser, ScalarStyle, StrInput};
use serde_json::{Map, Number, Value};

const MAX_DEPTH: usize = 32;
/// Anchors and aliases may copy about this many bytes in all.
const COPY_BUDGET: usize = 1 << 20;

/// The mapping that `source` holds, or `None` if it is invalid, past a limit or something other than a mapping.
pub fn mapping(source: &str) -> Option<Map<String, Value>> {
    let mut loader = Loader { parser: Parser::new_from_str(source), anchors: HashMap::new(), budget: COPY_BUDGET };
    let mut root = None;
    loop {
        match loader.next_event()? {
            Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd => {}
            Event::StreamEnd => return Some(root.unwrap_or_default()),
            event => match loader.value(event, 0)? {
                Value::Object(mapping) if root.is_none() => root = Some(mapping),
                _ => return None,
            },
        }
    }
}

struct Loader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Value>,
    budget: usize,
}

impl<'a> Loader<'a> {
    fn next_event(&mut self) -> Option<Event<'a>> {
        self.parser.next_event()?.ok().map(|(event, _)| event)
    }

    fn value(&mut self, first: Event<'a>, depth: usize) -> Option<Value> {
        let (value, anchor) = match first {
            _ if depth > MAX_DEPTH => return None,
            Event::Alias(anchor) => return copy(self.anchors.get(&anchor)?, depth, &mut self.budget),
            Event::Scalar(text, ScalarStyle::Plain, anchor, None) => (plain_scalar(&text), anchor),
            Event::Scalar(text, _, anchor, _) => (text.into(), anchor),
            Event::SequenceStart(anchor, _) => (self.sequence(depth + 1)?, anchor),
            Event::MappingStart(anchor, _) => (self.mapping(depth + 1)?, anchor),
            _ => return None,
        };
        if anchor != 0 {
            self.anchors.insert(anchor, copy(&value, depth, &mut self.budget)?);
        }
        Some(value)
    }

    fn sequence(&mut self, depth: usize) -> Option<Value> {
        let mut items = Vec::new();
        loop {
            match self.next_event()? {
                Event::SequenceEnd => return Some(items.into()),
                event => items.push(self.value(event, depth)?),
            }
        }
    }

    fn mapping(&mut self, depth: usize) -> Option<Value> {
        let mut entries = Map::new();
        loop {
            let key = match self.next_event()? {
                Event::MappingEnd => return Some(entries.into()),
                Event::Scalar(key, ..) => key.into_owned(),
                // A template's `{{date}}` parses as a mapping whose key is a mapping. It is ignored, and the rest stays
                // valid.
                event => self.value(event, depth).map(|_| String::new())?,
            };
            let event = self.next_event()?;
            // A duplicate key would lose one of its values.
            if entries.insert(key, self.value(event, depth)?).is_some() {
                return None;
            }
        }
    }
}

/// A number stays text unless it would be written back the same, so that `007` and `1.10` are found as typed.
fn plain_scalar(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        _ => text
            .parse::<Number>()
            .ok()
            .filter(|number| number.to_string() == text)
            .map_or_else(|| text.into(), Value::Number),
    }
}

fn copy(value: &Value, depth: usize, budget: &mut usize) -> Option<Value> {
    charge(value, depth, budget).map(|()| value.clone())
}

fn charge(value: &Value, depth: usize, budget: &mut usize) -> Option<()> {
    *budget = budget.checked_sub(size_of::<Value>() + value.as_str().map_or(0, str::len))?;
    match value {
        _ if depth > MAX_DEPTH => None,
        Value::Array(items) => items.iter().try_for_each(|item| charge(item, depth + 1, budget)),
        Value::Object(entries) => entries.iter().try_for_each(|(key, entry)| {
            *budget = budget.checked_sub(key.len())?;
            charge(entry, depth + 1, budget)
        }),
        _ => Some(()),
    }
}
