//! Everything that any export has ever said of a channel.

use std::collections::{BTreeMap, BTreeSet, btree_map::Entry};

use autorag_sdk::{Mode, Result, SyncRun, TimeRange, Timestamp, state};
use serde::{Deserialize, Serialize};

use crate::{Channel, Message, day_start, put_changed};

const DAY_PREFIX: &str = "chat/day/";
const THREAD_PREFIX: &str = "chat/thread/";

/// How many messages are held in memory before they are delivered.
const BATCH_MESSAGES: usize = 20_000;

/// Merges a channel's exports by message id.
///
/// The messages are kept in the partition's state, because the export that held them may be gone when a later one adds
/// to their thread or conversation. So only files that changed need to be read, and nothing is ever lost:
///
/// | A message is | It |
/// |---|---|
/// | missing from a later export | stays |
/// | in several exports | has the text with the latest `edited`, and of equals the one added last |
/// | in a thread in any export | is in that thread |
/// | added without text and with a later `edited` | is deleted |
///
/// ```no_run
/// # use autorag_chat::{Channel, ExportHistory, Message};
/// # use autorag_sdk::{Result, SyncRun};
/// # fn sync(run: &mut SyncRun, channel: &Channel, changed_files: Vec<Vec<Message>>) -> Result<()> {
/// let mut history = ExportHistory::new(channel);
/// for messages in changed_files {
///     history.add(messages)?;
///     if history.is_full() {
///         history.deliver(run)?;
///         run.checkpoint(&())?;
///     }
/// }
/// history.finish(run)
/// # }
/// ```
///
/// It opens its own listing in a full sync. Keep listing the partition of a channel that no export has any more, and
/// call [`finish`](Self::finish) for it too.
pub struct ExportHistory<'a> {
    channel: &'a Channel,
    days: BTreeMap<Timestamp, Day>,
    /// The threads that changed since the last delivery.
    threads: BTreeMap<String, Thread>,
    /// The threads' documents that are up to date since this sync began.
    delivered: BTreeSet<String>,
    held_messages: usize,
}

struct Day {
    messages: BTreeMap<String, Message>,
    /// The ids of its conversations before it changed, if it did.
    outdated: Option<Vec<String>>,
}

#[derive(Default, Serialize, Deserialize)]
struct Thread {
    subject: Option<String>,
    days: BTreeSet<Timestamp>,
}

impl<'a> ExportHistory<'a> {
    /// The history of the partition that is being synced.
    pub fn new(channel: &'a Channel) -> Self {
        Self { channel, days: BTreeMap::new(), threads: BTreeMap::new(), delivered: BTreeSet::new(), held_messages: 0 }
    }

    /// Merges messages in, in any order.
    pub fn add(&mut self, messages: impl IntoIterator<Item = Message>) -> Result<()> {
        messages.into_iter().try_for_each(|message| self.merge(message))
    }

    /// Puts the message that was sent at `time` into the thread of the same id, whichever export holds it. Call it for
    /// a reply: its root may be known only from an export that was made before it had replies.
    pub fn join_thread(&mut self, root: &str, time: Timestamp) -> Result<()> {
        let known = self.day(day_start(time))?.messages.get(root).cloned();
        self.merge(known.unwrap_or_else(|| Message::new(root, time, "", "")).in_thread(root))
    }

    /// Gives a thread its subject, in place of its opening words.
    pub fn name_thread(&mut self, thread: &str, subject: &str) -> Result<()> {
        self.changed_thread(thread)?.subject = Some(subject.to_owned());
        Ok(())
    }

    /// The known messages of the day of `time` whose ids start with `prefix`. It serves exports that have no ids,
    /// whose messages have to be matched with those of earlier ones.
    pub fn with_id_prefix(&mut self, time: Timestamp, prefix: &str) -> Result<Vec<Message>> {
        let from_prefix = self.day(day_start(time))?.messages.range(prefix.to_owned()..);
        Ok(from_prefix.take_while(|(id, _)| id.starts_with(prefix)).map(|(_, message)| message.clone()).collect())
    }

    /// Moves each message outside a thread to the time that `time_of` gives it, as when the time zone of its export
    /// was set wrong. A message may be asked about again after it has moved.
    pub fn retime(&mut self, run: &mut SyncRun, time_of: impl Fn(&Message) -> Timestamp) -> Result<()> {
        self.deliver(run)?;
        for key in state::keys(DAY_PREFIX) {
            let (channel, start) = (self.channel, Timestamp::from_millis(key[DAY_PREFIX.len()..].parse()?));
            let day = self.day(start)?;
            day.note_change(channel);
            let moved: Vec<(String, Message)> =
                day.messages.extract_if(.., |_, it| it.thread.is_none() && time_of(it) != it.time).collect();
            self.add(moved.into_iter().map(|(_, message)| Message { time: time_of(&message), ..message }))?;
            if self.is_full() {
                self.deliver(run)?;
            }
        }
        Ok(())
    }

    /// Whether it holds enough to be worth a [`deliver`](Self::deliver) and a checkpoint.
    pub fn is_full(&self) -> bool {
        self.held_messages >= BATCH_MESSAGES
    }

    /// Writes what was added to the state, delivers the documents that it changed, and frees the memory.
    pub fn deliver(&mut self, run: &mut SyncRun) -> Result<()> {
        for (start, day) in &mut self.days {
            let Some(mut outdated) = day.outdated.take() else { continue };
            state::set(&format!("{DAY_PREFIX}{}", start.millis()), &day.messages.values().collect::<Vec<_>>())?;
            let conversations = self.channel.documents(day.loose());
            outdated.retain(|id| conversations.iter().all(|conversation| conversation.id != *id));
            put_changed(run, conversations);
            run.delete(&outdated);
        }
        for (id, thread) in std::mem::take(&mut self.threads) {
            state::set(&format!("{THREAD_PREFIX}{id}"), &thread)?;
            self.deliver_thread(run, &id, &thread)?;
        }
        self.release();
        Ok(())
    }

    /// Delivers the rest. In a reconcile or a full sync that is the whole history, which gives old documents the
    /// channel's present name.
    pub fn finish(mut self, run: &mut SyncRun) -> Result<()> {
        self.deliver(run)?;
        if run.mode() == Mode::Incremental {
            return Ok(());
        }
        run.begin_listing(TimeRange::ALL);
        for key in state::keys(DAY_PREFIX) {
            put_changed(run, self.channel.documents(Day::load(&key)?.loose()));
        }
        for key in state::keys(THREAD_PREFIX) {
            let id = &key[THREAD_PREFIX.len()..];
            let document_id = self.channel.thread_document_id(id);
            if self.delivered.contains(&document_id) {
                run.keep([document_id]);
            } else {
                self.deliver_thread(run, id, &state::get(&key)?.unwrap_or_default())?;
            }
            if self.is_full() {
                self.release();
            }
        }
        run.end_listing();
        Ok(())
    }

    fn merge(&mut self, mut message: Message) -> Result<()> {
        // An export has only links to its files, which may hold a token.
        message.files.clear();
        let (channel, start) = (self.channel, day_start(message.time));
        let day = self.day(start)?;
        if let Some(known) = day.messages.get(&message.id) {
            let thread = known.thread.clone().or(message.thread.take());
            if known.edited > message.edited {
                message = known.clone();
            }
            message.thread = thread;
            if message == *known {
                return Ok(());
            }
        }
        day.note_change(channel);
        let thread = message.thread.clone();
        day.messages.insert(message.id.clone(), message);
        self.held_messages += 1;
        if let Some(thread) = thread {
            self.changed_thread(&thread)?.days.insert(start);
        }
        Ok(())
    }

    fn deliver_thread(&mut self, run: &mut SyncRun, id: &str, thread: &Thread) -> Result<()> {
        let mut messages = Vec::new();
        for start in &thread.days {
            let day = self.day(*start)?.messages.values();
            messages.extend(day.filter(|message| message.thread.as_deref() == Some(id)).cloned());
        }
        let document_id = self.channel.thread_document_id(id);
        match self.channel.thread(id, thread.subject.as_deref(), messages) {
            Some(draft) => put_changed(run, [draft.document]),
            None => run.delete(std::slice::from_ref(&document_id)),
        }
        self.delivered.insert(document_id);
        Ok(())
    }

    fn day(&mut self, start: Timestamp) -> Result<&mut Day> {
        Ok(match self.days.entry(start) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let day = Day::load(&format!("{DAY_PREFIX}{}", start.millis()))?;
                self.held_messages += day.messages.len();
                entry.insert(day)
            }
        })
    }

    fn changed_thread(&mut self, id: &str) -> Result<&mut Thread> {
        Ok(match self.threads.entry(id.to_owned()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(state::get(&format!("{THREAD_PREFIX}{id}"))?.unwrap_or_default()),
        })
    }

    fn release(&mut self) {
        self.days.clear();
        self.held_messages = 0;
    }
}

impl Day {
    fn load(key: &str) -> Result<Self> {
        let messages: Vec<Message> = state::get(key)?.unwrap_or_default();
        let messages = messages.into_iter().map(|message| (message.id.clone(), message)).collect();
        Ok(Self { messages, outdated: None })
    }

    fn note_change(&mut self, channel: &Channel) {
        if self.outdated.is_none() {
            self.outdated = Some(channel.documents(self.loose()).into_iter().map(|document| document.id).collect());
        }
    }

    fn loose(&self) -> impl Iterator<Item = Message> {
        self.messages.values().filter(|message| message.thread.is_none()).cloned()
    }
}
