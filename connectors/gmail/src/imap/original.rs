//! Finding a message again. People file mail after it is indexed, so it is looked for under its UID, and then in each
//! folder that is indexed.

use autorag_mail::Mail;
use autorag_sdk::{Error, ErrorKind, Origin, Result};
use serde::{Deserialize, Serialize};

use super::{
    choice::{Choice, FolderSelector},
    folders,
    mailbox::{Download, Mailbox},
    session::Session,
    wire::quote,
};
use crate::config::Config;

/// Where a message lay, and what to search for if it has moved.
#[derive(Serialize, Deserialize)]
pub struct Hint {
    folder: String,
    uid: u32,
    size: usize,
    /// Only if it is ASCII, which every server can search for.
    message_id: Option<String>,
}

impl Hint {
    pub fn of(folder: &str, download: &Download, mail: &Mail) -> String {
        let message_id = mail.message_id().filter(|id| id.is_ascii());
        let hint = Self { folder: folder.to_owned(), uid: download.uid, size: download.bytes.len(), message_id };
        serde_json::to_string(&hint).unwrap_or_default()
    }

    /// The size comes second, since Exchange only estimates it.
    fn criteria(&self) -> String {
        match &self.message_id {
            Some(id) => format!("HEADER Message-ID {}", quote(id)),
            None => format!("LARGER {} SMALLER {}", self.size.saturating_sub(1), self.size + 1),
        }
    }
}

pub fn original(config: &Config, origin: &Origin) -> Result<Vec<u8>> {
    let missing = || Error::new(ErrorKind::NotFound, "no indexed folder has the message");
    let hint: Hint = serde_json::from_str(&origin.hint).map_err(|_| missing())?;
    let connect = || Session::open(config.max_message_bytes());
    let mut session = connect()?;
    let folders = folders::list(&mut session)?;
    let chooser = FolderSelector::new(config, &folders, session.is_gmail());
    let mut indexed: Vec<_> = folders.iter().filter(|it| matches!(chooser.choose(it), Choice::Indexed(_))).collect();
    indexed.sort_by_key(|folder| folder.name != hint.folder);
    for folder in indexed {
        let mut mailbox = match Mailbox::examine(session, &folder.name) {
            Err(error) if error.kind == ErrorKind::Permission => {
                session = connect()?;
                continue;
            }
            mailbox => mailbox?,
        };
        let mut found = first_match(&mut mailbox, (folder.name == hint.folder).then_some(hint.uid), origin)?;
        if found.is_none() {
            let candidates = mailbox.search(&hint.criteria())?;
            found = first_match(&mut mailbox, candidates, origin)?;
        }
        if let Some(bytes) = found {
            mailbox.close();
            return Ok(bytes);
        }
        session = mailbox.into_session();
    }
    session.log_out();
    Err(missing())
}

/// A UID or a `Message-ID` may be another message's, so each is checked by its content.
fn first_match(mailbox: &mut Mailbox, uids: impl IntoIterator<Item = u32>, origin: &Origin) -> Result<Option<Vec<u8>>> {
    let mut found = None;
    for uid in uids {
        let outcome = mailbox.download(&[uid], |download| {
            if Mail::new(download.bytes).id() == origin.fingerprint {
                found = Some(download.bytes.to_vec());
            }
            Ok(())
        });
        outcome?.unless_busy()?;
        if found.is_some() {
            break;
        }
    }
    Ok(found)
}
