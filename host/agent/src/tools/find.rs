//! `find_documents`.

use autorag_model::{diagnostic::Diagnostic, error::Error, text::nfc};
use autorag_search::Visible;
use globset::{GlobBuilder, GlobSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Answer, Request,
    arguments::Selection,
    findings::{one_answer, write_extent},
};
use crate::{reader::Reader, summary::DocumentSummary, text::Text};

const MAX_ARGUMENT_BYTES: usize = 1000;

/// The arguments of `find_documents`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct FindDocuments {
    /// Words, or parts of words, that the title has all of, in any case.
    pub title: Option<String>,
    /// A glob for the end of a file's path, or of <scope>/<title>, in any case: *.py, docs/**/setup.md.
    pub path: Option<String>,
    /// Only this scope and what lies below it, or a glob over scopes.
    pub scope: Option<String>,
    /// Only documents of this date or later, such as 2026-03-02.
    pub after: Option<String>,
    /// Only documents before this date.
    pub before: Option<String>,
    /// How many documents to return. The default is 20, and the most 100.
    #[schemars(range(min = 1))]
    pub limit: Option<usize>,
    /// From the last answer, to go on where it was cut.
    pub cursor: Option<String>,
}

/// Documents, newest first.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct DocumentList {
    /// The documents.
    pub documents: Vec<DocumentSummary>,
    /// How to go on, if more documents match or have not been read yet.
    pub next_cursor: Option<String>,
    /// Whether the call's time was up before all documents were read.
    pub timed_out: bool,
    /// Why documents may be missing.
    pub diagnostics: Vec<Diagnostic>,
}

impl Reader {
    /// The documents that fit all of the conditions.
    pub fn find_documents(&self, request: &FindDocuments) -> Result<DocumentList, Error> {
        for (name, argument) in [("title", &request.title), ("path", &request.path)] {
            if argument.as_ref().is_some_and(|argument| argument.len() > MAX_ARGUMENT_BYTES) {
                return Err(Error::argument(name, format!("it is over {MAX_ARGUMENT_BYTES} bytes; shorten it")));
            }
        }
        let words = nfc(request.title.as_deref().unwrap_or_default()).to_lowercase();
        let glob = request.path.as_deref().map(path_glob).transpose()?;
        let [scope, after, before, cursor] =
            [&request.scope, &request.after, &request.before, &request.cursor].map(Option::as_deref);
        let scan = Selection { scope, after, before, cursor, limit: request.limit }.scan(self, false)?;
        let mut scanned = self.scan(&scan, |document| {
            let title = document.description.title.to_lowercase();
            let fits = words.split_whitespace().all(|word| title.contains(word))
                && glob.as_ref().is_none_or(|glob| paths(document).iter().any(|path| glob.is_match(path)));
            fits.then(|| DocumentSummary::of(document, 0))
        });
        let (documents, next_cursor) = one_answer(&mut scanned);
        Ok(DocumentList { documents, next_cursor, timed_out: scanned.is_out_of_time, diagnostics: scanned.diagnostics })
    }
}

/// globset folds only ASCII, so both sides are put into lower case instead.
fn path_glob(written: &str) -> Result<GlobSet, Error> {
    let written = nfc(written.trim()).to_lowercase();
    let written = written.strip_prefix("./").unwrap_or(&written);
    let start = if written.starts_with('/') { "" } else { "**/" };
    let end = if written.ends_with('/') { "**" } else { "" };
    // A name with brackets, as results show it, finds itself too.
    let literal = GlobBuilder::new(&format!("{start}{}{end}", globset::escape(written))).build();
    let glob = GlobBuilder::new(&format!("{start}{written}{end}")).literal_separator(true).build();
    let set = glob.and_then(|glob| GlobSet::new([glob].into_iter().chain(literal)));
    set.map_err(|error| Error::argument("path", format!("it is not a glob ({})", error.kind())))
}

/// The file's own path, and its name or the title below each granted scope.
fn paths(document: &Visible<'_>) -> Vec<String> {
    let path = document.path().map(|path| nfc(&path).into_owned());
    let file_name = path.as_deref().and_then(|path| path.rsplit('/').next());
    let names = || file_name.into_iter().chain([document.description.title.as_str()]);
    let placed = document.scopes.iter().flat_map(|scope| names().map(move |name| format!("{scope}/{name}")));
    let own = path.iter().map(|path| format!("/{}", path.trim_start_matches('/')));
    placed.chain(own).map(|path| path.to_lowercase()).collect()
}

impl Request for FindDocuments {
    const NAME: &'static str = "find_documents";
    const DESCRIPTION: &'static str = "List documents by title, path glob, scope or date, newest first, without their \
        text. All given conditions must hold. With none, it lists the newest documents.";
    type Answer = DocumentList;

    fn run(&self, reader: &Reader) -> Result<DocumentList, Error> {
        reader.find_documents(self)
    }
}

impl Answer for DocumentList {
    fn write(&self, text: &mut Text) {
        for (number, document) in (1..).zip(&self.documents) {
            document.write(text, &format!("[{number}] "), "");
        }
        write_extent(text, self.documents.len(), self.next_cursor.as_deref(), self.timed_out);
        text.diagnostics(&self.diagnostics);
    }
}
