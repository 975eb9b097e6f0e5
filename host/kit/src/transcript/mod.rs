//! What programs printed and what an IMAP server said, as fixtures.

mod command;
mod imap;

use std::path::Path;

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

pub(crate) use self::{
    command::{RecordedCommand, command_line},
    imap::{ImapExchange, Question},
};
use crate::{Result, tree};

const COMMANDS_FILE: &str = "commands.json";
const IMAP_FILE: &str = "imap.json";

/// One state's transcripts.
#[derive(Clone, Debug, Default)]
pub(crate) struct Transcripts {
    pub runs: Vec<RecordedCommand>,
    pub dialogues: Vec<ImapExchange>,
}

impl Transcripts {
    pub(crate) fn read(folder: &Path) -> Result<Self> {
        Ok(Self { runs: read(&folder.join(COMMANDS_FILE))?, dialogues: read(&folder.join(IMAP_FILE))? })
    }

    /// Takes out what `before` has too.
    pub(crate) fn keep_changes(&mut self, before: &Self) {
        self.runs.retain(|run| !before.runs.contains(run));
        self.dialogues.retain(|dialogue| !before.dialogues.contains(dialogue));
    }

    pub(crate) fn write(&self, folder: &Path) -> Result<()> {
        write(&folder.join(COMMANDS_FILE), &self.runs)?;
        write(&folder.join(IMAP_FILE), &self.dialogues)
    }
}

fn read<T: DeserializeOwned>(file: &Path) -> Result<Vec<T>> {
    if file.exists() { tree::read_json(file) } else { Ok(Vec::new()) }
}

fn write(file: &Path, entries: &[impl Serialize]) -> Result<()> {
    if entries.is_empty() { Ok(()) } else { tree::write(file, format!("{:#}\n", serde_json::json!(entries))) }
}

/// Bytes that are not UTF-8.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
struct Base64(Vec<u8>);

impl TryFrom<String> for Base64 {
    type Error = base64::DecodeError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        STANDARD.decode(text).map(Self)
    }
}

impl From<Base64> for String {
    fn from(bytes: Base64) -> Self {
        STANDARD.encode(bytes.0)
    }
}
