//! Lists the archived threads, from the latest back.

use autorag_sdk::{Error, ErrorKind, Result, report};
use serde::{Deserialize, Serialize};

use super::{
    Reader, client,
    model::{self, Channel, STAGE, TEXT, Threads, VOICE},
    pages::PAGE_SIZE,
};

/// Which threads the pass reads next.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub enum ThreadStage {
    /// The active and the latest archived ones.
    #[default]
    Newest,
    /// The page of the archive before this time or id.
    Before(String),
    /// The stored ones that no list had. Each is looked up, since it may only be hidden or have changed lists.
    Unmet,
    Done,
}

#[derive(Default)]
pub struct Archived {
    pub threads: Vec<Channel>,
    /// The cursor to the rest, if there are more.
    pub next: Option<String>,
    /// Whether the list was read without error.
    pub is_whole: bool,
}

impl Reader<'_> {
    /// Lists from a cursor on, up to the first page that `is_enough`.
    pub(super) fn list_archived(
        &mut self,
        before: Option<String>,
        is_enough: impl Fn(&[Channel]) -> bool,
    ) -> Result<Archived> {
        let mut archived = Archived { next: before, ..Archived::default() };
        let mut outcome = self.list_into(&mut archived, &is_enough);
        if self.job.place.private_threads
            && !self.cursor.joined_only
            && outcome.as_ref().is_err_and(client::is_forbidden)
        {
            self.cursor.joined_only = true;
            // The other list has cursors of another kind.
            self.cursor.thread_stage = ThreadStage::Newest;
            archived.next = None;
            outcome = self.list_into(&mut archived, &is_enough);
        }
        archived.is_whole = outcome.is_ok();
        match outcome {
            Err(error) if client::is_forbidden(&error) => return Err(error),
            Err(error) if matches!(error.kind, ErrorKind::Auth | ErrorKind::RateLimited) => return Err(error),
            Err(error) => report::failed(&self.run.partition().name, &error.reason("threads-unlisted")),
            Ok(()) => {}
        }
        Ok(archived)
    }

    fn list_into(&self, archived: &mut Archived, is_enough: impl Fn(&[Channel]) -> bool) -> Result<()> {
        let list = match (self.job.place.private_threads, self.cursor.joined_only) {
            _ if matches!(self.job.channel.kind, VOICE | STAGE) => return Ok(()),
            (true, _) if self.job.channel.kind != TEXT => return Ok(()),
            (false, _) => "threads/archived/public",
            (true, false) => "threads/archived/private",
            (true, true) => "users/@me/threads/archived/private",
        };
        let request = self.client.request(&format!("channels/{}/{list}", self.job.place.id)).query("limit", PAGE_SIZE);
        loop {
            let before = archived.next.take();
            let page: Threads = client::get(&request.clone().query_if("before", before.as_ref()))?;
            let listed = model::channels(&page.threads);
            archived.next = self.next_cursor(&listed).filter(|_| page.has_more);
            let is_last = !page.has_more || is_enough(&listed);
            archived.threads.extend(listed);
            if page.has_more && (archived.next.is_none() || archived.next == before) {
                return Err(Error::invalid_data("there are more archived threads, and no cursor that leads to them"));
            }
            if is_last {
                return Ok(());
            }
        }
    }

    /// The joined threads are ordered by id, and the other lists by the time of archiving.
    fn next_cursor(&self, page: &[Channel]) -> Option<String> {
        if self.cursor.joined_only {
            return page.last().map(|thread| thread.id.to_string());
        }
        page.iter().rev().find_map(Channel::archive_timestamp).map(str::to_owned)
    }
}
