//! Downloads attachments. Their addresses are signed, need no token, and expire.

use autorag_chat::File;
use autorag_sdk::{
    Error, ErrorKind, Result,
    http::{self, Request},
};

use super::client::{self, Client};
use crate::{config::Config, message::Message};

pub fn download(config: &Config, file: &File) -> Result<Vec<u8>> {
    let url = if file.url.is_empty() { fresh_url(config, file)? } else { file.url.clone() };
    let folders = ["attachments/", "ephemeral-attachments/"];
    if !folders.iter().any(|folder| url.starts_with(&http::join(&config.files_url, folder))) {
        return Err(Error::new(ErrorKind::Permission, "it is not below filesUrl").reason("file-elsewhere"));
    }
    let response = Request::get(url).send().and_then(http::Response::success);
    Ok(response.map_err(|error| error.reason("file-failed"))?.body)
}

/// The start of a long thread comes from what was saved of it, which keeps no addresses.
fn fresh_url(config: &Config, file: &File) -> Result<String> {
    let gone = || Error::new(ErrorKind::NotFound, "its message no longer has it").reason("file-failed");
    let request = Client::new(config).request(file.source.as_ref().ok_or_else(gone)?);
    let message: Message = client::get(&request).map_err(|error| error.reason("file-failed"))?;
    message.files().into_iter().find(|fresh| fresh.id == file.id).map(|fresh| fresh.url).ok_or_else(gone)
}
