//! `ask` keeps to the context size that a local server really has.

use serde_json::{Value, json};

use super::{
    house,
    scripted::{self, REPORT, assign, emit, report},
    source,
};
use crate::support::{Answer, Server, codes};

const PRICE: &str = "We quote 1,840 for nine tiles.";

#[test]
fn no_request_is_longer_than_ollama_can_read() {
    let workspace = house();
    for number in 0..30 {
        workspace.write(&format!("vault/{number}.md"), format!("word{} in a long note. ", number % 4).repeat(80));
    }
    workspace.refresh();
    let (quote, mut is_loaded) = (source(&workspace, "tiles"), false);
    let ollama = Server::start(move |request| {
        let body = String::from_utf8_lossy(&request.body);
        let calls = match request.target.as_str() {
            "/api/ps" if is_loaded => {
                return Answer::json(&json!({"models": [{"name": "m:latest", "context_length": 4096}]}));
            }
            "/api/ps" | "/api/show" | "/api/generate" => {
                is_loaded |= request.target == "/api/generate";
                return Answer::json(&json!({"models": []}));
            }
            _ if body.contains(REPORT) => report(&quote, PRICE),
            _ if body.contains("tool_call_id") => emit("1,840 [1].", &[(&quote, PRICE)]),
            _ => {
                let mut calls = assign(&["tiles"]);
                calls[0].1["assignments"][0]["queryVariants"] = json!(["word0", "word1", "word2", "word3"]);
                calls
            }
        };
        Answer::json(&scripted::reply(&request.target, 0, calls))
    });
    let model = json!({"provider": "ollama", "id": "m", "baseUrl": ollama.url("/v1"), "contextWindow": 100_000});
    workspace.edit_config(|config| config["agents"] = json!({"orchestrator": model}));
    let answer = workspace.json(&["ask", "What do tiles cost?"]);
    assert_eq!((&answer["answer"], codes(&answer)), (&json!("1,840 [1]."), vec![]));
    // English and JSON have more than two bytes for each token.
    assert!(ollama.take_requests().iter().all(|request| request.body.len() < 2 * 4096));

    let health = workspace.run(&["health", "--json"]).json()["models"][0].take();
    assert_eq!((&health["ok"], &health["contextWindow"]), (&json!(true), &json!(4096)));
    let too_long = workspace.run(&["ask", "--json", &"7 ".repeat(8000)]).expect_code(1).json();
    for told in [health, too_long] {
        assert!(told["diagnostics"].to_string().contains("OLLAMA_CONTEXT_LENGTH"), "{told}");
    }
}

#[test]
fn llama_cpp_and_vllm_tell_their_context_size() {
    let workspace = house();
    let answers: [(&str, Value); 2] = [
        ("/props", json!({"default_generation_settings": {"n_ctx": 8192}})),
        ("/v1/models", json!({"data": [{"id": "other", "max_model_len": 1}, {"id": "m", "max_model_len": 8192}]})),
    ];
    for (path, answer) in answers {
        let server =
            Server::start(move |it| if it.target == path { Answer::json(&answer) } else { Answer::new(404, "") });
        scripted::configure(&workspace, &server, scripted::APIS[0]);
        assert_eq!(workspace.run(&["health", "--json"]).json()["models"][1]["contextWindow"], 8192, "{path}");
    }
}
