//! The instances as they are written, unchecked and with the disabled ones, whose files are still their own.

use serde_json::{Map, Value};

use super::{ComponentFile, Paths, instance::merge};
use crate::{scope::InstanceKey, text::nfc};

/// One instance as it is written, with all that it inherits from its skill.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Entry {
    /// Its name, under the skill's name as it is written.
    pub key: InstanceKey,
    /// Its settings, without `connector` and without those that name instances.
    pub settings: Map<String, Value>,
    /// The connector's settings.
    pub connector: Map<String, Value>,
}

impl Entry {
    /// Its connector, if that is not built in.
    pub fn component(&self, paths: &Paths) -> Option<ComponentFile> {
        let text = |key: &str| self.settings.get(key)?.as_str();
        Some(ComponentFile {
            path: paths.resolve(text("component")?),
            sha256: text("sha256").map(str::to_ascii_lowercase),
        })
    }
}

pub(super) fn read_all(datasources: &Map<String, Value>) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (skill, shared) in datasources {
        let mut add = |id: &str, own: &Value| {
            let mut settings = merge([shared, own]);
            let connector = settings.get("connector").and_then(Value::as_object).cloned().unwrap_or_default();
            settings.retain(|key, _| !["connector", "instances", "instanceId"].contains(&key.as_str()));
            let key = InstanceKey { skill: skill.clone(), instance_id: nfc(id).into_owned() };
            entries.push(Entry { key, settings, connector });
        };
        match shared["instances"].as_object() {
            Some(instances) => instances.iter().for_each(|(id, own)| add(id, own)),
            None => add(shared["instanceId"].as_str().unwrap_or("default"), &Value::Null),
        }
    }
    entries
}

/// Each skill and key of its `connector` that none of the skill's `instances` inherits.
pub(super) fn unused_settings(datasources: &Map<String, Value>) -> Vec<(String, String)> {
    let mut unused = Vec::new();
    for (skill, shared) in datasources.iter().filter(|(_, shared)| shared["enabled"] != false) {
        let Some((instances, connector)) = shared["instances"].as_object().zip(shared["connector"].as_object()) else {
            continue;
        };
        let keys = connector.keys().filter(|key| instances.values().all(|own| own["connector"].get(key).is_some()));
        unused.extend(keys.map(|key| (skill.clone(), key.clone())));
    }
    unused
}
