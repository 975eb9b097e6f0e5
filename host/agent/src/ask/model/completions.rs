//! OpenAI's Chat Completions, which most local servers speak too.

use serde_json::{Value, json};

use super::{Call, Ending, ModelReply, Request, ToolChoice, ToolSpec, Wire, sum};

pub(super) struct Completions;

impl Wire for Completions {
    fn path(&self, _base: &str) -> &'static str {
        "/chat/completions"
    }

    fn body(&self, &Request { model, conversation, max_tokens, choice }: &Request<'_>) -> Value {
        let tool = |ToolSpec { name, description, schema }: &ToolSpec| json!({"type": "function", "function": {"name": name, "description": description, "parameters": schema}});
        let system = json!({"role": "system", "content": conversation.system});
        // OpenAI's reasoning models refuse the older name, and other servers may know no other.
        let limit = if model.is_openai { "max_completion_tokens" } else { "max_tokens" };
        json!({
            "model": model.id,
            "messages": Vec::from_iter([&system].into_iter().chain(&conversation.messages)),
            "tools": Vec::from_iter(conversation.tools.iter().map(tool)),
            "tool_choice": match choice {
                ToolChoice::Auto => json!("auto"),
                ToolChoice::Any => json!("required"),
                ToolChoice::Named(name) => json!({"type": "function", "function": {"name": name}}),
            },
            limit: max_tokens,
        })
    }

    fn turn(&self, answer: Value) -> Option<ModelReply> {
        // All of it goes back, since providers keep their reasoning in fields of their own.
        let mut message = answer["choices"][0]["message"].as_object()?.clone();
        let mut written = message.remove("tool_calls").and_then(|calls| calls.as_array().cloned()).unwrap_or_default();
        written.retain(Value::is_object);
        let mut calls = Vec::new();
        for (index, entry) in written.iter_mut().enumerate() {
            let call = Call::new(index, &entry["id"], &entry["function"]["name"], &entry["function"]["arguments"]);
            (entry["id"], entry["type"]) = (json!(call.id), json!("function"));
            entry["function"] = json!({"name": call.name, "arguments": call.sound_arguments().to_string()});
            calls.push(call);
        }
        message.retain(|_, value| !value.is_null());
        message.insert("role".to_owned(), json!("assistant"));
        message.entry("content").or_insert(json!(""));
        message.extend((!written.is_empty()).then(|| ("tool_calls".to_owned(), written.into())));
        let is_refusal = message.get("refusal").is_some_and(|words| words != "");
        let ending = match answer["choices"][0]["finish_reason"].as_str() {
            Some("length") => Ending::Cut,
            reason if is_refusal || reason == Some("content_filter") => Ending::Refused,
            _ => Ending::Whole,
        };
        Some(ModelReply {
            calls,
            tokens: sum(&answer["usage"], &["prompt_tokens", "completion_tokens"]),
            ending,
            messages: vec![message.into()],
        })
    }

    fn results(&self, results: &[(&Call, String)]) -> Vec<Value> {
        results.iter().map(|(call, text)| json!({"role": "tool", "tool_call_id": call.id, "content": text})).collect()
    }
}
