use std::{
    io::{self, Write},
    sync::Arc,
};

use autorag_engine::{Engine, InstanceReceipt, Receipt, RefreshOptions};

use crate::{
    args::Global,
    output::{self, BAD, DIM, DOUBTFUL, Failure, GOOD, Outcome, count, printable},
    progress::Display,
    signal,
};

#[derive(clap::Args)]
pub struct Args {
    /// What to refresh [default: everything]
    #[arg(value_name = "SKILL[/INSTANCE]")]
    only: Vec<String>,
    /// Read everything again, and accept a source that is empty
    #[arg(long)]
    force: bool,
    /// Also look for edits and deletions among old items, as is done once a day
    #[arg(long, conflicts_with_all = ["force", "due"])]
    reconcile: bool,
    /// Only what is due by its schedule, for running from system cron
    #[arg(long)]
    due: bool,
    /// What runs: bm25 reads the sources and indexes keywords, and semantic embeds what is stored
    #[arg(long, value_name = "CSV", value_delimiter = ',', default_value = "all")]
    method: Vec<Method>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Method {
    All,
    Datasources,
    Bm25,
    Parsed,
    #[value(alias = "minsync")]
    Semantic,
    Jikji,
}

impl Args {
    pub fn run(self, global: &Global) -> Outcome {
        let reads_sources = self.method.iter().any(|method| !matches!(method, Method::Semantic | Method::Jikji));
        let insists = self.method.contains(&Method::Semantic);
        if !reads_sources && !insists {
            return prepare_jikji(global);
        }
        let mut options = RefreshOptions::new(self.only, self.force);
        options.due = self.due;
        options.reconcile = self.reconcile;
        let embeds = insists || self.method.contains(&Method::All);
        let reads_scans = self.method.contains(&Method::All);
        run(&options, Steps { reads_sources, embeds, reads_scans, insists }, global)
    }
}

fn prepare_jikji(global: &Global) -> Outcome {
    let engine = global.engine()?;
    if engine.config().jikji.is_none() {
        return Err(Failure::Usage("--method: the config has no `jikji`; use bm25, semantic or all".to_owned()));
    }
    let mut receipt = Receipt::default();
    receipt.diagnostics = autorag_engine::ask::prepare_jikji(engine.config());
    receipt.ok = receipt.diagnostics.is_empty();
    if global.json {
        output::json(&receipt)?
    } else {
        print(&receipt)?
    }
    Ok(receipt.ok)
}

#[derive(Clone, Copy)]
struct Steps {
    reads_sources: bool,
    embeds: bool,
    reads_scans: bool,
    /// Without a model, search still works. That is a failure only for someone who asked for vectors by name.
    insists: bool,
}

/// Refreshes and prints the receipt. A signal ends it at a checkpoint, as a failure.
pub(super) fn report(options: &RefreshOptions, global: &Global) -> Outcome {
    run(options, Steps { reads_sources: true, embeds: true, reads_scans: true, insists: false }, global)
}

fn run(
    options: &RefreshOptions,
    Steps { reads_sources, embeds, reads_scans, insists }: Steps,
    global: &Global,
) -> Outcome {
    let engine = global.engine()?;
    signal::listen();
    let mut receipt = if reads_sources { refresh(&engine, options)? } else { Receipt::default() };
    if !global.json {
        print(&receipt)?;
    }
    if embeds && !signal::stopper().is_stopping() {
        receipt.semantic = super::embed::embed(&engine, options.only.clone())?;
        if !reads_sources && receipt.semantic.is_none() {
            let switches = "\"semantic\": false, \"minSync\": false or AUTORAG_SEMANTIC";
            return Err(Failure::Usage(format!("--method: semantic search is switched off by {switches}")));
        }
    }
    if reads_scans && !signal::stopper().is_stopping() {
        super::ocr::read_scans(&engine, &options.only, &mut receipt, global)?;
    }
    let is_embedded = !insists || receipt.semantic.as_ref().is_none_or(|semantic| semantic.ok);
    receipt.ok = (receipt.ok || !reads_sources) && is_embedded;
    if global.json {
        output::json(&receipt)?;
    } else if let Some(semantic) = &receipt.semantic {
        super::embed::print(semantic)?;
    }
    Ok(receipt.ok && !signal::stopper().is_stopping())
}

/// Refreshes with a progress display.
pub(super) fn refresh(engine: &Engine, options: &RefreshOptions) -> Result<Receipt, Failure> {
    Ok(engine.refresh(options, Arc::new(Display::default()))?)
}

pub(super) fn print(receipt: &Receipt) -> io::Result<()> {
    let width = receipt.datasources.iter().map(|instance| instance.key.to_string().chars().count()).max().unwrap_or(0);
    for instance in &receipt.datasources {
        writeln!(output::stdout(), "{}", summary(instance, width))?;
        output::diagnostics(&instance.diagnostics);
    }
    output::diagnostics(&receipt.diagnostics);
    Ok(())
}

/// An instance's line of a receipt, with its name padded to `width`.
pub(super) fn summary(instance: &InstanceReceipt, width: usize) -> String {
    let InstanceReceipt { added, updated, deleted, unchanged, skipped, .. } = *instance;
    let counts =
        [(added, "added"), (updated, "updated"), (deleted, "deleted"), (unchanged, "unchanged"), (skipped, "skipped")];
    let counts: Vec<String> = counts
        .iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, what)| format!("{} {what}", count(*number)))
        .collect();
    format!(
        "{:<width$}  {}  {}  {DIM}{:.1} s{DIM:#}",
        printable(&instance.key.to_string()),
        verdict(instance.ok, instance.complete),
        if counts.is_empty() { "no documents".to_owned() } else { counts.join(", ") },
        instance.took_ms as f64 / 1000.0,
    )
}

pub(super) fn verdict(ok: bool, complete: bool) -> String {
    let (style, word) = match (ok, complete) {
        (false, _) => (BAD, "failed"),
        (true, false) => (DOUBTFUL, "incomplete"),
        (true, true) => (GOOD, "complete"),
    };
    format!("{style}{word:<10}{style:#}")
}
