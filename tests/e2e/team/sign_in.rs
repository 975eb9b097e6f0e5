//! A real browser, a real provider and the protocol's own client. `tests/clients/team.mjs` has the steps.

use std::process::Command;

use super::*;
use crate::support::{free_port, passes, repository, tool};

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn people_sign_in_and_connect_their_agents_and_bad_logins_are_refused() {
    let (mut workspace, issuer) = (office(), format!("http://127.0.0.1:{}", free_port()));
    workspace.set_env("OIDC_SECRET", "the-clients-secret");
    workspace.edit_config(|config| {
        config["people"]["oidc"] = json!({"issuer": issuer, "clientId": "search", "clientSecretEnv": "OIDC_SECRET"});
        config["people"]["syncIntervalMs"] = 1000.into();
        config["people"]["disabled"] = json!(["dan@example.org"]);
    });
    workspace.refresh();
    let serving = Serving::start(&workspace);
    let mut node = Command::new(tool("node/bin/node"));
    node.arg(repository("tests/clients/team.mjs")).env("NODE_PATH", tool("web/node_modules"));
    passes(node.env("PAGE", &serving.url).env("ISSUER", &issuer).env("CONFIG", workspace.path("config.json")));
    assert!(!serving.output().contains("the-clients-secret") && !serving.output().contains("arh_"));
}
