//! What a refresh learns of the account before it syncs.

use std::collections::{BTreeMap, BTreeSet};

use autorag_sdk::{Error, ErrorKind, Result, content_id, state};
use serde::{Deserialize, Serialize};

use super::{
    model::{File, FilePage},
    requests::{Requests, all_pages, note_resource_key},
};
use crate::config::Config;

const LISTS_DRIVES_KEY: &str = "lists-drives";

#[derive(Serialize, Deserialize)]
pub struct Account {
    /// The id of My Drive. A token for single files may not see it.
    pub root: Option<String>,
    /// The folder of `folderId`.
    pub folder: Option<File>,
    /// The names of the shared drives to index, by id.
    pub drives: BTreeMap<String, String>,
    /// The shared drives that the account is a member of and that are not to be indexed.
    pub other_drives: BTreeSet<String>,
    /// Whether to ask for files that lie in shared drives, as some that are shared with the account do.
    pub all_drives: bool,
}

impl Account {
    pub fn read(config: &Config) -> Result<Self> {
        let requests = Requests { base_url: &config.base_url, all_drives: false };
        let root = requests.look_up("root")?.map(|root| root.id);
        if root.is_none() {
            // A wrong address answers 404 too.
            autorag_google::json::<FilePage>(&requests.any_file()).map_err(|error| match error.kind {
                ErrorKind::NotFound => error.reason("not-google"),
                _ => error,
            })?;
        }
        note_resource_key(config.folder().unwrap_or_default(), config.resource_key())?;
        let folder = config.folder().map(|id| folder(requests, id)).transpose()?;
        let wants_drives = folder.as_ref().map_or(config.include_shared_drives, |folder| folder.drive_id.is_some());
        let has_listed_drives = state::get::<bool>(LISTS_DRIVES_KEY)?.is_some();
        let listed = match &folder {
            Some(_) if !wants_drives => None,
            _ => match drives(requests) {
                // A token limited to single files cannot list drives. Shared drives then cannot be told apart, so all
                // are left out.
                Err(error) if !wants_drives && is_denial(&error) && !has_listed_drives => None,
                listed => Some(listed?),
            },
        };
        let all_drives = listed.is_some();
        if all_drives && !has_listed_drives {
            state::set(LISTS_DRIVES_KEY, &true)?;
        }
        let is_wanted = |id: &String| wants_drives && folder.as_ref().is_none_or(|it| it.drive_id.as_ref() == Some(id));
        let (drives, others): (_, BTreeMap<_, _>) = listed.into_iter().flatten().partition(|(id, _)| is_wanted(id));
        Ok(Self { root, folder, drives, other_drives: others.into_keys().collect(), all_drives })
    }

    /// Each change log: the account's own, then that of each shared drive.
    pub fn logs(&self) -> impl Iterator<Item = Option<&str>> {
        [None].into_iter().chain(self.drives.keys().map(|id| Some(id.as_str())))
    }

    /// Changes when the login or the set of shared drives does. No change log reports either.
    pub fn identity(&self) -> String {
        content_id(self.root.iter().chain(self.drives.keys()).chain([&self.all_drives.to_string()]))
    }
}

pub fn is_denial(error: &Error) -> bool {
    matches!(error.kind, ErrorKind::NotFound | ErrorKind::Permission)
        || error.reason.as_deref() == Some("missing-scope")
}

fn folder(requests: Requests, id: &str) -> Result<File> {
    match requests.look_up(id)? {
        Some(file) if !file.is_folder() => {
            Err(Error::new(ErrorKind::NotConfigured, file.mime_type).reason("not-a-folder"))
        }
        Some(folder) if !folder.trashed => Ok(folder),
        _ => {
            Err(Error::new(ErrorKind::NotFound, "the folder is trashed, deleted or not shared")
                .reason("unknown-folder"))
        }
    }
}

fn drives(requests: Requests) -> Result<BTreeMap<String, String>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Page {
        drives: Vec<Drive>,
        next_page_token: Option<String>,
    }
    #[derive(Deserialize)]
    struct Drive {
        id: String,
        name: String,
    }
    let drives = all_pages(|token| {
        autorag_google::json(&requests.drives(token)).map(|page: Page| (page.drives, page.next_page_token))
    });
    Ok(drives?.into_iter().map(|drive| (drive.id, drive.name)).collect())
}
