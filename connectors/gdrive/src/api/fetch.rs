//! Turns what Drive says of files into documents, and fetches the content that is new.

use autorag_google::Refusal;
use autorag_sdk::{
    Blob, Document, Error, ErrorKind, Item, Placement, Result, Timestamp,
    http::{Request, Response},
    report,
};

use super::{
    Crawl,
    audiences::audience,
    export::{self, GOOGLE_TYPES},
    ledger::{FAULTS, FIRST_SHEETS, Fault, IGNORED, RECHECKS},
    model::{File, Person},
    requests::{IN_FLIGHT, note_resource_key},
};
use crate::content;

const EXPORT_TOO_LARGE: &str = "exportSizeLimitExceeded";
/// The refusals that last as long as a file stays as it is, by our reason for them.
const REFUSALS: [(&str, &[&str]); 2] = [
    ("export-too-large", &[EXPORT_TOO_LARGE]),
    (
        "not-downloadable",
        &["fileNotDownloadable", "cannotExportFile", "cannotDownloadAbusiveFile", "cannotDownloadFile"],
    ),
];
const TOO_LARGE: [&str; 2] = ["max-bytes", "too-large"];

/// This many new failures in a row count as an outage, not as a problem with the files.
const MAX_FAILURES_IN_A_ROW: u32 = 10;

impl Crawl<'_> {
    /// Makes the index agree with what Drive has just said of these files and folders.
    pub(super) fn visit(&mut self, entries: Vec<File>) -> Result<()> {
        let is_elsewhere =
            |file: &File| file.drive_id.as_ref().is_some_and(|id| self.account.other_drives.contains(id));
        let (elsewhere, entries): (Vec<File>, Vec<File>) = entries.into_iter().partition(is_elsewhere);
        for file in elsewhere {
            self.remove(&file.id)?;
            if file.shared_with_me_time.is_some() && !file.trashed && self.account.folder.is_none() {
                IGNORED.set(&file.id, &"shared-drive".to_owned())?;
            }
        }
        for file in &entries {
            note_resource_key(&file.id, file.resource_key.as_deref())?;
        }
        let (folders, files): (Vec<File>, Vec<File>) = entries.into_iter().partition(File::is_folder);
        let ids: Vec<String> = folders.iter().map(|folder| folder.id.clone()).collect();
        folders.into_iter().for_each(|folder| self.describe(folder));
        for id in ids {
            self.settle(&id)?;
            RECHECKS.remove(&id);
            FAULTS.remove(&id);
        }
        for file in files.iter().filter(|file| !file.trashed) {
            self.settle(self.parent(file))?;
        }
        let mut wanted = Vec::new();
        for file in files {
            let is_included = !file.trashed && self.includes(self.parent(&file))?;
            if !is_included {
                self.drop_file(&file.id);
                continue;
            }
            // One that is left out has a node too, so that it leaves the count with its folder.
            let placement = self.place_file(&file)?;
            if let Some(reason) = self.exclusion(&file) {
                self.drop_file(&file.id);
                IGNORED.set(&file.id, &reason.to_owned())?;
            } else {
                IGNORED.remove(&file.id);
                wanted.push((placement, file));
            }
        }
        self.fetch_changed(wanted)
    }

    fn exclusion(&self, file: &File) -> Option<&'static str> {
        match file.mime_type.strip_prefix(GOOGLE_TYPES) {
            None => content::has_other_extension(self.config, &file.name).then_some("other-extension"),
            Some("shortcut") => Some("shortcut"),
            Some(_) => export::media_type(file).is_none().then_some("no-text"),
        }
    }

    fn fetch_changed(&mut self, files: Vec<(Placement, File)>) -> Result<()> {
        let items: Vec<Item> = files.iter().map(|(_, file)| Item::from((&file.id, file.version()))).collect();
        let mut due = Vec::new();
        for ((placement, file), is_changed) in files.into_iter().zip(self.run.changed(&items)) {
            // After a crash the stored document can be ahead of the tree, which then sees no move.
            self.run.set_placement(std::slice::from_ref(&file.id), &placement);
            RECHECKS.remove(&file.id);
            // The size of a Doc, Sheet or Slides file does not reflect its text.
            let is_ordinary = export::media_type(&file).is_none();
            let size = file.size().filter(|_| is_ordinary);
            if !is_changed {
                FAULTS.remove(&file.id);
            } else if is_ordinary
                && let Some(named) = content::without_download(&file.id, &file.name, &file.mime_type, size)
            {
                self.deliver(&file, named, placement);
            } else if let Err(error) = content::check_size(self.config, size.unwrap_or(0)) {
                self.fail(&file.id, Some(file.version()), error)?;
            } else if FAULTS.get(&file.id)?.is_none_or(|fault| fault.refused != Some(file.version())) {
                // It stays queued for a recheck until it is read, so that a checkpoint in between loses nothing.
                RECHECKS.set(&file.id, &())?;
                due.push((placement, file));
            }
        }
        let requests: Vec<Request> = due.iter().map(|(_, file)| self.content_request(file)).collect();
        for ((placement, file), response) in due.into_iter().zip(autorag_google::send_all(requests, IN_FLIGHT)) {
            match response.and_then(|response| self.content(&file, response)) {
                Ok(content) => {
                    self.deliver(&file, content, placement);
                    self.failures_in_a_row = 0;
                }
                Err(error) => self.fail(&file.id, Some(file.version()), error)?,
            }
            self.files_done += 1;
            report::progress(self.files_done, None);
        }
        Ok(())
    }

    fn content_request(&self, file: &File) -> Request {
        match export::media_type(file) {
            Some(media_type) => self.requests.export(&file.id, media_type),
            None => self.requests.download(&file.id),
        }
    }

    fn content(&self, file: &File, mut response: Response) -> Result<Document> {
        let exported_as = export::media_type(file);
        // Pictures and formats can make a workbook too large while its cells are few.
        let is_first_sheet = exported_as == Some(export::WORKBOOK)
            && (response.status == 400 || Refusal::of(&response).has_any(&[EXPORT_TOO_LARGE]));
        if is_first_sheet {
            response = autorag_google::send(&self.requests.export(&file.id, export::CSV))?;
        }
        let refusal = Refusal::of(&response);
        if let Some((reason, _)) = REFUSALS.iter().find(|(_, causes)| refusal.has_any(causes)) {
            return Err(Error::new(ErrorKind::Permission, *reason).reason(*reason));
        }
        let bytes = autorag_google::success(response)?.body;
        content::check_size(self.config, bytes.len() as u64)?;
        if is_first_sheet {
            FIRST_SHEETS.set(&file.id, &())?;
        } else {
            FIRST_SHEETS.remove(&file.id);
        }
        Ok(match exported_as {
            Some(_) => export::document(file, bytes),
            None => Document::from_file(&file.id, Blob::new(&file.name, &file.mime_type, bytes)),
        })
    }

    fn deliver(&mut self, file: &File, content: Document, placement: Placement) {
        self.run.put(described(file, content).placement(placement));
        RECHECKS.remove(&file.id);
        FAULTS.remove(&file.id);
    }

    /// Notes that one file failed. Its stored text stays. An error that is not the file's own ends the sync.
    pub(super) fn fail(&mut self, id: &str, version: Option<String>, error: Error) -> Result<()> {
        // Drive answers 500 for single files that it cannot export, and a large one can time out.
        let may_be_an_outage = error.kind == ErrorKind::Unavailable;
        if error.stops_the_sync() && !may_be_an_outage {
            return Err(error);
        }
        report::log(format_args!("{id}: {error}"));
        self.failures_in_a_row += u32::from(may_be_an_outage && FAULTS.get(id)?.is_none());
        let reason = error.reason.clone().unwrap_or_else(|| "unreadable".to_owned());
        let is_lasting = TOO_LARGE.contains(&&*reason) || is_refusal(&reason);
        FAULTS.set(id, &Fault { reason, refused: version.filter(|_| is_lasting) })?;
        if is_lasting {
            RECHECKS.remove(id);
        } else if error.kind != ErrorKind::NotFound {
            // Only a file that seems to have gone is worth asking about in this sync.
            self.tried.insert(id.to_owned());
        }
        if self.failures_in_a_row < MAX_FAILURES_IN_A_ROW { Ok(()) } else { self.checkpoint().and(Err(error)) }
    }
}

/// Counts all that the state knows to be missing, whichever sync came across it.
pub(super) fn report_skipped() -> Result<()> {
    for id in IGNORED.ids() {
        IGNORED.get(&id)?.iter().for_each(|reason| report::ignored(reason, 1));
    }
    for id in FAULTS.ids() {
        match FAULTS.get(&id)? {
            // These failures are permanent, whatever the settings.
            Some(fault) if is_refusal(&fault.reason) => report::ignored(&fault.reason, 1),
            Some(fault) => report::unread(&fault.reason, 1),
            None => {}
        }
    }
    report::part_ignored("other-sheets", FIRST_SHEETS.ids().len() as u64);
    Ok(())
}

fn is_refusal(reason: &str) -> bool {
    REFUSALS.iter().any(|(refusal, _)| *refusal == reason)
}

/// Adds what Drive says of a file to its content.
fn described(file: &File, content: Document) -> Document {
    let time = |text: &Option<String>| text.as_deref().and_then(Timestamp::parse);
    let mut document = content
        .version(file.version())
        .audience(audience(&file.id))
        .keywords(&file.description)
        .created(time(&file.created_time))
        .updated(time(&file.modified_time))
        .metadata("mimeType", file.mime_type.as_str())
        .metadata("modifiedTime", file.modified_time.as_deref());
    document.url.clone_from(&file.web_view_link);
    document.authors = file.owners.iter().chain(&file.last_modifying_user).filter_map(Person::label).collect();
    document.authors.dedup();
    document
}
