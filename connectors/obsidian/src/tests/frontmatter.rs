use autorag_sdk::Timestamp;
use serde_json::json;

use super::note;

#[test]
fn properties_describe_the_note() {
    let document = note(
        "---\ntitle: Spring plan\naliases: [Sowing, 'Peas, early']\ntags:\n  - garden/beds\n  - '#봄'\n\
         author: ['[[People/Mira]]', '[[jo|Jo Park]]']\nplot: {row: 7, soil: loam}\ndone: false\n---\n\n# Beds\nDig.\n",
    );
    assert_eq!((document.title.as_str(), document.text.as_str()), ("Spring plan", "# Beds\nDig."));
    assert_eq!(document.authors, ["Mira", "Jo Park"]);
    assert_eq!(document.placement.labels, ["garden", "garden/beds", "봄"]);
    assert_eq!(
        document.keywords,
        ["Sowing", "Peas, early", "garden/beds", "#봄", "[[People/Mira]]", "[[jo|Jo Park]]", "7", "loam", "Note"]
    );
    assert_eq!(document.metadata["aliases"], json!(["Sowing", "Peas, early"]));
    assert_eq!(document.metadata["links"], json!(["People/Mira", "jo"]));
    assert_eq!(document.metadata["frontmatter"]["plot"], json!({"row": 7, "soil": "loam"}));
    assert_eq!(document.metadata["frontmatter"]["done"], false);
}

#[test]
fn the_title_is_the_property_else_the_file_name() {
    for (content, title) in [
        ("# A heading", "Note"),
        ("", "Note"),
        ("---\ntitle:\n---\n", "Note"),
        ("---\ntitle: ' '\n---\n", "Note"),
        ("---\ntitle: {{title}}\n---\n", "Note"),
        ("---\ntitle: 1984\n---", "1984"),
        ("---\ntitle: 1.10\n...\n", "1.10"),
        ("\n--- \nTitle: |\n  Two\n  lines\n---\t\n", "Two lines"),
    ] {
        assert_eq!(note(content).title, title, "{content}");
    }
}

#[test]
fn lists_may_be_written_on_one_line() {
    let document = note("---\nTag: a, b c,2026\nalias: One name, Another\n---\n#A");
    assert_eq!(document.metadata["tags"], json!(["a", "b", "c", "2026"]));
    assert_eq!(document.metadata["aliases"], json!(["One name", "Another"]));
}

#[test]
fn dates_are_read_unless_ambiguous() {
    for (line, expected) in [
        ("created: 2026-03-02", "2026-03-02T00:00:00Z"),
        ("Date Created: 2026-03-02 10:15", "2026-03-02T10:15:00Z"),
        ("date: 2026-03-02T10:15:00+09:00", "2026-03-02T01:15:00Z"),
        ("date: '[[2026-03-02]]'", "2026-03-02T00:00:00Z"),
        ("date: 2026/3/2 10:15", "2026-03-02T10:15:00Z"),
        ("date: 2026. 3. 2.", "2026-03-02T00:00:00Z"),
        ("date: 2020-01-01\ncreated: 2026-03-02", "2026-03-02T00:00:00Z"),
        ("date: 01/02/2026", ""),
        ("date: 01/02/03", ""),
        ("date: soon", ""),
    ] {
        let created = note(format!("---\n{line}\n---\n")).created;
        assert_eq!(created.map(|time| time.to_string()).unwrap_or_default(), expected, "{line}");
    }
    assert_eq!(note("---\nmodified: 2026-03-02\n---\n").updated, Timestamp::parse("2026-03-02"));
}

#[test]
fn a_block_that_is_no_frontmatter_stays_in_the_text() {
    for content in [
        "---\ntitle: a: b\n---\nBody",
        "---\ntags: [a, b\n---\nBody",
        "---\ntitle: Unclosed\n\nBody",
        "---\nA paragraph between rules.\n---\nBody",
        "---\n- a list\n---\nBody",
        "---\ntitle: One\ntitle: Two\n---\nBody",
        "---\ntitle: *unknown\n---\nBody",
        "Body\n---\ntitle: Late\n---",
    ] {
        let document = note(content);
        assert_eq!((document.title.as_str(), document.text.as_str()), ("Note", content));
    }
}

#[test]
fn what_yaml_takes_for_a_comment_stays_searchable() {
    assert_eq!(note("---\ntags: #idea\n# Shopping\n---\nBody").keywords, ["idea", "Shopping"]);
}

#[test]
fn a_note_of_only_properties_shows_them() {
    assert_eq!(note("---\nisbn: 0012\n---\n\n").text, "isbn: 0012");
}

#[test]
fn yaml_aliases_are_resolved_within_limits() {
    assert_eq!(note("---\ntopics: &t [a, b]\ntags: *t\n---\n").placement.labels, ["a", "b"]);
    let levels =
        |width: usize| (1..60).map(move |n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(width)));
    let (bomb, chain): (String, String) = (levels(9).collect(), levels(1).collect());
    for yaml in [bomb, chain, format!("b: {}\n", "[".repeat(100_000)), format!("b:\n{}c\n", "- ".repeat(100_000))] {
        let content = format!("---\na0: &a0 x\n{yaml}---\nBody");
        assert!(note(&content).text == content);
    }
}

#[test]
fn encoded_images_and_drawings_are_left_out() {
    let short = "data:text/plain;base64,aGk=";
    let clipped = note(format!("![chart](data:image/png;base64,{}) and {short}", "iVBO+/".repeat(100)));
    assert_eq!(clipped.text, format!("![chart](data:image/png;base64,) and {short}"));
    let body = "## Text Elements\nPump\n\n%%\n## Drawing\n```compressed-json\nN4KAkARA\n```\n%%";
    assert_eq!(note(format!("---\nexcalidraw-plugin: parsed\n---\n{body}")).text, "## Text Elements\nPump");
    assert_eq!(note(body).text, body);
}
