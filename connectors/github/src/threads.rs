//! Gathers an issue's comments and reviews with as few requests as will do, and delivers it.

use autorag_sdk::{Item, Result, SyncRun, content_id, report};

use crate::{
    api::{self, Api, Failures, PAGE_SIZE},
    comments::CommentList,
    model::{Change, Comment, Issue},
    render::{self, Discussion},
    repository::Repository,
    stored::{Stamp, StoredVersions},
};

pub struct Threads<'a> {
    pub api: &'a Api,
    pub repository: &'a Repository,
    pub comments: CommentList,
    pub review_comments: CommentList,
    pub held: StoredVersions,
    pub failures: Failures,
}

impl Threads<'_> {
    /// Brings the issue's document up to date. Returns `false` if a part failed, so that it is due again.
    pub fn deliver(&mut self, run: &mut SyncRun, issue: &Issue) -> Result<bool> {
        let id = self.repository.thread_id(issue.number);
        let stored = self.held.stamps(run, self.repository).get(&issue.number).cloned();
        // This marks it as present whatever happens next. A full sync answers that even the same version is wanted.
        let version = stored.clone().unwrap_or_default().version()?;
        let is_wanted = run.changed(&[Item::from((&id, version))]).contains(&true);

        let mut discussion = Discussion::default();
        let gathered = self.gather(issue, stored.as_ref().filter(|_| !is_wanted), &mut discussion);
        let stamp = match self.failures.sort(gathered)? {
            Ok(None) => return Ok(true),
            Ok(Some(stamp)) => stamp,
            Err(error) => {
                report::log(format_args!("{id}: {error}"));
                match error.reason.as_deref() {
                    Some(reason @ ("no-permission" | "sso" | "malformed")) => report::part_unread(reason, 1),
                    _ => report::part_unread("discussion", 1),
                }
                // Index a partial discussion only if no complete one is stored.
                if stored.is_some() {
                    return Ok(false);
                }
                // Only the reviews tell which of these are unsent drafts.
                discussion.review_comments.clear();
                self.bare_stamp(issue)
            }
        };
        let Some(document) = run.guard(&id, || render::thread(self.repository, issue, &discussion)) else {
            return Ok(false);
        };
        run.put(document.version(stamp.version()?));
        let is_whole = stamp.comments.is_some();
        self.held.stamps(run, self.repository).insert(issue.number, stamp);
        Ok(is_whole)
    }

    /// Fills in the discussion and gives its stamp, or `None` as soon as it is plain that `stored` is up to date.
    fn gather(&mut self, issue: &Issue, stored: Option<&Stamp>, discussion: &mut Discussion) -> Result<Option<Stamp>> {
        let mut stamp = self.bare_stamp(issue);
        let listed_on_diff = if stamp.pull { self.review_comments.take_covered(issue) } else { Some(Vec::new()) };
        discussion.comments = match self.comments.take_counted(issue) {
            Some(comments) => comments,
            None => self.comments.fetch(self.api, issue.number)?,
        };
        let digest =
            |on_diff: &[Comment]| Some(content_id(discussion.comments.iter().chain(on_diff).map(Change::fingerprint)));
        // The list brings a comment late if it was edited after its pull request, and no count shows that it is missing.
        // So it is not believed where it would take something away from a pull request that has not changed.
        let same_issue = stored.filter(|stored| stored.issue == stamp.issue);
        let believed = listed_on_diff
            .filter(|listed| !stamp.pull || same_issue.is_none_or(|stored| stored.comments == digest(listed)));
        discussion.review_comments = match believed {
            Some(comments) => comments,
            None => self.review_comments.fetch(self.api, issue.number)?,
        };
        stamp.comments = digest(&discussion.review_comments);

        let unchanged =
            same_issue.filter(|stored| stored.comments == stamp.comments && stored.repository == stamp.repository);
        if unchanged.is_some_and(|stored| stored.reviews.is_none()) {
            return Ok(None);
        }
        if stamp.pull {
            let etag = unchanged.and_then(|stored| stored.reviews.as_deref()).filter(|etag| !etag.is_empty());
            let url = self.api.list_url(&format!("pulls/{}/reviews", issue.number));
            let Some(first_page) = self.api.get_if_changed(&url, etag)? else { return Ok(None) };
            let etag = api::etag(&first_page);
            discussion.reviews = self.api.rest_of_list(first_page)?;
            if !discussion.reviews.is_empty() {
                stamp.reviews = Some(etag.filter(|_| discussion.reviews.len() < PAGE_SIZE).unwrap_or_default());
            }
        }
        Ok(Some(stamp))
    }

    fn bare_stamp(&self, issue: &Issue) -> Stamp {
        Stamp {
            repository: self.repository.full_name.clone(),
            issue: issue.fingerprint(),
            pull: issue.pull_request.is_some(),
            labels: issue.labels(),
            ..Stamp::default()
        }
    }
}
