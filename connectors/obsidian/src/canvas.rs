//! A canvas's content (JSON Canvas 1.0).

use autorag_sdk::{Document, Error, Result};
use serde::Deserialize;
use serde_json::Value;

use crate::references::References;

#[derive(Deserialize)]
struct Canvas {
    nodes: Option<Vec<Node>>,
    edges: Option<Vec<Edge>>,
}

/// A card or group. Its fields are read whatever its `type`, so the cards that plugins add count too.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Node {
    /// Coordinates only order the text, so an invalid one must not fail the canvas.
    x: Value,
    y: Value,
    label: Option<String>,
    text: Option<String>,
    file: Option<String>,
    subpath: Option<String>,
    url: Option<String>,
}

#[derive(Deserialize)]
struct Edge {
    label: Option<String>,
}

/// The cards from top to bottom, with groups as headings, and then the labels of the arrows.
pub fn parse(json: &str, references: &mut References) -> Result<Document> {
    // Obsidian creates a canvas as an empty file.
    let json = if json.trim().is_empty() { "{}" } else { json };
    let canvas: Canvas = serde_json::from_str(json).map_err(|error| Error::from(error).reason("invalid-canvas"))?;
    let mut nodes = canvas.nodes.unwrap_or_default();
    nodes.sort_by_key(|node| [&node.y, &node.x].map(|coordinate| coordinate.as_f64().unwrap_or_default() as i64));

    let mut blocks = Vec::new();
    for node in nodes {
        blocks.extend(node.label.filter(|label| !label.is_empty()).map(|label| format!("## {label}")));
        blocks.extend(node.text.inspect(|text| references.scan(text)));
        let file = node.file.map(|file| file + node.subpath.as_deref().unwrap_or_default());
        blocks.extend(file.inspect(|file| references.embeds.add(file)));
        blocks.extend(node.url);
    }
    blocks.extend(canvas.edges.into_iter().flatten().filter_map(|edge| edge.label));
    blocks.retain(|block| !block.trim().is_empty());
    Ok(Document::new("", "", blocks.join("\n\n")))
}
