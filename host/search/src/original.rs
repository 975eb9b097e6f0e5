//! Who may have a document's original. It has not passed the filter of secrets, as the stored text has.

use autorag_model::{
    details::OriginalRequest,
    document::Description,
    error::{Error, ErrorKind},
    file::Blob,
};
use autorag_store::secrets;
use autorag_workspace::Instance;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::view::View;

/// Which original to read.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct OriginalOf {
    /// A hit's source.
    pub source: String,
    /// One of the hit's `attachments`, in place of the document itself.
    pub attachment: Option<String>,
}

impl OriginalOf {
    /// The original of the document that a source belongs to, or of its attachment.
    pub fn new(source: impl Into<String>, attachment: Option<String>) -> Self {
        Self { source: source.into(), attachment }
    }
}

impl View {
    /// Has `fetch` read an original from its source, if the caller may see the document.
    pub fn original(
        &self,
        wanted: &OriginalOf,
        fetch: impl FnOnce(&Instance, OriginalRequest<'_>) -> Result<Blob, Error>,
    ) -> Result<Blob, Error> {
        let (document, _) = self.open(&wanted.source)?.ok_or_else(Error::not_found)?;
        let store =
            self.stores.iter().find(|store| store.instance.key() == document.key).ok_or_else(Error::not_found)?;
        let (description, attachment) = (&document.description, wanted.attachment.as_deref());
        if attachment.is_some_and(|name| !description.attachments.iter().any(|known| known == name)) {
            return Err(Error::argument("attachment", "the document has none of this name; its hit lists them"));
        }
        let Some(origin) = &description.origin else {
            let advice = "its connector has not said how to read the original; use the hit's link, or if this is mail or \
                          a local file, run refresh";
            return Err(ErrorKind::NotFound.because(advice));
        };
        let refusal = || {
            ErrorKind::Forbidden
                .because("only the operator gets an original with a secret or an unread attachment in it")
        };
        if !self.caller.is_operator() && !is_screened(description, attachment) {
            return Err(refusal());
        }
        let file = fetch(&store.instance, OriginalRequest { id: &description.id, origin, attachment })?;
        if !self.caller.is_operator() && secrets::redact(&mut String::from_utf8_lossy(&file.bytes).into_owned()) {
            return Err(refusal());
        }
        Ok(file)
    }
}

/// Whether all that would be given out was looked through for secrets, and had none.
fn is_screened(description: &Description, attachment: Option<&str>) -> bool {
    // An attached mail is read as part of the text.
    let was_read = |name: &str| description.files.iter().any(|file| file.name == name) || name.ends_with(".eml");
    !description.has_lost_secrets()
        && attachment.map_or_else(|| description.attachments.iter().all(|name| was_read(name)), was_read)
}
