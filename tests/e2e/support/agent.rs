//! A plain MCP client of `autorag-host mcp`.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Stdio},
};

use serde_json::{Value, json};

use super::Workspace;

pub struct Agent {
    child: Child,
    answers: BufReader<ChildStdout>,
    /// What the server answered to `initialize`.
    pub greeting: Value,
}

impl Agent {
    pub fn start(workspace: &Workspace, flags: &[&str]) -> Self {
        Self::named("test", workspace, flags)
    }

    pub fn named(client: &str, workspace: &Workspace, flags: &[&str]) -> Self {
        let mut command = workspace.command();
        command.arg("mcp").args(flags).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut agent = Self { answers: BufReader::new(child.stdout.take().unwrap()), child, greeting: Value::Null };
        let client = json!({"name": client, "version": "1"});
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
        agent.greeting = agent.request("initialize", hello)["result"].take();
        agent.send(r#"{"jsonrpc": "2.0", "method": "notifications/initialized"}"#);
        agent
    }

    pub fn send(&mut self, line: &str) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    pub fn next_message(&mut self) -> Value {
        serde_json::from_str(&(&mut self.answers).lines().next().unwrap().unwrap()).unwrap()
    }

    /// The whole JSON-RPC answer. Every line on stdout must be JSON.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string());
        let mut answers =
            (&mut self.answers).lines().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        answers.find(|answer| answer["id"] == 1).expect("the server has ended")
    }

    pub fn result(&mut self, tool: &str, arguments: &Value) -> Value {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}))["result"].take()
    }

    /// The text and the JSON of a call that must succeed.
    #[track_caller]
    pub fn both(&mut self, tool: &str, arguments: Value) -> (String, Value) {
        let mut result = self.result(tool, &arguments);
        assert_eq!(result["isError"], false, "{tool} {arguments}: {result}");
        let text = result["structuredContent"].as_object_mut().unwrap().shift_remove("forModel").unwrap();
        assert_eq!(text, result["content"][0]["text"]);
        (text.as_str().unwrap().to_owned(), result["structuredContent"].take())
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.both(tool, arguments).1
    }

    /// The message of a call that must fail.
    #[track_caller]
    pub fn failure(&mut self, tool: &str, arguments: Value) -> String {
        let result = self.result(tool, &arguments);
        assert_eq!(result["isError"], true, "{tool} {arguments}: {result}");
        result["content"][0]["text"].as_str().unwrap().to_owned()
    }

    /// Closes stdin, upon which the server must end well, and answers with its stderr.
    #[track_caller]
    pub fn finish(self) -> String {
        let output = self.child.wait_with_output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    }
}
