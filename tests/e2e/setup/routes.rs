//! What the operator's token cannot do over HTTP. The table in `leaks` shows that a profile's can do none of it.

use serde_json::json;

use super::*;
use crate::support::{Answer, Emulate, Server, Serving, Terminal, free_port};

#[test]
fn no_program_variable_or_file_can_be_named_and_no_stored_secret_goes_elsewhere() {
    let mut workspace = home();
    workspace.set_env("GITHUB_TOKEN", "ghp-of-the-server").set_env("SLACK_BOT_TOKEN", "xoxb-of-the-server");
    let (own, other) = (Server::start(|_| Answer::new(503, "")), Server::start(|_| Answer::new(503, "")));
    let (base, feed) = (format!("baseUrl={}", own.url("/api")), own.url("/feed?key=hunter2"));
    workspace.json(&["add", "--no-check", "slack", "--set", &base, "--set", "token=xoxb-stored"]);
    workspace.json(&["add", "--no-check", &feed]);
    workspace.edit_config(|config| {
        config["datasources"]["gdrive"] =
            json!({"connector": {"baseUrl": own.url("/v3"), "oauth": {"keyFile": "key.json"}}});
        ["slack", "rss", "gdrive"].into_iter().for_each(|it| config["datasources"][it]["pollingIntervalMs"] = 0.into())
    });
    let (before, token, serving) = (config(&workspace), workspace.token("olga", None), Serving::start(&workspace));
    let (slack, elsewhere) = (json!({"skill": "slack", "instanceId": "default"}), other.url("/api"));
    let drive = json!({"skill": "gdrive", "instanceId": "default"});
    for (request, words) in [
        (json!({"argument": "dropbox:", "settings": {"binaryPath": "/bin/false"}}), "cannot be set here"),
        (json!({"argument": "dropbox:", "settings": {"env": {"A": "b"}}}), "env"),
        (json!({"argument": "rclone", "settings": {"remote": "local,option=value:"}}), "plain name"),
        (json!({"argument": "rclone", "settings": {"remote": ":local:"}}), "plain name"),
        (json!({"argument": "kakao", "method": 1, "settings": {"configPath": "inbox.mbox"}}), "cannot be set here"),
        (json!({"argument": "Notes", "settings": {"component": "a.wasm"}}), "cannot be set here"),
        (json!({"edit": slack, "settings": {"tokenEnv": "HOME"}}), "cannot be set here"),
        (json!({"edit": slack, "settings": {"tokenFile": "inbox.mbox"}}), "cannot be set here"),
        (
            json!({"argument": "gmail", "method": 1, "settings": {"oauth": {"tokenUrl": elsewhere}}}),
            "cannot be set here",
        ),
        (json!({"edit": slack, "settings": {"baseUrl": elsewhere}}), "enter `token` too"),
        (json!({"edit": slack, "settings": {"baseUrl": elsewhere, "token": null}}), "give the secret itself"),
        (json!({"edit": slack, "settings": {"token": " "}}), "give the secret itself"),
        // With an export no token is sent, until the next request takes the export out again.
        (json!({"edit": slack, "settings": {"baseUrl": elsewhere, "exportPath": "Notes"}}), "enter `token` too"),
        (json!({"edit": drive, "settings": {"baseUrl": elsewhere}}), "its login would go"),
        (json!({"edit": slack, "settings": {"filesUrl": elsewhere, "includeAttachments": true}}), "enter `token` too"),
        (json!({"argument": "slack", "settings": {"baseUrl": elsewhere}}), "enter `token` too"),
        (json!({"argument": "github.com/acme/app", "settings": {"baseUrl": elsewhere}}), "enter `token` too"),
    ] {
        let problem = serving.call("POST", "/v1/config/source", &token, request.clone()).expect(400);
        assert!(problem["error"].as_str().unwrap().contains(words), "{request}: {problem}");
    }
    assert!(config(&workspace) == before && other.take_requests().is_empty());

    let forms = ["slack", "rss"].map(|skill| {
        serving
            .call("POST", "/v1/config/form", &token, json!({"edit": {"skill": skill, "instanceId": "default"}}))
            .expect(200)
    });
    assert_eq!(forms[0]["values"], json!({"baseUrl": own.url("/api")}));
    let shown = format!("{forms:?}{}", serving.get("/v1/config", &token).body);
    assert!(!["xoxb-s", "xoxb-o", "hunter2", "credentials/"].iter().any(|secret| shown.contains(secret)), "{shown}");
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn an_oauth_login_is_part_of_adding_on_the_terminal_and_over_http() {
    let redirect = format!("http://127.0.0.1:{}/back", free_port());
    let client = json!({"client_id": "cid", "client_secret": "the-clients-secret", "redirect_uris": [redirect]});
    let google = Emulate::start(
        "google",
        &json!({"google": {"users": [{"email": "me@example.com"}], "oauth_clients": [client]}}),
    );
    let consent = |page: &str| {
        let form = format!("{}&email=me@example.com", page.split_once('?').unwrap().1);
        let kind = [("Content-Type", "application/x-www-form-urlencoded")];
        let reply = crate::support::send(&google.url, "POST", "/o/oauth2/v2/auth/callback", &kind, form.as_bytes());
        reply.header("location").unwrap().to_owned()
    };
    let drive = Server::start(|request| match request.header("authorization") {
        Some(_) => Answer::json(
            &json!({"id": "root", "name": "My Drive", "changes": [], "newStartPageToken": "1", "startPageToken": "1", "files": [], "drives": [], "mimeType": "application/vnd.google-apps.folder"}),
        ),
        None => Answer::new(401, "{}"),
    });
    let urls = json!({"authUrl": format!("{}/o/oauth2/v2/auth", google.url), "tokenUrl": format!("{}/oauth2/token", google.url), "redirectUri": redirect});
    let workspace = Workspace::empty();
    let flags =
        urls.as_object().unwrap().iter().map(|(key, url)| format!(" --set oauth.{key}={url}")).collect::<String>();
    let mut terminal = Terminal::start(&workspace, &format!("add gdrive --set baseUrl={}{flags}", drive.url("/v3")));
    terminal.answer("oauth.clientId:", "cid").answer("oauth.clientSecret (optional):", "the-clients-secret");
    terminal.answer("folderId (optional):", "").expect("open this page:\r\n\r\n");
    let page = terminal.expect("\r");
    terminal.answer("address here.", &consent(&page)).answer("May AI agents see gdrive/default?", "");
    assert!(!terminal.answer("Index it now?", "n").ends_with(0).contains("the-clients-secret"));
    assert_eq!(workspace.json(&["auth", "status"])["logins"][0]["ok"], true);

    workspace.json(&["auth", "logout", "gdrive"]);
    workspace.edit_config(|config| config["datasources"]["gdrive"]["pollingIntervalMs"] = 0.into());
    let (token, serving) = (workspace.token("olga", None), Serving::start(&workspace));
    let mut request = json!({"edit": {"skill": "gdrive", "instanceId": "default"}, "settings": {"maxPages": "3"}});
    let first = serving.call("POST", "/v1/config/source", &token, request.clone()).expect(200);
    request["redirect"] = consent(first["login"].as_str().unwrap()).into();
    assert_eq!(serving.call("POST", "/v1/config/source", &token, request).expect(200)["ok"], true);
    assert_eq!(config(&workspace)["datasources"]["gdrive"]["connector"]["maxPages"], 3);
}
