//! Finds pages through search. It is incomplete and lags behind edits, but Notion has no other listing.

use autorag_sdk::{Mode, Result, Timestamp, content_id, report, state};
use serde::Deserialize;
use serde_json::Value;

use super::{Crawl, ledger, nothing_shared};
use crate::{
    api::{Object, Order, Parent},
    tree::Kind,
};

/// How many of the latest edited pages are watched for deletion. One request lists them.
const WINDOW: usize = 100;

type RecentEdit = (Kind, String, Timestamp);

#[derive(Default)]
pub(super) struct Search {
    /// When the first answer came.
    pub started: Option<Timestamp>,
    /// Whether Notion ended the listing early.
    pub hit_limit: bool,
    /// The edit time of the last result, if there may be more.
    pub reached: Option<Timestamp>,
    latest: Vec<RecentEdit>,
}

impl Crawl<'_> {
    /// Visits what search lists, up to the first answer that ends past `until`.
    pub(super) fn search(&mut self, order: Order, until: Option<Timestamp>) -> Result<Search> {
        let descending = order != Order::OldestFirst;
        let is_past = |time: Timestamp, mark: Timestamp| if descending { time < mark } else { time > mark };
        let mut search = Search::default();
        let (mut in_order, mut is_empty) = (true, true);
        for list in self.api.search(order)? {
            let (list, seen) = (list?, self.api.now());
            search.started.get_or_insert(seen);
            self.cursor.watermark.get_or_insert(seen);
            if list.is_first {
                search = Search { started: search.started, ..Search::default() };
                in_order = true;
            }
            search.hit_limit = list.hit_limit();
            is_empty &= list.results.is_empty();
            for result in list.results {
                let Some(sighting) = self.handle_result(result, seen, true)? else { continue };
                in_order &= search.reached.is_none_or(|reached| !is_past(reached, sighting.2));
                search.reached = Some(sighting.2);
                search.latest.extend((search.latest.len() < WINDOW).then_some(sighting));
            }
            if !list.has_more && !search.hit_limit {
                search.reached = None;
            }
            // The order can change while paging. After that, an old result does not mean that the following ones are
            // older, so the listing goes on to its end or its limit.
            let has_arrived = search.reached.zip(until).is_some_and(|(reached, until)| is_past(reached, until));
            search.hit_limit &= !has_arrived;
            if in_order && has_arrived {
                break;
            }
        }
        if order != Order::NewestFirst {
            return Ok(search);
        }
        if is_empty && self.config.extra_pages.is_empty() {
            if self.run.mode() != Mode::Full {
                return Err(nothing_shared());
            }
            report::unread("nothing-shared", 1);
        }
        self.watch(&search)?;
        Ok(search)
    }

    /// Queues what was among the latest edits at the last sync and should have been listed again.
    fn watch(&mut self, search: &Search) -> Result<()> {
        for (kind, id, edited) in state::get::<Vec<RecentEdit>>("latest")?.unwrap_or_default() {
            let is_missing = !self.listed.contains(&id) && search.reached.is_none_or(|reached| edited > reached);
            if is_missing && ledger::reading(&id)?.is_some() {
                // An open pass skips what it has read, unless that is stale.
                match self.news_since {
                    Some(_) => ledger::mark_stale(kind, &id)?,
                    None => ledger::queue(kind).insert(&id)?,
                }
            }
        }
        state::set("latest", &search.latest)
    }

    /// Deals with one result of a search or query that was answered at `seen`.
    pub(super) fn handle_result(
        &mut self,
        result: Value,
        seen: Timestamp,
        in_search: bool,
    ) -> Result<Option<RecentEdit>> {
        let object: Object = match Object::deserialize(&result) {
            Ok(object) => object,
            Err(error) => {
                report::log(format_args!("a result: {error}"));
                ledger::MALFORMED.insert(&content_id([result.to_string()]))?;
                return Ok(None);
            }
        };
        let (kind, id) = match (object.object.as_str(), object.parent()) {
            ("page", _) => (Kind::Page, object.id.clone()),
            ("database", _) => (Kind::Database, object.id.clone()),
            ("data_source", Parent::Database(database)) => (Kind::Database, database),
            ("data_source", _) => match self.database_of(&object.id) {
                Ok(Some(database)) => (Kind::Database, database),
                Ok(None) => return Ok(None),
                Err(error) => return self.count_or_fail(&object.id, error).map(|()| None),
            },
            _ => return Ok(None),
        };
        let is_hearsay = object.is_partial() || is_outdated(&object, &id)?;
        if in_search && !is_hearsay {
            self.listed.insert(id.clone());
        }
        if in_search && object.edited().zip(self.news_since).is_some_and(|(edited, since)| edited < since) {
            // It is left to the pass.
        } else if kind == Kind::Database {
            self.note_source(&object, &id)?;
        } else if is_hearsay {
            ledger::queue(kind).insert(&id)?;
        } else if !self.is_current(&object)? {
            self.attempt(kind, &id, |crawl| crawl.visit_page(&object, seen))?;
        }
        Ok(object.edited().map(|edited| (kind, id, edited)))
    }

    fn note_source(&mut self, source: &Object, database: &str) -> Result<()> {
        let (key, stamp) = (format!("source/{}", source.id), source.stamp());
        let is_new = state::get(&key)?.as_ref() != Some(&stamp) || ledger::reading(database)?.is_none();
        if (is_new || self.running_pass().is_some()) && !self.done.contains(database) {
            state::set(&key, &stamp)?;
            ledger::queue(Kind::Database).insert(database)?;
        }
        Ok(())
    }
}

/// Whether a search result is older than what a direct request has already returned.
fn is_outdated(result: &Object, id: &str) -> Result<bool> {
    Ok(match ledger::reading(id)? {
        Some(last) => result.edited() < last.edited,
        None => !result.in_trash() && ledger::REMOVED.contains(id)?,
    })
}
