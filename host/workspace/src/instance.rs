//! One configured instance: its settings, its connector and its store.

use std::{path::PathBuf, sync::Arc};

use autorag_model::{
    access::InstanceAccess,
    builtins::Builtins,
    config::{ConfigError, InstanceConfig},
    diagnostic::{Code, Diagnostic, Severity},
    manifest::{FolderTraits, Manifest},
    schedule::Schedule,
    scope::InstanceKey,
    text::sha256,
};
use autorag_store::{Census, Snapshot, Store, StoreError, Stores};

use parking_lot::Mutex;

use crate::{last_refresh::LastRefresh, members::Members, provider::Provider};

/// The tag of an instance whose text stays on this machine, unless the config says otherwise.
pub const PERSONAL_TAG: &str = "pii";

/// One configured instance, or a companion.
pub struct Instance {
    /// Its settings.
    pub config: InstanceConfig,
    /// Its connector.
    pub provider: Provider,
    /// Its store.
    pub store: Store,
    /// Which local files are its own.
    pub files: Ownership,
    /// The members that were last read.
    pub(crate) members: Mutex<Option<Arc<Members>>>,
}

/// An instance's part in the division of files. Only built-in connectors have one that is known without WASM.
#[derive(Default)]
pub struct Ownership {
    /// The files and folders that it names.
    pub paths: Vec<PathBuf>,
    /// Those of other instances that are written below them.
    pub taken: Vec<PathBuf>,
    /// Set if its folders may hold anything.
    pub folder: Option<&'static FolderTraits>,
    /// For a companion, the instance that finds its files.
    pub owner: Option<Arc<Instance>>,
}

impl Instance {
    pub(crate) fn new(mut config: InstanceConfig, stores: &Stores, builtins: &Builtins) -> Result<Self, ConfigError> {
        let provider = Provider::of(&config, builtins)?;
        if let Provider::Builtin(builtin) = provider {
            builtin.name.clone_into(&mut config.key.skill);
        }
        let store = store_of(stores, &config.key);
        Ok(Self { config, provider, store, files: Ownership::default(), members: Mutex::default() })
    }

    /// Its skill and its id.
    pub fn key(&self) -> &InstanceKey {
        &self.config.key
    }

    /// Its manifest, if its connector is built in. That of a component from a file is known only by running it.
    pub fn builtin_manifest(&self) -> Option<&'static Manifest> {
        if let Provider::Builtin(builtin) = self.provider { builtin.manifest() } else { None }
    }

    /// The config's tags, else the manifest's. Those of a component from a file are as its last refresh found them.
    pub fn tags(&self) -> Vec<String> {
        let known = self.config.tags.as_ref().or_else(|| Some(&self.builtin_manifest()?.tags));
        known.cloned().unwrap_or_else(|| self.last_refresh().tags)
    }

    /// The config's schedule, else the manifest's. That of a component from a file is as its last refresh found it.
    pub fn schedule(&self, last: &LastRefresh) -> Schedule {
        let default = self.builtin_manifest().map_or(&last.schedule, |manifest| &manifest.schedule);
        self.config.timing.schedule(default.as_deref())
    }

    /// Counts what a caller may see in its store, or with `None` everything.
    pub fn census(&self, access: Option<&InstanceAccess>) -> Result<Census, StoreError> {
        self.store.snapshot()?.map_or(Ok(Census::default()), |snapshot| snapshot.census(access))
    }

    /// Changes with the settings that say what to read, and with what.
    pub fn settings_hash(&self) -> u64 {
        let pin = self.config.component.as_ref().map(|file| &file.sha256);
        let mut settings = serde_json::json!([self.config.connector, pin]);
        if let Some(parts) = settings.as_array_mut() {
            parts.extend(self.files.taken.iter().map(|path| path.to_string_lossy().into()));
            parts.extend(self.config.is_mirrored.then(|| "mirrored".into()));
        }
        settings.sort_all_objects();
        xxhash_rust::xxh3::xxh3_64(settings.to_string().as_bytes())
    }

    /// Whether the config or the connector tags it `pii`. Replacing a mailbox's tags does not make it less personal.
    pub fn is_personal(&self) -> bool {
        let Ok(last) = self.store.status::<LastRefresh>() else { return true };
        [self.tags(), last.unwrap_or_default().tags].concat().iter().any(|tag| tag.eq_ignore_ascii_case(PERSONAL_TAG))
    }

    /// Whether its tags, and so who may see it, are known only from its store.
    pub fn has_stored_tags(&self) -> bool {
        self.config.tags.is_none() && matches!(self.provider, Provider::File(_))
    }

    /// If its store cannot be read, none. Whoever goes on to use the store is told why.
    pub fn last_refresh(&self) -> LastRefresh {
        self.store.status().ok().flatten().unwrap_or_default()
    }

    /// A diagnostic about it.
    pub fn diagnostic(&self, code: Code, severity: Severity, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(code, severity, message).about(self.key())
    }

    /// The diagnostic for a failure of its store.
    pub fn store_failure(&self, error: &StoreError) -> Diagnostic {
        self.diagnostic(Code::StoreError, Severity::Error, error.advice())
    }

    /// A note for the operator, if callers with denials do not see the store's newest documents yet.
    pub fn held_back(&self, snapshot: &Snapshot) -> Option<Diagnostic> {
        let message = "until a refresh has read all of the source, its newest documents are hidden from callers with a \
                       denial in it, since what is unread may give them a denied scope";
        snapshot.has_unsettled().then(|| self.diagnostic(Code::DatasourceHeldBack, Severity::Warning, message))
    }

    /// The warning that it has never been refreshed.
    pub fn not_indexed(&self) -> Diagnostic {
        self.diagnostic(
            Code::DatasourceNotIndexed,
            Severity::Warning,
            "nothing is indexed yet; run `autorag-host refresh`",
        )
    }
}

/// An instance's store in a back end.
pub fn store_of(stores: &Stores, key: &InstanceKey) -> Store {
    stores.store(format!("{}/{}", key.skill, folder_name(&key.instance_id)), key.root())
}

/// An id as one safe folder name. Existing stores are found by it, so it cannot change.
pub fn folder_name(id: &str) -> String {
    let is_plain = |character: char| character.is_alphanumeric() || "._-".contains(character);
    let joined = id.split(|character| !is_plain(character)).filter(|run| !run.is_empty()).collect::<Vec<_>>().join("-");
    let clean = joined.trim_matches(['-', '.']);
    if clean == id && (1..=80).contains(&id.chars().count()) {
        return id.to_owned();
    }
    let (start, hash): (String, _) = (clean.chars().take(60).collect(), sha256(id.as_bytes()));
    format!("{start}-{}", &hash[..8]).trim_start_matches('-').to_owned()
}

#[test]
fn any_instance_id_is_one_folder() {
    for (id, folder) in [("회사-2", "회사-2"), ("..", "5ec1f7e7"), ("a/b", "a-b-c14cddc0")] {
        assert_eq!(folder_name(id), folder);
    }
}
