use serde_json::json;

use super::note;

#[track_caller]
fn check(markdown: &str, field: &str, expected: &[&str]) {
    assert_eq!(note(markdown).metadata[field], json!(expected));
}

#[test]
fn tags_are_in_any_script() {
    check(
        "#one, #회의록 #日本語。#no #café! #📚Book #a_b-c #y2026",
        "tags",
        &["one", "회의록", "日本語", "café", "📚Book", "a_b-c", "y2026"],
    );
    check(
        "**#bold** _#slanted_ ==#lit==\n>#quoted\n\n# Title #heading\nx<br>#broken",
        "tags",
        &["bold", "slanted", "lit", "quoted", "heading", "broken"],
    );
}

#[test]
fn not_every_hash_is_a_tag() {
    check(
        "# Title\n##Two\nC# a#b #1984 \\#escaped &#xAC00; https://example.org/#top (#x) # [[Note #part]]",
        "tags",
        &[],
    );
    check(&format!("#{}", "a/".repeat(100_000)), "tags", &[]);
}

#[test]
fn a_nested_tag_is_labelled_with_its_parents() {
    let document = note("#Work/2026/q1 #work/notes #WORK/NOTES");
    assert_eq!(document.metadata["tags"], json!(["Work/2026/q1", "work/notes"]));
    assert_eq!(document.placement.labels, ["Work", "Work/2026", "Work/2026/q1", "work/notes"]);
}

#[test]
fn nothing_comes_from_code_formulas_or_html() {
    for literal in [
        "`x HIDDEN`",
        "`` ` HIDDEN ``",
        "```c\nHIDDEN\n```",
        "````\n```\nHIDDEN\n```\n````",
        "~~~\nHIDDEN\n~~~",
        "    HIDDEN",
        "\tHIDDEN",
        "> [!note]\n> ```\n> HIDDEN\n> ```",
        "- item\n  ```\n  HIDDEN\n  ```",
        "$$\nHIDDEN\n$$",
        "<!-- HIDDEN -->",
        "a <span style='color: HIDDEN'>b</span>",
    ] {
        let content = format!("#before\n\n{}\n\n#after [[Seen]]", literal.replace("HIDDEN", "#no [[No]] ![[No]]"));
        let document = note(&content);
        let found = ["tags", "links", "embeds"].map(|field| &document.metadata[field]);
        assert_eq!(json!(found), json!([["before", "after"], ["Seen"], []]), "{literal}");
        assert_eq!(document.text, content);
    }
}

#[test]
fn what_only_resembles_code_is_prose() {
    check("- a\n\t- #tabbed\n        - #spaced\n\nIt`s $5 #price or $6", "tags", &["tabbed", "spaced", "price"]);
}

#[test]
fn links_lose_their_display_text() {
    check(
        "[[A]] [[a|again]] [[Dir/B#Part|`b`]] [[C#^block]] [[#Here]] | [[D\\|d]] | [[[E]]]",
        "links",
        &["A", "Dir/B#Part", "C#^block", "#Here", "D", "E"],
    );
    check("[[]] [[open\n]] \\[[escaped]] [[a [[B]] ![[Embedded]]", "links", &["B"]);
    check("![[photo.png|300]] ![[Note#Part]] [[Linked]]", "embeds", &["photo.png", "Note#Part"]);
}

#[test]
fn markdown_links_count_when_they_stay_in_the_vault() {
    let content = "[a](My%20Note.md) [b](https://example.org) [c](mailto:x@example.org) ![d](<img/a b.png>)";
    check(content, "links", &["My Note.md"]);
    check(content, "embeds", &["img/a b.png"]);
}

#[test]
fn long_runs_of_markup_are_read() {
    for unit in ["[", "[[a", "#", "_#", "> ", "`a``", "[a]("] {
        check(&format!("#first `x`\n\n{}", unit.repeat(50_000)), "links", &[]);
    }
}
