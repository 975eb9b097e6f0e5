//! Rights fail closed.

use super::*;
use crate::support::{codes, eventually};

fn source_of(workspace: &Workspace, title: &str) -> String {
    let hit = workspace.search("roof").into_iter().find(|hit| hit["title"] == title).unwrap();
    hit["source"].as_str().unwrap().to_owned()
}

#[test]
fn a_person_reads_only_what_each_audience_admits_them_to_and_explain_says_why() {
    let workspace = office();
    workspace.refresh();
    assert_eq!([AVA, BOB, "eve@other.example"].map(|it| seen(&workspace, it)), ["all ava", "all board", ""]);
    let explain =
        |title: &str| workspace.json(&["access", "explain", &source_of(&workspace, title), "--as", "Bob@Example.org"]);
    let reason = explain("eng+board")["reason"].to_string();
    assert!(reason.contains(r#"not in its audience \"eng\", whose members are shared:7, the group eng"#), "{reason}");

    let loops = json!({"eng": ["staff"], "staff": ["eng", AVA], "board": ["other"], "other": ["board"]});
    workspace.edit_config(|config| {
        config["people"] = json!({"profile": "team", "groups": loops, "aliases": {BOB: ["shared:7"]}})
    });
    set_members(
        &workspace,
        json!({"invented": ["audience:loop", "audience:absent"], "loop": ["audience:invented", "group:board"]}),
    );
    workspace.refresh();
    assert_eq!([AVA, BOB].map(|it| seen(&workspace, it)), ["all ava eng", "all board eng eng+board"]);
    assert!(explain("eng+board")["reason"].to_string().contains("by the account 7"));
    assert_eq!(
        ["invented", "none", "all"].map(|title| explain(title)["verdict"].take()),
        ["not-a-member", "not-a-member", "visible"]
    );

    // The source only ever narrows the profile.
    workspace.edit_config(|config| config["profiles"]["team"]["deniedScopes"] = json!(["/shared"]));
    assert_eq!(seen(&workspace, AVA), "");
}

#[test]
fn a_connector_cannot_open_another_instance_or_one_that_cannot_mirror() {
    let workspace = office();
    workspace.write("rogue/documents.jsonl", "");
    workspace.write(
        "rogue/members.json",
        json!({"board": ["everyone"], "ava": ["everyone"], "none": ["everyone"]}).to_string(),
    );
    workspace.write("vault/Handbook.md", "roof");
    workspace.edit_config(|config| {
        config["datasources"]["shared"]["instances"] =
            json!({"default": {}, "rogue": {"connector": {"folder": "rogue"}}});
        config["datasources"]["obsidian"] = json!({"tags": ["shared"], "connector": {"vaultPath": "vault"}});
    });
    workspace.refresh();
    assert_eq!(seen(&workspace, AVA), "all ava");
    assert_eq!(codes(&workspace.json(&["status", "--check"])["datasources"][2]), ["permissions-not-mirrored"]);
    assert_eq!(workspace.json(&["access", "explain", "/obsidian/default", "--as", AVA])["verdict"], "not-mirrored");
    workspace.edit_config(|config| config["datasources"]["obsidian"]["mirrorPermissions"] = false.into());
    assert_eq!(seen(&workspace, AVA), "Handbook all ava");
}

#[test]
fn a_list_that_fails_halfway_grants_nothing_and_old_rights_lapse_after_a_warning() {
    let workspace = office();
    let halfway = json!({"board": [format!("address:{AVA}")], "eng": ["cut off"]});
    set_members(&workspace, halfway.clone());
    assert!(codes(&workspace.run(&["refresh", "--json"]).expect_code(1).json()).contains(&"permissions-unconfirmed"));
    assert_eq!((seen(&workspace, AVA).as_str(), workspace.search("roof").len()), ("", 7));

    set_members(&workspace, json!({}));
    workspace.refresh();
    set_members(&workspace, halfway);
    workspace.failing_refresh();
    assert_eq!(seen(&workspace, AVA), "all ava");
    let status = workspace.run(&["status", "--check"]).expect_code(1);
    assert!(status.stderr.contains("people stop seeing it at"), "{status:?}");

    workspace.edit_config(|config| config["people"]["maxAgeMs"] = 1000.into());
    eventually("the rights to lapse", || seen(&workspace, AVA).is_empty().then_some(()));
    assert_eq!(codes(&workspace.json(&["search", "roof", "--as", AVA])), ["permissions-unconfirmed"]);
    assert!(workspace.run(&["status"]).stderr.contains("people no longer see it"));
    assert_eq!(workspace.search("roof").len(), 7);
}

#[test]
fn a_server_follows_the_members_without_a_refresh_and_keeps_each_persons_things_apart() {
    let workspace = office();
    workspace.edit_config(|config| config["people"]["syncIntervalMs"] = 1000.into());
    workspace.refresh();
    let ([ava, bob], serving) = ([AVA, BOB].map(|it| token_as(&workspace, it)), Serving::start(&workspace));
    let session = serving.call("POST", "/v1/search", &ava, json!({"query": "roof"})).expect(200)["sessionId"].take();
    let feedback =
        |token: &str| serving.call("POST", "/v1/feedback", token, json!({"sessionId": session, "useful": [1]})).status;
    assert!(feedback(&bob) >= 400 && feedback(&ava) == 200);
    let remembered = |who: [&str; 2]| workspace.run(&["memory", "inspect", who[0], who[1]]).stdout.contains("roof");
    assert_eq!([["--as", AVA], ["--as", BOB], ["--profile", "team"]].map(remembered), [true, false, false]);
    assert!(workspace.read(".autorag/logs/audit.jsonl").contains(&format!(r#""person":"{AVA}""#)));

    set_members(&workspace, json!({"ava": [format!("address:{BOB}")]}));
    eventually("the change of members", || (served(&serving, &ava) == "all").then_some(()));
    assert_eq!(served(&serving, &bob), "all ava board");

    workspace.edit_config(|config| config["people"]["disabled"] = json!(["BOB@example.org"]));
    assert!(serving.get("/v1/status", &bob).expect(401)["error"].to_string().contains("disabled"));
    workspace.run(&["token", "create", "again", "--as", BOB]).expect_code(2);
    // Without `people`, a person's token does not fall back to the whole profile.
    workspace.edit_config(|config| drop(config.as_object_mut().unwrap().remove("people")));
    serving.get("/v1/status", &ava).expect(401);
}

#[test]
fn a_mistake_in_people_is_an_error() {
    let workspace = office();
    for (people, words) in [
        (json!({"profile": "teem"}), "people.profile"),
        (json!({"profile": "team", "disable": [AVA]}), "people.disable"),
        (json!({"profile": "team", "aliases": {AVA: ["github:x"], BOB: ["GitHub:x"]}}), "belongs to one person"),
        (json!({"profile": "team", "aliases": {AVA: ["Ava Stone"]}}), "accounts such as"),
        (json!({"profile": "team", "oidc": {"issuer": "http://id.example", "clientId": "c"}}), "https://"),
        (
            json!({"profile": "team", "oidc": {"issuer": "https://accounts.google.com", "clientId": "c"}}),
            "people.oidc.domains",
        ),
    ] {
        workspace.edit_config(|config| config["people"] = people);
        assert!(workspace.run(&["config", "check"]).expect_code(2).stderr.contains(words), "{words}");
    }
}

#[test]
fn a_mailbox_that_changes_hands_is_closed_to_its_last_owner_at_once() {
    let workspace = office();
    workspace.write("a.mbox", "From a@example.org Mon Mar  2 10:00:00 2026\nSubject: letter\n\nroof\n");
    let give_to = |owner: &str| {
        let mailbox = json!({"tags": ["shared"], "connector": {"paths": ["a.mbox"], "owner": owner}});
        workspace.edit_config(|config| config["datasources"] = json!({"mail-export": mailbox}));
    };
    give_to(AVA);
    workspace.refresh();
    assert_eq!([AVA, BOB].map(|it| seen(&workspace, it)), ["letter", ""]);
    give_to(BOB);
    assert_eq!([AVA, BOB].map(|it| seen(&workspace, it)), ["", ""]);
    for more in [&[][..], &["--max-age", "2h"], &["--profile", "team"]] {
        workspace.run(&[&["status", "--check"], more].concat()).expect_code(1);
    }
    workspace.refresh();
    assert_eq!([AVA, BOB].map(|it| seen(&workspace, it)), ["", "letter"]);
}

#[test]
fn the_public_address_is_served_without_being_listed() {
    let workspace = office();
    workspace.edit_config(|config| config["server"]["publicUrl"] = "https://search.example.org/".into());
    let serving = Serving::start(&workspace);
    let status = |host: &str| serving.send("GET", "/", &[("Host", host)], b"").status;
    assert_eq!([status("search.example.org"), status("other.example.org")], [200, 403]);
}
