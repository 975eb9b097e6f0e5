//! The github connector in the real host: the sandbox's routes, redirects, quota headers, the token and scopes.

#[allow(dead_code)]
#[path = "../../../connectors/github/src/tests/fake/mod.rs"]
mod fake;
mod independent;

use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use self::fake::Fake;
use crate::support::{Answer, Server, Workspace, codes, counts};

const TOKEN: &str = "github_pat_of-this-test";

/// The connector's fake behind a socket, below a path as on Enterprise Server.
struct Site {
    server: Server,
    fake: Arc<Mutex<Fake>>,
    /// Answers to give in place of the next ones.
    refusals: Arc<Mutex<Vec<Answer>>>,
}

impl Site {
    fn start() -> Self {
        let fake = Arc::new(Mutex::new(Fake::new("")));
        let refusals = Arc::<Mutex<Vec<Answer>>>::default();
        let (shared, queued) = (Arc::clone(&fake), Arc::clone(&refusals));
        let server = Server::start(move |request| {
            let mut fake = shared.lock().unwrap();
            fake.account = match request.header("authorization") {
                None => None,
                Some(header) if header == format!("Bearer {TOKEN}") => Some("ada"),
                Some(_) => return Answer::new(401, r#"{"message": "Bad credentials"}"#),
            };
            queued.lock().unwrap().pop().unwrap_or_else(|| {
                let url = format!("http://{}{}", request.header("host").unwrap(), request.target);
                let response = fake.get_once(&url, request.header("if-none-match"));
                Answer { status: response.status, headers: response.headers, body: response.body }
            })
        });
        fake.lock().unwrap().base = server.url("/api/v3");
        Self { server, fake, refusals }
    }

    fn fake(&self) -> MutexGuard<'_, Fake> {
        self.fake.lock().unwrap()
    }

    fn workspace(&self, repos: &[&str]) -> Workspace {
        workspace(&self.server.url("/api/v3"), repos, TOKEN)
    }
}

fn workspace(base_url: &str, repos: &[&str], token: &str) -> Workspace {
    let connector = json!({"baseUrl": base_url, "repos": repos, "includeMarkdown": true});
    let limits = json!({"retries": 0, "requestsPerSecond": 1000});
    let mut workspace = Workspace::with(json!({"github": {"connector": connector, "limits": limits}}));
    workspace.set_env("GITHUB_TOKEN", token);
    workspace
}

#[track_caller]
fn complete(receipt: Value) -> [u64; 4] {
    assert_eq!(receipt["complete"], true, "{receipt:#}");
    counts(&receipt)
}

/// A refresh that is due for a reconcile.
fn reconcile(workspace: &Workspace) -> Value {
    workspace.edit_config(|config| config["datasources"]["github"]["reconcileIntervalMs"] = json!(1));
    let receipt = workspace.refresh();
    workspace.edit_config(|config| config["datasources"]["github"]["reconcileIntervalMs"] = json!(86_400_000));
    receipt
}

fn message(receipt: &Value) -> &str {
    receipt["diagnostics"][0]["message"].as_str().unwrap()
}

#[test]
fn a_repository_is_synced_through_every_route_and_kept_up_to_date() {
    let site = Site::start();
    let mut fake = site.fake();
    // Equal times make the connector follow links, which lead to `/repositories/<id>/`.
    fake.pace = 0;
    let pull = fake.pull("Add a cache", "");
    for index in 0..120 {
        fake.issue("Imported", "");
        fake.comment(pull, "bo", &format!("Remark {index}"));
        fake.review_comment(pull, "bo", "Nit", json!({}));
        fake.review(pull, "bo", "COMMENTED", "");
    }
    fake.pace = 600;
    let comment = fake.comment(2, "cy", "An aardvark.");
    fake.issue("Newest", "");
    fake.write_file("docs/guide.md", "A wombat.");
    fake.add_repository_with_issue("acme/other");
    fake.add_repository_with_issue("ada/secret").private = true;
    fake.now += 3600;
    drop(fake);
    let workspace = site.workspace(&["acme/app", "acme/*", "ada/*"]);
    assert_eq!(complete(workspace.refresh()), [125, 0, 0, 0]);
    assert_eq!(workspace.titles("aardvark from:cy"), ["#2 Imported"]);
    assert_eq!(workspace.titles("wombat"), ["docs/guide.md"]);

    site.server.take_requests();
    assert_eq!(complete(workspace.refresh()), [0, 0, 0, 125]);
    let requests = site.server.take_requests();
    assert_eq!(requests.iter().filter(|request| request.target.contains("/acme/app")).count(), 6);
    assert!(requests.iter().all(|request| request.header("user-agent").is_some()));

    let mut fake = site.fake();
    fake.edit_comment(comment, "A pangolin.");
    fake.review(pull, "cy", "APPROVED", "A quokka.");
    fake.remove_issue(122, 410);
    fake.remove_issue(3, 301);
    drop(fake);
    assert_eq!(complete(workspace.refresh()), [0, 2, 1, 122]);
    assert_eq!(workspace.titles("pangolin aardvark").len() + workspace.titles("quokka").len(), 2);
    assert_eq!(complete(reconcile(&workspace)), [0, 0, 1, 123]);

    let forced = workspace.run(&["refresh", "--force", "--verbose", "--json"]).expect_code(0);
    assert_eq!(complete(forced.json()["datasources"][0].take()), [0, 0, 0, 123]);
    assert!(!forced.stdout.contains(TOKEN) && !forced.stderr.contains(TOKEN));
}

#[test]
fn scopes_grant_and_a_rename_does_not_escape_a_denial() {
    let site = Site::start();
    site.fake().issue("Numbat issue", "");
    site.fake().pull("Numbat pull", "");
    site.fake().write_file("문서/안내.md", "Numbat");
    let workspace = site.workspace(&["acme/app"]);
    workspace.refresh();
    let visible = |allowed: &str, denied: &str| {
        workspace.edit_config(|config| {
            config["datasourceAccess"]["allowedScopes"] = json!([format!("/github/default/{allowed}")]);
            config["datasourceAccess"]["deniedScopes"] = json!([format!("/github/default/{denied}")]);
        });
        workspace.titles("numbat")
    };
    assert_eq!(visible("acme/app/files/문서", "nothing"), ["문서/안내.md"]);
    assert_eq!(visible("repositories/1/pulls", "nothing"), ["#2 Numbat pull"]);

    site.fake().rename("newco/product");
    assert_eq!(complete(workspace.refresh()), [0, 3, 0, 0]);
    assert_eq!(visible("newco/product/issues", "nothing"), ["#1 Numbat issue"]);
    assert!(visible("acme/app", "nothing").is_empty());
    assert!(visible("**", "acme/app").is_empty());
    assert_eq!(visible("**", "nothing").len(), 3);
    workspace.assert_nowhere(TOKEN);
}

#[test]
fn health_says_what_to_fix() {
    let site = Site::start();
    site.fake().issue("Private", "");
    site.fake().app().private = true;
    site.fake().add_repository_with_issue("acme/public");
    let mut workspace = site.workspace(&["acme/public", "acme/app"]);
    let health = |workspace: &Workspace| workspace.run(&["health", "--json"]).json()["datasources"][0].take();
    assert_eq!(health(&workspace)["diagnostics"], json!([]));

    let without = health(workspace.unset_env("GITHUB_TOKEN"));
    assert!(message(&without).starts_with("repos[1] failed: GitHub shows no such repository"), "{without:#}");

    let refused = health(workspace.set_env("GITHUB_TOKEN", "expired"));
    assert_eq!(codes(&refused), ["datasource-auth-error"]);
    assert!(message(&refused).contains("GITHUB_TOKEN"));
}

#[test]
fn a_short_rate_limit_is_waited_out_and_a_long_one_deletes_nothing() {
    let site = Site::start();
    site.fake().issue("One", "");
    let workspace = site.workspace(&["acme/app"]);
    workspace.edit_config(|config| config["datasources"]["github"]["limits"]["retries"] = json!(1));
    let limited = || Answer::new(403, r#"{"message": "API rate limit exceeded"}"#);
    site.refusals.lock().unwrap().push(limited().header("retry-after", "1"));
    assert_eq!(complete(workspace.refresh()), [1, 0, 0, 0]);

    let spent = limited().header("x-ratelimit-remaining", "0").header("x-ratelimit-reset", "4102444800");
    site.refusals.lock().unwrap().push(spent);
    let receipt = workspace.failing_refresh();
    assert_eq!((codes(&receipt), counts(&receipt)), (vec!["datasource-rate-limited"], [0, 0, 0, 1]));
    assert!(message(&receipt).contains("the next refresh goes on from here"), "{receipt:#}");
}

#[test]
fn a_first_sync_waits_at_the_reserve_until_the_quota_is_back() {
    let fake = Arc::new(Mutex::new(Fake::new("")));
    let (shared, remaining) = (Arc::clone(&fake), Mutex::new("1400"));
    let server = Server::start(move |request| {
        let (fake, mut remaining) = (shared.lock().unwrap(), remaining.lock().unwrap());
        if request.target == "/rate_limit" {
            *remaining = "5000";
        }
        let response = fake.get_once(&format!("{}{}", fake.base, request.target), None);
        Answer { status: response.status, headers: response.headers, body: response.body }
            .header("x-ratelimit-limit", "5000")
            .header("x-ratelimit-remaining", *remaining)
            .header("x-ratelimit-reset", fake.now.to_string())
    });
    let base = server.url("");
    fake.lock().unwrap().base.clone_from(&base);
    fake.lock().unwrap().issue("One", "");
    assert_eq!(complete(workspace(&base, &["acme/app"], TOKEN).refresh()), [1, 0, 0, 0]);
    let targets: Vec<String> = server.take_requests().into_iter().map(|request| request.target).collect();
    assert_eq!(targets[2], "/rate_limit", "after the repository and the estimate: {targets:?}");
}
