//! Which messages each document of a channel has, by id and time and never by their words.
//!
//! A document's id comes from its first message, so the same messages can make a document under another id. The ledger
//! keeps those of a **sealed** document out of every other. A document is sealed if it has been purged, or if it is
//! *foreign*: it came from exports and the config now names the API, or the other way round. A foreign document stays
//! as it is, since the present source may lack some of it.

mod adoption;

use std::collections::{BTreeMap, BTreeSet, btree_map::Entry};

use autorag_sdk::{Result, SyncRun, TimeRange, Timestamp, retention, state};
use serde::{Deserialize, Serialize};

use crate::message::Stub;
use crate::{Channel, Draft, Message, day_start, message::put_in_order};

const SUMMARY_KEY: &str = "chat/summary";
const DAY_PREFIX: &str = "chat/ids/";
/// By thread, how many document ids it has used.
const THREAD_PREFIX: &str = "chat/threads/";

/// How many days stay in memory after they are saved.
const CACHED_DAYS: usize = 64;

/// Where a channel's messages are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// The service itself.
    Api,
    /// Files that it or another program wrote.
    Export,
}

impl Source {
    /// Whether every document of a partition came from this source. It can be called while planning.
    pub fn is_only_source_of(self, partition: &str) -> Result<bool> {
        let summary: Option<Summary> = state::of(partition, SUMMARY_KEY)?;
        Ok(summary.is_some_and(|summary| summary.source == self && summary.foreign.is_empty()))
    }
}

/// By message id, its thread and its time.
pub(crate) type Threaded = BTreeMap<String, (String, Timestamp)>;

/// Builds a channel's documents, skipping the messages that belong to a sealed document.
pub struct Ledger {
    channel: Channel,
    summary: Summary,
    has_new_summary: bool,
    days: BTreeMap<Timestamp, Day>,
    /// The ids of the stored documents, once an adoption has needed them.
    stored: Option<BTreeSet<String>>,
}

#[derive(Serialize, Deserialize)]
struct Summary {
    source: Source,
    #[serde(default)]
    foreign: BTreeSet<String>,
    /// The purged documents seen so far. Every receipt counts them.
    #[serde(default)]
    purged: BTreeSet<String>,
    /// The conversations that [adopt](adoption) messages until this sync ends, by their last time, with their lengths.
    #[serde(default)]
    adopting_conversations: BTreeMap<Timestamp, (String, usize)>,
    /// The threads whose sealed document had no record, and takes all their messages until then.
    #[serde(default)]
    adopting_threads: BTreeSet<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Day {
    /// The messages of this day in each document.
    pub documents: BTreeMap<String, Vec<Stub>>,
    /// Messages outside threads that have no text, by which an export remembers a deletion.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blanks: Vec<Message>,
    #[serde(skip)]
    sealed_documents: BTreeSet<String>,
    #[serde(skip)]
    pub sealed_messages: BTreeSet<String>,
    #[serde(skip)]
    pub is_unsaved: bool,
}

impl Ledger {
    /// The ledger of the partition that is being synced. A change of source is saved at once, with the cursor `null`.
    pub fn open(run: &mut SyncRun, channel: Channel, source: Source) -> Result<Self> {
        let saved: Option<Summary> = state::get(SUMMARY_KEY)?;
        let has_new_summary = saved.is_none();
        let mut summary = saved.unwrap_or_else(|| Summary::new(source));
        if summary.source != source {
            summary.source = source;
            summary.foreign = &stored_ids(run) - &summary.foreign;
            state::set(SUMMARY_KEY, &summary)?;
            run.checkpoint(&())?;
        }
        Ok(Self { channel, summary, has_new_summary, days: BTreeMap::new(), stored: None })
    }

    /// The conversations that whole days of messages make. Give the first message of each thread too, in its thread:
    /// it may have been in a conversation before it had replies.
    pub fn conversations(&mut self, run: &mut SyncRun, mut messages: Vec<Message>) -> Result<Vec<Draft>> {
        put_in_order(&mut messages);
        self.adopt_into_conversations(run, &messages)?;
        messages.retain(|message| message.thread.is_none());
        self.blank_sealed(&mut messages)?;
        Ok(self.channel.conversations(messages))
    }

    /// A whole thread as one document, unless no message has text. Sealed ones are left blank, in `messages` too.
    pub fn thread(
        &mut self,
        run: &mut SyncRun,
        thread: &str,
        subject: Option<&str>,
        messages: &mut Vec<Message>,
    ) -> Result<Option<Draft>> {
        put_in_order(messages);
        let key = format!("{THREAD_PREFIX}{thread}");
        let used: usize = state::get(&key)?.unwrap_or_default();
        let number = self.first_open_number(thread);
        if number > 0 && (used == 0 || self.summary.adopting_threads.contains(thread)) {
            self.has_new_summary |= self.summary.adopting_threads.insert(thread.to_owned());
            let id = self.channel.thread_document_id(thread, 0);
            messages.iter().try_for_each(|message| self.seal(&id, message.stub()))?;
        }
        self.blank_sealed(messages)?;
        if number >= used {
            state::set(&key, &(number + 1))?;
        }
        // After `purge --readmit`, the first document takes back the replies that later ones held.
        let later = self.thread_document_ids(thread)?.split_off(1);
        if !later.is_empty() {
            later.iter().for_each(|id| retention::remove_content(id));
            run.delete(&later);
        }
        let id = self.channel.thread_document_id(thread, number);
        self.record(&id, messages)?;
        Ok(self.channel.thread(id, subject.filter(|_| !self.is_thread_purged(thread)), messages))
    }

    /// The id of the document that takes a thread's new replies.
    pub fn thread_document_id(&self, thread: &str) -> String {
        self.channel.thread_document_id(thread, self.first_open_number(thread))
    }

    /// The channel.
    pub fn channel(&self) -> &Channel {
        &self.channel
    }

    /// Whether a sealed document has this message.
    pub fn is_sealed(&mut self, id: &str, time: Timestamp) -> Result<bool> {
        Ok(self.day(day_start(time))?.sealed_messages.contains(id))
    }

    /// Marks the foreign documents in a time range as present, so that the open listing does not delete them.
    pub fn keep_foreign(&self, run: &mut SyncRun, range: TimeRange) {
        if !self.summary.foreign.is_empty() {
            let stored = run.stored(range).into_iter().map(|item| item.id);
            run.keep(stored.filter(|id| self.is_foreign(id)));
        }
    }

    /// Whether a stored document came from the other source.
    pub fn is_foreign(&self, document: &str) -> bool {
        self.summary.foreign.contains(document)
    }

    /// Writes what has changed to the state. Call it before each checkpoint.
    pub fn save(&mut self) -> Result<()> {
        for (start, day) in &mut self.days {
            if std::mem::take(&mut day.is_unsaved) {
                state::set(&format!("{DAY_PREFIX}{}", start.millis()), day)?;
            }
        }
        if self.days.len() > CACHED_DAYS {
            self.days.clear();
        }
        if std::mem::take(&mut self.has_new_summary) {
            state::set(SUMMARY_KEY, &self.summary)?;
        }
        Ok(())
    }

    /// Ends a sync that has read all it set out to.
    pub(crate) fn finish(&mut self, run: &mut SyncRun) -> Result<()> {
        let Summary { purged, adopting_conversations, adopting_threads, .. } = &mut self.summary;
        self.has_new_summary |= !adopting_conversations.is_empty() || !adopting_threads.is_empty();
        adopting_conversations.clear();
        adopting_threads.clear();
        if !purged.is_empty() {
            // The host counts the purged documents that it is told of.
            run.keep(purged.iter());
        }
        self.save()
    }

    /// Notes which messages a document has now.
    pub(crate) fn record(&mut self, document: &str, messages: &[Message]) -> Result<()> {
        for messages in messages.chunk_by(|left, right| day_start(left.time) == day_start(right.time)) {
            let stubs: Vec<Stub> = messages.iter().map(Message::stub).collect();
            let day = self.day(day_start(messages[0].time))?;
            if day.documents.get(document) != Some(&stubs) {
                day.documents.insert(document.to_owned(), stubs);
                day.is_unsaved = true;
            }
        }
        Ok(())
    }

    /// Adds a message to a sealed document.
    pub(crate) fn seal(&mut self, document: &str, (id, time): Stub) -> Result<()> {
        if !self.is_foreign(document) {
            self.has_new_summary |= self.summary.purged.insert(document.to_owned());
        }
        let day = self.day(day_start(time))?;
        day.sealed_documents.insert(document.to_owned());
        if day.sealed_messages.insert(id.clone()) {
            day.documents.entry(document.to_owned()).or_default().push((id, time));
            day.is_unsaved = true;
        }
        Ok(())
    }

    pub(crate) fn day(&mut self, start: Timestamp) -> Result<&mut Day> {
        let slot = match self.days.entry(start) {
            Entry::Occupied(loaded) => return Ok(loaded.into_mut()),
            Entry::Vacant(slot) => slot,
        };
        let mut day: Day = state::get(&format!("{DAY_PREFIX}{}", start.millis()))?.unwrap_or_default();
        let ids: Vec<String> = day.documents.keys().cloned().collect();
        for ((id, stubs), is_purged) in day.documents.iter().zip(retention::purged(&ids)) {
            if is_purged {
                self.has_new_summary |= self.summary.purged.insert(id.clone());
            }
            if is_purged || self.summary.foreign.contains(id) {
                day.sealed_documents.insert(id.clone());
                day.sealed_messages.extend(stubs.iter().map(|(id, _)| id.clone()));
            }
        }
        Ok(slot.insert(day))
    }

    /// The conversations of a day that are not sealed, and its messages in such threads.
    pub(crate) fn open_documents(&mut self, start: Timestamp) -> Result<(Vec<String>, Threaded)> {
        self.day(start)?;
        let day = &self.days[&start];
        let (mut conversations, mut threaded) = (Vec::new(), Threaded::new());
        for (document, stubs) in day.documents.iter().filter(|(id, _)| !day.sealed_documents.contains(*id)) {
            match self.channel.thread_of(document) {
                Some(thread) => threaded.extend(stubs.iter().map(|(id, time)| (id.clone(), (thread.into(), *time)))),
                None => conversations.push(document.clone()),
            }
        }
        Ok((conversations, threaded))
    }

    /// The start of each day that has been saved.
    pub(crate) fn saved_days() -> Result<Vec<Timestamp>> {
        state::keys(DAY_PREFIX).iter().map(|key| Ok(Timestamp::from_millis(key[DAY_PREFIX.len()..].parse()?))).collect()
    }

    pub(crate) fn saved_threads() -> Vec<String> {
        state::keys(THREAD_PREFIX).iter().map(|key| key[THREAD_PREFIX.len()..].to_owned()).collect()
    }

    /// The ids of a thread's documents that are not sealed, in order. There is at least one.
    pub(crate) fn thread_document_ids(&self, thread: &str) -> Result<Vec<String>> {
        let used: usize = state::get(&format!("{THREAD_PREFIX}{thread}"))?.unwrap_or_default();
        let first = self.first_open_number(thread);
        let ids = (first..used.max(first + 1)).map(|number| self.channel.thread_document_id(thread, number));
        Ok(ids.filter(|id| !self.is_sealed_document(id)).collect())
    }

    /// Whether the thread's subject went with a purge.
    pub(crate) fn is_thread_purged(&self, thread: &str) -> bool {
        let sealed = (0..self.first_open_number(thread)).map(|number| self.channel.thread_document_id(thread, number));
        retention::purged(&sealed.collect::<Vec<_>>()).contains(&true)
    }

    fn first_open_number(&self, thread: &str) -> usize {
        (0..).take_while(|number| self.is_sealed_document(&self.channel.thread_document_id(thread, *number))).count()
    }

    fn is_sealed_document(&self, id: &String) -> bool {
        self.is_foreign(id) || retention::purged(std::slice::from_ref(id)) == [true]
    }

    fn blank_sealed(&mut self, messages: &mut [Message]) -> Result<()> {
        for message in messages {
            if self.is_sealed(&message.id, message.time)? {
                message.blank();
            }
        }
        Ok(())
    }
}

impl Day {
    /// Takes the sealed documents out.
    pub fn take_sealed(&mut self) -> Vec<(String, Vec<Stub>)> {
        let sealed = std::mem::take(&mut self.sealed_documents);
        self.sealed_messages.clear();
        self.is_unsaved = true;
        self.documents.extract_if(.., |id, _| sealed.contains(id)).collect()
    }
}

impl Summary {
    fn new(source: Source) -> Self {
        Self {
            source,
            foreign: BTreeSet::new(),
            purged: BTreeSet::new(),
            adopting_conversations: BTreeMap::new(),
            adopting_threads: BTreeSet::new(),
        }
    }
}

fn stored_ids(run: &mut SyncRun) -> BTreeSet<String> {
    run.stored(TimeRange::ALL).into_iter().map(|item| item.id).collect()
}
