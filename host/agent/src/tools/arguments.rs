//! Reading a tool's arguments, and describing them to models of every make.

use std::time::Duration;

use autorag_model::{
    config::json,
    error::{Error, ErrorKind},
    query::parse_date,
    text::{clip, nearest},
    time::TimeRange,
};
use autorag_search::{Deadline, Scan, View, own_scope};
use schemars::{JsonSchema, generate::SchemaSettings};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// How long one call may read documents. It then answers with what it has, and a cursor.
const TIME_LIMIT: Duration = Duration::from_secs(5);

const DEFAULT_LIMIT: usize = 20;
pub(super) const MAX_LIMIT: usize = 100;

/// The schema in the plain subset that all model APIs take: no references, formats or lists of types.
pub(super) fn input_schema<R: JsonSchema>() -> Map<String, Value> {
    let mut schema = json::schema_of::<R>();
    let mut properties = match schema["properties"].take() {
        Value::Object(properties) => properties,
        _ => Map::new(),
    };
    for property in properties.values_mut().filter_map(Value::as_object_mut) {
        property.retain(|keyword, _| !matches!(keyword.as_str(), "format" | "default"));
        if let Some(kind) = property.get("type").and_then(|kinds| kinds.get(0)).cloned() {
            property.insert("type".to_owned(), kind);
        }
        if let Some(Value::Array(choices)) = property.get_mut("enum") {
            choices.retain(|choice| !choice.is_null());
        }
    }
    let required = schema.get("required").map(|names| ("required", names.clone()));
    let keywords =
        [("type", "object".into()), ("properties", properties.into()), ("additionalProperties", false.into())];
    keywords.into_iter().chain(required).map(|(keyword, value)| (keyword.to_owned(), value)).collect()
}

/// The schema of arguments that nest, with what tells a model how to fill them.
pub(crate) fn plain_schema<A: JsonSchema>() -> Value {
    let mut schema = json::schema_of::<A>();
    strip(&mut schema, &["$schema", "format", "title", "default"]);
    schema
}

/// Only the outer fields. A client loads every schema before its first call, and the inner ones would triple that.
pub(super) fn output_schema<A: JsonSchema>() -> Map<String, Value> {
    let settings = SchemaSettings::draft2020_12().for_serialize().with(|settings| settings.inline_subschemas = true);
    let schema = settings.into_generator().into_root_schema_for::<A>().to_value();
    let only_type = |(name, field): (&String, &Value)| {
        (name.clone(), Value::from_iter(field.get("type").map(|kind| ("type", kind.clone()))))
    };
    let properties: Value = schema["properties"].as_object().into_iter().flatten().map(only_type).collect();
    Map::from_iter([("type".to_owned(), "object".into()), ("properties".to_owned(), properties)])
}

fn strip(schema: &mut Value, annotations: &[&str]) {
    match schema {
        Value::Object(keywords) => {
            // A property of one of these names has an object for its value.
            keywords.retain(|name, value| value.is_object() || !annotations.contains(&name.as_str()));
            keywords.values_mut().for_each(|value| strip(value, annotations));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| strip(item, annotations)),
        _ => {}
    }
}

/// The request, and a notice if arguments were ignored.
pub(super) fn read<R: DeserializeOwned + JsonSchema>(
    mut arguments: Map<String, Value>,
) -> Result<(R, Option<String>), Error> {
    let schema = input_schema::<R>();
    let known = schema["properties"].as_object().cloned().unwrap_or_default();
    let names = || known.keys().map(String::as_str);
    let notice = arguments.keys().find(|name| !known.contains_key(*name)).map(|name| {
        let name = clip(name, 40);
        let guess = nearest(&name, names()).map(|known| format!(" Did you mean `{known}`?")).unwrap_or_default();
        let names = names().collect::<Vec<_>>().join(", ");
        format!("This tool takes only {names}, and ignored the rest, such as {name:?}.{guess}")
    });
    // Models write null or "" for what they leave out, and "5" or 5.0 for 5.
    let is_required =
        |name: &str| schema.get("required").and_then(Value::as_array).is_some_and(|all| all.contains(&name.into()));
    arguments.retain(|name, value| known.contains_key(name) && !value.is_null() && (value != "" || is_required(name)));
    for (name, value) in &mut arguments {
        let written = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let meant = match known[name]["type"].as_str() {
            Some("integer") => written.trim_end_matches(".0").parse::<u64>().ok().map(Value::from),
            Some("boolean") => written.parse::<bool>().ok().map(Value::from),
            Some("string") if value.is_number() => Some(written.into()),
            _ => None,
        };
        *value = meant.unwrap_or_else(|| value.take());
    }
    let request = json::typed(&arguments.into(), "").map_err(|error| {
        ErrorKind::Argument.because(error.to_string().replace("usize", "a whole number, 0 or more"))
    })?;
    Ok((request, notice))
}

pub(super) fn bad_cursor() -> Error {
    Error::argument("cursor", "pass the one that the last answer gave, with the same other arguments, or leave it out")
}

/// The arguments that all tools share that go through many documents.
#[derive(Default)]
pub(super) struct Selection<'a> {
    pub scope: Option<&'a str>,
    pub after: Option<&'a str>,
    pub before: Option<&'a str>,
    pub limit: Option<usize>,
    pub cursor: Option<&'a str>,
}

impl Selection<'_> {
    pub(super) fn scan(&self, view: &View, whole: bool) -> Result<Scan, Error> {
        let date = |name: &str, written: Option<&str>| {
            let mistake = || Error::argument(name, "give a date such as 2026-03-02, or an RFC 3339 time");
            written.map(|written| parse_date(written.trim()).ok_or_else(mistake)).transpose()
        };
        if self.limit == Some(0) {
            return Err(Error::argument("limit", format!("give a number from 1 to {MAX_LIMIT}")));
        }
        Ok(Scan {
            scope: own_scope(self.scope)?,
            dates: TimeRange { start: date("after", self.after)?, end: date("before", self.before)? },
            after: self.cursor.map(str::parse).transpose().map_err(|_| bad_cursor())?,
            whole,
            // A larger one is served page by page.
            limit: self.limit.unwrap_or(DEFAULT_LIMIT).min(MAX_LIMIT),
            deadline: deadline(view),
        })
    }
}

pub(super) fn deadline(view: &View) -> Deadline {
    view.deadline(TIME_LIMIT)
}
