//! The workspace, and choosing its instances by name.

use std::{collections::HashSet, sync::Arc};

use autorag_model::{
    builtins::Builtins,
    config::{Config, ConfigError, StoreBackend},
    text::{nearest, nfc},
};
use autorag_store::Stores;

use crate::{instance::Instance, last_refresh::LastRefresh, ownership, provider::Provider};

/// A config with its instances and their stores. Making one reads no store.
pub struct Workspace {
    /// The config.
    pub config: Config,
    /// The built-in components that it may name.
    pub builtins: &'static Builtins,
    /// The enabled instances, in the config's order.
    pub instances: Vec<Arc<Instance>>,
    /// The instances that read the mail and chat found in the others' folders.
    pub companions: Vec<Arc<Instance>>,
    /// The back end that the config chooses.
    pub stores: Stores,
}

impl Workspace {
    /// Finds each instance's connector and store.
    pub fn new(mut config: Config, builtins: &'static Builtins) -> Result<Self, ConfigError> {
        ownership::check_sources_are_used(&config, builtins)?;
        let stores = stores_of(&config, config.store.backend)?;
        let paths = ownership::NamedPaths::new(ownership::builtin_paths(&config, builtins));
        let mut instances = Vec::new();
        let mut folders = HashSet::new();
        for settings in &config.instances {
            let mut instance = Instance::new(settings.clone(), &stores, builtins)?;
            instance.claim_files(&paths);
            // Many file systems take `Work` and `work` for one folder.
            if !folders.insert(instance.store.path().to_lowercase()) {
                return Err(settings.mistake("", format!("{} is configured twice; rename one", instance.key())));
            }
            instances.push(Arc::new(instance));
        }
        let companions = ownership::companions(&mut config, &instances, &stores, builtins)?;
        Ok(Self { config, builtins, instances, companions, stores })
    }

    /// The instances that have a connector.
    pub fn supported(&self) -> impl Iterator<Item = &Arc<Instance>> {
        self.instances.iter().filter(|instance| !matches!(instance.provider, Provider::Unsupported))
    }

    /// The instances that have a connector, and all companions, whether or not anything has been found for them.
    pub fn with_companions(&self) -> impl Iterator<Item = &Arc<Instance>> {
        self.supported().chain(&self.companions)
    }

    /// The companions for which something has been found.
    pub fn active_companions(&self, stores: &Stores) -> Vec<&Arc<Instance>> {
        self.active_among(self.companions.iter().collect(), stores)
    }

    /// Those of these companions for which something has been found.
    pub fn active_among<'a>(&self, companions: Vec<&'a Arc<Instance>>, stores: &Stores) -> Vec<&'a Arc<Instance>> {
        if companions.is_empty() {
            return Vec::new();
        }
        // A back end that cannot be read fails their owners.
        let own_stores = || companions.iter().map(|companion| &companion.store);
        let (statuses, filled) =
            (self.stores.statuses::<LastRefresh>(own_stores()), stores.hold_anything(own_stores()));
        let active =
            statuses.into_iter().zip(filled).map(|(status, is_filled)| is_filled || matches!(status, Ok(Some(_))));
        companions.into_iter().zip(active).filter(|(_, is_active)| *is_active).map(|(companion, _)| companion).collect()
    }

    /// The instances that `SKILL` or `SKILL/INSTANCE` name, in the config's order. With no names, all of them.
    /// A name that only a companion has stands for its owner, with which it is refreshed.
    pub fn select(&self, names: &[String]) -> Result<Vec<&Arc<Instance>>, ConfigError> {
        if names.is_empty() {
            return Ok(self.supported().collect());
        }
        let mut keys = HashSet::new();
        for name in names {
            let mut named = self.named_among(&self.instances, name);
            if named.is_empty() {
                let companions = self.named_among(self.active_companions(&self.stores), name);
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
    pub fn select_stores<'a>(
        &'a self,
        names: &[String],
        companions: Vec<&'a Arc<Instance>>,
    ) -> Result<Vec<&'a Arc<Instance>>, ConfigError> {
        if names.is_empty() {
            return Ok(self.supported().chain(companions).collect());
        }
        let mut all: Vec<_> = self.instances.iter().chain(companions).collect();
        if let Some(name) = names.iter().find(|name| !all.iter().any(|instance| self.is_named(instance, name))) {
            return Err(self.unknown(name));
        }
        let is_wanted = |instance: &Arc<Instance>| names.iter().any(|name| self.is_named(instance, name));
        all.retain(|instance| is_wanted(instance) || instance.files.owner.as_ref().is_some_and(is_wanted));
        Ok(all)
    }

    /// The same, with the companions for which something has been found.
    pub fn select_stored(&self, names: &[String]) -> Result<Vec<&Arc<Instance>>, ConfigError> {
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

    fn is_named(&self, instance: &Instance, name: &str) -> bool {
        let name = nfc(name.trim_matches('/'));
        let (skill, id) = name.split_once('/').map_or((&*name, None), |(skill, id)| (skill, Some(id)));
        let key = instance.key();
        key.skill == self.builtins.find(skill).map_or(skill, |builtin| builtin.name)
            && id.is_none_or(|id| key.instance_id == id)
    }

    fn named_among<'a>(
        &self,
        instances: impl IntoIterator<Item = &'a Arc<Instance>>,
        name: &str,
    ) -> Vec<&'a Arc<Instance>> {
        instances.into_iter().filter(|instance| self.is_named(instance, name)).collect()
    }
}

/// The stores of a config in one back end.
pub fn stores_of(config: &Config, backend: StoreBackend) -> Result<Stores, ConfigError> {
    match backend {
        StoreBackend::OpenSearch => Stores::opensearch(&config.store),
        _ => Ok(Stores::embedded(config.data_folder().join("datasources"), &config.store)),
    }
}
