//! The gdrive and notion connectors kept the name of each file or page in their state, under `node/<id>`. They now keep
//! that of a document with nothing below it as its content, where a purge reaches it.

use std::collections::HashSet;

use serde_json::Value;

use crate::ledger::{Positions, content_key};

pub(super) fn move_leaves_to_content(positions: &mut Positions) {
    let children = positions.all_state().filter_map(|((_, key), _)| key.strip_prefix("child/")?.split_once('/'));
    let parents: HashSet<&str> = children.map(|(parent, _)| parent).collect();
    let is_document = |node: &[u8]| {
        serde_json::from_slice::<Value>(node).is_ok_and(|node| matches!(node["kind"].as_str(), Some("File" | "Page")))
    };
    let mut leaves = Vec::new();
    for (place @ (_, key), node) in positions.all_state() {
        if let Some(id) = key.strip_prefix("node/")
            && !parents.contains(id)
            && is_document(node)
        {
            leaves.push((place.clone(), content_key(id)));
        }
    }
    for (place, key) in leaves {
        positions.rename_state(place, key);
    }
}

#[test]
fn only_documents_with_nothing_below_them_are_moved() {
    let mut positions = Positions::default();
    for (key, value) in [
        ("node/handbook", r#"{"kind":"Page","name":"Handbook","parent":null}"#),
        ("child/handbook/leave", "null"),
        ("node/leave", r#"{"kind":"Page","name":"Leave","parent":"handbook"}"#),
        ("node/empty", r#"{"kind":"Folder","name":"Empty","parent":null}"#),
        ("node/menu", r#"{"kind":"File","name":"menu.txt","parent":null}"#),
    ] {
        positions.restore_state((1, key.to_owned()), value.into());
    }
    move_leaves_to_content(&mut positions);
    let keys: Vec<&str> = positions.all_state().map(|((_, key), _)| key.as_str()).collect();
    assert_eq!(
        keys,
        [&content_key("leave"), &content_key("menu"), "child/handbook/leave", "node/empty", "node/handbook"]
    );
}
