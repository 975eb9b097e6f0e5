use std::{
    io::{self, Write},
    sync::Arc,
};

use autorag_engine::{Engine, InstanceReceipt, Receipt, RefreshOptions};

use crate::{
    args::Global,
    output::{self, BAD, DIM, DOUBTFUL, GOOD, Outcome, count, printable},
    progress::Display,
};

#[derive(clap::Args)]
pub struct Args {
    /// What to refresh [default: everything]
    #[arg(value_name = "SKILL[/INSTANCE]")]
    only: Vec<String>,
    /// Read everything again, and accept a source that is empty
    #[arg(long)]
    force: bool,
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
        let receipt = refresh(&global.engine()?, &RefreshOptions::new(self.only, self.force), global)?;
        if global.json {
            output::json(&receipt)?;
        } else {
            print(&receipt)?;
        }
        Ok(receipt.ok)
    }
}

/// Refreshes with a progress display.
pub(super) fn refresh(engine: &Engine, options: &RefreshOptions, global: &Global) -> Result<Receipt, output::Failure> {
    Ok(engine.refresh(options, Arc::new(Display::new(global.verbose)))?)
}

pub(super) fn print(receipt: &Receipt) -> io::Result<()> {
    let width = receipt.datasources.iter().map(|instance| instance.key.to_string().chars().count()).max().unwrap_or(0);
    for instance in &receipt.datasources {
        let InstanceReceipt { added, updated, deleted, unchanged, skipped, .. } = *instance;
        let counts = [
            (added, "added"),
            (updated, "updated"),
            (deleted, "deleted"),
            (unchanged, "unchanged"),
            (skipped, "skipped"),
        ];
        let counts: Vec<String> = counts
            .iter()
            .filter(|(number, _)| *number > 0)
            .map(|(number, what)| format!("{} {what}", count(*number)))
            .collect();
        writeln!(
            output::stdout(),
            "{:<width$}  {}  {}  {DIM}{:.1} s{DIM:#}",
            printable(&instance.key.to_string()),
            verdict(instance.ok, instance.complete),
            if counts.is_empty() { "no documents".to_owned() } else { counts.join(", ") },
            instance.took_ms as f64 / 1000.0,
        )?;
        output::diagnostics(&instance.diagnostics);
    }
    output::diagnostics(&receipt.diagnostics);
    Ok(())
}

pub(super) fn verdict(ok: bool, complete: bool) -> String {
    let (style, word) = match (ok, complete) {
        (false, _) => (BAD, "failed"),
        (true, false) => (DOUBTFUL, "incomplete"),
        (true, true) => (GOOD, "complete"),
    };
    format!("{style}{word:<10}{style:#}")
}
