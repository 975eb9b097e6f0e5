//! What `label:` and `in:` find.
//!
//! A mail's labels are its scopes too. A hit shows only the scopes that the caller is granted, so `label:` must not
//! confirm the others: a label that names a scope of a document counts only if such a scope is granted.

use autorag_model::scope::Hierarchy;

use crate::chunked::label_term;

#[derive(Clone, Debug)]
pub(crate) struct Label {
    pub term: [u8; 16],
    /// The label as it would stand in a scope, in lower case and between slashes.
    path: String,
}

impl Label {
    pub(super) fn new(label: &str) -> Self {
        let names = label.trim_start_matches('#').split('/').filter(|name| !name.is_empty());
        Self { term: label_term(label), path: format!("{}/", Hierarchy::new(names).as_str().to_lowercase()) }
    }

    /// Whether the label stands in one of an instance's own scopes, below the segment that says what kind it is.
    pub(crate) fn names(&self, scope: &Hierarchy) -> bool {
        !scope.is_foreign() && self.stands_in(scope.segments().skip(1))
    }

    /// Whether it is the name of a folder, mailbox or channel in a scope, also in that of another instance.
    pub(crate) fn is_place_in(&self, scope: &Hierarchy) -> bool {
        // A foreign scope starts with an empty segment, a skill and an instance.
        self.stands_in(scope.segments().skip(if scope.is_foreign() { 3 } else { 0 }))
    }

    /// Whether it is the skill, the instance or both of an instance's root.
    pub(crate) fn is_instance(&self, root: &str) -> bool {
        self.stands_in(root.split('/').skip(1))
    }

    fn stands_in<'a>(&self, segments: impl Iterator<Item = &'a str>) -> bool {
        let path: String = segments.flat_map(|name| ["/", name]).chain(["/"]).collect();
        path.to_lowercase().replace("%2f", "/").contains(&self.path)
    }
}
