//! From the text of a query to its keywords, with what only the stores can tell: threads, ids and completions.

use autorag_model::{
    diagnostic::Diagnostic,
    error::{Error, ErrorKind},
    query::{Condition, Field, Query},
    text::nfc,
};
use autorag_store::{Completions, KeywordQuery};

use crate::{target::Target, view::View};

const MAX_QUERY_BYTES: usize = 16 << 10;

impl View {
    /// Reads a query. With `lists_all`, a blank one matches everything and not nothing.
    pub(crate) fn parse(&self, text: &str, lists_all: bool, diagnostics: &mut Vec<Diagnostic>) -> Result<Query, Error> {
        if text.len() > MAX_QUERY_BYTES {
            let advice = format!("query: it is over {MAX_QUERY_BYTES} bytes; search for a part of it");
            return Err(ErrorKind::Query.because(advice));
        }
        if lists_all && text.trim().is_empty() {
            return Ok(Query::of([Condition::All(Vec::new())]));
        }
        let mut query = Query::parse(text);
        diagnostics.extend(query.warnings());
        let mut resolve = |leaf: &mut Condition| match leaf {
            Condition::Field(Field::Thread, id) => *leaf = Condition::Links(self.links_of_thread(id, diagnostics)),
            // A profile is shown a file's id without the folders above its source.
            Condition::Field(Field::Id, shown) => {
                let concealing = self.stores.iter().filter(|store| store.conceals_paths);
                let ids = concealing.flat_map(|store| store.instance.ids_shown_as(shown)).chain([shown.clone()]);
                *leaf = Condition::Any(ids.map(|id| Condition::Field(Field::Id, id)).collect());
            }
            _ => {}
        };
        query.conditions.iter_mut().for_each(|condition| condition.for_each_leaf(&mut resolve));
        Ok(query)
    }
}

/// The last plain word, unless a space, a phrase or an operator has finished it.
pub(crate) fn unfinished_word<'a>(text: &str, query: &'a Query) -> Option<&'a str> {
    query.words.last().map(String::as_str).filter(|word| nfc(text).rsplit(char::is_whitespace).next() == Some(word))
}

pub(crate) fn of(query: &Query, unfinished: Option<&str>, targets: &[Target<'_>]) -> KeywordQuery {
    let mut completions = unfinished.and_then(Completions::of);
    if let Some(completions) = &mut completions {
        // A store that cannot be read fails its search, and is reported there.
        targets.iter().for_each(|target| drop(target.store.snapshot.complete(completions, &target.access)));
    }
    KeywordQuery::completed(query, completions.as_ref())
}
