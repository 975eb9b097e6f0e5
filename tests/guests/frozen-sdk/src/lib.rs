//! A connector as it was written against the SDK of release 0.1. **Never edit it**: it has to build and run as it is.

use autorag_sdk::{
    Blob, ConfigError, Connector, Document, Mode, Placement, Result, SyncRun, TimeRange, Timestamp, content_id,
    export_connector, state,
};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
struct Config {
    /// The documents.
    notes: Vec<Note>,
}

#[derive(Deserialize, JsonSchema)]
struct Note {
    title: String,
    folder: String,
    text: String,
    attachment: Option<String>,
}

struct Notes;

impl Connector for Notes {
    type Config = Config;
    const MANIFEST: &str = r#"{
        "name": "notes", "version": "0.1.0", "description": "The notes of its own config.", "tags": ["frozen"],
        "neutralKeys": ["notes"], "needs": {"extraction": {}}
    }"#;

    fn check(config: &Config) -> Result<(), ConfigError> {
        if config.notes.is_empty() { Err(ConfigError::new("notes", "give a note")) } else { Ok(()) }
    }

    fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
        let syncs: u32 = run.cursor()?.unwrap_or(0);
        assert_eq!(state::get::<u32>("syncs")?.unwrap_or(0), syncs, "the state and the cursor have come apart");
        assert_eq!(run.mode() == Mode::Full, syncs == 0, "a full sync has no cursor, and any other has one");
        run.begin_listing(TimeRange::ALL);
        let identify = |note: &Note| (note.title.clone(), content_id([&note.folder, &note.text]));
        run.fetch_changed(&config.notes, identify, |note| Ok(document(note, syncs)))?;
        run.end_listing();
        state::set("syncs", &(syncs + 1))?;
        run.checkpoint(&(syncs + 1))
    }
}

fn document(note: &Note, syncs: u32) -> Document {
    let document = Document::new(&note.title, &note.title, &note.text)
        .placement(Placement::default().scope(["folders", &note.folder]).former_scope(["folders", "Old"]))
        .labels([&note.folder])
        .keywords(["memo"])
        .author("Office <office@example.org>")
        .url("https://notes.example/")
        .created(Timestamp::from_millis(1_772_442_000_000))
        .metadata("sync", syncs);
    match &note.attachment {
        Some(text) => document.attachment(Blob::new("attached.txt", "text/plain", text.as_bytes())),
        None => document,
    }
}

export_connector!(Notes);
