//! Ignore files, by git's rules: a deeper file outranks a higher one, and a later line an earlier one.

use std::collections::HashMap;

use autorag_folder::{Verdict, composed};
use autorag_sdk::{Error, ErrorKind, Result, files, report};
use ignore::{
    Match,
    gitignore::{Gitignore, GitignoreBuilder},
};

/// A later one outranks an earlier one in the same folder.
const NAMES: [&str; 3] = [".gitignore", ".ignore", ".autoragignore"];

pub struct Ignores<'a> {
    root: &'a str,
    /// By folder below the root. There are none for one whose ignore file cannot be read.
    rules: HashMap<String, Option<Gitignore>>,
}

impl<'a> Ignores<'a> {
    pub fn below(root: &'a str) -> Self {
        Self { root, rules: HashMap::new() }
    }

    pub fn judge(&mut self, path: &str, is_folder: bool) -> Verdict {
        let starts = path.rmatch_indices('/').map(|(slash, _)| slash + 1).chain([0]);
        for (folder, rest) in starts.map(|start| path.split_at(start)) {
            if !self.rules.contains_key(folder) {
                let rules = read(&files::join(self.root, folder)).inspect_err(|error| report::log(error));
                self.rules.insert(folder.to_owned(), rules.ok());
            }
            // The file may be there to keep something private.
            let Some(rules) = &self.rules[folder] else { return Verdict::Postpone("unreadable-ignore-file") };
            match rules.matched(composed(rest), is_folder) {
                Match::Ignore(_) => return Verdict::Ignore("ignore-file"),
                Match::Whitelist(_) => break,
                Match::None => {}
            }
        }
        Verdict::Take
    }
}

fn read(folder: &str) -> Result<Gitignore> {
    let mut rules = None;
    for path in NAMES.map(|name| files::join(folder, name)) {
        match files::stat(&path) {
            Ok(entry) if entry.kind == files::EntryKind::File => {}
            Err(error) if error.kind != ErrorKind::NotFound => return Err(error),
            _ => continue,
        }
        for line in composed(&files::read_to_string(&path)?).split(['\r', '\n']) {
            // Git too passes over a line that is no pattern.
            if let Err(error) = rules.get_or_insert_with(|| GitignoreBuilder::new(".")).add_line(None, line) {
                report::log(format_args!("{path}: {error}"));
            }
        }
    }
    let built = rules.map_or(Ok(Gitignore::empty()), |rules| rules.build());
    built.map_err(|error| Error::invalid_data(format!("{folder}: {error}")))
}
