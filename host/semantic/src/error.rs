//! Why a model cannot be used.

use autorag_model::diagnostic::{Code, Diagnostic, Severity};

use crate::model::InferenceError;

/// Why a model cannot be used, and what to do. It names no path and no address.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct ModelError(String);

impl ModelError {
    /// An error with this advice.
    pub fn new(advice: impl Into<String>) -> Self {
        Self(advice.into())
    }

    /// Logs the cause, which may name an address.
    pub(crate) fn because(self, cause: &(dyn std::error::Error + 'static)) -> Self {
        tracing::trace!("{}", autorag_net::causes(cause));
        self
    }

    pub(crate) fn of_model(key: &str, error: InferenceError) -> Self {
        Self(format!("the model of {key} cannot be used: {error}"))
    }

    /// A diagnostic that opens with what the failure has led to.
    pub fn diagnostic(&self, severity: Severity, consequence: &str) -> Diagnostic {
        Diagnostic::new(Code::SemanticUnavailable, severity, format!("{consequence}: {self}"))
    }
}
