//! Conversations: the thread of a hit, and all of its messages that the caller may see.

use autorag_model::{
    diagnostic::Diagnostic,
    error::Error,
    query::{Condition, Field, Query, Sort},
    time::TimeRange,
};
use autorag_store::{KeywordQuery, Place, Threads};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{hit::Hit, view::View};

/// How many messages one answer has at most.
const PAGE: usize = 200;

/// How many of a channel's conversations come along from before a hit's own, and as many from after it.
const NEIGHBOURS: usize = 2;

/// Which thread to read.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ThreadRequest {
    /// The source of any of its messages.
    pub source: String,
    /// From the last answer, to go on where it was cut.
    pub cursor: Option<String>,
}

impl ThreadRequest {
    /// The start of the thread that a source belongs to.
    pub fn new(source: impl Into<String>) -> Self {
        Self { source: source.into(), cursor: None }
    }

    /// How many messages the cursor passes over.
    fn skipped(&self) -> Result<usize, Error> {
        let mistake = |_| Error::argument("cursor", "pass the one that the last answer gave, or leave it out");
        self.cursor.as_deref().map_or(Ok(0), |cursor| cursor.parse().map_err(mistake))
    }
}

/// A thread. In a chat, it has what was said just before and after too.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Conversation {
    /// What `thread:` takes. Null for a document that stands alone.
    pub thread_id: Option<String>,
    /// How many messages there are on all pages.
    pub total: usize,
    /// Whole documents, oldest first and numbered from 1. One that is in several instances comes once.
    pub messages: Vec<Hit>,
    /// How to go on, if there are over 200.
    pub next_cursor: Option<String>,
    /// Why messages may be missing.
    pub diagnostics: Vec<Diagnostic>,
}

impl View {
    /// The thread of a document, across folders and instances.
    pub fn thread(&self, request: &ThreadRequest) -> Result<Conversation, Error> {
        let (skipped, mut diagnostics) = (request.skipped()?, Vec::new());
        let (store, place, start) = self.read_whole(&request.source)?.ok_or_else(Error::not_found)?;
        let threads = self.threads(start.link, &mut diagnostics);
        let thread = start.link.and_then(|link| threads.get(link));
        let mut places = thread.map_or_else(|| vec![(store, place)], |thread| thread.messages.clone());
        if let Some(timeline) = &start.timeline {
            let date = start.created_at.map(|date| date.millis());
            let mut around = |sort: Sort, dates: TimeRange| {
                let found = self.first_in_timeline(store, timeline, sort, dates, places.len() + NEIGHBOURS);
                let found = found.map_err(|failure| diagnostics.push(failure)).unwrap_or_default().into_iter();
                let found: Vec<_> = found.filter(|it| !places.contains(it)).take(NEIGHBOURS).collect();
                found.into_iter().for_each(|it| places.insert(if sort == Sort::Newest { 0 } else { places.len() }, it));
            };
            around(Sort::Newest, TimeRange { start: None, end: date });
            around(Sort::Oldest, TimeRange { start: date, end: None });
        }

        let (targets, mut messages) = (self.targets(None), Vec::new());
        for (number, (store, place)) in (1..).zip(&places).skip(skipped).take(PAGE) {
            let target = &targets[*store];
            let read = || {
                let Some(first) = target.open(&[*place], false).next().transpose()?.flatten() else { return Ok(None) };
                target.find(first.chunk_id(0))?.map(|found| Hit::read(target.store, found, None)).transpose()
            };
            match read() {
                Ok(message) => messages.extend(message.map(|message| Hit { number, ..message })),
                Err(error) => diagnostics.push(target.failure(&error)),
            }
        }
        self.note_threads(&mut messages, &mut diagnostics);
        let end = skipped.saturating_add(PAGE);
        let (thread_id, next_cursor) = (thread.map(|it| written(it.id)), (end < places.len()).then(|| end.to_string()));
        Ok(Conversation { thread_id, total: places.len(), messages, next_cursor, diagnostics })
    }

    /// Gives each hit the id and the size of its thread.
    pub(crate) fn note_threads(&self, hits: &mut [Hit], diagnostics: &mut Vec<Diagnostic>) {
        let threads = self.threads(hits.iter().filter_map(|hit| hit.link), diagnostics);
        for hit in hits {
            if let Some(thread) = hit.link.and_then(|link| threads.get(link)) {
                (hit.thread_id, hit.thread_size) = (Some(written(thread.id)), thread.messages.len());
            }
        }
    }

    /// All links of the thread with this id. There are none for an id that names nothing the caller may see.
    pub(crate) fn links_of_thread(&self, id: &str, diagnostics: &mut Vec<Diagnostic>) -> Vec<u64> {
        let link = u64::from_str_radix(id, 16).ok();
        let threads = self.threads(link, diagnostics);
        link.and_then(|link| threads.get(link)).map(|thread| thread.links.clone()).unwrap_or_default()
    }

    /// Threads run through the caller's whole grant, whatever scope a search has.
    fn threads(&self, links: impl IntoIterator<Item = u64>, diagnostics: &mut Vec<Diagnostic>) -> Threads {
        let stores: Vec<_> = self.stores.iter().map(|store| (&store.snapshot, &store.access)).collect();
        let threads = Threads::find(&stores, links);
        diagnostics.extend(threads.failures.iter().map(|(store, error)| self.stores[*store].failure(error)));
        threads
    }

    fn first_in_timeline(
        &self,
        number: usize,
        timeline: &str,
        sort: Sort,
        dates: TimeRange,
        count: usize,
    ) -> Result<Vec<(usize, Place)>, Diagnostic> {
        let store = &self.stores[number];
        let conditions = [Condition::Field(Field::Timeline, timeline.to_owned()), Condition::Dates(dates)];
        let mut query = KeywordQuery::new(&Query::of(conditions));
        query.sort = sort;
        let found = store.search(&query, count).map_err(|error| store.instance.store_failure(&error))?;
        Ok(found.into_iter().map(|candidate| (number, candidate.place)).collect())
    }
}

fn written(id: u64) -> String {
    format!("{id:016x}")
}
