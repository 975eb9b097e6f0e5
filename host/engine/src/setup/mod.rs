//! Finding, writing and editing the config.

mod access;
mod addresses;
mod detect;
mod draft;
mod foreign;
mod form;
mod grants;
mod init;
mod instances;
mod masked_settings;
mod nearby;
mod previous;
mod remote;
mod secrets;
mod source;
mod text;
mod trial;

use std::path::Path;

pub use access::AccessChanged;
use autorag_model::config::{Config, ConfigError, Location, path_variable};
pub use draft::{Changed, Draft};
pub use foreign::read_foreign;
pub use form::{Field, FieldKind, Form};
pub use grants::AccessChange;
pub use init::{Found, Initialised, Recognised, init, is_service};
pub use masked_settings::shown_settings;
pub use nearby::Suggestion;
pub use source::{Input, Source, with_absolute_paths};
pub use text::{ConfigText, Edited};
pub use trial::Trial;

/// Reads the config that `flag` names, else `$AUTORAG_CONFIG`, else the one in the home folder. If that is absent, the
/// config is empty.
pub fn load(flag: Option<&Path>) -> Result<Config, ConfigError> {
    let location = Location::find(flag)?;
    refuse_legacy_file(&location)?;
    Ok(in_named_workspace(Config::parse(location.read()?.as_deref().unwrap_or("{}"), location.paths())?))
}

/// The same for a command that writes the config, to which one that is absent or has only comments is empty.
pub fn load_for_editing(flag: Option<&Path>) -> Result<Config, ConfigError> {
    Ok(in_named_workspace(ConfigText::read(&Location::find(flag)?)?.config()?))
}

fn in_named_workspace(mut config: Config) -> Config {
    if let Some(workspace) = path_variable("AUTORAG_WORKSPACE") {
        config.set_workspace(&workspace);
    }
    config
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
