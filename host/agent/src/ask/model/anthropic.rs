//! Anthropic's Messages API.

use serde_json::{Value, json};

use super::{Call, Ending, ModelReply, Request, ToolChoice, ToolSpec, Wire, sum};

pub(super) struct Messages;

impl Wire for Messages {
    fn path(&self, base: &str) -> &'static str {
        if base.ends_with("/v1") { "/messages" } else { "/v1/messages" }
    }

    fn headers(&self, key: Option<String>) -> Vec<(&'static str, String)> {
        key.map(|key| ("x-api-key", key)).into_iter().chain([("anthropic-version", "2023-06-01".to_owned())]).collect()
    }

    fn body(&self, &Request { model, conversation, max_tokens, choice }: &Request<'_>) -> Value {
        let tool = |ToolSpec { name, description, schema }: &ToolSpec| json!({"name": name, "description": description, "input_schema": schema});
        json!({
            "model": model.id,
            "system": conversation.system,
            "messages": conversation.messages,
            "tools": Vec::from_iter(conversation.tools.iter().map(tool)),
            "tool_choice": match choice {
                ToolChoice::Auto => json!({"type": "auto"}),
                ToolChoice::Any => json!({"type": "any"}),
                ToolChoice::Named(name) => json!({"type": "tool", "name": name}),
            },
            "max_tokens": max_tokens,
        })
    }

    fn turn(&self, answer: Value) -> Option<ModelReply> {
        let mut content = answer["content"].as_array()?.clone();
        // The API refuses empty text and empty messages.
        content.retain(|block| {
            block["type"] != "text" || block["text"].as_str().is_some_and(|text| !text.trim().is_empty())
        });
        let mut calls = Vec::new();
        for (index, block) in content.iter_mut().enumerate().filter(|(_, block)| block["type"] == "tool_use") {
            let call = Call::new(index, &block["id"], &block["name"], &block["input"]);
            (block["id"], block["input"]) = (json!(call.id), call.sound_arguments());
            calls.push(call);
        }
        let used = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens"];
        let messages = Vec::from_iter((!content.is_empty()).then(|| json!({"role": "assistant", "content": content})));
        let ending = match answer["stop_reason"].as_str() {
            Some("max_tokens" | "model_context_window_exceeded") => Ending::Cut,
            Some("refusal") => Ending::Refused,
            _ => Ending::Whole,
        };
        Some(ModelReply { calls, tokens: sum(&answer["usage"], &used), ending, messages })
    }

    fn results(&self, results: &[(&Call, String)]) -> Vec<Value> {
        let block =
            |(call, text): &(&Call, String)| json!({"type": "tool_result", "tool_use_id": call.id, "content": text});
        vec![json!({"role": "user", "content": Vec::from_iter(results.iter().map(block))})]
    }
}
