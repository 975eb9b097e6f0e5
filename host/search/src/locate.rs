//! The ways in which a person names a document: by its source, by its link, or by its number in their last search.

use autorag_model::{
    error::{Error, ErrorKind},
    query::{Condition, Field, Query},
};
use autorag_store::KeywordQuery;

use crate::{hit::Hit, memory::sessions, view::View};

impl View {
    /// The source that a name stands for. A link that the caller may not see is not found, as an unknown one is not.
    pub fn locate(&self, name: &str) -> Result<String, Error> {
        let name = name.trim();
        if let Ok(number) = name.parse::<usize>() {
            return self.in_last_search(number);
        }
        if name.starts_with('/') {
            return Ok(name.to_owned());
        }
        // A link to a page of a file is that file's.
        for link in [name, name.split('#').next().unwrap_or(name)] {
            let query = KeywordQuery::new(&Query::of([Condition::Field(Field::Url, link.to_owned())]));
            for target in self.targets(None) {
                let failure = |error| target.store.instance.store_failure(&error);
                let found = target.store.search(&query, 1).map_err(failure)?.into_iter();
                for found in found.filter_map(|candidate| target.admit(0, candidate)) {
                    let hit = Hit::read(target.store, found, Some(&query)).map_err(failure)?;
                    // A profile is shown no link to a local file.
                    if hit.url.is_some() {
                        return Ok(hit.source);
                    }
                }
            }
        }
        Err(Error::not_found())
    }

    fn in_last_search(&self, number: usize) -> Result<String, Error> {
        let unreadable = |_| ErrorKind::Unavailable.because("the last search cannot be read; give the hit's source");
        let advice = match sessions::last_local(&self.memory.sessions()).map_err(unreadable)? {
            _ if !self.memory.is_on => {
                "with \"memory\": false no search is remembered; give the hit's source".to_owned()
            }
            None => "there has been no search of late; search first, or give a source".to_owned(),
            Some(session) => match session.results.get(number.wrapping_sub(1)).and_then(|it| it.sources.first()) {
                Some(source) => return Ok(source.clone()),
                None => {
                    format!("give a number from 1 to {}, as in the last search, or a source", session.results.len())
                }
            },
        };
        Err(Error::argument("source", advice))
    }
}
