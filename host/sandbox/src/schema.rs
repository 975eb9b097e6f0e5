//! Holds a `connector` object to the manifest's JSON Schema, and says at which key it fails.

use autorag_model::{
    config::{
        ConfigError, InstanceConfig,
        json::{child, unknown_keys},
    },
    manifest::{Manifest, ManifestError},
};
use boon::{Compiler, ErrorKind, InstanceToken, SchemaIndex, Schemas, SchemeUrlLoader, ValidationError};
use serde_json::{Map, Value, json};

const LOCATION: &str = "urn:autorag:config";

pub(crate) struct ConfigSchema {
    json: Value,
    compiled: Schemas,
    root: SchemaIndex,
    /// Whether the manifest lists the connector's keys, so that any other can be called unknown.
    is_declared: bool,
}

impl ConfigSchema {
    pub(crate) fn compile(manifest: &Manifest) -> Result<Self, ManifestError> {
        let invalid = |message: String| ManifestError::new("configSchema", message);
        let mut json = manifest.config_schema.clone().unwrap_or_else(|| json!({"type": "object"}));
        let properties =
            json.as_object_mut().map(|schema| schema.entry("properties").or_insert_with(|| Map::new().into()));
        let properties = properties
            .and_then(Value::as_object_mut)
            .ok_or_else(|| invalid("give the schema of an object".to_owned()))?;
        properties.extend(manifest.host_keys());

        let (mut compiler, mut compiled) = (Compiler::new(), Schemas::new());
        // With no scheme registered, a stranger's `$ref` can load no file.
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        compiler.add_resource(LOCATION, json.clone()).map_err(|error| invalid(format!("{error:#}")))?;
        let root = compiler.compile(LOCATION, &mut compiled).map_err(|error| invalid(format!("{error:#}")))?;
        Ok(Self { json, compiled, root, is_declared: manifest.config_schema.is_some() })
    }

    pub(crate) fn as_json(&self) -> &Value {
        &self.json
    }

    pub(crate) fn validate(&self, instance: &InstanceConfig) -> Result<Vec<ConfigError>, ConfigError> {
        let config = Value::Object(instance.connector.clone());
        let unknown = if self.is_declared { unknown_keys(&self.json, &config, "connector") } else { Vec::new() };
        let unknown = unknown.into_iter().map(|key| instance.mistake(&key.key, key.message));
        let Err(error) = self.compiled.validate(&config, self.root) else {
            if let Some(known) = self.json["properties"].as_object().filter(|_| self.is_declared) {
                instance.check_spelling(known)?;
            }
            return Ok(unknown.collect());
        };
        let (key, mut message) = describe(most_specific(&error));
        // A required key is most often missing because it is misspelt.
        let suggestion = format!("`{}`?", key.rsplit('.').next().unwrap_or_default());
        if let Some(misspelt) = unknown.into_iter().find(|unknown| unknown.message.ends_with(&suggestion)) {
            message =
                format!("{message}; is `{}` meant to be it?", misspelt.key.rsplit('.').next().unwrap_or_default());
        }
        Err(instance.mistake(&key, message))
    }
}

/// Among alternatives, the one that went deepest and whose type fitted is the one that was meant.
fn most_specific<'e, 's, 'v>(error: &'e ValidationError<'s, 'v>) -> &'e ValidationError<'s, 'v> {
    let promise = |cause: &&ValidationError<'_, '_>| {
        (cause.instance_location.tokens.len(), !matches!(cause.kind, ErrorKind::Type { .. }))
    };
    error.causes.iter().rev().map(most_specific).max_by_key(promise).unwrap_or(error)
}

fn describe(error: &ValidationError<'_, '_>) -> (String, String) {
    let key = error.instance_location.tokens.iter().fold("connector".to_owned(), |key, token| match token {
        InstanceToken::Prop(name) => child(&key, name),
        InstanceToken::Item(index) => format!("{key}[{index}]"),
    });
    match &error.kind {
        ErrorKind::Required { want } => (child(&key, want.first().unwrap_or(&"")), "this key is required".to_owned()),
        ErrorKind::Type { got, want } => {
            let wanted: Vec<String> = want.iter().map(|kind| kind.to_string()).filter(|kind| kind != "null").collect();
            (key, format!("expected {}, found {got}", wanted.join(" or ")))
        }
        // Its own text repeats the value, which may be a private address.
        ErrorKind::Pattern { want, .. } => (key, format!("expected text that matches {want}")),
        other => (key, other.to_string()),
    }
}
