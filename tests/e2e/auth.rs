//! `auth login`, `status` and `logout`, against emulate's Google.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Command, Stdio},
};

use serde_json::{Value, json};

use crate::support::{Answer, Emulate, Server, Workspace, codes, counts, free_port};

const SECRET: &str = "the-clients-secret";
const LOG_IN_AGAIN: &str = "`autorag-host auth login gmail/default`";

struct Google {
    emulate: Emulate,
    /// Stands before the emulator's Gmail, which takes any token, and lets the first one expire at the first message.
    api: Server,
    workspace: Workspace,
}

impl Google {
    fn start() -> Self {
        let redirect = format!("http://127.0.0.1:{}/back", free_port());
        let message = json!({
            "id": "m1", "user_email": "me@example.com", "from": "a@example.com", "to": "me@example.com",
            "subject": "Roof", "body_text": "the gutter leaks", "label_ids": ["INBOX"],
        });
        let client = json!({"client_id": "cid", "client_secret": SECRET, "redirect_uris": [redirect]});
        let seed = json!({"users": [{"email": "me@example.com"}], "oauth_clients": [client], "messages": [message]});
        let emulate = Emulate::start("google", &json!({"google": seed}));

        let (origin, mut expired) = (emulate.url.clone(), None);
        let api = Server::start(move |request| {
            let token = request.header("authorization").unwrap().to_owned();
            if request.target.contains("/messages/") {
                expired.get_or_insert(token.clone());
            }
            if expired.as_ref() == Some(&token) {
                return Answer::new(401, "{}");
            }
            let (header, url) = (format!("authorization: {token}"), format!("{origin}{}", request.target));
            let answer = curl(&["--header", &header, "--write-out", "%{http_code}", &url]);
            let (body, status) = answer.split_at(answer.len() - 3);
            Answer::new(status.parse().unwrap(), body)
        });

        let [auth, token, revoke] =
            ["o/oauth2/v2/auth", "oauth2/token", "oauth2/revoke"].map(|path| format!("{}/{path}", emulate.url));
        let oauth = json!({
            "clientId": "cid", "clientSecretEnv": "CLIENT_SECRET", "redirectUri": redirect,
            "authUrl": auth, "tokenUrl": token, "revokeUrl": revoke,
        });
        let connector = json!({"baseUrl": api.url("/gmail/v1"), "oauth": oauth});
        let mut workspace = Workspace::with(json!({"gmail": {"connector": connector}}));
        workspace.set_env("CLIENT_SECRET", SECRET);
        Self { emulate, api, workspace }
    }

    /// Consents as a browser does, and hands the redirect's address and the command's input to `come_back`.
    fn log_in(&self, come_back: impl FnOnce(&str, &mut dyn Write)) -> Value {
        let mut command = self.workspace.command();
        command.args(["auth", "login", "gmail", "--json"]);
        let mut login = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(login.stderr.take().unwrap()).lines().map(Result::unwrap);
        let page = lines.find(|line| line.starts_with("http")).unwrap();
        assert!(curl(&["--fail", &page]).contains("me@example.com"));
        assert!(page.contains("gmail.readonly") && !page.contains(SECRET));
        assert!(!page.contains("prompt="), "Google's parameters go to Google alone");

        let form = format!("{}&email=me@example.com", page.split_once('?').unwrap().1);
        let consent = format!("{}/o/oauth2/v2/auth/callback", self.emulate.url);
        let redirect = curl(&["--data", &form, "--output", "/dev/null", "--write-out", "%{redirect_url}", &consent]);
        come_back(&redirect, &mut login.stdin.take().unwrap());
        let output = login.wait_with_output().unwrap();
        assert!(output.status.success(), "{:?}", lines.collect::<Vec<_>>());
        serde_json::from_slice(&output.stdout).unwrap()
    }

    fn refresh_token(&self) -> String {
        let files = self.workspace.path(".autorag/logins").read_dir().unwrap().map(|entry| entry.unwrap().path());
        let login = files.filter_map(|file| serde_json::from_slice::<Value>(&std::fs::read(file).unwrap()).ok()).next();
        login.unwrap()["refreshToken"].as_str().unwrap().to_owned()
    }

    fn problem(&self) -> String {
        let status = self.workspace.run(&["auth", "status", "--json"]).expect_code(1).json();
        status["logins"][0]["problem"].as_str().unwrap().to_owned()
    }
}

fn curl(arguments: &[&str]) -> String {
    let output = Command::new("curl").args(["--silent", "--show-error", "--noproxy", "*"]).args(arguments).output();
    let output = output.unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn a_login_carries_a_sync_past_its_first_token_until_the_logout() {
    let google = Google::start();
    let workspace = &google.workspace;
    let advice = format!("not logged in; run {LOG_IN_AGAIN}");
    assert_eq!(workspace.failing_refresh()["diagnostics"][0]["message"], advice);
    assert!(google.api.take_requests().is_empty());

    let login = google.log_in(|redirect, _| assert!(curl(&["--fail", redirect]).contains("has your consent")));
    assert_eq!(login, json!({"ok": true, "skill": "gmail", "instanceId": "default", "warnings": []}));
    let refresh = workspace.run(&["refresh", "--json", "--verbose"]).expect_code(0);
    assert_eq!(counts(&refresh.json()["datasources"][0]), [1, 0, 0, 0]);
    let requests = google.api.take_requests();
    let mut tokens: Vec<&str> = requests.iter().map(|request| &request.header("authorization").unwrap()[7..]).collect();
    tokens.dedup();
    assert_eq!(tokens.len(), 2);
    assert!(workspace.run(&["auth", "status"]).expect_code(0).stdout.contains("logged in since 2"));

    let refresh_token = google.refresh_token();
    assert_eq!(workspace.json(&["auth", "logout", "gmail/default"])["revoked"], true);
    let form = format!("grant_type=refresh_token&client_id=cid&client_secret={SECRET}&refresh_token={refresh_token}");
    assert!(curl(&["--data", &form, &format!("{}/oauth2/token", google.emulate.url)]).contains("invalid_grant"));
    assert_eq!(google.problem(), advice);
    assert_eq!(workspace.titles("gutter"), ["Roof"]);
    for secret in tokens.into_iter().chain([SECRET, &refresh_token]) {
        assert!(!refresh.stderr.contains(secret));
        workspace.assert_nowhere(secret);
    }
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn a_revoked_login_says_how_to_log_in_again_and_a_pasted_address_does_it() {
    let mut google = Google::start();
    let paste = |redirect: &str, input: &mut dyn Write| writeln!(input, "{redirect}").unwrap();
    google.log_in(paste);
    let revoke = format!("{}/oauth2/revoke", google.emulate.url);
    curl(&["--fail", "--data", &format!("token={}", google.refresh_token()), &revoke]);
    let receipt = google.workspace.failing_refresh();
    assert_eq!(codes(&receipt), ["datasource-auth-error"]);
    let advice = format!("the login has expired or was revoked; log in again with {LOG_IN_AGAIN}");
    assert_eq!(receipt["diagnostics"][0]["message"], advice);
    assert!(google.problem().ends_with(LOG_IN_AGAIN));

    google.log_in(paste);
    assert_eq!(google.workspace.refresh()["documents"], 1);
    google.workspace.set_env("CLIENT_SECRET", "another");
    assert!(google.problem().contains("invalid_client"));
}

#[test]
fn a_login_that_cannot_start_says_what_to_write() {
    let oauth = json!({"clientId": "cid", "clientSecretEnv": "CLIENT_SECRET", "tokenUrl": "http://127.0.0.1:1/"});
    let mut server = oauth.clone();
    server["flow"] = json!("client-credentials");
    let instances = json!({"a": {"connector": {"oauth": oauth}}, "b": {"connector": {"oauth": server}}, "c": {}});
    let workspace = Workspace::with(json!({"gmail": {"instances": instances}}));
    for (name, code, advice) in [
        ("gmail", 2, "name one of gmail/a, gmail/b"),
        ("gmail/a", 1, "put it in the environment variable CLIENT_SECRET"),
        ("gmail/b", 2, "needs no login"),
        ("gmail/c", 2, "instances.c.connector.oauth"),
        ("gmial/a", 2, "did you mean `gmail/a`?"),
    ] {
        let output = workspace.run(&["auth", "login", name]).expect_code(code);
        assert!(output.stderr.contains(advice), "{output:#?}");
    }
}
