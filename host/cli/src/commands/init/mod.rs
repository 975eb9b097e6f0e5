mod review;

use std::{
    collections::BTreeSet,
    io::{self, Write},
    path::{Path, PathBuf},
};

use autorag_builtins::BUILTINS;
use autorag_engine::{
    model::{
        config::{Location, Paths},
        text::{counted, one_line},
    },
    setup::{self, Initialised, Recognised},
};
use serde_json::{Map, Value, json};

use crate::{
    args::Global,
    output::{self, BOLD, Failure, Outcome, printable},
};

/// How many of the places in which mail or chat was found are named.
const MAX_NAMED_PLACES: usize = 5;

#[derive(clap::Args)]
pub struct Args {
    /// Folders of documents, Obsidian vaults, mbox files, Takeout ZIPs, Maildirs, exports, OPML files or the addresses of feeds and sites
    #[arg(value_name = "PATH|URL")]
    sources: Vec<String>,
    /// Replace an existing config, keeping a copy of it, its denials and the names of the sources that are given again
    #[arg(long)]
    force: bool,
    /// Start from another config, such as AutoRAG's autorag.config.json, after showing what it would allow
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// Do not ask
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    embedder: Embedder,
}

#[derive(clap::Args, Default, serde::Serialize)]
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
        if let Some(service) = self.sources.iter().find(|source| setup::is_service(source, &BUILTINS)) {
            if location.file.exists() || self.from.is_some() || json!(self.embedder) != json!(Embedder::default()) {
                return Err(Failure::Usage(format!(
                    "{service} is a service; give it to `autorag-host add` afterwards"
                )));
            }
            return super::add::Args { sources: self.sources, yes: self.yes, ..Default::default() }.run(global);
        }
        let mut settings = Map::new();
        if let Some(file) = self.from.as_ref().filter(|_| self.force || !location.file.exists()) {
            settings = setup::read_foreign(file, &BUILTINS)?;
            output::note(printable(&review::describe(file, &settings, &location)?));
            if !self.yes {
                output::confirm("Make it your config?")?;
            }
        } else if let Err(hint) = setup::refuse_legacy_file(&location) {
            output::note(printable(&format!("{hint}, with --force once there is a config")));
        }
        if let Some(workspace) = &global.workspace {
            settings.insert("workspacePath".to_owned(), Paths::starting_at(workspace).base.to_string_lossy().into());
        }
        if let Value::Object(mut embedder) = json!(self.embedder) {
            embedder.retain(|_, value| !value.is_null());
            settings.extend((!embedder.is_empty()).then(|| ("minSync".to_owned(), json!({"embedder": embedder}))));
        }
        let done = setup::init(&location, &self.sources, settings, self.force, &BUILTINS)?;
        if global.json {
            output::json(&done)?;
            return Ok(true);
        }
        let mut out = output::stdout();
        writeln!(out, "Wrote {}", printable(&location.file.to_string_lossy()))?;
        if let Some(copy) = &done.old_config {
            writeln!(out, "The old config is kept as {}", printable(&copy.to_string_lossy()))?;
            done.dropped.iter().try_for_each(|line| writeln!(out, "  {}", one_line(line)))?;
        }
        if done.sources.is_empty() && self.from.is_none() {
            writeln!(out, "Next: {BOLD}autorag-host add{BOLD:#}")?;
            return Ok(true);
        }
        print_sources(&mut out, &done)?;
        print_next_steps(global)?;
        Ok(true)
    }
}

pub(super) fn print_next_steps(global: &Global) -> io::Result<()> {
    let flag = global.config.as_ref().map(|file| format!(" --config {}", file.display())).unwrap_or_default();
    let flag = printable(&flag);
    writeln!(
        output::stdout(),
        "Next: {BOLD}autorag-host{flag} refresh{BOLD:#}, then {BOLD}autorag-host{flag} search WORDS{BOLD:#}"
    )
}

pub(super) fn print_source(out: &mut impl Write, source: &Recognised) -> io::Result<()> {
    writeln!(out, "  {BOLD}{:<24}{BOLD:#} {}", one_line(&source.key.to_string()), one_line(&source.source))?;
    for found in &source.found {
        let places = found.paths.iter().map(|path| Path::new(path).iter().take(2).collect::<PathBuf>());
        let places: BTreeSet<String> = places.map(|place| one_line(&place.to_string_lossy())).collect();
        let mut named: Vec<&str> = places.iter().take(MAX_NAMED_PLACES).map(String::as_str).collect();
        named.extend((places.len() > MAX_NAMED_PLACES).then_some("…"));
        let (key, count) = (one_line(&found.key.to_string()), counted(found.paths.len() as u64, "item"));
        writeln!(out, "    {BOLD}{key:<22}{BOLD:#} {count} in it: {}", named.join(", "))?;
    }
    Ok(())
}

fn print_sources(out: &mut impl Write, done: &Initialised) -> io::Result<()> {
    done.sources.iter().try_for_each(|source| print_source(out, source))?;
    if !done.sources.is_empty() {
        writeln!(out, "You are granted all of these.")?;
    }
    let seen: Vec<String> = done.agent_sees.iter().map(ToString::to_string).collect();
    let seen = if seen.is_empty() { "nothing".to_owned() } else { one_line(&seen.join(", ")) };
    writeln!(out, "The profile `agent` sees {seen}.")?;
    if !done.denied_to_agent.is_empty() {
        writeln!(out, "  It is denied {}.", one_line(&done.denied_to_agent.join(", ")))?;
    }
    if !done.hidden_from_agent.is_empty() {
        writeln!(out, "  It does not see what is tagged pii: {}.", done.hidden_from_agent.join(", "))?;
    }
    Ok(())
}
