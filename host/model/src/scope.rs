//! Scopes, the paths by which access is granted, and the patterns that match them.
//!
//! The host owns the path: a connector gives names, and each becomes exactly one segment below its own instance.

use std::{
    fmt::{self, Write},
    sync::Arc,
};

use globset::{GlobBuilder, GlobMatcher};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::nfc;

/// The segment below an instance that sources use, and no scope may.
const CHUNKS: &str = "chunks";
const ESCAPED_CHUNKS: &str = "%63hunks";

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

    /// The escaped path.
    pub fn as_str(&self) -> &str {
        &self.0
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

/// Why a pattern is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PatternError {
    /// In AutoRAG an empty pattern grants everything.
    #[error("a scope pattern is empty; write \"/**\" to mean everything")]
    Empty,
    /// Chunk ids are opaque, so they cannot select anything.
    #[error(
        "chunk ids are opaque and cannot be matched; write \"{instance}\" for the whole instance, or a scope below it \
         as `autorag-host status --scopes` lists them"
    )]
    Chunks {
        /// The pattern up to `chunks`.
        instance: String,
    },
    /// The pattern is too large to compile.
    #[error("the scope pattern is too complex; shorten it")]
    TooComplex,
}

/// A pattern over scopes. One without `*` is a subtree; `*` stays inside a segment; `**` is zero or more segments.
#[derive(Clone, Debug)]
pub struct Pattern {
    written: String,
    regex: Arc<str>,
    /// Shared, since a matcher warms up as it is used and a copy starts cold.
    whole: Arc<GlobMatcher>,
    /// Matches the roots of the instances in which `whole` can match anything.
    instances: Arc<GlobMatcher>,
    open_ended: bool,
    /// A space at the end is trimmed as a slip, but a name may have it too, and a denial has to hold for that.
    untrimmed: Option<Box<Pattern>>,
}

impl Pattern {
    /// Reads a pattern as people write it: slashes may be doubled, trailing or backward, and names need no escapes.
    pub fn parse(written: &str) -> Result<Self, PatternError> {
        if written.trim().is_empty() {
            return Err(PatternError::Empty);
        }
        let normal = nfc(written.trim());
        let mut segments: Vec<&str> = normal.split(['/', '\\']).filter(|segment| !segment.is_empty()).collect();
        if segments.get(2) == Some(&CHUNKS) {
            if !matches!(segments[3..], [] | ["*" | "**"]) {
                return Err(PatternError::Chunks { instance: format!("/{}/**", segments[..2].join("/")) });
            }
            segments.truncate(2);
            segments.push("**");
        } else if !normal.contains('*') {
            segments.push("**");
        }
        segments.dedup_by(|next, previous| *next == "**" && *previous == "**");
        let depth = segments.iter().take(2).position(|segment| *segment == "**").map_or(2, |index| index + 1);
        let untrimmed = written
            .ends_with(char::is_whitespace)
            .then(|| Self::parse(&format!("{written}/")).ok().map(Box::new))
            .flatten();
        let mut regex: String = segments.iter().copied().map(segment_regex).collect();
        if let Some(untrimmed) = &untrimmed {
            regex = format!("({regex})|({})", untrimmed.regex);
        }
        Ok(Self {
            written: written.to_owned(),
            regex: regex.into(),
            whole: compile(&segments)?,
            instances: compile(&segments[..depth.min(segments.len())])?,
            open_ended: segments.last() == Some(&"**"),
            untrimmed,
        })
    }

    /// Whether the pattern matches a whole scope, `/<skill>/<instance>` included.
    pub fn matches(&self, scope: &str) -> bool {
        self.whole.is_match(terminated(scope)) || self.untrimmed.as_ref().is_some_and(|it| it.matches(scope))
    }

    /// Whether it can match any scope of the instance with this root.
    pub fn reaches(&self, root: &str) -> bool {
        self.instances.is_match(terminated(root)) || self.untrimmed.as_ref().is_some_and(|it| it.reaches(root))
    }

    /// Whether it matches every scope of the instance with this root.
    pub fn covers(&self, root: &str) -> bool {
        self.open_ended && self.whole.is_match(terminated(root))
    }

    /// The pattern as it was written.
    pub fn as_str(&self) -> &str {
        &self.written
    }

    /// The same as a regular expression in Lucene's syntax, which has to match a whole scope.
    pub fn as_regex(&self) -> &str {
        &self.regex
    }
}

/// In globset a final `**` needs one segment or more, so both sides get a last segment that no name can be.
fn terminated(path: &str) -> String {
    format!("{path}/#")
}

fn compile(segments: &[&str]) -> Result<Arc<GlobMatcher>, PatternError> {
    const MAX_PATTERN_BYTES: usize = 8 << 10;
    let glob: String = segments.iter().map(|segment| format!("/{}", segment_glob(segment))).collect();
    if glob.len() > MAX_PATTERN_BYTES {
        return Err(PatternError::TooComplex);
    }
    let glob = GlobBuilder::new(&terminated(&glob)).literal_separator(true).backslash_escape(false).build();
    Ok(Arc::new(glob.map_err(|_| PatternError::TooComplex)?.compile_matcher()))
}

fn segment_glob(segment: &str) -> String {
    if segment == "**" || segment == ESCAPED_CHUNKS {
        return segment.to_owned();
    }
    let mut literals: Vec<String> = segment.split('*').map(|literal| globset::escape(&reescape(literal))).collect();
    let last = literals.len() - 1;
    let mut index = 0..;
    literals.retain(|literal| index.next().is_some_and(|index| index == 0 || index == last) || !literal.is_empty());
    literals.join("*")
}

fn segment_regex(segment: &str) -> String {
    let quoted = |literal: &str| {
        let mark = |character: char| character.is_ascii_punctuation().then_some('\\').into_iter().chain([character]);
        reescape(literal).chars().flat_map(mark).collect::<String>()
    };
    match segment {
        "**" => "(/.*)?".to_owned(),
        ESCAPED_CHUNKS => format!("/{segment}"),
        _ => format!("/{}", segment.split('*').map(quoted).collect::<Vec<_>>().join("[^/]*")),
    }
}

/// Escapes what a scope would have escaped, and leaves alone what already is. So `C#` and `C%23` name one folder,
/// and a deny rule written either way holds.
fn reescape(mut literal: &str) -> String {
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

    #[test]
    fn patterns_follow_the_contract() {
        for (pattern, scope, expected) in [
            ("/slack", "/slack/work/channels/a", true),
            ("slack/", "/slack/work", true),
            ("/slack", "/slack2/work", false),
            ("/", "/slack/work", true),
            ("/a/b/**", "/a/b", true),
            ("/a/**/x", "/a/x", true),
            ("/a/*", "/a/b", true),
            ("/a/*", "/a/b/c", false),
            ("/a/b/eng-*", "/a/b/eng-ops/c", false),
            ("/a/b/e**s", "/a/b/eng/ops", false),
            ("/a/b/e**s", "/a/b/eng-ops", true),
            ("/a/b/***", "/a/b/c/d", false),
            ("/rss/news.site", "/rss/news.site/feeds/x", true),
            ("/a/b/[ab]?{c,d}!", "/a/b/[ab]?{c,d}!", true),
            ("/a/b/[ab]", "/a/b/a", false),
            ("/a/b/C#", "/a/b/C%23", true),
            ("/a/b/c%2fd", "/a/b/c%2Fd", true),
            ("/a/b/100%", "/a/b/100%25", true),
            ("/a/b/x%20y", "/a/b/x%2520y", true),
            ("/a/b/\u{1100}\u{1169}\u{11BC}", "/a/b/공", true),
            ("/a/b/chunks/**", "/a/b/folders/x", true),
            ("/a/*/chunks/**", "/a/c", true),
            ("/a/b/%63hunks", "/a/b/%63hunks/x", true),
            ("/a/b/%63hunks", "/a/b/folders", false),
            ("/A", "/a/b", false),
            ("/a/b/Private ", "/a/b/Private /x", true),
            ("/a/b/Private ", "/a/b/Private", true),
            ("/a/b/Private", "/a/b/Private ", false),
        ] {
            assert_eq!(Pattern::parse(pattern).unwrap().matches(scope), expected, "{pattern} against {scope}");
        }
    }

    #[test]
    fn empty_and_chunk_patterns_say_what_to_write() {
        assert_eq!(Pattern::parse("  ").unwrap_err(), PatternError::Empty);
        let error = Pattern::parse("/slack/*/chunks/C01-*").unwrap_err().to_string();
        assert!(error.contains("write \"/slack/*/**\""), "{error}");
    }
}
