//! Reads JSON as people save it, and finds the keys that a schema does not know.

use jsonc_parser::{CollectOptions, ParseOptions, ast};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::ConfigError;
use crate::text::nearest;

/// Strict JSON, plus comments and trailing commas.
pub const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// A file's text: UTF-8 with or without a byte-order mark, or UTF-16 with one.
pub fn decode(bytes: &[u8]) -> Result<String, ConfigError> {
    let utf16 = |units: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16(&units.as_chunks().0.iter().copied().map(unit).collect::<Vec<u16>>()).ok()
    };
    let text = match bytes {
        [0xFF, 0xFE, units @ ..] => utf16(units, u16::from_le_bytes),
        [0xFE, 0xFF, units @ ..] => utf16(units, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, text @ ..] | text => String::from_utf8(text.to_vec()).ok(),
    };
    text.filter(|text| !text.contains('\0'))
        .ok_or_else(|| ConfigError::general("the config is not UTF-8; save it as UTF-8"))
}

/// Parses the text. A key that stands twice is an error: one of two `deniedScopes` must not be lost in silence.
pub fn parse(text: &str) -> Result<Value, ConfigError> {
    let parsed = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &SYNTAX)
        .map_err(|error| ConfigError::general(format!("the config is not valid JSON: {error}")))?;
    let root =
        parsed.value.ok_or_else(|| ConfigError::general("the config is empty; run `autorag-host init --force`"))?;
    refuse_repeated_keys(&root, "")?;
    Ok(root.into())
}

fn refuse_repeated_keys(value: &ast::Value<'_>, path: &str) -> Result<(), ConfigError> {
    match value {
        ast::Value::Object(object) => {
            let mut seen = std::collections::HashSet::new();
            object.properties.iter().try_for_each(|property| {
                let key = child(path, property.name.as_str());
                if !seen.insert(property.name.as_str()) {
                    return Err(ConfigError::at(key, "this key stands twice; merge the two"));
                }
                refuse_repeated_keys(&property.value, &key)
            })
        }
        ast::Value::Array(array) => (array.elements.iter().enumerate())
            .try_for_each(|(index, element)| refuse_repeated_keys(element, &format!("{path}[{index}]"))),
        _ => Ok(()),
    }
}

/// The place of `key` inside the place `parent`.
pub fn child(parent: &str, key: &str) -> String {
    match (parent, key) {
        (only, "" | ".") | ("", only) => only.to_owned(),
        _ => format!("{parent}.{key}"),
    }
}

/// Reads the object at the place `path` into a type.
pub fn typed<T: DeserializeOwned>(value: &Value, path: &str) -> Result<T, ConfigError> {
    // serde would take an array's elements for the fields, in order.
    if value.is_array() {
        return Err(ConfigError::at(path, "expected an object, not an array"));
    }
    serde_path_to_error::deserialize(value).map_err(|error| {
        let message = error.inner().to_string().replace("a sequence", "an array").replace("a map", "an object");
        ConfigError::at(child(path, &error.path().to_string()), message)
    })
}

/// Each key of `value`, which is at the place `path`, that `schema` does not list. `$ref` is not followed.
pub fn unknown_keys(schema: &Value, value: &Value, path: &str) -> Vec<ConfigError> {
    let alternatives = ["anyOf", "oneOf", "allOf"].iter().filter_map(|keyword| schema[keyword].as_array()).flatten();
    let schemas: Vec<&Value> = std::iter::once(schema).chain(alternatives).collect();
    match value {
        Value::Array(items) => {
            let Some(item_schema) = schemas.iter().find_map(|schema| schema.get("items")) else { return Vec::new() };
            let items = items.iter().enumerate();
            items.flat_map(|(index, item)| unknown_keys(item_schema, item, &format!("{path}[{index}]"))).collect()
        }
        Value::Object(object) => {
            let known: Vec<_> =
                schemas.iter().filter_map(|schema| schema["properties"].as_object()).flatten().collect();
            let others = schemas.iter().map(|schema| &schema["additionalProperties"]).find(|others| others.is_object());
            let check = |(key, value): (&String, &Value)| {
                let place = child(path, key);
                match known.iter().find(|(name, _)| *name == key).map(|(_, schema)| *schema).or(others) {
                    Some(schema) => unknown_keys(schema, value, &place),
                    None if known.is_empty() => Vec::new(),
                    None => match nearest(key, known.iter().map(|(name, _)| name.as_str())) {
                        Some(name) => vec![ConfigError::at(place, format!("unknown key; did you mean `{name}`?"))],
                        None => vec![ConfigError::at(place, "unknown key")],
                    },
                }
            };
            object.iter().flat_map(check).collect()
        }
        _ => Vec::new(),
    }
}

/// The JSON Schema of a type, with nothing behind a `$ref`.
pub fn schema_of<T: schemars::JsonSchema>() -> Value {
    let settings =
        schemars::generate::SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>().to_value()
}
