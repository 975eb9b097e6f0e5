//! Changes a config's text in place, so that its comments and layout stay.

use std::{fs, path::PathBuf};

use autorag_engine::{
    model::config::{Config, Location, json::SYNTAX},
    setup,
};
use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;

use crate::{Error, Result};

pub(super) struct ConfigText {
    pub location: Location,
    root: CstRootNode,
    original: Option<Vec<u8>>,
}

/// A config's new text, not yet written.
#[derive(Clone, Debug)]
pub(super) struct Edited {
    file: PathBuf,
    original: Option<Vec<u8>>,
    text: String,
}

impl Edited {
    /// The operator may edit the config while our question waits for an answer.
    pub(super) fn check_unchanged(&self) -> Result<()> {
        if fs::read(&self.file).ok() == self.original {
            return Ok(());
        }
        Err(Error::Failed(format!(
            "{} has changed meanwhile and is left as it is; run this again",
            self.file.display()
        )))
    }

    pub(super) fn save(&self) -> Result<()> {
        self.check_unchanged()?;
        Ok(setup::write(&self.file, &self.text)?)
    }
}

impl ConfigText {
    /// The config's text, or an empty config if there is none yet.
    pub(super) fn read(location: &Location) -> Result<Self> {
        let original = fs::read(&location.file).ok();
        let text = if location.file.exists() { location.read()? } else { None };
        let root = CstRootNode::parse(text.as_deref().unwrap_or("{\n}\n"), &SYNTAX);
        let root = root.map_err(|error| Error::Mistake(format!("the config is not valid JSON: {error}")))?;
        Ok(Self { location: location.clone(), root, original })
    }

    /// The new text, and what it says. A config that would not load is an error.
    pub(super) fn finish(&self) -> Result<(Edited, Config)> {
        let text = self.root.to_string();
        let config = Config::parse(&text, self.location.paths())?;
        Ok((Edited { file: self.location.file.clone(), original: self.original.clone(), text }, config))
    }

    pub(super) fn get(&self, path: &[&str]) -> Option<Value> {
        self.find(path)?.value()?.to_serde_value()
    }

    pub(super) fn set(&self, path: &[&str], value: &Value) {
        let (parent, key) = self.make_parent(path);
        match parent.get(key) {
            Some(property) => property.set_value(input(value)),
            None => drop(parent.append(key, input(value))),
        }
    }

    /// Adds a string to an array that lacks it.
    pub(super) fn include(&self, path: &[&str], item: &str) {
        if !self
            .get(path)
            .is_some_and(|items| items.as_array().is_some_and(|items| items.iter().any(|other| other == item)))
        {
            let (parent, key) = self.make_parent(path);
            parent.array_value_or_set(key).append(item.into());
        }
    }

    /// Takes a string out of an array.
    pub(super) fn exclude(&self, path: &[&str], item: &str) {
        let elements = self.find(path).and_then(|property| property.array_value()).map(|array| array.elements());
        elements
            .into_iter()
            .flatten()
            .filter(|element| element.to_serde_value().is_some_and(|value| value == item))
            .for_each(|element| element.remove());
    }

    pub(super) fn remove(&self, path: &[&str]) {
        self.find(path).into_iter().for_each(CstObjectProp::remove);
    }

    fn find(&self, path: &[&str]) -> Option<CstObjectProp> {
        let (key, parents) = path.split_last()?;
        parents.iter().try_fold(self.root.object_value()?, |object, name| object.object_value(name))?.get(key)
    }

    fn make_parent<'a>(&self, path: &[&'a str]) -> (CstObject, &'a str) {
        let (key, parents) = path.split_last().unwrap_or((&"", &[]));
        (parents.iter().fold(self.root.object_value_or_set(), |object, name| object.object_value_or_set(name)), key)
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(entries) => {
            CstInputValue::Object(entries.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}
