//! AutoRAG's `autorag.config.json`, made fit to be read from another folder.

use autorag_model::{
    config::{Config, ConfigError, Location, Paths, json},
    manifest::ConfigRef,
};
use serde_json::Value;

use crate::find_builtin;

/// The legacy file with its paths made absolute, if it is to take the place of an absent home config.
pub(super) fn read(home: &Location) -> Result<Option<Value>, ConfigError> {
    let Some(file) = home.legacy_file() else { return Ok(None) };
    let legacy = Location { file, named: true };
    let paths = legacy.paths();
    let mut config = json::parse(&legacy.read()?.unwrap_or_default())?;
    let workspace = Config::from_value(&config, paths.clone())?.workspace;
    config["workspacePath"] = workspace.to_string_lossy().into();
    for key in ["searchPaths[]", "memoryPath"] {
        make_absolute(&mut config, key, &Paths::starting_at(&workspace));
    }
    for (skill, entry) in config.get_mut("datasources").and_then(Value::as_object_mut).into_iter().flatten() {
        let needs = find_builtin(skill).and_then(|builtin| builtin.manifest()).map(|manifest| manifest.needs.files);
        let granted = needs.into_iter().flatten().map(|need| format!("connector.{}", need.config.as_str()));
        for key in granted.chain(["component", "connector.tokenFile", "connector.caFile"].map(str::to_owned)) {
            make_absolute(entry, &key, &paths);
            let instances = entry.get_mut("instances").and_then(Value::as_object_mut);
            instances.into_iter().flatten().for_each(|(_, instance)| make_absolute(instance, &key, &paths));
        }
    }
    Ok(Some(config))
}

fn make_absolute(object: &mut Value, key: &str, paths: &Paths) {
    if let Ok(reference) = ConfigRef::try_from(key.to_owned()) {
        reference.strings(object).for_each(|(_, path)| *path = paths.resolve(path).to_string_lossy().into_owned());
    }
}
