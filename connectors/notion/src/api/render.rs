//! Blocks as Markdown. A kind that is not known here still gives the text that it has.

use serde_json::Value;

use super::blocks::Block;

pub(super) fn items(array: &Value) -> &[Value] {
    array.as_array().map_or(&[], Vec::as_slice)
}

/// The words of rich text.
pub(super) fn plain(rich_text: &Value) -> String {
    items(rich_text).iter().filter_map(|run| run["plain_text"].as_str()).collect()
}

/// Rich text with its links to the web. Runs that differ only in style share one link.
pub(super) fn linked(rich_text: &Value) -> String {
    let mut text = String::new();
    for runs in items(rich_text).chunk_by(|left, right| web_link(left) == web_link(right)) {
        let words: String = runs.iter().filter_map(|run| run["plain_text"].as_str()).collect();
        match web_link(&runs[0]).filter(|url| *url != words) {
            Some(url) => text.push_str(&format!("[{words}]({url})")),
            None => text.push_str(&words),
        }
    }
    text
}

fn web_link(run: &Value) -> Option<&str> {
    run["href"].as_str().filter(|url| run["type"] == "text" && !url.starts_with('/'))
}

pub(super) fn join(parts: impl IntoIterator<Item = impl AsRef<str>>, separator: &str) -> String {
    let mut text = String::new();
    for part in parts.into_iter().filter(|part| !part.as_ref().trim().is_empty()) {
        text.push_str(if text.is_empty() { "" } else { separator });
        text.push_str(part.as_ref());
    }
    text
}

pub(super) fn markdown(blocks: &[Block]) -> String {
    // The items of a list and the rows of a table are one paragraph.
    let paragraphs = blocks.chunk_by(|left, right| left.kind() == right.kind() && is_line(left));
    join(paragraphs.map(|blocks| join(blocks.iter().zip(1..).map(|(block, n)| render(block, n)), "\n")), "\n\n")
}

fn is_line(block: &Block) -> bool {
    matches!(block.kind(), "bulleted_list_item" | "numbered_list_item" | "to_do" | "table_row")
}

fn render(block: &Block, number: usize) -> String {
    let (own, children) = (own_text(block, number), markdown(&block.children));
    if !is_line(block) {
        return join([own, children], "\n\n");
    }
    let indented: Vec<String> = children.lines().map(|line| format!("  {line}").trim_end().to_owned()).collect();
    join([own, indented.join("\n")], "\n")
}

fn own_text(block: &Block, number: usize) -> String {
    let payload = block.payload();
    let string = |key: &str| payload[key].as_str().unwrap_or_default();
    let text = linked(&payload["rich_text"]);
    let marked = |mark: &str| if text.trim().is_empty() { String::new() } else { format!("{mark} {text}") };
    match block.kind() {
        "heading_1" => marked("#"),
        "heading_2" => marked("##"),
        "heading_3" => marked("###"),
        "heading_4" => marked("####"),
        "bulleted_list_item" => marked("-"),
        "numbered_list_item" => marked(&format!("{number}.")),
        "to_do" => marked(if payload["checked"] == true { "- [x]" } else { "- [ ]" }),
        "quote" | "callout" => marked(">").replace('\n', "\n> "),
        "code" => {
            let code = plain(&payload["rich_text"]);
            let fence = if code.contains("```") { "````" } else { "```" };
            let language = string("language").replace("plain text", "");
            join([format!("{fence}{language}\n{code}\n{fence}"), linked(&payload["caption"])], "\n")
        }
        "table_row" => {
            let cells: Vec<String> =
                items(&payload["cells"]).iter().map(|cell| linked(cell).replace('\n', " ")).collect();
            format!("| {} |", cells.join(" | "))
        }
        // The URL of a hosted file is signed and expires, so only other URLs are kept.
        _ => {
            let url = payload["url"].as_str().or(payload["external"]["url"].as_str()).unwrap_or_default();
            let (title, caption) = (plain(&payload["title"]), linked(&payload["caption"]));
            join([&title, &text, string("expression"), string("name"), &caption, url], "\n")
        }
    }
}
