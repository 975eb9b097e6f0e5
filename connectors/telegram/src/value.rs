//! JSON values as Telegram Desktop writes them.

use autorag_sdk::json;
use serde_json::Value;

/// Most versions write a control character as `\x1B`, which JSON forbids.
pub fn parse(json: &[u8]) -> Option<Value> {
    json::parse(json).ok().or_else(|| {
        let text = String::from_utf8_lossy(json);
        let parts: Vec<String> = text.split(r"\\").map(|part| part.replace(r"\x", r"\u00")).collect();
        json::parse(parts.join(r"\\")).ok()
    })
}

/// A number, or a string of one.
pub fn integer(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.parse().ok())
}
