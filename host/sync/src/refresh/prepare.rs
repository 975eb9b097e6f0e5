//! Getting instances ready to run: their connectors are loaded, their settings checked and their grants resolved.

use std::{cell::OnceCell, sync::Arc, time::Instant};

use autorag_model::{
    config::ConfigError,
    diagnostic::{Code, Diagnostic, Severity},
};
use autorag_sandbox::{Connector, Grant};
use autorag_workspace::{Instance, Provider};

use super::{InstanceReceipt, Observer, diagnose, observer, state::Job};
use crate::{extract::Extractors, indexer::Indexer};

/// An instance whose config has passed.
pub(super) struct Prepared {
    pub instance: Arc<Instance>,
    /// What it runs with, or why it cannot run.
    pub tools: Result<Tools, Diagnostic>,
}

#[derive(Clone)]
pub(super) struct Tools {
    /// A built-in's name, or a file's hash.
    pub component: String,
    pub connector: Arc<Connector>,
    pub grant: Grant,
    pub extractors: Option<Arc<Extractors>>,
}

/// A selected instance.
pub(super) enum Selected {
    Prepared(Box<Prepared>),
    /// It seems unchanged, so its config has passed before and its connector may not be needed.
    Unchanged(Arc<Instance>),
}

impl Selected {
    pub(super) fn prepared(&self) -> Option<&Prepared> {
        if let Self::Prepared(prepared) = self { Some(prepared) } else { None }
    }
}

/// What the instances share that are prepared together.
struct Batch {
    began: Instant,
    extractors: OnceCell<Result<Arc<Extractors>, String>>,
}

impl Batch {
    fn new() -> Self {
        Self { began: Instant::now(), extractors: OnceCell::new() }
    }
}

impl Prepared {
    pub(super) fn attempt(
        &self,
        observer: &Arc<dyn Observer>,
        work: impl FnOnce(&Job) -> InstanceReceipt,
    ) -> InstanceReceipt {
        let began = Instant::now();
        let mut receipt = match self.tools.clone() {
            Ok(Tools { component, connector, grant, extractors }) => work(&Job {
                instance: Arc::clone(&self.instance),
                component,
                connector,
                grant,
                extractors,
                observer: Arc::clone(observer),
            }),
            Err(diagnostic) => InstanceReceipt::failed(&self.instance, vec![diagnostic]),
        };
        receipt.took_ms = began.elapsed().as_millis() as u64;
        receipt
    }
}

impl Indexer {
    pub(super) fn prepare_all(
        &self,
        only: &[String],
        observer: &dyn Observer,
        is_unchanged: impl Fn(&Instance) -> bool,
    ) -> Result<(Vec<Selected>, Vec<Diagnostic>), ConfigError> {
        let mut warnings = self.workspace.warnings();
        let mut selected = Vec::new();
        let batch = Batch::new();
        for instance in self.workspace.select(only)? {
            if is_unchanged(instance) {
                selected.push(Selected::Unchanged(Arc::clone(instance)));
                continue;
            }
            observer.preparing(instance.key());
            let tools = self.prepare(instance, &batch, &mut warnings, observer)?;
            selected.push(Selected::Prepared(Box::new(Prepared { instance: Arc::clone(instance), tools })));
        }
        Ok((selected, warnings))
    }

    /// Prepares one instance. A mistake in its settings is a failure like any other.
    pub(super) fn prepare_alone(&self, instance: &Arc<Instance>, observer: &dyn Observer) -> Prepared {
        let tools = self.prepare(instance, &Batch::new(), &mut Vec::new(), observer).unwrap_or_else(|mistake| {
            // The mistake's own text may quote a path or an address.
            let advice = format!("{} is wrong; `autorag-host config check` says why", mistake.key);
            Err(instance.diagnostic(Code::ConfigInvalid, Severity::Error, advice))
        });
        Prepared { instance: Arc::clone(instance), tools }
    }

    fn prepare(
        &self,
        instance: &Instance,
        batch: &Batch,
        warnings: &mut Vec<Diagnostic>,
        observer: &dyn Observer,
    ) -> Result<Result<Tools, Diagnostic>, ConfigError> {
        let (component, connector) = match self.catalog.identified(&instance.provider) {
            Ok(identified) => identified,
            Err(why) => {
                return Ok(Err(instance.diagnostic(Code::DatasourceUnavailable, Severity::Error, why.to_string())));
            }
        };
        if matches!(&instance.provider, Provider::File(file) if file.sha256.is_none()) {
            let advice =
                "the component is not pinned, so whoever replaces its file chooses what it reaches; add `sha256`";
            warnings.push(instance.diagnostic(Code::DatasourceSandboxViolation, Severity::Warning, advice));
        }
        for unknown_key in connector.validate(&instance.config)?.into_iter().map(ConfigError::into_warning) {
            // Instances that inherit a key would each report it.
            if !warnings.contains(&unknown_key) {
                warnings.push(unknown_key);
            }
        }
        let mut grant = Grant::resolve(connector.manifest(), &instance.config, &self.surroundings)?;
        if !grant.paths().is_empty() {
            // Nothing lies below a file, and another instance's path may be on a drive that hangs.
            let has_folder = grant.paths().iter().any(|path| path.is_dir());
            let all = if has_folder { self.real_paths(batch.began) } else { Arc::default() };
            grant = grant.sharing_folders(instance.key(), &all, self.catalog.detector(instance));
        }
        match connector.check(&instance.config, &grant) {
            Ok(verdict) => verdict.map(|()| {
                let shared =
                    || batch.extractors.get_or_init(|| Extractors::load(&self.workspace.config, &self.catalog)).clone();
                let unavailable = |why| instance.diagnostic(Code::DatasourceUnavailable, Severity::Error, why);
                let extractors = grant.has_extraction().then(shared).transpose().map_err(unavailable)?;
                Ok(Tools { component, connector, grant, extractors })
            }),
            Err(failure) => {
                observer::log(observer, instance.key(), &failure.to_string());
                Ok(Err(diagnose::Findings::new(instance, connector.manifest(), &grant).total_failure(&failure)))
            }
        }
    }
}
