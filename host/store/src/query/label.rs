//! What `label:` finds.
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

    /// Whether the label stands in a scope, below the segment that says what kind of scope it is.
    pub(crate) fn names(&self, scope: &Hierarchy) -> bool {
        let below: String = scope.segments().skip(1).flat_map(|name| ["/", name]).chain(["/"]).collect();
        !scope.is_foreign() && below.to_lowercase().replace("%2f", "/").contains(&self.path)
    }
}
