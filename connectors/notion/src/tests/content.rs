//! What a document says.

use serde_json::{Value, json};

use super::{fake::*, *};

fn text(text: &str) -> Value {
    json!({"rich_text": rich(text)})
}

fn one_page() -> Fake {
    let fake = Fake::new();
    fake.page(1, TOP, "Notes");
    fake
}

#[test]
fn a_page_has_its_link_author_times_and_metadata() {
    let page = document(&Fake::sample().synced(), 1);
    assert_eq!((page.title.as_str(), page.text.as_str()), ("Handbook", "Welcome"));
    assert_eq!(page.url.unwrap(), "https://app.notion.com/p/00000001000040008000000000000001");
    assert_eq!(page.authors, ["Editor"]);
    assert_eq!(page.created.unwrap().to_string(), "2026-02-25T06:14:00Z");
    assert_eq!(Value::from(page.metadata), json!({"objectType": "page", "lastEditedTime": "2026-02-25T06:14:00Z"}));
}

#[test]
fn the_whole_block_tree_becomes_markdown() {
    let fake = one_page();
    fake.get().page_size = 2;
    let run = |words: &str, href: Value| json!({"type": "text", "plain_text": words, "href": href});
    let link = json!("https://example.com/");
    let runs = [run("es", Value::Null), run("presso ", Value::Null), run("price", link.clone()), run(" list", link)];
    let hosted =
        json!({"type": "file", "file": {"url": "https://files.test/a?X-Amz-Signature=1"}, "caption": rich("Map")});
    fake.block(10, 1, "heading_4", text("Plan"))
        .block(11, 1, "paragraph", json!({"rich_text": runs}))
        .block(12, 1, "numbered_list_item", text("one"))
        .block(13, 12, "to_do", json!({"rich_text": rich("inner"), "checked": true}))
        .block(14, 13, "bulleted_list_item", text("deep"))
        .block(15, 1, "numbered_list_item", text("two"))
        .block(16, 1, "column_list", json!({}))
        .block(17, 16, "column", json!({}))
        .block(18, 17, "toggle", text("More"))
        .block(19, 18, "code", json!({"rich_text": rich("x = 1"), "language": "python"}))
        .block(20, 1, "table", json!({"table_width": 2}))
        .block(21, 20, "table_row", json!({"cells": [rich("City"), rich("Rent")]}))
        .block(22, 20, "table_row", json!({"cells": [rich("서울"), []]}))
        .block(23, 1, "equation", json!({"expression": "e=mc^2"}))
        .block(24, 1, "image", hosted)
        .block(25, 1, "bookmark", json!({"url": "https://example.org/", "caption": []}))
        .block(26, 1, "callout", text("Mind\nthis"))
        .block(27, 1, "meeting_notes", json!({"title": rich("Standup")}))
        .text(28, 27, "We agreed")
        .block(29, 1, "transcription", json!({"title": rich("Retro")}))
        .block(30, 1, "invented_next_year", text("Still found"))
        .block(31, 1, "divider", json!({}))
        .page(32, 1, "Sub-page")
        .text(33, 32, "Its own document");
    let expected = [
        "#### Plan",
        "espresso [price list](https://example.com/)",
        "1. one\n  - [x] inner\n    - deep\n2. two",
        "More",
        "```python\nx = 1\n```",
        "| City | Rent |\n| 서울 |  |",
        "e=mc^2",
        "Map",
        "https://example.org/",
        "> Mind\n> this",
        "Standup",
        "We agreed",
        "Retro",
        "Still found",
    ];
    assert_eq!(document(&fake.synced(), 1).text, expected.join("\n\n"));
}

#[test]
fn synced_blocks_show_their_original_and_a_cycle_ends() {
    let fake = one_page();
    let copy_of = |original| json!({"synced_from": {"type": "block_id", "block_id": id(original)}});
    fake.page(2, TOP, "Source").block(20, 2, "synced_block", json!({"synced_from": null})).text(21, 20, "Shared");
    fake.block(22, 20, "synced_block", copy_of(20)).block(10, 1, "synced_block", copy_of(20));
    let host = fake.synced();
    assert_eq!([document(&host, 1).text, document(&host, 2).text], ["Shared", "Shared"]);
}

#[test]
fn blocks_that_the_api_never_opens_cost_only_themselves() {
    let fake = one_page();
    fake.block(10, 1, "ai_block", json!({})).text(11, 10, "hidden");
    fake.block(12, 1, "synced_block", json!({"synced_from": {"block_id": id(777)}}));
    fake.block(13, 1, "child_database", json!({"title": "Linked view"})).text(14, 1, "Visible");
    let mut host = fake.host();
    let receipt = host.refresh();
    assert!(receipt.complete());
    assert_eq!(counts(&receipt.ignored), [("closed-block", 1), ("not-shared", 1)]);
    assert_eq!(host.refresh().ignored, receipt.ignored);
    assert_eq!(document(&host, 1).text, "Visible");
}

#[test]
fn nesting_without_end_is_cut_and_counted() {
    let fake = one_page();
    (2..150).for_each(|number| _ = fake.text(number, number - 1, "deeper"));
    let mut host = fake.host();
    assert_eq!(counts(&host.refresh().ignored), [("closed-block", 1)]);
    assert_eq!(document(&host, 1).text.matches("deeper").count(), 101);
}

#[test]
fn a_row_is_its_properties_whatever_its_title_is_called() {
    let fake = Fake::sample();
    let property = |kind: &str, value: Value| json!({"id": kind, "type": kind, kind: value});
    let user = json!({"object": "user", "id": id(USER)});
    fake.edit(5, |row| {
        row["properties"] = json!({
            "Status": property("status", json!({"name": "Doing"})),
            "할 일": property("title", json!([])),
            "Tags": property("multi_select", json!([{"name": "api"}, {"name": "ops"}])),
            "Size": property("select", Value::Null),
            "Due": property("date", json!({"start": "2026-03-01", "end": "2026-03-05"})),
            "Cost": property("number", json!(1.5)),
            "Paid": property("checkbox", json!(false)),
            "Key": property("unique_id", json!({"prefix": "T", "number": 7})),
            "Owners": property("people", json!([user, {"id": id(999)}, {"id": id(998), "name": "Guest"}])),
            "See": property("relation", json!([{"id": id(6)}, {"id": id(777)}])),
            "Late": property("formula", json!({"type": "boolean", "boolean": true})),
            "By": property("rollup", json!({"type": "array", "array": [property("created_by", user.clone())]})),
            "Files": property("files", json!([{"name": "plan.pdf", "file": {"url": "https://files.test/signed"}}])),
            "Run": property("button", json!({})),
        });
    });
    let row = document(&fake.synced(), 5);
    let expected = "Status: Doing\nTags: api, ops\nDue: 2026-03-01 → 2026-03-05\nCost: 1.5\nPaid: No\nKey: T-7\n\
                    Owners: Editor, Guest\nSee: Lunch\nLate: Yes\nBy: Editor\nFiles: plan.pdf";
    assert_eq!((row.title.as_str(), row.text.as_str()), ("Untitled", expected));
    assert_eq!(row.placement.labels, ["Doing", "api", "ops"]);
}

#[test]
fn a_relation_past_25_pages_is_read_whole() {
    let fake = Fake::sample();
    (200..230).for_each(|number| _ = fake.page(number, TOP, &format!("P{number}")));
    let related: Vec<Value> = (200..230).map(|number| json!({"id": id(number)})).collect();
    fake.edit(5, |row| row["properties"]["See"] = json!({"id": "%3Aa%5D", "type": "relation", "relation": related}));
    assert!(document(&fake.synced(), 5).text.ends_with("P224, P225, P226, P227, P228, P229"));
}

#[test]
fn comments_are_grouped_by_discussion_and_inline_ones_are_opt_in() {
    let fake = one_page();
    fake.text(10, 1, "Body").comment(1, 50, "Why?").comment(1, 51, "Typo").comment(1, 50, "Because");
    fake.comment(10, 52, "Inline");
    let on_page = "Body\n\n## Comments\n\nEditor: Why?\nEditor: Because\n\nEditor: Typo";
    for (setting, expected) in [("page", on_page), ("all", &format!("{on_page}\n\nEditor: Inline")), ("none", "Body")] {
        let mut host = fake.host_with(json!({"comments": setting}));
        assert!(host.refresh().complete());
        assert_eq!(document(&host, 1).text, expected);
    }
}

#[test]
fn without_the_capability_comments_are_missed_aloud_until_it_is_given() {
    let fake = Fake::sample();
    fake.comment(3, 50, "Ask me").fail("/comments", error(403, "restricted_resource"));
    let mut host = fake.host();
    for _ in 0..2 {
        let receipt = host.refresh();
        assert_eq!(counts(&receipt.unread), [("no-comments", 5)]);
        assert_eq!(receipt.requests.iter().filter(|request| request.url.contains("/comments")).count(), 1);
    }
    assert_eq!(host.documents().len(), 6);
    fake.mend();
    assert!(host.refresh().complete());
    assert!(document(&host, 3).text.ends_with("Editor: Ask me"));
}

#[test]
fn without_the_capability_names_are_left_out() {
    let fake = Fake::sample();
    fake.fail(&format!("/users/{}", id(USER)), error(403, "restricted_resource"));
    let mut host = fake.host();
    let receipt = host.refresh();
    assert_eq!((receipt.complete(), counts(&receipt.ignored)), (true, vec![("no-users", 5)]));
    assert_eq!(host.refresh().ignored, receipt.ignored);
    assert!(document(&host, 1).authors.is_empty());
}

#[test]
fn a_row_whose_blocks_the_api_never_opens_is_still_indexed() {
    let fake = Fake::sample();
    fake.fail(&format!("blocks/{}", id(5)), error(400, "validation_error"));
    assert_eq!(document(&fake.synced(), 5).title, "Ship");
}
