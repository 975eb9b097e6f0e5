//! What the host does for every connector that speaks HTTP: rate limits, failures, secrets, proxies and TLS.

mod attachments;
mod failures;
mod limits;
mod proxies;
mod turns;

use serde_json::{Value, json};

use crate::support::{Answer, Received, Workspace};

const TOKEN: &str = "token-of-the-network-tests";

fn workspace(skill: &str, mut connector: Value, limits: Value) -> Workspace {
    connector["tokenEnv"] = "TOKEN".into();
    let mut workspace = Workspace::with(json!({skill: {"connector": connector, "limits": limits}}));
    workspace.set_env("TOKEN", TOKEN);
    workspace
}

/// The answer of a Slack with so many channels, each with so many threads that have these words.
fn slack(request: &Received, channels: u32, threads: u32, words: &str) -> Answer {
    let root = |ts: &str| json!({"ts": ts, "thread_ts": ts, "reply_count": 1, "user": "U1", "text": words});
    let messages: Vec<Value> = match request.parameter("ts") {
        Some(ts) => vec![root(ts), json!({"ts": "1700000000.000100", "thread_ts": ts, "user": "U1", "text": "yes"})],
        None => (0..threads).rev().map(|number| root(&format!("{}.000100", 1_600_000_000 + number))).collect(),
    };
    let channels: Value = (0..channels).map(|number| json!({"id": format!("C{number}"), "name": "talk"})).collect();
    let members = json!([{"id": "U1", "name": "ava"}]);
    Answer::json(&json!({"ok": true, "channels": channels, "members": members, "messages": messages}))
}

/// The answer of a Discord with one channel, whose only message has the id 5.
fn discord(request: &Received, message: Value) -> Answer {
    Answer::json(&match last_segment(request) {
        "@me" => json!({"flags": 1 << 19}),
        "channels" => json!([{"id": "1", "type": 0, "name": "talk", "last_message_id": "5"}]),
        "messages" => json!([message]),
        "roles" => json!([]),
        _ => json!({"threads": []}),
    })
}

fn last_segment(request: &Received) -> &str {
    request.target.split('?').next().unwrap().rsplit('/').next().unwrap()
}
