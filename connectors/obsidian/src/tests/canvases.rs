use serde_json::json;

use super::{Vault, counts, file};

#[test]
fn cards_are_read_from_top_to_bottom() {
    let canvas = json!({
        "nodes": [
            {"type": "link", "x": 0, "y": 300, "url": "https://example.org/seeds"},
            {"type": "file", "x": 90.5, "y": 10, "file": "Beds.md", "subpath": "#North"},
            {"type": "text", "x": 0, "y": 10, "text": "Sow #봄 [[Peas]]\n```\n#code"},
            {"type": "group", "x": -20, "y": -20, "label": "Garden"},
            {"type": "text", "x": 0, "y": 400, "text": "#later"},
            {"type": "group", "x": "-300", "label": null}
        ],
        "edges": [{"label": "depends on"}, {"fromNode": "a"}]
    });
    let document = file("Plan.canvas", canvas.to_string());
    assert_eq!(document.title, "Plan");
    assert_eq!(
        document.text,
        "## Garden\n\nSow #봄 [[Peas]]\n```\n#code\n\nBeds.md#North\n\nhttps://example.org/seeds\n\n#later\n\ndepends on"
    );
    assert_eq!(document.placement.labels, ["later", "봄"]);
    assert_eq!(document.metadata["links"], json!(["Peas"]));
    assert_eq!(document.metadata["embeds"], json!(["Beds.md#North"]));
    assert_eq!(document.url.unwrap(), "obsidian://open?vault=My%20Vault&file=Plan.canvas");
}

#[test]
fn a_new_canvas_is_found_by_name() {
    for content in ["", "{}", r#"{"nodes": null}"#] {
        assert_eq!(file("Untitled.canvas", content).title, "Untitled");
    }
}

#[test]
fn a_broken_canvas_is_counted_and_keeps_its_stored_text() {
    let mut vault = Vault::of(&[]);
    vault.write("Plan.canvas", r#"{"nodes": [{"text": "peas"}]}"#);
    vault.refresh();
    vault.write("Plan.canvas", r#"{"nodes": [{"te"#);
    vault.write("Zoo.md", "new");
    let receipt = vault.refresh();
    assert_eq!((receipt.added, receipt.unread), (1, counts([("invalid-canvas", 1)])));
    assert_eq!(vault.host.documents()[0].text, "peas");
}
