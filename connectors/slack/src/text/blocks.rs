//! Block Kit as plain text.

use autorag_sdk::Timestamp;
use serde_json::Value;

use super::{join, markup, mrkdwn};
use crate::{
    json::{list, string},
    names::Names,
};

/// Where blocks keep what they show, in the order shown. A kind that Slack adds later is read through these too.
const CONTENT: [&str; 12] = [
    "title",
    "subtitle",
    "label",
    "text",
    "body",
    "description",
    "details",
    "output",
    "fields",
    "elements",
    "blocks",
    "accessory",
];

/// A block, an element or a list of them.
pub fn to_text(node: &Value, names: &mut impl Names) -> String {
    let field = |key: &str| node[key].as_str().unwrap_or_default();
    match node {
        Value::Array(nodes) => return join(nodes.iter().map(|node| to_text(node, names)), "\n"),
        Value::String(text) => return text.clone(),
        Value::Object(_) => {}
        _ => return String::new(),
    }
    match field("type") {
        "text" | "raw_text" | "markdown" => field("text").to_owned(),
        "plain_text" => mrkdwn::unescape(field("text")),
        "mrkdwn" => markup(&node["text"], names),
        "link" => mrkdwn::link(field("url"), string(&node["text"])),
        "user" => mrkdwn::user(field("user_id"), None, names),
        "channel" => mrkdwn::channel(field("channel_id"), None, names),
        "usergroup" => format!("@{}", field("usergroup_id")),
        "broadcast" => format!("@{}", field("range")),
        "emoji" => format!(":{}:", field("name")),
        "color" => field("value").to_owned(),
        "date" => match (string(&node["fallback"]), node["timestamp"].as_i64()) {
            (None, Some(seconds)) => Timestamp::from_seconds(seconds).to_string(),
            (fallback, _) => fallback.unwrap_or_default().to_owned(),
        },
        "image" => join([to_text(&node["title"], names), field("alt_text").to_owned()], "\n"),
        "rich_text_section" | "rich_text_preformatted" => each(&node["elements"], names).concat(),
        "rich_text_quote" => format!("> {}", each(&node["elements"], names).concat()),
        "rich_text_list" => join(each(&node["elements"], names).iter().map(|item| format!("• {item}")), "\n"),
        "context" | "actions" => join(each(&node["elements"], names), " "),
        "table" => join(list(&node["rows"]).iter().map(|row| each(row, names).join(" | ")), "\n"),
        _ => join(CONTENT.iter().map(|key| to_text(&node[key], names)), "\n"),
    }
}

fn each(nodes: &Value, names: &mut impl Names) -> Vec<String> {
    list(nodes).iter().map(|node| to_text(node, names)).collect()
}
