//! Fetches a page's whole block tree.

use std::collections::HashSet;

use autorag_sdk::{Error, Result, http, report};
use serde_json::Value;

use super::{Api, Pager, is_gone, is_refused, is_restricted};
use crate::tree::{self, Kind};

/// Deeper than any real page, and shallow enough not to overflow the stack.
const MAX_DEPTH: usize = 100;
/// Enough to keep to the allowed pace when each answer takes a second.
pub(super) const IN_FLIGHT: usize = 4;

pub(super) struct Block {
    pub value: Value,
    pub children: Vec<Block>,
}

impl Block {
    pub fn kind(&self) -> &str {
        self.value["type"].as_str().unwrap_or_default()
    }

    pub fn payload(&self) -> &Value {
        &self.value[self.kind()]
    }

    fn original(&self) -> Option<&str> {
        self.payload()["synced_from"]["block_id"].as_str()
    }
}

/// A sub-page or database, which is a document of its own.
pub struct Child {
    pub kind: Kind,
    pub id: String,
    pub title: String,
}

/// What a walk comes across beside text.
#[derive(Default)]
pub(super) struct Walk {
    pub children: Vec<Child>,
    /// The blocks that can carry comments of this page.
    pub own_blocks: Vec<String>,
    /// Whether something that should be readable was not.
    pub partial: bool,
    /// Whether there is something that cannot be opened, now or later.
    pub has_closed_blocks: bool,
    opened: HashSet<String>,
}

impl Walk {
    pub fn page(&mut self, api: &Api, id: &str) -> Result<Vec<Block>> {
        self.opened.insert(id.to_owned());
        match children_of(api, id).all() {
            // A row that is synced from another service has properties and no blocks to open.
            Err(error) if is_refused(&error) => {
                self.has_closed_blocks = true;
                Ok(Vec::new())
            }
            values => self.level(api, values?, 0, false),
        }
    }

    fn level(&mut self, api: &Api, values: Vec<Value>, depth: usize, in_copy: bool) -> Result<Vec<Block>> {
        let live = values.into_iter().filter(|value| value["in_trash"] != true && value["archived"] != true);
        let mut blocks: Vec<Block> = live.map(|value| Block { value, children: Vec::new() }).collect();
        let mut parents: Vec<(&mut Block, String)> =
            blocks.iter_mut().filter_map(|block| self.note(block, depth, in_copy).map(|id| (block, id))).collect();
        for batch in parents.chunks_mut(IN_FLIGHT) {
            let pagers: Vec<Pager> = batch.iter().map(|(_, id)| children_of(api, id)).collect();
            let answers: Vec<Result<Vec<Value>>> = pagers.into_iter().map(Pager::all).collect();
            for ((block, _), answer) in batch.iter_mut().zip(answers) {
                let in_copy = in_copy || block.original().is_some();
                match answer {
                    Ok(values) => block.children = self.level(api, values, depth + 1, in_copy)?,
                    Err(error) => self.pass_over(block, error)?,
                }
            }
        }
        Ok(blocks)
    }

    /// Records a block, and returns the id whose children belong below it.
    fn note(&mut self, block: &Block, depth: usize, in_copy: bool) -> Option<String> {
        let id = block.value["id"].as_str()?;
        if let Some(kind) = [Kind::Page, Kind::Database]
            .into_iter()
            .find(|kind| block.kind().strip_prefix("child_") == Some(kind.name()))
        {
            let title = tree::title(block.payload()["title"].as_str().unwrap_or_default());
            self.children.push(Child { kind, id: id.to_owned(), title });
            return None;
        }
        if !in_copy {
            self.own_blocks.push(id.to_owned());
        }
        let source = block.original().or((block.value["has_children"] == true).then_some(id))?;
        self.has_closed_blocks |= depth >= MAX_DEPTH;
        // Opening each block once also ends a cycle of synced blocks.
        (depth < MAX_DEPTH && self.opened.insert(source.to_owned())).then(|| source.to_owned())
    }

    /// One block can fail while its page is fine.
    fn pass_over(&mut self, block: &Block, error: Error) -> Result<()> {
        let is_hidden = is_gone(&error) || is_restricted(&error);
        if is_refused(&error) || (is_hidden && (block.original().is_some() || block.kind() == "unsupported")) {
            self.has_closed_blocks = true;
        } else if is_hidden {
            report::log(format_args!("block {}: {error}", block.value["id"]));
            self.partial = true;
        } else {
            return Err(error);
        }
        Ok(())
    }
}

fn children_of<'a>(api: &'a Api, id: &str) -> Pager<'a> {
    api.list(api.get(&format!("blocks/{}/children", http::encode(id))))
}
