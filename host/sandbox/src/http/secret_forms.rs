//! Finding a secret in an answer. Encoders disagree on which characters to escape, so each may be escaped or not.

use std::borrow::Cow;

use regex::bytes::{Regex, RegexBuilder};

pub(super) const REDACTED: &str = "[redacted]";

/// A shorter secret is not looked for: it would be found in ordinary text.
const MIN_BYTES: usize = 8;

/// The forms in which a server might echo some secrets.
pub(super) struct SecretForms(Option<Regex>);

impl SecretForms {
    pub(super) fn of(secrets: &[String]) -> Self {
        let sought = secrets.iter().filter(|secret| secret.len() >= MIN_BYTES);
        let patterns: Vec<String> = sought.map(|secret| secret.chars().map(spellings).collect()).collect();
        let build = || RegexBuilder::new(&patterns.join("|")).size_limit(usize::MAX).build();
        Self((!patterns.is_empty()).then(|| build().expect("escaped literals of any size are a pattern")))
    }

    pub(super) fn redact(&self, bytes: Vec<u8>) -> Vec<u8> {
        match self.0.as_ref().map(|echo| echo.replace_all(&bytes, REDACTED.as_bytes())) {
            Some(Cow::Owned(clean)) => clean,
            _ => bytes,
        }
    }
}

/// A pattern for the character as it is, in a URL, and in JSON.
fn spellings(character: char) -> String {
    let plain = character.to_string();
    if character.is_ascii_alphanumeric() {
        return plain;
    }
    let in_url: String = plain.bytes().map(|byte| format!("%(?i-u:{byte:02x})")).collect();
    let in_json: String = plain.encode_utf16().map(|unit| format!(r"\\u(?i-u:{unit:04x})")).collect();
    let in_form = if character == ' ' { r"|\+" } else { "" };
    format!(r"(?:{in_url}|{in_json}|\\?{}{in_form})", regex::escape(&plain))
}

#[test]
fn a_secret_is_found_whichever_characters_are_escaped() {
    let echo = SecretForms::of(&[r#"a/b+c= d"e\f~é"#.to_owned(), "short".to_owned()]);
    let redact = |text: &str| String::from_utf8(echo.redact(format!("<{text}>").into_bytes())).unwrap();
    for spelling in [
        r#"a/b+c= d"e\f~é"#,
        r#"a\/b+c\u003D d\"e\\f~\u00e9"#,
        "a/b%2Bc%3D%20d%22e%5Cf~%C3%A9",
        "a%2fb%2bc%3d+d%22e%5cf%7e%c3%a9",
    ] {
        assert_eq!(redact(spelling), "<[redacted]>", "{spelling}");
    }
    assert_eq!(redact("short a/b+c"), "<short a/b+c>");
}
