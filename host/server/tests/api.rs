//! The HTTP API and MCP, served in this process from real stores and with no WASM.

#[path = "../../search/tests/notes/mod.rs"]
mod notes;

use std::{
    fs,
    io::{Read, Write},
    net::{SocketAddr, TcpStream},
    sync::{Arc, mpsc},
};

use autorag_engine::Live;
use autorag_server::{Issuer, Server, Tokens};
use serde_json::{Value, json};

struct Api {
    address: SocketAddr,
    tokens: Tokens,
    /// The server stops when this is dropped.
    _running: mpsc::Sender<()>,
    folder: tempfile::TempDir,
}

impl Api {
    fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let tokens = Tokens::in_workspace(&notes::fill(folder.path()).config.workspace);
        let config = folder.path().join("config.json");
        fs::write(&config, notes::config().to_string()).unwrap();
        let live = Arc::new(Live::with_builtins(Some(&config), None, &notes::BUILTINS).unwrap());
        let server = Server::bind(Arc::clone(&live), ([127, 0, 0, 1], 0).into()).unwrap();
        let (address, (running, stopped)) = (server.address(), mpsc::channel());
        std::thread::spawn(move || server.run(Arc::new(live.schedule(|_| {})), move || _ = stopped.recv()));
        Self { address, tokens, _running: running, folder }
    }

    fn token(&self, profile: Option<&str>) -> String {
        let role =
            profile.map_or(autorag_engine::Role::Operator, |name| autorag_engine::Role::Profile(name.to_owned()));
        self.tokens.create(profile.unwrap_or("operator"), &role, Issuer::Operator, None).unwrap().1
    }

    /// The status and the JSON of the answer.
    fn post(&self, token: &str, path: &str, body: &Value) -> (u16, Value) {
        let (mut stream, body) = (TcpStream::connect(self.address).unwrap(), body.to_string());
        let head = [
            &format!("POST {path} HTTP/1.0"),
            &format!("Host: {}", self.address),
            &format!("Authorization: Bearer {token}"),
            "Accept: application/json, text/event-stream",
            "Content-Type: application/json",
            &format!("Content-Length: {}", body.len()),
        ];
        write!(stream, "{}\r\n\r\n{body}", head.join("\r\n")).unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        let json = answer.split_once("\r\n\r\n").and_then(|(_, json)| serde_json::from_str(json).ok());
        (answer[9..12].parse().unwrap(), json.unwrap_or_else(|| panic!("{answer}")))
    }

    fn search_over_mcp(&self, token: &str, arguments: &Value) -> Value {
        let params = json!({"name": "search_datasource_documents", "arguments": arguments});
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        self.post(token, "/mcp", &call).1["result"].take()
    }
}

fn titles(answer: &Value) -> Vec<&str> {
    answer["results"].as_array().unwrap().iter().map(|hit| hit["title"].as_str().unwrap()).collect()
}

#[test]
fn http_and_mcp_give_a_token_the_same_hits_under_the_same_limit() {
    let api = Api::start();
    let (guest, query) = (api.token(Some("guest")), json!({"query": "roof"}));
    assert_eq!(titles(&api.post(&guest, "/v1/search", &query).1), ["Inspection", "Garden"]);
    assert_eq!(titles(&api.search_over_mcp(&guest, &query)["structuredContent"]), ["Inspection", "Garden"]);

    let too_many = json!({"query": "roof", "topK": 6});
    let (status, problem) = api.post(&guest, "/v1/search", &too_many);
    assert!(status == 400 && problem.to_string().contains("from 1 to 5 (server.maxTopK)"), "{problem}");
    // A model is given what fits, where a program is refused.
    let all = api.search_over_mcp(&api.token(None), &json!({"query": "roof fence", "topK": 6}));
    assert_eq!((titles(&all["structuredContent"]).len(), &all["structuredContent"]["truncated"]), (5, &json!(true)));
}

#[test]
fn the_status_of_a_refusal_follows_its_kind() {
    let api = Api::start();
    let (operator, guest) = (api.token(None), api.token(Some("guest")));
    let feedback = json!({"sessionId": "00000000-0000-4000-8000-000000000000", "useful": [1]});
    for (token, path, body, expected) in [
        ("wrong", "/v1/search", json!({"query": "roof"}), 401),
        (&guest, "/v1/search", json!({"query": "roof", "method": "telepathy"}), 400),
        (&guest, "/v1/search", json!({"query": "roof", "profile": "other"}), 400),
        (&guest, "/v1/feedback", feedback.clone(), 403),
        (&guest, "/v1/refresh", json!({}), 403),
        (&operator, "/v1/feedback", feedback, 400),
    ] {
        let (status, problem) = api.post(token, path, &body);
        assert_eq!((status, &problem["ok"]), (expected, &json!(false)), "{path} {body}: {problem}");
    }
}

#[test]
fn a_withdrawn_grant_or_token_ends_with_the_next_request() {
    let api = Api::start();
    let guest = api.token(Some("guest"));
    let search = || api.post(&guest, "/v1/search", &json!({"query": "roof"}));
    assert_eq!(titles(&search().1).len(), 2);

    let mut config = notes::config();
    config["profiles"]["guest"]["allowedScopes"] = json!([]);
    fs::write(api.folder.path().join("config.json"), config.to_string()).unwrap();
    assert!(titles(&search().1).is_empty());

    api.tokens.revoke("guest").unwrap();
    assert_eq!(search().0, 401);
}
