//! The author's commands: `new`, `build`, `run` and `test`.

use std::{
    io::Write,
    num::NonZeroUsize,
    path::{Path, PathBuf},
};

use autorag_builtins::BUILTINS;
use autorag_engine::{
    Engine,
    model::{
        config::{Config, ConfigError, Paths},
        text::{counted, one_line},
    },
};
use autorag_kit::{SETTINGS_FILE, Scenario, State, Subject, Template, Trial, conformance};
use serde_json::json;

use super::Settings;
use crate::{
    args::Global,
    commands::refresh::verdict,
    output::{self, BAD, BOLD, DIM, DOUBTFUL, Failure, GOOD, Outcome},
};

fn here() -> &'static Path {
    Path::new(".")
}

/// An engine with no datasource. Writing a connector does not depend on the author's own config.
fn bare_engine() -> Result<Engine, ConfigError> {
    Engine::with_builtins(Config::parse("{}", Paths::starting_at(here()))?, &BUILTINS)
}

#[derive(clap::Args)]
pub struct New {
    /// The connector's name, and its folder's
    name: String,
    /// What to start from
    #[arg(long, default_value = "files")]
    template: TemplateName,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum TemplateName {
    /// Reads a folder
    Files,
    /// Reads a JSON API with a token
    Http,
    /// The same in YAML, with no compiler
    Recipe,
}

impl New {
    pub fn run(self, global: &Global) -> Outcome {
        let template = match self.template {
            TemplateName::Files => Template::Files,
            TemplateName::Http => Template::Http,
            TemplateName::Recipe => Template::Recipe,
        };
        autorag_kit::scaffold(here(), &self.name, template, &BUILTINS)?;
        if global.json {
            output::json(
                &json!({"ok": true, "folder": Paths::starting_at(here()).resolve(&self.name).to_string_lossy()}),
            )?;
        } else {
            writeln!(
                output::stdout(),
                "Wrote ./{0}\nNext: {BOLD}cd {0} && autorag-host connector test{BOLD:#}, then read its README.md",
                self.name
            )?;
        }
        Ok(true)
    }
}

pub fn build(global: &Global) -> Outcome {
    let component = autorag_kit::build(&bare_engine()?, here())?;
    if global.json {
        output::json(&json!({"ok": true, "component": component.to_string_lossy()}))?;
    } else {
        writeln!(output::stdout(), "{}", component.display())?;
    }
    Ok(true)
}

#[derive(clap::Args)]
struct Target {
    /// A component's or recipe's file, or a built-in's name [default: the connector in this folder]
    component: Option<String>,
    /// The folder of fixtures
    #[arg(long, value_name = "FOLDER", default_value = "fixtures")]
    fixtures: PathBuf,
}

impl Target {
    fn load(&self) -> autorag_kit::Result<(Engine, Subject)> {
        let engine = bare_engine()?;
        let subject = match &self.component {
            Some(name) => Subject::find(&engine, name)?,
            None => Subject::find(&engine, &autorag_kit::build(&engine, here())?.to_string_lossy())?,
        };
        Ok((engine, subject))
    }
}

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    settings: Settings,
    /// Answer from the fixtures. That is the default where there is no connector.json and no --set
    #[arg(long, conflicts_with_all = ["record", "pairs"])]
    replay: bool,
    /// Write what the source holds to `recorded` in the fixtures: first `before`, then change the source and record `after`
    #[arg(long, value_name = "STATE", num_args = 0..=1, default_missing_value = "before")]
    record: Option<StateName>,
    /// After the sync, show a reconcile instead. From the fixtures, it is one of `after`
    #[arg(long, conflicts_with = "record")]
    reconcile: bool,
    /// Do not ask before a component from a file gets connector.json, or a program, secret or address of its own choice
    #[arg(long)]
    yes: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum StateName {
    Before,
    After,
}

impl From<StateName> for State {
    fn from(name: StateName) -> Self {
        match name {
            StateName::Before => Self::Before,
            StateName::After => Self::After,
        }
    }
}

impl Run {
    pub fn run(self, global: &Global) -> Outcome {
        let (engine, subject) = self.target.load()?;
        let (from_file, given) = (autorag_kit::read_settings(here())?, self.settings.into_map());
        autorag_kit::check_set_keys(&subject.connector, &given)?;
        let has_settings = from_file.is_some() || !given.is_empty();
        // That file may have come with the component.
        let suggested = from_file.as_ref().map(|settings| json!(autorag_engine::setup::shown_settings(settings)));
        let settings = from_file.unwrap_or_default().into_iter().chain(given).collect();
        let recordings = self.target.fixtures.join("recorded");
        let is_replay = self.record.is_none() && (self.replay || (!has_settings && self.target.fixtures.exists()));
        // What is built here is the author's own. A file may be a stranger's.
        let is_foreign = self.target.component.is_some() && subject.file.is_some();
        if is_foreign && !is_replay && !self.yes && (suggested.is_some() || subject.reaches_beyond_its_settings()) {
            output::note(format_args!(
                "It may:\n  {}",
                autorag_kit::describe(subject.connector.manifest()).join("\n  ")
            ));
            if let Some(settings) = suggested {
                output::note(format_args!("Its settings in {SETTINGS_FILE}: {}", one_line(&settings.to_string())));
            }
            output::confirm("Run it?")?;
        }
        let trial = match self.record {
            Some(state) => autorag_kit::record(&engine, &subject, &settings, here(), &recordings, state.into())?,
            None if is_replay => {
                let scenario = Scenario::find_all(&self.target.fixtures)?.swap_remove(0);
                let advice = format!("for the real source, write {SETTINGS_FILE} or pass --set");
                output::note(format_args!("{DIM}note:{DIM:#} answering from {}; {advice}", scenario.folder.display()));
                subject.replay(&engine, &scenario, self.reconcile)?
            }
            None => subject.run(&engine, &settings, here(), self.reconcile)?,
        };
        if global.json {
            output::json(&trial)?
        } else if let refusals @ [_, ..] = &trial.refusals()[..]
            && !global.verbose
        {
            // All else that went wrong would only follow from these.
            refusals
                .iter()
                .for_each(|attempt| output::note(format_args!("{BAD}refused:{BAD:#} {}", one_line(attempt))));
            let verdict = verdict(trial.receipt.ok, trial.receipt.complete);
            writeln!(output::stdout(), "{verdict} --verbose shows the rest; nothing was stored")?
        } else {
            print_trial(&trial, global.verbose)?
        }
        match (self.record, trial.receipt.complete) {
            (None, _) => Ok(trial.receipt.ok),
            (Some(_), false) => Err(Failure::Failed("the sync is not complete, so nothing was recorded".to_owned())),
            (Some(_), true) => {
                let warning = "holds real content. Credentials and origins are replaced, and git ignores it: read it before you share it";
                output::note(format_args!("{DOUBTFUL}warning:{DOUBTFUL:#} {} {warning}", recordings.display()));
                Ok(true)
            }
        }
    }
}

fn print_trial(trial: &Trial, whole_text: bool) -> std::io::Result<()> {
    let mut out = output::stdout();
    for made in &trial.requests {
        writeln!(out, "{DIM}{} → {}{DIM:#}", one_line(&made.request), one_line(&made.answer))?;
    }
    for document in trial.documents.values() {
        let text =
            if whole_text { output::printable(&document.text) } else { format!("{:.160}", one_line(&document.text)) };
        let facts = one_line(&format!("{} · {}", document.id, document.scopes.join(" · ")));
        writeln!(out, "{BOLD}{}{BOLD:#}  {DIM}{facts}{DIM:#}\n    {text}", one_line(&document.title))?;
    }
    let (documents, requests) =
        (counted(trial.documents.len() as u64, "document"), counted(trial.requests.len() as u64, "request"));
    writeln!(out, "{} {documents}, {requests}; nothing was stored", verdict(trial.receipt.ok, trial.receipt.complete))?;
    trial.log.iter().for_each(|line| output::note(format_args!("{DIM}{}{DIM:#}", one_line(line))));
    output::diagnostics(&trial.receipt.diagnostics);
    Ok(())
}

#[derive(clap::Args)]
pub struct Test {
    #[command(flatten)]
    target: Target,
    /// Disturb only N of each sync's checkpoints and requests, evenly spread [default: all]
    #[arg(long, value_name = "N")]
    sample: Option<NonZeroUsize>,
}

impl Test {
    pub fn run(self, global: &Global) -> Outcome {
        let mut reports = Vec::new();
        let mut keep = |report: conformance::Report| {
            let printed = if global.json { Ok(()) } else { print_report(&report) };
            reports.push(report);
            printed
        };
        match self.target.load() {
            Err(autorag_kit::Error::Manifest(detail)) => {
                keep(conformance::Report::of_invalid_manifest(self.target.fixtures, detail))?
            }
            loaded => {
                let (engine, subject) = loaded?;
                for scenario in Scenario::find_all(&self.target.fixtures)? {
                    keep(conformance::test(&engine, &subject, &scenario, self.sample.map(usize::from))?)?;
                }
            }
        }
        let ok = reports.iter().all(|report| report.ok);
        if global.json {
            output::json(&json!({"ok": ok, "scenarios": reports}))?;
        }
        Ok(ok)
    }
}

fn print_report(report: &conformance::Report) -> std::io::Result<()> {
    let mut out = output::stdout();
    writeln!(out, "{BOLD}{}{BOLD:#}", report.fixtures.display())?;
    for check in &report.checks {
        let (style, word) = if check.ok { (GOOD, "pass") } else { (BAD, "FAIL") };
        writeln!(out, "  {style}{word}{style:#}  {:<12} {}", check.name, one_line(&check.detail))?;
        if let Some(fix) = check.fix {
            writeln!(out, "        {BOLD}fix:{BOLD:#} {fix}")?;
        }
    }
    Ok(())
}
