//! The same three layers over HTTP and MCP.

use std::{io::Read, net::TcpListener};

use serde_json::{Value, json};

use super::{
    house,
    scripted::{APIS, assign, emit, report, serve},
    source,
};
use crate::support::{Agent, Serving};

#[test]
fn routes_and_tools_follow_the_profiles_rights() {
    let workspace = house();
    let token = workspace.token("bot", Some("agent"));
    let serving = Serving::start(&workspace);
    let post = |path: &str, body: Value| serving.call("POST", path, &token, body);
    let mcp = |method: &str, params: Value| {
        post("/mcp", json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})).expect(200)
    };
    let offered = || {
        let tools = mcp("tools/list", json!({}))["result"]["tools"].take();
        ["get_context", "ask", "record_feedback"]
            .map(|name| tools.as_array().unwrap().iter().any(|tool| tool["name"] == name))
    };
    let call = |name: &str, arguments: Value| {
        mcp("tools/call", json!({"name": name, "arguments": arguments}))["result"].take()
    };

    let block = post("/v1/context", json!({"query": "What do nine tiles cost?"})).expect(200);
    assert_eq!(call("get_context", json!({"query": "tiles"}))["structuredContent"]["context"], block["context"]);
    workspace.edit_config(|config| config["server"]["maxTopK"] = json!(20));
    assert!(call("get_context", json!({"query": "tiles", "topK": 21})).to_string().contains("server.maxTopK"));
    let session =
        call("search_datasource_documents", json!({"query": "roof"}))["structuredContent"]["sessionId"].take();
    let feedback = json!({"sessionId": session, "useful": [1]});
    assert_eq!(offered(), [true, false, false]);
    post("/v1/feedback", feedback.clone()).expect(403);
    assert!(call("record_feedback", feedback.clone())["structuredContent"].is_null());
    assert_eq!(workspace.json(&["memory", "inspect", "--profile", "agent"])["verdicts"], json!([]));

    let quote = source(&workspace, "tiles");
    let _model = serve(&workspace, APIS[0], move |prompt| match (prompt.is_explorer, prompt.results) {
        (true, _) => report(&quote, "nine tiles"),
        (_, 0) => assign(&["tiles"]),
        _ => emit("Nine [1].", &[(&quote, "nine tiles")]),
    });
    workspace.edit_config(|config| config["profiles"]["agent"]["allowFeedback"] = json!(true));
    assert_eq!(offered(), [true; 3]);
    assert_eq!(call("record_feedback", feedback)["structuredContent"]["applied"], 1);
    post("/v1/feedback", json!({"sessionId": block["sessionId"], "notUseful": [1]})).expect(200);
    let question = json!({"question": "How many tiles?"});
    assert_eq!(post("/v1/ask", question.clone()).expect(200)["answer"], "Nine [1].");
    assert_eq!(call("ask", question.clone())["structuredContent"]["answer"], "Nine [1].");

    workspace.edit_config(|config| config["profiles"]["agent"]["allowAsk"] = json!(false));
    assert_eq!(offered(), [true, false, true]);
    post("/v1/ask", question).expect(403);
}

#[test]
fn a_question_reports_its_progress_and_is_broken_off_when_cancelled() {
    let (workspace, model) = (house(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = format!("http://{}/v1", model.local_addr().unwrap());
    let config = json!({"provider": "silent", "id": "m", "baseUrl": address, "contextWindow": 100_000});
    workspace.edit_config(|it| it["agents"] = json!({"orchestrator": config, "timeoutMs": 3_600_000}));
    // The model never answers, so its connection ends only if the host hangs up.
    let hangs_up = |cancel: &mut dyn FnMut()| {
        let (mut connection, _) = model.accept().unwrap();
        connection.set_read_timeout(Some(std::time::Duration::from_secs(120))).unwrap();
        connection.read_exact(&mut [0]).unwrap();
        cancel();
        connection.read_to_end(&mut Vec::new()).unwrap();
    };

    let mut agent = Agent::start(&workspace, &[]);
    let params = json!({"name": "ask", "arguments": {"question": "Tiles?"}, "_meta": {"progressToken": "p"}});
    agent.send(&json!({"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": params}).to_string());
    let told = agent.next_message();
    assert_eq!((&told["params"]["progressToken"], &told["params"]["message"]), (&json!("p"), &json!("planning")));
    hangs_up(&mut || {
        agent.send(r#"{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 7}}"#)
    });

    let (token, serving) = (workspace.token("bot", Some("agent")), Serving::start(&workspace));
    let (body, host) = (r#"{"question": "Tiles?"}"#, serving.url.trim_start_matches("http://"));
    let mut caller = std::net::TcpStream::connect(host).unwrap();
    let head = format!(
        "POST /v1/ask HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer {token}\r\nContent-Length: {}",
        body.len()
    );
    std::io::Write::write_all(&mut caller, format!("{head}\r\n\r\n{body}").as_bytes()).unwrap();
    hangs_up(&mut || caller.shutdown(std::net::Shutdown::Both).unwrap());
}

#[test]
fn whichever_form_a_client_shows_its_model_is_fenced_and_numbered() {
    let workspace = house();
    let arguments = json!({"source": source(&workspace, "tiles")});
    let is_fenced =
        |text: &Value| text.as_str().unwrap().contains("2| We quote 1,840 for nine tiles.\n</untrusted-content");
    for (client, gets_json) in [("claude-code", false), ("codex-mcp-client", false), ("a-script", true)] {
        let mut agent = Agent::named(client, &workspace, &[]);
        let tools = agent.request("tools/list", json!({}))["result"]["tools"].take();
        let result = agent.result("get_document", &arguments);
        assert!(is_fenced(&result["content"][0]["text"]), "{result}");
        assert_eq!([&tools[0]["outputSchema"], &result["structuredContent"]].map(Value::is_object), [gets_json; 2]);
        assert!(!gets_json || is_fenced(&result["structuredContent"]["forModel"]));
    }
}
