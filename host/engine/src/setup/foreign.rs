//! Another folder's config, such as AutoRAG's `autorag.config.json`, made fit to be read from the home folder.

use std::path::Path;

use autorag_model::{
    builtins::Builtins,
    config::{Config, ConfigError, Location, Paths, json},
    manifest::ConfigRef,
};
use serde_json::{Map, Value};

/// The keys of a config, with its paths made absolute. Nothing that it names is read or run.
pub fn read_foreign(file: &Path, builtins: &Builtins) -> Result<Map<String, Value>, ConfigError> {
    let location = Location { file: Paths::starting_at(file).base, named: true };
    let paths = location.paths();
    let mut config = json::parse(&location.read()?.unwrap_or_default())?;
    let workspace = Config::from_value(&config, paths.clone())?.workspace;
    config["workspacePath"] = workspace.to_string_lossy().into();
    make_absolute(&mut config, "searchPaths[]", &Paths::starting_at(&workspace));
    for (skill, entry) in config.get_mut("datasources").and_then(Value::as_object_mut).into_iter().flatten() {
        for need in builtins.manifest(skill).into_iter().flat_map(|manifest| &manifest.needs.files) {
            let key = format!("connector.{}", need.config.as_str());
            make_absolute(entry, &key, &paths);
            let instances = entry.get_mut("instances").and_then(Value::as_object_mut);
            instances.into_iter().flatten().for_each(|(_, instance)| make_absolute(instance, &key, &paths));
        }
    }
    make_files_absolute(&mut config, &paths);
    Ok(config.as_object().cloned().unwrap_or_default())
}

fn make_absolute(object: &mut Value, key: &str, paths: &Paths) {
    if let Ok(reference) = ConfigRef::try_from(key.to_owned()) {
        reference.strings(object).for_each(|(_, path)| *path = paths.resolve(path).to_string_lossy().into_owned());
    }
}

/// The same for components, secrets' files, programs and models, wherever they stand.
fn make_files_absolute(value: &mut Value, paths: &Paths) {
    for (key, value) in value.as_object_mut().into_iter().flatten() {
        let Value::String(text) = value else {
            make_files_absolute(value, paths);
            continue;
        };
        let is_program = key == "binaryPath" && text.contains(std::path::is_separator);
        if key == "component" || key.ends_with("File") || is_program || key == "model" && text.starts_with('.') {
            *text = paths.resolve(text).to_string_lossy().into_owned();
        }
    }
}
