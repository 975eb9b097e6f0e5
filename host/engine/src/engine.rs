//! A config with its connectors and stores.

use std::{
    collections::{BTreeSet, HashSet},
    path::PathBuf,
    sync::Arc,
};

use autorag_model::{
    config::{Config, ConfigError, Paths, SECRETS_VARIABLE, StoreBackend, path_variable, secret_variable},
    diagnostic::{Code, Diagnostic, Severity},
    manifest::is_secret_name,
    text::{nearest, nfc},
};
use autorag_sandbox::{
    Connector, Extractor, Grant, LoadError, Sandbox, Surroundings,
    http::{Network, SecretSource},
};
use autorag_store::Stores;

use crate::{
    catalog::{Catalog, Provider, find_builtin, sha256},
    instance::Instance,
    ownership,
    semantic::Models,
};

/// A config with its connectors and stores. Making one reads no store and starts no WASM.
pub struct Engine {
    pub(crate) config: Config,
    pub(crate) instances: Vec<Arc<Instance>>,
    /// The instances that read the mail and chat found in the others' folders.
    pub(crate) companions: Vec<Arc<Instance>>,
    pub(crate) stores: Stores,
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) models: Arc<Models>,
    pub(crate) surroundings: Surroundings,
}

impl Engine {
    /// Finds each instance's connector. It refuses a default workspace that belongs to another config.
    pub fn new(config: Config) -> Result<Self, ConfigError> {
        Self::with_catalog(config, Arc::default())
    }

    /// An engine for another config that shares this one's sandbox and compiled connectors.
    pub fn reconfigured(&self, config: Config) -> Result<Self, ConfigError> {
        Self::with_catalog(config, Arc::clone(&self.catalog))
    }

    fn with_catalog(mut config: Config, catalog: Arc<Catalog>) -> Result<Self, ConfigError> {
        crate::extract::check_names(&config)?;
        ownership::check_sources_are_used(&config)?;
        let (data, stores) = (config.data_folder(), stores_of(&config, config.store.backend)?);
        let mut instances = Vec::new();
        let mut folders = HashSet::new();
        let paths = ownership::builtin_paths(&config);
        for settings in &config.instances {
            let mut instance = Instance::new(settings.clone(), &stores)?;
            instance.claim_files(&paths);
            // Many file systems take `Work` and `work` for one folder.
            if !folders.insert(instance.store.path().to_lowercase()) {
                return Err(settings.mistake("", format!("{} is configured twice; rename one", instance.key())));
            }
            instances.push(Arc::new(instance));
        }
        let companions = ownership::companions(&mut config, &instances, &stores)?;
        let logins = data.join("logins");
        let secrets = path_variable(SECRETS_VARIABLE).map(|folder| Paths::starting_at(&folder).base);
        let own = [Some(data), config.paths.config_file.clone(), secrets];
        let private_paths = own.into_iter().flatten().chain(secret_files(&config)).collect();
        let surroundings = Surroundings { private_paths, logins, ..Surroundings::new(config.paths.clone()) };
        let models = Arc::new(Models::new(config.retrieval.clone()));
        let engine = Self { config, instances, companions, stores, catalog, models, surroundings };
        engine.check_owner()?;
        Ok(engine)
    }

    /// The config.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The workspace's private folder, which holds the stores and the logs.
    pub fn data_folder(&self) -> PathBuf {
        self.config.data_folder()
    }

    /// What grants are resolved in. A test harness replaces the transport here.
    pub fn surroundings_mut(&mut self) -> &mut Surroundings {
        &mut self.surroundings
    }

    /// The sandbox, which this starts if need be.
    pub fn sandbox(&self) -> Result<&Sandbox, LoadError> {
        self.catalog.sandbox()
    }

    /// Compiles a component, or finds it among those that this engine has compiled.
    pub fn load(&self, component: &[u8]) -> Result<Arc<Connector>, LoadError> {
        self.catalog.compile(&sha256(component), component)
    }

    /// Like [`load`](Self::load), for an extractor.
    pub fn load_extractor(&self, component: &[u8]) -> Result<Arc<Extractor>, LoadError> {
        self.catalog.extractor(&sha256(component), component)
    }

    /// What is doubtful in the config.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        let mut warnings = self.config.warnings.clone();
        warnings.extend(crate::extract::unpinned(&self.config));
        warnings.extend(self.ungranted());
        let unsupported = self.instances.iter().filter(|instance| matches!(instance.provider, Provider::Unsupported));
        let message = crate::catalog::Unloadable::Unsupported.to_string();
        warnings.extend(
            unsupported.map(|instance| instance.diagnostic(Code::ConfigUnsupported, Severity::Warning, &message)),
        );
        warnings
    }

    /// The environment variables that secrets are read from: those that are set, and those that should be.
    pub fn secret_variables(&self) -> BTreeSet<String> {
        let grants: Vec<Grant> = self.supported().filter_map(|instance| self.grant_of(instance)).collect();
        let in_use = |secret: &SecretSource| {
            secret.variable.clone().filter(|name| secret.missing.is_some() || secret_variable(name).is_some())
        };
        let profiles = self.config.rights.values().filter_map(|rights| rights.token_env.clone());
        grants
            .iter()
            .flat_map(Grant::secrets)
            .filter_map(in_use)
            .chain(profiles)
            .chain([&self.config.store.password_env, &self.config.store.token_env].into_iter().flatten().cloned())
            .chain(self.model_key_variables())
            .chain(self.models.key_variable())
            .collect()
    }

    /// What the instance may reach. If that cannot be told, its refresh says why.
    pub(crate) fn grant_of(&self, instance: &Instance) -> Option<Grant> {
        let connector = self.catalog.connector(&instance.provider).ok()?;
        Grant::resolve(connector.manifest(), &instance.config, &self.surroundings).ok()
    }

    /// The instances that have a connector.
    pub(crate) fn supported(&self) -> impl Iterator<Item = &Arc<Instance>> {
        self.instances.iter().filter(|instance| !matches!(instance.provider, Provider::Unsupported))
    }

    /// The instances that `SKILL` or `SKILL/INSTANCE` name, in the config's order. With no names, all of them.
    /// A name that only a companion has stands for its owner, with which it is refreshed.
    pub(crate) fn select(&self, names: &[String]) -> Result<Vec<&Arc<Instance>>, ConfigError> {
        if names.is_empty() {
            return Ok(self.supported().collect());
        }
        let mut keys = HashSet::new();
        for name in names {
            let mut named = named_among(&self.instances, name);
            if named.is_empty() {
                let companions = named_among(self.active_companions(&self.stores), name);
                named.extend(companions.into_iter().filter_map(|companion| companion.files.owner.as_ref()));
            }
            if named.is_empty() {
                return Err(self.unknown(name));
            }
            keys.extend(named.into_iter().map(|instance| instance.key()));
        }
        Ok(self.instances.iter().filter(|instance| keys.contains(instance.key())).collect())
    }

    /// The named instances whose stores a command acts on. Of these companions, those come too that are named or
    /// whose owners are.
    pub(crate) fn select_stores<'a>(
        &'a self,
        names: &[String],
        companions: Vec<&'a Arc<Instance>>,
    ) -> Result<Vec<&'a Arc<Instance>>, ConfigError> {
        if names.is_empty() {
            return Ok(self.supported().chain(companions).collect());
        }
        let mut all: Vec<_> = self.instances.iter().chain(companions).collect();
        if let Some(name) = names.iter().find(|name| !all.iter().any(|instance| is_named(instance, name))) {
            return Err(self.unknown(name));
        }
        let is_wanted = |instance: &Arc<Instance>| names.iter().any(|name| is_named(instance, name));
        all.retain(|instance| is_wanted(instance) || instance.files.owner.as_ref().is_some_and(is_wanted));
        Ok(all)
    }

    /// The same, with the companions for which something has been found.
    pub(crate) fn select_stored(&self, names: &[String]) -> Result<Vec<&Arc<Instance>>, ConfigError> {
        self.select_stores(names, self.active_companions(&self.stores))
    }

    fn unknown(&self, name: &str) -> ConfigError {
        let known: Vec<String> = self.instances.iter().map(|instance| instance.key().to_string()).collect();
        let advice = nearest(name, known.iter().map(String::as_str))
            .map_or("`autorag-host status` lists those that are".to_owned(), |known| {
                format!("did you mean `{known}`?")
            });
        ConfigError::general(format!("no datasource `{name}` is configured and enabled; {advice}"))
    }
}

fn is_named(instance: &Instance, name: &str) -> bool {
    let name = nfc(name.trim_matches('/'));
    let (skill, id) = name.split_once('/').map_or((&*name, None), |(skill, id)| (skill, Some(id)));
    let key = instance.key();
    key.skill == find_builtin(skill).map_or(skill, |builtin| builtin.name) && id.is_none_or(|id| key.instance_id == id)
}

fn named_among<'a>(instances: impl IntoIterator<Item = &'a Arc<Instance>>, name: &str) -> Vec<&'a Arc<Instance>> {
    instances.into_iter().filter(|instance| is_named(instance, name)).collect()
}

pub(crate) fn stores_of(config: &Config, backend: StoreBackend) -> Result<Stores, ConfigError> {
    match backend {
        StoreBackend::OpenSearch => Stores::opensearch(&config.store, Network::client_builder),
        _ => Ok(Stores::embedded(config.data_folder().join("datasources"))),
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
