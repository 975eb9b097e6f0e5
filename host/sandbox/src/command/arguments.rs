//! From a template, the config and a connector's values to a program's arguments.

use autorag_model::{
    config::Paths,
    manifest::{Argument, ConfigRef, Filled},
    sync::{ErrorKind, Reason, SourceError},
};
use serde_json::Value;

use super::refusal;

/// Far more than a name or an id needs, and less than any system's limit on one argument.
const MAX_VALUE_BYTES: usize = 16 << 10;

/// A template with the config's part filled in.
pub(super) struct Template {
    parts: Vec<Part>,
    /// Every slot, also those of parts whose condition does not hold.
    slots: Vec<String>,
}

enum Part {
    Fixed(String),
    /// With what the config has for it.
    Open(Filled, Vec<String>),
}

impl Template {
    pub(super) fn resolve(template: &[Argument], config: &mut Value, paths: &Paths) -> Self {
        let (mut parts, mut slots) = (Vec::new(), Vec::new());
        for argument in template {
            let filled = match argument {
                Argument::Literal(text) => {
                    parts.push(Part::Fixed(text.clone()));
                    continue;
                }
                Argument::Filled(filled) => filled,
            };
            slots.extend(filled.slot.clone());
            if !filled.when.as_ref().is_none_or(|when| when.holds(config)) {
                continue;
            }
            parts.push(match (&filled.config, &filled.slot) {
                (None, None) => Part::Fixed(filled.flag.clone().unwrap_or_default()),
                (None, Some(_)) => Part::Open(filled.clone(), Vec::new()),
                (Some(reference), _) => {
                    let mut values = configured(reference, config, paths);
                    values.extend(filled.default.clone().filter(|_| values.is_empty()));
                    Part::Open(filled.clone(), values)
                }
            });
        }
        Self { parts, slots }
    }

    pub(super) fn fill(&self, slots: &[(String, String)]) -> Result<Vec<String>, SourceError> {
        for (name, value) in slots {
            if !self.slots.contains(name) {
                return Err(refusal(format!("filling the slot {name:.80}, which the template lacks")));
            }
            if value.contains('\0') || value.len() > MAX_VALUE_BYTES {
                return Err(refusal(format!("a value for {name} that holds NUL or is over 16 KiB")));
            }
        }
        let mut arguments = Vec::new();
        let mut flags_ended = false;
        for part in &self.parts {
            let (filled, configured) = match part {
                Part::Open(filled, configured) => (filled, configured),
                Part::Fixed(text) => {
                    flags_ended |= text == "--";
                    arguments.push(text.clone());
                    continue;
                }
            };
            for value in values(filled, configured, slots)? {
                match (&filled.flag, value.starts_with('-')) {
                    (flag, false) => arguments.extend(flag.iter().cloned().chain([value])),
                    (Some(flag), true) if flag.starts_with("--") => arguments.push(format!("{flag}={value}")),
                    (None, true) if flags_ended => arguments.push(value),
                    (_, true) => {
                        return Err(filled.config.as_ref().map_or_else(
                            || refusal(format!("passing {value:.200}, which would be taken for a flag")),
                            |reference| bad_setting(reference, "starts with `-`"),
                        ));
                    }
                }
            }
        }
        Ok(arguments)
    }
}

fn configured(reference: &ConfigRef, config: &mut Value, paths: &Paths) -> Vec<String> {
    let values = reference.find(config).into_iter().filter_map(|(_, value)| match value {
        // No shell is there to expand it.
        Value::String(text) if text == "~" || text.starts_with("~/") => Some(paths.resolve(text).display().to_string()),
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    });
    values.filter(|value| !value.is_empty()).collect()
}

fn values(filled: &Filled, configured: &[String], slots: &[(String, String)]) -> Result<Vec<String>, SourceError> {
    let given = slots.iter().find(|(name, _)| Some(name) == filled.slot.as_ref()).map(|(_, value)| value);
    if let Some(slot) = filled.slot.as_ref().filter(|_| given.is_none() && !filled.optional) {
        return Err(refusal(format!("leaving the slot {slot} empty")));
    }
    let Some(reference) = &filled.config else { return Ok(given.cloned().into_iter().collect()) };
    let may_be_absent = given.is_none() && (filled.optional || filled.flag.is_some());
    if configured.is_empty() && !may_be_absent {
        return Err(bad_setting(reference, "is not set"));
    }
    configured.iter().map(|base| below(base, given.map_or("", String::as_str))).collect()
}

/// `path` below `base`, which is a folder or a prefix such as `remote:`.
fn below(base: &str, path: &str) -> Result<String, SourceError> {
    const SEPARATORS: [char; 2] = ['/', '\\'];
    if path.starts_with(SEPARATORS) || path.split(SEPARATORS).any(|name| name == "..") {
        return Err(refusal(format!("passing the path {path:.200}, which leaves the configured one")));
    }
    // After a lone `:`, the path's start would complete the prefix.
    let is_closed = base.ends_with('/') || (base.ends_with(':') && base != ":");
    Ok([base, if is_closed || path.is_empty() { "" } else { "/" }, path].concat())
}

fn bad_setting(reference: &ConfigRef, flaw: &str) -> SourceError {
    let detail = format!("connector.{} {flaw}", reference.as_str());
    SourceError::new(ErrorKind::NotConfigured, Reason::MissingSetting, detail)
}
