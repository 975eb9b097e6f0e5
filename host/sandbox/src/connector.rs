//! A compiled connector, and the calls into it. Each call gets a fresh instance.

use std::{borrow::Cow, sync::Arc};

use autorag_model::{
    audience::Membership,
    config::{ConfigError, InstanceConfig},
    details::OriginalRequest,
    file::Blob,
    manifest::{Manifest, ManifestError},
    sync::Plan,
};
use autorag_recipe::Recipe;
use serde_json::Value;
use wasmtime::Store;

use crate::{
    Failure, Grant, Limits, LoadError, Sandbox, Sink,
    error::INTERFACE_VERSION,
    guest::{
        Guest, Phase,
        bindings::{self, autorag::connector::types},
        convert,
    },
    no_sink::NoSink,
    runtime::interface_version,
    schema::ConfigSchema,
    sink::SyncRequest,
};

/// A compiled connector.
pub struct Connector {
    program: Program,
    manifest: Manifest,
    schema: ConfigSchema,
    /// What the program is to run, if it is the interpreter.
    recipe: Option<Recipe>,
}

#[derive(Clone)]
struct Program {
    sandbox: Sandbox,
    linked: bindings::ConnectorPre<Guest>,
}

impl Sandbox {
    /// Compiles a component and reads its manifest, with nothing granted.
    pub fn load(&self, component: &[u8]) -> Result<Connector, LoadError> {
        Connector::load(self, component)
    }
}

impl Connector {
    fn load(sandbox: &Sandbox, bytes: &[u8]) -> Result<Self, LoadError> {
        let engine = &sandbox.0.engine;
        let component = sandbox.compile(bytes)?;
        if interface_version(&component).is_some() {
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
        Ok(Self { schema: ConfigSchema::compile(&manifest)?, program, manifest, recipe: None })
    }

    /// The connector that a recipe describes. This one is the interpreter, which gets the recipe's needs and no others.
    pub fn running(&self, recipe: Recipe) -> Result<Self, LoadError> {
        let at_its_line = |error: ManifestError| recipe.mistake(&error.key, &error.message);
        let manifest = Manifest::parse(&recipe.manifest()).map_err(at_its_line)?;
        let schema = ConfigSchema::compile(&manifest).map_err(at_its_line)?;
        Ok(Self { program: self.program.clone(), manifest, schema, recipe: Some(recipe) })
    }

    /// What the guest gets as its config.
    fn config<'a>(&self, grant: &'a Grant) -> Cow<'a, str> {
        self.recipe.as_ref().map_or(grant.config().into(), |recipe| recipe.job(grant.config()).into())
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
        let verdict = self
            .program
            .call(guest, async |connector, store| connector.call_check(store, &self.config(grant)).await)?;
        Ok(verdict.map_err(|error| {
            instance.mistake(&autorag_model::config::json::child("connector", &error.key), error.message)
        }))
    }

    /// Asks for the partitions. Of the sink, only the state and the reports are open.
    pub fn partitions(&self, grant: &Grant, known: &[String], sink: Arc<dyn Sink>) -> Result<Plan, Failure> {
        let guest = Guest::granted(grant, sink, Phase::Planning);
        let plan = self
            .program
            .call(guest, async |connector, store| connector.call_partitions(store, &self.config(grant), known).await)?;
        plan.map(Plan::from).map_err(|error| Failure::Source(error.into()))
    }

    /// Streams one partition into the sink.
    pub fn sync(&self, grant: &Grant, request: SyncRequest<'_>, sink: Arc<dyn Sink>) -> Result<(), Failure> {
        let guest = Guest::granted(grant, sink, Phase::Syncing);
        let request = bindings::SyncRequest::from(request);
        let outcome = self
            .program
            .call(guest, async |connector, store| connector.call_sync(store, &self.config(grant), &request).await)?;
        outcome.map_err(|error| Failure::Source(error.into()))
    }

    /// Reads an original from the source. `None` if the component lacks that export.
    pub fn original(&self, grant: &Grant, request: OriginalRequest<'_>) -> Result<Option<Blob>, Failure> {
        type Arguments<'a> = (&'a str, &'a str, &'a types::Origin, Option<&'a str>);
        let OriginalRequest { id, origin, attachment } = request;
        let origin = types::Origin { fingerprint: origin.fingerprint.clone(), hint: origin.hint.clone() };
        let guest = Guest::granted(grant, Arc::new(NoSink::default()), Phase::Planning);
        let outcome = self.program.sandbox.run(guest, async |store| {
            let instance = self.program.linked.instance_pre().instantiate_async(&mut *store).await?;
            let Some(export) = instance.get_func(&mut *store, "original") else { return Ok(None) };
            let export = export.typed::<Arguments<'_>, (Result<types::Blob, types::Error>,)>(&*store)?;
            Ok(Some(export.call_async(store, (&self.config(grant), id, &origin, attachment)).await?.0))
        })?;
        Ok(outcome.transpose().map_err(|error| Failure::Source(error.into()))?.map(convert::blob))
    }

    /// Asks who belongs to the audiences. Of the sink, only the reports are open. Without that export there are none.
    pub fn audiences(&self, grant: &Grant, cursor: Option<&str>, sink: Arc<dyn Sink>) -> Result<Membership, Failure> {
        let outcome = self.program.sandbox.run(Guest::granted(grant, sink, Phase::Planning), async |store| {
            let instance = self.program.linked.instance_pre().instantiate_async(&mut *store).await?;
            let Some(export) = instance.get_func(&mut *store, "audiences") else { return Ok(None) };
            let export = export.typed::<(&str, Option<&str>), (Result<types::Membership, types::Error>,)>(&*store)?;
            Ok(Some(export.call_async(store, (&self.config(grant), cursor)).await?.0))
        })?;
        let answer = outcome.transpose().map_err(|error| Failure::Source(error.into()))?;
        let mut answer = answer.map(convert::membership).unwrap_or_default();
        // Without its cursor, the next call lists everything.
        answer.cursor.take_if(|cursor| cursor.len() > 64 << 10);
        Ok(answer)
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
