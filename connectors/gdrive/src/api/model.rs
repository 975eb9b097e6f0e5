//! Drive's answers.

use autorag_sdk::content_id;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub const FOLDER_TYPE: &str = "application/vnd.google-apps.folder";

/// The `fields` that fill a [`File`].
pub const FILE_FIELDS: &str = "id,name,mimeType,parents,driveId,trashed,ownedByMe,createdTime,modifiedTime,\
    sharedWithMeTime,resourceKey,md5Checksum,size,description,webViewLink,\
    owners(displayName,emailAddress),lastModifyingUser(displayName,emailAddress)";

/// A file or folder.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct File {
    pub id: String,
    pub name: String,
    pub mime_type: String,
    /// One at most, and none where the folder around it is not shared with this account.
    pub parents: Vec<String>,
    pub drive_id: Option<String>,
    pub trashed: bool,
    pub owned_by_me: Option<bool>,
    pub created_time: Option<String>,
    pub modified_time: Option<String>,
    pub shared_with_me_time: Option<String>,
    pub resource_key: Option<String>,
    md5_checksum: Option<String>,
    size: Value,
    pub description: Option<String>,
    pub web_view_link: Option<String>,
    pub owners: Vec<Person>,
    pub last_modifying_user: Option<Person>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Person {
    display_name: Option<String>,
    email_address: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FilePage {
    /// A response without this field is not an empty page, and must not delete anything.
    pub files: Vec<Value>,
    pub next_page_token: Option<String>,
    #[serde(default)]
    pub incomplete_search: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChangePage {
    #[serde(default)]
    pub changes: Vec<Change>,
    pub next_page_token: Option<String>,
    pub new_start_page_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    /// A change of a shared drive itself has none.
    pub file_id: Option<String>,
    #[serde(default)]
    pub removed: bool,
    #[serde(default)]
    pub file: Value,
}

impl File {
    /// The file in one entry of a page, unless that is malformed.
    pub fn of(entry: &Value) -> Option<Self> {
        Self::deserialize(entry).ok().filter(|file| !file.id.is_empty() && !file.mime_type.is_empty())
    }

    pub fn is_folder(&self) -> bool {
        self.mime_type == FOLDER_TYPE
    }

    /// Whether it is another account's, or a shared drive's.
    pub fn is_foreign(&self) -> bool {
        self.owned_by_me == Some(false) || self.drive_id.is_some()
    }

    pub fn size(&self) -> Option<u64> {
        self.size.as_u64().or_else(|| self.size.as_str()?.parse().ok())
    }

    /// Drive's own `version` is no use here: it also moves when a file is shared or commented on.
    pub fn version(&self) -> String {
        let parts = [&self.modified_time, &self.md5_checksum, &self.description].map(|part| part.as_deref());
        content_id([Some(self.name.as_str())].into_iter().chain(parts).map(Option::unwrap_or_default))
    }
}

impl Person {
    pub fn label(&self) -> Option<String> {
        match (&self.display_name, &self.email_address) {
            (Some(name), Some(address)) if name != address => Some(format!("{name} <{address}>")),
            (name, address) => name.clone().or_else(|| address.clone()),
        }
    }
}
