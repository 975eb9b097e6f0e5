//! What an extractor says it is and reads. `extractors/README.md` is the reference.

use serde::{Deserialize, Serialize};

use super::{ManifestError, check_name, number, read};

/// How much of a file's start the host looks at to choose its extractors.
pub const START_BYTES: usize = 512;

/// An extractor's manifest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct ExtractorManifest {
    /// Its name.
    pub name: String,
    /// Its own version.
    pub version: String,
    /// Which formats it reads.
    pub description: String,
    /// Raised when the same bytes would give other text.
    #[serde(default = "number::<1>")]
    pub data_version: u32,
    /// Whether its files are pictures, which give nothing without OCR and are not fetched then.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_ocr: bool,
    /// Which files it is offered.
    pub accepts: Accepts,
}

/// Which files an extractor is offered.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Accepts {
    /// Those that start with one of these.
    pub starts_with_hex: Vec<String>,
    /// Those with one of these extensions, in lower case and without the dot.
    pub extensions: Vec<String>,
    /// Those with one of these media types, in lower case and without parameters.
    pub media_types: Vec<String>,
    /// Any that looks like text.
    pub text: bool,
    /// Any that no other extractor has read.
    pub fallback: bool,
}

impl ExtractorManifest {
    /// Reads and checks a manifest.
    pub fn parse(json: &str) -> Result<Self, ManifestError> {
        let manifest: Self = read(json)?;
        check_name(&manifest.name)?;
        let Accepts { starts_with_hex, extensions, media_types, .. } = &manifest.accepts;
        let is_signature = |hex: &String| {
            (2..=2 * START_BYTES).contains(&hex.len())
                && hex.len().is_multiple_of(2)
                && hex.bytes().all(|digit| digit.is_ascii_hexdigit())
        };
        let is_plain = |text: &str| !text.is_empty() && text == text.trim().to_lowercase();
        let mistakes = [
            (manifest.accepts == Accepts::default(), "accepts", "say which files it reads"),
            (!starts_with_hex.iter().all(is_signature), "accepts.startsWithHex", "give 1 to 512 bytes in hex"),
            (
                !extensions.iter().all(|extension| is_plain(extension) && !extension.contains('.')),
                "accepts.extensions",
                "write each in lower case, without a dot",
            ),
            (
                !media_types.iter().all(|kind| is_plain(kind) && !kind.contains([';', '*'])),
                "accepts.mediaTypes",
                "write each in lower case, without parameters or `*`",
            ),
        ];
        let mistake = mistakes.into_iter().find(|(is_wrong, ..)| *is_wrong);
        mistake.map_or(Ok(manifest), |(_, key, message)| Err(ManifestError::new(key, message)))
    }
}

impl Accepts {
    /// Whether a file with this start has one of the signatures.
    pub fn has_signature(&self, start: &[u8]) -> bool {
        self.starts_with_hex.iter().any(|hex| {
            let byte_at = |index: usize| u8::from_str_radix(hex.get(2 * index..2 * index + 2)?, 16).ok();
            start.len() >= hex.len() / 2 && (0..hex.len() / 2).all(|index| byte_at(index) == Some(start[index]))
        })
    }
}

#[test]
fn a_rule_that_could_never_match_is_a_mistake() {
    for (accepts, key) in [
        ("{}", "accepts"),
        (r#"{"startsWithHex": ["abc"]}"#, "accepts.startsWithHex"),
        (r#"{"extensions": [".epub"]}"#, "accepts.extensions"),
        (r#"{"mediaTypes": ["image/*"]}"#, "accepts.mediaTypes"),
        (r#"{"extension": []}"#, "accepts.extension"),
    ] {
        let json = format!(r#"{{"name": "x", "version": "1", "description": "X.", "accepts": {accepts}}}"#);
        assert_eq!(ExtractorManifest::parse(&json).unwrap_err().key, key);
    }
}
