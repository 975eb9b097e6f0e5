//! Who is asking.

use std::{io, net::IpAddr, sync::Arc};

use crate::audit::{AuditLog, Entry};

/// The bearer of a valid token. The guard puts one into the extensions of each request that it lets through.
#[derive(Clone, Debug)]
pub(crate) struct Caller {
    pub identity: Arc<Identity>,
    /// The other end of the connection, which behind a proxy is the proxy.
    pub address: IpAddr,
    pub audit: Option<AuditLog>,
}

/// What a token stands for.
#[derive(Clone, Debug)]
pub(crate) struct Identity {
    /// The token's id, which is no secret.
    pub token: String,
    /// The person or program that it was made for.
    pub name: String,
    /// The operator has none, and reads with the grant of `datasourceAccess`.
    pub profile: Option<String>,
    /// Whether the token is short enough to be guessed.
    pub is_guessable: bool,
}

impl Caller {
    pub(crate) fn profile(&self) -> Option<&str> {
        self.identity.profile.as_deref()
    }

    /// Notes in the audit log, if there is one, what the caller is about to be given. If this fails, give nothing.
    pub(crate) fn record(&self, action: &str, sources: impl IntoIterator<Item = impl AsRef<str>>) -> io::Result<()> {
        let Some(audit) = &self.audit else { return Ok(()) };
        let Identity { token, name, .. } = &*self.identity;
        let sources = sources.into_iter().map(|source| source.as_ref().to_owned()).collect();
        audit.append(&Entry { name, token, profile: self.profile(), address: self.address, action, sources })
    }
}
