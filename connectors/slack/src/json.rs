//! Reading JSON whose fields come and go, and change type, with the years and the app that wrote it.

use autorag_sdk::Result;
use serde::de::DeserializeOwned;
use serde_json::{Value, value::RawValue};

/// A string that is not blank.
pub fn string(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.trim().is_empty())
}

/// The elements of a list, and none of anything else.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Reads one element of a list.
pub fn parse<T: DeserializeOwned>(raw: &RawValue) -> Result<T> {
    autorag_sdk::json::parse(raw.get())
}
