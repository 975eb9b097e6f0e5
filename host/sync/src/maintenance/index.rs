//! `index reset` and `index rebuild`.

use autorag_model::{
    config::ConfigError,
    diagnostic::{Code, Diagnostic, Severity},
    scope::InstanceKey,
};
use autorag_store::StoreError;
use autorag_workspace::Instance;
use serde::Serialize;

use super::Maintenance;

/// What to do with an instance's store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum IndexAction {
    /// Delete it, with its cursors. A sound store of only copies, such as old feed items, is spared.
    Reset,
    /// Chunk and index its stored text again, offline.
    Rebuild,
}

/// What was done.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct IndexReport {
    /// Whether nothing failed.
    pub ok: bool,
    /// What was asked.
    pub action: IndexAction,
    /// The instances whose stores were deleted.
    pub removed: Vec<String>,
    /// The instances whose stores were rebuilt.
    pub rebuilt: Vec<String>,
    /// What failed.
    pub diagnostics: Vec<Diagnostic>,
}

impl Maintenance<'_> {
    /// The instances that `SKILL` or `SKILL/INSTANCE` name. With no names, all of them.
    pub fn instances(&self, only: &[String]) -> Result<Vec<InstanceKey>, ConfigError> {
        Ok(self.workspace.select_stored(only)?.into_iter().map(|instance| instance.key().clone()).collect())
    }

    /// Resets or rebuilds the selected instances' stores. One that fails does not stop the others.
    pub fn maintain(&self, action: IndexAction, only: &[String]) -> Result<IndexReport, ConfigError> {
        let mut report =
            IndexReport { ok: true, action, removed: Vec::new(), rebuilt: Vec::new(), diagnostics: Vec::new() };
        for instance in self.workspace.select_stored(only)? {
            if action == IndexAction::Reset && holds_only_copies(instance) {
                let key = instance.key();
                let message = format!(
                    "the store has the only copy of what the source has forgotten, so it was not reset; `index rebuild` \
                     keeps the text, and `purge {key}` deletes it"
                );
                report.diagnostics.push(instance.diagnostic(Code::StoreError, Severity::Error, message));
                continue;
            }
            let (outcome, done) = match action {
                IndexAction::Reset => {
                    let tidy = |had_store| self.spool(&instance.store).tidy(None).map(|()| had_store);
                    (instance.store.reset().and_then(tidy), &mut report.removed)
                }
                IndexAction::Rebuild => (rebuild(instance), &mut report.rebuilt),
            };
            match outcome {
                Ok(had_store) => done.extend(had_store.then(|| instance.key().to_string())),
                Err(error) => report.diagnostics.push(instance.store_failure(&error)),
            }
        }
        report.ok = report.diagnostics.is_empty();
        Ok(report)
    }
}

/// A damaged store does not count, since a reset may be its only cure.
fn holds_only_copies(instance: &Instance) -> bool {
    let is_archive = matches!(instance.store.snapshot(), Ok(Some(last)) if last.is_only_copy() && last.totals().0 > 0);
    let verify = || instance.store.writer(instance.config.max_chunk_chars)?.verify();
    is_archive && !matches!(verify(), Err(StoreError::Damaged(_) | StoreError::Index(_)))
}

fn rebuild(instance: &Instance) -> Result<bool, StoreError> {
    if instance.store.snapshot()?.is_none() {
        return Ok(false);
    }
    let mut writer = instance.store.writer(instance.config.max_chunk_chars)?;
    writer.rebuild()?;
    writer.close().map(|_| true)
}
