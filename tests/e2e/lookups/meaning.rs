//! An honest "no", and what is offered in its place.

use super::*;

on_both_back_ends!(a_misspelling_gets_a_suggestion_from_words_that_the_caller_may_see);

fn a_misspelling_gets_a_suggestion_from_words_that_the_caller_may_see(cluster: Option<&Cluster>) {
    let workspace = household(cluster);
    for (query, suggestion) in [
        ("inspecton", json!("inspection")),
        ("from:oliver gadren -roof", json!("from:oliver garden -roof")),
        ("\"slates come from Walse\"", json!("\"slates come from wales\"")),
        ("deer", json!("dear")),
        ("zxqvwk", Value::Null),
        ("gardens", Value::Null),
    ] {
        assert_eq!(search(&workspace, query, &[])["suggestion"], suggestion, "{query}");
    }
    assert_eq!(search(&workspace, "deer", &["--profile", "guest"])["suggestion"], Value::Null);
    let told = workspace.run(&["search", "gadren"]).expect_code(0);
    assert_eq!((&*told.stdout, &*told.stderr), ("", "No results.\nDid you mean: garden\n"));
}

#[test]
fn a_code_is_found_whole_or_not_at_all() {
    let workspace = household(None);
    workspace.write("vault/Invoice.md", "Invoice INV-2024-0017 is paid.");
    workspace.refresh();
    assert_eq!(["INV-2024-0042", "inv-2024-0017", "invoice INV-0042"].map(|it| workspace.search(it).len()), [0, 1, 1]);
}
