//! Changes a config's text in place, so that its comments and layout stay.

use std::fmt;

use autorag_engine::model::config::{Location, json::SYNTAX};
use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;

use crate::{Error, Result};

pub(super) struct ConfigText(CstRootNode);

impl ConfigText {
    /// The config's text, or an empty config if there is none yet.
    pub(super) fn read(location: &Location) -> Result<Self> {
        let text = if location.file.exists() { location.read()? } else { None };
        let root = CstRootNode::parse(text.as_deref().unwrap_or("{\n}\n"), &SYNTAX);
        root.map(Self).map_err(|error| Error::Mistake(format!("the config is not valid JSON: {error}")))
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
        if !self.get(path).is_some_and(|items| items.as_array().is_some_and(|items| items.iter().any(|other| other == item))) {
            let (parent, key) = self.make_parent(path);
            parent.array_value_or_set(key).append(item.into());
        }
    }

    pub(super) fn remove(&self, path: &[&str]) {
        self.find(path).into_iter().for_each(CstObjectProp::remove);
    }

    fn find(&self, path: &[&str]) -> Option<CstObjectProp> {
        let (key, parents) = path.split_last()?;
        parents.iter().try_fold(self.0.object_value()?, |object, name| object.object_value(name))?.get(key)
    }

    fn make_parent<'a>(&self, path: &[&'a str]) -> (CstObject, &'a str) {
        let (key, parents) = path.split_last().unwrap_or((&"", &[]));
        (parents.iter().fold(self.0.object_value_or_set(), |object, name| object.object_value_or_set(name)), key)
    }
}

impl fmt::Display for ConfigText {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(entries) => CstInputValue::Object(entries.iter().map(|(key, value)| (key.clone(), input(value))).collect()),
    }
}
