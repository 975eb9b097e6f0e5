//! backlot, an independent emulator of Slack, Notion, GitHub, Gmail and Drive.

use std::{
    io::{Read, Write},
    net::TcpStream,
    process::Command,
};

use serde_json::Value;

use super::{Daemon, free_port, tool};

pub struct Backlot {
    port: u16,
    _daemon: Daemon,
    _folder: tempfile::TempDir,
}

impl Backlot {
    /// The token that sees everything.
    pub const ADMIN_TOKEN: &str = "admin-service-token";

    /// Serves the sample data that comes with it.
    pub fn bundled() -> Self {
        Self::start(tempfile::tempdir().unwrap(), "--bundled")
    }

    /// Serves these records, whose schemas are in its package's `schemas` folder.
    pub fn with(records: &[Value]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let lines: Vec<String> = records.iter().map(Value::to_string).collect();
        std::fs::write(folder.path().join("corpus.jsonl"), lines.join("\n")).unwrap();
        Self::start(folder, "corpus.jsonl")
    }

    fn start(folder: tempfile::TempDir, corpus: &str) -> Self {
        // Unless told not to, by both this variable and the flag below, it sends telemetry.
        let command = || {
            let mut command = Command::new(tool("backlot/bin/backlot"));
            command.current_dir(&folder).env("DO_NOT_TRACK", "1").env("BACKLOT_DATA_DIR", folder.path().join("data"));
            command
        };
        let import = command().args(["import", corpus]).output().expect("run .ci/install backlot");
        assert!(import.status.success(), "{import:?}");
        let port = free_port();
        let serve = ["serve", "--host", "127.0.0.1", "--port", &port.to_string(), "--disable-telemetry"];
        Self { port, _daemon: Daemon::start(command().args(serve), port), _folder: folder }
    }

    /// The services are at `/slack/api`, `/notion/v1`, `/github`, `/gmail/v1` and `/drive/v3`.
    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    /// The token of a person in its data.
    pub fn token_of(&self, email: &str) -> String {
        let directory = self.get("/_meta/users", Self::ADMIN_TOKEN);
        let user = directory["users"].as_array().unwrap().iter().find(|user| user["email"] == email);
        user.unwrap_or_else(|| panic!("it has no token for {email}"))["token"].as_str().unwrap().to_owned()
    }

    pub fn get(&self, target: &str, token: &str) -> Value {
        self.request("GET", target, token, "")
    }

    pub fn post(&self, target: &str, token: &str, body: &Value) -> Value {
        self.request("POST", target, token, &body.to_string())
    }

    fn request(&self, method: &str, target: &str, token: &str, body: &str) -> Value {
        let headers = [
            format!("{method} {target} HTTP/1.0"),
            format!("Host: 127.0.0.1:{}", self.port),
            format!("Authorization: Bearer {token}"),
            "Content-Type: application/json; charset=utf-8".to_owned(),
            format!("Content-Length: {}", body.len()),
        ];
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        stream.write_all(format!("{}\r\n\r\n{body}", headers.join("\r\n")).as_bytes()).unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        serde_json::from_str(answer.split_once("\r\n\r\n").unwrap().1).unwrap_or_else(|_| panic!("{answer}"))
    }
}
