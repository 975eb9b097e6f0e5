//! Finding, writing and describing the config.

mod detect;
mod init;
mod legacy;
mod schema;

use std::{
    fs,
    io::{self, Write},
    path::Path,
};

use autorag_model::config::{Config, ConfigError, Location, path_variable};
pub use init::{Initialised, Recognised, init};
use serde_json::Value;

/// Reads the config that `flag` names, else `$AUTORAG_CONFIG`, else the one in the home folder. If that is absent,
/// an `autorag.config.json` in the current folder is copied there; with neither, the config is empty.
pub fn load(flag: Option<&Path>) -> Result<Config, ConfigError> {
    let location = Location::find(flag)?;
    if let Some(legacy) = legacy::read(&location)? {
        write_json(&location.file, &legacy)?;
    }
    load_untouched(flag)
}

/// Like [`load`], but reads a legacy file where it lies.
pub fn load_untouched(flag: Option<&Path>) -> Result<Config, ConfigError> {
    let location = Location::find(flag)?;
    let mut config = match legacy::read(&location)? {
        Some(legacy) => Config::from_value(&legacy, location.paths())?,
        None => Config::parse(location.read()?.as_deref().unwrap_or("{}"), location.paths())?,
    };
    if let Some(workspace) = path_variable("AUTORAG_WORKSPACE") {
        config.set_workspace(&workspace);
    }
    Ok(config)
}

fn write_json(path: &Path, config: &Value) -> Result<(), ConfigError> {
    write(path, &format!("{config:#}\n"))
}

/// Replaces a config in one step. A new one is for its owner alone, and an existing one keeps its permissions.
pub fn write(path: &Path, text: &str) -> Result<(), ConfigError> {
    let write = || {
        // A config kept among one's dotfiles is a symlink, which must stay one.
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let folder = path.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let mut staged = tempfile::NamedTempFile::new_in(folder)?;
        staged.write_all(text.as_bytes())?;
        if let Ok(existing) = path.metadata() {
            staged.as_file().set_permissions(existing.permissions())?;
        }
        staged.as_file().sync_all()?;
        staged.persist(&path).map(drop).map_err(io::Error::from)
    };
    write().map_err(|error| ConfigError::general(format!("cannot write {}: {error}", path.display())))
}
