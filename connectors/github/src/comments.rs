//! A repository-wide list of comments, read alongside the issues.
//!
//! Both lists come by rising update time, and a new comment moves its issue's. So once this list has passed an issue's
//! time, it has brought that issue's comments: a hundred to a request, where asking each issue would take one each.

use std::collections::{HashMap, HashSet};

use autorag_sdk::{ErrorKind, Result, Timestamp, report};

use crate::{
    api::{self, Api},
    feed::{Feed, Position},
    model::{Comment, Issue},
    progress::Progress,
};

/// Above this size, buffered comments are dropped and fetched again with their issue.
const WAITING_BYTES: usize = if cfg!(test) { 1 << 20 } else { 32 << 20 };

pub struct CommentList {
    /// `issues` or `pulls`.
    kind: &'static str,
    feed: Feed<Comment>,
    /// Comments whose issue has not come by yet.
    waiting: HashMap<u64, Vec<Comment>>,
    waiting_bytes: usize,
    /// Issues of which a comment was read and is not waiting any more.
    incomplete: HashSet<u64>,
    failed: bool,
    lost_a_comment: bool,
}

impl CommentList {
    pub fn new(api: &Api, kind: &'static str, position: Position) -> Self {
        Self {
            kind,
            feed: Feed::new(api, &format!("{kind}/comments"), position),
            waiting: HashMap::new(),
            waiting_bytes: 0,
            incomplete: HashSet::new(),
            failed: false,
            lost_a_comment: false,
        }
    }

    /// Whether there is more to read of what was updated up to `time`, or with `None` at all.
    pub fn is_behind(&self, time: Option<Timestamp>) -> bool {
        !self.failed && !time.map_or(self.feed.is_finished(), |time| self.feed.has_passed(time))
    }

    /// Reads a page, and queues the issues whose comments changed.
    pub fn read_page(&mut self, api: &Api, progress: &mut Progress) -> Result<()> {
        let page = match self.feed.next_page(api) {
            Ok(page) => page.unwrap_or_default(),
            Err(error) if api::is_fatal(&error) => return Err(error),
            Err(error) => {
                self.failed = true;
                report::log(format_args!("{}/comments: {error}; asking each issue instead", self.kind));
                let is_absent = error.kind == ErrorKind::NotFound && !self.feed.has_started();
                if !(is_absent && (progress.walk.is_some() || progress.is_news)) {
                    report::unread("comment-list", 1);
                }
                return Ok(());
            }
        };
        progress.note_malformed(&page.unreadable);
        let readable = page.items.into_iter().map(|comment| (comment.parent(), Some(comment)));
        for (number, comment) in readable.chain(page.unreadable.into_iter().map(|number| (number, None))) {
            let Some(number) = number else {
                self.lost_a_comment = true;
                continue;
            };
            progress.due.insert(number);
            match comment.filter(|_| self.waiting_bytes < WAITING_BYTES) {
                Some(comment) => {
                    self.waiting_bytes += weight(&comment);
                    self.waiting.entry(number).or_default().push(comment);
                }
                None => _ = self.incomplete.insert(number),
            }
        }
        Ok(())
    }

    /// The issue's comments, if as many are waiting as it says it has.
    pub fn take_counted(&mut self, issue: &Issue) -> Option<Vec<Comment>> {
        Some(self.take(issue.number)).filter(|comments| Some(comments.len()) == issue.comments)
    }

    /// The issue's comments, if this sync has read the list for the issue's whole life.
    pub fn take_covered(&mut self, issue: &Issue) -> Option<Vec<Comment>> {
        let is_covered = self.feed.begins_before(issue.created_at)
            && self.feed.has_passed(issue.updated_at)
            && !self.lost_a_comment
            && !self.incomplete.contains(&issue.number);
        Some(self.take(issue.number)).filter(|_| is_covered)
    }

    fn take(&mut self, number: u64) -> Vec<Comment> {
        let mut comments = self.waiting.remove(&number).unwrap_or_default();
        self.waiting_bytes -= comments.iter().map(weight).sum::<usize>();
        self.incomplete.insert(number);
        // One that was edited during the sync came twice, and the later counts.
        comments.reverse();
        comments.sort_by_key(|comment| comment.id);
        comments.dedup_by_key(|comment| comment.id);
        comments
    }

    /// Fetches one issue's comments, and marks them as read for the repository-wide list.
    pub fn fetch(&mut self, api: &Api, number: u64) -> Result<Vec<Comment>> {
        let mut comments: Vec<Comment> = api.list(&format!("{}/{number}/comments", self.kind))?;
        comments.sort_by_key(|comment| comment.id);
        if !self.failed {
            comments.iter().for_each(|comment| _ = self.feed.note(comment));
        }
        Ok(comments)
    }

    pub fn position(&self) -> Position {
        self.feed.position()
    }
}

fn weight(comment: &Comment) -> usize {
    size_of::<Comment>() + comment.body.as_ref().map_or(0, String::len)
}
