//! Changes a config's text in place, so that its comments and layout stay.

use std::{fs, io, path::PathBuf};

use autorag_model::config::{Config, ConfigError, Location, json};
use autorag_platform::FileLock;
use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;

/// A config's text, which is being changed. A path is the keys that lead to a value.
pub struct ConfigText {
    /// Where the config lies.
    pub location: Location,
    root: CstRootNode,
    original: Option<Vec<u8>>,
}

/// A config's new text, not yet written.
#[derive(Clone, Debug)]
pub struct Edited {
    /// The config.
    pub file: PathBuf,
    original: Option<Vec<u8>>,
    text: String,
}

impl Edited {
    /// Whether the file is still the one that was edited.
    pub fn is_current(&self) -> bool {
        fs::read(&self.file).ok() == self.original
    }

    /// Replaces the config in one step. If it has changed since it was read, the answer is `false` and it stays.
    pub fn save(&self) -> Result<bool, ConfigError> {
        let write = || -> io::Result<bool> {
            // A config kept among one's dotfiles is a symlink, which must stay one.
            let file = fs::canonicalize(&self.file).unwrap_or_else(|_| self.file.clone());
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            let _lock = FileLock::wait_for(&file.with_file_name(format!(".{name}.lock")))?;
            if !self.is_current() {
                return Ok(false);
            }
            autorag_platform::write_atomically(&file, self.text.as_bytes()).map(|()| true)
        };
        write().map_err(|error| ConfigError::general(format!("cannot write {}: {error}", self.file.display())))
    }
}

impl ConfigText {
    /// The config's text. One that is absent, or has only comments, is an empty config.
    pub fn read(location: &Location) -> Result<Self, ConfigError> {
        // The bytes come first, so that a change between the two reads makes the edit outdated.
        let original = fs::metadata(&location.file).is_ok_and(|it| it.is_file()).then(|| fs::read(&location.file).ok());
        let text = if location.file.exists() { location.read()? } else { None };
        let root = parse(text.as_deref().unwrap_or("{\n}\n"))?;
        if root.value().is_none() {
            root.object_value_or_set();
        }
        Ok(Self { location: location.clone(), root, original: original.flatten() })
    }

    /// A text that is to replace whatever the file holds now.
    pub(super) fn replacing(location: &Location, config: &Value) -> Result<Self, ConfigError> {
        let root = parse(&format!("{config:#}\n"))?;
        Ok(Self { location: location.clone(), root, original: fs::read(&location.file).ok() })
    }

    /// What the text says now. A config that would not load is an error.
    pub fn config(&self) -> Result<Config, ConfigError> {
        Config::parse(&self.root.to_string(), self.location.paths())
    }

    /// The text as it is now, to be saved.
    pub fn finish(&self) -> Edited {
        Edited { file: self.location.file.clone(), original: self.original.clone(), text: self.root.to_string() }
    }

    /// The value at a path.
    pub fn get(&self, path: &[&str]) -> Option<Value> {
        self.find(path)?.value()?.to_serde_value()
    }

    /// Puts a value at a path, and makes the objects that lead to it.
    pub fn set(&self, path: &[&str], value: &Value) {
        let (parent, key) = self.make_parent(path);
        match parent.get(key) {
            Some(property) => property.set_value(input(value)),
            None => drop(parent.append(key, input(value))),
        }
    }

    /// Adds a string to an array that lacks it.
    pub fn include(&self, path: &[&str], item: &str) {
        let (parent, key) = self.make_parent(path);
        let array = parent.array_value_or_set(key);
        if !array.elements().iter().any(|element| element.to_serde_value().is_some_and(|value| value == item)) {
            array.append(item.into());
        }
    }

    /// Takes a string out of an array.
    pub fn exclude(&self, path: &[&str], item: &str) {
        let elements = self.find(path).and_then(|property| property.array_value()).map(|array| array.elements());
        elements
            .into_iter()
            .flatten()
            .filter(|element| element.to_serde_value().is_some_and(|value| value == item))
            .for_each(|element| element.remove());
    }

    /// Takes a key out.
    pub fn remove(&self, path: &[&str]) {
        self.find(path).into_iter().for_each(CstObjectProp::remove);
    }

    /// Moves the value at a path further down, below these keys, with the comments in it.
    pub(super) fn nest(&mut self, path: &[&str], keys: &[&str]) -> Result<(), ConfigError> {
        // The syntax tree takes no text, so a marker holds the place. No config has a NUL.
        const MARKER: &str = "\0";
        let Some(value) = self.find(path).and_then(|property| property.value()) else { return Ok(()) };
        let indent = self.root.single_indent_text().unwrap_or_default().repeat(keys.len());
        let moved = value.to_string().replace('\n', &format!("\n{indent}"));
        self.set(path, &keys.iter().rev().fold(MARKER.into(), |inner, key| Value::from_iter([(*key, inner)])));
        let marker = self.find(&[path, keys].concat()).and_then(|property| property.value());
        let marker = marker.map(|node| node.to_string()).unwrap_or_default();
        self.root = parse(&self.root.to_string().replacen(&marker, &moved, 1))?;
        Ok(())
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

fn parse(text: &str) -> Result<CstRootNode, ConfigError> {
    CstRootNode::parse(text, &json::SYNTAX)
        .map_err(|error| ConfigError::general(format!("the config is not valid JSON: {error}")))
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
