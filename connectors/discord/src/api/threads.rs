//! Reads the threads that changed, each as one document, and drops those that are deleted.

use std::collections::{BTreeMap, BTreeSet};

use autorag_chat::Content;
use autorag_sdk::{Error, ErrorKind, Result, content_id, http, report, retention, state};
use serde::{Deserialize, Serialize};

use super::{
    Reader, client,
    listing::ThreadStage,
    model::Channel,
    pages::{PAGE_SIZE, Pages},
};
use crate::{skip_counts::SkipCounts, snowflake::Snowflake};

/// The threads that were active or unread at the last sync, and so must be accounted for in this one.
const WATCHED_KEY: &str = "watched-threads";
const IN_FLIGHT: usize = 4;
pub const THREADS_PER_CHECKPOINT: usize = 20;

/// What the last reading of a thread saw.
#[derive(Default, Serialize, Deserialize)]
pub struct ThreadState {
    pass: u64,
    signature: String,
    newest: Option<Snowflake>,
    /// The newest message that this pass has counted if it is left out.
    counted: Option<Snowflake>,
    /// In a long thread, where the next reading starts. The messages before it are its document's [`Content`].
    from: Snowflake,
}

impl Reader<'_> {
    /// Reads the threads that are new or may have changed. With `listed_all`, a watched thread that is in neither list
    /// is looked up, and unchanged ones are left to an open pass.
    pub(super) fn read_thread_news(&mut self, archived: Vec<Channel>, listed_all: bool) -> Result<()> {
        let mut active = self.job.active_threads.clone();
        active.sort_by_key(|thread| std::cmp::Reverse(thread.last_message_id));
        let recent: Vec<Snowflake> = active.iter().take(self.config.recent_threads).map(|thread| thread.id).collect();
        let mut watched: BTreeSet<Snowflake> = active.iter().map(|thread| thread.id).collect();
        // A thread in both lists was archived between the two requests, so the later entry wins.
        let mut threads: BTreeMap<_, _> = active.into_iter().chain(archived).map(|it| (it.id, it)).collect();

        let watched_before: BTreeSet<Snowflake> = state::get(WATCHED_KEY)?.unwrap_or_default();
        if listed_all {
            let unlisted = watched_before.iter().copied().filter(|id| !threads.contains_key(id));
            let (found, failed) = self.look_up_threads(unlisted)?;
            threads.extend(found.into_iter().map(|thread| (thread.id, thread)));
            watched.extend(failed);
        } else {
            watched.extend(&watched_before);
        }

        let has_open_pass = listed_all && !self.cursor.pass_finished && self.cursor.thread_stage != ThreadStage::Done;
        let mut due = Vec::new();
        for thread in threads.into_values().rev() {
            let mut seen = self.thread_state(thread.id)?;
            let just_archived = watched_before.contains(&thread.id) && !watched.contains(&thread.id);
            let is_news = seen.signature != self.signature(&thread) || recent.contains(&thread.id) || just_archived;
            if (is_news || self.is_stale(&seen) && !has_open_pass) && self.asked.insert(thread.id) {
                if seen.from != Snowflake(0) && Content::load(&self.document_id(thread.id))?.is_none() {
                    seen.from = Snowflake(0);
                }
                due.push((thread, seen));
            }
        }
        for batch in due.chunks(THREADS_PER_CHECKPOINT) {
            watched.extend(self.read_threads(batch)?);
            self.checkpoint()?;
        }
        if watched == watched_before { Ok(()) } else { state::set(WATCHED_KEY, &watched) }
    }

    pub(super) fn thread_state(&self, thread: Snowflake) -> Result<ThreadState> {
        let mut seen: ThreadState = state::get(&seen_key(thread))?.unwrap_or_default();
        if self.is_stale(&seen) {
            seen.from = Snowflake(0);
        }
        Ok(seen)
    }

    /// Whether it was last read before the latest pass began.
    pub(super) fn is_stale(&self, seen: &ThreadState) -> bool {
        seen.pass != self.cursor.pass
    }

    /// Returns those that could not be read whole.
    pub(super) fn read_threads(&mut self, batch: &[(Channel, ThreadState)]) -> Result<Vec<Snowflake>> {
        let pages = batch.iter().map(|(thread, seen)| Pages::new(self.client, thread, seen.from, seen.newest));
        let pages: Vec<Pages> = pages.collect();
        let answers = http::send_all(pages.iter().map(Pages::request).collect::<Vec<_>>(), IN_FLIGHT);
        let mut failed = Vec::new();
        for (((thread, seen), pages), answer) in batch.iter().zip(pages).zip(answers) {
            let outcome = answer.and_then(|answer| self.read_thread(thread, seen, pages.prefetched(answer)));
            if !outcome.or_else(|error| skip(thread.id, error).map(|()| false))? {
                failed.push(thread.id);
            }
        }
        Ok(failed)
    }

    /// A thread that no list has is deleted, or hidden, or has changed lists. This drops the deleted ones, and returns
    /// those that exist and those that could not be looked up.
    pub(super) fn look_up_threads(
        &mut self,
        ids: impl Iterator<Item = Snowflake>,
    ) -> Result<(Vec<Channel>, Vec<Snowflake>)> {
        let (mut found, mut failed) = (Vec::new(), Vec::new());
        for id in ids {
            match client::get_unless_deleted::<Channel>(&self.client.request(&format!("channels/{id}"))) {
                Ok(Some(thread)) => found.push(thread),
                Ok(None) => {
                    let document = self.document_id(id);
                    retention::remove_content(&document);
                    self.run.delete(&[document]);
                    state::remove(&seen_key(id));
                }
                Err(error) => {
                    skip(id, error)?;
                    self.asked.insert(id);
                    failed.push(id);
                }
            }
        }
        Ok((found, failed))
    }

    /// Returns whether every message could be read.
    fn read_thread(&mut self, thread: &Channel, seen: &ThreadState, mut pages: Pages) -> Result<bool> {
        let id = thread.id.to_string();
        let document_id = self.document_id(thread.id);
        let mut messages = match seen.from {
            Snowflake(0) => Vec::new(),
            _ => Content::load(&document_id)?.unwrap_or_default().messages,
        };
        let mut counted = seen.counted.filter(|_| seen.pass == self.cursor.pass);
        let mut skipped = SkipCounts::default();
        let (mut ids, mut all_read) = (Vec::new(), true);
        while let Some(page) = pages.next(self.run, &self.server)? {
            all_read &= page.unreadable.is_empty();
            counted = page.count_skipped(counted, &mut skipped);
            ids.extend(page.messages.iter().map(|read| read.id));
            messages.extend(page.messages.into_iter().filter_map(|read| Some(read.message?.in_thread(&id))));
        }
        self.cursor.skipped.add(&skipped);
        let subject = Some(thread.name.as_str()).filter(|name| !name.is_empty());
        let draft = self.delivery.ledger.thread(self.run, &id, subject, &mut messages)?;

        // The next reading leaves out the start of a long thread, unless some of it is still to be read.
        let mut from = seen.from;
        let recent = self.config.recent_messages.max(1);
        if let Some(spare) = ids.len().checked_sub(recent).filter(|spare| all_read && *spare >= PAGE_SIZE) {
            from = ids[spare];
            messages.retain(|message| message.id.parse().ok() < Some(from));
            // The addresses will have expired.
            messages.iter_mut().flat_map(|message| &mut message.files).for_each(|file| file.url.clear());
            Content::of(messages).save(&document_id)?;
        } else if from == Snowflake(0) {
            retention::remove_content(&document_id);
        }

        match draft {
            Some(mut draft) => {
                let tags = self.tags(thread);
                let version = content_id(tags.iter().chain([&draft.document.version]));
                let listed = (!tags.is_empty()).then(|| tags.clone());
                draft.document = draft.document.version(version).keywords(tags).metadata("tags", listed);
                self.delivery.put_changed(self.run, [draft])?;
            }
            None if all_read => self.run.delete(&[document_id]),
            None => {}
        }
        let seen = ThreadState {
            pass: self.cursor.pass,
            signature: self.signature(thread),
            newest: ids.last().copied(),
            counted,
            from,
        };
        state::set(&seen_key(thread.id), &seen)?;
        Ok(all_read)
    }

    fn document_id(&self, thread: Snowflake) -> String {
        self.delivery.ledger.thread_document_id(&thread.to_string())
    }

    /// Changes when a message is added or deleted, or the name or tags change. Listings do not reveal edits.
    fn signature(&self, thread: &Channel) -> String {
        let counters = format!("{:?} {:?}", thread.last_message_id.map(|id| id.0), thread.message_count);
        content_id(self.tags(thread).iter().chain([&thread.name, &counters]))
    }

    fn tags(&self, thread: &Channel) -> Vec<String> {
        let is_applied = |id: Snowflake| thread.applied_tags.iter().flatten().any(|applied| *applied == id);
        let available = self.job.channel.available_tags.iter().flatten();
        available.filter(|tag| is_applied(tag.id)).map(|tag| tag.name.clone()).collect()
    }
}

/// Makes the next sync account for these threads.
pub fn watch(threads: Vec<Snowflake>) -> Result<()> {
    if threads.is_empty() {
        return Ok(());
    }
    let mut watched: BTreeSet<Snowflake> = state::get(WATCHED_KEY)?.unwrap_or_default();
    watched.extend(threads);
    state::set(WATCHED_KEY, &watched)
}

/// Counts a thread as unread, unless the next one would fail in the same way. A 5xx may be this thread's alone.
fn skip(thread: Snowflake, error: Error) -> Result<()> {
    let answered = error.reason.as_deref().is_some_and(|reason| reason.starts_with("http-5"));
    if error.stops_the_sync() && !(error.kind == ErrorKind::Unavailable && answered) {
        return Err(error);
    }
    let error = if client::is_forbidden(&error) { error.reason("forbidden-thread") } else { error };
    report::failed(&format!("thread {thread}"), &error);
    Ok(())
}

fn seen_key(thread: Snowflake) -> String {
    format!("thread/{thread}")
}
