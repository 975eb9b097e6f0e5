//! Resolves a page's ancestors before it is stored, so that its scope is always complete.

use autorag_sdk::{Error, Result};

use super::{Crawl, ledger};
use crate::{
    api::{self, Object, Parent},
    tree::{self, Kind, Node},
};

/// Deeper than any real workspace, and shallow enough not to overflow the stack.
const MAX_DEPTH: usize = 200;

/// The page or database that something lies in, or with no id the top of the workspace.
#[derive(Clone, Default)]
pub(super) struct Ancestor {
    pub id: Option<String>,
    pub in_trash: bool,
}

impl Crawl<'_> {
    /// Resolves a parent through blocks and data sources, and makes sure that the tree has all above it.
    pub(super) fn ancestor(&mut self, parent: Parent, depth: usize) -> Result<Ancestor> {
        let (collection, kind, id) = match parent {
            Parent::Workspace => return Ok(Ancestor::default()),
            Parent::Page(id) => ("pages", Some(Kind::Page), id),
            Parent::Database(id) => ("databases", Some(Kind::Database), id),
            Parent::DataSource(id) => ("data_sources", None, id),
            Parent::Block(id) => ("blocks", None, id),
        };
        let itself = Ancestor { id: kind.map(|_| id.clone()), in_trash: false };
        // A page that was purged has lost its node.
        if ledger::reading(&id)?.is_some() && tree::get(&id)?.is_some() {
            return Ok(itself);
        }
        if let Some(known) = self.ancestors.get(&id) {
            return Ok(known.clone());
        }
        if depth >= MAX_DEPTH {
            return Err(Error::invalid_data("its ancestors have no end"));
        }
        let ancestor = match (self.shared(collection, &id)?, kind) {
            (Some(object), _) if object.in_trash() => Ancestor { in_trash: true, ..itself },
            (Some(object), None) => self.ancestor(object.parent(), depth + 1)?,
            (Some(object), Some(kind)) => {
                let above = self.ancestor(object.parent(), depth + 1)?;
                tree::place_parent(self.run, &id, node_of(kind, &object, above.id)?)?;
                if !self.done.contains(&id) {
                    ledger::queue(kind).insert(&id)?;
                }
                Ancestor { in_trash: above.in_trash, ..itself }
            }
            (None, Some(kind)) if tree::get(&id)?.is_none() => {
                tree::place_parent(self.run, &id, Node::new(kind, None, None))?;
                itself
            }
            (None, _) => itself,
        };
        self.ancestors.insert(id, ancestor.clone());
        Ok(ancestor)
    }

    pub(super) fn database_of(&self, source: &str) -> Result<Option<String>> {
        Ok(match self.shared("data_sources", source)?.map(|source| source.parent()) {
            Some(Parent::Database(id)) => Some(id),
            _ => None,
        })
    }

    fn shared(&self, collection: &str, id: &str) -> Result<Option<Object>> {
        match self.api.fetch::<Object>(collection, id) {
            Ok(object) => Ok(Some(object).filter(|object| !object.is_partial())),
            Err(error) if (api::is_gone(&error) || api::is_refused(&error)) && !self.listed.contains(id) => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// The object's node with its name and parent as they are now, and its labels as they were.
pub(super) fn node_of(kind: Kind, object: &Object, parent: Option<String>) -> Result<Node> {
    let previous = tree::get(&object.id)?.unwrap_or_default();
    // A block that is no longer shared does not say which page it is in.
    let is_hidden = parent.is_none() && object.parent() != Parent::Workspace;
    let mut node = Node::new(kind, Some(&object.title()), if is_hidden { previous.parent } else { parent });
    node.labels = previous.labels;
    Ok(node)
}
