//! From the entries under `datasources` to one checked setting for each instance.

use serde_json::{Map, Value};

use super::{
    ConfigError, Paths,
    file::{Limits, SkillEntry},
    json::{child, schema_of, typed, unknown_keys},
    typos,
};
use crate::{
    config::{ComponentFile, component::is_sha256, typos::is_typo},
    schedule::Timing,
    scope::InstanceKey,
    text::nfc,
};

/// The longest chunk, unless an instance says otherwise.
pub const DEFAULT_MAX_CHUNK_CHARS: usize = 2000;

/// One enabled instance, with all that it inherits from its skill.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InstanceConfig {
    /// Its name.
    pub key: InstanceKey,
    /// Its tags, if the config replaces the connector's.
    pub tags: Option<Vec<String>>,
    /// Whether people see only what its source lets them read, which is nothing if its connector cannot tell.
    pub is_mirrored: bool,
    /// The connector's settings, as written.
    pub connector: Map<String, Value>,
    /// The connector, if it is not built in.
    pub component: Option<ComponentFile>,
    /// When it is refreshed.
    pub timing: Timing,
    /// How often a refresh reconciles, if the config says.
    pub reconcile_interval_ms: Option<u64>,
    /// The longest chunk.
    pub max_chunk_chars: usize,
    /// The limits that the config sets.
    pub limits: Limits,
    /// The places of the skill's entry and of the instance's own, each with what is written there.
    pub(super) entries: Vec<(String, Value)>,
}

impl InstanceConfig {
    /// Where in the file a setting such as `connector.paths[0]` is written, or would be.
    pub fn place_of(&self, setting: &str) -> String {
        let names: Vec<&str> = setting.split('[').next().unwrap_or_default().split('.').take(2).collect();
        let pointer = format!("/{}", names.join("/"));
        let written = self.entries.iter().rev().find(|(_, entry)| entry.pointer(&pointer).is_some());
        written.or(self.entries.last()).map_or_else(String::new, |(place, _)| child(place, setting))
    }

    /// The settings of an instance of another skill that follows this one: its limits and its rhythm, and no more.
    pub fn companion(&self, key: InstanceKey) -> Self {
        Self {
            key,
            tags: None,
            connector: Map::new(),
            reconcile_interval_ms: None,
            entries: Vec::new(),
            ..self.clone()
        }
    }

    /// Whether it is a [`companion`](Self::companion), which no config names.
    pub fn is_companion(&self) -> bool {
        self.entries.is_empty()
    }

    /// A mistake in one of its settings.
    pub fn mistake(&self, setting: &str, message: impl Into<String>) -> ConfigError {
        ConfigError::at(self.place_of(setting), message)
    }
}

/// The enabled instances of `datasources`. Unknown keys are added to `warnings`.
pub(super) fn read_all(
    datasources: &Map<String, Value>,
    paths: &Paths,
    warnings: &mut Vec<ConfigError>,
) -> Result<Vec<InstanceConfig>, ConfigError> {
    let schema = schema_of::<SkillEntry>();
    let mut read_entry = |value: &Value, place: String| {
        let value = value.as_bool().map_or_else(|| value.clone(), |enabled| serde_json::json!({"enabled": enabled}));
        let entry: SkillEntry = typed(&value, &place)?;
        typos::check_entry(&value, &place)?;
        warnings.extend(unknown_keys(&schema, &value, &place));
        Ok::<_, ConfigError>((entry, (place, value)))
    };
    let mut instances = Vec::new();
    for (skill, value) in datasources {
        let (entry, mut shared) = read_entry(value, child("datasources", skill))?;
        // Each instance keeps a copy of this, so with the others in it memory would grow as their square.
        if let Some(settings) = shared.1.as_object_mut() {
            settings.remove("instances");
        }
        match (&entry.instances, &entry.instance_id) {
            _ if entry.enabled == Some(false) => {}
            (None, id) => instances.push(resolve(skill, id.as_deref().unwrap_or("default"), vec![shared], paths)?),
            (Some(_), Some(_)) => {
                return Err(ConfigError::at(
                    child(&shared.0, "instanceId"),
                    "remove it: the keys of `instances` are the ids",
                ));
            }
            (Some(listed), None) => {
                for (id, value) in listed {
                    let (entry, own) = read_entry(value, format!("{}.instances.{id}", shared.0))?;
                    if entry.instances.is_some() || entry.instance_id.is_some() {
                        return Err(ConfigError::at(own.0, "an instance cannot have `instances` or `instanceId`"));
                    }
                    if entry.enabled != Some(false) {
                        instances.push(resolve(skill, id, vec![shared.clone(), own], paths)?);
                    }
                }
            }
        }
    }
    Ok(instances)
}

/// A skill's entry with an instance's laid over it.
pub(super) fn merge<'a>(entries: impl IntoIterator<Item = &'a Value>) -> Map<String, Value> {
    let mut merged = Map::new();
    for entry in entries.into_iter().filter_map(Value::as_object) {
        // An instance's own rhythm replaces its skill's, in whichever way each is written.
        if RHYTHM_KEYS.iter().any(|key| entry.contains_key(*key)) {
            merged.retain(|key, _| !RHYTHM_KEYS.contains(&key.as_str()));
        }
        for (key, value) in entry.iter().filter(|(key, _)| *key != "instances") {
            match (merged.get_mut(key), value) {
                (Some(Value::Object(inherited)), Value::Object(own)) => overlay(inherited, own),
                _ => drop(merged.insert(key.clone(), value.clone())),
            }
        }
    }
    merged
}

fn resolve(skill: &str, id: &str, entries: Vec<(String, Value)>, paths: &Paths) -> Result<InstanceConfig, ConfigError> {
    let entry: SkillEntry = typed(&Value::Object(merge(entries.iter().map(|(_, entry)| entry))), &entries[0].0)?;
    let sha256 = entry.sha256.map(|hash| hash.to_ascii_lowercase());
    let mut instance = InstanceConfig {
        key: InstanceKey { skill: skill.to_owned(), instance_id: nfc(id).into_owned() },
        tags: entry.tags,
        is_mirrored: entry.mirror_permissions != Some(false),
        connector: entry.connector,
        component: entry.component.map(|path| ComponentFile { path: paths.resolve(&path), sha256: sha256.clone() }),
        timing: Timing::default(),
        reconcile_interval_ms: entry.reconcile_interval_ms,
        max_chunk_chars: entry.max_chunk_chars.unwrap_or(DEFAULT_MAX_CHUNK_CHARS),
        limits: entry.limits,
        entries,
    };
    instance.timing =
        Timing::new(entry.schedule.as_deref(), entry.timezone.as_deref(), entry.polling_interval_ms, entry.watch)
            .map_err(|(setting, advice)| instance.mistake(setting, advice))?;
    let Limits { memory_mb, stall_seconds, document_mb, response_mb, parallelism, .. } = instance.limits;
    let Limits { file_mb, extract_seconds, extract_memory_mb, sync_seconds, store_mb, .. } = instance.limits;
    let mistakes = [
        (id.trim().is_empty(), "instanceId", "an instance needs a name"),
        (instance.max_chunk_chars < 100, "maxChunkChars", "give 100 or more"),
        (sha256.is_some_and(|hash| !is_sha256(&hash)), "sha256", "give 64 hex digits"),
        (
            [
                memory_mb,
                stall_seconds,
                sync_seconds,
                store_mb,
                document_mb,
                response_mb,
                parallelism,
                file_mb,
                extract_seconds,
                extract_memory_mb,
            ]
            .contains(&Some(0)),
            "limits",
            "a limit cannot be 0",
        ),
        (
            instance.limits.requests_per_second.is_some_and(|pace| pace < 0.001),
            "limits.requestsPerSecond",
            "give 0.001 or more",
        ),
        (instance.connector.contains_key("token"), "connector.token", LITERAL_SECRET),
    ];
    match mistakes.into_iter().find(|(wrong, ..)| *wrong) {
        Some((_, setting, message)) => Err(instance.mistake(setting, message)),
        None => Ok(instance),
    }
}

const RHYTHM_KEYS: [&str; 2] = ["schedule", "pollingIntervalMs"];

const LITERAL_SECRET: &str =
    "a secret does not belong in the config; name its variable in `tokenEnv`, or its file in `tokenFile`";

fn overlay(inherited: &mut Map<String, Value>, own: &Map<String, Value>) {
    // An instance's `tokenFile` must not lose to the `tokenEnv` that it inherits.
    for secret in own.keys().filter_map(|key| key.strip_suffix("File")) {
        inherited.remove(&format!("{secret}Env"));
    }
    inherited.extend(own.clone());
}

impl InstanceConfig {
    /// Refuses a connector's setting that is misspelt or stands outside `connector`. Any of them may be one that
    /// leaves something out, as `exclude` and `channels` do.
    pub fn check_spelling(&self, known: &Map<String, Value>) -> Result<(), ConfigError> {
        let is_unset = |key: &&String| !self.connector.contains_key(*key);
        for name in self.connector.keys().filter(|name| !known.contains_key(*name)) {
            let place = child("connector", name);
            if ["tags", "enabled"].contains(&name.as_str()) {
                return Err(self.mistake(&place, "this key belongs beside `connector`, not in it"));
            }
            if let Some(meant) = known.keys().filter(is_unset).find(|key| is_typo(name, key)) {
                return Err(self.mistake(&place, format!("unknown key; did you mean `{meant}`?")));
            }
        }
        let own = schema_of::<SkillEntry>();
        let mut beside = self.entries.iter().filter_map(|(_, entry)| entry.as_object()).flat_map(Map::keys);
        match beside.find(|name| known.contains_key(*name) && own["properties"].get(name).is_none()) {
            Some(name) => Err(self.mistake(name, "this key belongs in `connector`")),
            None => Ok(()),
        }
    }
}

#[test]
fn an_instance_keeps_no_copy_of_the_others() {
    let datasources = serde_json::json!({"rss": {"tags": ["news"], "instances": {"town": {}, "harbour": {}}}});
    let paths = Paths::starting_at(std::path::Path::new("."));
    let instances = read_all(datasources.as_object().unwrap(), &paths, &mut Vec::new()).unwrap();
    assert_eq!(instances[0].entries[0].1, serde_json::json!({"tags": ["news"]}));
}
