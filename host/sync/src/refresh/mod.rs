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
mod idle;
mod job;
mod log;
mod members;
mod observer;
mod outcome;
pub(crate) mod pool;
mod prepare;
mod sink;
mod state;
mod stop_signal;
mod turn;

use std::sync::Arc;

use autorag_model::{
    config::{ConfigError, StoreConfig},
    diagnostic::{Code, Diagnostic, Severity},
    scope::InstanceKey,
};
use autorag_store::Stores;
use autorag_workspace::{FileCount, Instance, store_of};
pub(crate) use log::RunLog;
pub use log::RunRecord;
pub(crate) use observer::log as log_line;
pub use observer::{Observer, Progress, Silent};
use schemars::JsonSchema;
use serde::Serialize;
pub use stop_signal::StopSignal;

use crate::{
    embed::EmbedReceipt,
    indexer::Indexer,
    refresh::{
        prepare::Selected,
        state::{Job, Purpose},
    },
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
    /// Files changed while they were read, so deletions and new scopes wait for another refresh.
    #[serde(skip)]
    pub(crate) was_disturbed: bool,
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
        Self::without_changes(instance, snapshot.map_or((0, 0), |snapshot| snapshot.totals()), diagnostics)
    }

    fn without_changes(instance: &Instance, (documents, chunks): (u64, u64), diagnostics: Vec<Diagnostic>) -> Self {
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
            was_disturbed: false,
            has_backlog: false,
            diagnostics,
        }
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
        // The detailed log has lines of the connector's own.
        let may_leave_out =
            options.purpose() == Purpose::Refresh { force: false } && !tracing::enabled!(tracing::Level::TRACE);
        let is_unchanged = |instance: &Instance| may_leave_out && self.seems_unchanged(instance);
        let mut receipt = self.run(&options.only, &observer, is_unchanged, |selected| match selected {
            Selected::Prepared(prepared) => self.refresh_asked(prepared, options, &observer),
            Selected::Unchanged(instance) => self.refresh_unchanged(instance, options, &observer),
        })?;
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
                None,
                || true,
            ),
            Err(error) => InstanceReceipt::failed(&job.instance, vec![job.instance.store_failure(&error.into())]),
        };
        self.run(
            only,
            &observer,
            |_| false,
            |selected| selected.prepared().map(|it| it.attempt(&observer, probe)).into_iter().collect(),
        )
    }

    /// Checks the selected instances' connector settings, and answers with what is doubtful in the config.
    pub fn check(&self, only: &[String]) -> Result<Vec<Diagnostic>, ConfigError> {
        let (selected, mut warnings) = self.prepare_all(only, &Silent, |_| false)?;
        warnings.extend(selected.iter().filter_map(|selected| selected.prepared()?.tools.as_ref().err().cloned()));
        Ok(warnings)
    }

    fn run(
        &self,
        only: &[String],
        observer: &Arc<dyn Observer>,
        is_unchanged: impl Fn(&Instance) -> bool,
        work: impl Fn(&Selected) -> Vec<InstanceReceipt> + Sync,
    ) -> Result<Receipt, ConfigError> {
        let (selected, mut diagnostics) = self.prepare_all(only, observer.as_ref(), is_unchanged)?;
        if self.workspace.instances.is_empty() {
            let advice = "no datasource is configured; start with `autorag-host add`";
            diagnostics.push(Diagnostic::new(Code::DatasourceEmpty, Severity::Warning, advice));
        }
        let run = |selected: &Selected| {
            let receipts = work(selected);
            receipts.iter().for_each(|receipt| observer.finished(receipt));
            receipts
        };
        let threads = PARALLEL_INSTANCES.min(self.workspace.config.max_concurrent_refreshes);
        let datasources: Vec<_> = pool::map(&selected, threads, run, || {}).into_iter().flatten().collect();
        Ok(Receipt { ok: datasources.iter().all(|receipt| receipt.ok), datasources, diagnostics, ..Receipt::default() })
    }
}
