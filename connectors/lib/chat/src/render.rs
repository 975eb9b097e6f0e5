//! Messages as documents.

use std::collections::BTreeSet;

use autorag_sdk::{Document, Item, SyncRun, content_id};

use crate::{Channel, Draft, Message, conversation};

const TITLE_CHARACTERS: usize = 60;

impl Channel {
    /// The conversations that `messages` make. They are in order, and are all of their days' messages outside threads.
    ///
    /// Each document has `name: text` paragraphs, authors, the first message's time as `created`, a version made from
    /// all of that, and the metadata `channelId`, `kind` (`conversation` or `thread`) and `messages` (how many).
    pub(crate) fn conversations(&self, mut messages: Vec<Message>) -> Vec<Draft> {
        messages.retain(Message::has_text);
        let render = |messages: &[Message]| {
            let draft = self.render(self.conversation_id(&messages.first()?.id), "conversation", None, messages)?;
            Some(Draft { messages: messages.to_vec(), ..draft })
        };
        conversation::split(&messages).filter_map(render).collect()
    }

    /// A thread's messages, which are in order, as one document, unless none has text. Without a `subject`, its opening
    /// words are its title. It is dated by its first message, even one without text.
    pub(crate) fn thread(&self, id: String, subject: Option<&str>, messages: &[Message]) -> Option<Draft> {
        self.render(id, "thread", subject, messages)
    }

    /// The id of the conversation that starts with a message.
    pub(crate) fn conversation_id(&self, message: &str) -> String {
        format!("{}-{message}", self.id)
    }

    /// The id of a thread's first document, or of the one for the replies that came after `number` were sealed.
    pub(crate) fn thread_document_id(&self, thread: &str, number: usize) -> String {
        match number {
            0 => format!("{}-thread-{thread}", self.id),
            _ => format!("{}-thread-{thread}+{number}", self.id),
        }
    }

    /// The thread that a document's id names, unless it is a conversation's.
    pub fn thread_of<'a>(&self, document: &'a str) -> Option<&'a str> {
        document.strip_prefix(&self.id)?.strip_prefix("-thread-")?.split('+').next()
    }

    fn render(&self, id: String, kind: &str, subject: Option<&str>, messages: &[Message]) -> Option<Draft> {
        let first = messages.first()?;
        let shown: Vec<&Message> = messages.iter().filter(|message| message.has_text()).collect();
        let opening = &shown.first()?.text;
        let subject = subject.map_or_else(|| opening_words(opening), str::to_owned);
        let paragraphs: Vec<String> = shown.iter().map(|message| paragraph(message)).collect();
        let thread = self.thread_of(&id).map_or_else(|| id.clone(), |thread| self.thread_document_id(thread, 0));
        let mut document = Document::new(id, format!("{}: {subject}", self.title), paragraphs.join("\n\n"))
            .thread(thread)
            .timeline(&self.id)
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
        Some(Draft { document: document.version(version), files, messages: Vec::new() })
    }
}

/// Marks the documents as present, and puts those that are new or differ from what is stored.
pub(crate) fn put_changed(run: &mut SyncRun, documents: impl IntoIterator<Item = Document>) {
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
