//! Reading the JSON that services send.

use serde::de::DeserializeOwned;

use crate::Result;

/// Reads JSON. An error names the field that did not fit.
///
/// A service that cuts a text in the middle of an emoji leaves half a surrogate pair, for which `serde_json` would
/// refuse the whole answer. Here it becomes U+FFFD, as do bytes that are not UTF-8.
pub fn parse<T: DeserializeOwned>(json: impl AsRef<[u8]>) -> Result<T> {
    serde_json::from_slice(json.as_ref()).or_else(|_| {
        let mended = without_lone_surrogates(&String::from_utf8_lossy(json.as_ref()));
        Ok(serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(&mended))?)
    })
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

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn half_an_emoji_is_replaced_and_a_misfit_is_named() {
        assert_eq!(parse::<String>(r#""\ud83d\ude00\ud83d \ude00 \\ud83d""#).unwrap(), "😀\u{fffd} \u{fffd} \\ud83d");
        assert!(parse::<BTreeMap<String, u8>>(r#"{"size": "big"}"#).unwrap_err().detail.starts_with("size: "));
        assert!(parse::<String>("\"cut\\").is_err());
    }
}
