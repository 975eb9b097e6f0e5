//! The operator's commands: `add`, `update`, `remove`, `list` and `inspect`.

use std::io::Write;

use autorag_engine::model::text::one_line;
use autorag_engine::{Engine, model::config::Location};
use autorag_kit::install::{self, AddOptions, Component, Kind, Proposal, Source, Summary};
use serde_json::{Value, json};

use super::{Settings, engine_and_location};
use crate::{
    args::Global,
    output::{self, BOLD, DIM, DOUBTFUL, Failure, Outcome},
};

#[derive(clap::Args)]
struct Consent {
    /// The SHA-256 that the component must have
    #[arg(long, value_name = "HEX")]
    sha256: Option<String>,
    /// Do not ask
    #[arg(long)]
    yes: bool,
}

#[derive(clap::Args)]
pub struct Add {
    /// The component. A connector.json beside the file gives its first settings
    #[arg(value_name = "FILE|URL")]
    source: String,
    /// Its name in the config [default: its own]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    settings: Settings,
    /// Also grant it to searches without a profile
    #[arg(long)]
    grant: bool,
    #[command(flatten)]
    consent: Consent,
}

impl Add {
    pub fn run(self, global: &Global) -> Outcome {
        let (engine, location) = engine_and_location(global)?;
        let source = Source { place: &self.source, sha256: self.consent.sha256.as_deref() };
        let options = AddOptions { name: self.name, settings: self.settings.into_map(), grant: self.grant };
        let proposal = install::add(&engine, &location, source, options)?;
        agree(&proposal, "Add it?", &self.consent, global)?;
        let name = &proposal.name;
        if !global.json {
            let target = if proposal.component.kind == Kind::Connector { format!(" {name}") } else { String::new() };
            writeln!(
                output::stdout(),
                "Added `{name}` to {}. Next: {BOLD}autorag-host refresh{target}{BOLD:#}",
                one_line(&location.file.to_string_lossy())
            )?;
        }
        if proposal.component.kind == Kind::Connector && !self.grant {
            output::note(format_args!(
                "Nobody can search it yet. `autorag-host add {name}` asks for its settings and grants it."
            ));
        }
        Ok(true)
    }
}

#[derive(clap::Args)]
pub struct Update {
    /// Its name in the config
    name: String,
    /// The new component [default: what its file now holds]
    #[arg(value_name = "FILE|URL")]
    source: Option<String>,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    consent: Consent,
}

impl Update {
    pub fn run(self, global: &Global) -> Outcome {
        let (engine, location) = engine_and_location(global)?;
        let (settings, sha256) = (self.settings.into_map(), self.consent.sha256.as_deref());
        let has_settings = !settings.is_empty();
        let proposal = install::update(&engine, &location, &self.name, self.source.as_deref(), sha256, settings)?;
        let consent = Consent { yes: self.consent.yes || proposal.is_current, sha256: None };
        agree(&proposal, "Update it?", &consent, global)?;
        if !global.json {
            let outcome = match (proposal.is_current, proposal.component.kind) {
                (true, _) if has_settings => "has its new settings",
                (true, _) => "is pinned to this component already",
                (false, Kind::Connector) => {
                    "is updated, with its config and data. Its next refresh reads everything again"
                }
                (false, _) => "is updated, with its config and data",
            };
            writeln!(output::stdout(), "`{}` {outcome}.", self.name)?;
        }
        Ok(true)
    }
}

/// Shows what the connector in a file may reach, and asks. Nothing is written.
pub(crate) fn propose(engine: &Engine, location: &Location, file: &str, agreed: bool) -> Result<Proposal, Failure> {
    let advice = "use `autorag-host connector add` with --set for its required settings, and then `add` with its name";
    if file.contains("://") {
        return Err(Failure::Usage(format!("this is a component's address; {advice}")));
    }
    let proposal = install::add(engine, location, Source { place: file, sha256: None }, AddOptions::default())?;
    if proposal.component.kind != Kind::Connector {
        return Err(Failure::Usage(format!("{file} is an extractor; use `autorag-host connector add`")));
    }
    output::note(describe(&proposal));
    if !agreed {
        output::confirm("Trust it with that?")?;
    }
    Ok(proposal)
}

fn describe(proposal: &Proposal) -> String {
    let Proposal { name, component, sha256, new_needs, dropped_needs, settings, .. } = proposal;
    let needs =
        component.needs.iter().map(|need| format!("{} {need}", if new_needs.contains(need) { "+" } else { " " }));
    let mut text = introduce(name, component, sha256, needs);
    if !dropped_needs.is_empty() {
        text += &format!("\nIt no longer asks to:\n  - {}", dropped_needs.join("\n  - "));
    }
    if !settings.is_empty() {
        text += &format!("\nIts settings: {}", one_line(&json!(settings).to_string()));
    }
    text
}

/// Shows a proposal, asks, and applies it.
fn agree(proposal: &Proposal, question: &str, consent: &Consent, global: &Global) -> Result<(), Failure> {
    let text = describe(proposal);
    if global.json {
        output::note(text)
    } else {
        writeln!(output::stdout(), "{text}")?
    }
    for warning in &proposal.warnings {
        output::note(format_args!("{DOUBTFUL}warning:{DOUBTFUL:#} {}", one_line(warning)));
    }
    if let Some(mistake) = &proposal.mistake {
        return Err(Failure::Usage(format!(
            "{}; give it with --set KEY=VALUE. Nothing was changed",
            one_line(mistake)
        )));
    }
    if !consent.yes {
        output::confirm(question)?;
    }
    proposal.apply()?;
    if global.json {
        let mut answer = json!(proposal);
        answer["ok"] = true.into();
        output::json(&answer)?;
    }
    Ok(())
}

fn introduce(
    name: &str,
    Summary { version, description, .. }: &Summary,
    sha256: &str,
    needs: impl Iterator<Item = String>,
) -> String {
    let needs: String = needs.map(|need| format!("\n  {need}")).collect();
    let reach = if needs.is_empty() {
        "It can reach nothing: no file, address, program or secret.".to_owned()
    } else {
        format!("It may:{needs}\nand nothing else.")
    };
    let cut = if one_line(description).chars().count() > 600 { "…" } else { "" };
    // The author's words are kept short and on one line, so that they cannot pass for ours.
    format!(
        "{BOLD}{name} {:.40}{BOLD:#}  {DIM}sha256 {sha256}{DIM:#}\nIts author says: {:.600}{cut}\n{reach}",
        one_line(version),
        one_line(description)
    )
}

#[derive(clap::Args)]
pub struct Remove {
    /// Its name in the config
    name: String,
    /// Leave its stores on disk
    #[arg(long)]
    keep_data: bool,
    /// Do not ask
    #[arg(long)]
    yes: bool,
}

impl Remove {
    pub fn run(self, global: &Global) -> Outcome {
        let (engine, location) = engine_and_location(global)?;
        let removal = install::remove(&location, &self.name, engine.builtins())?;
        if removal.kind == Kind::Connector && !self.keep_data && !self.yes {
            output::confirm(&format!("Remove `{}` and delete all that it has indexed?", self.name))?;
        }
        removal.apply(&engine, self.keep_data)?;
        if global.json {
            output::json(&json!({"ok": true, "name": self.name}))?;
        } else {
            writeln!(output::stdout(), "Removed `{}`. Its component's file is left where it is.", self.name)?;
        }
        Ok(true)
    }
}

pub fn list(global: &Global) -> Outcome {
    let listed = install::list(&engine_and_location(global)?.1, &autorag_builtins::BUILTINS)?;
    if global.json {
        output::json(&json!({"connectors": listed}))?;
        return Ok(true);
    }
    for entry in &listed {
        let about = entry.component.as_deref().or_else(|| entry.description.as_deref()?.split(". ").next());
        let [kind, state] =
            [json!(entry.kind), json!(entry.state)].map(|word| word.as_str().unwrap_or_default().to_owned());
        let (name, about) = (one_line(&entry.name), one_line(about.unwrap_or_default()));
        writeln!(output::stdout(), "{BOLD}{name:<14}{BOLD:#} {kind}  {state:<9} {DIM}{about}{DIM:#}")?;
    }
    Ok(true)
}

#[derive(clap::Args)]
pub struct Inspect {
    /// A connector's name, or a component's file or URL
    #[arg(value_name = "NAME|FILE|URL")]
    connector: String,
}

impl Inspect {
    pub fn run(self, global: &Global) -> Outcome {
        let component = Component::find(&engine_and_location(global)?.0, &self.connector)?;
        let Component { summary, sha256, .. } = &component;
        if global.json {
            output::json(&json!({"sha256": sha256, "component": summary, "configSchema": component.config_schema()}))?;
            return Ok(true);
        }
        let mut out = output::stdout();
        writeln!(out, "{}", introduce(&summary.name, summary, sha256, summary.needs.iter().cloned()))?;
        let Some(schema) = component.config_schema() else { return Ok(true) };
        writeln!(out, "Settings:")?;
        for (key, property) in schema["properties"].as_object().into_iter().flatten() {
            let is_required =
                schema["required"].as_array().is_some_and(|keys| keys.contains(&Value::from(key.as_str())));
            let about = one_line(property["description"].as_str().unwrap_or_default());
            writeln!(
                out,
                "  {BOLD}{:<18}{BOLD:#} {}{about}",
                one_line(key),
                if is_required { "(required) " } else { "" }
            )?;
        }
        Ok(true)
    }
}
