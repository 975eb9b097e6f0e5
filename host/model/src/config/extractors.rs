//! The entries under `extractors`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    ComponentFile, ConfigError, Paths,
    json::{child, typed},
};
use crate::config::component::is_sha256;

/// An extractor that is not built in.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(expecting = "false or an object")]
#[schemars(extend("type" = ["object", "boolean"]))]
pub(super) struct ExtractorEntry {
    /// Its file.
    component: String,
    /// The SHA-256 of that file. A file that differs is refused.
    sha256: Option<String>,
}

/// What the config says of one extractor.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExtractorSetting {
    /// Whether a built-in one is used.
    Builtin(bool),
    /// One from a file.
    Added(ComponentFile),
}

pub(super) fn read_all(
    entries: &Map<String, Value>,
    paths: &Paths,
) -> Result<Vec<(String, ExtractorSetting)>, ConfigError> {
    let read = |name: &str, value: &Value| {
        if let Some(is_used) = value.as_bool() {
            return Ok(ExtractorSetting::Builtin(is_used));
        }
        let place = child("extractors", name);
        let ExtractorEntry { component, sha256 } = typed(value, &place)?;
        if sha256.as_deref().is_some_and(|hash| !is_sha256(hash)) {
            return Err(ConfigError::at(child(&place, "sha256"), "give 64 hex digits"));
        }
        let sha256 = sha256.map(|hash| hash.to_ascii_lowercase());
        Ok(ExtractorSetting::Added(ComponentFile { path: paths.resolve(&component), sha256 }))
    };
    entries.iter().map(|(name, value)| Ok((name.clone(), read(name, value)?))).collect()
}
