//! Downloads the files that people have uploaded.

use autorag_chat::File;
use autorag_sdk::{
    Error, ErrorKind, Result,
    http::{self, Request},
};

pub fn download(files_url: &str, file: &File) -> Result<Vec<u8>> {
    if !file.url.starts_with(&http::join(files_url, "files-pri/")) {
        return Err(Error::new(ErrorKind::Permission, "it is not below filesUrl").reason("file-elsewhere"));
    }
    let response = Request::get(&file.url).send().and_then(http::Response::success).map_err(|error| {
        let is_refused = matches!(error.kind, ErrorKind::Auth | ErrorKind::Permission);
        if is_refused { error.reason("file-refused") } else { error.reason("file-failed") }
    })?;
    // A token that may not have the file is sent to the sign-in page, or gets it with status 200.
    let is_page = response.header("content-type").is_some_and(|kind| kind.starts_with("text/html"));
    if is_page && file.size != Some(response.body.len() as u64) {
        return Err(Error::new(ErrorKind::Permission, "a web page came in its place").reason("file-refused"));
    }
    Ok(response.body)
}
