//! emulate, an independent emulator of GitHub and Google whose data changes through their ordinary write endpoints.

use std::process::Command;

use serde_json::Value;

use super::{Daemon, free_port, tool};

pub struct Emulate {
    /// The address that its links start with.
    pub url: String,
    _daemon: Daemon,
    _folder: tempfile::TempDir,
}

impl Emulate {
    /// Starts one service, `github` or `google`, with this seed.
    pub fn start(service: &str, seed: &Value) -> Self {
        let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
        std::fs::write(folder.path().join("seed.json"), seed.to_string()).unwrap();
        let url = format!("http://127.0.0.1:{port}");
        let mut command = Command::new(tool("node/bin/node"));
        command.arg(tool("emulate/node_modules/emulate/dist/index.js")).current_dir(folder.path());
        command.args(["start", "--host", "127.0.0.1", "--port", &port.to_string(), "--base-url", &url]);
        command.args(["--service", service, "--seed", "seed.json"]);
        Self { url, _daemon: Daemon::start(&mut command, port), _folder: folder }
    }

    #[track_caller]
    pub fn send(&self, token: &str, method: &str, path: &str, body: &Value) -> Value {
        send_json(token, method, &format!("{}{path}", self.url), body)
    }
}

/// Sends a request that must succeed. An empty answer is null.
#[track_caller]
pub fn send_json(token: &str, method: &str, url: &str, body: &Value) -> Value {
    let mut curl = Command::new("curl");
    curl.args(["--silent", "--show-error", "--fail-with-body", "--noproxy", "*", "--request", method]);
    let output = curl.args(["--oauth2-bearer", token, "--json", &body.to_string(), url]).output();
    let output = output.expect("curl is installed");
    assert!(output.status.success(), "{method} {url}: {output:?}");
    serde_json::from_slice(&output.stdout).unwrap_or_default()
}
