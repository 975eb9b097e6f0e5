//! Lists the archived threads, back to where an earlier sync has seen them.

use autorag_sdk::{Error, ErrorKind, Result, Timestamp, report};

use super::{
    Reader, client,
    model::{self, Channel, STAGE, TEXT, Threads, VOICE},
    pages::PAGE_SIZE,
};

#[derive(Default)]
pub struct Archived {
    pub threads: Vec<Channel>,
    /// When the last of them was archived.
    pub latest: Option<Timestamp>,
    /// Whether the list was read without error.
    pub whole: bool,
}

impl Reader<'_> {
    pub(super) fn list_archived(&mut self) -> Result<Archived> {
        let mut threads = Vec::new();
        let mut outcome = self.list_into(&mut threads);
        if self.job.place.private_threads
            && !self.cursor.joined_only
            && outcome.as_ref().is_err_and(client::is_forbidden)
        {
            self.cursor.joined_only = true;
            outcome = self.list_into(&mut threads);
        }
        let whole = outcome.is_ok();
        match outcome {
            Err(error) if client::is_forbidden(&error) => return Err(error),
            Err(error) if matches!(error.kind, ErrorKind::Auth | ErrorKind::RateLimited) => return Err(error),
            Err(error) => report::failed(&self.run.partition().name, &error.reason("threads-unlisted")),
            Ok(()) => {}
        }
        Ok(Archived { latest: threads.iter().filter_map(Channel::archive_time).max(), threads, whole })
    }

    fn list_into(&self, threads: &mut Vec<Channel>) -> Result<()> {
        let list = match (self.job.place.private_threads, self.cursor.joined_only) {
            _ if matches!(self.job.channel.kind, VOICE | STAGE) => return Ok(()),
            (true, _) if self.job.channel.kind != TEXT => return Ok(()),
            (false, _) => "threads/archived/public",
            (true, false) => "threads/archived/private",
            (true, true) => "users/@me/threads/archived/private",
        };
        let request = self.client.request(&format!("channels/{}/{list}", self.job.place.id)).query("limit", PAGE_SIZE);
        let mut before: Option<String> = None;
        loop {
            let page: Threads = client::get(&request.clone().query_if("before", before.as_ref()))?;
            let listed = model::channels(&page.threads);
            let next = self.next_cursor(&listed);
            let caught_up = self
                .cursor
                .archived_until
                .is_some_and(|until| listed.iter().filter_map(Channel::archive_time).any(|archived| archived < until));
            threads.extend(listed);
            if !page.has_more || caught_up {
                return Ok(());
            }
            if next.is_none() || next == before {
                return Err(Error::invalid_data("there are more archived threads, and no cursor that leads to them"));
            }
            before = next;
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
