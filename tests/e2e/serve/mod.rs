//! `serve` and `token`: the HTTP API and the web page.

mod api;
mod fairness;
mod guard;
mod independent;
mod tokens;

use serde_json::{Value, json};

use crate::support::{Serving, Workspace, copy_tree, repository};

/// The quickstart, served and refreshed. Its profile `agent` sees no mail and no private notes.
struct Quickstart {
    serving: Serving,
    workspace: Workspace,
    operator: String,
    agent: String,
}

impl Quickstart {
    fn start() -> Self {
        Self::serve(workspace())
    }

    fn serve(workspace: Workspace) -> Self {
        let (operator, agent) = (workspace.token("olga", None), workspace.token("mira", Some("agent")));
        let serving = Serving::start(&workspace);
        serving.settle(&operator);
        Self { serving, workspace, operator, agent }
    }

    #[track_caller]
    fn search(&self, token: &str, body: Value) -> Value {
        self.serving.call("POST", "/v1/search", token, body).expect(200)["results"].take()
    }
}

fn workspace() -> Workspace {
    let workspace = Workspace::empty();
    copy_tree(&repository("examples/quickstart"), &workspace.path(""));
    let text = workspace.read("config.json");
    workspace.set_config(&autorag_engine::model::config::json::parse(&text).unwrap());
    workspace.edit_config(|config| config["server"] = json!({"requestsPerSecond": 0}));
    workspace
}

/// One field of each item, sorted.
fn each<'a>(items: &'a Value, field: &str) -> Vec<&'a str> {
    let mut values: Vec<_> = items.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect();
    values.sort_unstable();
    values
}
