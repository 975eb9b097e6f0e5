//! One OpenSearch node for all tests, of which each has a prefix of its own.

use std::{
    net::TcpStream,
    process::{Child, Command, Stdio},
    sync::OnceLock,
};

use serde_json::{Value, json};

use super::{Answer, Received, Server, Workspace, eventually, free_port, repository, send, tool};

pub struct Cluster {
    pub prefix: String,
}

impl Cluster {
    pub fn new() -> Self {
        Self { prefix: format!("t{:012x}", fastrand::u64(..1 << 48)) }
    }

    /// That of `$AUTORAG_TEST_OPENSEARCH`, or of a node that ends with this process, since it reads our pipe.
    pub fn url() -> &'static str {
        static NODE: OnceLock<(String, Option<Child>)> = OnceLock::new();
        let start = || {
            let (url, node) = Self::start_node("");
            eventually("OpenSearch", || Self::is_green(&url, 1).then_some(()));
            (url, Some(node))
        };
        &NODE.get_or_init(|| std::env::var("AUTORAG_TEST_OPENSEARCH").map_or_else(|_| start(), |url| (url, None))).0
    }

    /// Starts a node, which joins others by these settings if there are any. It is killed when its stdin closes.
    pub fn start_node(join: &str) -> (String, Child) {
        let port = free_port();
        let mut command = Command::new(repository("tests/servers/opensearch"));
        command.arg(tool("opensearch")).arg(port.to_string()).env("OPENSEARCH_JOIN", join);
        command.env("OPENSEARCH_JAVA_OPTS", "-XX:TieredStopAtLevel=1").stdin(Stdio::piped()).stdout(Stdio::null());
        (format!("http://127.0.0.1:{port}"), command.spawn().unwrap())
    }

    /// Whether so many nodes have joined, and every shard has all of its copies.
    pub fn is_green(url: &str, nodes: u32) -> bool {
        let path = format!("/_cluster/health?wait_for_status=green&wait_for_nodes={nodes}&timeout=5s");
        TcpStream::connect(url.trim_start_matches("http://")).is_ok() && send(url, "GET", &path, &[], b"").status == 200
    }

    /// The config's `store`.
    pub fn settings(&self) -> Value {
        json!({"backend": "opensearch", "url": Self::url(), "indexPrefix": self.prefix})
    }

    pub fn adopt(&self, workspace: &Workspace) {
        workspace.edit_config(|config| config["store"] = self.settings());
    }

    /// A request that must succeed.
    #[track_caller]
    pub fn call(&self, method: &str, path: &str, body: Value) -> Value {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        send(Self::url(), method, path, &[("Content-Type", "application/json")], body.as_bytes()).expect(200)
    }

    /// The names of the indices that have this in their name, in order.
    pub fn indices(&self, part: &str) -> Vec<String> {
        let all = self.call("GET", &format!("/{}-*/_alias?expand_wildcards=all", self.prefix), Value::Null);
        let mut names: Vec<String> =
            all.as_object().unwrap().keys().filter(|name| name.contains(part)).cloned().collect();
        names.sort();
        names
    }

    /// A server in front of the node, for which `meddle` answers.
    pub fn proxy(mut meddle: impl FnMut(&Received) -> Option<Answer> + Send + 'static) -> Server {
        Server::start(move |request| meddle(request).unwrap_or_else(|| Self::forward(request)))
    }

    pub fn forward(request: &Received) -> Answer {
        let kind = [("Content-Type", request.header("content-type").unwrap_or("application/json"))];
        let reply = send(Self::url(), &request.method, &request.target, &kind, &request.body);
        Answer::new(reply.status, reply.body)
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        send(Self::url(), "DELETE", &format!("/{}-*?expand_wildcards=all", self.prefix), &[], b"");
    }
}
