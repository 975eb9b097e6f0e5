//! What GitLab's fixtures cannot show: the defaults, aliases, and paths as they are sent.

use super::*;
use crate::support::{Answer, Server, whole};

/// One public project, with Ava as its Reporter and one issue.
fn gitlab() -> Server {
    Server::start(|request| {
        let ava = json!({"id": 1, "state": "active", "access_level": 20, "public_email": "ava@example.org"});
        Answer::json(&match request.target.split('?').next().unwrap() {
            "/api/v4/user" => json!({"id": 9}),
            "/api/v4/projects/acme%2Fapp" => json!({
                "id": 7, "visibility": "public", "issues_access_level": "enabled", "merge_requests_access_level": "disabled",
            }),
            "/api/v4/projects/7/members/all" => json!([ava]),
            "/api/v4/projects/7/issues" if request.parameter("confidential").is_some() => json!([]),
            "/api/v4/projects/7/issues" => json!([{
                "id": 11, "iid": 1, "project_id": 7, "title": "Crash on start", "confidential": false,
                "user_notes_count": 0, "references": {"full": "acme/app#1"},
            }]),
            _ => return Answer::new(404, "{}"),
        })
    })
}

#[test]
fn neither_an_address_nor_a_public_project_is_trusted_by_default() {
    let server = gitlab();
    let workspace = source("gitlab", json!({"baseUrl": server.url(""), "paths": ["acme/app"]}), "glpat-test");
    workspace.edit_config(|config| config["people"]["aliases"] = json!({"cy@example.org": ["gitlab:id:1"]}));
    let found = |workspace: &Workspace| {
        whole(workspace.refresh());
        ["ava", "bob", "cy"].map(|name| seen_by(workspace, &format!("{name}@example.org")).len())
    };
    assert_eq!(found(&workspace), [0, 0, 1]);
    workspace.edit_config(|config| config["datasources"]["gitlab"]["connector"]["trustAddresses"] = true.into());
    assert_eq!(found(&workspace), [1, 0, 1]);
    workspace.edit_config(|config| config["datasources"]["gitlab"]["connector"]["trustPublic"] = true.into());
    assert_eq!(found(&workspace), [1, 1, 1]);
}

#[test]
fn a_wrong_path_fails_alone() {
    let server = gitlab();
    let settings = json!({"baseUrl": server.url(""), "paths": ["acme/typo", "acme/app"], "trustAddresses": true});
    let workspace = source("gitlab", settings, "glpat-test");
    let run = workspace.run(&["refresh"]);
    assert!(format!("{run:?}").contains("each of paths is a group or project"), "{run:?}");
    assert_eq!(seen_by(&workspace, "ava@example.org").len(), 1);
}
