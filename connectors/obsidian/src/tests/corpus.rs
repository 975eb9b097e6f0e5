//! Real vaults.

use std::path::Path;

use autorag_sdk::{Document, Timestamp};
use serde_json::json;

use super::index;

/// Indexes a vault, and checks that it has `count` documents and that no note lost its last line.
fn whole(name: &str, count: usize) -> Vec<Document> {
    let corpus = std::env::var("AUTORAG_CORPUS").expect("set AUTORAG_CORPUS to the corpus folder");
    let root = Path::new(&corpus).join("vault").join(name);
    let documents = index(&root);
    assert_eq!(documents.len(), count);
    for document in documents.iter().filter(|document| document.id.ends_with(".md")) {
        let source = std::fs::read_to_string(root.join(&document.id)).unwrap();
        let last_line = source.trim().lines().last().unwrap_or_default();
        let is_drawing = source.contains("excalidraw-plugin:");
        assert!(is_drawing || last_line == "---" || document.text.ends_with(last_line), "{}", document.id);
    }
    documents
}

#[track_caller]
fn find<'a>(documents: &'a [Document], id: &str) -> &'a Document {
    documents.iter().find(|document| document.id == id).expect(id)
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn tasks_demo() {
    let documents = whole("tasks-demo", 206);
    let field = |name: &str, key: &str| find(&documents, &format!("Test Data/{name}.md")).metadata[key].clone();
    assert_eq!(field("yaml_tags_has_multiple_values", "tags"), json!(["multiple1", "multiple2", "task"]));
    assert_eq!(field("yaml_2_aliases", "aliases"), json!(["YAML Alias 1", "YAML Alias 2"]));
    assert_eq!(field("link_in_yaml", "links"), json!(["yaml_tags_is_empty"]));
    assert_eq!(field("comments_html_style", "tags"), json!(["task"]));
    assert_eq!(field("comments_html_style", "links"), json!([]));
    assert_eq!(field("comments_markdown_style", "tags"), json!(["task", "i-am-parsed-by-obsidian"]));

    let populated = find(&documents, "Test Data/yaml_all_property_types_populated.md");
    assert_eq!(populated.placement.labels, ["sample", "sample/tag", "sample/tag/value", "task"]);
    assert_eq!(populated.created, Timestamp::parse("2024-05-25T15:17:00Z"));
    let canvas = find(&documents, "Manual Testing/Frontmatter/Frontmatter code.canvas");
    assert_eq!(canvas.metadata["links"][0], "Tags in Frontmatter");
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn tasks_docs() {
    let documents = whole("tasks-docs", 116);
    assert_eq!(find(&documents, "How To/About How Tos.md").keywords, ["How To/How Tos"]);
    let embeds = find(&documents, "Advanced/Styling.md").metadata["embeds"].as_array().unwrap();
    assert!(embeds.contains(&json!("Sample HTML - Full mode")));
    // This page shows many tags, all of them as code.
    let page = find(&documents, "Getting Started/Tags.md");
    assert_eq!(page.metadata["tags"], json!([]));
    assert!(page.metadata["links"].as_array().unwrap().contains(&json!("Create or edit Task")));
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn korean_para() {
    let documents = whole("korean-para", 47);
    let book = find(&documents, "2. Area/Read/공중 그네 - 오쿠다히데오 奥田英朗.md");
    assert_eq!(book.title, "공중 그네");
    assert_eq!(book.authors, ["오쿠다히데오", "奥田英朗"]);
    assert_eq!(book.placement.labels, ["📚Book"]);
    assert_eq!(book.placement.scopes, [["folders", "2. Area", "Read"]]);
    assert!(book.keywords.contains(&"은행나무".to_owned()));
    assert_eq!(find(&documents, "Templates/Works/이슈.md").placement.labels, ["이슈"]);
    assert!(!find(&documents, "3. Resource/Excalidraw/Diagram.md").text.contains("```"));
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn jsoncanvas() {
    let documents = whole("jsoncanvas", 3);
    let canvas = find(&documents, "sample.canvas");
    assert!(canvas.text.starts_with("## JSON Canvas\n\n"));
    assert_eq!(canvas.metadata["links"], json!(["/docs/apps.md", "spec/1.0.md"]));
    assert_eq!(canvas.metadata["embeds"], json!(["_site/logo.svg", "spec/1.0.md", "readme.md"]));
}
