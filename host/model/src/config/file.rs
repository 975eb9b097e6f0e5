//! `config.json` as it is written. The doc comments here become the descriptions of its JSON Schema.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    ServerConfig,
    retrieval::entries::{Bm25Entry, MinSyncEntry, RerankEntry, SemanticEntry, Switch},
};

/// The configuration of autorag-host.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
pub struct ConfigFile {
    /// For editors: the JSON Schema that `autorag-host config schema` prints.
    #[serde(rename = "$schema")]
    pub schema: Option<String>,
    /// The folder whose `.autorag` holds the stores. By default the config's own folder.
    pub workspace_path: Option<String>,
    /// Files and folders for the `files` skill to index. Each is granted to the caller without a profile.
    pub search_paths: Vec<String>,
    /// Extractors of further file formats, by name. `false` turns off a built-in one.
    #[schemars(with = "std::collections::BTreeMap<String, super::extractors::ExtractorEntry>")]
    pub extractors: Map<String, Value>,
    /// The skills to index, by name. A value is `true`, `false` or an object.
    pub datasources: Map<String, Value>,
    /// How many instances are refreshed at once, at most. The default is 16.
    #[schemars(range(min = 1))]
    pub max_concurrent_refreshes: Option<usize>,
    /// What a caller without a profile may see. By default nothing.
    pub datasource_access: AccessEntry,
    /// Grants for callers that name a profile. Each inherits `datasourceAccess.deniedScopes` and no grant.
    #[schemars(with = "std::collections::BTreeMap<String, ProfileEntry>")]
    pub profiles: Map<String, Value>,
    /// Mirrors the permissions of the sources, and lets people sign in.
    pub people: Option<super::PeopleConfig>,
    /// Where the stores are kept. By default in the workspace.
    pub store: super::StoreConfig,
    /// The settings of `serve`.
    pub server: ServerConfig,
    /// The defaults of `context`.
    pub context: super::ContextConfig,
    /// The models and the budget of `ask`.
    pub agents: super::AgentsConfig,
    /// An older name of `agents.orchestrator`.
    pub model: Option<super::ModelConfig>,
    /// With `false`, no query is recorded and feedback changes nothing.
    pub memory: Option<bool>,
    /// Has Jikji map `searchPaths` for `ask`.
    #[schemars(with = "Option<super::JikjiConfig>")]
    pub jikji: Value,
    /// Lets the text of instances tagged `pii` go to a model's server that is not on this machine.
    pub allow_remote_pii: bool,
    /// Keyword search, which is on by default.
    #[schemars(with = "Switch<Bm25Entry>")]
    pub bm25: Value,
    /// Search by meaning, which is on by default.
    #[schemars(with = "Switch<SemanticEntry>")]
    pub semantic: Value,
    /// AutoRAG's name for search by meaning, and the place for an embedding server.
    #[schemars(with = "Switch<MinSyncEntry>")]
    pub min_sync: Value,
    /// Reordering the best hits with a cross-encoder, which is off by default.
    #[schemars(with = "Switch<RerankEntry>")]
    pub rerank: Value,
}

/// A grant. A missing or empty allow list denies everything.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
#[schemars(deny_unknown_fields)]
pub struct AccessEntry {
    /// An instance is visible only if it has one of these tags.
    pub allowed_tags: Vec<String>,
    /// A document is visible only if one of its scopes matches one of these patterns.
    pub allowed_scopes: Vec<String>,
    /// A document is hidden if any of its scopes matches one of these patterns.
    pub denied_scopes: Vec<String>,
}

/// A named caller's grant.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
#[schemars(deny_unknown_fields)]
pub struct ProfileEntry {
    /// The environment variable that holds this profile's bearer token.
    pub token_env: Option<String>,
    /// Whether this profile may ask `serve` to refresh the datasources that it sees.
    pub allow_refresh: bool,
    /// Whether this profile may record feedback over HTTP and MCP.
    pub allow_feedback: bool,
    /// Whether this profile may use `ask` over HTTP and MCP. The default is true.
    pub allow_ask: Option<bool>,
    /// An instance is visible only if it has one of these tags.
    pub allowed_tags: Vec<String>,
    /// A document is visible only if one of its scopes matches one of these patterns.
    pub allowed_scopes: Vec<String>,
    /// A document is hidden if any of its scopes matches one of these patterns.
    pub denied_scopes: Vec<String>,
}

/// A skill's settings, or those of one of its instances, which inherits from the skill.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", expecting = "true, false or an object")]
pub struct SkillEntry {
    /// With `false` it is neither refreshed nor searched.
    pub enabled: Option<bool>,
    /// The name of the skill's only instance. By default `default`.
    pub instance_id: Option<String>,
    /// Several instances, by name.
    pub instances: Option<Map<String, Value>>,
    /// Replaces the connector's default tags. With none, nobody can see the instance.
    pub tags: Option<Vec<String>>,
    /// With `false`, people see it by their profile alone, whatever its source lets them read.
    pub mirror_permissions: Option<bool>,
    /// The connector's own settings. An instance's are laid over the skill's, key by key.
    pub connector: Map<String, Value>,
    /// The file of a connector that is not built in.
    pub component: Option<String>,
    /// The SHA-256 of that file. A file that differs is refused.
    pub sha256: Option<String>,
    /// When to refresh, as five cron fields or a name such as `@daily`. By default as the connector says.
    pub schedule: Option<String>,
    /// The time zone of `schedule`, such as `Asia/Seoul`. By default the system's.
    pub timezone: Option<String>,
    /// How often to refresh, in place of `schedule`. With 0, only on request.
    pub polling_interval_ms: Option<i64>,
    /// Whether a change to its local files starts a refresh. By default it does, unless `pollingIntervalMs` is 0.
    pub watch: Option<bool>,
    /// How often a refresh also looks for old edits and deletions. By default as the connector says.
    pub reconcile_interval_ms: Option<u64>,
    /// The longest chunk. The default is 2000. `index rebuild` applies a new value to stored documents.
    #[schemars(range(min = 100))]
    pub max_chunk_chars: Option<usize>,
    /// The sandbox's limits.
    pub limits: Limits,
}

/// The sandbox's limits.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
pub struct Limits {
    /// The memory of one partition's sync, in MiB. The default is 1024.
    pub memory_mb: Option<u32>,
    /// How long a connector may go without progress, not counting its waits for a service. The default is 120.
    pub stall_seconds: Option<u32>,
    /// How long one partition's sync may take in all, waits included. The default is 172800, two days.
    pub sync_seconds: Option<u32>,
    /// The size in MiB at which the store takes no more. By default it leaves its own size free on its disk, or 2 GiB.
    pub store_mb: Option<u32>,
    /// The largest document's text, in MiB. The default is 64.
    pub document_mb: Option<u32>,
    /// The largest HTTP answer after decompression, in MiB. The default is 128.
    pub response_mb: Option<u32>,
    /// The largest file or attachment to extract text from, in MiB. The default is 128.
    pub file_mb: Option<u32>,
    /// How long an extractor may take for one file. The default is 60.
    pub extract_seconds: Option<u32>,
    /// The memory of an extractor for one file, in MiB. The default is 1024.
    pub extract_memory_mb: Option<u32>,
    /// The longest rate limit to wait out. By default as the connector says.
    pub max_wait_seconds: Option<u32>,
    /// How often a failed request is tried again. By default as the connector says.
    pub retries: Option<u32>,
    /// The pace of requests to one origin. By default as the connector says.
    pub requests_per_second: Option<f64>,
    /// How many partitions are synced at once. By default as the connector says.
    pub parallelism: Option<u32>,
}
