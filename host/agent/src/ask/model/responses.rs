//! OpenAI's Responses API, with nothing stored at the provider.

use serde_json::{Value, json};

use super::{Call, ModelReply, Request, ToolSpec, Wire, sum};

pub(super) struct Responses;

impl Wire for Responses {
    fn path(&self, _base: &str) -> &'static str {
        "/responses"
    }

    fn body(&self, &Request { model, conversation, offers, max_tokens, must_call }: &Request<'_>) -> Value {
        let tool = |ToolSpec { name, description, schema }: &ToolSpec| json!({"type": "function", "name": name, "description": description, "parameters": schema, "strict": false});
        json!({
            "model": model.id,
            "instructions": conversation.system,
            "input": conversation.messages,
            "tools": Vec::from_iter(offers.iter().map(tool)),
            "tool_choice": if must_call { "required" } else { "auto" },
            "max_output_tokens": max_tokens,
            "store": false,
        })
    }

    fn turn(&self, answer: Value) -> Option<ModelReply> {
        let mut messages = answer["output"].as_array()?.clone();
        // Without its content, a reasoning item refers to what was not stored.
        messages.retain(|item| item["type"] != "reasoning" || item["encrypted_content"].is_string());
        let mut calls = Vec::new();
        for (index, item) in messages.iter_mut().enumerate().filter(|(_, item)| item["type"] == "function_call") {
            let call = Call::new(index, &item["call_id"], &item["name"], &item["arguments"]);
            let arguments = call.sound_arguments().to_string();
            *item = json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments});
            calls.push(call);
        }
        let is_cut = answer["status"] == "incomplete" && answer["incomplete_details"]["reason"] != "content_filter";
        Some(ModelReply { calls, tokens: sum(&answer["usage"], &["input_tokens", "output_tokens"]), is_cut, messages })
    }

    fn results(&self, results: &[(&Call, String)]) -> Vec<Value> {
        results
            .iter()
            .map(|(call, text)| json!({"type": "function_call_output", "call_id": call.id, "output": text}))
            .collect()
    }
}
