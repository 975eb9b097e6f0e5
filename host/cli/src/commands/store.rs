use std::io::Write;

use autorag_engine::{
    ImportOptions, Replaced, StoreReport,
    model::{config::StoreBackend, text::counted},
};

use crate::{
    args::Global,
    output::{self, BAD, Failure, Outcome, printable},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Read every store whole, and check that it is what was written
    Verify {
        /// Which stores [default: all]
        #[arg(value_name = "SKILL[/INSTANCE]")]
        only: Vec<String>,
    },
    /// Copy documents and cursors from one back end to the other, without reading the sources
    Migrate {
        /// Which stores [default: all]
        #[arg(value_name = "SKILL[/INSTANCE]")]
        only: Vec<String>,
        /// The back end to fill
        #[arg(long)]
        to: Backend,
        /// Delete what it holds of those instances first
        #[arg(long)]
        replace: bool,
        /// Do not ask before deleting
        #[arg(long)]
        yes: bool,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Backend {
    Embedded,
    Opensearch,
}

impl Command {
    pub fn run(self, global: &Global) -> Outcome {
        let engine = global.engine()?;
        let (only, to, replace, yes) = match self {
            Self::Verify { only } => return print(&engine.maintenance().verify(&only)?, "sound", global),
            Self::Migrate { only, to, replace, yes } => (only, to, replace, yes),
        };
        let (backend, name) = match to {
            Backend::Embedded => (StoreBackend::Embedded, "embedded"),
            Backend::Opensearch => (StoreBackend::OpenSearch, "opensearch"),
        };
        let mut options = ImportOptions::default();
        (options.only, options.replace) = (only, replace);
        if replace && !yes {
            options.dry_run = true;
            let rehearsal = engine.maintenance().migrate(backend, &options)?;
            confirm_replacement(&engine.maintenance().replaced_by(&rehearsal, backend)?, yes)?;
            options.dry_run = false;
        }
        let report = engine.maintenance().migrate(backend, &options)?;
        print(&report, "copied", global)?;
        if report.ok && !global.json && engine.config().store.backend != backend {
            output::note(format_args!("To use the copy, set store.backend to \"{name}\"."));
        }
        Ok(report.ok)
    }
}

/// Asks before `--replace` deletes anything.
pub(super) fn confirm_replacement(stores: &[Replaced], is_agreed: bool) -> Result<(), Failure> {
    if is_agreed || stores.is_empty() {
        return Ok(());
    }
    let describe = |store: &Replaced| {
        let documents = store.documents.map_or("the unreadable store".to_owned(), |count| counted(count, "document"));
        let loss = if store.is_only_copy { " (what the copy lacks cannot be fetched again)" } else { "" };
        format!("{documents} of {}{loss}", store.key)
    };
    let parts: Vec<String> = stores.iter().map(describe).collect();
    output::confirm(&format!("Delete {}, and put the copy in their place?", parts.join(", ")))
}

/// Prints a line for each store: its number of documents, and what was `done` to them.
pub(super) fn print(report: &StoreReport, done: &str, global: &Global) -> Outcome {
    let names: Vec<String> = report.datasources.iter().map(|outcome| printable(&outcome.key.to_string())).collect();
    let width = names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
    if global.json {
        output::json(report)?;
    } else {
        for (name, outcome) in names.iter().zip(&report.datasources) {
            match outcome.ok {
                true => {
                    writeln!(output::stdout(), "{name:<width$}  {} {done}", counted(outcome.documents, "document"))?
                }
                false => writeln!(output::stdout(), "{name:<width$}  {BAD}failed{BAD:#}")?,
            }
        }
        print_diagnostics(report);
    }
    Ok(report.ok)
}

pub(super) fn print_diagnostics(report: &StoreReport) {
    output::diagnostics(report.datasources.iter().flat_map(|outcome| &outcome.diagnostics).chain(&report.diagnostics));
}
