//! A compiled connector, and the calls into it. Each call gets a fresh instance.

use std::sync::Arc;

use autorag_model::{
    config::{ConfigError, InstanceConfig},
    manifest::{Manifest, ManifestError},
    sync::{Mode, Partition, Plan},
};
use serde_json::Value;
use wasmtime::Store;

use crate::{
    Failure, Grant, Limits, Sandbox, Sink,
    guest::{Guest, Phase, bindings},
    schema::ConfigSchema,
};

/// The version of `wit/connector.wit` that this host speaks.
const INTERFACE_VERSION: &str = "0.1.0";

/// Why a file cannot serve as a connector or an extractor.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The engine cannot start.
    #[error("the WASM engine cannot start: {0}")]
    Engine(String),
    /// It does not start like WebAssembly.
    #[error("the file is not a WebAssembly component; make one with `autorag-host connector build`")]
    NotWasm,
    /// It is a core module.
    #[error("the file is a core WebAssembly module, not a component; build it for the target wasm32-wasip2")]
    CoreModule,
    /// It cannot be compiled.
    #[error("the component is damaged or cut short ({0}); fetch or build it again")]
    Damaged(String),
    /// It was built against another version of the interface.
    #[error(
        "the component is built for version {0} of the connector interface, and this host knows {INTERFACE_VERSION}; \
         upgrade autorag-host, or build the component with this host's SDK"
    )]
    UnknownVersion(String),
    /// It imports what the host does not offer, or lacks an export.
    #[error("the component is not a connector that this host can run: {0}")]
    WrongWorld(String),
    /// It was given as a connector.
    #[error("the component is an extractor, not a connector; list it under `extractors`")]
    IsExtractor,
    /// It was given as an extractor, and exports none that this host knows or imports more than an empty WASI.
    #[error("the component is not an extractor that this host can run: {0}")]
    NotExtractor(String),
    /// It failed when asked for its manifest.
    #[error("the component gave no manifest: {0}")]
    NoManifest(String),
    /// Its manifest is invalid.
    #[error(transparent)]
    Manifest(#[from] ManifestError),
}

/// One partition's sync.
#[derive(Clone, Copy, Debug)]
pub struct SyncRequest<'a> {
    /// The partition.
    pub partition: &'a Partition,
    /// What the plan shares with all of its partitions.
    pub shared: &'a str,
    /// The last checkpoint.
    pub cursor: Option<&'a str>,
    /// How much is asked.
    pub mode: Mode,
}

/// A compiled connector.
pub struct Connector {
    program: Program,
    manifest: Manifest,
    schema: ConfigSchema,
}

struct Program {
    sandbox: Sandbox,
    linked: bindings::ConnectorPre<Guest>,
}

impl Connector {
    pub(crate) fn load(sandbox: &Sandbox, bytes: &[u8]) -> Result<Self, LoadError> {
        let engine = &sandbox.0.engine;
        let component = sandbox.compile(bytes)?;
        if crate::extractor::interface_version(&component).is_some() {
            return Err(LoadError::IsExtractor);
        }
        let interface = component.component_type();
        let mut versions =
            interface.imports(engine).filter_map(|(name, _)| name.strip_prefix("autorag:connector/")?.split_once('@'));
        if let Some((_, version)) = versions.find(|(_, version)| *version != INTERFACE_VERSION) {
            return Err(LoadError::UnknownVersion(version.to_owned()));
        }
        let linked = sandbox.0.linker.instantiate_pre(&component).and_then(bindings::ConnectorPre::new);
        let program = Program {
            sandbox: sandbox.clone(),
            linked: linked.map_err(|error| LoadError::WrongWorld(format!("{error:#}")))?,
        };
        let json = program
            .call(Guest::ungranted(Limits::UNGRANTED), async |connector, store| connector.call_manifest(store).await);
        let manifest = Manifest::parse(&json.map_err(|failure| LoadError::NoManifest(failure.to_string()))?)?;
        Ok(Self { schema: ConfigSchema::compile(&manifest)?, program, manifest })
    }

    /// What it says it is and needs.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The JSON Schema of its `connector` object, with the keys that the host reads itself.
    pub fn config_schema(&self) -> &Value {
        self.schema.as_json()
    }

    /// Checks an instance's `connector` object against the schema. The `Ok` holds the unknown keys.
    pub fn validate(&self, instance: &InstanceConfig) -> Result<Vec<ConfigError>, ConfigError> {
        self.schema.validate(instance)
    }

    /// Lets the connector look for further mistakes in its config. It runs with nothing granted.
    pub fn check(&self, instance: &InstanceConfig, grant: &Grant) -> Result<Result<(), ConfigError>, Failure> {
        let guest = Guest::ungranted(grant.limits());
        let verdict =
            self.program.call(guest, async |connector, store| connector.call_check(store, grant.config()).await)?;
        Ok(verdict.map_err(|error| {
            instance.mistake(&autorag_model::config::json::child("connector", &error.key), error.message)
        }))
    }

    /// Asks for the partitions. Of the sink, only the state and the reports are open.
    pub fn partitions(&self, grant: &Grant, known: &[String], sink: Arc<dyn Sink>) -> Result<Plan, Failure> {
        let guest = Guest::granted(grant, sink, Phase::Planning);
        let plan = self
            .program
            .call(guest, async |connector, store| connector.call_partitions(store, grant.config(), known).await)?;
        plan.map(Plan::from).map_err(|error| Failure::Source(error.into()))
    }

    /// Streams one partition into the sink.
    pub fn sync(&self, grant: &Grant, request: SyncRequest<'_>, sink: Arc<dyn Sink>) -> Result<(), Failure> {
        let guest = Guest::granted(grant, sink, Phase::Syncing);
        let request = bindings::SyncRequest::from(request);
        let outcome = self
            .program
            .call(guest, async |connector, store| connector.call_sync(store, grant.config(), &request).await)?;
        outcome.map_err(|error| Failure::Source(error.into()))
    }
}

impl Program {
    fn call<T>(
        &self,
        guest: Guest,
        export: impl AsyncFnOnce(&bindings::Connector, &mut Store<Guest>) -> wasmtime::Result<T>,
    ) -> Result<T, Failure> {
        self.sandbox.run(guest, async |store| export(&self.linked.instantiate_async(&mut *store).await?, store).await)
    }
}
