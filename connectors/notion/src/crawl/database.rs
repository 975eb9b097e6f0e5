//! Reads a database and the rows of its data sources.

use std::collections::HashSet;

use autorag_sdk::{Error, Result, Timestamp};
use serde_json::{Value, json};

use super::{
    Crawl,
    ledger::{self, ReadRecord},
    pass::is_pause,
};
use crate::{
    api::{self, Object},
    tree::Kind,
};

impl Crawl<'_> {
    pub(super) fn visit_database(&mut self, database: &Object) -> Result<()> {
        let id = &database.id;
        let Some(node) = self.locate(Kind::Database, database)? else { return Ok(()) };
        let sources = database.field("data_sources").as_array();
        let sources = sources.ok_or_else(|| Error::invalid_data("it has no data_sources").reason("not-notion"))?;
        let content = self.reader.database(database)?;
        self.store(database, node, &content)?;
        ledger::record(id, &ReadRecord::default())?;
        let mut rows = HashSet::new();
        let mut failure = None;
        for source in sources.iter().filter_map(|source| source["id"].as_str()) {
            match self.query(source, None, &mut rows) {
                Ok(()) => {}
                // Another database's source can be linked in without being shared.
                Err(error) if api::is_gone(&error) && sources.len() > 1 => ledger::NOT_SHARED.insert(source)?,
                Err(error) if is_pause(&error) => return Err(error),
                Err(error) => failure = Some(error),
            }
        }
        failure.map_or(Ok(()), Err)?;
        self.check_missing(id, &rows)?;
        ledger::queue(Kind::Database).remove(id);
        ledger::record(id, &ReadRecord { stamp: Some(database.stamp()), pass: self.running_pass(), edited: None })
    }

    /// Visits the rows edited since a time. If that fails, the whole database is queued, so that none is missed.
    pub(super) fn query_recent(&mut self, source: &str, since: Timestamp) -> Result<()> {
        let edited = filter("last_edited_time", "on_or_after", since);
        match self.query(source, Some(edited), &mut HashSet::new()) {
            Ok(()) => {}
            Err(error) if api::is_gone(&error) => ledger::UNLISTED.remove(source),
            Err(error) => {
                self.count_or_fail(source, error)?;
                if let Some(database) = self.database_of(source)? {
                    ledger::mark_stale(Kind::Database, &database)?;
                }
            }
        }
        Ok(())
    }

    /// Visits rows and adds their ids to `rows`. A query stops at 10,000, so the next starts at the last row's time.
    fn query(&mut self, source: &str, edited: Option<Value>, rows: &mut HashSet<String>) -> Result<()> {
        let mut start: Option<(&str, Timestamp)> = None;
        loop {
            let created = start.map(|(condition, time)| filter("created_time", condition, time));
            let filters: Vec<Value> = edited.iter().cloned().chain(created).collect();
            let (mut hit_limit, mut reached) = (false, None);
            for list in self.api.query(source, &filters)? {
                let (list, seen) = (list?, self.api.now());
                hit_limit = list.hit_limit();
                for row in list.results {
                    reached = row["created_time"].as_str().and_then(Timestamp::parse).or(reached);
                    let id = row["id"].as_str().unwrap_or_default().to_owned();
                    // Outside a pass, search was not asked for old rows. In one, an earlier sync may have listed this.
                    let pass = self.running_pass();
                    let is_due = ledger::reading(&id)?.is_none_or(|last| pass.is_some() && last.pass != pass);
                    if is_due && row["object"] == "page" && !self.listed.contains(&id) && !self.done.contains(&id) {
                        ledger::UNLISTED.insert(source)?;
                    }
                    rows.extend(self.handle_result(row, seen, false)?.map(|(_, database, _)| database));
                    rows.insert(id);
                }
            }
            start = match (reached, start) {
                _ if !hit_limit => return Ok(()),
                (Some(reached), _) if start.is_none_or(|(_, time)| reached > time) => Some(("on_or_after", reached)),
                // One minute holds more rows than a query returns. Those after it can still be read.
                (_, Some(("on_or_after", time))) => {
                    ledger::CUT_QUERIES.insert(source)?;
                    Some(("after", time))
                }
                _ => return Err(Error::invalid_data("the query does not get past its limit").reason("query-limit")),
            };
        }
    }
}

fn filter(timestamp: &str, condition: &str, time: Timestamp) -> Value {
    json!({"timestamp": timestamp, timestamp: {condition: time.to_string()}})
}
