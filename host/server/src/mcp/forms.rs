//! The two forms of a tool's answer: fenced text for a model, and JSON for a program.
//!
//! Some clients show their model the JSON in place of the text. Those that are known to do so get only the text. For
//! any other, the JSON starts with the text, so that no model reads an answer without its fence and line numbers.

use std::sync::Arc;

use autorag_engine::tools::{Reply, Tool};
use axum::http::{header::USER_AGENT, request::Parts};
use rmcp::{
    RoleServer,
    model::{self, CallToolResult, ContentBlock, ToolAnnotations},
    service::RequestContext,
};
use serde_json::{Map, json};

const TEXT_FIELD: &str = "forModel";

/// Parts of the names of Claude Code, Codex and GitHub Copilot.
const TEXT_ONLY_CLIENTS: [&str; 3] = ["claude-code", "codex", "copilot"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Text,
    TextAndJson,
}

impl Form {
    /// Over HTTP, a request in an older revision names its client only in a header.
    pub(super) fn of_client(context: &RequestContext<RoleServer>) -> Self {
        let header = context.extensions.get::<Parts>().and_then(|parts| parts.headers.get(USER_AGENT)?.to_str().ok());
        let names = [context.client_info().map(|client| client.name), header.map(str::to_owned)];
        let is_listed = |name: &String| TEXT_ONLY_CLIENTS.iter().any(|client| name.to_lowercase().contains(client));
        if names.iter().flatten().any(is_listed) { Self::Text } else { Self::TextAndJson }
    }

    pub(super) fn describe(self, tool: &Tool) -> model::Tool {
        let hints = ToolAnnotations::new().read_only(tool.read_only).destructive(false).open_world(false);
        let described = model::Tool::new(tool.name, tool.description, tool.input_schema()).with_annotations(hints);
        if self == Self::Text {
            return described;
        }
        let mut schema = tool.output_schema();
        schema.entry("properties").or_insert(json!({}))[TEXT_FIELD] = json!({"type": "string"});
        described.with_raw_output_schema(Arc::new(schema))
    }

    pub(super) fn result(self, Reply { text, mut json, is_unfinished, .. }: Reply) -> CallToolResult {
        let structured = (self == Self::TextAndJson).then(|| {
            let mut fields = Map::from_iter([(TEXT_FIELD.to_owned(), text.as_str().into())]);
            fields.extend(json.as_object_mut().map(std::mem::take).unwrap_or_default());
            fields.into()
        });
        let mut result = CallToolResult::success(vec![ContentBlock::text(text)]);
        (result.structured_content, result.is_error) = (structured, Some(is_unfinished));
        result
    }
}
