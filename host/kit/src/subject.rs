//! The component that a command is about.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use autorag_engine::{
    Engine,
    model::config::{ExtractorSetting, Paths, json::read_text},
    sandbox::Connector,
    sha256,
};
use serde_json::{Map, Value, json};

use crate::{AtPath, Error, Result, tree};

/// The file in a connector's folder that holds settings to try it with.
pub const SETTINGS_FILE: &str = "connector.json";

/// The settings in a folder's `connector.json`, if it has one.
pub fn read_settings(folder: &Path) -> Result<Option<Map<String, Value>>> {
    let file = folder.join(SETTINGS_FILE);
    file.exists().then(|| tree::read_json(&file)).transpose()
}

/// Whether an argument of `add` is a connector's file or address, and not something to index.
pub fn is_connector(argument: &str) -> bool {
    let is_recipe =
        |text: String| ["requests:", "documents:"].iter().all(|key| text.lines().any(|it| it.starts_with(key)));
    let is_yaml = argument.ends_with(".yaml") || argument.ends_with(".yml");
    argument.ends_with(".wasm")
        || argument.ends_with("recipe.yaml")
        || (is_yaml && read_text(Path::new(argument)).is_ok_and(is_recipe))
}

/// A compiled connector: a built-in, or one from a file.
#[non_exhaustive]
pub struct Subject {
    /// The connector.
    pub connector: Arc<Connector>,
    /// Its file, unless it is built in.
    pub file: Option<PathBuf>,
    /// The SHA-256 of the component.
    pub sha256: String,
}

impl Subject {
    /// The component in this file, else the configured or built-in connector of this name.
    pub fn find(engine: &Engine, name: &str) -> Result<Self> {
        let (bytes, file) = locate(engine, name)?;
        Ok(Self { connector: engine.indexer().load(&bytes)?, file, sha256: sha256(&bytes) })
    }

    /// Whether it can reach a program, a secret or an address that its settings do not name.
    pub fn reaches_beyond_its_settings(&self) -> bool {
        let needs = &self.connector.manifest().needs;
        let has_own_address = needs.http.iter().any(|need| need.public || need.url.is_some());
        has_own_address
            || !needs.commands.is_empty()
            || needs.credentials.values().any(|credential| credential.env.is_some())
    }

    /// A config with one instance of the connector, all of it granted.
    pub(crate) fn config(&self, engine: &Engine, mut entry: Value, workspace: &Path) -> Value {
        let mut skill = self.connector.manifest().name.clone();
        if let Some(file) = &self.file {
            (entry["component"], entry["sha256"]) = (json!(file), json!(self.sha256));
            // A built-in is developed from its file too.
            if engine.builtins().find(&skill).is_some() {
                skill.push_str("-trial");
            }
        }
        entry["tags"] = json!(["trial"]);
        let access = json!({"allowedTags": ["trial"], "allowedScopes": ["/**"]});
        json!({"workspacePath": workspace, "datasources": {skill: entry}, "datasourceAccess": access})
    }
}

/// The bytes of the component in this file, else of the added or built-in one of this name. A built-in has no file.
pub(crate) fn locate(engine: &Engine, name: &str) -> Result<(Vec<u8>, Option<PathBuf>)> {
    let instance = engine.config().instances.iter().find(|instance| instance.key.skill == name);
    let added = instance.and_then(|instance| instance.component.as_ref()).or_else(|| {
        engine.config().extractors.iter().find_map(|(other, setting)| match setting {
            ExtractorSetting::Added(component) if other == name => Some(component),
            _ => None,
        })
    });
    let file = match (added, engine.builtins().find(name)) {
        _ if Path::new(name).is_file() => Paths::starting_at(Path::new(".")).resolve(name),
        (Some(component), _) => component.path.clone(),
        (None, Some(builtin)) => return Ok((builtin.component.to_vec(), None)),
        (None, None) if Path::new(name).is_dir() => name.into(),
        (None, None) => {
            return Err(Error::Mistake(format!(
                "`{name}` is neither a file nor a connector; see `autorag-host connector list`"
            )));
        }
    };
    Ok((read(&file)?, Some(file)))
}

/// A component's file.
pub(crate) fn read(file: &Path) -> Result<Vec<u8>> {
    let mistake = |what: &str| Err(Error::Mistake(format!("{} {what}", file.display())));
    if file.is_dir() {
        mistake("is a folder; name its recipe.yaml, or the .wasm file that `connector build` makes in it")
    } else if file.exists() && !file.is_file() {
        mistake("is not a regular file, so it cannot be pinned; save the component first")
    } else if file.to_str().is_none() {
        mistake("has a path that is not UTF-8, which a config cannot hold; move it")
    } else {
        fs::read(file).at(file)
    }
}
