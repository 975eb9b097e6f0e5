mod interview;

use std::io::{self, Write};

use autorag_engine::{
    Caller, Engine, InstanceReceipt, RefreshOptions,
    model::{
        config::{AGENT_PROFILE, Location},
        scope::InstanceKey,
        text::{counted, one_line},
    },
    setup::{self, Changed, Recognised, Source, Trial},
};
use autorag_kit::install::Proposal;
use serde_json::json;

use crate::{
    args::Global,
    output::{self, BOLD, Failure, Outcome, printable},
    prompt,
};

/// How many of a source's channels, folders or feeds are named.
const MAX_NAMED_PARTS: usize = 12;

#[derive(clap::Args, Default)]
pub struct Args {
    /// A folder, a mailbox or an export; a service such as slack; a link to a repository, channel, page, feed or site; a mail
    /// address; an rclone remote such as dropbox:; or a connector's file [default: offer what is in the usual places]
    #[arg(value_name = "PATH|URL|SKILL")]
    pub sources: Vec<String>,
    /// The instance's name [default: `default`, else one made from its path or address]
    #[arg(long, value_name = "ID")]
    pub name: Option<String>,
    /// A setting of its connector. A token or a password is stored in a private file
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = setting)]
    pub settings: Vec<(String, String)>,
    /// Let this profile see it [default: `agent`, unless it is personal]
    #[arg(long = "for", value_name = "PROFILE")]
    pub profiles: Vec<String>,
    /// Add it without trying its credentials and its reach
    #[arg(long)]
    pub no_check: bool,
    /// Do not ask
    #[arg(long)]
    pub yes: bool,
}

fn setting(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.trim().to_owned(), value.to_owned())).ok_or("write KEY=VALUE")
}

impl Args {
    pub fn run(mut self, global: &Global) -> Outcome {
        let location = Location::find(global.config.as_deref())?;
        setup::refuse_legacy_file(&location)?;
        let engine = global.engine_for(setup::load_for_editing(global.config.as_deref())?)?;
        let asks = !self.yes && prompt::is_possible();
        if self.sources.is_empty() && asks {
            self.sources = interview::choose_sources(&engine)?;
        }
        if self.sources.is_empty() {
            return list_suggestions(&engine, global);
        }
        let (mut sources, components) = self.recognise(&engine, &location)?;
        for source in sources.iter_mut().filter(|_| asks) {
            interview::fill_in(&engine, source)?;
        }
        let mut trial = engine.try_sources(sources)?;
        let mut pending_logins = Vec::new();
        for (index, key) in trial.keys.clone().iter().enumerate() {
            let mut receipt = None;
            match trial.missing_login(key) {
                Some(_) if !asks => pending_logins.push(key.clone()),
                login => {
                    login.as_ref().map(|account| super::auth::consent(account, false)).transpose()?;
                    receipt = Some(key).filter(|_| !self.no_check).map(|key| probe(&trial, key)).transpose()?;
                }
            }
            if !global.json || asks {
                describe(&trial.sources[index], key, receipt.as_ref())?;
            }
            trial.sources[index].profiles = self.profiles_for(&engine, &trial.sources[index], key, asks)?;
        }
        let sources = trial.sources.clone();
        components.iter().try_for_each(Proposal::write_files)?;
        let added = trial.save()?;
        report(&added, &sources, &pending_logins, global)?;
        if asks && !global.json && prompt::yes_or_no("Index it now?", true)? {
            let names = added.value.iter().map(InstanceKey::to_string).collect();
            return super::refresh::report(&RefreshOptions::new(names, false), global);
        }
        if !global.json {
            super::init::print_next_steps(global)?;
        }
        Ok(true)
    }

    /// The sources with the settings of the flags, and the connectors among them that the operator has agreed to.
    fn recognise(&self, engine: &Engine, location: &Location) -> Result<(Vec<Source>, Vec<Proposal>), Failure> {
        let (files, others): (Vec<String>, Vec<String>) =
            self.sources.iter().cloned().partition(|it| autorag_kit::is_connector(it));
        let agree = |file: &String| super::connector::propose(engine, location, file, self.yes);
        let components = files.iter().map(agree).collect::<Result<Vec<_>, _>>()?;
        let mut sources = engine.recognise(&others, Some(&self.settings[..]).filter(|_| !self.no_check))?;
        sources.extend(components.iter().map(Proposal::source));
        if sources.len() > 1 && (self.name.is_some() || !self.settings.is_empty()) {
            let kinds: Vec<&str> = sources.iter().map(|source| source.skill.as_str()).collect();
            let advice = "--name and --set are for one source, so add them one by one";
            return Err(Failure::Usage(format!("that is {} sources ({}); {advice}", kinds.len(), kinds.join(", "))));
        }
        for source in &mut sources {
            if self.name.is_some() && self.name != source.name {
                source.is_edit &= !source.inputs.is_empty();
                source.name = source.name.take().filter(|_| source.is_edit).or(self.name.clone());
            }
            for (key, value) in &self.settings {
                engine.answer(source, key, value.as_str().into())?;
            }
        }
        Ok((sources, components))
    }

    fn profiles_for(
        &self,
        engine: &Engine,
        source: &Source,
        key: &InstanceKey,
        asks: bool,
    ) -> Result<Vec<String>, Failure> {
        if !self.profiles.is_empty() {
            return Ok(self.profiles.clone());
        }
        let doubt = engine.reason_to_withhold(source)?;
        let mut is_for_agents = doubt.is_none();
        if asks {
            let doubt = doubt.map(|why| format!(" Mind that {why}.")).unwrap_or_default();
            is_for_agents = prompt::yes_or_no(&format!("May AI agents see {key}?{doubt}"), is_for_agents)?;
        }
        Ok(if is_for_agents { vec![AGENT_PROFILE.to_owned()] } else { Vec::new() })
    }
}

fn probe(trial: &Trial<'_>, key: &InstanceKey) -> Result<InstanceReceipt, Failure> {
    let receipt = trial.probe(key)?;
    if receipt.ok {
        return Ok(receipt);
    }
    let reasons: Vec<&str> = receipt.diagnostics.iter().map(|diagnostic| diagnostic.message.as_str()).collect();
    Err(Failure::Failed(format!("{} cannot be read, and nothing was changed: {}", key.skill, reasons.join("; "))))
}

/// Shows what a source is going to index.
fn describe(source: &Source, key: &InstanceKey, receipt: Option<&InstanceReceipt>) -> io::Result<()> {
    let mut out = anstream::stderr();
    for input in &source.inputs {
        super::init::print_source(&mut out, &Recognised::new(input, key))?;
    }
    if source.inputs.is_empty() {
        let parts = receipt.map(|receipt| &receipt.partitions[..]).unwrap_or_default();
        let mut names = parts.iter().take(MAX_NAMED_PARTS).cloned().collect::<Vec<_>>().join(", ");
        if parts.len() > MAX_NAMED_PARTS {
            names += &format!(", and {}", counted((parts.len() - MAX_NAMED_PARTS) as u64, "other"));
        }
        writeln!(out, "  {BOLD}{:<24}{BOLD:#} {}", one_line(&key.to_string()), one_line(&names))?;
    }
    output::diagnostics(receipt.iter().flat_map(|receipt| &receipt.diagnostics));
    Ok(())
}

fn report(added: &Changed<Vec<InstanceKey>>, sources: &[Source], logins: &[InstanceKey], global: &Global) -> Outcome {
    let Changed { value: keys, engine, notes, .. } = added;
    let mut described = Vec::new();
    for (key, source) in keys.iter().zip(sources) {
        let sees = |name: &&String| {
            let status = engine.status(&Caller::from(Some(name.as_str())), false);
            status.is_ok_and(|status| status.datasources.iter().any(|instance| instance.key == *key))
        };
        let profiles: Vec<&String> = engine.config().profiles.keys().filter(sees).collect();
        let inputs: Vec<Recognised> = source.inputs.iter().map(|input| Recognised::new(input, key)).collect();
        described.push(json!({
            "skill": key.skill, "instanceId": key.instance_id, "sources": inputs, "profiles": profiles,
            "needsLogin": logins.contains(key),
        }));
        if global.json {
            continue;
        }
        let (mut out, name) = (output::stdout(), one_line(&key.to_string()));
        let others: String = profiles.iter().map(|profile| format!(", and so does the profile `{profile}`")).collect();
        writeln!(out, "Added {BOLD}{name}{BOLD:#}. You see it{}.", printable(&others))?;
        if !profiles.iter().any(|profile| *profile == AGENT_PROFILE) {
            writeln!(out, "  Agents do not. To let them: autorag-host access grant {name} --for {AGENT_PROFILE}")?;
        }
        if logins.contains(key) {
            writeln!(out, "  It needs a login: autorag-host auth login {name}")?;
        }
    }
    if global.json {
        output::json(
            &json!({"ok": true, "config": engine.config().paths.config_file, "added": described, "notes": notes}),
        )?;
    } else {
        output::notes(notes);
    }
    Ok(true)
}

fn list_suggestions(engine: &Engine, global: &Global) -> Outcome {
    let found = engine.suggestions();
    if global.json {
        output::json(&json!({"ok": true, "added": [], "found": found}))?;
        return Ok(true);
    }
    for suggestion in &found {
        writeln!(output::stdout(), "{}  ({})", one_line(&suggestion.path), suggestion.kind)?;
    }
    output::note(format_args!("Nothing was added. Give `autorag-host add` {}.", interview::what_add_takes(engine)));
    Ok(true)
}
