//! The `connector` object.

use std::num::NonZeroU32;

use autorag_sdk::{ConfigError, Owner};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Backend {
    Rest,
    Imap,
    Himalaya,
}

/// A mail account.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Config {
    /// `imap` or `himalaya`. Anything else is Gmail's REST API.
    backend: Option<String>,
    /// Who finds this mail where permissions are mirrored: an address, or a list of them. By default, the account's own.
    pub owner: Option<Owner>,
    /// Whether the text of attachments is indexed. By default it is.
    include_attachments: Option<bool>,
    /// REST and IMAP: whether spam is indexed.
    pub include_spam: bool,
    /// REST and IMAP: whether mail in the trash is indexed.
    pub include_trash: bool,
    /// IMAP and himalaya: whether mail that is marked as deleted, and not yet expunged, is indexed.
    pub include_deleted: bool,
    /// REST and IMAP: the most megabytes downloaded in 24 hours. By default 2000 for Gmail, and else no limit.
    megabytes_per_day: Option<NonZeroU32>,

    /// REST: the address of the API. By default it is `https://gmail.googleapis.com/gmail/v1`.
    base_url: Option<String>,
    /// REST: labels, by id or name, all of which a message must have.
    pub label_ids: Vec<String>,
    /// REST: a Gmail search that a message must match, such as `after:2024/01/01`.
    pub query: Option<String>,
    /// REST: the most messages downloaded a minute. By default, as many as Google's quota allows.
    pub messages_per_minute: Option<NonZeroU32>,
    /// REST: the most pages of 500 messages that one refresh lists. The next goes on from there.
    pub max_pages: Option<NonZeroU32>,

    /// IMAP: the server's name. For a well-known provider, the address in `user` is enough.
    pub host: Option<String>,
    /// IMAP: the server's port. By default it is 993, or 143 without implicit TLS.
    port: Option<u16>,
    /// IMAP: the name to log in with.
    pub user: Option<String>,
    /// IMAP: `implicit` (the default), `starttls`, or `none` for a loopback address.
    tls: Option<String>,
    /// IMAP: the folders to index, by default all; `Work/*` stands for Work and all below it. himalaya: by default
    /// the inbox.
    folders: Vec<String>,
    /// One more entry of `folders`.
    folder: Option<String>,
    /// IMAP: folders to leave out, with all below them.
    pub exclude_folders: Vec<String>,
    /// IMAP: whether the server shows every message of a folder, or only the newest. By default that is detected.
    pub whole_folders: Option<bool>,
    /// IMAP: a larger message is indexed from its start. By default it is 64 MiB.
    max_message_bytes: Option<NonZeroU32>,

    /// himalaya: the account in its config. By default, its default one.
    pub account: Option<String>,
    /// himalaya: how many messages one run of it lists. By default 500.
    page_size: Option<NonZeroU32>,
}

impl Config {
    pub fn check(&self) -> Result<(), ConfigError> {
        let lists =
            [("labelIds", &self.label_ids), ("folders", &self.folders), ("excludeFolders", &self.exclude_folders)];
        for (key, entries) in lists {
            if let Some(index) = entries.iter().position(|entry| entry.trim().is_empty()) {
                return Err(ConfigError::new(format!("{key}[{index}]"), "it is empty; write a name"));
            }
        }
        self.owner.as_ref().map_or(Ok(()), Owner::check)?;
        self.check_selection()?;
        if self.backend() != Backend::Imap {
            return Ok(());
        }
        if self.user.as_ref().is_none_or(|user| user.trim().is_empty()) {
            return Err(ConfigError::new("user", "the imap backend needs it, such as \"mira@example.org\""));
        }
        if self.port == Some(0) {
            return Err(ConfigError::new("port", "write the server's port, usually 993 or 143"));
        }
        if !matches!(self.tls.as_deref(), None | Some("implicit" | "starttls" | "none")) {
            return Err(ConfigError::new("tls", "write \"implicit\", \"starttls\" or, for loopback, \"none\""));
        }
        Ok(())
    }

    /// A backend that passed over one of these would index more than was asked for, or another account.
    fn check_selection(&self) -> Result<(), ConfigError> {
        use Backend::{Himalaya, Imap, Rest};
        let by_folder = "write \"backend\": \"imap\" or \"himalaya\", or select Gmail's labels with labelIds";
        let by_label = "only Gmail's REST API has this; remove it and use folders, or remove backend";
        let imap_only = "only IMAP has this; write \"backend\": \"imap\", or remove it";
        let keys: [(&str, bool, &[Backend], &str); 7] = [
            ("host", self.host.is_some(), &[Imap], imap_only),
            ("user", self.user.is_some(), &[Imap, Himalaya], imap_only),
            (
                "megabytesPerDay",
                self.megabytes_per_day.is_some(),
                &[Rest, Imap],
                "himalaya has no such limit; remove it",
            ),
            ("excludeFolders", !self.exclude_folders.is_empty(), &[Imap], imap_only),
            ("folders", !self.folders.is_empty(), &[Imap, Himalaya], by_folder),
            ("labelIds", !self.label_ids.is_empty(), &[Rest], by_label),
            ("query", self.query.is_some(), &[Rest], by_label),
        ];
        let misplaced =
            keys.into_iter().find(|(_, is_set, backends, _)| *is_set && !backends.contains(&self.backend()));
        misplaced.map_or(Ok(()), |(key, _, _, message)| Err(ConfigError::new(key, message)))
    }

    pub fn backend(&self) -> Backend {
        match self.backend.as_deref() {
            Some("imap") => Backend::Imap,
            Some("himalaya") => Backend::Himalaya,
            _ => Backend::Rest,
        }
    }

    pub fn includes_attachments(&self) -> bool {
        self.include_attachments.unwrap_or(true)
    }

    pub fn base_url(&self) -> &str {
        self.base_url.as_deref().unwrap_or("https://gmail.googleapis.com/gmail/v1")
    }

    /// The folders that the config names, each with its key.
    pub fn folders(&self) -> Vec<(String, &str)> {
        let listed = self.folders.iter().enumerate().map(|(index, name)| (format!("folders[{index}]"), name.as_str()));
        let single = self.folder.as_deref().filter(|name| !name.is_empty()).map(|name| ("folder".to_owned(), name));
        listed.chain(single).collect()
    }

    /// Gmail allows 2,500 MB, of which a fifth is left to the account's other programs.
    pub fn daily_bytes(&self, is_gmail: bool) -> Option<u64> {
        let default = if is_gmail { Some(2000) } else { None };
        self.megabytes_per_day.map(NonZeroU32::get).or(default).map(|megabytes| u64::from(megabytes) * 1_000_000)
    }

    pub fn max_message_bytes(&self) -> u64 {
        self.max_message_bytes.map_or(64 << 20, |bytes| bytes.get().into())
    }

    pub fn page_size(&self) -> u32 {
        self.page_size.map_or(500, NonZeroU32::get)
    }
}
