//! One configured instance: its settings, its connector and its store.

use std::collections::BTreeSet;

use autorag_model::{
    access::Scopes,
    config::{ConfigError, InstanceConfig},
    diagnostic::{Code, Diagnostic, Severity},
    schedule::Schedule,
    scope::InstanceKey,
    time::Timestamp,
};
use autorag_store::{Snapshot, Store, StoreError, Stores};
use serde::{Deserialize, Serialize};

use crate::{
    catalog::{Provider, sha256},
    ownership::Ownership,
};

/// The tag of an instance whose text stays on this machine, unless the config says otherwise.
pub(crate) const PERSONAL_TAG: &str = "pii";

pub(crate) struct Instance {
    pub config: InstanceConfig,
    pub provider: Provider,
    pub store: Store,
    pub files: Ownership,
}

/// What a refresh leaves beside the store, for commands that start no WASM.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct LastRefresh {
    /// Whose store it is, which its folder's name may not tell.
    pub instance_id: Option<String>,
    /// The manifest's tags.
    pub tags: Vec<String>,
    /// The manifest's description.
    pub description: String,
    /// When the latest refresh began. It is later than `ended_at` while one runs, and after one was cut off.
    pub began_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
    /// When the last refresh that was `ok` ended.
    pub succeeded_at: Option<Timestamp>,
    /// The scopes of the documents in the partitions that it could not read. `None` if it fell short as a whole.
    pub unread_scopes: Option<Vec<Scopes>>,
    /// A hash of all that decided which documents the source yields.
    pub fingerprint: Option<u64>,
    /// The hashes of the ignore patterns and the other sources that kept files from it.
    pub file_rules: BTreeSet<u64>,
    /// The manifest's schedule.
    pub schedule: Option<String>,
    /// The [`Instance::settings_hash`] that it ran with.
    pub settings: Option<u64>,
    /// How many refreshes in a row have failed.
    pub failures: u32,
    /// It was stopped at a checkpoint.
    pub interrupted: bool,
    /// It ran out of time for a first sync or a reconcile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub continuation: Option<crate::refresh::Continuation>,
    /// The hashes of the partitions that got no turn, those that have waited longest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waiting: Vec<u64>,
    /// The partitions that the source no longer listed, and that were kept.
    pub orphaned: Vec<String>,
    pub ok: bool,
    pub complete: bool,
    pub diagnostics: Vec<Diagnostic>,
}

impl Instance {
    pub(crate) fn new(mut config: InstanceConfig, stores: &Stores) -> Result<Self, ConfigError> {
        let provider = Provider::of(&config)?;
        if let Provider::Builtin(builtin) = provider {
            builtin.name.clone_into(&mut config.key.skill);
        }
        let store = store_of(stores, &config.key);
        Ok(Self { config, provider, store, files: Ownership::default() })
    }

    pub(crate) fn key(&self) -> &InstanceKey {
        &self.config.key
    }

    /// The config's tags, else the manifest's. Those of a component from a file are as its last refresh found them.
    pub(crate) fn tags(&self) -> Vec<String> {
        self.config.tags.clone().unwrap_or_else(|| match self.provider {
            Provider::Builtin(builtin) => builtin.manifest().map(|manifest| manifest.tags).unwrap_or_default(),
            Provider::File(_) | Provider::Unsupported => self.last_refresh().tags,
        })
    }

    /// The config's schedule, else the manifest's. That of a component from a file is as its last refresh found it.
    pub(crate) fn schedule(&self, last: &LastRefresh) -> Schedule {
        let builtin = if let Provider::Builtin(builtin) = self.provider { builtin.manifest() } else { None };
        let default = builtin.as_ref().map_or(&last.schedule, |manifest| &manifest.schedule);
        self.config.timing.schedule(default.as_deref())
    }

    /// Changes with the settings that say what to read, and with what.
    pub(crate) fn settings_hash(&self) -> u64 {
        let pin = self.config.component.as_ref().map(|file| &file.sha256);
        let mut settings = serde_json::json!([self.config.connector, pin]);
        if let Some(parts) = settings.as_array_mut() {
            parts.extend(self.files.taken.iter().map(|path| path.to_string_lossy().into()));
        }
        settings.sort_all_objects();
        xxhash_rust::xxh3::xxh3_64(settings.to_string().as_bytes())
    }

    /// Whether the config or the connector tags it `pii`. Replacing a mailbox's tags does not make it less personal.
    pub(crate) fn is_personal(&self) -> bool {
        let Ok(last) = self.store.status::<LastRefresh>() else { return true };
        [self.tags(), last.unwrap_or_default().tags].concat().iter().any(|tag| tag.eq_ignore_ascii_case(PERSONAL_TAG))
    }

    /// Whether its tags, and so who may see it, are known only from its store.
    pub(crate) fn has_stored_tags(&self) -> bool {
        self.config.tags.is_none() && matches!(self.provider, Provider::File(_))
    }

    /// If its store cannot be read, none. Whoever goes on to use the store is told why.
    pub(crate) fn last_refresh(&self) -> LastRefresh {
        self.store.status().ok().flatten().unwrap_or_default()
    }

    pub(crate) fn diagnostic(&self, code: Code, severity: Severity, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(code, severity, message).about(self.key())
    }

    pub(crate) fn store_failure(&self, error: &StoreError) -> Diagnostic {
        self.diagnostic(Code::StoreError, Severity::Error, error.advice())
    }

    /// A note for the operator, if callers with denials do not see the store's newest documents yet.
    pub(crate) fn held_back(&self, snapshot: &Snapshot) -> Option<Diagnostic> {
        let message = "until a refresh has read all of the source, its newest documents are hidden from callers with a \
                       denial in it, since what is unread may give them a denied scope";
        snapshot.has_unsettled().then(|| self.diagnostic(Code::DatasourceHeldBack, Severity::Warning, message))
    }

    pub(crate) fn not_indexed(&self) -> Diagnostic {
        self.diagnostic(
            Code::DatasourceNotIndexed,
            Severity::Warning,
            "nothing is indexed yet; run `autorag-host refresh`",
        )
    }
}

pub(crate) fn store_of(stores: &Stores, key: &InstanceKey) -> Store {
    stores.store(format!("{}/{}", key.skill, folder_name(&key.instance_id)), key.root())
}

/// An instance's folder, named as AutoRAG names it, so that any id is one safe name.
pub(crate) fn folder_name(id: &str) -> String {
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
