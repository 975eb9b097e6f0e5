//! The JSON Schema of `config.json`, from the config's types and the connectors' manifests.

use autorag_model::config::{
    ConfigError,
    file::{ConfigFile, SkillEntry},
    json::schema_of,
};
use autorag_workspace::Provider;
use serde_json::{Map, Value, json};

use crate::engine::Engine;

impl Engine {
    /// The schema, with the settings of each built-in connector and of each component that this config names.
    pub fn config_schema(&self) -> Result<Value, ConfigError> {
        let mut skills = Map::new();
        let built_in: Vec<_> =
            self.builtins().connectors.iter().map(|builtin| (builtin.name, Provider::Builtin(builtin))).collect();
        let added = self.workspace.instances.iter().filter(|instance| matches!(instance.provider, Provider::File(_)));
        let providers = built_in.iter().map(|(name, provider)| (*name, provider));
        for (name, provider) in
            providers.chain(added.map(|instance| (instance.key().skill.as_str(), &instance.provider)))
        {
            let connector = self
                .indexer()
                .connector(provider)
                .map_err(|why| ConfigError::at(format!("datasources.{name}"), why))?;
            let manifest = connector.manifest();
            let aliases = manifest.aliases.iter().filter(|_| matches!(provider, Provider::Builtin(_)));
            for name in aliases.map(String::as_str).chain([name]) {
                let mut entry = entry_schema(Some((name, connector.config_schema())));
                entry["description"] = manifest.description.as_str().into();
                skills.insert(name.to_owned(), entry);
            }
        }
        let mut schema = schema_of::<ConfigFile>();
        schema["title"] = "autorag-host config".into();
        schema["properties"]["datasources"]["properties"] = skills.into();
        schema["properties"]["datasources"]["additionalProperties"] = entry_schema(None);
        Ok(schema)
    }
}

fn entry_schema(connector: Option<(&str, &Value)>) -> Value {
    let embedded = |mut schema: Value| {
        schema
            .as_object_mut()
            .into_iter()
            .for_each(|schema| schema.retain(|key, _| !["$schema", "title"].contains(&key.as_str())));
        schema
    };
    let mut instance = embedded(schema_of::<SkillEntry>());
    instance["type"] = json!(["object", "boolean"]);
    let mut skill = instance.clone();
    if let Some((name, schema)) = connector {
        for (entry, level) in [(&mut skill, "skill"), (&mut instance, "instance")] {
            let mut schema = embedded(schema.clone());
            // A required key may stand at either level. The id keeps the schema's own `$ref`s pointing into it.
            schema.as_object_mut().map(|schema| schema.remove("required"));
            schema["$id"] = format!("urn:autorag:{name}:{level}").into();
            entry["properties"]["connector"] = schema;
        }
    }
    skill["properties"]["instances"]["additionalProperties"] = instance;
    skill
}
