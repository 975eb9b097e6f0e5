//! Putting instances into a config's text, changing them and taking them out. No other instance changes by that.

use autorag_model::{
    config::{Config, ConfigError},
    scope::InstanceKey,
    text::{nearest, nfc},
};
use autorag_workspace::{builtin_paths, companion_key, folder_name};
use serde_json::{Map, Value, json};

use super::{
    Draft,
    source::{Source, enclosing, entries},
};

const SECTION: &str = "datasources";

/// What all instances of a skill have in common.
const COMPONENT_KEYS: [&str; 2] = ["component", "sha256"];

impl Draft<'_> {
    /// Writes a new instance. If it has no name, it gets the first that is free and not `is_reserved`.
    pub(super) fn insert(
        &mut self,
        source: &Source,
        is_reserved: impl Fn(&InstanceKey) -> bool,
    ) -> Result<InstanceKey, ConfigError> {
        let skill = self.written_skill(&source.skill)?;
        if self.text.get(&[SECTION, &skill]).is_some_and(|entry| entry == false || entry == json!({"enabled": false})) {
            self.text.remove(&[SECTION, &skill]);
        }
        let before = self.config()?;
        let key = self.free_name(&before, source, is_reserved)?;
        let mut entry = source.entry.clone();
        entry.insert("connector".to_owned(), source.settings.clone().into());
        if self.text.get(&[SECTION, &skill]).is_none() && key.instance_id == "default" {
            self.text.set(&[SECTION, &skill], &entry.into());
            return Ok(key);
        }
        self.make_room(&skill)?;
        for (name, value) in COMPONENT_KEYS.iter().filter_map(|name| Some((name, entry.shift_remove(*name)?))) {
            self.text.set(&[SECTION, &skill, name], &value);
        }
        self.text.set(&[SECTION, &skill, "instances", &key.instance_id], &entry.into());
        self.check_others(&before, &[])?;
        Ok(key)
    }

    /// Changes an instance's settings. `null` takes a key out.
    pub(super) fn change(&mut self, key: &InstanceKey, settings: &Map<String, Value>) -> Result<(), ConfigError> {
        let path = self.path_of(key)?;
        let mut changes: Vec<(Vec<&str>, &Value)> = Vec::new();
        for (name, value) in settings {
            match value.as_object().filter(|_| name == "oauth") {
                Some(oauth) => changes.extend(oauth.iter().map(|(inner, value)| (vec!["oauth", inner], value))),
                None => changes.push((vec![name], value)),
            }
        }
        for (keys, value) in &changes {
            let place = [&borrowed(&path)[..], &["connector"], keys].concat();
            if value.is_null() { self.text.remove(&place) } else { self.text.set(&place, value) }
        }
        let config = self.config()?;
        let now = entries(&config, self.base.builtins()).find(|(own, _)| own == key);
        let now = json!(now.map(|(_, entry)| &entry.connector));
        match changes.iter().find(|(keys, value)| keys.iter().fold(&now, |object, name| &object[name]) != *value) {
            Some((keys, _)) => Err(ConfigError::general(format!(
                "{key} gets `{}` from its skill's entry or from searchPaths; change it there",
                keys.join(".")
            ))),
            None => Ok(()),
        }
    }

    /// Stops or resumes the refreshes and searches of an instance. Its data and its grants stay.
    pub fn set_paused(&mut self, key: &InstanceKey, is_paused: bool) -> Result<(), ConfigError> {
        let path = self.path_of(key)?;
        self.push_down(&path[1]);
        let enabled = [&borrowed(&path)[..], &["enabled"]].concat();
        // This also turns an entry that is `true` or `false` into an object.
        self.text.set(&enabled, &false.into());
        if !is_paused {
            self.text.remove(&enabled);
        }
        Ok(())
    }

    /// Takes the instances of `SKILL` or `SKILL/INSTANCE` out, with their grants. It answers with them. Their
    /// denials go only with their documents, if the caller `purges` those.
    pub fn remove(&mut self, name: &str, purges: bool) -> Result<Vec<InstanceKey>, ConfigError> {
        let (before, builtins) = (self.config()?, self.base.builtins());
        let keys = self.named(&before, name)?;
        let paths = builtin_paths(&before, builtins);
        for key in &keys {
            let companions = builtins.manifests().map(|manifest| companion_key(&manifest.name, key));
            let own = paths.iter().find(|(own, _)| own == key).map(|(_, paths)| &paths[..]).unwrap_or_default();
            let outer = enclosing(&before, builtins, own).filter(|outer| !keys.contains(outer));
            self.drop_grants(key, &companions.collect::<Vec<_>>(), outer.is_some() || !purges)?;
            if let Some(outer) = outer {
                self.notes.push(format!(
                    "{key} keeps an entry that is switched off, so that {outer} does not index its files"
                ));
                self.set_paused(key, true)?;
                continue;
            }
            let path = self.path_of(key)?;
            self.push_down(&path[1]);
            self.text.remove(&borrowed(&path));
            if before.access.listed_scopes.reaches(&key.root()) {
                self.text.remove(&["searchPaths"]);
            }
            if self.text.get(&[SECTION, &path[1], "instances"]) == Some(json!({})) {
                self.text.remove(&[SECTION, &path[1]]);
            }
        }
        self.check_others(&before, &keys)?;
        Ok(keys)
    }

    /// The instances, paused or not, that `SKILL` or `SKILL/INSTANCE` names.
    pub(super) fn named(&self, config: &Config, name: &str) -> Result<Vec<InstanceKey>, ConfigError> {
        let name = nfc(name.trim().trim_matches('/'));
        let all: Vec<_> = entries(config, self.base.builtins()).collect();
        let is_named = |key: &InstanceKey| key.skill == name || key.to_string() == name;
        let named = all.iter().filter(|(key, entry)| is_named(key) || is_named(&entry.key));
        let named: Vec<InstanceKey> = named.map(|(key, _)| key.clone()).collect();
        if !named.is_empty() {
            return Ok(named);
        }
        let known: Vec<String> = all.iter().map(|(key, _)| key.to_string()).collect();
        let advice = nearest(&name, known.iter().map(String::as_str).chain(all.iter().map(|(key, _)| &*key.skill)))
            .map_or("`autorag-host status` lists those that are".to_owned(), |it| format!("did you mean `{it}`?"));
        Err(ConfigError::general(format!("no datasource `{name}` is configured; {advice}")))
    }

    fn free_name(
        &self,
        config: &Config,
        source: &Source,
        is_reserved: impl Fn(&InstanceKey) -> bool,
    ) -> Result<InstanceKey, ConfigError> {
        let key = |name: &str| InstanceKey { skill: source.skill.clone(), instance_id: nfc(name.trim()).into_owned() };
        // Many file systems take `Work` and `work` for one folder.
        let folder = |key: &InstanceKey| format!("{}/{}", key.skill, folder_name(&key.instance_id)).to_lowercase();
        let used: Vec<String> = entries(config, self.base.builtins()).map(|(key, _)| folder(&key)).collect();
        if let Some(key) = source.name.as_deref().map(key) {
            let taken = format!("{key} is already added; give another name, or remove it first");
            return if used.contains(&folder(&key)) { Err(ConfigError::general(taken)) } else { Ok(key) };
        }
        let stem = source.stem.to_lowercase().split_whitespace().collect::<Vec<_>>().join("-");
        // Companions' names start with `in-`.
        let stem = if stem.is_empty() || stem.starts_with("in-") { &source.skill } else { &stem };
        let names =
            ["default".to_owned(), stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}-{number}")));
        let is_free = |key: &InstanceKey| !used.contains(&folder(key)) && !is_reserved(key);
        Ok(names.map(|name| key(&name)).find(is_free).expect("the names never end"))
    }

    /// Gives a skill's entry `instances`. Its only instance moves in there, and keeps its name and so its data.
    fn make_room(&mut self, skill: &str) -> Result<(), ConfigError> {
        let Some(entry) = self.text.get(&[SECTION, skill]) else { return Ok(()) };
        if entry["instances"].is_object() {
            self.push_down(skill);
            return Ok(());
        }
        for name in COMPONENT_KEYS.iter().chain(&["instanceId"]) {
            self.text.remove(&[SECTION, skill, name]);
        }
        self.text.nest(&[SECTION, skill], &["instances", entry["instanceId"].as_str().unwrap_or("default")])?;
        for (name, value) in COMPONENT_KEYS.iter().filter_map(|name| Some((name, entry.get(name)?))) {
            self.text.set(&[SECTION, skill, name], value);
        }
        Ok(())
    }

    /// Moves a source or a pause that all instances of a skill inherit into each, so that one can change alone.
    fn push_down(&self, skill: &str) {
        let entry = self.text.get(&[SECTION, skill]).unwrap_or_default();
        let Some(instances) = entry["instances"].as_object() else { return };
        let manifest = self.base.builtins().manifest(skill);
        let shared = entry["connector"].as_object().into_iter().flatten();
        let sources = shared.filter(|(name, _)| manifest.is_some_and(|it| it.is_source_key(name)));
        for (id, own) in instances {
            for (name, value) in sources.clone().filter(|(name, _)| own["connector"][name].is_null()) {
                self.text.set(&[SECTION, skill, "instances", id, "connector", name], value);
            }
            if entry["enabled"] == false || *own == false {
                self.text.set(&[SECTION, skill, "instances", id, "enabled"], &false.into());
            }
        }
        sources.for_each(|(name, _)| self.text.remove(&[SECTION, skill, "connector", name]));
        self.text.remove(&[SECTION, skill, "enabled"]);
    }

    /// Refuses a change by which an instance would lose its name, its source or its tags.
    fn check_others(&self, before: &Config, changed: &[InstanceKey]) -> Result<(), ConfigError> {
        let after = self.config()?;
        let after: std::collections::HashMap<_, _> = after.entries.iter().map(|entry| (&entry.key, entry)).collect();
        for (key, old) in entries(before, self.base.builtins()).filter(|(key, _)| !changed.contains(key)) {
            let new = after.get(&old.key);
            if !new.is_some_and(|new| {
                new.connector == old.connector && new.settings.get("tags") == old.settings.get("tags")
            }) {
                return Err(ConfigError::general(format!("this would also change {key}, so edit the config by hand")));
            }
        }
        Ok(())
    }

    /// The name under which the config lists a skill, which may be an alias.
    fn written_skill(&self, skill: &str) -> Result<String, ConfigError> {
        let config = self.config()?;
        let mut entries = entries(&config, self.base.builtins());
        Ok(entries.find(|(key, _)| key.skill == skill).map_or(skill.to_owned(), |(_, entry)| entry.key.skill.clone()))
    }

    /// The keys that lead to an instance's own entry.
    fn path_of(&self, key: &InstanceKey) -> Result<Vec<String>, ConfigError> {
        self.named(&self.config()?, &key.to_string())?;
        let mut path = vec![SECTION.to_owned(), self.written_skill(&key.skill)?];
        if let Some(Value::Object(instances)) = self.text.get(&[SECTION, &path[1], "instances"]) {
            let id = instances.keys().find(|id| nfc(id) == key.instance_id).unwrap_or(&key.instance_id);
            path.extend(["instances".to_owned(), id.clone()]);
        }
        Ok(path)
    }
}

fn borrowed(path: &[String]) -> Vec<&str> {
    path.iter().map(String::as_str).collect()
}
