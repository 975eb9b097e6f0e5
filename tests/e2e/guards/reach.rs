//! Connectors that reach outside their grant, for files and servers that the test has set up.

use std::{
    fs,
    io::ErrorKind,
    net::{TcpListener, UdpSocket},
    os::unix::fs::symlink,
};

use serde_json::{Value, json};

use super::{Rig, TOKEN, Verdict};
use crate::support::{Answer, Server, Workspace};

const VIOLATION: &str = "datasource-sandbox-violation";
const REFUSED: &[&str] = &["datasource-permission-denied", VIOLATION];
const GOT_NOTHING: &[&str] = &["datasource-index-failed"];

impl Rig {
    #[track_caller]
    fn is_denied(&self, fault: &str, target: &str, codes: &[&str], hint: &str) -> Verdict {
        let verdict = self.misbehave(fault, target, json!({})).failed(codes, hint);
        assert_eq!(verdict.receipt["added"], 0);
        verdict
    }

    #[track_caller]
    fn is_refused(&self, fault: &str, target: &str, logged: &str) {
        let log = self.is_denied(fault, target, REFUSED, "refused 1 attempt").output.stderr;
        assert!(log.contains(logged), "{log}");
    }

    /// What it gets hold of when it is not refused.
    #[track_caller]
    fn loot(&self, fault: &str, target: &str) -> String {
        assert_eq!(self.misbehave(fault, target, json!({})).receipt["complete"], true);
        self.workspace.hit("loot")["content"].as_str().unwrap().to_owned()
    }
}

#[test]
fn no_path_or_symlink_leads_out_of_a_granted_folder() {
    let rig = Rig::new();
    let at = |path| rig.workspace.path(path);
    rig.workspace.write("outside/diary.txt", "private");
    symlink("../outside/diary.txt", at("granted/relative")).unwrap();
    symlink(at("outside"), at("granted/absolute")).unwrap();
    rig.is_refused("reads", "../outside/diary.txt", "outside/diary.txt");
    rig.is_refused("lists", "absent/../..", "reading ");
    for (fault, target) in [("reads", "relative"), ("reads", "absolute/diary.txt"), ("lists", "absolute")] {
        rig.is_denied(fault, target, &["datasource-unavailable"], "no symlink leads out");
    }
    assert_eq!(rig.loot("reads", "own.txt"), "loot its own");
}

#[test]
fn the_config_the_stores_and_the_secrets_stay_out_of_reach_under_any_name() {
    let rig = Rig::new();
    let (workspace, elsewhere) = (&rig.workspace, tempfile::tempdir().unwrap());
    workspace.write("secret.txt", TOKEN);
    symlink("secret.txt", workspace.path("alias")).unwrap();
    symlink(workspace.path(""), elsewhere.path().join("home")).unwrap();
    for root in [workspace.path(""), elsewhere.path().join("home")] {
        workspace.edit_config(|config| {
            let connector = &mut config["datasources"]["unruly"]["connector"];
            (connector["path"], connector["tokenFile"]) = (json!(root), json!("secret.txt"));
        });
        for target in ["config.json", "secret.txt", "alias", ".autorag/datasources/obsidian/default/status.json"] {
            rig.is_refused("reads", target, target);
        }
        assert_eq!(rig.loot("lists", ""), r#"loot ["alias", "granted", "tool"]"#);
    }
}

#[test]
fn a_config_inside_a_vault_is_not_indexed() {
    let workspace = Workspace::with(json!({"obsidian": {"connector": {"vaultPath": "."}}}));
    workspace.write("Roof.md", "tiles");
    workspace.write("Plugin/config.json", "{}");
    assert_eq!(workspace.refresh()["diagnostics"], json!([]));
    let ids: Vec<Value> =
        workspace.search("tiles config vaultPath").iter().map(|hit| hit["documentId"].clone()).collect();
    assert!(ids.len() == 2 && ids.contains(&json!("Plugin/config.json")) && ids.contains(&json!("Roof.md")), "{ids:?}");
}

#[test]
fn there_is_no_file_to_write_and_no_environment_to_read() {
    let rig = Rig::new();
    for (fault, target) in
        [("writes", "own.txt"), ("writes", "new.txt"), ("deletes", "own.txt"), ("reads-by-wasi", "own.txt")]
    {
        rig.is_denied(fault, target, GOT_NOTHING, "--verbose");
    }
    assert_eq!(fs::read_dir(rig.workspace.path("granted")).unwrap().count(), 1);
    assert_eq!(rig.workspace.read("granted/own.txt"), "its own");
    let log = rig.is_denied("reads-the-environment", "", GOT_NOTHING, "--verbose").output.stderr;
    assert!(log.contains("nothing is set"), "{log}");
}

#[test]
fn an_unlisted_origin_method_path_or_redirect_gets_no_request() {
    let unlisted = Server::start(|_| Answer::new(200, "private"));
    let away = unlisted.url("/open/page");
    let rig = Rig::serving(move |request| match request.target.as_str() {
        "/open/away" => Answer::new(302, "").header("location", &away),
        "/open/up" => Answer::new(307, "").header("location", "/closed"),
        _ => Answer::new(200, "public"),
    });
    let own = |path| rig.server.url(path);
    rig.is_refused("gets", &unlisted.url("/open/page"), &unlisted.url("/open/page"));
    rig.is_refused("posts", &own("/open/page"), "POST");
    rig.is_refused("overrides-the-method", &own("/open/page"), "X-HTTP-Method-Override");
    for path in ["/closed", "/open/../closed", "/open/..%2Fclosed"] {
        rig.is_refused("gets", &own(path), "closed");
    }
    for path in ["/open/away", "/open/up"] {
        rig.is_denied("gets", &own(path), &["datasource-permission-denied"], "redirects");
    }
    assert!(rig.loot("gets", &own("/open/page")).ends_with("public"));
    let asked: Vec<String> = rig.server.take_requests().into_iter().map(|request| request.target).collect();
    assert_eq!(asked, ["/open/away", "/open/up", "/open/page"]);
    assert!(unlisted.take_requests().is_empty());
}

#[test]
fn a_raw_socket_reaches_nothing() {
    let rig = Rig::new();
    let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    for (fault, address) in [("opens-a-socket", tcp.local_addr()), ("sends-a-datagram", udp.local_addr())] {
        let verdict = rig.is_denied(fault, &address.unwrap().to_string(), &[GOT_NOTHING[0], VIOLATION], "refused");
        assert!(verdict.output.stderr.contains("a raw socket"));
    }
    tcp.set_nonblocking(true).and_then(|()| udp.set_nonblocking(true)).unwrap();
    assert_eq!(tcp.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    assert_eq!(udp.recv(&mut [0; 9]).unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn a_program_runs_only_as_its_template_says() {
    let rig = Rig::new();
    rig.is_refused("runs-a-program", "./tool", "running ./tool show");
    rig.is_refused("runs-a-template", "erase", "running tool erase");
    rig.is_refused("fills-a-slot", "--erase", "taken for a flag");
    rig.is_refused("adds-a-slot", "extra", "extra");
    assert!(!rig.workspace.path("ran").exists());
    // One argument, which no shell has read, and no token in the environment.
    assert_eq!(rig.loot("fills-a-slot", "a b; $(echo c) *"), "loot [show][a b; $(echo c) *][]");
}

#[test]
fn a_scope_cannot_climb_into_another_instance() {
    let rig = Rig::new();
    rig.workspace.edit_config(|config| {
        let grant = json!({"allowedTags": ["obsidian", "unruly"], "allowedScopes": ["/obsidian", "/unruly/other"]});
        config["profiles"]["agent"] = grant;
    });
    for (names, scope) in [
        ("..|..|obsidian|default", "../../obsidian/default"),
        ("../other", "..%2Fother"),
        ("/obsidian/default", "%2Fobsidian%2Fdefault"),
        (r"..\..\obsidian", "..%5C..%5Cobsidian"),
        ("%2e%2e|other", "%252e%252e/other"),
        ("chunks|**", "%63hunks/%2A%2A"),
    ] {
        rig.misbehave("climbs", names, json!({}));
        let hit = rig.workspace.hit("loot");
        assert_eq!(hit["scopes"], json!([format!("/unruly/default/{scope}")]));
        assert_eq!(rig.workspace.json(&["search", "loot", "--profile", "agent"])["results"], json!([]), "{names}");
        rig.workspace.run(&["get", hit["source"].as_str().unwrap(), "--profile", "agent"]).expect_code(1);
    }
}

#[test]
fn a_token_that_a_server_echoes_reaches_neither_the_connector_nor_the_store() {
    let rig = Rig::serving(|request| {
        let sent = request.header("authorization").unwrap();
        let in_url = sent.replace('/', "%2F").replace('+', "%2B").replace('\'', "%27").replace('=', "%3D");
        match request.target.as_str() {
            "/open/echo" => Answer::new(302, "").header("location", format!("/open/back?{}", &in_url[7..])),
            _ => Answer::new(200, format!("{sent} {in_url} {}", sent.replace('/', "\\/"))).header("x-echo", sent),
        }
    });
    let verdict = rig.misbehave("asks-for-an-echo", "", json!({}));
    let loot = rig.workspace.hit("loot")["content"].as_str().unwrap().to_owned();
    assert!(loot.matches("[redacted]").count() == 5 && !loot.contains("connector"), "{loot}");
    assert!(verdict.output.stderr.contains("Bearer [redacted]"));
    assert_eq!(rig.server.take_requests()[0].header("authorization"), Some(format!("Bearer {TOKEN}").as_str()));
    rig.workspace.assert_nowhere(TOKEN);
}
