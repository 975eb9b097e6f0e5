//! The stores that there are, whether or not the config has their instances.

use std::collections::{BTreeSet, HashSet};

use autorag_model::{
    config::{ConfigError, DEFAULT_MAX_CHUNK_CHARS, StoreBackend},
    diagnostic::{Code, Diagnostic, Severity},
    scope::InstanceKey,
    text::nfc,
};
use autorag_store::{Store, StoreError, Stores, Writer};

use crate::{
    instance::store_of,
    last_refresh::LastRefresh,
    workspace::{Workspace, stores_of},
};

/// An instance's store.
pub struct StoredInstance {
    /// The instance.
    pub key: InstanceKey,
    /// Its store.
    pub store: Store,
    /// The size of its chunks.
    pub max_chunk_chars: usize,
    /// No enabled instance of the config has it.
    pub is_leftover: bool,
}

impl StoredInstance {
    /// Whether a copy of it would say nothing.
    pub fn is_blank(&self) -> Result<bool, StoreError> {
        Ok(self.store.snapshot()?.is_none() && self.store.purged()?.is_empty())
    }

    /// The store's writer, after a wait if another process has it.
    pub fn writer(&self) -> Result<Writer, StoreError> {
        self.store.wait_for_writer(self.max_chunk_chars)
    }
}

impl Workspace {
    /// The stores that `SKILL` or `SKILL/INSTANCE` name, or with no names all. The diagnostic says why some may be missing.
    pub fn holdings(
        &self,
        stores: &Stores,
        names: &[String],
    ) -> Result<(Vec<StoredInstance>, Vec<Diagnostic>), ConfigError> {
        let (mut leftovers, mut diagnostics) = (Vec::new(), Vec::new());
        match self.left_in(stores) {
            Ok(found) => leftovers = found,
            Err(error) => diagnostics.push(Diagnostic::new(Code::StoreError, Severity::Error, error.advice())),
        }
        let is_named = |key: &InstanceKey, name: &String| {
            [&key.skill, &key.to_string()].contains(&&nfc(name.trim_matches('/')).into_owned())
        };
        let (mut configured, companions) = (Vec::new(), self.active_companions(stores));
        for name in names {
            match self.select_stores(std::slice::from_ref(name), companions.clone()) {
                Ok(instances) => configured.extend(instances),
                Err(_) if leftovers.iter().any(|holding| is_named(&holding.key, name)) || !diagnostics.is_empty() => {}
                Err(mistake) => return Err(mistake),
            }
        }
        leftovers.retain(|holding| names.is_empty() || names.iter().any(|name| is_named(&holding.key, name)));
        let selected = self
            .supported()
            .chain(companions)
            .filter(|it| names.is_empty() || configured.iter().any(|named| named.key() == it.key()));
        let held = selected.map(|instance| StoredInstance {
            key: instance.key().clone(),
            store: store_of(stores, instance.key()),
            max_chunk_chars: instance.config.max_chunk_chars,
            is_leftover: false,
        });
        Ok((held.chain(leftovers).collect(), diagnostics))
    }

    /// A note for each store that nothing reads any more.
    pub fn leftovers(&self) -> Vec<Diagnostic> {
        let note = |message: String| Diagnostic::new(Code::StoreLeftover, Severity::Info, message);
        // A back end that cannot be read fails each instance's own status.
        let holdings = self.left_in(&self.stores).unwrap_or_default();
        let of_holding = |StoredInstance { key, .. }: &StoredInstance| {
            note(format!(
                "it is not in the config or is disabled, and its data is still stored; `purge {key}` deletes it"
            ))
            .about(key)
        };
        holdings.iter().map(of_holding).chain(self.embedded_copies()).collect()
    }

    /// A note if the workspace still has the stores from before a move to a cluster.
    pub fn embedded_copies(&self) -> Option<Diagnostic> {
        let embedded = stores_of(&self.config, StoreBackend::Embedded).ok()?;
        let has_copies = self.config.store.backend != StoreBackend::Embedded && !embedded.paths().ok()?.is_empty();
        let message = "the workspace still has embedded stores, which are not used; delete .autorag/datasources once \
                       the cluster has all that they hold";
        has_copies.then(|| Diagnostic::new(Code::StoreLeftover, Severity::Warning, message))
    }

    fn left_in(&self, stores: &Stores) -> Result<Vec<StoredInstance>, StoreError> {
        let paths: BTreeSet<String> = stores.paths()?.into_iter().collect();
        let own: Vec<Store> =
            self.instances.iter().chain(&self.companions).map(|instance| store_of(stores, instance.key())).collect();
        // A folder that is there and yet not listed has a file system that ignores its name's case or form.
        let folded = |path: &str| nfc(path).to_lowercase();
        let is_respelt = |store: &&Store| !paths.contains(store.path()) && store.folder().is_some_and(|it| it.exists());
        let respelt: HashSet<String> = own.iter().filter(is_respelt).map(|store| folded(store.path())).collect();
        let used: HashSet<&str> = own.iter().map(Store::path).collect();
        let mut holdings = Vec::new();
        for path in paths.iter().filter(|path| !used.contains(path.as_str()) && !respelt.contains(&folded(path))) {
            let Some((skill, folder)) = path.split_once('/') else { continue };
            let last: Option<LastRefresh> = stores.store(path.clone(), String::new()).status()?;
            let instance_id = last.and_then(|last| last.instance_id).unwrap_or_else(|| folder.to_owned());
            let key = InstanceKey { skill: skill.to_owned(), instance_id };
            let store = stores.store(path.clone(), key.root());
            holdings.push(StoredInstance { key, store, max_chunk_chars: DEFAULT_MAX_CHUNK_CHARS, is_leftover: true });
        }
        Ok(holdings)
    }
}
