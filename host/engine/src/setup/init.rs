//! Writes a first config from the paths and addresses that a person has.

use std::path::{Path, PathBuf};

use autorag_model::{
    builtins::Builtins,
    config::{Config, ConfigError, Location},
    scope::InstanceKey,
    text::nfc,
};
use autorag_workspace::{PERSONAL_TAG, companion_key};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{
    detect::{Detected, detect},
    previous::Previous,
    write_json,
};
use crate::engine::Engine;

/// What `init` did.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Initialised {
    /// Always true.
    pub ok: bool,
    /// The config that it wrote.
    pub wrote: Vec<PathBuf>,
    /// The sources that the arguments are or hold.
    pub sources: Vec<Recognised>,
    /// The instances that the `agent` profile sees, apart from `denied_to_agent`.
    pub agent_sees: Vec<InstanceKey>,
    /// The scope patterns that the `agent` profile is denied.
    pub denied_to_agent: Vec<String>,
    /// The skills that the `agent` profile leaves out, because they hold personal data.
    pub hidden_from_agent: Vec<String>,
    /// The copy of the config that was replaced.
    pub old_config: Option<PathBuf>,
    /// What that had and the new one lacks, in sentences.
    pub dropped: Vec<String>,
}

/// A source, and the instance that it went to.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Recognised {
    /// The argument that it is or lies in.
    pub argument: String,
    /// Its absolute path, or its address.
    pub source: String,
    /// The instance.
    #[serde(flatten)]
    pub key: InstanceKey,
    /// The mail and chat in it.
    pub found: Vec<Found>,
}

/// Mail or chat in a folder, and the companion instance that reads it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Found {
    /// The companion.
    #[serde(flatten)]
    pub key: InstanceKey,
    /// The files and folders, below the source.
    pub paths: Vec<String>,
}

struct NewInstance {
    key: InstanceKey,
    tags: Vec<String>,
    /// Its entry, but for `connector`.
    settings: Map<String, Value>,
    connector: Map<String, Value>,
    /// It has its name from the config that is replaced, so no other source may join it.
    is_kept: bool,
    /// The config that is replaced kept some of it from the agent, in a way that cannot be carried over.
    is_withheld: bool,
}

/// Writes a config for these paths and feed addresses, with a grant for each. `settings` are the top-level keys that
/// it starts from. With `force` it replaces a config, and carries over its names and denials.
pub fn init(
    location: &Location,
    arguments: &[String],
    settings: Map<String, Value>,
    force: bool,
    builtins: &'static Builtins,
) -> Result<Initialised, ConfigError> {
    if location.file.exists() && !force {
        let advice = "edit it, or replace it with --force";
        return Err(ConfigError::general(format!("{} exists; {advice}", location.file.display())));
    }
    let previous = location.file.exists().then(|| Previous::read(location, builtins)).transpose()?;
    let (detected, mut instances) = (detect(arguments, builtins)?, Vec::new());
    let sources: Vec<_> =
        detected.iter().map(|it| recognised(it, place(&mut instances, it, previous.as_ref(), builtins))).collect();

    let mut config = Value::Object(settings);
    write_instances(&mut config, &instances)?;
    let mut dropped = Vec::new();
    if let Some(previous) = &previous {
        previous.carry_over(&mut config);
        dropped = previous.dropped(&detected, &config);
    }
    for NewInstance { key, .. } in instances.iter().filter(|instance| instance.is_withheld) {
        dropped.push(format!(
            "the profile `agent` is not granted {key}, since the old config may have kept some of it from that \
             profile; check the denials, and then add it to profiles.agent"
        ));
    }
    let workspace = Engine::with_builtins(Config::from_value(&config, location.paths())?, builtins)?.workspace;
    let old_config = previous.as_ref().map(Previous::keep_copy).transpose()?;
    write_json(&location.file, &config)?;

    let agent = workspace.config.filter(Some("agent"))?;
    let (seen, unseen): (Vec<_>, Vec<_>) =
        workspace.with_companions().partition(|it| agent.instance(it.key(), &it.tags()).is_some());
    let is_there = |key: &InstanceKey| {
        workspace.supported().any(|it| it.key() == key)
            || sources.iter().flat_map(|it| &it.found).any(|it| it.key == *key)
    };
    let personal = unseen.iter().filter(|it| is_there(it.key()) && it.tags().iter().any(|tag| tag == PERSONAL_TAG));
    let hidden_from_agent: std::collections::BTreeSet<_> = personal.map(|it| it.key().skill.clone()).collect();
    Ok(Initialised {
        ok: true,
        wrote: vec![location.file.clone()],
        agent_sees: seen.iter().map(|instance| instance.key().clone()).collect(),
        denied_to_agent: agent.denied_scopes.iter().map(|pattern| pattern.as_str().to_owned()).collect(),
        hidden_from_agent: hidden_from_agent.into_iter().collect(),
        sources,
        old_config,
        dropped,
    })
}

fn recognised(source: &Detected, key: InstanceKey) -> Recognised {
    let found = source.found.iter().map(|(skill, paths)| Found {
        key: companion_key(skill, &key),
        paths: paths.iter().map(|path| path.to_string_lossy().into_owned()).collect(),
    });
    Recognised { argument: source.argument.clone(), source: source.value.clone(), found: found.collect(), key }
}

/// Adds a source to the instance that it had, else to the first new one of its skill that has room, else to its own.
fn place(
    instances: &mut Vec<NewInstance>,
    source: &Detected,
    previous: Option<&Previous>,
    builtins: &Builtins,
) -> InstanceKey {
    let (skill, old) = (&source.rule.skill, previous.and_then(|previous| previous.instance_of(source)));
    let add_to = |instance: &mut NewInstance| {
        if !source.rule.written.config.insert(&mut instance.connector, source.value.as_str().into()) {
            return None;
        }
        let is_personal = instance.tags.iter().any(|tag| tag == PERSONAL_TAG);
        instance.is_withheld |= !is_personal && previous.is_some_and(|it| it.would_widen(&instance.key, &source.value));
        Some(instance.key.clone())
    };
    let may_join = |instance: &&mut NewInstance| match old {
        Some(old) => instance.key == old.entry.key,
        None => instance.key.skill == *skill && !instance.is_kept,
    };
    if let Some(key) = instances.iter_mut().filter(may_join).find_map(add_to) {
        return key;
    }
    let mut instance = match old {
        Some(old) => NewInstance {
            key: old.entry.key.clone(),
            tags: old.tags(),
            settings: old.entry.settings.clone(),
            connector: old.entry.connector.clone(),
            is_kept: true,
            is_withheld: false,
        },
        None => {
            let stem = Path::new(&source.value).file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
            let stem =
                nfc(if stem.trim().is_empty() || source.value.contains("://") { skill } else { &stem }).into_owned();
            let names =
                ["default".to_owned(), stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}-{number}")));
            let mut keys = names.map(|instance_id| InstanceKey { skill: skill.clone(), instance_id });
            let is_free = |key: &InstanceKey| {
                instances.iter().all(|instance| instance.key != *key) && !previous.is_some_and(|it| it.has_name(key))
            };
            NewInstance {
                key: keys.find(is_free).expect("the names never end"),
                tags: builtins.manifest(skill).map(|manifest| manifest.tags.clone()).unwrap_or_default(),
                settings: Map::new(),
                connector: Map::new(),
                is_kept: false,
                is_withheld: false,
            }
        }
    };
    add_to(&mut instance);
    let key = instance.key.clone();
    instances.push(instance);
    key
}

fn write_instances(config: &mut Value, instances: &[NewInstance]) -> Result<(), ConfigError> {
    config["datasources"] = config["datasources"].as_object().cloned().unwrap_or_default().into();
    if let Some(NewInstance { key, .. }) = instances.iter().find(|it| !config["datasources"][&it.key.skill].is_null()) {
        let advice = "the file of --from has this skill already; run init without that argument, then add it by hand";
        return Err(ConfigError::at(format!("datasources.{}", key.skill), advice));
    }
    for NewInstance { key, tags, settings, connector, is_withheld, .. } in instances {
        let is_alone = instances.iter().filter(|other| other.key.skill == key.skill).count() == 1;
        let mut entry = &mut config["datasources"][&key.skill];
        if !is_alone || key.instance_id != "default" {
            entry = &mut entry["instances"][&key.instance_id];
        }
        *entry = settings.clone().into();
        entry["connector"] = json!(connector);
        grant(&mut config["datasourceAccess"], key, tags);
        if !is_withheld && !tags.iter().any(|tag| tag == PERSONAL_TAG) {
            grant(&mut config["profiles"]["agent"], key, tags);
        }
    }
    for key in ["allowedTags", "allowedScopes"] {
        list(&mut config["datasourceAccess"][key]);
        list(&mut config["profiles"]["agent"][key]);
    }
    Ok(())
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
