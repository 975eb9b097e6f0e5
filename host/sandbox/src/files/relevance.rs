//! Which changes in a folder of documents can make a difference to its refresh.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use autorag_exclude::Exclude;
use autorag_model::manifest::FolderTraits;
use autorag_platform::encode_name;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use parking_lot::Mutex;

use super::IgnoreFiles;

/// What says which files are ignored.
const RULE_PATHS: [&str; 6] = [".autoragignore", ".gitignore", ".ignore", ".git", ".git/info", ".git/info/exclude"];

/// Ignore files above a granted folder are not watched, so all are read again after this long.
const RULES_HOLD_FOR: Duration = Duration::from_secs(1);

/// Knows the files that a folder's connector never reads: those that its manifest names, the excluded and the ignored.
pub struct ChangeFilter {
    traits: FolderTraits,
    unwatched: Gitignore,
    excluded: HashMap<PathBuf, Exclude>,
    uses_ignore_files: bool,
    ignore_files: Mutex<Option<(Instant, IgnoreFiles)>>,
}

impl ChangeFilter {
    pub(crate) fn new(traits: &FolderTraits, uses_ignore_files: bool) -> Self {
        let mut lines = GitignoreBuilder::new(".");
        let is_valid = traits.unwatched.iter().all(|line| lines.add_line(None, line).is_ok());
        let unwatched = lines.build().ok().filter(|_| is_valid).unwrap_or_else(Gitignore::empty);
        Self {
            traits: traits.clone(),
            unwatched,
            excluded: HashMap::new(),
            uses_ignore_files,
            ignore_files: Mutex::default(),
        }
    }

    /// A wrong pattern excludes nothing here. The connector reports it.
    pub(crate) fn excluding(self, patterns: &[String], roots: &[PathBuf]) -> Self {
        let compile =
            |root: &PathBuf| Some((root.clone(), Exclude::new(patterns, &encode_name(root.as_os_str())).ok()?));
        Self { excluded: roots.iter().filter_map(compile).collect(), ..self }
    }

    /// Whether a change of this path below a granted folder may matter. In doubt it does.
    pub fn may_matter(&self, root: &Path, below: &Path) -> bool {
        let switches_git_rules = self.traits.git_ignore_unless.as_ref().is_some_and(|name| below == Path::new(name));
        if switches_git_rules || RULE_PATHS.iter().any(|name| below.ends_with(name)) {
            *self.ignore_files.lock() = None;
            return true;
        }
        let verdict = self.unwatched.matched_path_or_any_parents(below, false);
        verdict.is_whitelist() || verdict.is_none() && !self.is_excluded(root, below) && !self.is_ignored(root, below)
    }

    /// A granted path itself is always read.
    fn is_excluded(&self, root: &Path, below: &Path) -> bool {
        let names: Vec<String> = below.iter().map(encode_name).collect();
        !names.is_empty() && self.excluded.get(root).is_some_and(|exclude| exclude.covers(&names.join("/")))
    }

    fn is_ignored(&self, root: &Path, below: &Path) -> bool {
        if !self.uses_ignore_files {
            return false;
        }
        let mut last = self.ignore_files.lock();
        last.take_if(|(read, _)| read.elapsed() >= RULES_HOLD_FOR);
        let read = || (Instant::now(), IgnoreFiles::new(Some(self.traits.clone())));
        let ignore_files = &last.get_or_insert_with(read).1;
        let (mut folder, mut names) = (root.to_owned(), below.iter().peekable());
        while let Some(name) = names.next() {
            let Ok(rules) = ignore_files.rules(root, &folder) else { return false };
            // What has been removed may have been a file or a folder.
            let kinds: &[bool] = if names.peek().is_some() { &[true] } else { &[true, false] };
            if kinds.iter().all(|is_folder| rules.ignoring(name, *is_folder).is_some()) {
                return true;
            }
            folder.push(name);
        }
        false
    }
}

#[test]
fn only_what_is_read_or_says_what_is_read_matters() {
    let folder = tempfile::tempdir().unwrap();
    let unwatched = [".*", "!.*.icloud", "!/.obsidian/app.json"].map(str::to_owned).into();
    let traits =
        FolderTraits { scope: Vec::new(), git_ignore_unless: Some(".obsidian".into()), unwatched, excluded_by: None };
    let (filter, without_rules) = (ChangeFilter::new(&traits, true), ChangeFilter::new(&traits, false));
    let matters = |path: &str| filter.may_matter(folder.path(), Path::new(path));
    std::fs::write(folder.path().join(".gitignore"), "target/\n*.log\n!keep.log").unwrap();
    for path in ["", "a.md", "a/keep.log", "target", ".obsidian", ".obsidian/app.json", "a/.b.md.icloud", "a/.git"] {
        assert!(matters(path), "{path}");
    }
    for path in [".obsidian/workspace.json", ".git/index", "a/.b.md.swp", "a/target/b/c.md", "a/run.log"] {
        assert!(!matters(path), "{path}");
    }
    assert!(without_rules.may_matter(folder.path(), Path::new("a/run.log")));
    let excluding = |pattern: &str, path: &str| {
        let filter = ChangeFilter::new(&traits, true).excluding(&[pattern.to_owned()], &[folder.path().to_owned()]);
        filter.may_matter(folder.path(), Path::new(path))
    };
    assert!(!excluding("drafts", "a/Drafts/b/c.md") && !excluding("*", "a.md") && excluding("/Drafts", "a/Drafts"));
    assert!(excluding("*", "") && excluding("*", ".obsidian/app.json") && excluding("[", "["));
    std::fs::write(folder.path().join(".gitignore"), "").unwrap();
    assert!(matters(".gitignore") && matters("a/run.log"));
}
