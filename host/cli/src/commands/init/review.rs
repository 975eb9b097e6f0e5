//! What somebody else's config would allow. Every value in it is shown, so none can slip through unseen.

use std::{collections::BTreeMap, fs, path::Path};

use autorag_engine::{
    Engine,
    ask::model_key_variables,
    model::{
        config::{Config, InstanceConfig, Location, json::child},
        manifest::When,
        text::one_line,
    },
};
use serde_json::{Map, Value};

use crate::output::Failure;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Program,
    Component,
    Address,
    Variable,
    Path,
    Other,
}

impl Kind {
    fn of(place: &str, key: &str, value: &Value) -> Self {
        let text = value.as_str().unwrap_or_default();
        if key == "binaryPath" || place.starts_with("jikji") && *value != false || place.contains(".env.") {
            Self::Program
        } else if key == "component" {
            Self::Component
        } else if text.contains("://") || ["host", "listen", "provider", "allowRemotePii"].contains(&key) {
            Self::Address
        } else if key.ends_with("Env") {
            Self::Variable
        } else if Path::new(text).is_absolute() && !key.ends_with("Scopes") {
            Self::Path
        } else {
            Self::Other
        }
    }

    fn heading(self) -> &'static str {
        match self {
            Self::Program => "run programs, outside the sandbox and with your rights",
            Self::Component => "load components",
            Self::Address => "reach addresses; a model, an embedder or a store is sent the text of your documents",
            Self::Variable => "read secrets from environment variables, and send them to those addresses",
            Self::Path => "read these paths, and keep its data and tokens in the .autorag of workspacePath",
            Self::Other => "set",
        }
    }
}

type Lines = BTreeMap<Kind, Vec<String>>;

pub(super) fn describe(file: &Path, settings: &Map<String, Value>, home: &Location) -> Result<String, Failure> {
    let (written, mut lines) = (Value::Object(settings.clone()), Lines::new());
    add_values(&mut lines, "", "", &written);
    let engine = Engine::with_builtins(Config::from_value(&written, home.paths())?, &autorag_builtins::BUILTINS)?;
    engine.config().instances.iter().for_each(|instance| add_defaults(&mut lines, &engine, instance));
    lines
        .entry(Kind::Variable)
        .or_default()
        .extend(model_key_variables(engine.config()).map(|name| format!("${name}, for a model")));

    let mut text = format!("{} would", file.display());
    for (kind, lines) in lines.iter().filter(|(_, lines)| !lines.is_empty()) {
        text += &format!("\n  {}:", kind.heading());
        lines.iter().for_each(|line| text += &format!("\n    {}", one_line(line)));
    }
    Ok(text)
}

fn add_values(lines: &mut Lines, place: &str, key: &str, value: &Value) {
    match value {
        Value::Object(members) if !members.is_empty() => {
            members.iter().for_each(|(key, value)| add_values(lines, &child(place, key), key, value));
        }
        Value::Array(items) => items.iter().for_each(|item| add_values(lines, place, key, item)),
        _ => lines.entry(Kind::of(place, key, value)).or_default().push(format!("{place}: {value}")),
    }
}

/// What a connector reaches although the config does not say so.
fn add_defaults(lines: &mut Lines, engine: &Engine, instance: &InstanceConfig) {
    let mut add = |kind, what: String| lines.entry(kind).or_default().push(format!("{}: {what}", instance.key));
    if let Some(component) = &instance.component {
        match fs::read(&component.path).ok().and_then(|bytes| engine.indexer().load(&bytes).ok()) {
            Some(connector) => autorag_kit::describe(connector.manifest())
                .iter()
                .for_each(|line| add(Kind::Component, format!("it may {line}"))),
            None => add(Kind::Component, "it cannot be loaded now, so what it may do is unknown".to_owned()),
        }
    }
    let Some(manifest) = engine.builtins().manifest(&instance.key.skill) else { return };
    let holds =
        |when: &Option<When>| when.as_ref().is_none_or(|when| when.holds(&mut instance.connector.clone().into()));
    for (program, _) in manifest.needs.commands.iter().filter(|(_, need)| holds(&need.when)) {
        add(Kind::Program, program.clone());
    }
    let mail =
        manifest.needs.mail.as_ref().filter(|need| holds(&need.when) && !instance.connector.contains_key("host"));
    if let Some(provider) = mail.and_then(|need| need.provider(&instance.connector.clone().into())) {
        add(Kind::Address, provider.host.clone());
    }
    for need in manifest.needs.http.iter().filter(|need| holds(&need.when)) {
        let is_set = |key: &str| instance.connector.contains_key(key);
        if let Some(url) = need.url.as_ref().filter(|_| !need.config.as_ref().is_some_and(|it| is_set(it.first_key())))
        {
            add(Kind::Address, url.clone());
        }
        let credential = need.credential.as_ref().filter(|name| !is_set(&format!("{name}Env")));
        if let Some(variable) = credential.and_then(|name| manifest.needs.credentials.get(name)?.env.as_ref()) {
            add(Kind::Variable, format!("${variable}"));
        }
    }
}
