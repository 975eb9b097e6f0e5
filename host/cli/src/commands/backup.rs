use std::{
    fs::File,
    io::{self, BufReader, BufWriter, IsTerminal},
    path::PathBuf,
};

use autorag_engine::ImportOptions;

use super::store::{confirm_replacement, print, print_diagnostics};
use crate::{
    args::Global,
    output::{Failure, Outcome},
};

#[derive(clap::Args)]
pub struct ExportArgs {
    /// A file that does not exist yet, or - for stdout
    file: PathBuf,
    /// Which stores [default: all]
    #[arg(value_name = "SKILL[/INSTANCE]")]
    only: Vec<String>,
}

#[derive(clap::Args)]
pub struct ImportArgs {
    /// What `export` wrote, or - for stdin
    file: PathBuf,
    /// Which of its instances [default: all that the config has]
    #[arg(value_name = "SKILL[/INSTANCE]")]
    only: Vec<String>,
    /// Delete what their stores hold, once the backup has been read through without a fault
    #[arg(long)]
    replace: bool,
    /// Do not ask before deleting
    #[arg(long)]
    yes: bool,
    /// Only check the backup
    #[arg(long)]
    dry_run: bool,
}

impl ExportArgs {
    pub fn run(self, global: &Global) -> Outcome {
        let engine = global.engine()?;
        if self.file.as_os_str() == "-" {
            if io::stdout().is_terminal() {
                return Err(Failure::Usage(
                    "a backup holds text that could drive a terminal; name a file, or use a pipe".to_owned(),
                ));
            }
            let report = engine.maintenance().export(&self.only, &mut BufWriter::new(io::stdout().lock()))?;
            print_diagnostics(&report);
            return Ok(report.ok);
        }
        // An export that fails is not to have destroyed the last one that did not.
        let file = autorag_platform::private_file_options().write(true).create_new(true).open(&self.file);
        let file = file.map_err(|error| Failure::Usage(format!("cannot create {}: {error}", self.file.display())))?;
        let report = engine.maintenance().export(&self.only, &mut BufWriter::new(&file));
        let report = report.inspect_err(|_| drop(std::fs::remove_file(&self.file)))?;
        file.sync_all()?;
        print(&report, "exported", global)
    }
}

impl ImportArgs {
    pub fn run(self, global: &Global) -> Outcome {
        let (engine, is_stdin) = (global.engine()?, self.file.as_os_str() == "-");
        let import = |dry_run| {
            let mut options = ImportOptions::default();
            (options.only, options.replace, options.dry_run) = (self.only.clone(), self.replace, dry_run);
            if is_stdin {
                return Ok::<_, Failure>(engine.maintenance().import(&mut io::stdin().lock(), &options)?);
            }
            let unreadable = |error| Failure::Usage(format!("cannot read {}: {error}", self.file.display()));
            Ok(engine
                .maintenance()
                .import(&mut BufReader::new(File::open(&self.file).map_err(unreadable)?), &options)?)
        };
        if self.replace && !self.dry_run && !self.file.is_file() && (is_stdin || self.file.exists()) {
            return Err(Failure::Usage(
                "--replace reads the backup twice, so give it a file and not a pipe".to_owned(),
            ));
        }
        if self.replace || self.dry_run {
            let rehearsal = import(true)?;
            if self.dry_run || !rehearsal.ok {
                return print(&rehearsal, "can be imported; nothing was changed", global);
            }
            confirm_replacement(
                &engine.maintenance().replaced_by(&rehearsal, engine.config().store.backend)?,
                self.yes,
            )?;
        }
        print(&import(false)?, "imported", global)
    }
}
