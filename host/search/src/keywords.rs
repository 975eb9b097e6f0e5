//! The keywords of a search, with what its last word may become if it is still being typed.

use autorag_model::{query::Query, text::nfc};
use autorag_store::{Completions, KeywordQuery};

use crate::{request::SearchRequest, target::Target};

pub(crate) fn of(request: &SearchRequest, query: &Query, targets: &[Target<'_>]) -> KeywordQuery {
    // After a space, a phrase or an operator, the last plain word is finished.
    let is_unfinished = |word: &&String| {
        request.prefix && nfc(&request.query).rsplit(char::is_whitespace).next() == Some(word.as_str())
    };
    let mut completions = query.words.last().filter(is_unfinished).and_then(|word| Completions::of(word));
    if let Some(completions) = &mut completions {
        // A store that cannot be read fails its search, and is reported there.
        targets.iter().for_each(|target| drop(target.store.snapshot.complete(completions, &target.access)));
    }
    KeywordQuery::completed(query, completions.as_ref())
}
