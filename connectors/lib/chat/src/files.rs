//! The files that people attach. Their text belongs to the conversation or thread that carries them.

use autorag_sdk::{Blob, Document, Error, Item, Result, SyncRun, TimeRange, content_id, report, state};
use serde::{Deserialize, Serialize};

use crate::put_changed;

/// By document, the reason for each of its files that could not be downloaded.
const UNREAD_PREFIX: &str = "chat/unread-files/";

/// Ends the version of a document that lacks a file, so that it counts as changed when it is next read.
const LACKING: char = '!';

/// A document's files are in memory together.
const MAX_DOCUMENT_BYTES: usize = if cfg!(test) { 1 << 10 } else { 256 << 20 };

/// After so many faults in a row the files' server is down, and this sync asks it no more.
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
    /// Where it is. That may be signed anew in every answer, so it is no part of a version.
    pub url: String,
    /// Where to ask for a fresh `url`, on a service where they expire.
    pub source: Option<String>,
}

/// A document whose files are yet to be downloaded.
pub struct Draft {
    /// The document.
    pub document: Document,
    pub(crate) files: Vec<File>,
}

type Download<'a> = Box<dyn Fn(&File) -> Result<Vec<u8>> + 'a>;

/// Delivers one partition's drafts. Only a document that is new or changed has its files downloaded, and a file that
/// fails holds back no message. The manifest needs `extraction`, and a hint for `too-many-files`.
pub struct Delivery<'a> {
    download: Option<Download<'a>>,
    faults_in_a_row: u32,
    outage: Option<Error>,
}

impl<'a> Delivery<'a> {
    /// Without `download`, files are left out.
    pub fn new(download: Option<impl Fn(&File) -> Result<Vec<u8>> + 'a>) -> Self {
        Self { download: download.map(|download| Box::new(download) as _), faults_in_a_row: 0, outage: None }
    }

    /// Like [`put_changed`], with the files.
    pub fn put_changed(&mut self, run: &mut SyncRun, drafts: impl IntoIterator<Item = Draft>) -> Result<()> {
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
                forget_failures(&draft.document.id)?;
            }
        }
        Ok(())
    }

    /// Counts the files that stored documents lack, whichever sync failed to get them. Call it last.
    pub fn report(&self, run: &mut SyncRun) -> Result<()> {
        let keys = if self.download.is_some() { state::keys(UNREAD_PREFIX) } else { Vec::new() };
        let mut stored = if keys.is_empty() { Vec::new() } else { run.stored(TimeRange::ALL) };
        stored.sort_unstable_by(|left, right| left.id.cmp(&right.id));
        for key in keys {
            if stored.binary_search_by(|item| item.id.as_str().cmp(&key[UNREAD_PREFIX.len()..])).is_ok() {
                state::get::<Vec<String>>(&key)?.iter().flatten().for_each(|reason| report::unread(reason, 1));
            } else {
                state::remove(&key);
            }
        }
        Ok(())
    }

    fn put(&mut self, run: &mut SyncRun, Draft { mut document, files }: Draft) -> Result<()> {
        let (mut failures, mut bytes) = (Vec::new(), 0);
        for file in &files {
            if bytes >= MAX_DOCUMENT_BYTES {
                report::ignored("too-many-files", 1);
                continue;
            }
            match Blob::fetch(&file.name, &file.media_type, file.size, || self.fetch(file)) {
                Ok(blob) => {
                    bytes += blob.bytes.len();
                    document.attachments.push(blob);
                }
                Err(error) => {
                    report::log(format_args!("{}: {}: {error}", document.id, file.name));
                    failures.push(error.reason.unwrap_or_else(|| "unreadable".to_owned()));
                }
            }
        }
        if failures.is_empty() {
            forget_failures(&document.id)?;
        } else if is_stored(run, &document) {
            // A full sync asks even for this, and a part must not replace the whole.
            failures.iter().for_each(|reason| report::unread(reason, 1));
            return Ok(());
        } else {
            state::set(&format!("{UNREAD_PREFIX}{}", document.id), &failures)?;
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

fn forget_failures(document: &str) -> Result<()> {
    let key = format!("{UNREAD_PREFIX}{document}");
    if state::get::<Vec<String>>(&key)?.is_some() {
        state::remove(&key);
    }
    Ok(())
}

fn is_stored(run: &mut SyncRun, document: &Document) -> bool {
    let range = document.created.map_or(TimeRange::ALL, |time| TimeRange::between(time, crate::day_end(time)));
    run.stored(range).contains(&Item::from((&document.id, &document.version)))
}
