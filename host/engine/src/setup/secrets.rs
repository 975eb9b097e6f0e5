//! Secrets that a person types. Each goes into a private file, and the config names that file.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use autorag_model::{
    config::{Config, ConfigError, json::read_text},
    manifest::is_secret_name,
};
use serde_json::{Map, Value};
use tempfile::TempPath;

fn folder(config: &Config) -> PathBuf {
    config.data_folder().join("credentials")
}

/// Writes a secret to a new file, which is deleted again unless it is kept. The string is its name for the config.
pub(super) fn store(config: &Config, skill: &str, secret: &str) -> Result<(TempPath, String), ConfigError> {
    let folder = folder(config);
    let write = || -> io::Result<TempPath> {
        autorag_platform::make_folder_private(&folder)?;
        let mut file = tempfile::Builder::new().prefix(&format!("{skill}-")).tempfile_in(&folder)?;
        file.write_all(secret.trim().as_bytes())?;
        file.as_file().sync_all()?;
        Ok(file.into_temp_path())
    };
    let file = write()
        .map_err(|error| ConfigError::general(format!("cannot store the secret in {}: {error}", folder.display())))?;
    let name = file.strip_prefix(&config.paths.base).unwrap_or(&file).to_string_lossy().into_owned();
    Ok((file, name))
}

/// The files of [`store`] that a config names.
pub(super) fn stored_files(config: &Config) -> impl Iterator<Item = PathBuf> {
    let settings = config.entries.iter().flat_map(|entry| {
        let oauth = entry.connector.get("oauth").and_then(Value::as_object);
        entry.connector.iter().chain(oauth.into_iter().flatten())
    });
    let files = settings.filter_map(|(key, value)| value.as_str().filter(|_| is_secret_file(key)));
    files.map(|file| config.paths.resolve(file)).filter(|file| file.parent() == Some(&folder(config)))
}

/// The settings with each secret in place of its file's name, by which two accounts of a service can be told apart.
pub(super) fn resolved(config: &Config, settings: &Map<String, Value>) -> Map<String, Value> {
    let resolve = |(key, value): (&String, &Value)| {
        let secret = value.as_str().filter(|_| is_secret_file(key)).map(|file| read_text(&config.paths.resolve(file)));
        (key.clone(), secret.and_then(Result::ok).map_or_else(|| value.clone(), |secret| secret.trim().into()))
    };
    settings.iter().map(resolve).collect()
}

fn is_secret_file(key: &str) -> bool {
    key.strip_suffix("File").is_some_and(is_secret_name)
}
