//! Whether searches can be answered at all, whoever asks.

use autorag_model::error::{Error, ErrorKind};
use autorag_workspace::Workspace;

use crate::audit;

/// Fails if every search would. One damaged store among others is no such failure. The error names no instance.
pub fn check_readiness(workspace: &Workspace) -> Result<(), Error> {
    if workspace.config.server.audit_log {
        let cannot_audit = |_| ErrorKind::Unavailable.because("the audit log cannot be written");
        autorag_platform::open_private(&audit::file(&workspace.config)).map_err(cannot_audit)?;
    }
    let mut outcome = Ok(());
    for instance in workspace.with_companions() {
        match workspace.stores.snapshots([&instance.store]).pop() {
            Some(Ok(Some(_))) => return Ok(()),
            Some(Err(_)) => outcome = Err(ErrorKind::Unavailable.because("no store can be read; `status` says why")),
            _ => {}
        }
    }
    outcome
}
