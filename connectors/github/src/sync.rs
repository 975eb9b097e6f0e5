//! One repository's sync.
//!
//! Every sync reads three lists from where they were left: issues, comments and review comments. A full sync or a
//! reconcile is a *walk*, which starts them from the beginning. At each checkpoint, whatever a list has brought is
//! either delivered or `due`, so a sync that is cut off anywhere loses nothing.
//!
//! A walk meets what is new last, and may take hours. So meanwhile each sync first reads the lists' ends, with a
//! [`Progress`] of its own. That only brings news forward: the walk misses nothing without it.

use std::collections::BTreeSet;

use autorag_sdk::{ErrorKind, Mode, Result, SyncRun, TimeRange, Timestamp, report};

use crate::{
    api::{self, Api, Failures, Page},
    backlog::{self, Estimate},
    comments::CommentList,
    config::Config,
    feed::Feed,
    files,
    model::{Change, Issue},
    progress::{self, Progress},
    quota,
    repository::Repository,
    stored::{self, StoredVersions},
    threads::Threads,
};

const FETCHES_PER_CHECKPOINT: usize = 20;
const NEWEST: &str = "issues?state=all&sort=created&direction=desc";

pub fn sync(config: &Config, api: &Api, mut repository: Repository, run: &mut SyncRun) -> Result<()> {
    stored::follow_rename(run, &mut repository)?;
    let saved = Progress::load(run)?;
    let is_full = run.mode() == Mode::Full || saved.is_none();
    let mut progress = saved.unwrap_or_default();
    if progress.walk.is_none() && is_full {
        progress = Progress::default();
        progress.begin_walk(true)?;
        run.begin_listing(TimeRange::ALL);
    } else if progress.walk.is_none() && run.mode() == Mode::Reconcile {
        progress.begin_walk(false)?;
    }
    progress.save(run)?;

    let mut failed = BTreeSet::new();
    if let Some(walk) = &mut progress.walk {
        match Progress::load_news()? {
            Some(news) => {
                let mut sync = Syncer::new(config, api, &repository, run, news);
                sync.read_news(walk.in_listing)?;
                failed = sync.failed;
            }
            None => walk.estimate = survey(api, run)?,
        }
    }
    progress.due.extend(&failed);
    let mut sync = Syncer::new(config, api, &repository, run, progress);
    sync.failed = failed;
    sync.checkpoint()?;
    let is_finished = sync.catch_up()?;
    report::unread("malformed", sync.progress.malformed);
    report::unread("hidden", sync.progress.hidden.len() as u64);
    // The host sweeps only after a sync that succeeds, so the listing ends when nothing more can fail.
    if is_finished && let Some(walk) = sync.progress.walk.take() {
        if walk.in_listing {
            sync.run.end_listing();
        }
        progress::forget_walk();
    }
    sync.checkpoint()
}

/// Sizes up a first sync, and notes from when on changes are news.
fn survey(api: &Api, run: &mut SyncRun) -> Result<Estimate> {
    let response = api.get(&api.list_url(NEWEST)).map_err(api::not_visible)?;
    let estimate = Estimate::of(&Page::<Issue>::read(&response)?.items);
    Progress::news_since(quota::server_time(&response)).save(run)?;
    Ok(estimate)
}

struct Syncer<'a> {
    config: &'a Config,
    api: &'a Api,
    repository: &'a Repository,
    run: &'a mut SyncRun,
    threads: Threads<'a>,
    progress: Progress,
    /// Issues that have been counted as unread, and stay due for the next sync.
    failed: BTreeSet<u64>,
}

impl<'a> Syncer<'a> {
    fn new(
        config: &'a Config,
        api: &'a Api,
        repository: &'a Repository,
        run: &'a mut SyncRun,
        progress: Progress,
    ) -> Self {
        let threads = Threads {
            api,
            repository,
            comments: CommentList::new(api, "issues", progress.comments.clone()),
            review_comments: CommentList::new(api, "pulls", progress.review_comments.clone()),
            held: StoredVersions::default(),
            failures: Failures::default(),
        };
        Self { config, api, repository, run, threads, progress, failed: BTreeSet::new() }
    }

    fn read_news(&mut self, is_first_sync: bool) -> Result<()> {
        if self.read_issues()? {
            self.read_comments(None)?;
            // In a first sync most of the newest issues are missing, and the walk reads them with fewer requests.
            if !is_first_sync {
                self.compare_newest()?;
            }
            self.fetch_due()?;
        }
        self.checkpoint()
    }

    /// Returns `false` if a pause or `maxPages` left something for the next sync, as do its steps.
    fn catch_up(&mut self) -> Result<bool> {
        let files_are_news = !self.progress.tree.is_backlog();
        if files_are_news {
            self.read_files()?;
        }
        if !(self.may_go_on()? && (files_are_news || self.read_files()?) && self.read_issues()?) {
            return Ok(false);
        }
        self.read_comments(None)?;
        if self.progress.walk.is_some() {
            self.compare_all()?;
        } else {
            self.compare_newest()?;
        }
        self.fetch_due()
    }

    /// Only a walk gives way.
    fn may_go_on(&self) -> Result<bool> {
        let Some(walk) = self.progress.walk else { return Ok(true) };
        let may_go_on = backlog::may_go_on(self.api, self.run)?;
        walk.estimate.report(self.api);
        Ok(may_go_on)
    }

    fn read_files(&mut self) -> Result<bool> {
        if !self.config.include_markdown {
            return Ok(true);
        }
        let is_finished = files::sync(self.config, self.api, self.repository, self.run, &mut self.progress.tree)?;
        self.checkpoint().map(|()| is_finished)
    }

    /// Delivers the issues that changed.
    fn read_issues(&mut self) -> Result<bool> {
        let mut feed = Feed::<Issue>::new(self.api, "issues?state=all", self.progress.issues.clone());
        let (mut pages, mut done) = (0, 0);
        while let Some(page) = feed.next_page(self.api).map_err(api::not_visible)? {
            self.progress.has_pulls |= page.items.iter().any(|issue| issue.pull_request.is_some());
            if let Some(latest) = page.items.iter().map(Change::updated).max() {
                self.read_comments(Some(latest))?;
            }
            for issue in &page.items {
                self.deliver(issue)?;
                done += 1;
                report::progress(done, None);
            }
            self.note_page(&page)?;
            self.progress.issues = feed.position();
            self.checkpoint()?;
            // Stopping after a page without new items could stop all progress.
            if page.items.is_empty() || feed.is_finished() {
                continue;
            }
            pages += 1;
            if self.config.max_pages.is_some_and(|cap| pages >= cap.get()) {
                report::unread("max-pages", (!self.progress.is_news).into());
                return Ok(false);
            }
            if !self.may_go_on()? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn note_page(&mut self, page: &Page<Issue>) -> Result<()> {
        self.progress.due.extend(page.unreadable.iter().flatten());
        self.progress.note_malformed(&page.unreadable);
        let Some(walk) = &mut self.progress.walk else { return Ok(()) };
        walk.estimate.note_read(page.items.len());
        progress::note_listed(&page.items.iter().map(|issue| issue.number).collect::<Vec<_>>())
    }

    /// Reads both lists of comments past `time`, or with `None` to their ends.
    fn read_comments(&mut self, time: Option<Timestamp>) -> Result<()> {
        loop {
            let list = if self.threads.comments.is_behind(time) {
                &mut self.threads.comments
            } else if self.progress.has_pulls && self.threads.review_comments.is_behind(time) {
                &mut self.threads.review_comments
            } else {
                return Ok(());
            };
            list.read_page(self.api, &mut self.progress)?;
            self.checkpoint()?;
        }
    }

    fn deliver(&mut self, issue: &Issue) -> Result<()> {
        self.progress.hidden.remove(&issue.number);
        if !self.failed.contains(&issue.number) && self.threads.deliver(self.run, issue)? {
            self.progress.due.remove(&issue.number);
        } else {
            self.progress.due.insert(issue.number);
            self.failed.insert(issue.number);
        }
        Ok(())
    }

    /// A list can shift while it is read, so what is stored and was not listed is asked about by its number.
    fn compare_all(&mut self) -> Result<()> {
        let listed = progress::listed()?;
        let stamps = self.threads.held.stamps(self.run, self.repository);
        self.progress.due.extend(stamps.keys().filter(|number| !listed.contains(number)));
        Ok(())
    }

    /// No list reports a deletion, so the newest issues are compared with what is stored at every sync.
    fn compare_newest(&mut self) -> Result<()> {
        let url = self.api.list_url(NEWEST);
        let answer = self.api.get_if_changed(&url, self.progress.newest.as_deref()).map_err(api::not_visible)?;
        let Some(response) = answer else { return Ok(()) };
        let page = Page::<Issue>::read(&response)?;
        let range = match page.items.iter().map(|issue| issue.created_at).min() {
            _ if response.link("next").is_none() => TimeRange::ALL,
            Some(oldest) => TimeRange::since(Timestamp::from_millis(oldest.millis() + 1)),
            None => return Ok(()),
        };
        let mut stored = stored::stamps_in(self.run, self.repository, range);
        for issue in &page.items {
            let differs = match stored.remove(&issue.number) {
                Some(stamp) => stamp.issue != issue.fingerprint(),
                None => range.contains(Some(issue.created_at)),
            };
            if (differs || self.progress.hidden.contains(&issue.number)) && !self.failed.contains(&issue.number) {
                self.deliver(issue)?;
            }
        }
        self.progress.due.extend(stored.keys().filter(|number| !self.progress.hidden.contains(number)));
        self.progress.newest = api::etag(&response);
        Ok(())
    }

    fn fetch_due(&mut self) -> Result<bool> {
        let due = &self.progress.due - &self.failed;
        let is_full = self.progress.walk.is_some_and(|walk| walk.in_listing);
        let mut due_before = self.progress.due.len();
        for (index, number) in due.into_iter().enumerate() {
            let id = self.repository.thread_id(number);
            let fetched = self.fetch(number);
            match self.threads.failures.sort(fetched)? {
                Ok(IssueStatus::Present(issue)) => self.deliver(&issue)?,
                Ok(IssueStatus::Gone) => {
                    self.run.delete(&[id]);
                    self.progress.hidden.remove(&number);
                    self.progress.due.remove(&number);
                }
                Ok(IssueStatus::Hidden) => {
                    // A full sync leaves it to the sweep.
                    if !is_full && self.threads.held.stamps(self.run, self.repository).contains_key(&number) {
                        self.progress.hidden.insert(number);
                    }
                    self.progress.due.remove(&number);
                }
                Err(error) => {
                    report::failed(&id, &error);
                    self.run.keep([id]);
                    self.failed.insert(number);
                }
            }
            if self.progress.walk.is_some() {
                progress::note_listed(&[number])?;
            }
            if (index + 1) % FETCHES_PER_CHECKPOINT == 0 {
                self.checkpoint()?;
                // Failures stay due, so a pause after nothing but those could stop all progress.
                if self.progress.due.len() < due_before && !self.may_go_on()? {
                    return Ok(false);
                }
                due_before = self.progress.due.len();
            }
        }
        Ok(true)
    }

    fn fetch(&self, number: u64) -> Result<IssueStatus> {
        let response = match self.api.get(&self.api.url(&format!("issues/{number}"))) {
            Err(error) if api::has_status(&error, 410) => return Ok(IssueStatus::Gone),
            Err(error) if error.kind == ErrorKind::NotFound => return Ok(IssueStatus::Hidden),
            answer => answer?,
        };
        let issue: Issue = response.json().map_err(|error| error.reason("malformed"))?;
        // A repository that was renamed a moment ago redirects too, but to its own id.
        let own = [format!("/repositories/{}/", self.repository.id), format!("/{}/", self.repository.path())];
        let is_transferred = response.moved_permanently && !own.iter().any(|path| response.url.contains(path));
        Ok(if is_transferred { IssueStatus::Gone } else { IssueStatus::Present(Box::new(issue)) })
    }

    fn checkpoint(&mut self) -> Result<()> {
        self.progress.comments = self.threads.comments.position();
        self.progress.review_comments = self.threads.review_comments.position();
        self.progress.save(self.run)
    }
}

/// Whether an issue that was not listed still exists.
enum IssueStatus {
    Present(Box<Issue>),
    /// Deleted, or transferred to another repository.
    Gone,
    /// 404, which may only mean that the token has lost access.
    Hidden,
}
