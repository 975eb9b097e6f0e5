//! The patterns that match scopes.

use std::{collections::HashMap, sync::Arc};

use crate::{
    scope::{CHUNKS, ESCAPED_CHUNKS, reescape},
    text::nfc,
};

const MAX_PATTERN_BYTES: usize = 8 << 10;

/// A pattern over scopes. `*` stays inside a segment, and `**` is zero or more segments. A pattern whose last segment
/// has no `*` also matches all that lies below.
#[derive(Clone, Debug)]
pub struct Pattern {
    written: String,
    /// Usually one. A space at the end is most likely a slip, but a name may have it too, so both are tried.
    readings: Vec<Vec<String>>,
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
    /// No scope is that long.
    #[error("the scope pattern is over 8 KiB; shorten it")]
    TooLong,
}

impl Pattern {
    /// Reads a pattern as people write it: slashes may be doubled, trailing or backward, and names need no escapes.
    pub fn parse(written: &str) -> Result<Self, PatternError> {
        if written.trim().is_empty() {
            return Err(PatternError::Empty);
        }
        if written.len() > MAX_PATTERN_BYTES {
            return Err(PatternError::TooLong);
        }
        let mut readings = vec![read_segments(written.trim())?];
        if written.ends_with(char::is_whitespace) {
            readings.extend(read_segments(written.trim_start()).ok());
        }
        Ok(Self { written: written.to_owned(), readings })
    }

    /// The same pattern, but matching all below whatever it matches, as a denial does.
    pub fn with_subtrees(mut self) -> Self {
        for segments in self.readings.iter_mut().filter(|segments| !is_open_ended(segments)) {
            segments.push("**".to_owned());
        }
        self
    }

    /// Whether the pattern matches a whole scope, `/<skill>/<instance>` included.
    pub fn matches(&self, scope: &str) -> bool {
        self.matches_names(&names(scope))
    }

    /// Whether it can match any scope of the instance with this root.
    pub fn reaches(&self, root: &str) -> bool {
        self.readings.iter().any(|segments| {
            let fixed = segments.iter().take_while(|segment| *segment != "**");
            let fits = fixed.zip(root.split('/').skip(1)).all(|(segment, name)| name_matches(segment, name));
            fits && (segments.len() >= 2 || is_open_ended(segments))
        })
    }

    /// Whether it matches every scope of the instance with this root.
    pub fn covers(&self, root: &str) -> bool {
        self.readings.iter().any(|segments| is_open_ended(segments) && path_matches(segments, &names(root)))
    }

    /// Whether it names the instance with this root, with no wildcard, and so matches nothing else.
    pub fn lies_in(&self, root: &str) -> bool {
        self.readings[0].iter().take(2).eq(names(root))
    }

    /// Whether both are one pattern, however they are written.
    pub fn is_same(&self, other: &Self) -> bool {
        self.readings[0] == other.readings[0]
    }

    /// Whether it surely matches all that the other does.
    pub fn includes(&self, other: &Self) -> bool {
        let (own, other) = (&self.readings[0], &other.readings[0]);
        let fixed: Vec<&str> = other.iter().map(String::as_str).take_while(|segment| *segment != "**").collect();
        own == other || is_open_ended(own) && path_matches(own, &fixed)
    }

    /// The text of a pattern that matches no more than this one does in the instance with this root.
    pub fn within(&self, root: &str) -> Option<String> {
        let segments = self.readings.first().filter(|_| self.reaches(root))?;
        let in_root = segments.iter().take(2).take_while(|segment| *segment != "**").count();
        Some(if self.covers(root) { format!("{root}/**") } else { format!("{root}/{}", segments[in_root..].join("/")) })
            .filter(|_| self.covers(root) || segments.len() > in_root)
    }

    /// The pattern as it was written.
    pub fn as_str(&self) -> &str {
        &self.written
    }

    fn matches_names(&self, names: &[&str]) -> bool {
        self.readings.iter().any(|segments| path_matches(segments, names))
    }

    /// A name that every scope that it matches has.
    fn required_name(&self) -> Option<&str> {
        let [segments] = &self.readings[..] else { return None };
        segments.iter().rfind(|segment| !segment.contains('*')).map(String::as_str)
    }
}

/// Patterns, indexed so that a scope is compared only with those that could match it. A copy is cheap.
#[derive(Clone, Debug, Default)]
pub struct PatternSet(Vec<Arc<PatternIndex>>);

#[derive(Debug, Default)]
struct PatternIndex {
    patterns: Vec<Pattern>,
    /// Positions in `patterns`, by [`Pattern::required_name`]. Those with none are under the empty name.
    by_name: HashMap<String, Vec<usize>>,
}

impl FromIterator<Pattern> for PatternSet {
    fn from_iter<I: IntoIterator<Item = Pattern>>(patterns: I) -> Self {
        let mut index = PatternIndex { patterns: patterns.into_iter().collect(), ..PatternIndex::default() };
        for (position, pattern) in index.patterns.iter().enumerate() {
            index.by_name.entry(pattern.required_name().unwrap_or_default().to_owned()).or_default().push(position);
        }
        Self(vec![Arc::new(index)])
    }
}

impl PatternSet {
    /// These patterns, followed by the others.
    pub fn and(&self, others: &Self) -> Self {
        Self([&self.0[..], &others.0].concat())
    }

    /// The patterns, in the order in which they were written.
    pub fn iter(&self) -> impl Iterator<Item = &Pattern> {
        self.0.iter().flat_map(|index| &index.patterns)
    }

    /// The patterns that match a whole scope, in no particular order.
    pub fn matching<'a>(&'a self, scope: &str) -> Vec<&'a Pattern> {
        let names = names(scope);
        self.candidates(&names).filter(|pattern| pattern.matches_names(&names)).collect()
    }

    /// Whether any of them matches a whole scope.
    pub fn matches(&self, scope: &str) -> bool {
        let names = names(scope);
        self.candidates(&names).any(|pattern| pattern.matches_names(&names))
    }

    /// Whether any of them can match a scope of the instance with this root.
    pub fn reaches(&self, root: &str) -> bool {
        self.iter().any(|pattern| pattern.reaches(root))
    }

    /// Whether one of them matches every scope of the instance with this root.
    pub fn covers(&self, root: &str) -> bool {
        self.matching(root).iter().any(|pattern| pattern.covers(root))
    }

    fn candidates<'a>(&'a self, names: &[&str]) -> impl Iterator<Item = &'a Pattern> {
        self.0.iter().flat_map(move |index| {
            let positions = names.iter().chain(&[""]).filter_map(|name| index.by_name.get(*name)).flatten();
            positions.map(|position| &index.patterns[*position])
        })
    }
}

fn read_segments(written: &str) -> Result<Vec<String>, PatternError> {
    let normal = nfc(written);
    let mut segments: Vec<&str> = normal.split(['/', '\\']).filter(|segment| !segment.is_empty()).collect();
    if segments.get(2) == Some(&CHUNKS) {
        if !matches!(segments[3..], [] | ["*" | "**"]) {
            return Err(PatternError::Chunks { instance: format!("/{}/**", segments[..2].join("/")) });
        }
        segments.truncate(2);
        segments.push("**");
    } else if segments.last().is_none_or(|last| !last.contains('*')) {
        segments.push("**");
    }
    segments.dedup_by(|next, previous| *next == "**" && *previous == "**");
    let escape = |segment: &str| match segment {
        ESCAPED_CHUNKS => segment.to_owned(),
        _ => segment.split('*').map(reescape).collect::<Vec<_>>().join("*"),
    };
    Ok(segments.into_iter().map(escape).collect())
}

fn is_open_ended(segments: &[String]) -> bool {
    segments.last().is_some_and(|last| last == "**")
}

fn names(scope: &str) -> Vec<&str> {
    scope.split('/').skip(1).collect()
}

fn path_matches(segments: &[String], names: &[&str]) -> bool {
    wildcard_match(segments, names, |segment| segment == "**", |segment, name| name_matches(segment, name))
}

fn name_matches(segment: &str, name: &str) -> bool {
    wildcard_match(segment.as_bytes(), name.as_bytes(), |byte| *byte == b'*', |left, right| left == right)
}

/// Matches a sequence against one in which a wildcard stands for any run. Only the latest wildcard is ever retried, so
/// the work is at most the product of the lengths.
fn wildcard_match<P, T>(
    pattern: &[P],
    items: &[T],
    is_wildcard: impl Fn(&P) -> bool,
    fits: impl Fn(&P, &T) -> bool,
) -> bool {
    let (mut in_pattern, mut in_items) = (0, 0);
    let mut retry = None;
    while in_items < items.len() {
        match (pattern.get(in_pattern), retry) {
            (Some(part), _) if is_wildcard(part) => {
                in_pattern += 1;
                retry = Some((in_pattern, in_items + 1));
            }
            (Some(part), _) if fits(part, &items[in_items]) => {
                in_pattern += 1;
                in_items += 1;
            }
            (_, Some((after_wildcard, next_item))) => {
                (in_pattern, in_items) = (after_wildcard, next_item);
                retry = Some((after_wildcard, next_item + 1));
            }
            (_, None) => return false,
        }
    }
    pattern[in_pattern..].iter().all(is_wildcard)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_follow_the_contract() {
        for (pattern, scope, expected) in [
            ("/slack", "/slack/work/channels/a", true),
            ("slack/", "/slack/work", true),
            ("/slack", "/slack2/work", false),
            ("/", "/slack/work", true),
            ("/a/b/**", "/a/b", true),
            ("/a/**/x", "/a/x", true),
            ("/a/*/dms", "/a/b/dms/c", true),
            ("/**/x", "/a/b/x/y", true),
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
            let parsed = Pattern::parse(pattern).unwrap();
            assert_eq!(parsed.matches(scope), expected, "{pattern} against {scope}");
            assert_eq!(PatternSet::from_iter([parsed]).matches(scope), expected, "a set of {pattern} against {scope}");
        }
    }

    #[test]
    fn empty_and_chunk_patterns_say_what_to_write() {
        assert_eq!(Pattern::parse("  ").unwrap_err(), PatternError::Empty);
        let error = Pattern::parse("/slack/*/chunks/C01-*").unwrap_err().to_string();
        assert!(error.contains("write \"/slack/*/**\""), "{error}");
    }
}
