//! The component that a command is about.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use autorag_engine::{Engine, find_builtin, sandbox::Connector, sha256};
use serde_json::{Map, Value, json};

use crate::{AtPath, Error, Result, tree};

/// The file in a connector's folder that holds settings to try it with.
pub const SETTINGS_FILE: &str = "connector.json";

/// The settings in a folder's `connector.json`, if it has one.
pub fn read_settings(folder: &Path) -> Result<Option<Map<String, Value>>> {
    let file = folder.join(SETTINGS_FILE);
    file.exists().then(|| tree::read_json(&file)).transpose()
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
        let configured = engine.config().instances.iter().find(|instance| instance.key.skill == name);
        match (configured.and_then(|instance| instance.component.as_ref()), find_builtin(name)) {
            _ if Path::new(name).is_file() => Self::from_file(engine, Path::new(name)),
            (Some(component), _) => Self::from_file(engine, &component.path),
            (None, Some(builtin)) => Self::from_bytes(engine, builtin.component, None),
            (None, None) => Err(Error::Mistake(format!("`{name}` is neither a file nor a connector; see `autorag-host connector list`"))),
        }
    }

    /// The component in this file.
    pub fn from_file(engine: &Engine, file: &Path) -> Result<Self> {
        if file.is_dir() {
            return Err(Error::Mistake(format!("{} is a folder; name the .wasm file that `connector build` makes in it", file.display())));
        }
        Self::from_bytes(engine, &fs::read(file).at(file)?, Some(std::path::absolute(file).at(file)?))
    }

    pub(crate) fn from_bytes(engine: &Engine, bytes: &[u8], file: Option<PathBuf>) -> Result<Self> {
        Ok(Self { connector: engine.load(bytes)?, file, sha256: sha256(bytes) })
    }

    /// Whether it can reach a program, a secret or an address that its settings do not name.
    pub fn reaches_beyond_its_settings(&self) -> bool {
        let needs = &self.connector.manifest().needs;
        let has_own_address = needs.http.iter().any(|need| need.public || need.url.is_some());
        has_own_address || !needs.commands.is_empty() || needs.credentials.values().any(|credential| credential.env.is_some())
    }

    /// A config with one instance of the connector, all of it granted.
    pub(crate) fn config(&self, mut entry: Value, workspace: &Path) -> Value {
        let mut skill = self.connector.manifest().name.clone();
        if let Some(file) = &self.file {
            (entry["component"], entry["sha256"]) = (json!(file), json!(self.sha256));
            // A built-in is developed from its file too.
            if find_builtin(&skill).is_some() {
                skill.push_str("-trial");
            }
        }
        entry["tags"] = json!(["trial"]);
        let access = json!({"allowedTags": ["trial"], "allowedScopes": ["/**"]});
        json!({"workspacePath": workspace, "datasources": {skill: entry}, "datasourceAccess": access})
    }
}
