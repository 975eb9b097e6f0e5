//! Reading a document's original from its source. It takes no lock and writes to no store.

use autorag_model::{
    details::OriginalRequest,
    error::{Error, ErrorKind},
    file::Blob,
    sync::{self, Reason},
};
use autorag_platform::encode_path;
use autorag_sandbox::{Failure, Grant};
use autorag_workspace::Instance;

use crate::indexer::Indexer;

impl Indexer {
    /// Asks the instance's connector for an original. No error has anything that the connector said at run time.
    pub fn original(&self, instance: &Instance, request: OriginalRequest<'_>) -> Result<Blob, Error> {
        let failed = |kind: ErrorKind, cause: &str| {
            kind.because(format!(
                "the original cannot be read: {cause}. The stored text is still there, and `get` shows it"
            ))
        };
        let connector = self
            .catalog
            .connector(&instance.provider)
            .map_err(|why| failed(ErrorKind::Unavailable, &why.to_string()))?;
        let (manifest, mut config) = (connector.manifest(), instance.config.clone());
        // What a companion holds was found somewhere in its owner's folders.
        if let Some((owner, rule)) =
            instance.files.owner.as_ref().zip(manifest.detect.iter().find(|it| it.hands_over()))
        {
            for path in &owner.files.paths {
                rule.config.insert(&mut config.connector, encode_path(path).into());
            }
        }
        let grant = Grant::resolve(manifest, &config, &self.surroundings)
            .map_err(|_| failed(ErrorKind::Config, "the source's settings have a mistake; run `config check`"))?;
        if grant.missing_secret().is_some() {
            return Err(failed(ErrorKind::Unavailable, "the source's secret is not set; run `health`"));
        }
        let (kind, cause) = match connector.original(&grant, request) {
            Ok(Some(file)) => return Ok(file),
            Ok(None) => (ErrorKind::NotFound, "its connector gives no originals".to_owned()),
            Err(Failure::Source(error)) => match (error.kind, error.reason.as_deref()) {
                (_, Some(reason)) if reason == Reason::Changed.key() => {
                    (ErrorKind::NotFound, Reason::hint(reason).unwrap_or_default().to_owned())
                }
                (sync::ErrorKind::NotFound, _) => {
                    (ErrorKind::NotFound, "its source no longer has it, or is not there just now".to_owned())
                }
                (_, reason) => {
                    let hint = reason.and_then(|reason| manifest.hint(reason));
                    (
                        ErrorKind::Unavailable,
                        hint.unwrap_or_else(|| "its source did not give it; run `health`".to_owned()),
                    )
                }
            },
            Err(Failure::Crashed { crash, .. }) => (ErrorKind::Unavailable, crash.to_string()),
            Err(Failure::Stopped(stop)) => (ErrorKind::Unavailable, stop.to_string()),
        };
        Err(failed(kind, &cause))
    }
}
