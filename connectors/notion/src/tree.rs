//! Where each page lies, kept in state, and the scopes that follow from it.
//!
//! A node knows only its own name and parent, so a rename or move changes one node, and every descendant inherits both
//! the new scopes and the former ones, even a descendant that is written later.

use std::collections::{BTreeSet, HashSet};

use autorag_sdk::{Placement, Result, Scope, SyncRun, state};
use serde::{Deserialize, Serialize};

use crate::id;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    #[default]
    Page,
    Database,
    /// A teamspace in an export, which has a name and no id.
    Folder,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Page => "page",
            Self::Database => "database",
            Self::Folder => "folder",
        }
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Node {
    pub kind: Kind,
    /// An ancestor that was never shared has none.
    pub name: Option<String>,
    pub parent: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    former_paths: BTreeSet<Scope>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    former_ids: BTreeSet<Scope>,
}

impl Node {
    pub fn new(kind: Kind, name: Option<&str>, parent: Option<String>) -> Self {
        Self { kind, name: name.map(title), parent, ..Self::default() }
    }
}

/// A title on one line, as Notion shows it.
pub fn title(text: &str) -> String {
    let words: Vec<&str> = text.split_whitespace().collect();
    if words.is_empty() { "Untitled".to_owned() } else { words.join(" ") }
}

pub fn get(id: &str) -> Result<Option<Node>> {
    state::get(&format!("node/{id}"))
}

pub fn children(id: &str) -> Vec<String> {
    let prefix = format!("child/{id}/");
    state::keys(&prefix).into_iter().map(|key| key[prefix.len()..].to_owned()).collect()
}

/// Records a node, and answers its placement. If it was renamed or moved, its stored documents are carried along.
pub fn place(run: &mut SyncRun, id: &str, mut node: Node) -> Result<Placement> {
    let previous = get(id)?;
    let mut moved = false;
    if let Some(previous) = &previous {
        moved = (&previous.name, &previous.parent, previous.kind) != (&node.name, &node.parent, node.kind);
        (node.former_paths, node.former_ids) = (previous.former_paths.clone(), previous.former_ids.clone());
        if moved {
            let old = lineage(id)?;
            node.former_paths = old.former_paths.into_iter().chain([old.path]).collect();
            node.former_ids = old.former_ids.into_iter().chain(old.ids).collect();
        }
        if let Some(parent) = previous.parent.as_ref().filter(|_| previous.parent != node.parent) {
            state::remove(&format!("child/{parent}/{id}"));
        }
    }
    if previous.as_ref() != Some(&node) {
        state::set(&format!("node/{id}"), &node)?;
        if let Some(parent) = &node.parent {
            state::set(&format!("child/{parent}/{id}"), &())?;
        }
    }
    if moved {
        carry_along(run, id)?;
    }
    Ok(lineage(id)?.into_placement())
}

fn carry_along(run: &mut SyncRun, root: &str) -> Result<()> {
    let mut pending = vec![root.to_owned()];
    let mut seen = HashSet::new();
    while let Some(id) = pending.pop() {
        if seen.insert(id.clone()) {
            pending.extend(children(&id));
            let placement = lineage(&id)?.into_placement();
            run.set_placement(&[id], &placement);
        }
    }
    Ok(())
}

#[derive(Default)]
struct Lineage {
    /// `pages`, then the name of each ancestor and of the node.
    path: Scope,
    /// `pages/<id>` or `databases/<id>` for each of them, so that a grant by id survives any move above it.
    ids: Vec<Scope>,
    former_paths: BTreeSet<Scope>,
    former_ids: BTreeSet<Scope>,
    labels: Vec<String>,
}

fn lineage(id: &str) -> Result<Lineage> {
    let mut chain: Vec<(String, Node)> = Vec::new();
    let mut next = Some(id.to_owned());
    // Two pages that swapped places form a cycle until both are read.
    while let Some(id) = next.filter(|id| chain.iter().all(|(seen, _)| seen != id)) {
        let node = get(&id)?.unwrap_or_default();
        next = node.parent.clone();
        chain.push((id, node));
    }
    let mut lineage = Lineage { path: vec!["pages".to_owned()], ..Lineage::default() };
    chain.into_iter().rev().for_each(|(id, node)| lineage.descend(id, node));
    Ok(lineage)
}

impl Lineage {
    fn descend(&mut self, id: String, node: Node) {
        if let Some(name) = node.name {
            // Nobody may retitle a page into a grant by id.
            let segment = [if id::parse(&name).is_some() { format!("name:{name}") } else { name }];
            self.former_paths = self.former_paths.iter().map(|path| [&path[..], &segment].concat()).collect();
            self.path.extend(segment);
        }
        match node.kind {
            Kind::Page => self.ids.push(vec!["pages".to_owned(), id]),
            Kind::Database => self.ids.push(vec!["databases".to_owned(), id]),
            Kind::Folder => {}
        }
        self.former_paths.extend(node.former_paths);
        self.former_ids.extend(node.former_ids);
        self.labels = node.labels;
    }

    fn into_placement(self) -> Placement {
        let mut placement = Placement::default().scope(self.path).labels(self.labels);
        placement.scopes.extend(self.ids);
        let former = self.former_paths.into_iter().chain(self.former_ids);
        placement.former_scopes = former.filter(|scope| scope.len() > 1 && !placement.scopes.contains(scope)).collect();
        placement
    }
}
