//! What may be seen and set over HTTP. Whoever has the operator's token there has no shell, and must not gain one, nor
//! a secret that is already stored.

use std::collections::BTreeSet;

use autorag_model::{
    config::{ConfigError, secret_variable},
    manifest::{Manifest, SEPARATE_MAIL_AND_CHAT, USE_IGNORE_FILES, collect_references, is_secret_name},
    scope::InstanceKey,
};
use serde_json::{Map, Value, json};

use super::{
    Trial,
    form::{FieldKind, Form, has_secret},
    masked_settings::shown_settings,
    source::{Source, entries},
};
use crate::engine::Engine;

/// The host's own keys that name no program, variable or file.
const HARMLESS_HOST_KEYS: [&str; 4] = ["maxDocuments", "timeoutMs", USE_IGNORE_FILES, SEPARATE_MAIL_AND_CHAT];

impl Engine {
    /// Every configured instance, and whether it is paused.
    pub fn configured(&self) -> Vec<(InstanceKey, bool)> {
        let is_running = |key: &InstanceKey| self.workspace.instances.iter().any(|instance| instance.key() == key);
        entries(self.config(), self.builtins()).map(|(key, _)| (key.clone(), !is_running(&key))).collect()
    }

    /// The [form](Self::form) with only the fields that may be set over HTTP, and those of their values that may be shown.
    pub fn remote_form(&self, source: &Source) -> Result<(Form, Map<String, Value>), ConfigError> {
        let (connector, mut form) = (self.connector_of(source)?, self.form(source)?);
        let manifest = connector.manifest();
        let mut closed = program_keys(manifest);
        closed.retain(|key| {
            !manifest.setup.iter().any(|method| method.ask.contains(key) || method.optional.contains(key))
        });
        closed.extend(manifest.host_keys().into_iter().map(|(key, _)| key));
        form.fields.retain(|field| !closed.contains(&field.key) || HARMLESS_HOST_KEYS.contains(&field.key.as_str()));

        let mut stored = shown_settings(&self.current_settings(source));
        // An address that needs no credential may be one, as that of a private feed is.
        for need in manifest.needs.http.iter().filter(|need| need.credential.is_none() && need.url.is_none()) {
            need.config.iter().for_each(|address| drop(stored.remove(address.first_key())));
        }
        stored.extend(source.settings.clone());
        let stored = Value::Object(stored);
        let shown = form.fields.iter().filter(|field| field.kind != FieldKind::Secret);
        let values =
            shown.filter_map(|it| Some((it.key.clone(), stored.pointer(&super::form::pointer(&it.key))?.clone())));
        let values = values.collect();
        Ok((form, values))
    }

    /// Sets settings that came over HTTP, or refuses them all.
    pub fn answer_remotely(&self, source: &mut Source, answers: &Map<String, Value>) -> Result<(), ConfigError> {
        let connector = self.connector_of(source)?;
        let programs = program_keys(connector.manifest());
        for (key, value) in answers {
            // rclone takes options in a remote's name, and some of them run a command.
            let name = value.as_str().map(|text| text.split(':').next().unwrap_or_default());
            let is_plain =
                value.is_null() || name.is_some_and(|it| !it.trim().is_empty() && !it.contains([',', '=', '"', '\'']));
            if programs.contains(key) && !is_plain {
                return Err(ConfigError::at(key, "give a plain name, since this is passed to a program"));
            }
            // Without its own secret, a source falls back on the server's variable.
            if is_secret_name(key) && value.as_str().is_none_or(|secret| secret.trim().is_empty()) {
                return Err(ConfigError::at(key, "give the secret itself, or leave this out to keep the stored one"));
            }
            self.answer(source, key, value.clone())?;
        }
        let (form, _) = self.remote_form(source)?;
        match answers.keys().find(|key| !form.fields.iter().any(|field| field.key == **key)) {
            Some(key) => Err(ConfigError::at(key, "this cannot be set here; use `autorag-host add`, or the config")),
            None => Ok(()),
        }
    }
}

impl Trial<'_> {
    /// Refuses to send a secret that the server already has to an address that came over HTTP. Every secret counts,
    /// also one that these settings do not use, since the next request could change that.
    pub fn refuse_redirected_secret(&self, answers: &Map<String, Value>) -> Result<(), ConfigError> {
        let (source, key) = (&self.sources[0], &self.keys[0]);
        let connector = self.base.connector_of(source)?;
        let needs = &connector.manifest().needs;
        let bases = needs.http.iter().filter(|need| need.credential.is_some()).filter_map(|need| need.config.as_ref());
        let mail = needs.mail.iter().flat_map(|_| ["host", "port", "tls", "user"]);
        let current = self.base.current_settings(source);
        let is_new = |key: &&str| answers.get(*key).is_some_and(|value| Some(value) != current.get(*key));
        let Some(address) = bases.map(|base| base.first_key()).chain(mail).find(is_new) else { return Ok(()) };

        // These include what the instance inherits from its skill's entry.
        let saved = entries(self.engine.config(), self.engine.builtins()).find(|(own, _)| own == key);
        let saved = json!(saved.map(|(_, entry)| &entry.connector));
        if !saved["oauth"].is_null() && self.missing_login(key).is_none() {
            return Err(ConfigError::at(address, "its login would go to the new address; use `autorag-host add`"));
        }
        let credentials = needs.credentials.iter().map(|(name, credential)| (name.as_str(), credential.env.as_deref()));
        for (name, variable) in credentials.chain(needs.mail.iter().map(|_| ("password", None))) {
            let is_there = has_secret(name, &saved) || variable.and_then(secret_variable).is_some();
            if is_there && !answers.contains_key(name) {
                let advice = format!("to use another address, enter `{name}` too, or use `autorag-host add`");
                return Err(ConfigError::at(address, advice));
            }
        }
        Ok(())
    }
}

/// The settings that become a program's arguments.
fn program_keys(manifest: &Manifest) -> BTreeSet<String> {
    let mut keys = BTreeSet::new();
    manifest.needs.commands.values().for_each(|need| collect_references(&json!(need.templates), &mut keys));
    keys
}
