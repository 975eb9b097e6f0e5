//! Against backlot's Jira. The recipe's fixtures cover what backlot lacks: edits, security levels and Data Center.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{seen_by, source};
use crate::support::{Answer, Backlot, Server, counts, send, whole};

const API: &str = "/atlassian/rest/api/3";

/// The text at `pointer` in each item of a list.
fn each(list: &Value, pointer: &str) -> BTreeSet<String> {
    list.as_array().unwrap().iter().map(|item| item.pointer(pointer).unwrap().as_str().unwrap().to_owned()).collect()
}

/// The keys of the issues that backlot lists for a token.
fn listed(backlot: &Backlot, token: &str) -> BTreeSet<String> {
    each(&backlot.get(&format!("{API}/search/jql?jql=project+IS+NOT+EMPTY&maxResults=100"), token)["issues"], "/key")
}

/// backlot has each project's role, but no permission schemes or groups. This lets the role browse, and all use Jira.
fn with_schemes(backlot: &Backlot, users: &Value) -> Server {
    let get = |path: &str| backlot.get(&format!("{API}{path}"), Backlot::ADMIN_TOKEN);
    let mut accounts = Vec::new();
    for project in each(&get("/project/search")["values"], "/id") {
        for actor in get(&format!("/project/{project}/role/10002"))["actors"].as_array().unwrap() {
            let user = users.as_array().unwrap().iter().find(|user| user["name"] == actor["displayName"]).unwrap();
            accounts.push(json!({"accountId": actor["actorUser"]["accountId"], "emailAddress": user["email"]}));
        }
    }
    let grant = json!({"permission": "BROWSE_PROJECTS", "holder": {"type": "projectRole", "parameter": "10002"}});
    let url = backlot.url("");
    Server::start(move |request| match request.target.split('?').next().unwrap().rsplit('/').next().unwrap() {
        "myself" => Answer::json(&json!({"active": true, "groups": {"items": []}})),
        "applicationrole" => Answer::json(&json!([{"key": "jira-software", "groups": ["staff"]}])),
        "member" => Answer::json(&json!({"isLast": true, "values": accounts})),
        // The end of `issuesecurityschemes/project`: no project has security levels.
        "project" => Answer::json(&json!({"isLast": true, "values": []})),
        "permissionscheme" => Answer::json(&json!({"permissions": [grant]})),
        _ => {
            let headers = [("Authorization", request.header("authorization").unwrap())];
            let reply = send(&url, "GET", &request.target, &headers, &[]);
            Answer::new(reply.status, reply.body)
        }
    })
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn each_person_finds_the_issues_that_their_own_token_lists() {
    let backlot = Backlot::bundled();
    let users = backlot.get("/_meta/users", Backlot::ADMIN_TOKEN)["users"].take();
    let jira = with_schemes(&backlot, &users);
    let workspace = source("jira", json!({"baseUrl": jira.url("/atlassian")}), Backlot::ADMIN_TOKEN);
    assert_eq!(counts(&whole(workspace.refresh())), [12, 0, 0, 0]);
    assert_eq!(
        workspace.hit("\"tuning the threshold\"")["title"],
        "PLAD294FC-3004 Alert on consumer-group rebalance rate"
    );

    let mut sizes = BTreeSet::new();
    for user in users.as_array().unwrap() {
        let seen = each(&seen_by(&workspace, user["email"].as_str().unwrap()).into(), "/metadata/key");
        assert_eq!(seen, listed(&backlot, user["token"].as_str().unwrap()), "{}", user["email"]);
        sizes.insert(seen.len());
    }
    assert_eq!(sizes, BTreeSet::from([0, 7, 12]));
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn unreadable_permissions_admit_nobody_and_a_wrong_password_deletes_nothing() {
    let (backlot, ava) = (Backlot::bundled(), "ava.chen@acme.com");
    let token = backlot.token_of(ava);
    let mut workspace = source("jira", json!({"baseUrl": backlot.url("/atlassian"), "user": ava}), &token);
    assert_eq!(counts(&workspace.refresh()), [7, 0, 0, 0]);
    assert!(seen_by(&workspace, ava).is_empty());

    // Jira answers this password's searches with 200 and no issues.
    workspace.set_env("TOKEN", "wrong-password");
    let receipt = workspace.run(&["refresh", "--json", "--force"]).expect_code(1).json()["datasources"][0].take();
    assert!(receipt["diagnostics"].to_string().contains("HTTP 401"), "{receipt:#}");
    assert_eq!(each(&workspace.documents().into(), "/metadata/key"), listed(&backlot, &token));
}
