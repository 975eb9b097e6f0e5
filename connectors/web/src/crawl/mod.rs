//! One address's crawl: which addresses are asked, and in which order.
//!
//! Every address that was ever met has a record. A refresh asks the start, the sitemaps, and what those show to be new
//! or changed. A reconcile asks every address. A document goes only when its own address gives a reason, so a page that
//! nothing links to any more stays for as long as it answers.

mod visit;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use autorag_sdk::{Error, ErrorKind, Mode, Result, SyncRun, TimeRange, http, report};
use url::Url;

use crate::{
    Config, address,
    record::{Record, Records, Status},
    robots::Robots,
};

const DEFAULT_MAX_PAGES: u32 = 10_000;
const DEFAULT_MAX_DEPTH: u32 = 50;
const MAX_ADDRESS_BYTES: usize = 2000;

/// How many addresses are remembered for each of `maxPages`, and at least. The rest are dead, forbidden or waiting.
const RECORDS_PER_PAGE: usize = 10;
const MIN_RECORDS: usize = 100_000;

/// Links out of the folder are remembered only to be counted, so they must leave room for the pages.
const MAX_RECORDS_FOR_OUTSIDE_LINKS: usize = 10_000;

/// A sync with fewer requests than this does not pause, since going on costs a few requests itself.
const REQUESTS_BEFORE_A_PAUSE: usize = 20;

/// So many failures in a row show that the site is down, and not only a page.
const MAX_FAILURES_IN_A_ROW: usize = 10;

struct Crawl<'a> {
    config: &'a Config,
    run: &'a mut SyncRun,
    start: Url,
    /// Where the start leads, after redirects.
    root: Url,
    robots: Robots,
    excluded: Robots,
    records: Records,
    /// By depth, so that a trap gets its turn after the pages around it.
    queue: BTreeSet<(u32, String)>,
    /// What has answered in this sync.
    asked: HashSet<String>,
    failures_in_a_row: usize,
}

pub fn sync(config: &Config, start: Url, run: &mut SyncRun) -> Result<()> {
    let robots = Robots::fetch(&start).map_err(explain)?;
    let mut excluded = Robots::default();
    config.exclude.iter().for_each(|pattern| excluded.add(pattern, false));
    // The cursor is the mode of a crawl that has not ended, whose records are marked already.
    let mode = format!("{:?}", run.mode());
    let begins = Some(run.mode()).filter(|_| run.cursor::<String>().ok().flatten().as_ref() != Some(&mode));
    let records = Records::load(|record| {
        record.is_due |= matches!(begins, Some(Mode::Reconcile | Mode::Full));
        record.is_due |= begins.is_some() && record.is_sitemap && record.lastmod.is_empty();
        if begins == Some(Mode::Full) {
            record.conditions.clear();
            return record.takes_room() && !matches!(record.status, Status::LeftOut(_));
        }
        true
    })?;
    let queue = records.all().iter().map(|(address, record)| (record.depth, address.clone())).collect();
    let (root, asked) = (start.clone(), HashSet::new());
    let mut crawl = Crawl { config, run, start, root, robots, excluded, records, queue, asked, failures_in_a_row: 0 };
    crawl.begin()?;
    let mut read_again = HashSet::new();
    while crawl.work_off(&mode)? {
        let orphans = crawl.records.orphans(&read_again);
        if orphans.is_empty() {
            crawl.sweep()?;
            break;
        }
        for address in orphans {
            let record = Record { is_due: true, conditions: Vec::new(), ..crawl.records.get(&address) };
            crawl.asked.remove(&address);
            crawl.queue.insert((record.depth, address.clone()));
            crawl.records.set(&address, record)?;
            read_again.insert(address);
        }
    }
    crawl.count();
    Ok(())
}

/// Gives a failure of the start or of robots.txt the hint that fits a whole site.
fn explain(error: Error) -> Error {
    match error.reason.as_deref() {
        Some("redirects") if error.kind == ErrorKind::Permission => error.reason("site-moved"),
        // Not `Auth`, which would stop the other sites.
        Some("http-401") => Error::new(ErrorKind::Permission, error.detail).reason("site-login"),
        _ => error,
    }
}

impl Crawl<'_> {
    /// Asks the start. If that fails so does the sync, and nothing is deleted.
    fn begin(&mut self) -> Result<()> {
        let start = self.start.clone();
        self.meet(&start, 0, |_| {})?;
        if !self.robots.allows(&start) || !self.excluded.allows(&start) {
            if !self.records.all().values().any(Record::is_document) {
                return Err(Error::new(ErrorKind::Permission, "the address may not be crawled").reason("site-closed"));
            }
            report::unread("site-closed", 1);
            return Ok(());
        }
        self.visit(&start).map_err(explain)?;
        if !self.robots.allows(&self.root) || !self.excluded.allows(&self.root) {
            let detail = format!("it redirects to {}, which may not be crawled", self.root);
            return Err(Error::new(ErrorKind::Permission, detail).reason("site-closed"));
        }
        if self.records.get(self.root.as_str()).status == Status::LeftOut("not-a-document".into()) {
            return Err(Error::invalid_data("it is no page, sitemap or document").reason("not-a-site"));
        }
        // This ends a check of the source, which need not crawl on.
        self.run.keep([start.as_str()]);
        // The sitemaps of a whole site may be far larger than one folder of it.
        if !self.is_of_sitemap() && self.is_inside(&start.join("/")?) {
            for sitemap in std::mem::take(&mut self.robots.sitemaps) {
                if let Some(url) = address::resolve(Some(&start), &sitemap).filter(|url| !self.is_home(url)) {
                    self.meet(&url, 0, |record| record.is_sitemap = true)?;
                }
            }
        }
        Ok(())
    }

    /// Asks each address in the queue that is due and allowed. Returns `false` after a pause.
    fn work_off(&mut self, mode: &str) -> Result<bool> {
        while let Some((_, address)) = self.queue.pop_first() {
            let url = Url::parse(&address)?;
            if self.asked.contains(&address) || self.bar(&url)? || !self.records.get(&address).is_due {
                continue;
            }
            if self.asked.len() >= REQUESTS_BEFORE_A_PAUSE && self.run.should_pause() {
                return self.run.checkpoint(&mode).map(|()| false);
            }
            if let Some(delay) = self.robots.delay {
                http::throttle(&address, delay)?;
            }
            let outcome = self.visit(&url).or_else(|error| self.note_failure(&address, error));
            self.run.checkpoint(&mode)?;
            outcome?;
            report::progress(self.asked.len() as u64, Some((self.asked.len() + self.queue.len()) as u64));
        }
        Ok(true)
    }

    /// Records an address that a link or a sitemap leads to, and queues it if that changes anything.
    fn meet(&mut self, url: &Url, depth: u32, revise: impl FnOnce(&mut Record)) -> Result<()> {
        let known = self.records.all().get(url.as_str());
        if known.is_none() && self.is_full() {
            return Ok(());
        }
        let mut record = known.cloned().unwrap_or(Record { depth, is_due: true, ..Record::default() });
        record.depth = record.depth.min(depth);
        revise(&mut record);
        if known != Some(&record) {
            record.is_due &= !self.asked.contains(url.as_str()) || known.is_some_and(|known| known.is_due);
            self.queue.insert((record.depth, url.to_string()));
            self.records.set(url.as_str(), record)?;
        }
        Ok(())
    }

    /// Whether an address is not to be read, which is then recorded. It stays due for when that changes.
    fn bar(&mut self, url: &Url) -> Result<bool> {
        let record = self.records.get(url.as_str());
        // A start that redirects elsewhere for a while moves the bounds, and that must delete nothing.
        let may_be_outside = record.is_sitemap || record.is_document() && self.run.mode() != Mode::Full;
        let reason = if url.origin() != self.start.origin() || address::climbs(url) {
            "outside"
        } else if !self.excluded.allows(url) {
            "excluded"
        } else if !self.robots.allows(url) {
            "disallowed"
        } else if *url == self.root {
            return Ok(false);
        } else if !may_be_outside && !self.is_inside(url) {
            "outside"
        } else if !record.is_sitemap && address::is_no_document(url) {
            "not-a-document"
        } else if record.depth > self.config.max_depth.unwrap_or(DEFAULT_MAX_DEPTH)
            || url.as_str().len() > MAX_ADDRESS_BYTES
        {
            "too-deep"
        } else if record.is_due && !record.takes_room() && self.records.pages >= self.max_pages() {
            "page-limit"
        } else {
            return Ok(false);
        };
        let status = Status::Barred(reason.to_owned());
        self.records
            .set(url.as_str(), Record { status, is_due: true, conditions: Vec::new(), failure: None, ..record })?;
        Ok(true)
    }

    fn is_of_sitemap(&self) -> bool {
        self.records.all().get(self.root.as_str()).is_some_and(|record| record.is_sitemap)
    }

    /// Whether it is the start, where that leads, or the origin's first page.
    fn is_home(&self, url: &Url) -> bool {
        *url == self.start || *url == self.root || url.path() == "/" && url.query().is_none()
    }

    fn is_in_start_folder(&self, url: &Url) -> bool {
        // `/3.12` and `/node.js` look like files. A version's last digit or a redirect shows that they are folders.
        let own = format!("{}/", self.start.path());
        let is_folder =
            self.start.path().ends_with(|it: char| it.is_ascii_digit()) || self.root.path().starts_with(&own);
        format!("{}/", url.path()).starts_with(&if is_folder { own } else { address::folder(&self.start) })
    }

    /// Sites keep their PDFs and office files in a folder apart, so those count anywhere in the origin.
    fn is_inside(&self, url: &Url) -> bool {
        let is_below_root = format!("{}/", url.path()).starts_with(&address::folder(&self.root));
        let is_anywhere = self.config.whole_site || self.is_of_sitemap() || address::is_document(url);
        url.origin() == self.start.origin() && (is_anywhere || is_below_root || self.is_in_start_folder(url))
    }

    fn max_pages(&self) -> usize {
        self.config.max_pages.unwrap_or(DEFAULT_MAX_PAGES) as usize
    }

    fn is_full(&self) -> bool {
        self.records.all().len() >= self.max_pages().saturating_mul(RECORDS_PER_PAGE).max(MIN_RECORDS)
    }

    /// Records why an address could not be read. The next sync asks once more, and after that only a reconcile does.
    fn note_failure(&mut self, address: &str, error: Error) -> Result<()> {
        if matches!(error.kind, ErrorKind::RateLimited | ErrorKind::NotConfigured) {
            return Err(error);
        }
        report::log(format_args!("{address}: {error}"));
        let former = self.records.get(address);
        let mut record = Record { failure: None, ..former.clone() };
        match error.reason.as_deref().unwrap_or("unreadable") {
            "http-404" | "http-410" => record.status = Status::Gone,
            "redirects" if error.kind == ErrorKind::Permission && former.is_document() => {
                record.failure = Some("redirected".to_owned());
            }
            "redirects" if error.kind == ErrorKind::Permission => record.status = Status::LeftOut("outside".to_owned()),
            reason => record.failure = Some(reason.to_owned()),
        }
        record.is_due = (&record.status, &record.failure) != (&former.status, &former.failure);
        if !record.is_document() {
            record.conditions.clear();
        }
        self.records.set(address, record)?;
        // Pages that are known to be broken say nothing about the site.
        self.failures_in_a_row += usize::from(error.kind == ErrorKind::Unavailable && former.failure.is_none());
        if self.failures_in_a_row >= MAX_FAILURES_IN_A_ROW { Err(error) } else { Ok(()) }
    }

    /// Deletes through a listing, so that the host holds back the loss of most of a site, as after a bad deployment.
    fn sweep(&mut self) -> Result<()> {
        self.run.begin_listing(TimeRange::ALL);
        self.run.keep(self.records.all().iter().filter(|(_, record)| record.is_document()).map(|(address, _)| address));
        self.run.end_listing();
        self.run.checkpoint(&"")
    }

    /// Counts every address that is not indexed, be it asked in this sync or not.
    fn count(&self) {
        let mut counts = BTreeMap::from([(("page-limit", true), u64::from(self.is_full()))]);
        for (address, record) in self.records.all() {
            let (reason, is_unread) = match (&record.failure, &record.status) {
                (Some(reason), _) => (reason.as_str(), true),
                (_, Status::Barred(it) | Status::LeftOut(it)) => (it.as_str(), it == "page-limit" || it == "too-deep"),
                (_, Status::Gone) => ("gone", false),
                _ => continue,
            };
            let count = counts.entry((reason, is_unread)).or_default();
            *count += 1;
            // A trap's first addresses show enough of it.
            if *count <= 100 {
                report::log(format_args!("{address}: {reason}"));
            }
        }
        for ((reason, is_unread), count) in counts {
            if is_unread { report::unread(reason, count) } else { report::ignored(reason, count) }
        }
    }
}
