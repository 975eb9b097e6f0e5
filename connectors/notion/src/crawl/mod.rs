//! Syncs through the API.
//!
//! Search finds most pages, a page's blocks name those below it, and a query lists a database's rows. A refresh reads
//! what search shows as edited, and whatever that leads to. A *pass* (the first sync, a reconcile or `--force`) reads
//! everything, and then asks for each stored page that it did not meet: only Notion's word that a page is trashed or
//! not found removes it.
//!
//! There is a checkpoint after each page. A pass goes on over as many syncs as it takes, and each reads the news first.

mod ancestry;
mod database;
mod ledger;
mod pass;
mod search;
mod visit;

use std::collections::{BTreeSet, HashMap, HashSet};

use autorag_sdk::{Error, ErrorKind, Mode, Result, SyncRun, Timestamp, report, state};
use serde::{Deserialize, Serialize};

use self::{
    ancestry::Ancestor,
    pass::{Stage, is_pause},
};
use crate::{
    api::{self, Api, Object, Order, Reader},
    config::Config,
    id,
    tree::{self, Kind},
};

/// How far before the last refresh edits are looked for, since their times are cut to the minute and search lags.
const OVERLAP_MILLIS: i64 = 15 * 60_000;
/// This many server errors in a row count as an outage, not as a problem with the pages.
const MAX_FAILURES_IN_A_ROW: u32 = 20;

#[derive(Default, Serialize, Deserialize)]
pub struct Workspace {
    workspace_id: Option<String>,
    pub workspace_name: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    /// Edits before this are stored, or will be by the end of the open pass.
    watermark: Option<Timestamp>,
    /// The number of the open pass.
    pass: Option<u64>,
    #[serde(default)]
    stage: Stage,
}

struct Crawl<'a> {
    config: &'a Config,
    api: &'a Api,
    run: &'a mut SyncRun,
    reader: Reader<'a>,
    cursor: Cursor,
    /// What search has listed in this sync.
    listed: HashSet<String>,
    /// What this sync has dealt with, well or not.
    done: HashSet<String>,
    /// The pages, databases, data sources and blocks that this sync has looked up as parents.
    ancestors: HashMap<String, Ancestor>,
    failures_in_a_row: u32,
    missing_extra_pages: u64,
    /// While news is read ahead of an open pass, from when on an edit is news.
    news_since: Option<Timestamp>,
    may_pause: bool,
    /// Whether something has been dealt with for good.
    has_advanced: bool,
}

/// Checks that the token is valid and may read content. If pages are stored, the sync decides what an empty search
/// means.
pub fn check_access(config: &Config, has_synced: bool) -> Result<Workspace> {
    let api = Api::new(&config.base_url);
    let me: Object = api.fetch("users", "me")?;
    if !has_synced && config.extra_pages.is_empty() && !api.shares_anything()? {
        return Err(nothing_shared());
    }
    Ok(Workspace::deserialize(me.field("bot")).unwrap_or_default())
}

fn nothing_shared() -> Error {
    Error::new(ErrorKind::Permission, "search finds nothing").reason("nothing-shared")
}

pub fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
    let workspace = run.data::<Workspace>()?.workspace_id;
    let stored: Option<String> = state::get("workspace")?.flatten();
    if run.mode() != Mode::Full && stored.is_some() && workspace.is_some() && stored != workspace {
        return Err(Error::new(ErrorKind::NotConfigured, "the workspace differs").reason("other-workspace"));
    }
    state::set("workspace", &workspace.or(stored))?;
    let api = Api::new(&config.base_url);
    let mut crawl = Crawl {
        config,
        api: &api,
        reader: Reader::new(&api, config.comments),
        cursor: run.cursor()?.unwrap_or_default(),
        run,
        listed: HashSet::new(),
        done: HashSet::new(),
        ancestors: HashMap::new(),
        failures_in_a_row: 0,
        missing_extra_pages: 0,
        news_since: None,
        may_pause: false,
        has_advanced: false,
    };
    crawl.read().or_else(|error| if is_pause(&error) { Ok(()) } else { Err(error) })?;
    report::unread("extra-page-missing", crawl.missing_extra_pages);
    ledger::report_skipped(!config.extra_pages.is_empty());
    crawl.checkpoint()
}

impl Crawl<'_> {
    fn read(&mut self) -> Result<()> {
        let since = self.cursor.watermark.map(|watermark| Timestamp::from_millis(watermark.millis() - OVERLAP_MILLIS));
        match since {
            Some(since) if self.cursor.pass.is_some() => self.read_news_ahead_of_pass(since)?,
            Some(since) if self.run.mode() == Mode::Incremental && self.find_news(since)? => {
                return self.drain(&HashSet::new());
            }
            // A new pass begins with the latest edits itself.
            _ => {}
        }
        self.pass()
    }

    fn read_news_ahead_of_pass(&mut self, since: Timestamp) -> Result<()> {
        let backlog = queued().map(|(_, id)| id).collect();
        self.news_since = Some(since);
        if !self.find_news(since)? {
            self.cursor.stage = Stage::NewestFirst;
            self.cursor.watermark = None;
        }
        self.drain(&backlog)?;
        self.news_since = None;
        // The pass looks deeper than news does, so it is spared only what has failed.
        let unfinished: HashSet<String> = queued().map(|(_, id)| id).collect();
        self.done.retain(|id| unfinished.contains(id));
        Ok(())
    }

    /// Reads the edited pages, and queues what they lead to. Returns `false` if there are more than a search lists.
    fn find_news(&mut self, since: Timestamp) -> Result<bool> {
        self.retry_comments()?;
        let search = self.search(Order::NewestFirst, Some(since))?;
        if search.hit_limit {
            return Ok(false);
        }
        let unlisted = [ledger::UNLISTED.ids(), ledger::FORMERLY_UNLISTED.ids()];
        for source in BTreeSet::from_iter(unlisted.concat()) {
            self.query_recent(&source, since)?;
        }
        self.visit_extra_pages()?;
        self.cursor.watermark = search.started;
        Ok(true)
    }

    /// Processes the queues until only what is `spared` is left. Failures stay queued for the next sync.
    fn drain(&mut self, spared: &HashSet<String>) -> Result<()> {
        // Even outside a pass, one newly shared page can lead to thousands.
        self.may_pause = true;
        loop {
            let tasks: Vec<_> = queued().filter(|(_, id)| !self.done.contains(id) && !spared.contains(id)).collect();
            if tasks.is_empty() {
                return Ok(());
            }
            for (kind, id) in tasks {
                if self.is_read_in_this_pass(&id)? {
                    ledger::queue(kind).remove(&id);
                } else {
                    self.attempt(kind, &id, |crawl| crawl.visit_by_id(kind, &id))?;
                }
            }
        }
    }

    /// Deals with one page or database, once a sync. If it fails, it keeps its stored text and stays queued.
    fn attempt(&mut self, kind: Kind, id: &str, visit: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if !self.done.insert(id.to_owned()) {
            return Ok(());
        }
        self.pause_if_asked()?;
        match visit(self) {
            Ok(()) => {
                self.failures_in_a_row = 0;
                self.has_advanced |= !ledger::queue(kind).contains(id)?;
            }
            Err(error) if is_pause(&error) => return Err(error),
            Err(error) => {
                self.count_or_fail(id, error)?;
                self.run.keep([id]);
                ledger::mark_stale(kind, id)?;
            }
        }
        report::progress(self.done.len() as u64, None);
        self.checkpoint()
    }

    /// Counts a failure, or returns it if everything else would fail too.
    fn count_or_fail(&mut self, id: &str, error: Error) -> Result<()> {
        if error.stops_the_sync() {
            self.failures_in_a_row += 1;
            // Notion times out on some very large pages, every time.
            let is_this_item = error.kind == ErrorKind::Unavailable
                && self.failures_in_a_row < MAX_FAILURES_IN_A_ROW
                && self.api.fetch::<Object>("users", "me").is_ok();
            if !is_this_item {
                return Err(error);
            }
        }
        report::failed(id, &error);
        Ok(())
    }

    fn checkpoint(&mut self) -> Result<()> {
        self.run.checkpoint(&self.cursor)
    }

    fn visit_extra_pages(&mut self) -> Result<()> {
        self.missing_extra_pages = 0;
        for id in self.config.extra_pages.iter().filter_map(|link| id::in_link(link)) {
            let is_database = tree::get(&id)?.is_some_and(|node| node.kind == Kind::Database);
            if self.done.contains(&id)
                || (is_database && ledger::reading(&id)?.is_some() && self.running_pass().is_none())
            {
                continue;
            }
            // A link does not say whether it leads to a page or a database.
            let is_absent = |error: &Error| api::is_gone(error) || api::is_refused(error);
            let seen = self.api.now();
            match self.api.fetch::<Object>("pages", &id) {
                Ok(page) if self.is_current(&page)? => {}
                Ok(page) => self.attempt(Kind::Page, &id, |crawl| crawl.visit_page(&page, seen))?,
                Err(error) if is_absent(&error) => match self.api.fetch::<Object>("databases", &id) {
                    Ok(_) => ledger::queue(Kind::Database).insert(&id)?,
                    Err(error) if is_absent(&error) => self.missing_extra_pages += 1,
                    Err(error) => self.count_or_fail(&id, error)?,
                },
                Err(error) => self.count_or_fail(&id, error)?,
            }
        }
        Ok(())
    }

    fn retry_comments(&mut self) -> Result<()> {
        let pages = ledger::UNCOMMENTED.ids();
        if let Some(first) = pages.first()
            && self.reader.may_read_comments(first)?
        {
            pages.iter().try_for_each(|id| ledger::mark_stale(Kind::Page, id))?;
        }
        Ok(())
    }
}

/// Databases come first, because one query spares a hundred requests for their rows.
fn queued() -> impl Iterator<Item = (Kind, String)> {
    [Kind::Database, Kind::Page]
        .into_iter()
        .flat_map(|kind| ledger::queue(kind).ids().into_iter().map(move |id| (kind, id)))
}
