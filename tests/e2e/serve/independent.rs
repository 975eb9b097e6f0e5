//! Other people's programs as the clients: browsers, a terminal, and readers of OpenAPI and of metrics.

use std::{
    fs,
    process::{Command, Stdio},
};

use serde_json::json;

use super::{Quickstart, workspace};
use crate::support::{Workspace, eventually, repository, send, tool};

#[track_caller]
fn passes(command: &mut Command) {
    let output = command.output().unwrap_or_else(|error| panic!("cannot start {command:?} ({error}); run .ci/install"));
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{stdout}{stderr}");
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn the_description_is_valid_and_every_answer_fits_it() {
    let workspace = workspace();
    workspace.edit_config(|config| config["datasources"]["rss"]["instanceId"] = "동네 \"news\"?\\".into());
    let site = Quickstart::serve(workspace);
    let mut check = Command::new(tool("openapi/bin/python"));
    passes(check.arg(repository("tests/clients/openapi.py")).arg(&site.serving.url).env("TOKEN", &site.operator));
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn on_a_terminal_serve_prints_a_link_that_signs_the_operator_in() {
    let workspace = Workspace::empty();
    workspace.set_config(&json!({}));
    let line = format!("exec '{}' serve --listen 127.0.0.1:0", env!("CARGO_BIN_EXE_autorag-host"));
    let mut script = Command::new("script");
    script.args(["--quiet", "--flush", "--return", "--command", &line]).arg(workspace.path("screen"));
    script.env_clear().envs(workspace.command().get_envs().filter_map(|(name, value)| Some((name, value?))));
    let mut terminal = script.env("NO_COLOR", "1").stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let link = eventually("the link", || {
        let screen = fs::read_to_string(workspace.path("screen")).ok()?;
        Some(screen.split_once("Sign in: ")?.1.split_once('\r')?.0.to_owned())
    });
    let (url, token) = link.split_once("/#token=").unwrap();
    let status = send(url, "GET", "/v1/status", &[("Authorization", &format!("Bearer {token}"))], b"");
    std::io::Write::write_all(terminal.stdin.as_mut().unwrap(), b"\x03").unwrap();
    assert!(terminal.wait().unwrap().success());
    assert_eq!(
        status.expect(200)["caller"],
        json!({"name": "operator", "profile": null, "mayRefresh": true, "mayGiveFeedback": true, "maxTopK": 100})
    );
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn the_page_works_in_chromium_and_firefox() {
    let workspace = workspace();
    let mut node = Command::new("node");
    node.arg(repository("tests/clients/page.mjs")).env("NODE_PATH", tool("web/node_modules"));
    node.envs(workspace.command().get_envs().filter_map(|(name, value)| Some((name, value?))));
    passes(node.env("BINARY", env!("CARGO_BIN_EXE_autorag-host")));
}
