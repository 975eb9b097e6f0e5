//! `serve` goes on with its last sound config, so its tokens have to be found without a sound one.

use std::{
    fs,
    path::{Path, PathBuf},
};

use autorag_model::{
    config::{Config, ConfigError, Location, Paths, cache_folder, path_variable},
    text::sha256,
};
use autorag_workspace::{is_same_file, owner_of};
use regex::Regex;

/// Notes the workspace that a config is running with, unless that is the default and always was.
pub(crate) fn remember(config: &Config) {
    let Some(note) = config.paths.config_file.as_deref().and_then(note_of) else { return };
    if read(&note).unwrap_or_else(|| config.paths.default_workspace()) != config.workspace {
        // Without the note, the config's text still tells in most cases.
        let _ = autorag_platform::create_private_folder(note.parent().unwrap_or(&note))
            .and_then(|()| fs::write(&note, config.workspace.to_string_lossy().as_bytes()));
    }
}

/// The workspaces that `serve` may be using for a config that cannot be loaded. `config` and `workspace` are the flags.
pub fn workspaces_of_broken_config(
    config: Option<&Path>,
    workspace: Option<&Path>,
) -> Result<Vec<PathBuf>, ConfigError> {
    if let Some(named) = workspace.map(Path::to_owned).or_else(|| path_variable("AUTORAG_WORKSPACE")) {
        return Ok(vec![Paths::starting_at(&named).base]);
    }
    let location = Location::find(config)?;
    let (paths, text) = (location.paths(), location.read().ok().flatten().unwrap_or_default());
    let setting = Regex::new(r#""workspacePath"\s*:\s*("(?:[^"\\]|\\.)*")"#).expect("it is valid");
    let written = setting.captures_iter(&text).filter_map(|found| serde_json::from_str::<String>(&found[1]).ok());
    let remembered = note_of(&location.file).and_then(|note| read(&note));
    let mut workspaces: Vec<PathBuf> = remembered.into_iter().chain(written.map(|it| paths.resolve(&it))).collect();
    // The broken edit may be the one that added the setting.
    let default = paths.default_workspace();
    match owner_of(&default) {
        Some(owner) if !is_same_file(&owner, &location.file) => {}
        None if !workspaces.is_empty() => {}
        _ => workspaces.push(default),
    }
    workspaces.sort();
    workspaces.dedup();
    Ok(workspaces)
}

/// In the cache, since the config's own folder may be read-only.
fn note_of(config: &Path) -> Option<PathBuf> {
    Some(cache_folder()?.join("workspaces").join(sha256(config.as_os_str().as_encoded_bytes())))
}

fn read(note: &Path) -> Option<PathBuf> {
    fs::read_to_string(note).ok().map(PathBuf::from)
}
