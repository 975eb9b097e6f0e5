//! Labels: their names, present and former, and the scopes that they give.

use std::collections::{BTreeMap, BTreeSet};

use autorag_sdk::{Placement, Scope};
use serde::{Deserialize, Serialize};

use super::api::Label;

/// The segment of the scope that every message has.
const ALL: &str = "all";

pub type LabelIds = BTreeSet<String>;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Labels(BTreeMap<String, Names>);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Names {
    present: String,
    former: BTreeSet<String>,
}

impl Labels {
    /// The account's labels as they are now, each with the names that it had before.
    pub fn updated(&self, listed: &[Label]) -> Self {
        let names = |label: &Label| {
            let known = self.0.get(&label.id).into_iter();
            let earlier = known.flat_map(|names| names.former.iter().chain([&names.present]));
            Names { present: label.name.clone(), former: earlier.filter(|it| **it != label.name).cloned().collect() }
        };
        Self(listed.iter().map(|label| (label.id.clone(), names(label))).collect())
    }

    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Whether the label is new, renamed or deleted since `earlier`.
    pub fn differs(&self, earlier: &Self, id: &str) -> bool {
        self.0.get(id) != earlier.0.get(id)
    }

    pub fn contains(&self, id: &str) -> bool {
        self.0.contains_key(id)
    }

    pub fn placement(&self, ids: &LabelIds) -> Placement {
        let mut placement = everywhere();
        for id in ids {
            placement = placement.scope(["labels", id]);
            match self.0.get(id) {
                Some(names) if names.present != *id => {
                    placement.scopes.push(scope_by_name(&names.present));
                    placement.former_scopes.extend(names.former.iter().map(|name| scope_by_name(name)));
                    placement.labels.push(names.present.clone());
                }
                _ => placement.labels.push(id.clone()),
            }
        }
        placement
    }
}

/// Where a message without labels lies.
pub fn everywhere() -> Placement {
    Placement::default().scope(["labels", ALL])
}

/// A name that could pass for an id is written `name:<name>`, so that no label can be renamed into a grant by id.
pub fn scope_by_name(name: &str) -> Scope {
    let mut scope: Scope = name.split('/').filter(|segment| !segment.is_empty()).map(str::to_owned).collect();
    match scope.first_mut() {
        Some(first) if first == ALL || first.starts_with("Label_") => first.insert_str(0, "name:"),
        Some(_) => {}
        None => scope.push(format!("name:{name}")),
    }
    scope.insert(0, "labels".to_owned());
    scope
}
