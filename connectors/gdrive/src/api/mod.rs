//! Syncs an account through Drive's API.
//!
//! A *pass* lists everything and sweeps what is missing. It runs at first, at each reconcile, and whenever the change
//! logs cannot be trusted. Their tokens are taken before it and they are read after it, so nothing that changes
//! meanwhile is missed. Every refresh reads the logs first, so that what is new does not wait for a pass.

mod account;
mod audiences;
mod changes;
mod export;
mod fetch;
mod folders;
mod ledger;
mod listing;
mod model;
mod requests;

use std::collections::{HashMap, HashSet};

use autorag_sdk::{Mode, Result, SyncRun, TimeRange, report, state};
use serde::{Deserialize, Serialize};

pub use self::{account::Account, audiences::audiences};
use self::{
    ledger::{FAULTS, FIRST_SHEETS, IGNORED, LISTINGS, Listing, TOKENS},
    model::File,
    requests::Requests,
};
use crate::config::Config;

/// The number of the latest pass. It is state because a full sync starts without a cursor.
const PASS_KEY: &str = "pass";

#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    /// The [`Account::identity`] that the tokens belong to.
    identity: String,
    is_in_pass: bool,
    /// Whether a listing left files out, so that nothing is swept and another pass is due.
    has_gaps: bool,
}

struct Crawl<'a> {
    config: &'a Config,
    account: &'a Account,
    requests: Requests<'a>,
    run: &'a mut SyncRun,
    cursor: Cursor,
    pass: u64,
    /// Folders that Drive has just described and that are not placed yet.
    described: HashMap<String, File>,
    /// Whether the page at hand is from a listing of a whole drive, so that its own folders need none of theirs.
    lists_everything: bool,
    /// How many pages of each listing this sync has read.
    pages: HashMap<String, u64>,
    /// The files that this sync has already rechecked.
    tried: HashSet<String>,
    failures_in_a_row: u32,
    files_done: u64,
    is_paused: bool,
}

pub fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
    let account: Account = run.data()?;
    if let Some(folder) = &account.folder {
        requests::note_resource_key(&folder.id, folder.resource_key.as_deref().or(config.resource_key()))?;
    }
    let mut crawl = Crawl {
        config,
        account: &account,
        requests: Requests { base_url: &config.base_url, all_drives: account.all_drives },
        cursor: run.cursor()?.unwrap_or_default(),
        run,
        pass: state::get(PASS_KEY)?.unwrap_or(0),
        described: HashMap::new(),
        lists_everything: false,
        pages: HashMap::new(),
        tried: HashSet::new(),
        failures_in_a_row: 0,
        files_done: 0,
        is_paused: false,
    };
    crawl.catch_up()?;
    fetch::report_skipped()
}

impl Crawl<'_> {
    fn catch_up(&mut self) -> Result<()> {
        let lacks_a_log = TOKENS.ids().len() < self.account.logs().count();
        if self.cursor.identity != self.account.identity() || (lacks_a_log && !self.cursor.is_in_pass) {
            self.start_over()?;
        } else {
            self.place_roots()?;
            if self.cursor.is_in_pass {
                // A refusal is dealt with after the pass, or one that lasts would keep it from ever ending.
                self.read_changes()?;
            } else {
                self.follow_logs()?;
            }
            self.recheck_files()?;
            let is_pass_due = self.cursor.has_gaps || self.run.mode() == Mode::Reconcile;
            if is_pass_due && !self.cursor.is_in_pass {
                self.begin_pass()?;
            }
        }
        if self.read_listings()? && !self.is_paused && self.follow_logs()? {
            self.read_listings()?;
            self.read_changes()?.map_or(Ok(()), |refusal| Err(refusal.reason("refused-cursor")))?;
        }
        while self.recheck_files()? | self.read_listings()? {}

        let unfinished = LISTINGS.ids().len() as u64;
        if !self.is_paused {
            report::unread("max-pages", unfinished);
        }
        report::unread("incomplete-listing", self.cursor.has_gaps.into());
        if self.cursor.is_in_pass && unfinished == 0 {
            self.cursor.is_in_pass = false;
            if !self.cursor.has_gaps {
                self.run.end_listing();
                let stored: HashSet<String> = self.run.stored(TimeRange::ALL).into_iter().map(|item| item.id).collect();
                FIRST_SHEETS.ids().iter().filter(|id| !stored.contains(*id)).for_each(|id| FIRST_SHEETS.remove(id));
            }
        }
        self.checkpoint()
    }

    /// Reads the change logs. If Drive refuses one, it starts over and returns `true`.
    fn follow_logs(&mut self) -> Result<bool> {
        let Some(refusal) = self.read_changes()? else { return Ok(false) };
        report::log(format_args!("listing everything, since a change log is refused: {refusal}"));
        self.start_over().map(|()| true)
    }

    fn start_over(&mut self) -> Result<()> {
        TOKENS.clear();
        for drive in self.account.logs() {
            if let Some(token) = self.requests.start_token(drive)? {
                TOKENS.set(drive.unwrap_or_default(), &token)?;
            }
        }
        self.cursor.identity = self.account.identity();
        self.begin_pass()
    }

    fn begin_pass(&mut self) -> Result<()> {
        self.pass += 1;
        state::set(PASS_KEY, &self.pass)?;
        (self.cursor.is_in_pass, self.cursor.has_gaps) = (true, false);
        self.pages.clear();
        self.tried.clear();
        LISTINGS.clear();
        FAULTS.clear();
        IGNORED.clear();
        self.run.begin_listing(TimeRange::ALL);
        for drive in self.account.logs().filter(|_| self.account.folder.is_none()) {
            let listing = Listing { drive: drive.map(str::to_owned), ..Listing::default() };
            LISTINGS.set(drive.unwrap_or_default(), &listing)?;
        }
        self.place_roots()?;
        self.checkpoint()
    }

    fn checkpoint(&mut self) -> Result<()> {
        self.run.checkpoint(&self.cursor)
    }
}
