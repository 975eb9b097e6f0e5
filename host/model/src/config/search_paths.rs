//! `searchPaths`: short for paths of the `files` skill, each granted to the caller without a profile.

use serde_json::{Map, Value, json};

use super::{ConfigError, InstanceConfig, Paths};
use crate::{
    pattern::{Pattern, PatternSet},
    scope::Hierarchy,
};

/// The skill that indexes `searchPaths`.
pub const LOCAL_SKILL: &str = "files";

/// Adds the paths to the skill's only instance, or to the one called `default`, and answers with that instance's id.
/// A value of the wrong type is left as it is, for the usual check to name.
pub(super) fn expand(listed: &[String], datasources: &mut Map<String, Value>) -> Result<Option<String>, ConfigError> {
    if let Some(index) = listed.iter().position(|path| path.trim().is_empty()) {
        return Err(ConfigError::at(format!("searchPaths[{index}]"), "the path is empty; name a file or folder"));
    }
    let mut add = || {
        let mut entry = settings(datasources, LOCAL_SKILL)?;
        let id = entry.get("instanceId").and_then(Value::as_str).unwrap_or("default").to_owned();
        let mut inherited = json!([]);
        if let Some(instances) = entry.get("instances").filter(|instances| instances.is_object()) {
            if instances.get(&id).is_some() {
                inherited = entry.get("connector").and_then(|shared| shared.get("paths")).cloned().unwrap_or(inherited);
            }
            entry = settings(entry.get_mut("instances")?.as_object_mut()?, &id)?;
        }
        let connector = entry.entry("connector").or_insert(json!({})).as_object_mut()?;
        connector.entry("paths").or_insert(inherited).as_array_mut()?.extend(listed.iter().cloned().map(Value::from));
        Some(id)
    };
    Ok(if listed.is_empty() { None } else { add() })
}

/// The entry's object, unless it is `false`.
fn settings<'a>(entries: &'a mut Map<String, Value>, name: &str) -> Option<&'a mut Map<String, Value>> {
    let entry = entries.entry(name).or_insert(true.into());
    if *entry == true {
        *entry = json!({});
    }
    entry.as_object_mut()
}

/// The scopes of the listed paths. A path's scope is `folders/<its last name>`.
pub(super) fn scopes(listed: &[String], instance: &InstanceConfig, paths: &Paths) -> Result<PatternSet, ConfigError> {
    let scope = |written: &str| {
        Hierarchy::new(["folders", &paths.resolve(written).file_name().unwrap_or_default().to_string_lossy()])
    };
    let all = instance.connector.get("paths").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
    let is_listed = |path: &&str| listed.iter().any(|written| paths.resolve(written) == paths.resolve(path));
    let ungranted: Vec<Hierarchy> = all.filter(|path| !is_listed(path)).map(scope).collect();
    let pattern = |(index, written): (usize, &String)| {
        let mistake = |message: &str| ConfigError::at(format!("searchPaths[{index}]"), message);
        if ungranted.contains(&scope(written)) {
            return Err(mistake(
                "a path of datasources.files ends in the same name, so it would be granted too; \
                 move that one to another instance",
            ));
        }
        Pattern::parse(&format!("{}{}/**", instance.key.root(), scope(written).as_str()))
            .map_err(|error| mistake(&error.to_string()))
    };
    listed.iter().enumerate().map(pattern).collect()
}

pub(super) fn is_target(instance: &InstanceConfig, id: &str) -> bool {
    instance.key.skill == LOCAL_SKILL && instance.key.instance_id == crate::text::nfc(id)
}

#[test]
fn the_paths_join_one_instance_and_only_they_are_granted() {
    let own = json!({"connector": {"paths": ["own"]}});
    let mut shared = own.clone();
    shared["instances"] = json!({"default": true});
    let mut beside = own.clone();
    beside["instances"] = json!({"work": true});
    for (entry, expected) in [
        (json!(true), r#"default ["docs"] /files/default/folders/docs/**"#),
        (json!({"instanceId": "home"}), r#"home ["docs"] /files/home/folders/docs/**"#),
        (own, r#"default ["own","docs"] /files/default/folders/docs/**"#),
        (shared, r#"default ["own","docs"] /files/default/folders/docs/**"#),
        (beside, r#"work ["own"] default ["docs"] /files/default/folders/docs/**"#),
        (json!(false), ""),
        (json!({"enabled": false}), ""),
    ] {
        let written = json!({"searchPaths": ["docs"], "datasources": {"files": entry}, "profiles": {"agent": {}}});
        let config = super::Config::from_value(&written, Paths::starting_at("/base".as_ref())).unwrap();
        let instances = config.instances.iter().map(|it| format!("{} {}", it.key.instance_id, it.connector["paths"]));
        let granted = config.access.listed_scopes.iter().map(|pattern| pattern.as_str().to_owned());
        assert_eq!(instances.chain(granted).collect::<Vec<_>>().join(" "), expected);
        assert!(config.profiles["agent"].listed_scopes.iter().next().is_none());
    }
}
