//! The requests that are made of Drive.

use autorag_sdk::{
    Error, ErrorKind, Result,
    http::{self, Request, Response},
};
use serde::Deserialize;

use super::{
    ledger::RESOURCE_KEYS,
    model::{FILE_FIELDS, File},
};
use crate::config::is_id;

const PAGE_SIZE: u32 = 1000;

/// How many requests are in flight at once.
pub const IN_FLIGHT: usize = 8;

/// Throughout, a `drive` of `None` means the account's own files and those shared with it.
#[derive(Clone, Copy)]
pub struct Requests<'a> {
    pub base_url: &'a str,
    /// Whether files in shared drives are to be listed.
    pub all_drives: bool,
}

impl Requests<'_> {
    pub fn file(self, id: &str) -> Request {
        self.about(id, "").query("supportsAllDrives", true).query("fields", FILE_FIELDS)
    }

    pub fn download(self, id: &str) -> Request {
        self.about(id, "").query("supportsAllDrives", true).query("alt", "media")
    }

    pub fn export(self, id: &str, media_type: &str) -> Request {
        self.about(id, "/export").query("mimeType", media_type)
    }

    /// The files outside the trash that meet a condition.
    pub fn files(self, drive: Option<&str>, condition: Option<&str>, page: Option<&String>) -> Request {
        self.files_with(FILE_FIELDS, drive, condition).query_if("pageToken", page)
    }

    /// The first page of [`files`](Self::files), with other fields.
    pub fn files_with(self, fields: &str, drive: Option<&str>, condition: Option<&str>) -> Request {
        self.listing("files", drive)
            .query_if("corpora", drive.map(|_| "drive"))
            .query("q", condition.map_or("trashed = false".to_owned(), |it| format!("trashed = false and {it}")))
            .query("fields", format!("nextPageToken,incompleteSearch,files({fields})"))
    }

    pub fn any_file(self) -> Request {
        self.get("files").query("pageSize", 1).query("fields", "files(id)")
    }

    pub fn changes(self, drive: Option<&str>, token: &str) -> Request {
        self.listing("changes", drive)
            .query("fields", format!("nextPageToken,newStartPageToken,changes(fileId,removed,file({FILE_FIELDS}))"))
            .query("pageToken", token)
    }

    pub fn drives(self, page: Option<&String>) -> Request {
        let request = self.get("drives").query("pageSize", 100).query("fields", "nextPageToken,drives(id,name)");
        request.query_if("pageToken", page)
    }

    /// The token from which a change log has all that happens from now on, if there is such a log.
    pub fn start_token(self, drive: Option<&str>) -> Result<Option<String>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Start {
            start_page_token: String,
        }
        let request = self.get("changes/startPageToken").query("supportsAllDrives", true).query_if("driveId", drive);
        match autorag_google::json::<Start>(&request) {
            Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
            start => Ok(Some(start?.start_page_token)),
        }
    }

    /// A file or folder, or `None` if it is deleted or not shared with this account.
    pub fn look_up(self, id: &str) -> Result<Option<File>> {
        found(autorag_google::send(&self.file(id))?)
    }

    pub fn listing(self, path: &str, drive: Option<&str>) -> Request {
        self.get(path)
            .query("pageSize", PAGE_SIZE)
            .query("supportsAllDrives", true)
            .query("includeItemsFromAllDrives", self.all_drives)
            .query_if("driveId", drive)
    }

    fn about(self, id: &str, action: &str) -> Request {
        with_resource_key(self.item(id, action), id)
    }

    /// A request about one file, without its resource key.
    pub fn item(self, id: &str, action: &str) -> Request {
        self.get(&format!("files/{}{action}", http::encode(id)))
    }

    pub fn get(self, path: &str) -> Request {
        Request::get(http::join(self.base_url, path))
    }
}

/// Keeps a resource key for all later requests about its file or folder.
pub fn note_resource_key(id: &str, key: Option<&str>) -> Result<()> {
    match key {
        Some(key) if is_id(id) && is_id(key) && RESOURCE_KEYS.get(id)?.as_deref() != Some(key) => {
            RESOURCE_KEYS.set(id, &key.to_owned())
        }
        _ => Ok(()),
    }
}

pub fn with_resource_key(request: Request, id: &str) -> Request {
    with_key(request, id, RESOURCE_KEYS.get(id).ok().flatten().as_deref())
}

pub fn with_key(request: Request, id: &str, key: Option<&str>) -> Request {
    match key {
        Some(key) if is_id(id) && is_id(key) => request.header("X-Goog-Drive-Resource-Keys", format!("{id}/{key}")),
        _ => request,
    }
}

/// The condition that a folder's children meet.
pub fn in_folder(id: &str) -> String {
    format!("'{}' in parents", id.replace('\\', "\\\\").replace('\'', "\\'"))
}

/// The answer to [`Requests::file`].
pub fn found(response: Response) -> Result<Option<File>> {
    if response.status == 404 {
        return Ok(None);
    }
    let file = File::of(&autorag_google::parse(response)?);
    file.map(Some).ok_or_else(|| Error::invalid_data("the answer is not a file").reason("not-google"))
}

/// The entries of all the pages that `fetch` gives, each with the token of the next.
pub fn all_pages<T>(fetch: impl FnMut(Option<&String>) -> Result<(Vec<T>, Option<String>)>) -> Result<Vec<T>> {
    let mut entries = Vec::new();
    for page in http::pages_by_cursor(None, fetch) {
        let is_a_loop = |error: &Error| error.kind == ErrorKind::InvalidData && error.reason.is_none();
        entries.extend(page.map_err(|error| if is_a_loop(&error) { error.reason("not-google") } else { error })?.0);
    }
    Ok(entries)
}
