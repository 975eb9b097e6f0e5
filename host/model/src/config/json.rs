//! Reads JSON as people save it, and finds the keys that a schema does not know.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use jsonc_parser::{CollectOptions, ParseOptions, ast};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::ConfigError;
use crate::text::nearest;

/// Room for some 20,000 feeds, or ten times a system's certificates.
const MAX_FILE_BYTES: u64 = 2 << 20;

const MAX_DEPTH: usize = 64;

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

/// The text of a config, a secret or a key. A path that names a mailbox or a device by mistake is refused at once.
pub fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, format!("it is over {} MiB", MAX_FILE_BYTES >> 20)));
    }
    decode(&bytes).map_err(|_| io::Error::new(io::ErrorKind::InvalidData, "it is not UTF-8; save it as UTF-8"))
}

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
        parsed.value.ok_or_else(|| ConfigError::general("the config is empty; start with `autorag-host add`"))?;
    check_structure(&root, "", 0)?;
    Ok(root.into())
}

fn check_structure(value: &ast::Value<'_>, path: &str, depth: usize) -> Result<(), ConfigError> {
    match value {
        ast::Value::Object(_) | ast::Value::Array(_) if depth == MAX_DEPTH => {
            Err(ConfigError::at(format!("{path:.80}…"), format!("the nesting is over {MAX_DEPTH} levels deep")))
        }
        ast::Value::Object(object) => {
            let mut seen = std::collections::HashSet::new();
            object.properties.iter().try_for_each(|property| {
                let key = child(path, property.name.as_str());
                if !seen.insert(property.name.as_str()) {
                    return Err(ConfigError::at(key, "this key stands twice; merge the two"));
                }
                check_structure(&property.value, &key, depth + 1)
            })
        }
        ast::Value::Array(array) => (array.elements.iter().enumerate())
            .try_for_each(|(index, element)| check_structure(element, &format!("{path}[{index}]"), depth + 1)),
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
