//! A caller gets its own grant and no wider one, and is told the truth about what it searches.

use serde_json::{Value, json};

use crate::support::{Agent, Serving, Workspace, codes};

fn notes_grant() -> Value {
    json!({"allowedTags": ["obsidian"], "allowedScopes": ["/obsidian/**"]})
}

fn notes() -> Workspace {
    let workspace = Workspace::with(json!({"obsidian": {"connector": {"vaultPath": "vault"}}}));
    workspace.write("vault/Roof.md", "The roof leaks.");
    workspace
}

#[test]
fn mcp_refuses_to_start_if_a_profile_was_meant_and_is_not_there() {
    for (key, value, cause) in [
        ("profile", json!({"agent": notes_grant()}), "profile: "),
        ("Profiles", json!({}), "Profiles: "),
        ("callers", json!([{"agent": notes_grant()}]), "callers: "),
        ("agent", notes_grant(), "agent: "),
        ("agents", json!({"agent": notes_grant()}), "agents.agent: "),
        ("profiles", json!({"Agent": notes_grant()}), "`Agent` but no `agent`"),
        ("profiles", json!({"team": notes_grant()}), "`team` but no `agent`"),
    ] {
        let workspace = notes();
        workspace.edit_config(|config| config[key] = value);
        let refusal = workspace.run(&["mcp"]).expect_code(2).stderr;
        assert!(refusal.contains(cause) && refusal.contains(r#""profiles": {"agent""#), "{refusal}");
    }
}

#[test]
fn mcp_without_profiles_works_until_one_is_misspelt() {
    let workspace = notes();
    workspace.refresh();
    let (mut agent, query) = (Agent::start(&workspace, &[]), json!({"query": "roof"}));
    assert_eq!(agent.call("search_datasource_documents", query.clone())["results"][0]["title"], "Roof");
    workspace.edit_config(|config| config["profiles"] = json!({"Agent": notes_grant()}));
    assert!(agent.failure("search_datasource_documents", query.clone()).contains("ask its operator"));
    Agent::start(&workspace, &["--profile", "Agent"]).call("search_datasource_documents", query);
}

#[test]
fn a_misspelt_or_misplaced_key_that_would_narrow_a_source_stops_its_refresh() {
    for (pointer, key, value, advice) in [
        ("", "tag", json!(["private"]), "did you mean `tags`?"),
        ("", "enable", json!(false), "did you mean `enabled`?"),
        ("", "disabled", json!(true), r#""enabled": false"#),
        ("", "exclude", json!(["Roof.md"]), "belongs in `connector`"),
        ("/connector", "excludes", json!(["Roof.md"]), "did you mean `exclude`?"),
        ("/connector", "tags", json!(["private"]), "belongs beside `connector`"),
    ] {
        let workspace = notes();
        workspace.edit_config(|config| config["datasources"]["obsidian"].pointer_mut(pointer).unwrap()[key] = value);
        let refusal = workspace.run(&["refresh"]).expect_code(2).stderr;
        assert!(refusal.contains(advice), "{refusal}");
    }
}

#[test]
fn a_token_is_revoked_whatever_mistake_the_config_has() {
    for workspace_path in [None, Some("data")] {
        let workspace = notes();
        if let Some(path) = workspace_path {
            workspace.edit_config(|config| config["workspacePath"] = json!(path));
        }
        let sound = workspace.read("config.json");
        let mistakes = [
            Some(sound.replacen('{', "{ oops", 1)),
            Some(sound.replace("allowedTags", "alowedTags")),
            Some(sound.replace("\"obsidian\": {", "\"obsidain\": {")),
            Some(r#"{"workspacePath": "elsewhere", "server": 1}"#.to_owned()),
            Some(String::new()),
            None,
        ];
        let tokens: Vec<String> =
            (0..mistakes.len()).map(|number| workspace.token(&number.to_string(), None)).collect();
        let serving = Serving::start(&workspace);
        for (number, (mistake, token)) in mistakes.iter().zip(&tokens).enumerate() {
            match mistake {
                Some(text) => workspace.write("config.json", text),
                None => std::fs::remove_file(workspace.path("config.json")).unwrap(),
            }
            serving.get("/v1/status", token).expect(200);
            assert_eq!(workspace.json(&["token", "list"])["tokens"].as_array().unwrap().len(), tokens.len() - number);
            workspace.json(&["token", "revoke", &number.to_string()]);
            serving.get("/v1/status", token).expect(401);
        }
    }
}

#[test]
fn an_operator_that_we_lack_gets_a_warning() {
    let workspace = notes();
    workspace.refresh();
    for (query, named) in [
        ("bcc:davem", "bcc:"),
        ("roof larger:5M has:drive", "larger: has:"),
        ("roof NEAR tiles", "NEAR"),
        ("roof -is:read", "is:"),
    ] {
        let answer = workspace.json(&["search", query]);
        assert_eq!(codes(&answer), ["query-warning"], "{query}");
        assert!(answer["diagnostics"][0]["message"].as_str().unwrap().contains(&format!("as words: {named}.")));
    }
    assert!(codes(&workspace.json(&["search", "https://a.example 14:30 std::fs roof or tiles from:a"])).is_empty());
}

#[test]
fn an_agent_is_told_of_its_own_grant_and_that_there_may_be_more() {
    let workspace = notes();
    workspace.edit_config(|config| config["profiles"] = json!({"agent": notes_grant()}));
    let told = || {
        let mut agent = Agent::start(&workspace, &[]);
        let tools = agent.request("tools/list", json!({}))["result"]["tools"].take();
        let described = tools.as_array().unwrap().iter().map(|tool| [&tool["description"], &tool["inputSchema"]]);
        (agent.greeting["instructions"].as_str().unwrap().to_owned(), json!(Vec::from_iter(described)).to_string())
    };
    let (instructions, tools) = told();
    assert!(instructions.contains(": obsidian.") && instructions.contains("may have other data"), "{instructions}");
    for word in ["mail", "chat", "slack", "feeds"] {
        assert!(!instructions.contains(word) && !tools.contains(word), "{word}");
    }

    workspace.write("inbox.mbox", "From a Mon Jan  1 00:00:00 2024\nFrom: Duff <d@example.org>\n\nHello\n");
    workspace
        .edit_config(|config| config["datasources"]["mail-export"] = json!({"connector": {"paths": ["inbox.mbox"]}}));
    workspace.refresh();
    assert_eq!(told(), (instructions.clone(), tools));

    let (token, serving) = (workspace.token("laptop", Some("agent")), Serving::start(&workspace));
    let hello =
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}});
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello});
    assert_eq!(serving.call("POST", "/mcp", &token, request).expect(200)["result"]["instructions"], instructions);
}
