//! What `serve` does about strangers, bodies that nest without end, and a long audit log.

use std::fs;

use serde_json::json;

use super::MEMORY_CAP_MB;
use crate::support::{Serving, Workspace, eventually};

fn workspace(server: serde_json::Value) -> Workspace {
    let workspace = Workspace::empty();
    workspace.set_config(&json!({"server": server, "profiles": {"short": {"tokenEnv": "SHORT"}}}));
    workspace
}

#[test]
fn strangers_are_slowed_down_and_lock_out_no_good_token() {
    let mut workspace = workspace(json!({"requestsPerSecond": 1}));
    let operator = workspace.set_env("SHORT", "hunter2").token("olga", None);
    let serving = Serving::start(&workspace);
    serving.get("/v1/status", "hunter2").expect(200);
    let spend = |token: &str| {
        let limited = (0..1000).map(|_| serving.get("/v1/status", token)).find(|reply| reply.status != 401).unwrap();
        assert_eq!((&limited.expect(429)["code"], limited.header("retry-after")), (&json!("rate-limited"), Some("1")));
        limited.body
    };
    let refusal = spend("");
    assert_eq!(spend("guess"), refusal);
    serving.get("/v1/status", &operator).expect(200);
    serving.get("/healthz", "").expect(200);
    eventually("a right guess to look like a wrong one", || {
        spend("guess");
        (serving.get("/v1/status", "hunter2").body == refusal).then_some(())
    });
}

#[test]
fn a_body_that_nests_without_end_is_refused() {
    let mut workspace = workspace(json!({"requestsPerSecond": 0}));
    let operator = workspace.cap_memory(MEMORY_CAP_MB).token("olga", None);
    let serving = Serving::start(&workspace);
    let bearer = format!("Bearer {operator}");
    let accept = ("Accept", "application/json, text/event-stream");
    let headers = [("Authorization", bearer.as_str()), ("Content-Type", "application/json"), accept];
    let deep = format!("{}{}", "[".repeat(30_000), "]".repeat(30_000));
    for (path, body) in [
        ("/v1/search", format!(r#"{{"query": {deep}}}"#)),
        ("/v1/refresh", format!(r#"{{"datasources": {deep}}}"#)),
        ("/mcp", format!(r#"{{"jsonrpc": "2.0", "id": 1, "method": "ping", "params": {{"a": {deep}}}}}"#)),
    ] {
        let reply = serving.send("POST", path, &headers, body.as_bytes());
        assert!((400..500).contains(&reply.status) && reply.body.len() < 500, "{path}: {reply:?}");
    }
    serving.call("POST", "/v1/search", &operator, json!({"query": "roof"})).expect(200);
}

#[test]
fn a_full_audit_log_is_set_aside_and_no_line_is_lost() {
    let workspace = workspace(json!({"auditLog": true, "requestsPerSecond": 0}));
    let operator = workspace.token("olga", None);
    workspace.write(".autorag/logs/audit.jsonl", "");
    let log = fs::File::options().write(true).open(workspace.path(".autorag/logs/audit.jsonl")).unwrap();
    log.set_len((64 << 20) - 1000).unwrap();
    let serving = Serving::start(&workspace);
    std::thread::scope(|scope| {
        let search = |_| drop(serving.call("POST", "/v1/search", &operator, json!({"query": "roof"})).expect(200));
        (0..4).for_each(|_| drop(scope.spawn(move || (0..10).for_each(search))));
    });
    let files = fs::read_dir(workspace.path(".autorag/logs")).unwrap().map(|entry| entry.unwrap().path());
    let logs = files.filter(|file| file.extension().is_some_and(|end| end == "jsonl"));
    let lines: Vec<usize> = logs.map(|file| fs::read_to_string(file).unwrap().matches("}\n").count()).collect();
    assert_eq!((lines.len(), lines.iter().sum::<usize>()), (2, 40));
    assert!(workspace.read(".autorag/logs/audit.jsonl").len() < 10_000);
}
