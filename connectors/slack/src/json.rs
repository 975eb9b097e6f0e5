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

/// Reads one element of a list. Slack cuts previews in the middle of an emoji, which leaves half a surrogate pair.
pub fn parse<T: DeserializeOwned>(raw: &RawValue) -> Result<T> {
    Ok(serde_json::from_str(raw.get()).or_else(|_| serde_json::from_str(&without_lone_surrogates(raw.get())))?)
}

fn without_lone_surrogates(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut mended, mut rest) = (String::new(), json);
    while let Some(start) = rest.find('\\') {
        mended.push_str(&rest[..start]);
        rest = &rest[start..];
        let (length, is_lone) = match (unit(rest), rest.get(6..).and_then(unit)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => (12, false),
            (Some(0xD800..=0xDFFF), _) => (6, true),
            _ => (rest.ceil_char_boundary(2), false),
        };
        mended.push_str(if is_lone { "\u{FFFD}" } else { &rest[..length] });
        rest = &rest[length..];
    }
    mended + rest
}
