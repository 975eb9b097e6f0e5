//! The same three layers over HTTP and MCP.

use serde_json::{Value, json};

use super::{
    house,
    scripted::{APIS, assign, emit, report, serve},
    source,
};
use crate::support::Serving;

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
