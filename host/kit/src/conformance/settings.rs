//! The checks that sync nothing: the manifest, and what becomes of bad config.

use std::collections::BTreeSet;

use autorag_engine::model::diagnostic::{Code, Diagnostic, Severity};
use serde_json::{Map, Value, json};

use super::{Verdict, compare::some, flaw};
use crate::{
    Error, Result,
    harness::{Harness, scratch},
};

/// What the host makes of some settings.
enum ConfigOutcome {
    Accepted(Vec<Diagnostic>),
    Refused(String),
    Crashed,
}

fn receive(harness: &Harness<'_>, settings: &Map<String, Value>) -> Result<ConfigOutcome> {
    let store = scratch()?;
    match harness.engine_with(settings, &store).and_then(|engine| Ok(engine.check()?)) {
        Ok(diagnostics) if diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error) => {
            Ok(ConfigOutcome::Crashed)
        }
        Ok(diagnostics) => Ok(ConfigOutcome::Accepted(diagnostics)),
        Err(Error::Mistake(message)) => Ok(ConfigOutcome::Refused(message)),
        Err(failure) => Err(failure),
    }
}

pub(super) fn are_accepted(harness: &Harness<'_>) -> Result<bool> {
    Ok(matches!(receive(harness, &harness.scenario.terms.connector)?, ConfigOutcome::Accepted(_)))
}

/// Loading the component has shown that the manifest and its schema are well formed. This asks whether they fit.
pub(super) fn manifest(harness: &Harness<'_>) -> Verdict {
    let (manifest, schema) = (harness.subject.connector.manifest(), harness.subject.connector.config_schema());
    if manifest.config_schema.is_none() {
        return flaw(
            "it has no configSchema",
            "add one, so that the host can name a wrong key; the Rust SDK does so itself",
        );
    }
    if manifest.tags.is_empty() {
        return flaw(
            "it has no tags, so no grant can reach its documents",
            "add `tags`, starting with the connector's name",
        );
    }
    let mut keys = BTreeSet::from_iter(manifest.neutral_keys.iter().cloned());
    autorag_engine::model::manifest::collect_references(&json!([manifest.needs, manifest.detect]), &mut keys);
    let unknown: Vec<&String> = keys.iter().filter(|key| schema["properties"].get(key).is_none()).collect();
    if !unknown.is_empty() {
        return flaw(
            format!("it refers to {}, which the config does not have", some(unknown)),
            "spell the key as the config type does, in camelCase",
        );
    }
    Ok(Ok(format!("{} {}", manifest.name, manifest.version)))
}

pub(super) fn config(harness: &Harness<'_>) -> Verdict {
    const NO_CRASH: &str = "return a ConfigError from `check` instead of panicking";
    let good = &harness.scenario.terms.connector;
    match receive(harness, good)? {
        ConfigOutcome::Refused(why) => {
            return flaw(
                format!("the scenario's own settings are refused: {why}"),
                "correct `connector` in scenario.json",
            );
        }
        ConfigOutcome::Crashed => return flaw("it crashes on the scenario's own settings", NO_CRASH),
        ConfigOutcome::Accepted(diagnostics) => {
            if let Some(unknown) = diagnostics.iter().find(|diagnostic| diagnostic.code == Code::ConfigUnknownKey) {
                return flaw(&unknown.message, "correct the key in scenario.json, or add it to the config type");
            }
        }
    }

    let with = |change: &Map<String, Value>| good.clone().into_iter().chain(change.clone()).collect::<Map<_, _>>();
    let mut attempts: Vec<(Map<String, Value>, bool)> =
        harness.scenario.terms.bad_configs.iter().map(|bad| (with(bad), true)).collect();
    let declared =
        harness.subject.connector.manifest().config_schema.as_ref().and_then(|schema| schema["properties"].as_object());
    for key in declared.into_iter().flat_map(Map::keys) {
        let odd_values = [json!(""), json!(0), json!(-1), json!([]), json!([""]), json!({}), json!(null)];
        attempts.extend(odd_values.map(|value| (with(&Map::from_iter([(key.clone(), value)])), false)));
        attempts.push((good.clone().into_iter().filter(|(other, _)| other != key).collect(), false));
    }
    let mut refused = 0;
    for (settings, is_bad) in &attempts {
        let shown = || json!(settings);
        match receive(harness, settings)? {
            ConfigOutcome::Crashed => return flaw(format!("it crashes on {}", shown()), NO_CRASH),
            ConfigOutcome::Accepted(_) if *is_bad => {
                return flaw(format!("it accepts {}", shown()), "refuse it in `check`, naming the key");
            }
            ConfigOutcome::Refused(why) if why.trim_end().ends_with(':') => {
                return flaw(
                    format!("it refuses {} without saying why", shown()),
                    "say what is wrong and what to write instead",
                );
            }
            ConfigOutcome::Refused(_) => refused += 1,
            ConfigOutcome::Accepted(_) => {}
        }
    }
    Ok(Ok(format!("{refused} of {} odd configs were refused, and none crashed it", attempts.len())))
}
