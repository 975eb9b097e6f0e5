//! The `exclude` globs. They keep private files out, so an ambiguous pattern excludes whatever it could mean.
//!
//! A folder's connector reads them to leave files out, and the host to pass over those files' changes.

use glob::{MatchOptions, Pattern, PatternError};
use unicode_normalization::UnicodeNormalization;

const OPTIONS: MatchOptions =
    MatchOptions { case_sensitive: true, require_literal_separator: true, require_literal_leading_dot: false };

/// The `exclude` setting, for one root.
pub struct Exclude {
    patterns: Vec<Pattern>,
}

impl Exclude {
    /// Compiles the patterns, or says which one is wrong and why.
    pub fn new(written: &[String], root: &str) -> Result<Self, (usize, String)> {
        let root = fold(root.trim_end_matches('/'));
        let mut patterns = Vec::new();
        for (index, written) in written.iter().enumerate() {
            let compiled = compile(&fold(written), &root).map_err(|problem| {
                (index, format!("{problem}; write a name such as Templates, or a glob such as Daily/2019-*"))
            })?;
            patterns.extend(compiled);
        }
        Ok(Self { patterns })
    }

    /// Whether a pattern names this very file or folder.
    pub fn matches(&self, relative: &str) -> bool {
        if self.patterns.is_empty() {
            return false;
        }
        let path = fold(relative);
        self.patterns.iter().any(|pattern| pattern.matches_with(&path, OPTIONS))
    }

    /// Whether a pattern names this file or a folder above it.
    pub fn covers(&self, relative: &str) -> bool {
        self.matches(relative) || relative.match_indices('/').any(|(end, _)| self.matches(&relative[..end]))
    }
}

/// Folders travel between file systems that disagree on case, separators and Unicode composition.
fn fold(path: &str) -> String {
    path.replace('\\', "/").to_lowercase().nfc().collect()
}

fn compile(written: &str, root: &str) -> Result<Vec<Pattern>, String> {
    let written = written.strip_prefix(root).filter(|inside| inside.starts_with('/')).unwrap_or(written);
    let written = written.trim_end_matches('/');
    let depth = if written.contains('/') { "" } else { "**/" };
    let path = written.trim_start_matches("./").trim_start_matches('/');
    // The folder itself, so that it is not even listed.
    let path = path.strip_suffix("/**").unwrap_or(path);
    if path.split('/').any(|name| matches!(name.trim(), "" | "." | ".." | "~")) {
        return Err("it is not a path inside the folder".to_owned());
    }
    let mut globs = expand_braces(path).ok_or("it is not a valid glob: a { is never closed")?;
    // `[Private]` is more likely a folder's name than a class of letters.
    globs.push(Pattern::escape(path));
    let patterns: Result<_, PatternError> = globs.iter().map(|glob| Pattern::new(&format!("{depth}{glob}"))).collect();
    patterns.map_err(|error| format!("it is not a valid glob: {}", error.msg))
}

/// `*.{a,b}` as `*.a` and `*.b`, or `None` if a brace is left open.
fn expand_braces(glob: &str) -> Option<Vec<String>> {
    let Some((before, rest)) = glob.rsplit_once('{') else {
        return Some(vec![glob.to_owned()]);
    };
    let (choices, after) = rest.split_once('}')?;
    let expanded = choices.split(',').map(|choice| expand_braces(&format!("{before}{choice}{after}")));
    Some(expanded.collect::<Option<Vec<_>>>()?.concat())
}
