//! Writes a first config from the paths and addresses that a person has.

use std::path::{Path, PathBuf};

use autorag_model::{
    config::{Config, ConfigError, Location},
    scope::InstanceKey,
};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{
    detect::{Detected, detect},
    legacy, write_json,
};
use crate::Engine;

/// The tag of personal data, which the `agent` profile leaves out.
const PERSONAL: &str = crate::instance::PERSONAL_TAG;

/// What `init` did.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Initialised {
    /// Always true.
    pub ok: bool,
    /// The config that it wrote.
    pub wrote: Vec<PathBuf>,
    /// What it took each argument for.
    pub sources: Vec<Recognised>,
    /// The skills that the `agent` profile leaves out, because they hold personal data.
    pub hidden_from_agent: Vec<String>,
}

/// An argument of `init`, and the instance that it went to.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Recognised {
    /// The argument.
    pub argument: String,
    /// The instance.
    #[serde(flatten)]
    pub key: InstanceKey,
}

struct NewInstance {
    key: InstanceKey,
    tags: Vec<String>,
    connector: Map<String, Value>,
}

/// Writes a config for these paths and feed addresses, with a grant for each. `settings` are further top-level keys.
/// A legacy file in the current folder is its starting point.
pub fn init(
    location: &Location,
    arguments: &[String],
    settings: Map<String, Value>,
    force: bool,
) -> Result<Initialised, ConfigError> {
    if location.file.exists() && !force {
        return Err(ConfigError::general(format!(
            "{} exists; edit it, or replace it with --force",
            location.file.display()
        )));
    }
    let (mut instances, mut sources) = (Vec::new(), Vec::<Recognised>::new());
    for argument in arguments {
        if !sources.iter().any(|source| source.argument == *argument) {
            sources.push(Recognised { argument: argument.clone(), key: place(&mut instances, detect(argument)?) });
        }
    }

    let mut config = legacy::read(location)?.unwrap_or_else(|| json!({}));
    settings.into_iter().for_each(|(key, value)| config[key] = value);
    config["datasources"] = config["datasources"].as_object().cloned().unwrap_or_default().into();
    let mut hidden_from_agent = Vec::new();
    for NewInstance { key, tags, connector } in &instances {
        let entry = &mut config["datasources"][&key.skill];
        if instances.iter().filter(|other| other.key.skill == key.skill).count() > 1
            && (entry.is_null() || entry["instances"].is_object())
        {
            entry["instances"][&key.instance_id] = json!({"connector": connector});
        } else if entry.is_null() {
            *entry = json!({"connector": connector});
        } else {
            let advice =
                "autorag.config.json has this skill already; run init without that argument, then add it by hand";
            return Err(ConfigError::at(format!("datasources.{}", key.skill), advice));
        }
        grant(&mut config["datasourceAccess"], key, tags);
        if !tags.iter().any(|tag| tag == PERSONAL) {
            grant(&mut config["profiles"]["agent"], key, tags);
        } else if !hidden_from_agent.contains(&key.skill) {
            hidden_from_agent.push(key.skill.clone());
        }
    }
    for key in ["allowedTags", "allowedScopes"] {
        list(&mut config["datasourceAccess"][key]);
        list(&mut config["profiles"]["agent"][key]);
    }
    Engine::new(Config::from_value(&config, location.paths())?)?;
    write_json(&location.file, &config)?;
    Ok(Initialised { ok: true, wrote: vec![location.file.clone()], sources, hidden_from_agent })
}

/// Adds the argument to the first instance of its skill that has room for it, else to a new one.
fn place(instances: &mut Vec<NewInstance>, Detected { manifest, reference, value }: Detected) -> InstanceKey {
    for instance in instances.iter_mut().filter(|instance| instance.key.skill == manifest.name) {
        if reference.insert(&mut instance.connector, value.as_str().into()) {
            return instance.key.clone();
        }
    }
    let stem = Path::new(&value).file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let names = ["default".to_owned(), stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}-{number}")));
    let mut keys = names.map(|instance_id| InstanceKey { skill: manifest.name.clone(), instance_id });
    let key = keys.find(|key| instances.iter().all(|instance| instance.key != *key)).expect("the names never end");
    let mut connector = Map::new();
    reference.insert(&mut connector, value.into());
    instances.push(NewInstance { key: key.clone(), tags: manifest.tags, connector });
    key
}

fn grant(access: &mut Value, key: &InstanceKey, tags: &[String]) {
    for (name, value) in [("allowedTags", tags.first().cloned()), ("allowedScopes", Some(format!("{}/**", key.root())))]
    {
        let mut values = list(&mut access[name]);
        values.extend(value.map(Value::from).filter(|value| !values.contains(value)));
        access[name] = values.into();
    }
}

/// The array at this place, which is made if it is absent.
fn list(place: &mut Value) -> Vec<Value> {
    let values = place.as_array().cloned().unwrap_or_default();
    *place = values.clone().into();
    values
}
