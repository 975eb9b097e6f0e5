//! Against a real Gitea, whose lists have two items on a page.

use std::{collections::BTreeSet, fs, process::Command};

use super::*;
use crate::support::{Daemon, assert_fails, counts, free_port, repository, send_json, whole};

const PEOPLE: [&str; 4] = ["ava", "bob", "cy", "dee"];

struct Gitea {
    url: String,
    token: String,
    _daemon: Daemon,
    folder: tempfile::TempDir,
}

impl Gitea {
    fn start() -> Self {
        let (folder, port) = (tempfile::tempdir_in("/tmp").unwrap(), free_port());
        let mut command = Command::new(repository("tests/servers/gitea"));
        let daemon = Daemon::start(command.arg(folder.path()).arg(port.to_string()), port);
        let token = fs::read_to_string(folder.path().join("token")).unwrap().trim().to_owned();
        Self { url: format!("http://127.0.0.1:{port}"), token, _daemon: daemon, folder }
    }

    #[track_caller]
    fn send(&self, method: &str, path: &str, body: Value) -> Value {
        send_json(&self.token, method, &format!("{}/api/v1{path}", self.url), &body)
    }

    /// The titles that Gitea itself lists to a person.
    fn shows(&self, person: &str) -> BTreeSet<String> {
        let page = |page| format!("/repos/issues/search?state=all&owner=acme&limit=2&page={page}&sudo={person}");
        let pages = (1..).map(|number| self.send("GET", &page(number), json!({})).as_array().unwrap().clone());
        let title = |issue: Value| format!("#{} {}", issue["number"], issue["title"].as_str().unwrap());
        pages.take_while(|issues| !issues.is_empty()).flatten().map(title).collect()
    }
}

/// Ava's team reads the app's issues, and Bob's only its pull requests. Cy works on the site, and Dee on nothing.
fn fill(gitea: &Gitea) -> Value {
    for name in PEOPLE {
        let user = json!({"username": name, "email": format!("{name}@example.org"), "password": "correct-horse", "must_change_password": false});
        gitea.send("POST", "/admin/users", user);
    }
    gitea.send("POST", "/orgs", json!({"username": "acme"}));
    for (repo, titles) in [("app", &["Crash on start", "Slow search", "Dark mode"][..]), ("site", &["Broken link"])] {
        gitea.send("POST", "/orgs/acme/repos", json!({"name": repo, "private": true, "auto_init": true}));
        for title in titles {
            gitea.send(
                "POST",
                &format!("/repos/acme/{repo}/issues"),
                json!({"title": title, "body": "As seen today."}),
            );
        }
    }
    gitea.send("POST", "/repos/acme/app/contents/fix.txt", json!({"content": "Zml4Cg==", "new_branch": "fix"}));
    gitea.send("POST", "/repos/acme/app/pulls", json!({"title": "Fix the crash", "head": "fix", "base": "main"}));
    let remark = json!({"path": "fix.txt", "new_position": 1, "body": "Rename this walrus."});
    gitea.send(
        "POST",
        "/repos/acme/app/pulls/4/reviews",
        json!({"event": "COMMENT", "body": "Nearly there.", "comments": [remark]}),
    );
    gitea.send("POST", "/repos/acme/app/pulls/4/reviews", json!({"event": "PENDING", "body": "Unsent doubts."}));
    gitea.send("PUT", "/repos/acme/site/collaborators/cy", json!({"permission": "read"}));

    fs::write(gitea.folder.path().join("log.txt"), "The flux capacitor overflowed.").unwrap();
    let mut upload = Command::new("curl");
    upload.current_dir(&gitea.folder).args(["-sf", "--noproxy", "*", "--oauth2-bearer", &gitea.token]);
    crate::support::passes(upload.args([
        "-F",
        "attachment=@log.txt",
        &format!("{}/api/v1/repos/acme/app/issues/1/assets", gitea.url),
    ]));

    let [ava, _] = [("ava", "repo.issues"), ("bob", "repo.pulls")].map(|(member, unit)| {
        let team = json!({"name": format!("of-{member}"), "permission": "read", "units_map": {unit: "read"}});
        let id = gitea.send("POST", "/orgs/acme/teams", team)["id"].take();
        gitea.send("PUT", &format!("/teams/{id}/members/{member}"), json!({}));
        gitea.send("PUT", &format!("/teams/{id}/repos/acme/app"), json!({}));
        id
    });
    ava
}

fn titles_of(workspace: &Workspace, person: &str) -> BTreeSet<String> {
    let hits = seen_by(workspace, &format!("{person}@example.org"));
    hits.iter().map(|hit| hit["title"].as_str().unwrap().to_owned()).collect()
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn changes_and_permissions_follow_a_real_gitea() {
    let gitea = Gitea::start();
    let team = fill(&gitea);
    let settings = json!({"baseUrl": gitea.url, "owners": ["acme"], "trustAddresses": true});
    let mut workspace = source("gitea", settings, &gitea.token);
    assert_eq!(counts(&whole(workspace.refresh()))[0], 5);
    assert_eq!(workspace.titles("capacitor"), ["#1 Crash on start"]);
    assert_eq!(workspace.titles("walrus nearly"), ["#4 Fix the crash"]);
    assert!(workspace.search("unsent").is_empty());
    assert_eq!(PEOPLE.map(|person| titles_of(&workspace, person).len()), [3, 1, 1, 0]);
    assert_eq!(titles_of(&workspace, "cy"), gitea.shows("cy"));
    assert!(PEOPLE.iter().all(|person| titles_of(&workspace, person).is_subset(&gitea.shows(person))));

    // Gitea's times are whole seconds.
    std::thread::sleep(std::time::Duration::from_secs(1));
    let comment = gitea.send("POST", "/repos/acme/app/issues/2/comments", json!({"body": "It is the otter."}));
    gitea.send("PATCH", "/repos/acme/site/issues/1", json!({"title": "Dead link"}));
    gitea.send("DELETE", "/repos/acme/app/issues/3", json!({}));
    gitea.send("DELETE", &format!("/teams/{team}/members/ava"), json!({}));
    assert_eq!(counts(&whole(workspace.refresh()))[..3], [0, 2, 0]);
    assert_eq!(workspace.titles("otter"), ["#2 Slow search"]);
    assert!(titles_of(&workspace, "ava").is_empty() && gitea.shows("ava").is_empty());

    std::thread::sleep(std::time::Duration::from_secs(1));
    gitea.send("PATCH", &format!("/repos/acme/app/issues/comments/{}", comment["id"]), json!({"body": "The heron."}));
    workspace.edit_config(|config| config["datasources"]["gitea"]["reconcileIntervalMs"] = 1.into());
    assert_eq!(counts(&whole(workspace.refresh()))[..3], [0, 1, 1]);
    assert_eq!(workspace.titles("heron"), ["#2 Slow search"]);

    workspace.set_env("TOKEN", "0".repeat(40));
    assert_fails(&workspace, "datasource-auth-error", "401");
}
