//! The files that people attach. Their text belongs to the conversation or thread that carries them.

use std::collections::BTreeSet;

use autorag_sdk::{Blob, Document, Error, ErrorKind, Item, Result, SyncRun, TimeRange, content_id, report, state};
use serde::{Deserialize, Serialize};

use crate::{Ledger, Message, put_changed};

/// By document, the reason for each of its files that could not be downloaded.
const UNREAD_PREFIX: &str = "chat/unread-files/";

/// By document, the reason for each of its files that can never be indexed.
const IGNORED_PREFIX: &str = "chat/ignored-files/";

/// Ends the version of a document that lacks a file, so that it counts as changed when it is next read.
const LACKING: char = '!';

/// A document's files are in memory together.
const MAX_DOCUMENT_BYTES: usize = if cfg!(test) { 1 << 10 } else { 256 << 20 };

/// After this many failures in a row, the file server is assumed to be down for the rest of the sync.
const MAX_FAULTS: u32 = 3;

/// A file of a message.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct File {
    /// The same in every sync.
    pub id: String,
    /// Its name.
    pub name: String,
    /// Its type, or empty.
    pub media_type: String,
    /// Its length in bytes.
    pub size: Option<u64>,
    /// The download address. Its signature may change in every response, so it is not part of the version.
    pub url: String,
    /// Where to ask for a fresh `url`, on a service where they expire.
    pub source: Option<String>,
}

/// A document whose files are yet to be downloaded.
pub struct Draft {
    /// The document.
    pub document: Document,
    pub(crate) files: Vec<File>,
    /// A conversation's messages, which the ledger records when it is delivered.
    pub(crate) messages: Vec<Message>,
}

type Download<'a> = Box<dyn Fn(&File) -> Result<Vec<u8>> + 'a>;

/// Delivers one partition's drafts. Only a document that is new or changed has its files downloaded, and a file that
/// fails holds back no message. The manifest needs `extraction`, and hints for `too-many-files` and `file-gone`.
pub struct Delivery<'a> {
    /// What makes the drafts.
    pub ledger: Ledger,
    download: Option<Download<'a>>,
    faults_in_a_row: u32,
    outage: Option<Error>,
}

impl<'a> Delivery<'a> {
    /// Without `download`, files are left out.
    pub fn new(ledger: Ledger, download: Option<impl Fn(&File) -> Result<Vec<u8>> + 'a>) -> Self {
        Self { ledger, download: download.map(|download| Box::new(download) as _), faults_in_a_row: 0, outage: None }
    }

    /// Marks the documents as present, and puts those that are new or changed, with their files.
    pub fn put_changed(&mut self, run: &mut SyncRun, drafts: impl IntoIterator<Item = Draft>) -> Result<()> {
        let drafts: Vec<Draft> = drafts.into_iter().collect();
        drafts.iter().try_for_each(|draft| self.ledger.record(&draft.document.id, &draft.messages))?;
        if self.download.is_none() {
            put_changed(run, drafts.into_iter().map(|draft| draft.document));
            return Ok(());
        }
        let drafts: Vec<Draft> = drafts.into_iter().map(with_files_in_version).collect();
        let items: Vec<Item> = drafts.iter().map(|it| Item::from((&it.document.id, &it.document.version))).collect();
        for (draft, changed) in drafts.into_iter().zip(run.changed(&items)) {
            if changed {
                self.put(run, draft)?;
            } else {
                set_reasons(UNREAD_PREFIX, &draft.document.id, &[])?;
            }
        }
        Ok(())
    }

    /// Ends a sync, and counts the files that stored documents lack, whichever sync left them out.
    pub fn finish(&mut self, run: &mut SyncRun) -> Result<()> {
        let keys = [UNREAD_PREFIX, IGNORED_PREFIX].map(state::keys);
        if self.download.is_some() && keys.iter().any(|keys| !keys.is_empty()) {
            let stored: BTreeSet<String> = run.stored(TimeRange::ALL).into_iter().map(|item| item.id).collect();
            count_reasons(UNREAD_PREFIX, &stored, report::part_unread)?;
            count_reasons(IGNORED_PREFIX, &stored, report::part_ignored)?;
        }
        self.ledger.finish(run)
    }

    fn put(&mut self, run: &mut SyncRun, Draft { mut document, files, .. }: Draft) -> Result<()> {
        let (mut failures, mut ignored, mut bytes) = (Vec::new(), Vec::new(), 0);
        for file in &files {
            if bytes >= MAX_DOCUMENT_BYTES {
                ignored.push("too-many-files".to_owned());
                continue;
            }
            match Blob::fetch(&file.name, &file.media_type, file.size, || self.fetch(file)) {
                Ok(blob) => {
                    bytes += blob.bytes.len();
                    document.attachments.push(blob);
                }
                Err(error) => {
                    report::log(format_args!("{}: {}: {error}", document.id, file.name));
                    if error.kind == ErrorKind::NotFound {
                        ignored.push("file-gone".to_owned());
                    } else {
                        failures.push(error.reason.unwrap_or_else(|| "unreadable".to_owned()));
                    }
                }
            }
        }
        if (!failures.is_empty() || !ignored.is_empty()) && is_stored(run, &document) {
            // A full sync requests unchanged documents too. Do not replace a complete one with one that lacks a file.
            failures.iter().for_each(|reason| report::part_unread(reason, 1));
            return Ok(());
        }
        set_reasons(UNREAD_PREFIX, &document.id, &failures)?;
        set_reasons(IGNORED_PREFIX, &document.id, &ignored)?;
        if !failures.is_empty() {
            document.version.push(LACKING);
        }
        run.put(document);
        Ok(())
    }

    fn fetch(&mut self, file: &File) -> Result<Vec<u8>> {
        if let Some(outage) = &self.outage {
            return Err(outage.clone());
        }
        let outcome = self.download.as_ref().map_or(Ok(Vec::new()), |download| download(file));
        let fault = outcome.as_ref().err().filter(|error| error.stops_the_sync());
        self.faults_in_a_row = if fault.is_some() { self.faults_in_a_row + 1 } else { 0 };
        self.outage = fault.filter(|_| self.faults_in_a_row >= MAX_FAULTS).cloned();
        outcome
    }
}

impl File {
    /// Changes when it is replaced or, as a snippet can be, edited.
    pub fn version(&self) -> String {
        format!("{} {:?}", self.id, self.size)
    }
}

fn with_files_in_version(mut draft: Draft) -> Draft {
    if !draft.files.is_empty() {
        draft.document.version += &content_id(draft.files.iter().map(File::version));
    }
    draft
}

fn set_reasons(prefix: &str, document: &str, reasons: &[String]) -> Result<()> {
    let key = format!("{prefix}{document}");
    if !reasons.is_empty() {
        state::set(&key, &reasons)?;
    } else if state::get::<Vec<String>>(&key)?.is_some() {
        state::remove(&key);
    }
    Ok(())
}

fn count_reasons(prefix: &str, stored: &BTreeSet<String>, count: fn(&str, u64)) -> Result<()> {
    for key in state::keys(prefix) {
        if stored.contains(&key[prefix.len()..]) {
            state::get::<Vec<String>>(&key)?.iter().flatten().for_each(|reason| count(reason, 1));
        } else {
            state::remove(&key);
        }
    }
    Ok(())
}

fn is_stored(run: &mut SyncRun, document: &Document) -> bool {
    let range = document.created.map_or(TimeRange::ALL, |time| TimeRange::between(time, crate::day_end(time)));
    run.stored(range).contains(&Item::from((&document.id, &document.version)))
}
