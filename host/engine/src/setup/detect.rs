//! Recognises what a person hands to `add` or `init`, and divides a mixed folder, by the built-ins' `detect` rules.

use std::{
    collections::{BTreeMap, HashSet},
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use autorag_model::{
    builtins::Builtins,
    config::{ConfigError, LOCAL_SKILL, Paths},
    manifest::{Claim, DetectRule},
};
use autorag_sandbox::{Candidate, Detector, FolderEntry, IgnoreFiles, Rule};

/// One source, and the rule that says where it goes.
pub(super) struct Detected {
    /// The argument that it is or lies in.
    pub argument: String,
    pub rule: Arc<Rule>,
    /// The URL, or the absolute path.
    pub value: String,
    /// The mail and chat in it, by skill, as paths below it.
    pub found: BTreeMap<String, Vec<PathBuf>>,
}

/// The sources that the arguments are or hold, each once.
pub(super) fn detect(arguments: &[String], builtins: &Builtins) -> Result<Vec<Detected>, ConfigError> {
    let detector = &Detector::new(builtins.manifests());
    let resolve = |argument: &String| Paths::starting_at(Path::new(".")).resolve(argument);
    let named: HashSet<PathBuf> = arguments.iter().map(resolve).collect();
    let (mut sources, mut seen) = (Vec::new(), HashSet::new());
    for argument in arguments {
        let is_url = ["http://", "https://"].iter().any(|scheme| argument.to_ascii_lowercase().starts_with(scheme));
        let path = resolve(argument);
        if !is_url && !path.exists() {
            let advice = "give a file, a folder, an https:// address or the name of a service";
            return Err(ConfigError::general(format!("{} does not exist; {advice}", path.display())));
        }
        let mut pending = vec![path];
        while let Some(path) = pending.pop() {
            let value = if is_url { argument.clone() } else { path.to_string_lossy().into_owned() };
            if !seen.insert(value.clone()) {
                continue;
            }
            let mut survey = FolderContents::default();
            let rule = match is_url {
                true => detector.find(Candidate::Url, |_| true),
                false if path.is_dir() => survey.judge(&path, &named, builtins, detector),
                false => detector.find(Candidate::File(&path), |rule| rule.in_folders != Some(Claim::Attachment)),
            };
            let rule = rule.ok_or_else(|| {
                let advice = "give a folder of documents, a vault, a mailbox, an export, a feed or an OPML file";
                ConfigError::general(format!("no connector recognises {}; {advice}", path.display()))
            })?;
            pending.extend(survey.sources.into_iter().rev());
            sources.push(Detected { argument: argument.clone(), rule, value, found: survey.found });
        }
    }
    Ok(sources)
}

/// What lies in a folder, as a refresh would see it.
#[derive(Default)]
struct FolderContents {
    /// Its folders, and the files that are not mail or chat.
    entries: Vec<FolderEntry>,
    found: BTreeMap<String, Vec<PathBuf>>,
    /// The rule by which the first of those that is a source was found.
    first_rule: Option<Arc<Rule>>,
    /// What is to be a source of its own.
    sources: Vec<PathBuf>,
}

impl FolderContents {
    /// The rule by which the folder is a source. What other arguments name is left to them.
    fn judge(
        &mut self,
        root: &Path,
        named: &HashSet<PathBuf>,
        builtins: &Builtins,
        detector: &Detector,
    ) -> Option<Arc<Rule>> {
        let own = list(root, root, &IgnoreFiles::default());
        let whole = detector.find(Candidate::Folder(root, &own), |rule| rule.in_folders.is_some());
        let traits = builtins
            .manifest(whole.as_ref().map_or(LOCAL_SKILL, |rule| &rule.skill))
            .and_then(|manifest| manifest.folder.clone());
        if traits.is_none() {
            return whole;
        }
        self.walk(root, named, detector, &IgnoreFiles::new(traits), whole.is_none());
        let is_mixed = self.found.len() > 1 || !self.sources.is_empty() || self.entries.iter().any(|it| it.is_document);
        if whole.is_none() && !is_mixed && self.first_rule.is_some() {
            self.found.clear();
            return self.first_rule.take();
        }
        let is_for_arguments = |rule: &DetectRule| rule.in_folders.is_none();
        let find = |entries| detector.find(Candidate::Folder(root, entries), is_for_arguments);
        // A README alone makes no folder of notes. If nothing else is left, any file stands for what is there.
        self.entries
            .retain(|entry| !entry.relative.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("readme")));
        let any = [FolderEntry { relative: "any".into(), is_document: true }];
        whole.or_else(|| find(&self.entries)).or_else(|| find(&any).filter(|_| !own.is_empty()))
    }

    fn walk(
        &mut self,
        root: &Path,
        named: &HashSet<PathBuf>,
        detector: &Detector,
        ignore_files: &IgnoreFiles,
        divides: bool,
    ) {
        let is_wanted = |rule: &DetectRule| rule.hands_over() || divides && rule.in_folders.is_some();
        let mut pending = vec![(PathBuf::new(), list(root, root, ignore_files))];
        while let Some((folder, entries)) = pending.pop() {
            for entry in entries.into_iter().filter(|entry| !is_hidden(&entry.relative)) {
                let relative = folder.join(&entry.relative);
                let path = root.join(&relative);
                let Some(metadata) = path.symlink_metadata().ok().filter(|_| !named.contains(&path)) else { continue };
                let inside = if metadata.is_dir() { list(root, &path, ignore_files) } else { Vec::new() };
                let candidate =
                    if entry.is_document { Candidate::File(&path) } else { Candidate::Folder(&path, &inside) };
                match detector.find(candidate, is_wanted) {
                    Some(rule) if rule.written.in_folders == Some(Claim::Source) => self.sources.push(path),
                    Some(rule) => {
                        let is_source = rule.written.in_folders != Some(Claim::Attachment);
                        self.found.entry(rule.skill.clone()).or_default().push(relative);
                        if is_source {
                            self.first_rule.get_or_insert(rule);
                        }
                    }
                    None => {
                        let is_document = entry.is_document && !is_empty_list(&path, metadata.len());
                        self.entries.push(FolderEntry { relative: relative.clone(), is_document });
                        pending.push((relative, inside));
                    }
                }
            }
        }
    }
}

/// The entries of a folder that no ignore file names, in order. A refresh reports what cannot be read.
fn list(root: &Path, folder: &Path, ignore_files: &IgnoreFiles) -> Vec<FolderEntry> {
    let rules = ignore_files.rules(root, folder).unwrap_or_default();
    let describe = |entry: fs::DirEntry| {
        let (relative, kind) = (PathBuf::from(entry.file_name()), entry.file_type().ok()?);
        let is_document = kind.is_file() && !is_hidden(&relative);
        // A vault is one even if an ignore file names its `.obsidian`.
        (is_hidden(&relative) || rules.ignoring(&relative, kind.is_dir()).is_none())
            .then_some(FolderEntry { relative, is_document })
    };
    let mut entries: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().filter_map(describe).collect();
    entries.sort_by(|left, right| left.relative.cmp(&right.relative));
    entries
}

/// An export has `[]` or `null` for each kind of conversation that it lacks.
fn is_empty_list(path: &Path, size: u64) -> bool {
    size <= 8 && path.extension().is_some_and(|extension| extension == "json")
}

fn is_hidden(name: &Path) -> bool {
    name.as_os_str().as_encoded_bytes().starts_with(b".") || name == Path::new("node_modules")
}
