//! Personal text stays on this computer, and a model that was cut short is not taken to have found nothing.

use serde_json::{Value, json};

use crate::{
    librarian::scripted::{self, APIS, REPORT},
    support::{Agent, Answer, Server, Serving, Workspace, codes},
};

const PRICE: &str = "We quote 1,840 for nine tiles.";

fn personal_notes() -> Workspace {
    let notes = json!({"tags": ["obsidian", "pii"], "connector": {"vaultPath": "vault"}});
    let workspace = Workspace::with(json!({"obsidian": notes}));
    workspace.write("vault/Quote.md", PRICE);
    workspace.refresh();
    workspace
}

fn has_had_the_text(server: &Server) -> bool {
    server.take_requests().iter().any(|request| String::from_utf8_lossy(&request.body).contains(PRICE))
}

/// The calls of a model that finds nothing, and whether it is an explorer.
fn calls(request: &Value) -> (scripted::Calls, bool) {
    let offers = |tool| request["tools"].to_string().contains(&format!(r#""name":"{tool}""#));
    let has_results =
        ["tool_call_id", "function_call_output", "tool_use_id"].map(|it| request.to_string().contains(it));
    match (offers(REPORT), has_results.contains(&true)) {
        (true, _) => (vec![(REPORT, json!({"findings": []}))], true),
        (_, true) => (scripted::emit("No.", &[]), false),
        _ => (scripted::assign(&["tiles"]), false),
    }
}

#[test]
fn a_model_that_ollama_passes_on_counts_as_remote() {
    let workspace = personal_notes();
    let ollama = Server::start(|request| {
        let body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        match (request.target.as_str(), body["model"].as_str().unwrap_or_default()) {
            ("/api/show", "copy") => Answer::json(&json!({"remote_model": "big", "remote_host": "https://a.invalid"})),
            ("/api/show", "unclear") => Answer::new(500, ""),
            ("/api/show" | "/api/ps" | "/api/generate", _) => Answer::json(&json!({"details": {}})),
            (path, _) => Answer::json(&scripted::reply(path, 0, calls(&body).0)),
        }
    });
    for (id, code, expected) in [
        ("gpt-oss:120b-cloud", 0, Some("pii-withheld")),
        ("glm-4.6:Cloud", 0, Some("pii-withheld")),
        ("copy", 0, Some("pii-withheld")),
        ("unclear", 1, Some("model-failed")),
        ("word-cloud", 0, None),
    ] {
        let model = json!({"provider": "ollama", "id": id, "baseUrl": ollama.url("/v1")});
        workspace.edit_config(|config| config["agents"] = json!({"orchestrator": model}));
        let answer = workspace.run(&["ask", "--json", "tiles?"]).expect_code(code).json();
        assert_eq!((codes(&answer), has_had_the_text(&ollama)), (Vec::from_iter(expected), expected.is_none()), "{id}");
    }
}

#[test]
fn an_embedder_that_ollama_passes_on_counts_as_remote() {
    let mut workspace = personal_notes();
    workspace.unset_env("AUTORAG_SEMANTIC");
    let ollama = Server::start(|_| Answer::json(&json!({"data": [{"index": 0, "embedding": [1.0, 0.0]}]})));
    for (id, is_local) in [("embedder:cloud", false), ("embedder", true)] {
        workspace
            .edit_config(|config| config["minSync"] = json!({"embedder": {"id": id, "baseUrl": ollama.url("/v1")}}));
        workspace.refresh();
        assert_eq!(has_had_the_text(&ollama), is_local, "{id}");
    }
}

/// A server that cuts the replies which `is_cut` picks, by whether they are an explorer's and by their call.
fn cutting(is_cut: fn(bool, &str) -> bool, says_so: bool) -> Server {
    Server::start(move |request| {
        let Ok(body) = serde_json::from_slice::<Value>(&request.body) else { return Answer::new(404, "") };
        let (mut calls, is_explorer) = calls(&body);
        let is_cut = is_cut(is_explorer, calls[0].0);
        if is_explorer && !is_cut {
            let task = body.to_string();
            let source = regex::Regex::new(r"/obsidian/default/chunks/[\w-]+").unwrap().find(&task).unwrap().as_str();
            calls = scripted::report(source, PRICE);
        }
        let mut reply = scripted::reply(&request.target, 0, calls);
        match request.target.as_str() {
            _ if !is_cut => {}
            _ if !says_so => reply["usage"]["output_tokens"] = body["max_output_tokens"].clone(),
            "/v1/chat/completions" => reply["choices"][0]["finish_reason"] = json!("length"),
            "/v1/messages" => reply["stop_reason"] = json!("max_tokens"),
            _ => {
                reply["status"] = json!("incomplete");
                reply["incomplete_details"] = json!({"reason": "max_output_tokens"});
            }
        }
        Answer::json(&reply)
    })
}

#[track_caller]
fn assert_cut(answer: &Value) {
    assert_eq!((&answer["ok"], &answer["results"][0]["evidence"][0]["excerpt"]), (&json!(false), &json!(PRICE)));
    assert!(answer["diagnostics"].to_string().contains("raise agents.orchestrator.maxTokens"), "{answer:#}");
    assert!(!answer["answer"].as_str().unwrap().contains("Nothing in the documents"));
}

#[test]
fn a_reply_that_is_cut_gives_the_passages_the_cause_and_a_failure() {
    let workspace = personal_notes();
    let steps: [fn(bool, &str) -> bool; 3] =
        [|_, call| call == scripted::ASSIGN, |is_explorer, _| is_explorer, |_, call| call == scripted::EMIT];
    let formats = APIS.map(|api| (api, true)).into_iter().chain([("openai-responses", false)]);
    for (api, says_so) in formats {
        for is_cut in steps {
            let server = cutting(is_cut, says_so);
            scripted::configure(&workspace, &server, api);
            assert_cut(&workspace.run(&["ask", "--json", "What do tiles cost?"]).expect_code(1).json());
        }
    }

    let (server, question) = (cutting(steps[2], true), json!({"question": "What do tiles cost?"}));
    scripted::configure(&workspace, &server, APIS[0]);
    let result = Agent::start(&workspace, &[]).result("ask", &question);
    assert_eq!(result["isError"], true);
    assert_cut(&result["structuredContent"]);
    let token = workspace.token("mira", None);
    assert_cut(&Serving::start(&workspace).call("POST", "/v1/ask", &token, question).expect(200));
}

#[test]
fn a_refusal_is_named_and_not_asked_for_again() {
    let workspace = personal_notes();
    let refusals = [
        (APIS[0], json!({"choices": [{"message": {"content": null, "refusal": "No."}, "finish_reason": "stop"}]})),
        (APIS[0], json!({"choices": [{"message": {"content": ""}, "finish_reason": "content_filter"}]})),
        (APIS[1], json!({"status": "completed", "output": [{"type": "message", "content": [{"type": "refusal"}]}]})),
        (APIS[1], json!({"status": "incomplete", "incomplete_details": {"reason": "content_filter"}, "output": []})),
        (APIS[2], json!({"content": [], "stop_reason": "refusal"})),
    ];
    for (api, refusal) in refusals {
        let server = Server::start(move |_| Answer::json(&refusal));
        scripted::configure(&workspace, &server, api);
        let answer = workspace.run(&["ask", "--json", "What do tiles cost?"]).expect_code(1).json();
        assert!(answer["diagnostics"].to_string().contains("refused to reply"), "{answer:#}");
        assert_eq!(
            (&answer["usage"]["steps"], &answer["results"][0]["evidence"][0]["excerpt"]),
            (&json!(1), &json!(PRICE))
        );
    }
}
