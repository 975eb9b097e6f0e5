//! Everything that any export has ever said of a channel.

use std::collections::{BTreeMap, BTreeSet, btree_map::Entry};

use autorag_sdk::{Mode, Result, SyncRun, Timestamp, retention, state};

use crate::{Channel, Content, Ledger, Message, Source, day_end, day_start, ledger::Threaded, put_changed};

/// The files that the channel's messages have come from.
const ORIGINS_KEY: &str = "chat/origins";

/// How many messages are held in memory before they are delivered.
const BATCH_MESSAGES: usize = if cfg!(test) { 50 } else { 20_000 };

/// Whether every stored message of a partition came from these files, so that it could be rebuilt from them. It can be
/// called while planning, with the names given to [`ExportHistory::note_origin`].
pub fn exports_hold_all_of(partition: &str, files: impl IntoIterator<Item = String>) -> Result<bool> {
    let origins: Option<BTreeSet<String>> = state::of(partition, ORIGINS_KEY)?;
    let files: BTreeSet<String> = files.into_iter().collect();
    Ok(origins.is_some_and(|origins| origins.is_subset(&files)) && Source::Export.is_only_source_of(partition)?)
}

/// Merges a channel's exports by message id.
///
/// Each document's messages are kept as its [`Content`], because the export that held them may be gone when a later one
/// adds to their thread or conversation. So only files that changed need to be read, and nothing is ever lost:
///
/// | A message is | It |
/// |---|---|
/// | missing from a later export | stays |
/// | in several exports | has the text with the latest `edited`, and of equals the one added last |
/// | in a thread in any export | is in that thread |
/// | added without text and with a later `edited` | is deleted |
/// | in a purged document | stays out |
///
/// ```no_run
/// # use autorag_chat::{Channel, ExportHistory, Message};
/// # use autorag_sdk::{Result, SyncRun};
/// # fn sync(run: &mut SyncRun, channel: Channel, changed_files: Vec<(String, Vec<Message>)>) -> Result<()> {
/// let mut history = ExportHistory::open(run, channel)?;
/// for (version, messages) in changed_files {
///     history.note_origin(version);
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
/// Keep listing the partition of a channel that no export has any more, and call [`finish`](Self::finish) for it too.
pub struct ExportHistory {
    ledger: Ledger,
    days: BTreeMap<Timestamp, Day>,
    threads: BTreeMap<String, Thread>,
    new_origins: BTreeSet<String>,
    /// What is up to date since this sync began.
    delivered_days: BTreeSet<Timestamp>,
    delivered_threads: BTreeSet<String>,
    /// How many messages have been loaded or merged since the last delivery, and the most in one day and thread.
    handled: usize,
    largest_day: usize,
    largest_thread: usize,
}

#[derive(Default)]
struct Day {
    /// The messages outside threads, by id.
    loose: BTreeMap<String, Message>,
    threaded: Threaded,
    is_changed: bool,
}

#[derive(Default)]
struct Thread {
    subject: Option<String>,
    named_at: Option<Timestamp>,
    messages: BTreeMap<String, Message>,
    is_changed: bool,
}

impl ExportHistory {
    /// The history of the partition that is being synced. See [`Ledger::open`] for the cursor.
    pub fn open(run: &mut SyncRun, channel: Channel) -> Result<Self> {
        Ok(Self {
            ledger: Ledger::open(run, channel, Source::Export)?,
            days: BTreeMap::new(),
            threads: BTreeMap::new(),
            new_origins: BTreeSet::new(),
            delivered_days: BTreeSet::new(),
            delivered_threads: BTreeSet::new(),
            handled: 0,
            largest_day: 0,
            largest_thread: 0,
        })
    }

    /// Notes a file, by a hash of its version, before its messages are added.
    pub fn note_origin(&mut self, file: String) {
        self.new_origins.insert(file);
    }

    /// Merges messages in, in any order.
    pub fn add(&mut self, messages: impl IntoIterator<Item = Message>) -> Result<()> {
        messages.into_iter().try_for_each(|message| self.merge(message))
    }

    /// Adds a message to a channel without threads. If it is already stored with a time up to a day away, as happens
    /// when an export has no time zone, the stored one moves to this message's time.
    pub fn add_or_move(&mut self, message: Message) -> Result<()> {
        let start = day_start(message.time);
        for other in [day_start(Timestamp::from_millis(start.millis() - 1)), day_end(start)] {
            if self.ledger.is_sealed(&message.id, other)? {
                return Ok(());
            }
            let day = self.day(other)?;
            if let Some(known) = day.loose.remove(&message.id) {
                day.is_changed = true;
                self.merge(Message { time: message.time, ..known })?;
            }
        }
        self.merge(message)
    }

    /// Puts the message that was sent at `time` into the thread of the same id, whichever export holds it. Call it for
    /// a reply: its root may be known only from an export that was made before it had replies.
    pub fn join_thread(&mut self, root: &str, time: Timestamp) -> Result<()> {
        let loose = self.day(day_start(time))?.loose.get(root).cloned();
        if self.thread(root)?.messages.contains_key(root) {
            return Ok(());
        }
        self.merge(loose.unwrap_or_else(|| Message::new(root, time, "", "")).in_thread(root))
    }

    /// Gives a thread the subject that it had at some time, in place of its opening words. The latest counts.
    pub fn name_thread(&mut self, thread: &str, subject: &str, time: Option<Timestamp>) -> Result<()> {
        let thread = self.thread(thread)?;
        if time >= thread.named_at {
            thread.subject = Some(subject.to_owned());
            thread.named_at = time;
            thread.is_changed = true;
        }
        Ok(())
    }

    /// The messages outside threads, of the day of `time`, whose ids start with `prefix`. It serves exports that have no
    /// ids, whose messages have to be matched with those of earlier ones.
    pub fn with_id_prefix(&mut self, time: Timestamp, prefix: &str) -> Result<Vec<Message>> {
        let from_prefix = self.day(day_start(time))?.loose.range(prefix.to_owned()..);
        Ok(from_prefix.take_while(|(id, _)| id.starts_with(prefix)).map(|(_, message)| message.clone()).collect())
    }

    /// Whether the id of a purged message of the day of `time` starts with `prefix`.
    pub fn has_purged(&mut self, time: Timestamp, prefix: &str) -> Result<bool> {
        let mut from_prefix = self.ledger.day(day_start(time))?.sealed_messages.range(prefix.to_owned()..);
        Ok(from_prefix.next().is_some_and(|id| id.starts_with(prefix)))
    }

    /// Moves each message of a channel without threads to the time that `time_of` gives its id and time, as when the
    /// time zone of its export was set wrong. A message may be asked about again after it has moved.
    pub fn retime(&mut self, run: &mut SyncRun, time_of: impl Fn(&str, Timestamp) -> Timestamp) -> Result<()> {
        for start in Ledger::saved_days()? {
            let day = self.day(start)?;
            day.is_changed = true;
            let moved: Vec<_> = day.loose.extract_if(.., |id, it| time_of(id, it.time) != it.time).collect();
            self.add(moved.into_iter().map(|(id, it)| Message { time: time_of(&id, it.time), ..it }))?;
            for (document, stubs) in self.ledger.day(start)?.take_sealed() {
                for (id, time) in stubs {
                    let time = time_of(&id, time);
                    self.ledger.seal(&document, (id, time))?;
                }
            }
            // A conversation keeps its id when it moves to the next day, so both days are delivered together.
            self.deliver(run)?;
        }
        Ok(())
    }

    /// Whether it holds enough to be worth a [`deliver`](Self::deliver) and a checkpoint.
    pub fn is_full(&self) -> bool {
        // A huge day or thread is loaded again after each delivery, so the batches grow with it.
        let reloaded = self.largest_day + self.largest_thread;
        self.handled - reloaded >= BATCH_MESSAGES.max(reloaded)
    }

    /// Saves what was added, delivers the documents that it changed, and frees the memory.
    pub fn deliver(&mut self, run: &mut SyncRun) -> Result<()> {
        let (mut outdated, mut drafts) = (BTreeSet::new(), Vec::new());
        for (start, day) in std::mem::take(&mut self.days).into_iter().filter(|(_, day)| day.is_changed) {
            let (conversations, _) = self.ledger.open_documents(start)?;
            let recorded = self.ledger.day(start)?;
            recorded.blanks = day.loose.values().filter(|message| !message.has_text()).cloned().collect();
            conversations.iter().for_each(|id| drop(recorded.documents.remove(id)));
            recorded.is_unsaved = true;
            outdated.extend(conversations);
            let roots = day.threaded.into_iter().filter(|(id, (thread, _))| id == thread);
            let roots = roots.map(|(id, (thread, time))| Message::new(id, time, "", "").in_thread(thread));
            drafts.extend(self.ledger.conversations(run, day.loose.into_values().chain(roots).collect())?);
            self.delivered_days.insert(start);
        }
        let mut documents = Vec::new();
        for draft in drafts {
            let id = &draft.document.id;
            outdated.remove(id);
            self.ledger.record(id, &draft.messages)?;
            Content::of(draft.messages).save(id)?;
            documents.push(draft.document);
        }
        put_changed(run, documents);
        outdated.iter().for_each(|id| retention::remove_content(id));
        run.delete(&Vec::from_iter(outdated));

        for (id, thread) in std::mem::take(&mut self.threads).into_iter().filter(|(_, thread)| thread.is_changed) {
            self.deliver_thread(run, &id, thread)?;
            self.delivered_threads.insert(id);
        }
        if !self.new_origins.is_empty() {
            let mut origins: BTreeSet<String> = state::get(ORIGINS_KEY)?.unwrap_or_default();
            origins.append(&mut self.new_origins);
            state::set(ORIGINS_KEY, &origins)?;
        }
        self.handled = 0;
        self.largest_day = 0;
        self.largest_thread = 0;
        self.ledger.save()
    }

    /// Delivers the rest. In a reconcile or a full sync that is the whole history, which gives old documents the
    /// channel's present name.
    pub fn finish(mut self, run: &mut SyncRun) -> Result<()> {
        self.deliver(run)?;
        if run.mode() != Mode::Incremental {
            for start in Ledger::saved_days()? {
                if !self.delivered_days.contains(&start) {
                    self.day(start)?.is_changed = true;
                    self.deliver(run)?;
                }
            }
            for id in Ledger::saved_threads() {
                if !self.delivered_threads.contains(&id) {
                    self.thread(&id)?.is_changed = true;
                }
                if self.is_full() {
                    self.deliver(run)?;
                }
            }
            self.deliver(run)?;
        }
        self.ledger.finish(run)
    }

    fn merge(&mut self, mut message: Message) -> Result<()> {
        self.handled += 1;
        // An export has only links to its files, which may hold a token.
        message.files.clear();
        if self.ledger.is_sealed(&message.id, message.time)? {
            // A thread's first message still gives the date of the document that holds later replies.
            if message.thread.as_ref() != Some(&message.id) {
                return Ok(());
            }
            message.blank();
        } else if !message.has_text() {
            message.blank();
        }
        let (id, start) = (message.id.clone(), day_start(message.time));
        let day = self.day(start)?;
        let known_thread = day.threaded.get(&id).map(|(thread, _)| thread.clone());
        let known = match &known_thread {
            Some(thread) => self.thread(thread)?.messages.get(&id),
            None => day.loose.get(&id),
        };
        let thread = known_thread.or(message.thread.take());
        if let Some(newer) = known.filter(|known| known.edited > message.edited) {
            message = newer.clone();
        }
        message.thread.clone_from(&thread);
        if known == Some(&message) {
            return Ok(());
        }
        let day = self.day(start)?;
        let Some(thread) = thread else {
            day.loose.insert(id, message);
            day.is_changed = true;
            return Ok(());
        };
        day.is_changed |= day.loose.remove(&id).is_some() || id == thread;
        day.threaded.insert(id.clone(), (thread.clone(), message.time));
        let thread = self.thread(&thread)?;
        thread.messages.insert(id, message);
        thread.is_changed = true;
        Ok(())
    }

    fn deliver_thread(&mut self, run: &mut SyncRun, id: &str, thread: Thread) -> Result<()> {
        let subject = thread.subject.filter(|_| !self.ledger.is_thread_purged(id));
        let mut messages: Vec<Message> = thread.messages.into_values().collect();
        let document_id = self.ledger.thread_document_id(id);
        match self.ledger.thread(run, id, subject.as_deref(), &mut messages)? {
            Some(draft) => put_changed(run, [draft.document]),
            None => run.delete(std::slice::from_ref(&document_id)),
        }
        Content { messages, subject, named_at: thread.named_at }.save(&document_id)
    }

    fn day(&mut self, start: Timestamp) -> Result<&mut Day> {
        let slot = match self.days.entry(start) {
            Entry::Occupied(loaded) => return Ok(loaded.into_mut()),
            Entry::Vacant(slot) => slot,
        };
        let (conversations, threaded) = self.ledger.open_documents(start)?;
        let mut day = Day { threaded, ..Day::default() };
        day.loose.extend(by_id(self.ledger.day(start)?.blanks.clone()));
        for document in conversations {
            day.loose.extend(by_id(Content::load(&document)?.unwrap_or_default().messages));
        }
        let size = day.loose.len() + day.threaded.len();
        self.handled += size;
        self.largest_day = self.largest_day.max(size);
        Ok(slot.insert(day))
    }

    fn thread(&mut self, id: &str) -> Result<&mut Thread> {
        let slot = match self.threads.entry(id.to_owned()) {
            Entry::Occupied(loaded) => return Ok(loaded.into_mut()),
            Entry::Vacant(slot) => slot,
        };
        let mut thread = Thread::default();
        for document in self.ledger.thread_document_ids(id)?.iter().rev() {
            if let Some(content) = Content::load(document)? {
                thread.subject = content.subject;
                thread.named_at = content.named_at;
                thread.messages.extend(by_id(content.messages));
            }
        }
        self.handled += thread.messages.len();
        self.largest_thread = self.largest_thread.max(thread.messages.len());
        Ok(slot.insert(thread))
    }
}

fn by_id(messages: Vec<Message>) -> impl Iterator<Item = (String, Message)> {
    messages.into_iter().map(|message| (message.id.clone(), message))
}
