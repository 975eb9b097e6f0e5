//! Other people's programs as the clients: browsers, a terminal, and readers of OpenAPI and of metrics.

use std::process::Command;

use serde_json::json;

use super::{Quickstart, workspace};
use crate::support::{Terminal, Workspace, passes, repository, send, tool};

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
    let mut terminal = Terminal::start(&workspace, "serve --listen 127.0.0.1:0");
    let link = terminal.sign_in_link();
    let (url, token) = link.split_once("/#token=").unwrap();
    let status = send(url, "GET", "/v1/status", &[("Authorization", &format!("Bearer {token}"))], b"");
    terminal.press("\x03");
    terminal.ends_with(0);
    assert_eq!(
        status.expect(200)["caller"],
        json!({
            "name": "operator", "profile": null, "person": null, "mayConfigure": true, "mayMakeTokens": true,
            "mayRefresh": true, "mayGiveFeedback": true, "maxTopK": 100,
        })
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

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn the_example_rules_pass_promtool_and_name_metrics_that_are_served() {
    let mut promtool = Command::new("promtool");
    passes(promtool.args(["test", "rules"]).arg(repository("examples/prometheus/rules.test.yml")));
    let site = Quickstart::start();
    let metrics = site.serving.get("/metrics", &site.operator).body;
    let rules = std::fs::read_to_string(repository("examples/prometheus/rules.yml")).unwrap();
    let names = regex::Regex::new(r"autorag_\w+").unwrap();
    assert!(names.is_match(&rules));
    names.find_iter(&rules).for_each(|name| assert!(metrics.contains(&format!("{}{{", name.as_str())), "{name:?}"));
}
