//! The scheduler in the real binary, on the real clock. Its decisions are tested on a fake one, in the engine.

#![cfg(unix)]

mod commands;
mod running;
mod service;
mod watching;

use std::{
    fs::{self, File},
    process::{Child, Command},
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::support::{Answer, Server, Workspace};

/// A command in the background, whose output goes to a file in the workspace's private folder.
pub struct Background<'a> {
    workspace: &'a Workspace,
    child: Child,
    output: String,
}

impl<'a> Background<'a> {
    pub fn start(workspace: &'a Workspace, arguments: &[&str]) -> Self {
        Self::spawn(workspace, workspace.command().args(arguments), arguments[0])
    }

    fn spawn(workspace: &'a Workspace, command: &mut Command, name: &str) -> Self {
        let output = format!(".autorag/{name}.out");
        workspace.write(&output, "");
        let file = File::options().append(true).open(workspace.path(&output)).unwrap();
        Self { workspace, child: command.stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap(), output }
    }

    fn output(&self) -> String {
        self.workspace.read(&self.output)
    }

    #[track_caller]
    pub fn until(&self, mut holds: impl FnMut() -> bool) {
        let deadline = Instant::now() + Duration::from_secs(240);
        while !holds() {
            assert!(Instant::now() < deadline, "it never happened:\n{}\n{:#?}", self.output(), runs(self.workspace));
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    /// Waits for a run that has all of these fields, and answers with it.
    #[track_caller]
    fn run_with(&self, fields: Value) -> Value {
        let fits = |run: &Value| fields.as_object().unwrap().iter().all(|(key, value)| run[key] == *value);
        self.until(|| runs(self.workspace).iter().any(fits));
        runs(self.workspace).into_iter().find(fits).unwrap()
    }

    fn exit_code(&mut self) -> Option<i32> {
        let deadline = Instant::now() + Duration::from_secs(120);
        while self.child.try_wait().unwrap().is_none() {
            assert!(Instant::now() < deadline, "it did not end:\n{}", self.output());
            std::thread::sleep(Duration::from_millis(50));
        }
        self.child.wait().unwrap().code()
    }

    /// Sends SIGTERM.
    fn terminate(&mut self) -> Option<i32> {
        assert!(Command::new("kill").arg(self.child.id().to_string()).status().unwrap().success());
        self.exit_code()
    }
}

impl Drop for Background<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The lines of the run log.
fn runs(workspace: &Workspace) -> Vec<Value> {
    let log = fs::read_to_string(workspace.path(".autorag/logs/runs.jsonl")).unwrap_or_default();
    log.split_inclusive('\n').filter(|line| line.ends_with('\n')).map(|line| line.parse().unwrap()).collect()
}

fn feed(title: &str) -> String {
    let item = format!("<item><guid>{title}</guid><title>{title}</title><description>{title}</description></item>");
    format!(r#"<rss version="2.0"><channel><title>Town</title>{item}</channel></rss>"#)
}

fn feed_at(server: &Server) -> Value {
    json!({"feeds": [server.url("/feed.xml")], "timeoutMs": 600_000})
}

/// A feed that answers one request for each message that it is sent, and all of them once the sender is dropped.
fn held_feed() -> (Server, std::sync::mpsc::Sender<()>) {
    let (release, released) = std::sync::mpsc::channel();
    let server = Server::start(move |_| {
        let _ = released.recv();
        Answer::new(200, feed("Harbour"))
    });
    (server, release)
}

fn time(value: &Value) -> jiff::Timestamp {
    value.as_str().unwrap().parse().unwrap()
}
