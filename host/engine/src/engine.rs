//! Wires a config's workspace to what writes it and what reads it.

use std::{collections::BTreeSet, sync::Arc};

use autorag_agent::{
    Reader,
    ask::{self, Answer, AskRequest, Progress},
};
use autorag_model::{
    builtins::Builtins,
    config::{Config, ConfigError, LOCAL_SKILL},
    diagnostic::Diagnostic,
    error::Error,
    file::Blob,
};
use autorag_sandbox::Surroundings;
use autorag_search::{Caller, Explanation, OriginalOf, Status, View};
use autorag_semantic::Models;
use autorag_sync::{Indexer, Maintenance, Observer, Receipt, RefreshOptions};
use autorag_workspace::Workspace;

/// A config with its connectors and stores. Making one reads no store and starts no WASM.
pub struct Engine {
    pub(crate) workspace: Arc<Workspace>,
    models: Arc<Models>,
    indexer: Arc<Indexer>,
}

impl Engine {
    /// An engine with the built-in connectors. It refuses a default workspace that belongs to another config.
    #[cfg(feature = "builtins")]
    pub fn new(config: Config) -> Result<Self, ConfigError> {
        Self::with_builtins(config, &autorag_builtins::BUILTINS)
    }

    /// An engine with this catalogue of built-in components.
    pub fn with_builtins(config: Config, builtins: &'static Builtins) -> Result<Self, ConfigError> {
        Self::assemble(Workspace::new(config, builtins)?, None)
    }

    /// An engine for another config that shares this one's sandbox and compiled connectors.
    pub fn reconfigured(&self, config: Config) -> Result<Self, ConfigError> {
        Self::assemble(Workspace::new(config, self.builtins())?, Some(&self.indexer))
    }

    fn assemble(workspace: Workspace, previous: Option<&Indexer>) -> Result<Self, ConfigError> {
        let models = Arc::new(Models::new(workspace.config.retrieval.clone()));
        let workspace = Arc::new(workspace);
        let indexer = Arc::new(Indexer::new(Arc::clone(&workspace), Arc::clone(&models), previous)?);
        workspace.check_owner()?;
        Ok(Self { workspace, models, indexer })
    }

    /// The config.
    pub fn config(&self) -> &Config {
        &self.workspace.config
    }

    /// The instances, their stores, and what is known of people.
    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    /// The built-in components.
    pub fn builtins(&self) -> &'static Builtins {
        self.workspace.builtins
    }

    /// What a caller may read: a [`Caller`], a profile's name, or `None` for the grant of `datasourceAccess`.
    pub fn reader(&self, caller: impl Into<Caller>) -> Result<Reader, Error> {
        Ok(View::open_for(caller.into(), &self.workspace, &self.models)?.into())
    }

    /// Has the configured models answer from what `reader` may see. See [`Reader::ask`].
    pub fn ask(
        &self,
        reader: &Reader,
        request: &AskRequest,
        listener: &(dyn Fn(Progress<'_>) + Sync),
    ) -> Result<Answer, Error> {
        reader.ask(request, listener)
    }

    /// Reads the original of a document that `reader` may see from its source: a file, a mail or an attachment.
    pub fn original(&self, reader: &Reader, wanted: &OriginalOf) -> Result<Blob, Error> {
        reader.original(wanted, |instance, request| self.indexer.original(instance, request))
    }

    /// The state of every instance for the operator, and for anyone else only of what they may see.
    pub fn status(&self, caller: &Caller, with_scopes: bool) -> Result<Status, Error> {
        autorag_search::status(&self.workspace, &self.models, caller, with_scopes)
    }

    /// Fails if no search could be answered now, whoever asked. The error names no instance.
    pub fn check_readiness(&self) -> Result<(), Error> {
        autorag_search::check_readiness(&self.workspace)
    }

    /// Tells the operator why a caller does or does not see a source or a scope.
    pub fn explain(&self, caller: &Caller, target: &str) -> Result<Explanation, Error> {
        autorag_search::explain(&self.workspace, &self.models, caller, target)
    }

    /// Syncs the selected instances into their stores. One that fails does not stop the others.
    /// The `Err` is a mistake in the config, which is found before anything is synced.
    pub fn refresh(&self, options: &RefreshOptions, observer: Arc<dyn Observer>) -> Result<Receipt, ConfigError> {
        let mut receipt = self.indexer.refresh(options, observer)?;
        if receipt.datasources.iter().any(|refreshed| refreshed.key.skill == LOCAL_SKILL) {
            receipt.diagnostics.extend(ask::prepare_jikji(self.config()));
        }
        Ok(receipt)
    }

    /// Checks the settings of every connector and model, and returns what is doubtful in the config.
    pub fn check(&self) -> Result<Vec<Diagnostic>, ConfigError> {
        Ok([self.indexer.check(&[])?, ask::model_warnings(self.config())].concat())
    }

    /// What embeds, probes sources, logs in and compiles components.
    pub fn indexer(&self) -> &Arc<Indexer> {
        &self.indexer
    }

    /// What resets, verifies, purges, backs up and moves the stores.
    pub fn maintenance(&self) -> Maintenance<'_> {
        Maintenance::new(&self.workspace, autorag_search::forget)
    }

    /// What grants are resolved in. A test harness replaces the transport here.
    pub fn surroundings_mut(&mut self) -> &mut Surroundings {
        &mut Arc::make_mut(&mut self.indexer).surroundings
    }

    /// Notes this config as the workspace's owner, if that has none. Call it before writing there.
    pub fn claim_workspace(&self) -> Result<(), ConfigError> {
        self.workspace.claim()
    }

    /// The environment variables that secrets are read from: those that are set, and those that should be.
    pub fn secret_variables(&self) -> BTreeSet<String> {
        let config = self.config();
        let mut variables = self.indexer.secret_variables();
        variables.extend(config.rights.values().filter_map(|rights| rights.token_env.clone()));
        variables.extend(config.people.iter().filter_map(|people| people.oidc.as_ref()?.client_secret_env.clone()));
        variables.extend(config.store.password_env.iter().chain(&config.store.token_env).cloned());
        variables.extend(ask::model_key_variables(config).chain(self.models.key_variable()));
        variables
    }
}
