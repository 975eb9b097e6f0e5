use std::io::Write;

use autorag_engine::{
    model::config::{Location, Paths},
    setup,
};
use serde_json::Map;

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
}

impl Args {
    pub fn run(self, global: &Global) -> Outcome {
        let location = Location::find(global.config.as_deref())?;
        let mut settings = Map::new();
        if let Some(workspace) = &global.workspace {
            settings.insert("workspacePath".to_owned(), Paths::starting_at(workspace).base.to_string_lossy().into());
        }
        let done = setup::init(&location, &self.sources, settings, self.force)?;
        if global.json {
            output::json(&done)?;
            return Ok(true);
        }
        let mut out = output::stdout();
        writeln!(out, "Wrote {}", location.file.display())?;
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
        writeln!(
            out,
            "Next: {BOLD}autorag-host{flag} refresh{BOLD:#}, then {BOLD}autorag-host{flag} search WORDS{BOLD:#}"
        )?;
        Ok(true)
    }
}
