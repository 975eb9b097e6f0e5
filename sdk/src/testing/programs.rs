//! Commands in a native test: the manifest's template is filled in, and a closure stands for the program.

use std::{ffi::OsStr, process};

use serde_json::Value;

use crate::{
    Error, ErrorKind, Result,
    command::{Command, Output},
};

pub(super) type Program = Box<dyn FnMut(&Invocation) -> Result<Output>>;

/// A command as the program would get it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Invocation {
    /// What the connector asked for.
    pub command: Command,
    /// The filled-in template, without the program's name.
    pub arguments: Vec<String>,
}

impl Invocation {
    /// Runs a real program with these arguments, in the test's own environment.
    pub fn run(&self, program: impl AsRef<OsStr>) -> Result<Output> {
        let output = process::Command::new(program).args(&self.arguments).stdin(process::Stdio::null()).output();
        let process::Output { status, stdout, stderr } = output
            .map_err(|error| Error::new(ErrorKind::NotConfigured, error.to_string()).reason("missing-program"))?;
        Ok(Output { status: status.code(), stdout, stderr: String::from_utf8_lossy(&stderr).into_owned() })
    }
}

pub(super) fn arguments(command: &Command, need: &Value, config: &Value) -> Result<Vec<String>> {
    let refusal = |why: &str| Error::new(ErrorKind::Permission, format!("{command:?}: {why}")).reason("not-granted");
    let template = need["templates"][&command.template].as_array().filter(|_| holds(&need["when"], config));
    let template = template.ok_or_else(|| refusal("no such template is granted"))?;
    if !command.slots.keys().all(|slot| template.iter().any(|part| part["slot"] == **slot)) {
        return Err(refusal("the template has no such slot"));
    }
    let mut arguments: Vec<String> = Vec::new();
    for part in template.iter().filter(|part| holds(&part["when"], config)) {
        let (flag, slot) = (part["flag"].as_str(), part["slot"].as_str());
        if slot.is_none() && part["config"].is_null() {
            arguments.extend(part.as_str().or(flag).map(str::to_owned));
            continue;
        }
        let given = slot.and_then(|slot| command.slots.get(slot));
        let mut values = configured(part, config);
        match given {
            None if slot.is_some() && part["optional"] != true => return Err(refusal("a slot is not filled")),
            None => {}
            Some(given) if part["config"].is_null() => values.push(given.clone()),
            Some(path) if path.starts_with(['/', '\\']) || path.split(['/', '\\']).any(|name| name == "..") => {
                return Err(refusal("the path leaves its base"));
            }
            Some(path) => values.iter_mut().for_each(|base| {
                *base += if base.ends_with([':', '/']) || path.is_empty() { "" } else { "/" };
                *base += path;
            }),
        }
        if values.is_empty() && part["optional"] != true && (flag.is_none() || slot.is_some()) {
            return Err(Error::new(ErrorKind::NotConfigured, part["config"].to_string()).reason("missing-setting"));
        }
        for value in values {
            match (flag, value.starts_with('-')) {
                (Some(flag), true) if flag.starts_with("--") => arguments.push(format!("{flag}={value}")),
                (None, true) if template.iter().take_while(|other| *other != part).any(|other| other == "--") => {
                    arguments.push(value);
                }
                (_, true) => return Err(refusal("a value would be taken for a flag")),
                (_, false) => arguments.extend(flag.map(str::to_owned).into_iter().chain([value])),
            }
        }
    }
    Ok(arguments)
}

fn configured(part: &Value, config: &Value) -> Vec<String> {
    let found = find(&part["config"], config);
    let values = found.as_array().map_or(std::slice::from_ref(found), Vec::as_slice).iter();
    let mut values: Vec<String> = values
        .filter(|value| !value.is_null() && *value != "")
        .map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
        .collect();
    values.extend(part["default"].as_str().filter(|_| values.is_empty()).map(str::to_owned));
    values
}

fn find<'a>(reference: &Value, config: &'a Value) -> &'a Value {
    let keys = reference.as_str().map(|reference| reference.trim_end_matches("[]").split('.'));
    keys.map_or(&Value::Null, |keys| keys.fold(config, |value, key| &value[key]))
}

fn holds(when: &Value, config: &Value) -> bool {
    let lists = |list: &str| when[list].as_array().map(|values| values.contains(find(&when["config"], config)));
    lists("in") != Some(false) && lists("notIn") != Some(true)
}
