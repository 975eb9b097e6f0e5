//! Where each page or file of a source lies, and the scopes that follow from it. It is kept in the partition's state,
//! under `node/` and `child/`. A document with nothing below it is kept as that document's content instead, so that a
//! purge takes its name along.
//!
//! A node knows only its own name and parent, so a rename or move changes one node, and every descendant inherits both
//! the new scopes and the former ones, even a descendant that is written later. A document has its node's id.

use std::collections::{BTreeSet, HashSet};

use autorag_sdk::{Placement, Result, Scope, SyncRun, retention, state};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// The kinds of node that a source has, and how their scopes are written.
pub trait Kind: Copy + Default + PartialEq + Serialize + DeserializeOwned {
    /// The first segment of each scope by name.
    const ROOT: &str;

    /// The first segment of this sort's scope by id, if it has one.
    fn collection(self) -> Option<&'static str>;

    /// Whether this sort is a document that usually has nothing below it.
    fn is_leaf(self) -> bool;

    /// A name as the source shows it.
    fn tidy(name: &str) -> String {
        name.to_owned()
    }

    /// Where [`ROOT`](Self::ROOT) is also a collection, such a name is written `name:<name>`, so that nobody can rename
    /// a node into a grant by id.
    fn could_pass_for_an_id(_name: &str) -> bool {
        false
    }
}

/// A page, file or folder.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Node<K: Default> {
    /// What it is.
    pub kind: K,
    /// An ancestor that was never shared has none, and adds no segment.
    pub name: Option<String>,
    /// The id of the node that it lies in.
    pub parent: Option<String>,
    /// The labels of its own document.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    former_paths: BTreeSet<Scope>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    former_ids: BTreeSet<Scope>,
}

impl<K: Kind> Node<K> {
    /// A node without labels.
    pub fn new(kind: K, name: Option<&str>, parent: Option<String>) -> Self {
        Self { kind, name: name.map(K::tidy), parent, ..Self::default() }
    }
}

/// The node as it was last placed. There is none for a purged document with nothing below it.
pub fn get<K: Kind>(id: &str) -> Result<Option<Node<K>>> {
    match get_parent(id)? {
        None => retention::content(id),
        node => Ok(node),
    }
}

fn get_parent<K: Kind>(id: &str) -> Result<Option<Node<K>>> {
    state::get(&format!("node/{id}"))
}

/// The scopes of a node's descendants contain its name, so the name has to survive a purge.
fn set_parent<K: Kind>(id: &str, node: &Node<K>) -> Result<()> {
    retention::remove_content(id);
    state::set(&format!("node/{id}"), node)
}

/// The ids of the nodes directly below one.
pub fn children(id: &str) -> Vec<String> {
    let prefix = format!("child/{id}/");
    state::keys(&prefix).into_iter().map(|key| key[prefix.len()..].to_owned()).collect()
}

/// The ids of a node and of all below it.
pub fn subtree(root: &str) -> HashSet<String> {
    let (mut pending, mut seen) = (vec![root.to_owned()], HashSet::new());
    while let Some(id) = pending.pop() {
        if seen.insert(id.clone()) {
            pending.extend(children(&id));
        }
    }
    seen
}

/// A node and all above it, from the node up. One that was never placed is a default node.
pub fn ancestry<K: Kind>(id: &str) -> Result<Vec<(String, Node<K>)>> {
    let mut chain: Vec<(String, Node<K>)> = Vec::new();
    let mut next = Some(id.to_owned());
    // Two nodes that swapped places form a cycle until both are read.
    while let Some(id) = next.filter(|id| chain.iter().all(|(seen, _)| seen != id)) {
        let node = get::<K>(&id)?.unwrap_or_default();
        next = node.parent.clone();
        chain.push((id, node));
    }
    Ok(chain)
}

/// Records a node and returns its placement. If it was renamed or moved, its stored documents move with it.
pub fn place<K: Kind>(run: &mut SyncRun, id: &str, node: Node<K>) -> Result<Placement> {
    if !node.kind.is_leaf() || get_parent::<K>(id)?.is_some() || !children(id).is_empty() {
        return place_parent(run, id, node);
    }
    record(run, id, node, retention::set_content)
}

/// Like [`place`], for a node below which another is about to be placed.
pub fn place_parent<K: Kind>(run: &mut SyncRun, id: &str, node: Node<K>) -> Result<Placement> {
    record(run, id, node, set_parent)
}

fn record<K: Kind>(
    run: &mut SyncRun,
    id: &str,
    mut node: Node<K>,
    save: fn(&str, &Node<K>) -> Result<()>,
) -> Result<Placement> {
    let previous = get::<K>(id)?;
    let mut moved = false;
    if let Some(previous) = &previous {
        moved = (&previous.name, &previous.parent, previous.kind) != (&node.name, &node.parent, node.kind);
        (node.former_paths, node.former_ids) = (previous.former_paths.clone(), previous.former_ids.clone());
        if moved {
            let old = lineage::<K>(id)?;
            node.former_paths = old.former_paths.into_iter().chain([old.path]).collect();
            node.former_ids = old.former_ids.into_iter().chain(old.ids).collect();
        }
        if let Some(parent) = previous.parent.as_ref().filter(|_| previous.parent != node.parent) {
            state::remove(&format!("child/{parent}/{id}"));
        }
    }
    if previous.as_ref() != Some(&node) {
        save(id, &node)?;
        if let Some(parent) = &node.parent {
            if let Some(leaf) = retention::content::<Node<K>>(parent)? {
                set_parent(parent, &leaf)?;
            }
            state::set(&format!("child/{parent}/{id}"), &())?;
        }
    }
    if moved {
        for id in subtree(id) {
            let placement = lineage::<K>(&id)?.into_placement();
            run.set_placement(&[id], &placement);
        }
    }
    Ok(lineage::<K>(id)?.into_placement())
}

#[derive(Default)]
struct InheritedScopes {
    /// The root, then the name of each ancestor and of the node.
    path: Scope,
    /// `<collection>/<id>` for each of them, so that a grant by id survives any move above it.
    ids: Vec<Scope>,
    former_paths: BTreeSet<Scope>,
    former_ids: BTreeSet<Scope>,
    labels: Vec<String>,
}

fn lineage<K: Kind>(id: &str) -> Result<InheritedScopes> {
    let mut lineage = InheritedScopes { path: vec![K::ROOT.to_owned()], ..InheritedScopes::default() };
    ancestry::<K>(id)?.into_iter().rev().for_each(|(id, node)| lineage.descend(id, node));
    Ok(lineage)
}

impl InheritedScopes {
    fn descend<K: Kind>(&mut self, id: String, node: Node<K>) {
        if let Some(name) = node.name {
            let segment = [if K::could_pass_for_an_id(&name) { format!("name:{name}") } else { name }];
            self.former_paths = self.former_paths.iter().map(|path| [&path[..], &segment].concat()).collect();
            self.path.extend(segment);
        }
        self.ids.extend(node.kind.collection().map(|collection| vec![collection.to_owned(), id]));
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
