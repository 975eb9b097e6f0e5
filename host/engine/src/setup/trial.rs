//! Adding and removing sources. A new one is tried under a config that exists only in memory, and saved if it works.

use std::sync::Arc;

use autorag_model::{
    config::{AGENT_PROFILE, Config, ConfigError},
    diagnostic::{Code, Severity},
    scope::InstanceKey,
};
use autorag_sandbox::oauth::forget_login;
use autorag_sync::{Account, InstanceReceipt, PurgeOptions, Silent, StoreReport};
use autorag_workspace::{builtin_paths, companion_key, store_of};
use serde_json::{Map, Value};
use tempfile::TempPath;

use super::{
    Changed, Draft,
    form::{FieldKind, pointer},
    grants::whole,
    secrets,
    source::{Source, already_added, enclosing, entries},
};
use crate::engine::Engine;

/// Sources whose settings are sound, and that are not yet in the config.
pub struct Trial<'a> {
    /// The sources, with files in place of their secrets. Their `profiles` may still be changed.
    pub sources: Vec<Source>,
    /// The names that they are going to have.
    pub keys: Vec<InstanceKey>,
    pub(super) base: &'a Engine,
    pub(super) engine: Engine,
    secrets: Vec<TempPath>,
}

impl Engine {
    /// Checks the sources' settings, without reading from them. The config stays as it is.
    pub fn try_sources(&self, mut sources: Vec<Source>) -> Result<Trial<'_>, ConfigError> {
        for source in &sources {
            self.refuse_missing(source)?;
        }
        let mut files = Vec::new();
        for source in &mut sources {
            files.extend(self.store_secrets(source)?);
            // The default tags of a stranger's connector are known only from its store, and a grant needs them now.
            if !source.is_edit && self.builtins().find(&source.skill).is_none() && !source.entry.contains_key("tags") {
                let siblings = self.config().entries.iter().filter(|entry| entry.key.skill == source.skill);
                let written = siblings.filter_map(|entry| entry.settings.get("tags")).next().cloned();
                let default = self.connector_of(source)?.manifest().tags.clone();
                source.entry.insert("tags".to_owned(), written.unwrap_or(default.into()));
            }
        }
        let Changed { value: keys, engine, .. } = self.preview(|draft| draft.add(&sources))?;
        for (key, source) in keys.iter().zip(&sources) {
            let diagnostics = engine.indexer().check(&[key.to_string()])?;
            let is_given = |message: &str| source.settings.keys().any(|key| message.contains(&format!(".{key}: ")));
            let mistake = diagnostics.into_iter().find(|it| match it.code {
                Code::ConfigUnknownKey => is_given(&it.message),
                _ => it.severity == Severity::Error,
            });
            if let Some(mistake) = mistake {
                return Err(ConfigError::general(mistake.message));
            }
        }
        Ok(Trial { sources, keys, base: self, engine, secrets: files })
    }

    fn refuse_missing(&self, source: &Source) -> Result<(), ConfigError> {
        if let Some(field) = self.form(source)?.missing() {
            let (skill, key) = (&source.skill, &field.key);
            let advice = match field.kind {
                FieldKind::Secret => {
                    format!("type it on a terminal, or pass --set {key}File=FILE or --set {key}Env=VARIABLE")
                }
                _ => format!("pass --set {key}=VALUE. {}", field.help.trim_end_matches('.')),
            };
            return Err(ConfigError::general(format!("{skill} needs `{key}`; {advice}")));
        }
        let paths = self.connector_of(source)?.manifest().needs.paths(&source.settings, &self.config().paths);
        match paths.iter().find(|path| !path.exists()) {
            Some(path) => Err(ConfigError::general(format!("{} does not exist; check the path", path.display()))),
            None => Ok(()),
        }
    }

    fn store_secrets(&self, source: &mut Source) -> Result<Vec<TempPath>, ConfigError> {
        let host_keys = self.connector_of(source)?.manifest().host_keys();
        let names = host_keys.iter().filter_map(|(key, _)| key.strip_suffix("Env")).chain(["oauth.clientSecret"]);
        let mut files = Vec::new();
        for name in names {
            let given = Value::Object(source.settings.clone());
            let Some(secret) = given.pointer(&pointer(name)).and_then(Value::as_str) else { continue };
            let (file, written) = secrets::store(self.config(), &source.skill, secret)?;
            source.put(&format!("{name}File"), written.into());
            source.put(&format!("{name}Env"), Value::Null);
            source.put(name, Value::Null);
            files.push(file);
        }
        if !source.is_edit {
            drop_nulls(&mut source.settings);
        }
        Ok(files)
    }

    /// Takes the instances of `SKILL` or `SKILL/INSTANCE` out of the config, with their grants, secrets and logins.
    pub fn remove(&self, name: &str, purges: bool) -> Result<Changed<Vec<InstanceKey>>, ConfigError> {
        let removed = self.edit(|draft| draft.remove(name, purges))?;
        removed.value.iter().for_each(|key| forget_login(&self.config().data_folder().join("logins"), key));
        Ok(removed)
    }

    /// Deletes what is stored of instances that have been removed, and of their companions.
    pub fn purge_removed(&self, keys: &[InstanceKey]) -> Vec<StoreReport> {
        let companions = |key| self.builtins().manifests().map(move |manifest| companion_key(&manifest.name, key));
        let purge = |key: InstanceKey| {
            let mut options = PurgeOptions::default();
            options.target = key.to_string();
            // The one mistake that there can be is that nothing is stored.
            self.maintenance().purge(&options).ok()
        };
        keys.iter().flat_map(|key| companions(key).chain([key.clone()])).filter_map(purge).collect()
    }
}

impl Trial<'_> {
    /// The OAuth login that a source has yet to get, if any.
    pub fn missing_login(&self, key: &InstanceKey) -> Option<Account> {
        let account = self.engine.indexer().accounts(&[key.to_string()]).ok()?.pop()?;
        (account.oauth.login_command().is_some() && !account.oauth.is_logged_in()).then_some(account)
    }

    /// Checks a source's credentials and reach, as `health` does.
    pub fn probe(&self, key: &InstanceKey) -> Result<InstanceReceipt, ConfigError> {
        let mut receipt = self.engine.indexer().health(&[key.to_string()], Arc::new(Silent))?;
        receipt.datasources.pop().ok_or_else(|| ConfigError::general(format!("{key} cannot be checked")))
    }

    /// Writes the sources into the config, and answers with their names.
    pub fn save(self) -> Result<Changed<Vec<InstanceKey>>, ConfigError> {
        let saved = self.base.edit(|draft| draft.add(&self.sources))?;
        self.secrets.into_iter().for_each(|mut file| file.disable_cleanup(true));
        Ok(saved)
    }
}

impl Draft<'_> {
    fn add(&mut self, sources: &[Source]) -> Result<Vec<InstanceKey>, ConfigError> {
        self.separate_agent()?;
        let before = self.workspace()?;
        // A name stands for a store, so that of a removed source goes to no other unasked.
        let stored = before.stores.paths().unwrap_or_default();
        let has_data = |key: &InstanceKey| stored.iter().any(|path| path == store_of(&before.stores, key).path());
        let (mut keys, mut new) = (Vec::new(), Vec::new());
        for source in sources {
            if !source.is_edit {
                self.refuse_copy(&self.config()?, source)?;
                keys.push(self.insert(source, has_data)?);
                new.extend(keys.last().map(|key| (key.clone(), source)));
                continue;
            }
            let key = InstanceKey { skill: source.skill.clone(), instance_id: source.name.clone().unwrap_or_default() };
            self.change(&key, &source.settings)?;
            self.set_paused(&key, false)?;
            let mut grants = before.config.profiles.values().chain([&before.config.access]);
            if !source.profiles.is_empty() || !grants.any(|grant| grant.allowed_scopes.reaches(&key.root())) {
                new.push((key.clone(), source));
            }
            keys.push(key);
        }
        let is_listed = |key: &InstanceKey| before.config.access.listed_scopes.reaches(&key.root());
        new.retain(|(key, _)| !is_listed(key));
        self.grant_new(&before.config, &new)?;
        Ok(keys)
    }

    /// Grants sources to the operator and to their profiles. A wide pattern opens them to no agent unasked.
    fn grant_new(&mut self, before: &Config, new: &[(InstanceKey, &Source)]) -> Result<(), ConfigError> {
        self.allow(None, &new.iter().map(|(key, _)| whole(key)).collect::<Result<Vec<_>, _>>()?)?;
        for name in new.iter().flat_map(|(_, source)| &source.profiles) {
            self.add_profile(name)?;
        }
        let (config, builtins) = (self.config()?, self.base.builtins());
        let paths = builtin_paths(&config, builtins);
        // The denials of the source that it lies in do not hold for it.
        let is_nested = |key: &InstanceKey| {
            paths.iter().any(|(own, paths)| own == key && enclosing(before, builtins, paths).is_some())
        };
        for name in config.profiles.keys() {
            let (chosen, others): (Vec<_>, Vec<_>) = new.iter().partition(|(_, source)| source.profiles.contains(name));
            let hidden =
                others.into_iter().map(|(key, _)| key.clone()).filter(|it| name == AGENT_PROFILE || is_nested(it));
            self.hide(Some(name), &hidden.collect::<Vec<_>>())?;
            self.allow(Some(name), &chosen.iter().map(|(key, _)| whole(key)).collect::<Result<Vec<_>, _>>()?)?;
        }
        Ok(())
    }

    fn refuse_copy(&self, config: &Config, source: &Source) -> Result<(), ConfigError> {
        let builtins = self.base.builtins();
        let own = self.base.connector_of(source)?.manifest().needs.paths(&source.settings, &config.paths);
        for (key, paths) in builtin_paths(config, builtins) {
            if let Some(path) = own.iter().find(|path| paths.contains(path)) {
                return Err(already_added(&path.to_string_lossy(), &key));
            }
        }
        let new = secrets::resolved(config, &source.settings);
        let is_part = |new: &Value, old: &Value| match (new.as_array(), old.as_array()) {
            (Some(new), Some(old)) => new.iter().all(|item| old.contains(item)),
            _ => new == old,
        };
        // Two accounts that share an OAuth client differ only in their logins.
        let is_same = |old: Map<String, Value>| {
            !new.contains_key("oauth")
                && old.len() == new.len()
                && new.iter().all(|(key, new)| old.get(key).is_some_and(|old| is_part(new, old)))
        };
        let mut others = entries(config, builtins).filter(|(key, _)| key.skill == source.skill);
        let is_blank = |entry: &autorag_model::config::Entry| {
            entry.connector.is_empty() && !config.instances.iter().any(|instance| instance.key == entry.key)
        };
        match others.find(|(_, entry)| !is_blank(entry) && is_same(secrets::resolved(config, &entry.connector))) {
            Some((key, _)) => Err(already_added("this source", &key)),
            None => Ok(()),
        }
    }
}

fn drop_nulls(settings: &mut Map<String, Value>) {
    settings.retain(|_, value| !value.is_null());
    settings.values_mut().filter_map(Value::as_object_mut).for_each(drop_nulls);
}
