//! Refreshing: every selected instance's config is checked first, then the instances run side by side.

mod budget;
mod call;
mod companions;
mod deletion;
mod deselection;
mod diagnose;
mod disk_quota;
mod extraction_queue;
mod files;
mod job;
mod log;
mod members;
mod observer;
mod outcome;
pub(crate) mod pool;
mod sink;
mod state;
mod stop_signal;
mod turn;

use std::{cell::OnceCell, sync::Arc, time::Instant};

use autorag_model::{
    config::{ConfigError, StoreConfig},
    diagnostic::{Code, Diagnostic, Severity},
    scope::InstanceKey,
};
use autorag_sandbox::{Connector, Grant};
use autorag_store::Stores;
use autorag_workspace::{FileCount, Instance, Provider, store_of};
pub(crate) use log::RunLog;
pub use log::RunRecord;
pub(crate) use observer::log as log_line;
pub use observer::{Observer, Progress, Silent};
use schemars::JsonSchema;
use serde::Serialize;
pub use stop_signal::StopSignal;

use crate::{
    embed::EmbedReceipt,
    extract::Extractors,
    indexer::Indexer,
    refresh::state::{Job, Purpose},
};

/// How many instances are refreshed at once. Each may have indexing threads of its own.
const PARALLEL_INSTANCES: usize = 4;

/// What to refresh, and how.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RefreshOptions {
    /// `SKILL` or `SKILL/INSTANCE`. With none, every instance.
    pub only: Vec<String>,
    /// Read everything again, and accept a source that is empty.
    pub force: bool,
    /// Look for edits and deletions among old items now, whenever the last reconcile was.
    pub reconcile: bool,
    /// Leave out the instances that are not due, and those that another process is refreshing.
    pub due: bool,
}

impl RefreshOptions {
    /// Options with these two set.
    pub fn new(only: Vec<String>, force: bool) -> Self {
        Self { only, force, ..Self::default() }
    }

    fn purpose(&self) -> Purpose {
        if self.reconcile && !self.force { Purpose::Reconcile } else { Purpose::Refresh { force: self.force } }
    }
}

/// What a refresh did.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Receipt {
    /// Whether every instance is `ok`.
    pub ok: bool,
    /// Each instance's part.
    pub datasources: Vec<InstanceReceipt>,
    /// What [`Indexer::embed`] did, for a caller that ran it next.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub semantic: Option<EmbedReceipt>,
    /// The same for [`Indexer::read_scans`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ocr: Option<crate::OcrReceipt>,
    /// What concerns no single instance's refresh.
    pub diagnostics: Vec<Diagnostic>,
}

/// What a refresh did for one instance.
#[derive(Clone, Debug, Serialize, serde::Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct InstanceReceipt {
    /// The instance.
    #[serde(flatten)]
    pub key: InstanceKey,
    /// False if it failed as a whole, or for a cause that needs the operator: credentials, a rate limit, a crash.
    pub ok: bool,
    /// False if something was left unread that a later refresh or a setting can get.
    pub complete: bool,
    /// Documents that are new.
    pub added: u64,
    /// Documents whose content or scopes changed.
    pub updated: u64,
    /// Documents that went.
    pub deleted: u64,
    /// Documents that stayed as they were.
    pub unchanged: u64,
    /// Items that were not indexed, on purpose or not. The diagnostics count them by reason.
    pub skipped: u64,
    /// The stored files and attachments that gave no text or only some, by reason.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unread_files: Vec<FileCount>,
    /// The documents in the store after the run.
    pub documents: u64,
    /// The chunks in the store after the run.
    pub chunks: u64,
    /// How long it took.
    pub took_ms: u64,
    /// What went wrong or was left out.
    pub diagnostics: Vec<Diagnostic>,
    /// What the source lists, such as its channels, by names that may be private.
    #[serde(skip)]
    pub partitions: Vec<String>,
    /// Another process held the store or had just refreshed it, so nothing was tried.
    #[serde(skip)]
    pub(crate) was_busy: bool,
    /// It ran out of time for a first sync or a reconcile, which the next refresh continues.
    #[serde(skip)]
    pub(crate) has_backlog: bool,
}

impl InstanceReceipt {
    /// Adds the changes and the time of the refresh that this one continued.
    fn add_earlier(&mut self, earlier: &Self) {
        self.added += earlier.added;
        self.updated += earlier.updated;
        self.deleted += earlier.deleted;
        self.unchanged = self.documents.saturating_sub(self.added + self.updated);
        self.took_ms += earlier.took_ms;
    }

    /// The receipt of a refresh that changed nothing and failed.
    fn failed(instance: &Instance, diagnostics: Vec<Diagnostic>) -> Self {
        let snapshot = instance.store.snapshot().ok().flatten();
        let (documents, chunks) = snapshot.map_or((0, 0), |snapshot| snapshot.totals());
        let key = instance.key().clone();
        let (added, updated, deleted, skipped, took_ms) = (0, 0, 0, 0, 0);
        Self {
            key,
            ok: false,
            complete: false,
            added,
            updated,
            deleted,
            unchanged: documents,
            skipped,
            unread_files: Vec::new(),
            documents,
            chunks,
            took_ms,
            partitions: Vec::new(),
            was_busy: false,
            has_backlog: false,
            diagnostics,
        }
    }
}

/// An instance whose config has passed.
struct Prepared {
    instance: Arc<Instance>,
    /// What it runs with, or why it cannot run.
    tools: Result<Tools, Diagnostic>,
}

#[derive(Clone)]
struct Tools {
    /// A built-in's name, or a file's hash.
    component: String,
    connector: Arc<Connector>,
    grant: Grant,
    extractors: Option<Arc<Extractors>>,
}

impl Prepared {
    fn attempt(&self, observer: &Arc<dyn Observer>, work: impl FnOnce(&Job) -> InstanceReceipt) -> InstanceReceipt {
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
    /// Syncs the selected instances into their stores. One that fails does not stop the others.
    /// The `Err` is a mistake in the config, which is found before anything is synced.
    pub fn refresh(&self, options: &RefreshOptions, observer: Arc<dyn Observer>) -> Result<Receipt, ConfigError> {
        self.workspace.claim()?;
        let selected = self.workspace.select(&options.only)?;
        let members_due = if options.due { self.with_members_due(selected.iter().copied()) } else { Vec::new() };
        // System cron may ask every minute, so this answer starts no WASM and has nothing to say.
        if options.due && members_due.is_empty() && selected.iter().all(|instance| turn::why_due(instance).is_none()) {
            return Ok(Receipt { ok: true, ..Receipt::default() });
        }
        let mut receipt =
            self.run(&options.only, &observer, |prepared| self.refresh_asked(prepared, options, &observer))?;
        // Members come after documents, so that a new channel's are known.
        let mut confirming = members_due;
        confirming.retain(|due| receipt.datasources.iter().all(|refreshed| refreshed.key != *due.key()));
        let is_refreshed = |it: &&Arc<Instance>| receipt.datasources.iter().any(|refreshed| refreshed.key == *it.key());
        confirming
            .extend(selected.into_iter().filter(is_refreshed).filter(|it| !observer.is_cancelled(it.key())).cloned());
        let unconfirmed = self.sync_members(&confirming, observer.as_ref());
        receipt.ok &= unconfirmed.iter().all(|diagnostic| diagnostic.severity != Severity::Error);
        receipt.diagnostics.extend(unconfirmed);
        receipt.diagnostics.extend(self.workspace.unmatched_patterns());
        receipt.diagnostics.extend(self.workspace.held_back());
        Ok(receipt)
    }

    /// Checks each selected instance's credentials and reach, by starting a sync and stopping it before it delivers.
    /// Nothing is stored, and of the receipt only `ok`, `complete` and the diagnostics mean anything.
    pub fn health(&self, only: &[String], observer: Arc<dyn Observer>) -> Result<Receipt, ConfigError> {
        let probe = |job: &Job| match tempfile::tempdir() {
            Ok(scratch) => job.run(
                &store_of(&Stores::embedded(scratch.path().to_owned(), &StoreConfig::default()), job.instance.key()),
                Purpose::Probe,
                || true,
            ),
            Err(error) => InstanceReceipt::failed(&job.instance, vec![job.instance.store_failure(&error.into())]),
        };
        self.run(only, &observer, |prepared| vec![prepared.attempt(&observer, probe)])
    }

    /// Checks the selected instances' connector settings, and answers with what is doubtful in the config.
    pub fn check(&self, only: &[String]) -> Result<Vec<Diagnostic>, ConfigError> {
        let (prepared, mut warnings) = self.prepare_all(only, &Silent)?;
        warnings.extend(prepared.into_iter().filter_map(|prepared| prepared.tools.err()));
        Ok(warnings)
    }

    fn run(
        &self,
        only: &[String],
        observer: &Arc<dyn Observer>,
        work: impl Fn(&Prepared) -> Vec<InstanceReceipt> + Sync,
    ) -> Result<Receipt, ConfigError> {
        let (prepared, mut diagnostics) = self.prepare_all(only, observer.as_ref())?;
        if self.workspace.instances.is_empty() {
            let advice = "no datasource is configured; start with `autorag-host add`";
            diagnostics.push(Diagnostic::new(Code::DatasourceEmpty, Severity::Warning, advice));
        }
        let run = |prepared: &Prepared| {
            let receipts = work(prepared);
            receipts.iter().for_each(|receipt| observer.finished(receipt));
            receipts
        };
        let threads = PARALLEL_INSTANCES.min(self.workspace.config.max_concurrent_refreshes);
        let datasources: Vec<_> = pool::map(&prepared, threads, run, || {}).into_iter().flatten().collect();
        Ok(Receipt { ok: datasources.iter().all(|receipt| receipt.ok), datasources, diagnostics, ..Receipt::default() })
    }

    fn prepare_all(
        &self,
        only: &[String],
        observer: &dyn Observer,
    ) -> Result<(Vec<Prepared>, Vec<Diagnostic>), ConfigError> {
        let mut warnings = self.workspace.warnings();
        let mut prepared = Vec::new();
        let extractors = OnceCell::new();
        for instance in self.workspace.select(only)? {
            observer.preparing(instance.key());
            let tools = self.prepare(instance, &extractors, &mut warnings, observer)?;
            prepared.push(Prepared { instance: Arc::clone(instance), tools });
        }
        Ok((prepared, warnings))
    }

    fn prepare(
        &self,
        instance: &Instance,
        extractors: &OnceCell<Result<Arc<Extractors>, String>>,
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
            grant = grant.sharing_folders(&self.paths_of_others(instance), self.catalog.detector(instance));
        }
        match connector.check(&instance.config, &grant) {
            Ok(verdict) => verdict.map(|()| {
                let shared =
                    || extractors.get_or_init(|| Extractors::load(&self.workspace.config, &self.catalog)).clone();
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
