//! Replies, which history leaves out.
//!
//! A thread's version starts with the fingerprint of its root, so a page of history tells which threads have changed.

use std::collections::{BTreeMap, BTreeSet};

use autorag_sdk::{
    ErrorKind, Item, Result, TimeRange, content_id,
    http::{self, Request, Response},
    report,
};
use serde::{Deserialize, Serialize};

use super::{
    ChannelSync,
    client::{self, all_pages, has_code, not_slack, settle},
    history::PAGE_SIZE,
};
use crate::{message::ParsedMessage, ts::Ts};

const IN_FLIGHT: usize = 4;

/// This many failures in a row count as an outage, not as a problem with one thread.
const MAX_FAULTS: u32 = 3;

/// The threads that a sync reads even if it does not come across their roots.
#[derive(Default, Serialize, Deserialize)]
pub struct Threads {
    /// Those that could not be read. They count in every receipt until they are, or until history has them no more.
    failed: BTreeSet<Ts>,
    /// Those with a reply that was also sent to the channel.
    expected: BTreeSet<Ts>,
    /// The most recently answered ones, with their latest replies.
    lively: BTreeMap<Ts, Ts>,
    /// How many replies of each are not in a form that can be read.
    #[serde(default)]
    unreadable: BTreeMap<Ts, u64>,
    #[serde(skip)]
    asked: BTreeSet<Ts>,
}

impl Threads {
    pub fn expect(&mut self, roots: Vec<Ts>) {
        self.expected.extend(roots);
    }

    pub fn has_failed_since(&self, oldest: Option<Ts>) -> bool {
        self.failed.iter().any(|root| Some(*root) >= oldest)
    }

    pub fn report_unread(&self) {
        report::unread("unreadable-thread", self.failed.len() as u64);
        report::ignored("unreadable-message", self.unreadable.values().sum());
    }

    fn note_activity(&mut self, root: &ParsedMessage, most: u32) {
        self.lively.extend(root.latest_reply.map(|latest| (root.ts, latest)));
        while self.lively.len() > most as usize {
            let quietest = self.lively.values().min().copied();
            self.lively.retain(|_, latest| Some(*latest) != quietest);
        }
    }
}

impl ChannelSync<'_> {
    /// Reads those of a range's threads that differ from what is stored, or with `rereads` all of them.
    pub(super) fn update_threads(&mut self, roots: &[ParsedMessage], range: TimeRange, rereads: bool) -> Result<()> {
        let threads = &mut self.progress.threads;
        let failed: BTreeSet<Ts> = threads.failed.extract_if(.., |root| range.contains(Some(root.time()))).collect();
        threads.lively.retain(|root, _| !range.contains(Some(root.time())));
        threads.unreadable.retain(|ts, _| !range.contains(Some(ts.time())) || roots.iter().any(|root| root.ts == *ts));
        for root in roots {
            threads.expected.remove(&root.ts);
            threads.note_activity(root, self.config.recent_threads);
        }
        if roots.is_empty() {
            return Ok(());
        }
        let mut stored: BTreeMap<String, String> =
            self.run.stored(range).into_iter().map(|item| (item.id, item.version)).collect();
        let marks: Vec<String> = roots.iter().map(|root| self.mark(root)).collect();
        // The host is asked too, because in a full sync it wants even what has not changed.
        let items = roots.iter().zip(&marks).map(|(root, mark)| {
            let id = self.delivery.ledger.thread_document_id(&root.message.id);
            let version = stored.remove(&id).filter(|version| version.starts_with(mark));
            Item::from((id, version.unwrap_or_default()))
        });
        let changed = self.run.changed(&items.collect::<Vec<_>>());
        let mut due = Vec::new();
        for ((root, mark), changed) in roots.iter().zip(marks).zip(changed) {
            let is_stale = rereads && !self.progress.threads.asked.contains(&root.ts);
            if is_stale || failed.contains(&root.ts) || changed && !self.ends_sealed(root)? {
                due.push((root.ts, Some(mark)));
            }
        }
        self.read_threads(due)
    }

    /// Whether the latest reply is purged or came from an export, so that the thread has nothing to add.
    fn ends_sealed(&mut self, root: &ParsedMessage) -> Result<bool> {
        root.latest_reply.map_or(Ok(false), |reply| self.delivery.ledger.is_sealed(&reply.to_string(), reply.time()))
    }

    /// The roots whose replies could never be read. They stay in their conversations, or the failure would lose them.
    pub(super) fn roots_without_thread(&mut self, roots: &[ParsedMessage], range: TimeRange) -> Vec<ParsedMessage> {
        let failed = roots.iter().filter(|root| self.progress.threads.failed.contains(&root.ts));
        let mut failed: Vec<ParsedMessage> = failed.cloned().collect();
        if !failed.is_empty() {
            let stored: BTreeSet<String> = self.run.stored(range).into_iter().map(|item| item.id).collect();
            failed.retain(|root| !stored.contains(&self.delivery.ledger.thread_document_id(&root.message.id)));
        }
        failed
    }

    /// Reads the threads that are due whatever history showed.
    pub(super) fn revisit_threads(&mut self) -> Result<()> {
        let threads = &self.progress.threads;
        let lively = threads.lively.iter().filter(|(_, latest)| self.is_recent(**latest)).map(|(root, _)| root);
        let due: BTreeSet<Ts> = lively.chain(&threads.failed).chain(&threads.expected).copied().collect();
        self.read_threads(due.difference(&threads.asked).map(|root| (*root, None)).collect())?;
        self.progress.threads.expected.clear();
        Ok(())
    }

    /// Reads threads by root, each with its mark if history has just shown it.
    fn read_threads(&mut self, due: Vec<(Ts, Option<String>)>) -> Result<()> {
        let replies = client::method(self.config.base_url(), "conversations.replies").query("channel", &self.info.id);
        let request = |root: Ts| replies.clone().query("ts", root).query("limit", PAGE_SIZE);
        let responses = http::send_all(due.iter().map(|(root, _)| request(*root)), IN_FLIGHT);
        let mut faults = 0;
        for ((root, mark), response) in due.iter().zip(responses) {
            let outcome = response.and_then(|first| self.read_thread(*root, mark.clone(), &request(*root), first));
            let threads = &mut self.progress.threads;
            threads.asked.insert(*root);
            let Err(error) = outcome else {
                threads.failed.remove(root);
                faults = 0;
                continue;
            };
            faults = if error.kind == ErrorKind::Unavailable { faults + 1 } else { 0 };
            if error.stops_the_sync() && (error.kind != ErrorKind::Unavailable || faults >= MAX_FAULTS) {
                return Err(error);
            }
            report::log(format_args!("thread {root}: {error}"));
            if mark.is_none() && has_code(&error, "thread_not_found") {
                // The thread is deleted or hidden. The channel's history will show which.
                threads.lively.remove(root);
            } else {
                threads.failed.insert(*root);
            }
        }
        Ok(())
    }

    fn read_thread(&mut self, root: Ts, mark: Option<String>, request: &Request, first: Response) -> Result<()> {
        let list = all_pages(request, settle(request, first)?, |answer| answer.messages)?;
        let (messages, unreadable) = ParsedMessage::read_all(self.run, list.iter().map(Box::as_ref), &mut self.people);
        let head = messages.iter().find(|posted| posted.ts == root).ok_or_else(|| not_slack("it lacks its root"))?;
        self.progress.threads.note_activity(head, self.config.recent_threads);
        let mark = mark.unwrap_or_else(|| self.mark(head));
        let (thread, id) = (root.to_string(), self.delivery.ledger.thread_document_id(&head.message.id));
        let mut messages = messages.into_iter().map(|posted| posted.message).collect();
        match self.delivery.ledger.thread(self.run, &thread, None, &mut messages)? {
            Some(mut draft) => {
                draft.document.version.insert_str(0, &mark);
                self.delivery.put_changed(self.run, [draft])?;
                // Deliver it now, because under a rate limit a whole batch would take an hour.
                self.run.keep([id]);
            }
            None if unreadable == 0 => self.run.delete(&[id]),
            None => {}
        }
        match unreadable {
            0 => self.progress.threads.unreadable.remove(&root),
            _ => self.progress.threads.unreadable.insert(root, unreadable),
        };
        Ok(())
    }

    fn mark(&self, root: &ParsedMessage) -> String {
        content_id([self.info.title(), root.fingerprint()])
    }
}
