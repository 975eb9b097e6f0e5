//! Jikji's hand-off, with a script that prints the fields of jikji-cli 0.2 that the host reads.
#![cfg(unix)]

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::json;

use super::scripted::{APIS, ASSIGN, REPORT, emit, serve};
use crate::support::{Workspace, codes};

const SCRIPT: &str = r#"#!/bin/sh
echo "$@" >>"$HOME/calls"
case "$*" in
*" vague") echo '{"answer_paths":[],"paths":[],"handoff_action":"jikji_retry","tool_call_policy":{"stop_after_find":false}}' ;;
*) echo '{"answer_paths":["closed/pay.txt","lease.txt"],"paths":["../config.json"],"handoff_action":"direct_use",
         "candidates":[{"snippet":"quokka"}],"tool_call_policy":{"stop_after_find":true}}' ;;
esac
"#;

#[test]
fn refresh_prepares_and_explorers_follow_the_hand_off_through_the_filter() {
    let workspace = Workspace::empty();
    let jikji = json!({"binaryPath": "./jikji", "exclude": ["-x"], "maxFiles": 0});
    workspace.set_config(
        &json!({"searchPaths": ["docs"], "jikji": jikji, "datasourceAccess": {"deniedScopes": ["/**/closed"]}}),
    );
    for (name, text) in [("lease", "The rent is 900."), ("other", "More on the rent."), ("closed/pay", "quokka rent")] {
        workspace.write(&format!("docs/{name}.txt"), text);
    }
    let missing = workspace.json(&["refresh"]);
    assert_eq!((codes(&missing), &missing["datasources"][0]["documents"]), (vec!["jikji-unavailable"], &json!(3)));

    workspace.write("jikji", SCRIPT);
    fs::set_permissions(workspace.path("jikji"), fs::Permissions::from_mode(0o755)).unwrap();
    assert_eq!(codes(&workspace.json(&["refresh"])), [""; 0]);
    let server = serve(&workspace, APIS[0], |prompt| match (prompt.is_explorer, prompt.results) {
        (false, 0) => vec![(ASSIGN, json!({"assignments": [{"originalQuery": "vague", "queryVariants": ["--rent"]}]}))],
        (true, 0) => {
            let first = prompt.last.split("jikji: ").nth(1).and_then(|rest| rest.split('\\').next());
            vec![("get_document", json!({"source": first})), ("grep", json!({"pattern": "rent"}))]
        }
        (true, _) => vec![(REPORT, json!({"findings": []}))],
        _ => emit("No.", &[]),
    });
    workspace.json(&["ask", "How much is the rent?"]);
    let sent: String =
        server.take_requests().iter().map(|request| String::from_utf8_lossy(&request.body).into_owned()).collect();
    assert!(sent.contains("The rent is 900."), "{sent}");
    assert!(
        ["quokka", "pay.txt", "config.json", "More on the rent"].iter().all(|hidden| !sent.contains(hidden)),
        "{sent}"
    );
    let (root, find) = (workspace.path("docs"), "find --json --no-background-refresh --top-k=10 --exclude=-x --");
    let root = root.display();
    let expected =
        format!("prepare --json --no-agent-rules --exclude=-x -- {root}\n{find} {root} vague\n{find} {root} --rent\n");
    assert_eq!(workspace.read("calls"), expected);
}
