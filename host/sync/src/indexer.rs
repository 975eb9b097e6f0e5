//! A workspace with all that it takes to fill its stores.

use std::{collections::BTreeSet, path::PathBuf, sync::Arc, time::Instant};

use autorag_model::{
    config::{Config, ConfigError, Paths, SECRETS_VARIABLE, path_variable, secret_variable},
    manifest::is_secret_name,
    scope::InstanceKey,
    text::sha256,
};
use autorag_sandbox::{Connector, Extractor, Grant, LoadError, RealPaths, Surroundings, http::SecretSource};
use autorag_semantic::Models;
use autorag_workspace::{Instance, Provider, Workspace, builtin_paths};
use parking_lot::Mutex;
use serde_json::Value;

use crate::catalog::Catalog;

/// Refreshes and embeds a workspace's instances. Making one starts no WASM.
#[derive(Clone)]
pub struct Indexer {
    pub(crate) workspace: Arc<Workspace>,
    pub(crate) models: Arc<Models>,
    pub(crate) catalog: Arc<Catalog>,
    real_paths: Arc<Mutex<Option<Resolved>>>,
    /// What grants are resolved in. A test harness replaces the transport here.
    pub surroundings: Surroundings,
}

/// The paths, and when their resolving began.
type Resolved = (Instant, Arc<RealPaths>);

impl Indexer {
    /// It shares the sandbox and the compiled connectors of `previous`.
    pub fn new(workspace: Arc<Workspace>, models: Arc<Models>, previous: Option<&Self>) -> Result<Self, ConfigError> {
        let config = &workspace.config;
        crate::extract::check_names(config, workspace.builtins)?;
        let secrets = path_variable(SECRETS_VARIABLE).map(|folder| Paths::starting_at(&folder).base);
        let own = [Some(config.data_folder()), config.paths.config_file.clone(), secrets];
        let surroundings = Surroundings {
            private_paths: own.into_iter().flatten().chain(secret_files(config)).collect(),
            logins: config.data_folder().join("logins"),
            ..Surroundings::new(config.paths.clone())
        };
        let catalog = previous.map_or_else(|| Arc::new(Catalog::new(workspace.builtins)), |it| Arc::clone(&it.catalog));
        Ok(Self { workspace, models, catalog, real_paths: Arc::default(), surroundings })
    }

    /// Compiles a connector, unless that has been done.
    pub fn load(&self, component: &[u8]) -> Result<Arc<Connector>, LoadError> {
        self.catalog.compile(&sha256(component), component)
    }

    /// Compiles an extractor, unless that has been done.
    pub fn load_extractor(&self, component: &[u8]) -> Result<Arc<Extractor>, LoadError> {
        self.catalog.extractor(&sha256(component), component)
    }

    /// Compiles the connector of a built-in or of a configured file.
    pub fn connector(&self, provider: &Provider) -> Result<Arc<Connector>, String> {
        self.catalog.connector(provider).map_err(|why| why.to_string())
    }

    /// The environment variables that connectors' secrets come from: those that are set, and those that should be.
    pub fn secret_variables(&self) -> BTreeSet<String> {
        let grants: Vec<Grant> = self.workspace.supported().filter_map(|instance| self.grant_of(instance)).collect();
        let in_use = |secret: &SecretSource| {
            secret.variable.clone().filter(|name| secret.missing.is_some() || secret_variable(name).is_some())
        };
        grants.iter().flat_map(Grant::secrets).filter_map(in_use).collect()
    }

    /// What the instance may reach. If that cannot be told, its refresh says why.
    pub(crate) fn grant_of(&self, instance: &Instance) -> Option<Grant> {
        let connector = self.catalog.connector(&instance.provider).ok()?;
        Grant::resolve(connector.manifest(), &instance.config, &self.surroundings).ok()
    }

    /// The paths of all instances, enabled or not, as they are at some moment after `asked`. Refreshes that are asked
    /// for together share the work.
    pub(crate) fn real_paths(&self, asked: Instant) -> Arc<RealPaths> {
        let mut last = self.real_paths.lock();
        last.take_if(|(resolved, _)| *resolved <= asked);
        let resolve = || (Instant::now(), Arc::new(RealPaths::resolve(&self.named_paths())));
        Arc::clone(&last.get_or_insert_with(resolve).1)
    }

    fn named_paths(&self) -> Vec<(InstanceKey, Vec<PathBuf>)> {
        let mut named = builtin_paths(&self.workspace.config, self.workspace.builtins);
        for entry in &self.workspace.config.entries {
            let Some(file) = entry.component(&self.workspace.config.paths) else { continue };
            let paths = match self.catalog.connector(&Provider::File(file)) {
                Ok(connector) => connector.manifest().needs.paths(&entry.connector, &self.workspace.config.paths),
                // Its files must not fall to another source just because it is broken, so any setting may name them.
                Err(_) => {
                    let values = entry.connector.values();
                    let values =
                        values.flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), |all| all));
                    values.filter_map(Value::as_str).map(|path| self.workspace.config.paths.resolve(path)).collect()
                }
            };
            named.push((entry.key.clone(), paths));
        }
        named
    }
}

/// The files that hold any instance's secrets, so that no other instance's folder grant takes them in.
fn secret_files(config: &Config) -> impl Iterator<Item = PathBuf> {
    let settings = config.instances.iter().flat_map(|instance| {
        let oauth = instance.connector.get("oauth").and_then(|oauth| oauth.as_object());
        instance.connector.iter().chain(oauth.into_iter().flatten())
    });
    let is_secret = |key: &str| key.strip_suffix("File").is_some_and(is_secret_name);
    settings.filter(move |(key, _)| is_secret(key)).filter_map(|(_, path)| Some(config.paths.resolve(path.as_str()?)))
}
