//! `serve` on a free port of loopback, and a bare HTTP client for it.

use std::{
    fs,
    io::{Read, Write},
    net::TcpStream,
    process::{Child, Command},
    time::{Duration, Instant},
};

use serde_json::Value;

use super::Workspace;

const DEADLINE: Duration = Duration::from_secs(180);

pub struct Serving {
    /// `http://127.0.0.1:PORT`, without a slash at its end.
    pub url: String,
    child: Child,
    /// Outside the workspace, where a write could start a refresh.
    logs: tempfile::TempDir,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    /// The status line and the headers.
    pub head: String,
    pub body: String,
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(": "));
        headers.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    /// The JSON of a reply that must have this status.
    #[track_caller]
    pub fn expect(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{self:#?}");
        serde_json::from_str(&self.body).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}

impl Serving {
    pub fn start(workspace: &Workspace) -> Self {
        Self::start_with(workspace.command())
    }

    pub fn start_with(mut binary: Command) -> Self {
        let logs = tempfile::tempdir().unwrap();
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| fs::File::create(logs.path().join(name)).unwrap());
        let arguments = ["serve", "--json", "--listen", "127.0.0.1:0"];
        let child = binary.args(arguments).stdout(stdout).stderr(stderr).spawn().unwrap();
        let mut serving = Self { url: String::new(), child, logs };
        serving.url = eventually("serve to listen", || {
            assert!(serving.child.try_wait().unwrap().is_none(), "serve has ended:\n{}", serving.output());
            let first: Value = serde_json::from_str(serving.output().lines().next()?).ok()?;
            Some(first["url"].as_str()?.trim_end_matches('/').to_owned())
        });
        serving
    }

    /// All that it has printed: stdout, then stderr.
    pub fn output(&self) -> String {
        ["stdout", "stderr"].map(|name| fs::read_to_string(self.logs.path().join(name)).unwrap()).concat()
    }

    /// An empty token, or a null body, is left out.
    pub fn call(&self, method: &str, path: &str, token: &str, body: Value) -> Reply {
        let bearer = format!("Bearer {token}");
        let mut headers = vec![("Content-Type", "application/json"), ("Accept", "application/json, text/event-stream")];
        headers.extend((!token.is_empty()).then_some(("Authorization", bearer.as_str())));
        self.send(method, path, &headers, if body.is_null() { String::new() } else { body.to_string() }.as_bytes())
    }

    pub fn get(&self, path: &str, token: &str) -> Reply {
        self.call("GET", path, token, Value::Null)
    }

    /// Sends just these headers, with `Content-Length` and, unless it is among them, `Host`.
    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &[u8]) -> Reply {
        send(&self.url, method, path, headers, body)
    }

    /// Waits until each datasource that the token sees has been refreshed and is idle, and answers with the status.
    pub fn settle(&self, token: &str) -> Value {
        eventually("every refresh to end", || {
            let reply = self.get("/v1/status", token);
            let status = (reply.status != 429).then(|| reply.expect(200))?;
            let is_settled = |source: &Value| source["state"] == "idle" && !source["lastRefreshAt"].is_null();
            status["datasources"].as_array()?.iter().all(is_settled).then_some(status)
        })
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, name: &str) {
        assert!(Command::new("kill").args(["-s", name, &self.id().to_string()]).status().unwrap().success());
    }

    /// Sends SIGTERM, and answers with the exit status.
    pub fn terminate(&mut self) -> Option<i32> {
        self.signal("TERM");
        eventually("serve to end", || self.child.try_wait().unwrap()).code()
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("serve printed:\n{}", self.output());
        }
    }
}

impl Workspace {
    /// The secret of a new token for a profile, or with `None` for the operator.
    #[track_caller]
    pub fn token(&self, name: &str, profile: Option<&str>) -> String {
        let whose = profile.map_or(vec!["--operator"], |profile| vec!["--profile", profile]);
        self.json(&[&["token", "create", name], &whose[..]].concat())["token"].as_str().unwrap().to_owned()
    }
}

/// One request in HTTP/1.0, whose answer is never chunked and ends with the connection.
pub fn send(url: &str, method: &str, path: &str, headers: &[(&str, &str)], body: &[u8]) -> Reply {
    let address = url.trim_start_matches("http://");
    let host = (!headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("host"))).then_some(("Host", address));
    let lines: String = headers.iter().chain(&host).map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let head = format!("{method} {path} HTTP/1.0\r\n{lines}Content-Length: {}\r\n\r\n", body.len());
    let mut stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(DEADLINE)).unwrap();
    // A server that refuses a request need not read all of it, and the connection is then reset after the answer.
    let mut answer = Vec::new();
    let _ = stream.write_all(&[head.as_bytes(), body].concat());
    let _ = stream.read_to_end(&mut answer);
    let answer = String::from_utf8(answer).unwrap();
    let (head, body) = answer.split_once("\r\n\r\n").unwrap_or_else(|| panic!("no answer to {method} {path}"));
    Reply { status: head[9..12].parse().unwrap(), head: head.to_owned(), body: body.to_owned() }
}

/// Polls until there is a value.
#[track_caller]
pub fn eventually<T>(what: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + DEADLINE;
    loop {
        if let Some(value) = poll() {
            return value;
        }
        assert!(Instant::now() < deadline, "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}
