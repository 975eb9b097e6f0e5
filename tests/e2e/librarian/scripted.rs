//! A model server that follows a script, in each of the three wire formats and by their providers' rules.

use serde_json::{Value, json};

use super::providers;
use crate::support::{Answer, Server, Workspace};

pub const APIS: [&str; 3] = ["openai-completions", "openai-responses", "anthropic-messages"];
pub const ASSIGN: &str = "assign_explorers";
pub const EMIT: &str = "emit_autorag_results";
pub const REPORT: &str = "report_findings";

/// What the model is asked.
pub struct Prompt {
    pub is_explorer: bool,
    /// How many tool results it has had.
    pub results: usize,
    /// The last message, as JSON.
    pub last: String,
}

/// Tool calls, whose arguments go out as they are if they are a string. With none, the model replies in prose.
pub type Calls = Vec<(&'static str, Value)>;

pub fn assign(queries: &[&str]) -> Calls {
    let assignment = |query| json!({"originalQuery": query, "method": "bm25", "queryVariants": []});
    vec![(ASSIGN, json!({"assignments": queries.iter().map(assignment).collect::<Vec<_>>()}))]
}

pub fn report(source: &str, excerpt: &str) -> Calls {
    vec![(REPORT, json!({"findings": [{"source": source, "excerpt": excerpt}]}))]
}

/// One result for each quotation.
pub fn emit(answer: &str, quotes: &[(&str, &str)]) -> Calls {
    let result = |(number, (source, excerpt)): (usize, &(&str, &str))| json!({"number": number, "title": "T", "summary": "S", "confidence": 7, "evidence": [{"source": source, "excerpt": excerpt}]});
    vec![(EMIT, json!({"answer": answer, "results": (1..).zip(quotes).map(result).collect::<Vec<_>>()}))]
}

/// Starts the server, and makes it the workspace's model. Each reply costs 1,000 tokens.
pub fn serve(workspace: &Workspace, api: &str, mut script: impl FnMut(&Prompt) -> Calls + Send + 'static) -> Server {
    let server = Server::start(move |request| {
        if request.method == "GET" {
            return Answer::new(404, "");
        }
        let body: Value = serde_json::from_slice(&request.body).unwrap();
        if let Err(rule) = providers::check(&request.target, &body) {
            return Answer::new(400, rule);
        }
        let messages = body.get("messages").unwrap_or(&body["input"]);
        let name = |tool: &Value| tool.get("function").unwrap_or(tool)["name"].as_str().unwrap().to_owned();
        let tools: Vec<String> = body["tools"].as_array().unwrap().iter().map(name).collect();
        let marks = ["\"tool_call_id\"", "\"function_call_output\"", "\"tool_use_id\""];
        let results = marks.iter().map(|mark| messages.to_string().matches(mark).count()).sum();
        let last = messages.as_array().unwrap().last().unwrap().to_string();
        let calls = script(&Prompt { is_explorer: tools.iter().any(|tool| tool == REPORT), results, last });
        Answer::json(&providers::with_reasoning(&body, reply(&request.target, results, calls)))
    });
    configure(workspace, &server, api);
    server
}

pub fn configure(workspace: &Workspace, server: &Server, api: &str) {
    let model = json!({"provider": "scripted", "id": "m", "baseUrl": server.url("/v1"), "api": api});
    workspace.edit_config(|config| config["agents"] = json!({"orchestrator": model}));
}

pub fn reply(path: &str, first_id: usize, calls: Calls) -> Value {
    let written = |arguments: &Value| arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned);
    let each = |shape: &dyn Fn(String, &str, &Value) -> Value| -> Vec<Value> {
        (first_id..).zip(&calls).map(|(id, (name, arguments))| shape(format!("c{id}"), name, arguments)).collect()
    };
    let usage = json!({"input_tokens": 900, "output_tokens": 100});
    // A proxy is sent the whole address.
    match path.trim_start_matches("http://model.invalid") {
        "/v1/chat/completions" => {
            let calls = each(
                &|id, name, it| json!({"id": id, "type": "function", "function": {"name": name, "arguments": written(it)}}),
            );
            let message = json!({"role": "assistant", "content": "Let me see.", "tool_calls": calls});
            json!({"choices": [{"message": message}], "usage": {"prompt_tokens": 900, "completion_tokens": 100}})
        }
        "/v1/responses" => {
            let calls = each(
                &|id, name, it| json!({"type": "function_call", "call_id": id, "name": name, "arguments": written(it)}),
            );
            json!({"output": calls, "usage": usage})
        }
        "/v1/messages" => {
            json!({"content": each(&|id, name, it| json!({"type": "tool_use", "id": id, "name": name, "input": it})), "usage": usage})
        }
        other => panic!("{other}"),
    }
}
