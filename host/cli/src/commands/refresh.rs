use std::{
    io::{self, Write},
    sync::Arc,
};

use autorag_engine::{Engine, InstanceReceipt, Receipt, RefreshOptions};

use crate::{
    args::Global,
    output::{self, BAD, DIM, DOUBTFUL, GOOD, Outcome, count, printable},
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
    /// Only what is due by its schedule, for running from system cron
    #[arg(long)]
    due: bool,
    /// The indexes to refresh, by AutoRAG's names
    #[arg(long, value_name = "CSV", value_delimiter = ',', default_value = "all")]
    method: Vec<Method>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Method {
    All,
    Datasources,
    Bm25,
    Parsed,
    Minsync,
    Jikji,
}

impl Args {
    pub fn run(self, global: &Global) -> Outcome {
        if self.method.iter().all(|method| matches!(method, Method::Minsync | Method::Jikji)) {
            return Err(output::Failure::Usage(
                "--method: only the keyword index is kept; add bm25, or leave the flag out".to_owned(),
            ));
        }
        let mut options = RefreshOptions::new(self.only, self.force);
        options.due = self.due;
        report(&options, global)
    }
}

/// Refreshes and prints the receipt. A signal ends it at a checkpoint, as a failure.
pub(super) fn report(options: &RefreshOptions, global: &Global) -> Outcome {
    let engine = global.engine()?;
    signal::listen();
    let receipt = refresh(&engine, options, global)?;
    if global.json {
        output::json(&receipt)?;
    } else {
        print(&receipt)?;
    }
    Ok(receipt.ok && !signal::stopper().is_stopping())
}

/// Refreshes with a progress display.
pub(super) fn refresh(engine: &Engine, options: &RefreshOptions, global: &Global) -> Result<Receipt, output::Failure> {
    Ok(engine.refresh(options, Arc::new(Display::new(global.verbose)))?)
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
