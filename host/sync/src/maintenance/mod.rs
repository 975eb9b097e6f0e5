//! What the operator does to stores: reset, rebuild, verify, purge, back up and move them.

mod backup;
mod index;
mod long_line;
mod purge;
mod transfer;

use autorag_model::{
    config::{Config, ConfigError},
    diagnostic::{Code, Diagnostic, Severity},
    scope::InstanceKey,
};
use autorag_store::StoreError;
use autorag_workspace::{StoredInstance, Workspace};
pub use index::{IndexAction, IndexReport};
pub use purge::PurgeOptions;
use serde::Serialize;
pub use transfer::{ImportOptions, Replaced};

/// Deletes what callers' memories have of the sources for which the function is true.
type Forget = fn(&Config, &dyn Fn(&str) -> bool) -> std::io::Result<()>;

/// The operator's commands on a workspace's stores.
pub struct Maintenance<'a> {
    workspace: &'a Workspace,
    forget: Forget,
}

/// What was done to some stores.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct StoreReport {
    /// Whether nothing failed.
    pub ok: bool,
    /// Each instance's part.
    pub datasources: Vec<StoreOutcome>,
    /// What concerns no single instance.
    pub diagnostics: Vec<Diagnostic>,
}

/// What was done to one store.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct StoreOutcome {
    /// The instance.
    #[serde(flatten)]
    pub key: InstanceKey,
    /// Whether it worked.
    pub ok: bool,
    /// How many documents it was done to.
    pub documents: u64,
    /// What failed, or was left out.
    pub diagnostics: Vec<Diagnostic>,
}

impl StoreReport {
    fn new(datasources: Vec<StoreOutcome>, diagnostics: Vec<Diagnostic>) -> Self {
        let has_no_error = diagnostics.iter().all(|diagnostic| diagnostic.severity != Severity::Error);
        Self { ok: has_no_error && datasources.iter().all(|outcome| outcome.ok), datasources, diagnostics }
    }
}

impl StoreOutcome {
    fn of(key: &InstanceKey, documents: Result<u64, StoreError>) -> Self {
        let failure = documents.as_ref().inspect_err(|error| tracing::trace!(instance = %key, "{error}")).err();
        let diagnostic =
            |error: &StoreError| Diagnostic::new(Code::StoreError, Severity::Error, error.advice()).about(key);
        Self {
            key: key.clone(),
            ok: failure.is_none(),
            diagnostics: failure.map(diagnostic).into_iter().collect(),
            documents: documents.unwrap_or(0),
        }
    }

    fn note(&mut self, code: Code, severity: Severity, message: impl Into<String>) {
        self.ok &= severity != Severity::Error;
        self.diagnostics.push(Diagnostic::new(code, severity, message).about(&self.key));
    }
}

impl<'a> Maintenance<'a> {
    /// `forget` is how a purge reaches the callers' memories, which this crate does not know.
    pub fn new(workspace: &'a Workspace, forget: Forget) -> Self {
        Self { workspace, forget }
    }

    fn spool(&self, store: &autorag_store::Store) -> crate::scans::Spool {
        crate::scans::Spool::of(&self.workspace.config.data_folder(), store)
    }

    /// Reads all of the selected stores, and checks that each is what was written. It changes nothing.
    pub fn verify(&self, only: &[String]) -> Result<StoreReport, ConfigError> {
        let (holdings, diagnostics) = self.workspace.holdings(&self.workspace.stores, only)?;
        Ok(StoreReport::new(holdings.iter().map(verify).collect(), diagnostics))
    }
}

fn verify(holding: &StoredInstance) -> StoreOutcome {
    let verified = holding.writer().and_then(|mut writer| writer.verify());
    let damage = match &verified {
        Err(StoreError::Damaged(part)) => Some(part.clone()),
        Err(StoreError::Index(_)) => Some("the index cannot be decoded".to_owned()),
        _ => None,
    };
    let mut outcome = StoreOutcome::of(&holding.key, verified.map(|(documents, _)| documents));
    if let Some(part) = damage {
        outcome.diagnostics.clear();
        let cure = "`import --replace` a backup, or run `index reset` and refresh";
        outcome.note(Code::StoreError, Severity::Error, format!("the store is damaged ({part}); {cure}"));
    }
    if holding.store.snapshot().ok().flatten().is_some_and(|snapshot| !snapshot.has_sound_vectors()) {
        outcome.note(Code::SemanticUnavailable, Severity::Error, StoreError::VectorsDamaged.advice());
    }
    outcome
}
