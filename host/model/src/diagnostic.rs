//! What went wrong, in a form that is safe to show to anyone who may see the instance.
//!
//! A message holds counts, config keys and variable names: never content, tokens, addresses or file paths.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::scope::InstanceKey;

/// A stable name for a kind of problem.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Code {
    /// A source is not configured, or cannot be reached.
    DatasourceUnavailable,
    /// Its credentials were refused.
    DatasourceAuthError,
    /// The account may not read it.
    DatasourcePermissionDenied,
    /// It asked for a longer wait than is allowed.
    DatasourceRateLimited,
    /// It, or some of its items, could not be read.
    DatasourceIndexFailed,
    /// It holds nothing.
    DatasourceEmpty,
    /// Items were left out on purpose.
    DatasourceSkipped,
    /// Partitions that the source no longer lists are kept.
    DatasourceOrphaned,
    /// The sandbox stopped a connector, or refused it something.
    DatasourceSandboxViolation,
    /// Content was kept from a remote embedder, or a program that would send it there was not started.
    DatasourceEmbeddingEgressRejected,
    /// It has never been refreshed.
    DatasourceNotIndexed,
    /// Its refreshes keep failing, so what is stored may be out of date.
    DatasourceStale,
    /// Deletions or new documents wait until all of the source has been read.
    DatasourceHeldBack,
    /// Its store cannot be opened or written.
    StoreError,
    /// Data is stored that no configured instance uses.
    StoreLeftover,
    /// The config has a key that nothing reads.
    ConfigUnknownKey,
    /// The config asks for something that this version does not do.
    ConfigUnsupported,
    /// The config has a mistake, so a running process has not taken it up.
    ConfigInvalid,
    /// The system does not report changes to its files, so they are noticed late.
    WatchDegraded,
    /// The log of runs cannot be written.
    RunLogFailed,
    /// The caller is granted nothing.
    AccessNothingGranted,
    /// No caller is granted an instance.
    AccessSourceUngranted,
    /// A scope pattern matches no stored document.
    AccessPatternUnmatched,
    /// A profile's token from the environment is missing, shared or short.
    AccessTokenDoubtful,
    /// Who may read a source has not been confirmed lately, or only in part.
    PermissionsUnconfirmed,
    /// A source does not tell who may read it, so people do not see it.
    PermissionsNotMirrored,
    /// Part of a query was not read as it may have been meant.
    QueryWarning,
    /// A language model cannot be reached, or cannot call tools.
    ModelFailed,
    /// `ask` reached a limit on steps, tokens or time.
    BudgetSpent,
    /// A model quoted what a document does not hold.
    EvidenceDropped,
    /// Personal data was kept from a remote model.
    PiiWithheld,
    /// Jikji is configured and not installed.
    JikjiUnavailable,
    /// Jikji could not map a folder.
    JikjiPrepareFailed,
    /// Jikji could not search a folder.
    JikjiFindFailed,
    /// A retrieval method failed, so hits may be missing.
    RetrievalMethodFailed,
    /// The embedder, the reranker or the vectors cannot be used.
    SemanticUnavailable,
    /// Some chunks have no vector.
    SemanticIncomplete,
    /// The reranker ran out of time.
    RerankIncomplete,
}

/// How much a diagnostic matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Nothing needs doing.
    Info,
    /// The work went on, but something is missing or doubtful.
    Warning,
    /// Something that was asked for failed.
    Error,
}

/// One problem, with what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Diagnostic {
    /// What kind of problem it is.
    pub code: Code,
    /// How much it matters.
    pub severity: Severity,
    /// What happened and what to do.
    pub message: String,
    /// The skill that it is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skill: Option<String>,
    /// The instance that it is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instance_id: Option<String>,
    /// How many items or partitions it concerns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub count: Option<u64>,
}

impl Diagnostic {
    /// Writes it to the log, at the level of its severity.
    pub fn log(&self) {
        let instance = self.skill.as_ref().zip(self.instance_id.as_ref()).map(|(skill, id)| format!("{skill}/{id}"));
        let (code, message) = (serde_json::json!(self.code), &self.message);
        let (instance, code) = (instance.map(tracing::field::display), code.as_str());
        match self.severity {
            Severity::Info => tracing::info!(instance, code, "{message}"),
            Severity::Warning => tracing::warn!(instance, code, "{message}"),
            Severity::Error => tracing::error!(instance, code, "{message}"),
        }
    }

    /// A diagnostic about no instance in particular.
    pub fn new(code: Code, severity: Severity, message: impl Into<String>) -> Self {
        Self { code, severity, message: message.into(), skill: None, instance_id: None, count: None }
    }

    /// Names the instance that it is about.
    pub fn about(self, key: &InstanceKey) -> Self {
        Self { skill: Some(key.skill.clone()), instance_id: Some(key.instance_id.clone()), ..self }
    }

    /// Says how many items or partitions it concerns.
    pub fn count(self, count: u64) -> Self {
        Self { count: Some(count), ..self }
    }
}
