//! katok's commands and what they print.

use autorag_sdk::{
    Error, ErrorKind, Result,
    command::{Command, Output},
};
use serde::{Deserialize, de::DeserializeOwned};

/// What `sync --touched` prints.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SyncReport {
    pub inserted_messages: u64,
    pub total_messages: Option<u64>,
    pub chunks: Option<u64>,
    pub touched_chats: Option<Vec<Chat>>,
}

/// An entry of `source chats`, or of `touched_chats`.
#[derive(Deserialize)]
pub struct Chat {
    pub chat_id: String,
    #[serde(default)]
    pub chat_name: String,
}

/// One sender's run of messages. `chunks` lists it without its text.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Chunk {
    pub chunk_id: String,
    pub sender_nickname: String,
    pub started_at: String,
    pub ended_at: String,
    pub message_count: u64,
    pub window_parent_ids: Vec<String>,
}

/// What `chunk get` adds.
#[derive(Deserialize)]
pub struct Body {
    pub text: String,
}

/// An entry of `chunk parent`: neighbouring chunks, each as `[sender] text` from a new line.
#[derive(Deserialize)]
pub struct Window {
    pub text: String,
    pub child_chunk_ids: Vec<String>,
}

pub fn command(template: &str) -> Command {
    Command::new("katok", template)
}

/// A run's JSON. A run that failed has the reason `failed`.
pub fn parse<T: DeserializeOwned>(output: Output, failed: &str) -> Result<T> {
    #[derive(Deserialize)]
    struct Failure {
        error: Cause,
    }
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Cause {
        code: String,
        message: String,
        cause: Option<String>,
    }

    if output.succeeded() {
        return output.json().map_err(|error| error.reason("not-katok"));
    }
    Err(match output.json::<Failure>() {
        Ok(Failure { error }) => {
            let detail = format!("{}: {}", error.code, error.cause.unwrap_or(error.message));
            Error::new(ErrorKind::Other, detail).reason(failed)
        }
        // That is how its argument parser refuses.
        Err(_) if output.status == Some(2) => Error::new(ErrorKind::NotConfigured, output.stderr).reason("not-katok"),
        Err(_) => Error::new(ErrorKind::Other, output.stderr).reason(failed),
    })
}
