//! The config that `init --force` replaces, and what is carried over from it.
//!
//! A name stands for a store and for the denials written for it, so it stays with its source and goes to no other.

use std::{
    io::Write,
    path::{Path, PathBuf},
};

use autorag_model::{
    access::AccessFilter,
    builtins::Builtins,
    config::{Config, ConfigError, Entry, Location, json},
    manifest::Manifest,
    pattern::PatternSet,
    scope::InstanceKey,
    time::Timestamp,
};
use autorag_workspace::{PERSONAL_TAG, folder_name};
use serde_json::{Map, Value};

use super::detect::Detected;

/// These say where the stores are.
const KEPT_KEYS: [&str; 2] = ["workspacePath", "store"];
/// These say what is indexed and for whom.
const REWRITTEN_KEYS: [&str; 4] = ["datasources", "searchPaths", "datasourceAccess", "profiles"];

pub(super) struct Previous {
    bytes: Vec<u8>,
    written: Map<String, Value>,
    /// Its sources and grants, or none if it has a mistake in them.
    config: Config,
    is_understood: bool,
    instances: Vec<OldInstance>,
}

pub(super) struct OldInstance {
    pub entry: Entry,
    manifest: Option<&'static Manifest>,
    /// Its absolute paths and its addresses.
    sources: Vec<String>,
}

impl Previous {
    pub(super) fn read(location: &Location, builtins: &Builtins) -> Result<Self, ConfigError> {
        let bytes = std::fs::read(&location.file)
            .map_err(|error| ConfigError::general(format!("cannot read {}: {error}", location.file.display())))?;
        let parsed = json::decode(&bytes).and_then(|text| json::parse(&text));
        let written = parsed.as_ref().ok().and_then(Value::as_object).cloned().unwrap_or_default();
        let with_keys = |keys: &[&str]| {
            let kept = written.iter().filter(|(key, _)| keys.contains(&key.as_str()) || *key == KEPT_KEYS[0]);
            Config::from_value(&kept.map(|(key, value)| (key.clone(), value.clone())).collect(), location.paths())
        };
        let whole = with_keys(&REWRITTEN_KEYS);
        let is_understood = parsed.is_ok() && whole.is_ok() || bytes.trim_ascii().is_empty();
        let config =
            whole.or_else(|_| with_keys(&["datasources"])).or_else(|_| Config::parse("{}", location.paths()))?;
        let instances = config.entries.iter().map(|entry| OldInstance::new(entry.clone(), &config, builtins)).collect();
        Ok(Self { bytes, written, config, is_understood, instances })
    }

    /// The instance that had this source.
    pub(super) fn instance_of(&self, source: &Detected) -> Option<&OldInstance> {
        self.instances
            .iter()
            .find(|old| old.entry.key.skill == source.rule.skill && old.sources.contains(&source.value))
    }

    /// Whether the name was in use, or has a store from earlier.
    pub(super) fn has_name(&self, key: &InstanceKey) -> bool {
        let stores = self.config.data_folder().join("datasources").join(&key.skill);
        self.instances.iter().any(|old| old.entry.key.to_string().to_lowercase() == key.to_string())
            || stores.join(folder_name(&key.instance_id)).exists()
    }

    /// Whether granting a source to the agent might show it something that was kept from it.
    pub(super) fn would_widen(&self, key: &InstanceKey, source: &str) -> bool {
        let overlaps = |old: &&OldInstance| {
            let is_personal = old.manifest.iter().flat_map(|manifest| &manifest.tags).any(|tag| tag == PERSONAL_TAG);
            !is_personal
                && old.sources.iter().any(|it| Path::new(it).starts_with(source) || Path::new(source).starts_with(it))
        };
        let agent = self.config.profiles.get("agent");
        let was_restricted = |old: &OldInstance| {
            let OldInstance { entry, .. } = old;
            let without_denials =
                |filter: &AccessFilter| AccessFilter { denied_scopes: PatternSet::default(), ..filter.clone() };
            let is_whole =
                |filter: AccessFilter| filter.instance(&entry.key, &old.tags()).is_some_and(|it| it.is_unrestricted());
            let has_denials = agent.unwrap_or(&self.config.access).denied_scopes.reaches(&entry.key.root());
            // Denials and exclusions are carried over, and so go on holding for the same instance.
            !agent.map(without_denials).is_none_or(is_whole)
                || entry.key != *key && (has_denials || entry.connector.contains_key("exclude"))
        };
        !self.is_understood || self.instances.iter().filter(overlaps).any(was_restricted)
    }

    /// Puts the denials into the new config, and the place of the stores unless it has one.
    pub(super) fn carry_over(&self, config: &mut Value) {
        for (key, value) in self.written.iter().filter(|(key, _)| KEPT_KEYS.contains(&key.as_str())) {
            if config.get(key).is_none() {
                config[key] = value.clone();
            }
        }
        let add = |old: &Value, new: &mut Value| {
            let mut denials = new["deniedScopes"].as_array().cloned().unwrap_or_default();
            denials.extend(old["deniedScopes"].as_array().into_iter().flatten().cloned());
            new["deniedScopes"] = denials.into();
        };
        let has_denials = |grant: &&Value| grant["deniedScopes"].is_array();
        if let Some(old) = self.written.get("datasourceAccess").filter(has_denials) {
            add(old, &mut config["datasourceAccess"]);
        }
        for (name, old) in self.profiles().filter(|(_, old)| has_denials(old)) {
            add(old, &mut config["profiles"][name]);
        }
    }

    /// A sentence for each thing that the new config lacks.
    pub(super) fn dropped(&self, sources: &[Detected], config: &Value) -> Vec<String> {
        let mut lines = Vec::new();
        if !self.is_understood {
            lines.push(
                "the old config has a mistake, so not all of its names and denials could be carried over".to_owned(),
            );
        }
        for old in &self.instances {
            let key = &old.entry.key;
            let is_kept = |value: &&String| sources.iter().any(|it| it.rule.skill == key.skill && it.value == **value);
            let kept = old.sources.iter().filter(is_kept).count();
            if kept == 0 {
                lines.push(format!("{key} drops out; what is stored of it stays until `autorag-host purge {key}`"));
            } else if kept < old.sources.len() {
                let lost = old.sources.iter().filter(|value| !is_kept(value));
                // A feed's address may hold a secret.
                let lost: Vec<&str> = lost.map(|value| if value.contains("://") { "a feed" } else { value }).collect();
                lines.push(format!("{key} no longer has {}", lost.join(", ")));
            }
        }
        let others = self.profiles().filter(|(name, _)| *name != "agent");
        lines.extend(others.map(|(name, _)| format!("the profile `{name}` loses its grants and rights")));
        let is_lost = |key: &&String| !REWRITTEN_KEYS.contains(&key.as_str()) && config.get(key).is_none();
        lines.extend(self.written.keys().filter(is_lost).map(|key| format!("the setting `{key}` drops out")));
        lines
    }

    /// Saves it as it was, where no connector and no other user can read it.
    pub(super) fn keep_copy(&self) -> Result<PathBuf, ConfigError> {
        let folder = self.config.data_folder().join("old-configs");
        let file = folder.join(format!("config-{}.json", Timestamp::now().millis()));
        let write = || {
            autorag_platform::create_private_folder(&folder)?;
            let mut copy = autorag_platform::private_file_options().write(true).create_new(true).open(&file)?;
            copy.write_all(&self.bytes).and_then(|()| copy.sync_all())
        };
        write().map_err(|error| {
            ConfigError::general(format!(
                "cannot copy the old config to {}: {error}; nothing was changed",
                file.display()
            ))
        })?;
        Ok(file)
    }

    fn profiles(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.written.get("profiles").and_then(Value::as_object).into_iter().flatten()
    }
}

impl OldInstance {
    fn new(mut entry: Entry, config: &Config, builtins: &Builtins) -> Self {
        let manifest = builtins.manifest(&entry.key.skill).filter(|_| entry.component(&config.paths).is_none());
        let mut sources = Vec::new();
        if let Some(manifest) = &manifest {
            entry.key.skill.clone_from(&manifest.name);
            let paths = manifest.needs.paths(&entry.connector, &config.paths);
            sources.extend(paths.iter().map(|path| path.to_string_lossy().into_owned()));
            let mut connector = Value::Object(entry.connector.clone());
            for rule in manifest.detect.iter().filter(|rule| rule.url) {
                sources.extend(rule.config.strings(&mut connector).map(|(_, url)| url.clone()));
            }
            // What is left are the settings that stay with the name.
            entry.connector.retain(|key, _| !manifest.is_source_key(key));
            entry.settings.remove("enabled");
        }
        Self { entry, manifest, sources }
    }

    /// The config's tags, else the manifest's.
    pub(super) fn tags(&self) -> Vec<String> {
        let written = self.entry.settings.get("tags").and_then(|tags| serde_json::from_value(tags.clone()).ok());
        written.or_else(|| Some(self.manifest.as_ref()?.tags.clone())).unwrap_or_default()
    }
}
