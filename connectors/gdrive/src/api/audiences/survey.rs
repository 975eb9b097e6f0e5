//! Lists the files whose readers are to be told, with what a listing says of their sharing.

use std::collections::{BTreeMap, BTreeSet};

use autorag_sdk::{Error, Result, http::Request, report};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::permission::Permission;
use crate::{
    api::{
        model::{ChangePage, FOLDER_TYPE},
        requests::{IN_FLIGHT, Requests, all_pages, in_folder, with_key},
    },
    config::Config,
};

const FIELDS: &str = "id,mimeType,parents,driveId,trashed,ownedByMe,resourceKey,owners(emailAddress),permissions";

/// These matter in shared drives, whose files have no `permissions` in a listing.
const DRIVE_FIELDS: &str = "hasAugmentedPermissions,inheritedPermissionsDisabled";

/// A file, a folder or a shared drive's top.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Entry {
    pub id: String,
    pub mime_type: String,
    pub parents: Vec<String>,
    pub drive_id: Option<String>,
    pub trashed: bool,
    owned_by_me: bool,
    pub resource_key: Option<String>,
    pub owners: Vec<User>,
    /// Only where the account may share the file.
    pub permissions: Option<Vec<Permission>>,
    pub has_augmented_permissions: Option<bool>,
    pub inherited_permissions_disabled: Option<bool>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct User {
    pub email_address: Option<String>,
}

/// A shared drive that the account is a member of.
#[derive(Deserialize)]
pub struct Drive {
    pub id: String,
    pub restrictions: Option<Restrictions>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Restrictions {
    pub drive_members_only: bool,
    pub domain_users_only: bool,
}

pub struct Survey<'a> {
    requests: Requests<'a>,
    drives: &'a BTreeMap<String, Drive>,
    pub entries: BTreeMap<String, Entry>,
    /// Whether a listing failed or left files out.
    pub has_gaps: bool,
}

impl Entry {
    pub fn is_folder(&self) -> bool {
        self.mime_type == FOLDER_TYPE
    }

    fn folder(id: &str, drive_id: Option<String>) -> Self {
        Self { id: id.to_owned(), mime_type: FOLDER_TYPE.to_owned(), drive_id, ..Self::default() }
    }
}

impl<'a> Survey<'a> {
    pub fn new(requests: Requests<'a>, drives: &'a BTreeMap<String, Drive>) -> Self {
        Self { requests, drives, entries: BTreeMap::new(), has_gaps: false }
    }

    /// Lists the folder of `folderId`, with all below it.
    pub fn list_folder(&mut self, config: &Config, id: &str) -> Result<()> {
        let request = with_key(self.requests.item(id, ""), id, config.resource_key());
        let mut top: Entry = autorag_google::json(&request.query("supportsAllDrives", true).query("fields", FIELDS))?;
        top.resource_key = top.resource_key.or(config.resource_key().map(str::to_owned));
        self.entries.insert(top.id.clone(), top.clone());
        self.walk(vec![top])
    }

    /// Lists those of the account's files that meet a condition, all in other people's folders, and the shared drives.
    pub fn list_account(&mut self, config: &Config, condition: Option<&str>) -> Result<()> {
        let pages = all_pages_of(&self.requests.files_with(FIELDS, None, condition), None)?;
        let mut listed = self.read(pages)?;
        listed.retain(|entry| entry.drive_id.as_ref().is_none_or(|id| !self.drives.contains_key(id)));
        // In another's folder, the account's listing may have only what the account has opened.
        let foreign = listed.iter().filter(|entry| entry.is_folder() && !entry.owned_by_me).cloned().collect();
        self.add(listed);
        self.walk(foreign)?;
        for id in self.drives.keys().filter(|_| config.include_shared_drives) {
            let request = self.requests.files_with(&format!("{FIELDS},{DRIVE_FIELDS}"), Some(id), None);
            let listed = self.read_or_skip(id, all_pages_of(&request, None))?;
            self.add(listed);
            self.add([Entry::folder(id, Some(id.clone()))]);
        }
        Ok(())
    }

    /// Reads the account's change log and returns its next token, or none if everything has to be listed. The log
    /// names a folder and not the files that inherit from it, and does not say whether what is gone was a folder.
    pub fn read_changes(&mut self, mut token: String) -> Result<Option<String>> {
        let fields = format!("nextPageToken,newStartPageToken,changes(fileId,removed,file({FIELDS}))");
        let request = self.requests.listing("changes", None).query("fields", fields);
        loop {
            let response = autorag_google::send(&request.clone().query("pageToken", &token))?;
            if matches!(response.status, 400 | 404 | 410) {
                return Ok(None);
            }
            let page: ChangePage = autorag_google::parse(response)?;
            // The others are about shared drives, which are listed each time.
            for change in page.changes.into_iter().filter(|change| change.file_id.is_some()) {
                match Entry::deserialize(&change.file) {
                    Ok(entry) if !change.removed && !entry.id.is_empty() && !entry.is_folder() => self.add([entry]),
                    _ => return Ok(None),
                }
            }
            match page.next_page_token {
                Some(next) if next == token => return Ok(None),
                Some(next) => token = next,
                None => return Ok(page.new_start_page_token),
            }
        }
    }

    fn walk(&mut self, mut folders: Vec<Entry>) -> Result<()> {
        let mut seen: BTreeSet<String> = folders.iter().map(|folder| folder.id.clone()).collect();
        while !folders.is_empty() {
            let requests: Vec<Request> = folders.iter().map(|folder| self.children_request(folder)).collect();
            for (folder, pages) in std::mem::take(&mut folders).iter().zip(all_pages_of_each(&requests)) {
                let children = self.read_or_skip(&folder.id, pages)?;
                folders.extend(children.iter().filter(|it| it.is_folder() && seen.insert(it.id.clone())).cloned());
                self.add(children);
            }
        }
        Ok(())
    }

    fn children_request(&self, folder: &Entry) -> Request {
        let fields = if folder.drive_id.is_some() { format!("{FIELDS},{DRIVE_FIELDS}") } else { FIELDS.to_owned() };
        let drive = folder.drive_id.as_deref().filter(|id| self.drives.contains_key(*id));
        let request = self.requests.files_with(&fields, drive, Some(&in_folder(&folder.id)));
        with_key(request, &folder.id, folder.resource_key.as_deref())
    }

    fn add(&mut self, entries: impl IntoIterator<Item = Entry>) {
        self.entries.extend(entries.into_iter().map(|entry| (entry.id.clone(), entry)));
    }

    /// A file that is left out here has no readers.
    fn read(&mut self, pages: Vec<Value>) -> Result<Vec<Entry>> {
        let listed: Vec<Value> = elements(&pages, "files")?;
        let entries = listed.iter().filter_map(|entry| Entry::deserialize(entry).ok());
        let entries: Vec<Entry> = entries.filter(|entry| !entry.id.is_empty()).collect();
        self.has_gaps |= entries.len() < listed.len() || pages.iter().any(|page| page["incompleteSearch"] == true);
        Ok(entries)
    }

    fn read_or_skip(&mut self, id: &str, pages: Result<Vec<Value>>) -> Result<Vec<Entry>> {
        match pages.and_then(|pages| self.read(pages)) {
            Err(error) if !error.stops_the_sync() => {
                report::log(format_args!("{id} cannot be listed: {error}"));
                self.has_gaps = true;
                Ok(Vec::new())
            }
            outcome => outcome,
        }
    }
}

/// All pages of a list, of which the first may be at hand.
pub fn all_pages_of(request: &Request, mut first: Option<Value>) -> Result<Vec<Value>> {
    all_pages(|token| {
        let fetch = || autorag_google::json(&request.clone().query_if("pageToken", token));
        let page: Value = first.take().map_or_else(fetch, Ok)?;
        let next = page["nextPageToken"].as_str().map(str::to_owned);
        Ok((vec![page], next))
    })
}

/// All pages of each list. The first pages are fetched side by side.
pub fn all_pages_of_each(requests: &[Request]) -> impl Iterator<Item = Result<Vec<Value>>> {
    let responses = autorag_google::send_all(requests.iter().cloned(), IN_FLIGHT);
    requests.iter().zip(responses).map(|(request, first)| all_pages_of(request, Some(autorag_google::parse(first?)?)))
}

/// What the pages have under a key. A page without it is not an empty one.
pub fn elements<T: DeserializeOwned>(pages: &[Value], key: &str) -> Result<Vec<T>> {
    let mut all = Vec::new();
    for page in pages {
        all.extend(Vec::<T>::deserialize(&page[key]).map_err(|error| Error::from(error).reason("not-google"))?);
    }
    Ok(all)
}
