use serde_json::{Value, json};

use super::Quickstart;
use crate::support::{Serving, Workspace, eventually};

#[test]
fn every_route_with_data_needs_a_token_and_our_own_host_and_origin() {
    let Quickstart { serving, workspace, operator, .. } = &Quickstart::start();
    let description = serving.get("/openapi.json", "").expect(200);
    let mut routes = vec![("POST".to_owned(), "/mcp".to_owned()), ("GET".to_owned(), "/mcp/below".to_owned())];
    for (path, methods) in description["paths"].as_object().unwrap().iter().filter(|(path, _)| *path != "/healthz") {
        routes.extend(methods.as_object().unwrap().keys().map(|it| (it.to_uppercase(), path.replace(['{', '}'], ""))));
    }
    assert!(routes.len() >= 8);
    let (bearer, basic) = (format!("Bearer {operator}"), format!("Basic {operator}"));
    for (method, path) in &routes {
        for authorization in [&[][..], &["Bearer"], &["Bearer arh_0"], &[&bearer[..bearer.len() - 1]], &[&basic]] {
            let headers: Vec<_> = authorization.iter().map(|value| ("Authorization", *value)).collect();
            let reply = serving.send(method, &format!("{path}?access_token={operator}"), &headers, b"{}");
            assert_eq!(reply.expect(401)["code"], "unauthorized", "{path}");
            assert_eq!(reply.header("www-authenticate"), Some("Bearer"));
        }
    }

    routes.extend(["/", "/page/main.js", "/healthz", "/openapi.json"].map(|path| ("GET".to_owned(), path.to_owned())));
    let foreign = [("Host", "search.example.org"), ("Origin", "https://search.example.org")];
    for (method, path) in &routes {
        for (header, code) in foreign.into_iter().zip(["host-not-allowed", "origin-not-allowed"]) {
            let reply = serving.send(method, path, &[("Authorization", &bearer), header], b"{}");
            assert_eq!(reply.expect(403)["code"], code, "{path}");
        }
    }
    workspace.edit_config(|config| config["server"]["allowedHosts"] = json!(["search.example.org"]));
    let reply = serving.send("GET", "/v1/status", &[("Authorization", &bearer), foreign[0], foreign[1]], b"");
    assert_eq!((reply.status, reply.header("cache-control")), (200, Some("no-store")));
    assert_eq!(reply.header("access-control-allow-origin"), None);

    assert_eq!(serving.get("/healthz", "").expect(200), json!({"ok": true}));
    let page = serving.get("/", "");
    let policy = page.header("content-security-policy").unwrap();
    assert!(page.body.contains("<title>") && policy.starts_with("default-src 'none'") && !policy.contains("unsafe"));
}

#[test]
fn limits_hold_and_change_without_a_restart() {
    let site = Quickstart::start();
    let Quickstart { serving, workspace, operator, agent } = &site;
    workspace.edit_config(|config| config["server"] = json!({"maxBodyBytes": 100, "maxTopK": 2}));
    assert_eq!(site.search(agent, json!({"query": "roof"})).as_array().unwrap().len(), 2);
    serving.call("POST", "/v1/search", agent, json!({"query": "roof", "topK": 3})).expect(400);
    let of_length = |length: usize| json!({"query": "a".repeat(length - r#"{"query":""}"#.len())});
    site.search(agent, of_length(100));
    for path in ["/v1/search", "/mcp"] {
        assert_eq!(serving.call("POST", path, agent, of_length(101)).expect(413)["code"], "body-too-large");
    }

    workspace.edit_config(|config| config["server"] = json!({"requestsPerSecond": 1}));
    let limited = eventually("the limit", || Some(serving.get("/v1/status", agent)).filter(|it| it.status != 200));
    assert_eq!((&limited.expect(429)["code"], limited.header("retry-after")), (&json!("rate-limited"), Some("1")));
    serving.get("/v1/status", operator).expect(200);
    eventually("the limit to pass", || (serving.get("/v1/status", agent).status == 200).then_some(()));

    // Beyond the web framework's own limit.
    workspace.edit_config(|config| config["server"] = json!({"maxBodyBytes": 4 << 20, "requestsPerSecond": 0}));
    let padded = format!("{{\"query\": \"roof\"{}}}", " ".repeat(3 << 20));
    serving.send("POST", "/v1/search", &[("Authorization", &format!("Bearer {agent}"))], padded.as_bytes()).expect(200);
}

#[test]
fn a_mistake_in_the_settings_stops_the_start() {
    let workspace = Workspace::empty();
    for (server, advice) in [
        (json!({"auditlog": true}), "did you mean `auditLog`?"),
        (json!({"allowedHosts": ["https://search.example.org"]}), "server.allowedHosts[0]: give a host name"),
        (json!({"allowedHosts": "search.example.org"}), "server.allowedHosts"),
        (json!({"listen": "everywhere"}), "server.listen: give a port"),
        (json!({"maxTopK": 0}), "server.maxTopK"),
        (json!({"requestsPerSecond": -1}), "server.requestsPerSecond"),
        (json!([]), "server: expected an object"),
    ] {
        workspace.set_config(&json!({"server": server}));
        let stderr = workspace.run(&["config", "check"]).expect_code(2).stderr;
        assert!(stderr.contains(advice), "{stderr}");
    }
    assert!(workspace.run(&["serve", "--listen", "127.0.0.1:0"]).expect_code(2).stderr.contains("server"));
}

#[test]
fn a_profile_takes_its_token_from_the_environment() {
    let mut workspace = Workspace::empty();
    let profiles =
        ["own", "unset", "twin", "twin2", "short"].map(|name| (name, json!({"tokenEnv": name.to_uppercase()})));
    workspace.set_config(&json!({"profiles": profiles.into_iter().collect::<Value>()}));
    let (own, twin) = ("0f3c9a41d7be25688c1e", "77d2e0b6a9c4f1358b0d");
    workspace
        .set_env("OWN", format!("{own}\n"))
        .set_env("TWIN", twin)
        .set_env("TWIN2", twin)
        .set_env("SHORT", "hunter2");
    let serving = Serving::start(&workspace);
    assert_eq!(serving.get("/v1/status", own).expect(200)["caller"]["profile"], "own");
    assert!(serving.get("/v1/status", twin).expect(401)["error"].as_str().unwrap().contains("several profiles"));
    serving.get("/v1/status", " ").expect(401);

    let output = serving.output();
    for warning in ["unset.tokenEnv names is not set", "twin.tokenEnv names holds the same", "might be guessed"] {
        assert!(output.contains(warning), "{output}");
    }
    assert!([own, twin, "hunter2", "#token="].iter().all(|secret| !output.contains(secret)), "{output}");
}
