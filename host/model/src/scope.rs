//! Scopes, the paths by which access is granted.
//!
//! The host owns the path: a connector gives names, and each becomes exactly one segment below its own instance.

use std::fmt::{self, Write};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::nfc;

/// The segment below an instance that sources use, and no scope may.
pub(crate) const CHUNKS: &str = "chunks";
pub(crate) const ESCAPED_CHUNKS: &str = "%63hunks";

/// One instance of one skill.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, serde::Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct InstanceKey {
    /// The skill's name.
    pub skill: String,
    /// The instance's name within the skill.
    pub instance_id: String,
}

impl InstanceKey {
    /// The scope of the whole instance: `/<skill>/<instance>`.
    pub fn root(&self) -> String {
        format!("/{}/{}", escape(&self.skill), escape(&self.instance_id))
    }

    /// The source of one of its chunks.
    pub fn source(&self, chunk_id: &str) -> String {
        format!("{}/{CHUNKS}/{chunk_id}", self.root())
    }

    /// The chunk that `source` names, if it is one of this instance's sources.
    pub fn chunk_id<'a>(&self, source: &'a str) -> Option<&'a str> {
        source.strip_prefix(&self.source(""))
    }
}

impl fmt::Display for InstanceKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.skill, self.instance_id)
    }
}

/// A scope without its `/<skill>/<instance>`: `/folders/My Notes`, or nothing for the instance's root.
///
/// A foreign one is a whole scope of another instance, after a second `/`. No connector can make one, since no name
/// gives an empty segment.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Hierarchy(String);

impl Hierarchy {
    /// The hierarchy with one segment for each name.
    pub fn new(names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut path = String::new();
        for name in names {
            let segment = match name.as_ref() {
                "" => "(unnamed)".to_owned(),
                CHUNKS if path.is_empty() => ESCAPED_CHUNKS.to_owned(),
                name => escape(name),
            };
            path.push('/');
            path.push_str(&segment);
        }
        Self(path)
    }

    /// The hierarchy whose [`as_str`](Self::as_str) a store has kept.
    pub fn from_stored(path: &str) -> Self {
        Self(path.to_owned())
    }

    /// The same scope of the instance with this root, as a document of another instance carries it.
    pub fn foreign(&self, root: &str) -> Self {
        Self(format!("/{root}{}", self.0))
    }

    /// Whether it is a scope of another instance.
    pub fn is_foreign(&self) -> bool {
        self.0.starts_with("//")
    }

    /// The escaped path.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// It and each hierarchy above it, without the instance's root.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> {
        let parent = |path: &Self| Some(Self(path.0.rsplit_once('/')?.0.to_owned()));
        std::iter::successors(Some(self.clone()), parent).take_while(|path| !path.0.is_empty())
    }

    /// Its segments, as they are escaped.
    pub fn segments(&self) -> std::str::Split<'_, char> {
        let mut segments = self.0.split('/');
        segments.next();
        segments
    }

    /// The whole scope, in the instance with this root.
    pub fn whole(&self, root: &str) -> String {
        if self.is_foreign() { self.0[1..].to_owned() } else { format!("{root}{}", self.0) }
    }
}

fn needs_escape(character: char) -> bool {
    matches!(character, '/' | '%' | '*' | '\\' | '#') || character.is_control()
}

fn push_escaped(segment: &mut String, character: char) {
    if !needs_escape(character) {
        return segment.push(character);
    }
    for byte in character.encode_utf8(&mut [0; 4]).bytes() {
        let _ = write!(segment, "%{byte:02X}");
    }
}

fn escape(name: &str) -> String {
    let mut segment = String::with_capacity(name.len());
    nfc(name).chars().for_each(|character| push_escaped(&mut segment, character));
    segment
}

/// A scope as people type it, with the escapes that it really has.
pub fn as_scope(typed: &str) -> String {
    nfc(typed)
        .split('/')
        .filter(|segment| !segment.is_empty())
        .map(|segment| format!("/{}", reescape(segment)))
        .collect()
}

/// Escapes what a scope would have escaped, and leaves alone what already is. So `C#` and `C%23` name one folder,
/// and a deny rule written either way holds.
pub(crate) fn reescape(mut literal: &str) -> String {
    let mut escaped = String::new();
    while let Some(first) = literal.chars().next() {
        let (character, length) = leading_escape(literal).unwrap_or((first, first.len_utf8()));
        push_escaped(&mut escaped, character);
        literal = &literal[length..];
    }
    escaped
}

fn leading_escape(text: &str) -> Option<(char, usize)> {
    let byte = |at: usize| {
        let digits = text.get(at..at + 3)?.strip_prefix('%').filter(|digits| !digits.starts_with('+'))?;
        u8::from_str_radix(digits, 16).ok()
    };
    let (character, length) = match byte(0)? {
        0xC2 => (char::from(byte(3).filter(|byte| *byte >= 0x80)?), 6),
        ascii @ ..0x80 => (char::from(ascii), 3),
        _ => return None,
    };
    needs_escape(character).then_some((character, length))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_always_one_segment() {
        let hierarchy = Hierarchy::new(["chunks", "../a/b", "50% *off* #1\\\n", "", "My Notes", "chunks"]);
        assert_eq!(hierarchy.as_str(), "/%63hunks/..%2Fa%2Fb/50%25 %2Aoff%2A %231%5C%0A/(unnamed)/My Notes/chunks");
        assert_eq!(Hierarchy::new(["\u{1100}\u{1169}\u{11BC}"]).as_str(), "/공");
    }
}
