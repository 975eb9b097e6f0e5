//! Misspelt and misplaced keys that would open access if they were only ignored.

use serde_json::{Map, Value};

use super::{Config, ConfigError, json::child};

/// The profile that `mcp` takes if none is named.
pub const AGENT_PROFILE: &str = "agent";

/// The keys of a skill or an instance without which more is read, or is seen by more callers.
pub(super) const NARROWING_KEYS: [&str; 4] = ["tags", "enabled", "instances", "connector"];

const GRANT_KEYS: [&str; 3] = ["allowedTags", "allowedScopes", "deniedScopes"];

impl Config {
    /// The profile of an agent that names none. Only a config that has nothing like a profile gives it the operator's
    /// own grant, which is `None`.
    pub fn agent_profile(&self) -> Result<Option<&'static str>, ConfigError> {
        const ADVICE: &str =
            r#"write "profiles": {"agent": {"allowedTags": […], "allowedScopes": […]}}, or pass --profile NAME"#;
        if self.profiles.contains_key(AGENT_PROFILE) {
            return Ok(Some(AGENT_PROFILE));
        }
        let (key, fault) = match (self.profiles.keys().next(), &self.stray_profile) {
            (Some(_), _) => {
                let names: Vec<_> = self.profiles.keys().take(10).map(|name| format!("`{name}`")).collect();
                ("profiles", format!("it has {} but no `{AGENT_PROFILE}`", names.join(", ")))
            }
            (None, Some(key)) => (key.as_str(), "this unknown key seems meant as a profile".to_owned()),
            (None, None) => return Ok(None),
        };
        Err(ConfigError::at(key, format!("{fault}, and an agent is not given your own grant in its place; {ADVICE}")))
    }
}

/// The first unknown key that looks like a profile, or holds a grant.
pub(super) fn stray_profile(config: &Value, unknown: &[ConfigError]) -> Option<String> {
    let seems_meant = |place: &&String| {
        let name = place.rsplit('.').next().unwrap_or_default();
        let value = place.split('.').fold(config, |value, key| &value[key]);
        is_grant_key(name) || holds_grant(value) || ["profiles", AGENT_PROFILE].iter().any(|key| is_typo(name, key))
    };
    unknown.iter().map(|mistake| &mistake.key).find(seems_meant).cloned()
}

fn is_grant_key(name: &str) -> bool {
    GRANT_KEYS.iter().any(|key| is_typo(name, key))
}

fn holds_grant(value: &Value) -> bool {
    match value {
        Value::Object(object) => object.iter().any(|(key, value)| is_grant_key(key) || holds_grant(value)),
        Value::Array(items) => items.iter().any(holds_grant),
        _ => false,
    }
}

/// Refuses a misspelt `tags`, `enabled` and the like in the entry of a skill or an instance.
pub(super) fn check_entry(entry: &Value, place: &str) -> Result<(), ConfigError> {
    for name in entry.as_object().into_iter().flat_map(Map::keys) {
        if is_typo(name, "disabled") {
            return Err(ConfigError::at(child(place, name), r#"unknown key; write "enabled": false"#));
        }
        if let Some(meant) = NARROWING_KEYS.iter().find(|key| is_typo(name, key) && entry.get(key).is_none()) {
            return Err(ConfigError::at(child(place, name), format!("unknown key; did you mean `{meant}`?")));
        }
    }
    Ok(())
}

/// Whether `written` is `meant`, but for its case, its separators and one slip of the finger.
pub(super) fn is_typo(written: &str, meant: &str) -> bool {
    let plain = |key: &str| key.to_lowercase().replace(['_', '-', ' '], "");
    strsim::osa_distance(&plain(written), &plain(meant)) <= 1
}
