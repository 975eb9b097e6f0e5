use std::io::Write;

use autorag_engine::{
    model::config::{Location, Paths},
    setup,
};
use serde_json::{Map, Value, json};

use crate::{
    args::Global,
    output::{self, BOLD, Outcome, printable},
};

#[derive(clap::Args)]
pub struct Args {
    /// Folders of documents, Obsidian vaults, mbox files, Takeout ZIPs, Maildirs, exports, OPML files or the addresses of feeds
    #[arg(value_name = "PATH|URL")]
    sources: Vec<String>,
    /// Replace an existing config
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    embedder: Embedder,
}

#[derive(clap::Args, serde::Serialize)]
#[command(next_help_heading = "An OpenAI-compatible embedding server, in place of the model in this process")]
#[serde(rename_all = "camelCase")]
struct Embedder {
    /// The server's name for the model
    #[arg(long = "embedder-id", value_name = "MODEL")]
    id: Option<String>,
    /// The server, such as http://localhost:11434/v1
    #[arg(long = "embedder-base-url", value_name = "URL")]
    base_url: Option<String>,
    /// The environment variable that holds its key
    #[arg(long = "embedder-api-key-env", value_name = "NAME")]
    api_key_env: Option<String>,
    /// How many numbers a vector has
    #[arg(long = "embedder-dimension", value_name = "N")]
    dimension: Option<u32>,
    /// What the model wants before a query
    #[arg(long = "embedder-query-prefix", value_name = "TEXT")]
    query_prefix: Option<String>,
    /// What the model wants before a document's text
    #[arg(long = "embedder-passage-prefix", value_name = "TEXT")]
    passage_prefix: Option<String>,
    /// How long one request may take
    #[arg(long = "embedder-timeout-ms", value_name = "N")]
    timeout_ms: Option<u32>,
    /// The texts in one request
    #[arg(long = "embedder-batch-size", value_name = "N")]
    batch_size: Option<u32>,
}

impl Args {
    pub fn run(self, global: &Global) -> Outcome {
        let location = Location::find(global.config.as_deref())?;
        let mut settings = Map::new();
        if let Some(workspace) = &global.workspace {
            settings.insert("workspacePath".to_owned(), Paths::starting_at(workspace).base.to_string_lossy().into());
        }
        if let Value::Object(mut embedder) = json!(self.embedder) {
            embedder.retain(|_, value| !value.is_null());
            settings.extend((!embedder.is_empty()).then(|| ("minSync".to_owned(), json!({"embedder": embedder}))));
        }
        let done = setup::init(&location, &self.sources, settings, self.force)?;
        if global.json {
            output::json(&done)?;
            return Ok(true);
        }
        let mut out = output::stdout();
        writeln!(out, "Wrote {}", printable(&location.file.to_string_lossy()))?;
        for source in &done.sources {
            writeln!(
                out,
                "  {BOLD}{:<24}{BOLD:#} {}",
                printable(&source.key.to_string()),
                printable(&source.argument)
            )?;
        }
        if done.sources.is_empty() {
            writeln!(
                out,
                "Add to its `datasources`, or run `autorag-host init --force` with your vault, mailbox or feeds."
            )?;
            return Ok(true);
        }
        match done.hidden_from_agent.as_slice() {
            [] => writeln!(out, "You and the profile `agent` are granted all of it.")?,
            hidden => writeln!(
                out,
                "You are granted all of it. The profile `agent` leaves out what is tagged pii: {}.",
                hidden.join(", ")
            )?,
        }
        let flag = global.config.as_ref().map(|file| format!(" --config {}", file.display())).unwrap_or_default();
        let flag = printable(&flag);
        writeln!(
            out,
            "Next: {BOLD}autorag-host{flag} refresh{BOLD:#}, then {BOLD}autorag-host{flag} search WORDS{BOLD:#}"
        )?;
        Ok(true)
    }
}
