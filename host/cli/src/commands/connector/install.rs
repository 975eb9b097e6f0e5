//! The operator's commands: `add`, `update`, `remove`, `list` and `inspect`.

use std::io::Write;

use autorag_engine::{IndexAction, builtins, model::text::one_line, setup, sha256};
use autorag_kit::{
    Subject,
    install::{self, AddOptions, Proposal, Source},
};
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
    /// The skill's name [default: the connector's own]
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
        let skill = &proposal.skill;
        if !global.json {
            writeln!(output::stdout(), "Added `{skill}` to {}. Next: {BOLD}autorag-host refresh {skill}{BOLD:#}", location.file.display())?;
        }
        if !self.grant {
            let advice = format!("add its first tag to allowedTags and \"/{skill}/**\" to allowedScopes, under datasourceAccess or a profile");
            output::note(format_args!("Nobody can search it yet: {advice}."));
        }
        Ok(true)
    }
}

#[derive(clap::Args)]
pub struct Update {
    /// The skill
    name: String,
    /// The new component [default: what the skill's file now holds]
    #[arg(value_name = "FILE|URL")]
    source: Option<String>,
    #[command(flatten)]
    consent: Consent,
}

impl Update {
    pub fn run(self, global: &Global) -> Outcome {
        let (engine, location) = engine_and_location(global)?;
        let proposal = install::update(&engine, &location, &self.name, self.source.as_deref(), self.consent.sha256.as_deref())?;
        let consent = Consent { yes: self.consent.yes || proposal.is_current, sha256: None };
        agree(&proposal, "Update it?", &consent, global)?;
        if !global.json {
            let outcome = if proposal.is_current { "is pinned to this component already" } else { "is updated, with its config and data" };
            writeln!(output::stdout(), "`{}` {outcome}.", self.name)?;
        }
        Ok(true)
    }
}

/// Shows a proposal, asks, and applies it.
fn agree(proposal: &Proposal, question: &str, consent: &Consent, global: &Global) -> Result<(), Failure> {
    let Proposal { skill, version, description, sha256, new_needs, kept_needs, dropped_needs, settings, .. } = proposal;
    let marked = [("+", new_needs), (" ", kept_needs), ("-", dropped_needs)];
    let needs = marked.into_iter().flat_map(|(mark, needs)| needs.iter().map(move |need| format!("{mark} {need}")));
    let mut text = introduce(skill, version, description, sha256, needs.collect());
    if !settings.is_empty() {
        text += &format!("\nIts settings: {}", one_line(&json!(settings).to_string()));
    }
    if global.json { output::note(text) } else { writeln!(output::stdout(), "{text}")? }
    if !consent.yes {
        output::confirm(question)?;
    }
    proposal.apply()?;
    if let Some(mistake) = &proposal.unfinished {
        output::note(format_args!("{DOUBTFUL}warning:{DOUBTFUL:#} before a refresh, correct {}", one_line(mistake)));
    }
    if global.json {
        let mut answer = json!(proposal);
        answer["ok"] = true.into();
        output::json(&answer)?;
    }
    Ok(())
}

fn introduce(name: &str, version: &str, description: &str, sha256: &str, needs: Vec<String>) -> String {
    let needs: String = needs.iter().map(|need| format!("\n  {need}")).collect();
    let reach = if needs.is_empty() { "It can reach nothing: no file, address, program or secret.".to_owned() } else { format!("It may:{needs}\nand nothing else.") };
    // The author's words are kept short and on one line, so that they cannot pass for ours.
    format!("{BOLD}{name} {:.40}{BOLD:#}  {DIM}sha256 {sha256}{DIM:#}\nIts author says: {:.300}\n{reach}", one_line(version), one_line(description))
}

#[derive(clap::Args)]
pub struct Remove {
    /// The skill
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
        let text = install::without(&location, &self.name)?;
        if !self.keep_data && !self.yes {
            output::confirm(&format!("Remove `{}` and delete all that it has indexed?", self.name))?;
        }
        let is_enabled = engine.config().instances.iter().any(|instance| instance.key.skill == self.name);
        if !self.keep_data && is_enabled {
            let report = engine.maintain(IndexAction::Reset, std::slice::from_ref(&self.name))?;
            if let Some(diagnostic) = report.diagnostics.first() {
                return Err(Failure::Failed(diagnostic.message.clone()));
            }
        }
        setup::write(&location.file, &text)?;
        if global.json {
            output::json(&json!({"ok": true, "skill": self.name}))?;
        } else {
            writeln!(output::stdout(), "Removed `{}`. Its component's file is left where it is.", self.name)?;
        }
        Ok(true)
    }
}

pub fn list(global: &Global) -> Outcome {
    let (engine, _) = engine_and_location(global)?;
    let instances = &engine.config().instances;
    let mut rows = Vec::new();
    for manifest in builtins().iter().filter_map(|builtin| builtin.manifest()) {
        rows.push(json!({"name": manifest.name, "state": "built-in", "description": manifest.description}));
    }
    for (skill, file) in instances.iter().filter_map(|instance| Some((&instance.key.skill, instance.component.as_ref()?))) {
        let state = match (std::fs::read(&file.path), &file.sha256) {
            (Err(_), _) => "missing",
            (Ok(_), None) => "unpinned",
            (Ok(bytes), Some(pinned)) if sha256(&bytes) == *pinned => "pinned",
            (Ok(_), Some(_)) => "changed",
        };
        rows.push(json!({"name": skill, "state": state, "component": file.path, "sha256": file.sha256}));
    }
    rows.dedup();
    if global.json {
        output::json(&json!({"connectors": rows}))?;
        return Ok(true);
    }
    for row in &rows {
        let text = |key: &str| row[key].as_str();
        let about = text("component").or(text("description").and_then(|description| description.split(". ").next()));
        let [name, state, about] = [text("name"), text("state"), about].map(Option::unwrap_or_default);
        writeln!(output::stdout(), "{BOLD}{name:<14}{BOLD:#} {state:<9} {DIM}{}{DIM:#}", one_line(about))?;
    }
    Ok(true)
}

#[derive(clap::Args)]
pub struct Inspect {
    /// A connector's name, or a component's file
    #[arg(value_name = "NAME|FILE")]
    connector: String,
}

impl Inspect {
    pub fn run(self, global: &Global) -> Outcome {
        let subject = Subject::find(&engine_and_location(global)?.0, &self.connector)?;
        let (manifest, schema) = (subject.connector.manifest(), subject.connector.config_schema());
        let needs = autorag_kit::describe(manifest);
        if global.json {
            output::json(&json!({"sha256": subject.sha256, "needs": needs, "manifest": manifest}))?;
            return Ok(true);
        }
        let mut out = output::stdout();
        writeln!(out, "{}\nSettings:", introduce(&manifest.name, &manifest.version, &manifest.description, &subject.sha256, needs))?;
        for (key, property) in schema["properties"].as_object().into_iter().flatten() {
            let is_required = schema["required"].as_array().is_some_and(|keys| keys.contains(&Value::from(key.as_str())));
            let about = one_line(property["description"].as_str().unwrap_or_default());
            writeln!(out, "  {BOLD}{:<18}{BOLD:#} {}{about}", one_line(key), if is_required { "(required) " } else { "" })?;
        }
        Ok(true)
    }
}
