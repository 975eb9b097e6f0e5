//! OpenAI's Responses API, with nothing stored at the provider.

use serde_json::{Value, json};

use super::{Call, Ending, ModelReply, Request, ToolChoice, ToolSpec, Wire, sum};

pub(super) struct Responses;

impl Wire for Responses {
    fn path(&self, _base: &str) -> &'static str {
        "/responses"
    }

    fn body(&self, &Request { model, conversation, max_tokens, choice }: &Request<'_>) -> Value {
        let tool = |ToolSpec { name, description, schema }: &ToolSpec| json!({"type": "function", "name": name, "description": description, "parameters": schema, "strict": false});
        json!({
            "model": model.id,
            "instructions": conversation.system,
            "input": conversation.messages,
            "tools": Vec::from_iter(conversation.tools.iter().map(tool)),
            "tool_choice": match choice {
                ToolChoice::Auto => json!("auto"),
                ToolChoice::Any => json!("required"),
                ToolChoice::Named(name) => json!({"type": "function", "name": name}),
            },
            "max_output_tokens": max_tokens,
            "store": false,
        })
    }

    fn turn(&self, answer: Value) -> Option<ModelReply> {
        let mut messages = answer["output"].as_array()?.clone();
        // Without its content, a reasoning item refers to what was not stored.
        messages.retain(|item| item["type"] != "reasoning" || item["encrypted_content"].is_string());
        // So does a message's id.
        let said = messages.iter_mut().filter(|item| item["type"] == "message").filter_map(Value::as_object_mut);
        said.for_each(|message| drop(message.remove("id")));
        let mut calls = Vec::new();
        for (index, item) in messages.iter_mut().enumerate().filter(|(_, item)| item["type"] == "function_call") {
            let call = Call::new(index, &item["call_id"], &item["name"], &item["arguments"]);
            let arguments = call.sound_arguments().to_string();
            *item = json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments});
            calls.push(call);
        }
        let mut parts = messages.iter().filter_map(|item| item["content"].as_array()).flatten();
        let ending = match answer["incomplete_details"]["reason"].as_str() {
            reason if reason == Some("content_filter") || parts.any(|part| part["type"] == "refusal") => {
                Ending::Refused
            }
            _ if answer["status"] == "incomplete" => Ending::Cut,
            _ => Ending::Whole,
        };
        Some(ModelReply { calls, tokens: sum(&answer["usage"], &["input_tokens", "output_tokens"]), ending, messages })
    }

    fn results(&self, results: &[(&Call, String)]) -> Vec<Value> {
        results
            .iter()
            .map(|(call, text)| json!({"type": "function_call_output", "call_id": call.id, "output": text}))
            .collect()
    }
}
