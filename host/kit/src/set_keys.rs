//! The keys that are given with `--set`.

use autorag_engine::{model::config::json::unknown_keys, sandbox::Connector};
use serde_json::{Map, Value, json};

use crate::{Error, Result};

/// Fails on a key that the connector does not have. In a config that is only a warning, but here it was just typed.
pub fn check_set_keys(connector: &Connector, given: &Map<String, Value>) -> Result<()> {
    let schema = connector.config_schema();
    // Without a schema of its own, a connector may have any key.
    let unknown = connector.manifest().config_schema.as_ref().map(|_| unknown_keys(schema, &json!(given), ""));
    let Some(first) = unknown.iter().flatten().next() else { return Ok(()) };
    let known = schema["properties"].as_object().into_iter().flat_map(Map::keys);
    let known: Vec<&str> = known.map(String::as_str).collect();
    Err(Error::Mistake(format!("--set {}: {} (the keys are {})", first.key, first.message, known.join(", "))))
}
