//! What Anthropic's and OpenAI's servers refuse, as their documentation and error messages state it.

use serde_json::{Value, json};

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn ids<'a>(items: &'a [Value], kind: &str, key: &str) -> Vec<&'a Value> {
    items.iter().filter(|item| item["type"] == kind || item["role"] == kind).map(|item| &item[key]).collect()
}

fn require(holds: bool, rule: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(rule) }
}

/// Claude's thinking is bound to the instructions, the tools and the messages before it.
fn signature(body: &Value, messages: &[Value]) -> String {
    autorag_engine::sha256(json!([body["system"], body["tools"], messages]).to_string().as_bytes())
}

pub fn check(path: &str, body: &Value) -> Result<(), &'static str> {
    let (messages, input) = (list(&body["messages"]), list(&body["input"]));
    if path.ends_with("/messages") {
        require(body["tool_choice"]["type"] == "auto", "thinking may not be on when tool_choice forces a call")?;
        for (index, message) in messages.iter().enumerate().filter(|(_, message)| message["role"] == "assistant") {
            let blocks = list(&message["content"]);
            require(blocks[0]["signature"] == signature(body, &messages[..index]), "the thinking block is invalid")?;
            let next = messages.get(index + 1).map_or(&[][..], |next| list(&next["content"]));
            require(ids(blocks, "tool_use", "id") == ids(next, "tool_result", "tool_use_id"), "a call has no result")?;
        }
    } else if path.ends_with("/responses") {
        let is_stored = |item: &Value| item["id"].is_string() && !item["encrypted_content"].is_string();
        require(body["store"] == false && !input.iter().any(is_stored), "an item refers to what was not stored")?;
        let answered = ids(input, "function_call_output", "call_id");
        require(ids(input, "function_call", "call_id") == answered, "a call has no output")?;
    } else {
        let calls: Vec<_> = messages.iter().flat_map(|it| ids(list(&it["tool_calls"]), "function", "id")).collect();
        require(calls == ids(messages, "tool", "tool_call_id"), "a call has no tool message")?;
    }
    Ok(())
}

/// The reply as a model that reasons gives it.
pub fn with_reasoning(body: &Value, mut reply: Value) -> Value {
    if let Some(Value::Array(content)) = reply.get_mut("content") {
        content.insert(
            0,
            json!({"type": "thinking", "thinking": "", "signature": signature(body, list(&body["messages"]))}),
        );
    } else if let Some(Value::Array(output)) = reply.get_mut("output") {
        let said = json!({"type": "message", "id": "msg_1", "role": "assistant", "content": [{"type": "output_text", "text": "So."}]});
        output.splice(..0, [json!({"type": "reasoning", "id": "rs_1", "summary": []}), said]);
    }
    reply
}
