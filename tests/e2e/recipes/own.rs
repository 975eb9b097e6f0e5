//! A recipe of the user's own, in the real sandbox.

use std::sync::{Arc, Mutex};

use super::*;
use crate::support::{Answer, Server, assert_fails, whole};

const RECIPE: &str = r#"name: desk
description: Tickets.
auth: { scheme: bearer, userConfig: user }
settings:
  user: { type: string }
requests:
  tickets(): { get: /tickets, items: answer.tickets, paging: { link: answer.next } }
documents:
  for: ticket in tickets()
  id: "{{ ticket.id }}"
  title: "{{ ticket.title }}"
  text: "{{ settings | tojson }}"
  audiences: all
  attachments: { if: ticket.file, name: a.txt, get: "{{ ticket.file }}" }
audiences: { id: all, members: { address: ava@example.org } }
"#;

/// A source whose every answer is the value that is returned with it.
fn desk() -> (Workspace, Server, Arc<Mutex<Value>>) {
    let answer = Arc::new(Mutex::new(json!({"tickets": [{"id": 1, "title": "Roof"}]})));
    let served = Arc::clone(&answer);
    let server = Server::start(move |_| Answer::json(&served.lock().unwrap()));
    let workspace = source("desk", json!({"baseUrl": server.url("/v1")}), "s3cret-token");
    workspace.write("recipe.yaml", RECIPE);
    workspace.edit_config(|config| config["datasources"]["desk"]["component"] = "recipe.yaml".into());
    (workspace, server, answer)
}

#[test]
fn the_host_attaches_the_secret_and_the_recipe_never_sees_it() {
    let (workspace, server, answer) = desk();
    answer.lock().unwrap()["tickets"][0]["title"] = "Roof s3cret-token".into();
    whole(workspace.refresh());
    assert_eq!(server.take_requests()[0].header("authorization"), Some("Bearer s3cret-token"));
    assert_eq!(["ava@example.org", "bob@example.org"].map(|person| seen_by(&workspace, person).len()), [1, 0]);
    workspace.assert_nowhere("s3cret-token");

    workspace.edit_config(|config| config["datasources"]["desk"]["connector"]["user"] = "ava".into());
    whole(workspace.refresh());
    assert_eq!(server.take_requests()[0].header("authorization"), Some("Basic YXZhOnMzY3JldC10b2tlbg=="));
}

#[test]
fn no_answer_leads_beyond_the_needs_that_were_shown() {
    let (workspace, server, answer) = desk();
    let other = Server::start(|_| Answer::json(&json!({"tickets": []})));
    whole(workspace.refresh());
    let addresses =
        [other.url("/v1/more"), server.url("/v1/admin"), server.url("/v1/tickets/../../x"), "/admin".into()];
    for (number, address) in addresses.iter().enumerate() {
        *answer.lock().unwrap() = json!({"tickets": [], "next": address});
        assert_eq!(workspace.failing_refresh()["deleted"], 0);
        *answer.lock().unwrap() = json!({"tickets": [{"id": 1, "title": format!("Roof {number}"), "file": address}]});
        assert_eq!(workspace.refresh()["complete"], false);
    }
    assert!(other.take_requests().is_empty());
    assert!(server.take_requests().iter().all(|request| request.target == "/v1/tickets"));
    assert_eq!(workspace.titles("roof"), ["Roof 3"]);
}

#[test]
fn an_answer_without_the_list_fails_and_deletes_nothing() {
    let (workspace, _server, answer) = desk();
    whole(workspace.refresh());
    *answer.lock().unwrap() = json!({"message": "welcome, visitor"});
    assert_fails(&workspace, "datasource-index-failed", "does not fit the recipe");
    assert!(workspace.run(&["refresh", "--verbose"]).stderr.contains("line 7 of the recipe"));
    assert_eq!(workspace.titles("roof"), ["Roof"]);
}

#[test]
fn a_recipe_is_read_however_it_was_saved_and_a_mistake_names_its_line() {
    let workspace = Workspace::empty();
    let utf16 = format!("\u{feff}{RECIPE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [
        format!("\u{feff}{}", RECIPE.replace('\n', "\r\n")).into_bytes(),
        utf16,
        RECIPE.replace('\n', "\r").replace(' ', "\u{A0}").into_bytes(),
    ] {
        workspace.write("recipe.yaml", bytes);
        assert!(workspace.run(&["connector", "inspect", "recipe.yaml"]).expect_code(0).stdout.contains("GET /tickets"));
    }
    for (right, wrong, message) in [
        ("ticket.title", "tikcet.title", "line 11 of the recipe: `tikcet` is unknown"),
        ("scheme: bearer", "scheme: barer", "line 3 of the recipe: unknown variant `barer`"),
        ("type: string", "type: text", "line 4 of the recipe"),
        ("name: desk", "name: My Desk", "line 1 of the recipe: start with a lower-case letter"),
    ] {
        workspace.write("recipe.yaml", RECIPE.replace(right, wrong));
        let refused = workspace.run(&["connector", "inspect", "recipe.yaml"]).expect_code(2);
        assert!(refused.stderr.contains(message), "{refused:?}");
    }
}

#[test]
fn the_recipes_that_serve_as_examples_are_under_80_lines() {
    for name in ["gitea", "linear"] {
        let text =
            std::fs::read_to_string(crate::support::repository("connectors").join(name).join("recipe.yaml")).unwrap();
        assert!(text.lines().count() < 80 && text.lines().all(|line| line.chars().count() <= 120), "{name}");
    }
}

#[test]
fn add_takes_a_recipe_by_its_file_or_its_address_and_needs_no_user() {
    let server = Server::start(|request| match request.target.as_str() {
        "/recipe.yaml" => Answer::new(200, RECIPE),
        _ => Answer::json(&json!({"tickets": [{"id": 1, "title": "Roof"}]})),
    });
    for add in [&["add", "desk.yml"][..], &["connector", "add", &server.url("/recipe.yaml"), "--grant"]] {
        let mut workspace = Workspace::empty();
        workspace.set_env("TOKEN", "s3cret").write("desk.yml", RECIPE);
        let address = format!("--set=baseUrl={}", server.url("/v1"));
        workspace.json(&[add, &["--yes", "--set=tokenEnv=TOKEN", &address]].concat());
        whole(workspace.refresh());
        assert_eq!(workspace.titles("roof"), ["Roof"]);
    }
}
