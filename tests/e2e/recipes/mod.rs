//! Recipes, and the built-ins that are written as one.

mod confluence;
mod gitea;
mod gitlab;
mod hubspot;
mod jira;
mod linear;
mod own;
mod teams;

use serde_json::{Value, json};

use crate::support::Workspace;

/// One source, whose token is in `TOKEN`. The operator sees all of it, and people what it mirrors.
fn source(skill: &str, mut connector: Value, token: &str) -> Workspace {
    connector["tokenEnv"] = "TOKEN".into();
    let limits = json!({"requestsPerSecond": 1000, "retries": 0});
    let grant = json!({"allowedTags": [skill], "allowedScopes": ["/**"]});
    let mut workspace = Workspace::empty();
    workspace.set_config(&json!({
        "datasources": {skill: {"tags": [skill], "pollingIntervalMs": 0, "limits": limits, "connector": connector}},
        "datasourceAccess": grant,
        "profiles": {"team": grant},
        "people": {"profile": "team"},
    }));
    workspace.set_env("TOKEN", token);
    workspace
}

/// The hits of a search for everything, as a person.
#[track_caller]
fn seen_by(workspace: &Workspace, person: &str) -> Vec<Value> {
    let answer = workspace.json(&["search", "--as", person, "--top-k", "100", "--", "-label:none"]);
    answer["results"].as_array().unwrap().clone()
}
