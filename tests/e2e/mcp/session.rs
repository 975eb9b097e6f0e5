//! Whose grant a client has, and what it may send.

use serde_json::{Value, json};

use super::{SEARCH, each, vault};
use crate::support::{Agent, Workspace};

fn grant(folder: &str) -> Value {
    json!({"allowedTags": ["obsidian"], "allowedScopes": [format!("/obsidian/default/folders/{folder}")]})
}

fn seen(agent: &mut Agent) -> Value {
    let mut titles = each(&agent.call(SEARCH, json!({"query": "roof"}))["results"], "title");
    titles.as_array_mut().unwrap().sort_by_key(Value::to_string);
    titles
}

#[test]
fn the_grant_is_the_named_profile_else_agent_else_the_default() {
    let workspace = vault([("a/A", "roof one"), ("b/B", "roof two")]);
    let mut early = Agent::start(&workspace, &[]);
    assert_eq!(seen(&mut early), json!(["A", "B"]));
    workspace.edit_config(|config| config["profiles"] = json!({"agent": grant("a"), "other": grant("b")}));
    assert_eq!(seen(&mut early), json!(["A"]));
    let (mut unnamed, mut named) = (Agent::start(&workspace, &[]), Agent::start(&workspace, &["--profile", "other"]));
    assert_eq!((seen(&mut unnamed), seen(&mut named)), (json!(["A"]), json!(["B"])));
    assert!(workspace.run(&["mcp", "--profile", "othre"]).expect_code(2).stderr.contains("did you mean `other`?"));

    let shown = workspace.run(&["access", "show", "--profile", "other"]).expect_code(0).stdout;
    let scopes = "        1  obsidian/default\n        1  /obsidian/default/folders/b\n";
    assert_eq!(shown, format!("profiles.other sees 1 document in 1 datasource\n\n{scopes}"));

    workspace.edit_config(|config| config["profiles"] = json!({"agents": grant("a")}));
    for agent in [&mut early, &mut unnamed, &mut named] {
        let refusal = agent.failure(SEARCH, json!({"query": "roof"}));
        assert!(refusal.contains("no longer in the config") && !refusal.contains("agents"), "{refusal}");
    }
    assert_eq!(unnamed.finish(), "Serving MCP with the grant of profiles.agent.\n");
}

#[test]
fn init_keeps_personal_data_from_the_agent() {
    let workspace = Workspace::empty();
    workspace.write("vault/.obsidian/app.json", "{}");
    workspace.write("vault/Note.md", "roof tiles");
    workspace.write("mail.mbox", "From a@example.org Mon Mar  2 10:00:00 2026\nSubject: Quote\n\nroof price\n");
    let said = workspace.run(&["init", "vault", "mail.mbox"]).expect_code(0).stdout;
    assert!(said.contains("It does not see what is tagged pii: mail-export"), "{said}");
    let mut agent = Agent::start(&workspace, &[]);
    assert!(agent.both(SEARCH, json!({"query": "roof"})).0.contains("obsidian/default: nothing is indexed yet"));
    workspace.refresh();
    assert_eq!((seen(&mut agent), workspace.titles("roof").len()), (json!(["Note"]), 2));
}

#[test]
fn each_call_sees_the_last_commit_and_the_last_sound_config() {
    let workspace = vault([("a/A", "roof one")]);
    let mut agent = Agent::start(&workspace, &[]);
    assert_eq!(seen(&mut agent), json!(["A"]));
    workspace.write("vault/b/B.md", "roof two");
    workspace.refresh();
    assert_eq!(seen(&mut agent), json!(["A", "B"]));
    // Edits of one length within one tick of the clock count too.
    for (folder, title) in [("a", "A"), ("b", "B"), ("a", "A")] {
        workspace.edit_config(|config| config["datasourceAccess"] = grant(folder));
        assert_eq!(seen(&mut agent), json!([title]));
    }
    let sound = workspace.read("config.json");
    for broken in ["{\"datasources\": ", ""] {
        workspace.write("config.json", broken);
        assert_eq!((seen(&mut agent), seen(&mut agent)), (json!(["A"]), json!(["A"])));
    }
    workspace.write("config.json", sound);
    workspace.run(&["index", "reset", "--yes"]).expect_code(0);
    assert_eq!(seen(&mut agent), json!([]));
    assert_eq!(agent.finish().matches("the previous config stays in effect").count(), 2);
}

#[test]
fn no_argument_ends_the_session_or_gets_a_long_answer() {
    let workspace = vault([("A", "roof")]);
    let mut agent = Agent::start(&workspace, &[]);
    let tools = agent.request("tools/list", json!({}))["result"]["tools"].take();
    let properties = tools[0]["inputSchema"]["properties"].as_object().unwrap();
    assert_eq!(tools[0]["name"], SEARCH);
    assert_eq!(properties.keys().take(3).collect::<Vec<_>>(), ["query", "topK", "scope"]);

    let source = super::source_of(&mut agent, "A");
    let sound = json!({"query": "roof", "source": source, "pattern": "roof", "name": "obsidian"});
    let long = format!("/{0}/{0}/chunks/{0}", "{가".repeat(20_000));
    let odd = json!([0, -1, 1.5, u64::MAX, true, "", " ", "\u{0}", "[", "1-0", "0.0", long, [], {}]);
    // The engine's own tools: a later one may call a model or write.
    for tool in &tools.as_array().unwrap()[..8] {
        assert_eq!(tool["annotations"]["readOnlyHint"], true);
        let required = tool["inputSchema"]["required"].as_array().into_iter().flatten();
        let required: Value =
            required.map(|name| name.as_str().unwrap()).map(|name| (name, sound[name].clone())).collect();
        for name in tool["inputSchema"]["properties"].as_object().unwrap().keys().chain([&long]) {
            for value in odd.as_array().unwrap() {
                let mut arguments = required.clone();
                arguments[name] = value.clone();
                let result = agent.result(tool["name"].as_str().unwrap(), &arguments);
                assert!(
                    result["isError"].is_boolean() && result.to_string().len() < 5000,
                    "{} {name:.20}",
                    tool["name"]
                );
            }
        }
    }

    agent.send("{not json");
    assert_eq!(agent.request("tools/call", json!({"name": "write_file"}))["error"]["code"], -32602);
    let (text, found) = agent.both(SEARCH, json!({"query": "roof", "topK": "1", "top_k": 3}));
    assert!(found["results"][0]["title"] == "A" && text.ends_with("Did you mean `topK`?"), "{text}");
    assert!(agent.failure("grep", json!({"pattern": "a", "after": "lunch"})).starts_with("after: give a date"));
    assert!(!agent.finish().contains("panicked"));
}
