//! One repository's sync.
//!
//! Every sync reads three lists from where they were left: issues, comments and review comments. A full sync or a
//! reconcile is a *walk*, which starts them from the beginning. At each checkpoint, whatever a list has brought is
//! either delivered or `due`, so a sync that is cut off anywhere loses nothing.

use std::collections::BTreeSet;

use autorag_sdk::{ErrorKind, Mode, Result, SyncRun, TimeRange, Timestamp, report};

use crate::{
    api::{self, Api, Failures, Page},
    comments::CommentList,
    config::Config,
    feed::Feed,
    files,
    model::{Change, Issue},
    progress::{self, Progress, Walk},
    repository::Repository,
    stored::{self, StoredVersions},
    threads::Threads,
};

const FETCHES_PER_CHECKPOINT: usize = 20;

pub fn sync(config: &Config, api: &Api, mut repository: Repository, run: &mut SyncRun) -> Result<()> {
    stored::follow_rename(run, &mut repository)?;
    let saved = Progress::load(run)?;
    let is_full = run.mode() == Mode::Full || saved.is_none();
    let mut progress = saved.unwrap_or_default();
    if progress.walk.is_none() && is_full {
        progress = Progress::default();
        progress.begin_walk(true);
        run.begin_listing(TimeRange::ALL);
    } else if progress.walk.is_none() && run.mode() == Mode::Reconcile {
        progress.begin_walk(false);
    }
    if config.include_markdown {
        // A full sync that is cut off among the files must not start over.
        progress.save(run)?;
        files::sync(config, api, &repository, run, &mut progress.tree)?;
    }

    let threads = Threads {
        api,
        repository: &repository,
        comments: CommentList::new(api, "issues", progress.comments.clone()),
        review_comments: CommentList::new(api, "pulls", progress.review_comments.clone()),
        held: StoredVersions::default(),
        failures: Failures::default(),
    };
    let mut sync = Syncer { api, repository: &repository, run, threads, progress, failed: BTreeSet::new() };
    sync.checkpoint()?;
    if !sync.read_issues(config)? {
        report::unread("max-pages", 1);
        return Ok(());
    }
    sync.read_comments(None)?;
    match sync.progress.walk {
        Some(walk) => sync.compare_all(walk)?,
        None => sync.compare_newest()?,
    }
    sync.fetch_due()?;
    report::unread("malformed", sync.progress.malformed);
    report::unread("hidden", sync.progress.hidden.len() as u64);
    // The host sweeps only after a sync that succeeds, so the listing ends when nothing more can fail.
    if sync.progress.walk.take().is_some_and(|walk| walk.in_listing) {
        sync.run.end_listing();
    }
    progress::forget_listed();
    sync.checkpoint()
}

struct Syncer<'a> {
    api: &'a Api,
    repository: &'a Repository,
    run: &'a mut SyncRun,
    threads: Threads<'a>,
    progress: Progress,
    /// Issues that have been counted as unread, and stay due for the next sync.
    failed: BTreeSet<u64>,
}

impl Syncer<'_> {
    /// Delivers the issues that changed. Returns `false` if `maxPages` cut that short.
    fn read_issues(&mut self, config: &Config) -> Result<bool> {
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
            // A page without new items does not count, or a low `maxPages` could stop all progress.
            pages += u32::from(!page.items.is_empty());
            if config.max_pages.is_some_and(|cap| pages >= cap.get()) && !feed.is_finished() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn note_page(&mut self, page: &Page<Issue>) -> Result<()> {
        self.progress.due.extend(page.unreadable.iter().flatten());
        self.progress.note_malformed(&page.unreadable);
        let Some(walk) = &mut self.progress.walk else { return Ok(()) };
        walk.lost_an_item |= !page.unreadable.is_empty();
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
        if self.threads.deliver(self.run, issue)? {
            self.progress.due.remove(&issue.number);
        } else {
            self.progress.due.insert(issue.number);
            self.failed.insert(issue.number);
        }
        Ok(())
    }

    /// Deals with what is stored and was not listed. A full sync sweeps it; a reconcile asks what became of it.
    fn compare_all(&mut self, walk: Walk) -> Result<()> {
        let listed = progress::listed()?;
        let stamps = self.threads.held.stamps(self.run, self.repository);
        let missing: Vec<u64> = stamps.keys().copied().filter(|number| !listed.contains(number)).collect();
        if walk.in_listing && !walk.lost_an_item {
            // If one of these were still queued and returned 404, it would be counted as kept.
            stamps.retain(|number, _| listed.contains(number));
        } else {
            self.run.keep(missing.iter().map(|number| self.repository.thread_id(*number)));
            self.progress.due.extend(missing);
        }
        Ok(())
    }

    /// No list reports a deletion, so the newest issues are compared with what is stored at every sync.
    fn compare_newest(&mut self) -> Result<()> {
        let url = self.api.list_url("issues?state=all&sort=created&direction=desc");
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

    fn fetch_due(&mut self) -> Result<()> {
        let due = &self.progress.due - &self.failed;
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
                    if self.threads.held.stamps(self.run, self.repository).contains_key(&number) {
                        self.progress.hidden.insert(number);
                    }
                    self.progress.due.remove(&number);
                }
                Err(error) => report::failed(&id, &error),
            }
            if (index + 1) % FETCHES_PER_CHECKPOINT == 0 {
                self.checkpoint()?;
            }
        }
        Ok(())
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
