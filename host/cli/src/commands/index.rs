use std::io::Write;

use autorag_engine::IndexAction;

use crate::{
    args::Global,
    output::{self, Outcome, printable},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Delete the stores, so that the next refresh starts from nothing
    Reset(Args),
    /// Chunk and index the stored text again, without reading the sources
    Rebuild(Args),
}

#[derive(clap::Args)]
pub struct Args {
    /// Which stores [default: all]
    #[arg(value_name = "SKILL[/INSTANCE]")]
    only: Vec<String>,
    /// Do not ask
    #[arg(long)]
    yes: bool,
}

impl Command {
    pub fn run(self, global: &Global) -> Outcome {
        let (action, Args { only, yes }) = match self {
            Self::Reset(args) => (IndexAction::Reset, args),
            Self::Rebuild(args) => (IndexAction::Rebuild, args),
        };
        let engine = global.engine()?;
        if action == IndexAction::Reset && !yes {
            let names: Vec<String> = engine.maintenance().instances(&only)?.iter().map(ToString::to_string).collect();
            let loss = "The next refresh has to fetch everything again.";
            output::confirm(&format!("Delete the stores of {}? {loss}", names.join(", ")))?;
        }
        let report = engine.maintenance().maintain(action, &only)?;
        if global.json {
            output::json(&report)?;
            return Ok(report.ok);
        }
        for (done, names) in [("Removed", &report.removed), ("Rebuilt", &report.rebuilt)] {
            names.iter().try_for_each(|name| writeln!(output::stdout(), "{done} {}", printable(name)))?;
        }
        if report.ok && report.removed.is_empty() && report.rebuilt.is_empty() {
            output::note("Nothing is indexed.");
        }
        output::diagnostics(&report.diagnostics);
        Ok(report.ok)
    }
}
