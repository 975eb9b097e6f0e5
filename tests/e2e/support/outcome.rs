//! What tests of connectors ask of a receipt and of the index.

use serde_json::Value;

use super::{Workspace, codes};

/// A receipt that must be complete.
#[track_caller]
pub fn whole(receipt: Value) -> Value {
    assert_eq!(receipt["complete"], true, "{receipt:#}");
    receipt
}

/// Asserts that a refresh fails with this code and hint, and deletes nothing.
#[track_caller]
pub fn assert_fails(workspace: &Workspace, code: &str, hint: &str) {
    let receipt = workspace.failing_refresh();
    assert!(codes(&receipt).contains(&code) && receipt["diagnostics"].to_string().contains(hint), "{receipt:#}");
    assert_eq!(receipt["deleted"], 0);
}

impl Workspace {
    /// The one hit of a search.
    #[track_caller]
    pub fn hit(&self, query: &str) -> Value {
        let mut hits = self.search(query);
        assert_eq!(hits.len(), 1, "{query}: {hits:#?}");
        hits.remove(0)
    }

    /// The scopes of the one hit, sorted and without `/<skill>/<instance>/`.
    #[track_caller]
    pub fn scopes(&self, query: &str) -> Vec<String> {
        let hit = self.hit(query);
        let hierarchy = |scope: &Value| scope.as_str().unwrap().splitn(4, '/').nth(3).unwrap_or_default().to_owned();
        let mut scopes: Vec<String> = hit["scopes"].as_array().unwrap().iter().map(hierarchy).collect();
        scopes.sort();
        scopes
    }

    /// The title of every document that the default caller sees, sorted.
    #[track_caller]
    pub fn all_titles(&self) -> Vec<String> {
        let mut titles: Vec<_> = self.documents().iter().map(|hit| hit["title"].as_str().unwrap().to_owned()).collect();
        titles.sort();
        titles
    }
}
