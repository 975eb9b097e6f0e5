//! What the tests of several capabilities share.

use std::{fs, process::Command};

use autorag_model::{
    config::{Config, ConfigError, InstanceConfig, Paths},
    manifest::Manifest,
    sync::SourceError,
};
use serde_json::{Value, json};

use crate::{Grant, Surroundings};

/// A config's folder.
pub(crate) struct Folder(pub tempfile::TempDir);

impl Folder {
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
        Self(folder)
    }

    pub(crate) fn parts(&self, needs: Value, connector: Value) -> (Manifest, InstanceConfig, Surroundings) {
        let manifest = json!({"name": "a", "version": "1", "description": "A.", "needs": needs});
        let config = json!({"datasources": {"a": {"connector": connector}}});
        let mut config = Config::from_value(&config, Paths::starting_at(self.0.path())).unwrap();
        (Manifest::parse(&manifest.to_string()).unwrap(), config.instances.remove(0), Surroundings::new(config.paths))
    }

    pub(crate) fn grant(&self, needs: Value, connector: Value) -> Result<Grant, ConfigError> {
        let (manifest, instance, surroundings) = self.parts(needs, connector);
        Grant::resolve(&manifest, &instance, &surroundings)
    }

    pub(crate) fn openssl(&self, arguments: &str) {
        let output = Command::new("openssl").args(arguments.split(' ')).current_dir(&self.0).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

/// `base` with the keys of `change`, of which `null` removes one.
pub(crate) fn merged(mut base: Value, change: Value) -> Value {
    let keys = base.as_object_mut().unwrap();
    keys.extend(change.as_object().unwrap().clone());
    keys.retain(|_, value| !value.is_null());
    base
}

pub(crate) fn reason<T>(outcome: Result<T, SourceError>) -> String {
    outcome.err().expect("it should fail").reason.unwrap()
}

pub(crate) fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}
