//! A file and all that lies within it, read within one budget of depth, size and time.

use std::sync::Arc;

use autorag_model::{
    file::{Blob, Problem},
    text::{nfc, one_line},
};
use autorag_sandbox::{Budget, InnerFile, Stop};
use autorag_store::secrets;

use super::{Extractors, Outcome, Terms, hash};

/// A mail, its `winmail.dat`, an archive in that and a workbook in a document there are five.
const MAX_DEPTH: usize = 8;
/// Each page is a chunk, and is listed in its document's description.
const MAX_PLACES: usize = 50_000;
const MAX_NAME_BYTES: usize = 1 << 10;
/// How much of a hidden file is looked through for credentials.
const MAX_HIDDEN_BYTES: usize = 1 << 20;

pub(crate) const UNNAMED: &str = "(unnamed)";

/// What came of a file and of those within it. Each comes before those that it holds.
pub(crate) struct Tree {
    pub nodes: Vec<Node>,
    /// A hash of the outermost file's bytes, if it is or holds a scan.
    pub digest: Option<String>,
}

pub(crate) struct Node {
    pub name: String,
    /// How many places before it the file stands that holds it, or 0.
    pub parent: usize,
    pub outcome: Arc<Outcome>,
}

impl Tree {
    /// That of a file which no extractor is given.
    pub(crate) fn unread(file: &Blob, problem: Problem) -> Self {
        let node = Node { name: shown_name(&file.name), parent: 0, outcome: Arc::new(problem.into()) };
        Self { nodes: vec![node], digest: None }
    }

    pub(crate) fn needs_ocr(&self) -> bool {
        self.nodes.iter().any(|node| node.outcome.extracted.outline.problem == Some(Problem::NeedsOcr))
    }
}

impl Extractors {
    /// Reads no further inner file once there are `max_text_bytes`.
    pub(crate) fn read_tree(&self, file: &Blob, max_text_bytes: usize, terms: &Terms<'_>) -> Result<Tree, Stop> {
        let budget = Budget::of(terms.limits);
        let (text_left, places_left) = (max_text_bytes, MAX_PLACES);
        let mut walk = Walk { extractors: self, terms, budget, text_left, places_left, nodes: Vec::new() };
        walk.read(file, &file.name, None, 0)?;
        let has_scan = file.whole && walk.nodes.iter().any(|node| node.outcome.is_scan());
        Ok(Tree { nodes: walk.nodes, digest: has_scan.then(|| digest(file)) })
    }
}

pub(crate) fn digest(file: &Blob) -> String {
    hash([file.bytes.as_slice()])
}

struct Walk<'a> {
    extractors: &'a Extractors,
    terms: &'a Terms<'a>,
    budget: Budget,
    text_left: usize,
    places_left: usize,
    nodes: Vec<Node>,
}

impl Walk<'_> {
    fn read(&mut self, file: &Blob, path: &str, parent: Option<usize>, depth: usize) -> Result<(), Stop> {
        let (outcome, inner_files) = self.extractors.read(file, self.terms, &mut self.budget, depth > 0)?;
        // Such a file, as a password manager's export is, is not opened under its parts' harmless names.
        if !inner_files.is_empty() && secrets::is_credential_file(&file.name, "") {
            self.list(path, parent, Arc::new(Problem::Secret.into()));
            return Ok(());
        }
        let own = Some(self.nodes.len());
        self.list(path, parent, outcome);
        for InnerFile { path, file, problem } in inner_files {
            let problem = match problem {
                // As in a folder, hidden files are left out. One with credentials is listed, so that the original is
                // not given out.
                _ if is_hidden(&path) => {
                    let start = String::from_utf8_lossy(&file.bytes[..file.bytes.len().min(MAX_HIDDEN_BYTES)]);
                    if !secrets::is_credential_file(&file.name, &start) {
                        continue;
                    }
                    Some(Problem::Secret)
                }
                None if self.terms.detector.is_some_and(|it| it.hands_over(path.as_ref(), &file.bytes)) => {
                    Some(Problem::Personal)
                }
                None if depth + 1 == MAX_DEPTH || self.text_left == 0 || self.places_left == 0 => {
                    Some(Problem::TooLarge)
                }
                None if self.budget.time.is_zero() => Some(Problem::TimedOut),
                problem => problem,
            };
            match problem {
                Some(problem) => self.list(&path, own, Arc::new(problem.into())),
                None => self.read(&file, &path, own, depth + 1)?,
            }
        }
        Ok(())
    }

    fn list(&mut self, path: &str, parent: Option<usize>, outcome: Arc<Outcome>) {
        self.text_left = self.text_left.saturating_sub(outcome.extracted.text.len());
        self.places_left = self.places_left.saturating_sub(outcome.extracted.outline.places.len());
        let parent = parent.map_or(0, |parent| self.nodes.len() - parent);
        self.nodes.push(Node { name: shown_name(path), parent, outcome });
    }
}

fn is_hidden(path: &str) -> bool {
    path.split('/').any(|name| name.starts_with('.') || name.starts_with("~$"))
}

fn shown_name(name: &str) -> String {
    let name = one_line(&name[..name.floor_char_boundary(MAX_NAME_BYTES)]);
    if name.is_empty() { UNNAMED.to_owned() } else { nfc(&name).into_owned() }
}
