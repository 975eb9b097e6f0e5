//! Messages as documents.

use std::collections::{BTreeMap, BTreeSet};

use autorag_sdk::{Document, Item, SyncRun, content_id};

use crate::{Channel, Draft, Message, conversation, message::put_in_order};

const TITLE_CHARACTERS: usize = 60;

impl Channel {
    /// The conversations and threads that `messages` make, which may come in any order and more than once.
    /// They must be all the messages of each day (see [`day_start`](crate::day_start)) and thread that they touch.
    ///
    /// A conversation's id is `<channel id>-<id of its first message>`. Each document has `name: text` paragraphs,
    /// authors, the first message's time as `created`, a version made from all of that, and the metadata `channelId`,
    /// `kind` (`conversation` or `thread`) and `messages` (how many).
    pub fn documents(&self, messages: impl IntoIterator<Item = Message>) -> Vec<Document> {
        self.drafts(messages).into_iter().map(|draft| draft.document).collect()
    }

    /// The [`documents`](Self::documents), each with the files of its messages.
    pub fn drafts(&self, messages: impl IntoIterator<Item = Message>) -> Vec<Draft> {
        let mut loose = Vec::new();
        let mut threads: BTreeMap<String, Vec<Message>> = BTreeMap::new();
        for message in messages {
            match &message.thread {
                Some(thread) => threads.entry(thread.clone()).or_default().push(message),
                None => loose.push(message),
            }
        }
        put_in_order(&mut loose);
        loose.retain(Message::has_text);
        let conversations = conversation::split(&loose).filter_map(|messages| {
            self.render(format!("{}-{}", self.id, messages.first()?.id), "conversation", None, messages)
        });
        conversations.chain(threads.into_iter().filter_map(|(id, messages)| self.thread(&id, None, messages))).collect()
    }

    /// A whole thread as one document, unless none of its messages has text. Without a `subject`, its opening words
    /// are its title. It is dated by its first message, even one without text.
    pub fn thread(&self, thread: &str, subject: Option<&str>, mut messages: Vec<Message>) -> Option<Draft> {
        put_in_order(&mut messages);
        self.render(self.thread_document_id(thread), "thread", subject, &messages)
    }

    /// The id of a thread's document, by which to [`keep`](SyncRun::keep) one that is not read again.
    pub fn thread_document_id(&self, thread: &str) -> String {
        format!("{}-thread-{thread}", self.id)
    }

    fn render(&self, id: String, kind: &str, subject: Option<&str>, messages: &[Message]) -> Option<Draft> {
        let first = messages.first()?;
        let shown: Vec<&Message> = messages.iter().filter(|message| message.has_text()).collect();
        let opening = &shown.first()?.text;
        let subject = subject.map_or_else(|| opening_words(opening), str::to_owned);
        let paragraphs: Vec<String> = shown.iter().map(|message| paragraph(message)).collect();
        let mut document = Document::new(id, format!("{}: {subject}", self.title), paragraphs.join("\n\n"))
            .placement(self.placement.clone())
            .created(first.time)
            .updated(shown.iter().map(|message| message.time.max(message.edited.unwrap_or(message.time))).max())
            .metadata("channelId", self.id.as_str())
            .metadata("kind", kind)
            .metadata("messages", shown.len());
        let mut seen = BTreeSet::from([""]);
        let authors = shown.iter().map(|message| message.author.as_str());
        document.authors = authors.filter(|author| seen.insert(author)).map(str::to_owned).collect();
        let document = (self.decorator)(document, first);
        let version = version(&document);
        let files = shown.iter().flat_map(|message| message.files.iter().cloned()).collect();
        Some(Draft { document: document.version(version), files })
    }
}

/// Marks the documents as present, and puts those that are new or differ from what is stored.
pub fn put_changed(run: &mut SyncRun, documents: impl IntoIterator<Item = Document>) {
    let documents: Vec<Document> = documents.into_iter().collect();
    let items: Vec<Item> = documents.iter().map(|document| Item::from((&document.id, &document.version))).collect();
    for (document, changed) in documents.into_iter().zip(run.changed(&items)) {
        if changed {
            run.put(document);
        }
    }
}

fn paragraph(message: &Message) -> String {
    match message.author.as_str() {
        "" => message.text.trim().to_owned(),
        author => format!("{author}: {}", message.text.trim()),
    }
}

/// Cuts between words where it can, since the title is searched and half a word is another word.
fn opening_words(text: &str) -> String {
    let line = text.trim().lines().next().unwrap_or_default().trim_end();
    let Some((limit, _)) = line.char_indices().nth(TITLE_CHARACTERS) else {
        return line.to_owned();
    };
    let head = &line[..limit];
    format!("{}…", head.rsplit_once(char::is_whitespace).map_or(head, |(words, _)| words.trim_end()))
}

fn version(document: &Document) -> String {
    let times = [document.created, document.updated].map(|time| time.unwrap_or_default().millis().to_string());
    let metadata: Vec<String> = document.metadata.iter().map(|(key, value)| format!("{key}={value}")).collect();
    let lists = [&document.authors, &document.keywords, &document.placement.labels, &metadata].into_iter().flatten();
    content_id([&document.title, &document.text].into_iter().chain(&document.url).chain(&times).chain(lists))
}
