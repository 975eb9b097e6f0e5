//! Finding, writing and describing the config.

mod detect;
mod foreign;
mod init;
mod previous;

use std::{fs, path::Path};

use autorag_model::config::{Config, ConfigError, Location, path_variable};
pub use foreign::read_foreign;
pub use init::{Found, Initialised, Recognised, init};
use serde_json::Value;

/// Reads the config that `flag` names, else `$AUTORAG_CONFIG`, else the one in the home folder. If that is absent, the
/// config is empty.
pub fn load(flag: Option<&Path>) -> Result<Config, ConfigError> {
    let location = Location::find(flag)?;
    refuse_legacy_file(&location)?;
    let mut config = Config::parse(location.read()?.as_deref().unwrap_or("{}"), location.paths())?;
    if let Some(workspace) = path_variable("AUTORAG_WORKSPACE") {
        config.set_workspace(&workspace);
    }
    Ok(config)
}

/// Says how to take an `autorag.config.json` in the current folder, if there is no other config. It may be anyone's.
pub fn refuse_legacy_file(location: &Location) -> Result<(), ConfigError> {
    let Some(file) = location.legacy_file() else { return Ok(()) };
    Err(ConfigError::general(format!(
        "{} is not used unasked; to see what it would allow and make it your config, run \
         `autorag-host init --from autorag.config.json`",
        file.display()
    )))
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
        autorag_platform::write_atomically(&path, text.as_bytes())
    };
    write().map_err(|error| ConfigError::general(format!("cannot write {}: {error}", path.display())))
}
