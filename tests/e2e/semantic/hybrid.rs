use serde_json::json;

use super::*;
use crate::support::codes;

#[test]
fn hybrid_finds_both_a_synonym_and_an_exact_word() {
    let server = Server::start(embeddings);
    let workspace = served(&server, NOTES);
    let refresh = workspace.run(&["refresh"]).expect_code(0);
    assert!(refresh.stderr.contains("Keyword search is ready. Embedding 3 chunks"), "{refresh:?}");
    assert!(titles(&workspace.json(&["search", "car", "--method=bm25"])).is_empty());
    for fusion in ["score", "rank"] {
        workspace.edit_config(|config| config["semantic"] = json!({"fusion": fusion}));
        assert_eq!(workspace.titles("car")[0], "Garage");
        assert_eq!(workspace.titles("KX-4471")[0], "Bakery");
    }
    assert_eq!(workspace.titles("car -tyres"), [""; 0], "the others are not near");
    assert_eq!(titles(&workspace.json(&["search", "--method=semantic", "car -tyres"])).len(), 2);
    assert_eq!(workspace.titles("car \"on Monday\""), [""; 0]);
    sent(&server);
    assert_eq!(workspace.documents().len(), 3);
    assert_eq!(sent(&server), [""; 0], "a listing embeds nothing");
}

#[test]
fn the_filter_applies_before_the_cut() {
    let server = Server::start(embeddings);
    let workspace = served(&server, &[("open/Far", "automobile bread bread"), ("open/Other", "bread")]);
    (0..400).for_each(|number| workspace.write(&format!("vault/secret/{number}.md"), "automobile"));
    workspace.refresh();
    let nearest = ["search", "car", "--method=semantic", "--top-k=1"];
    assert_ne!(titles(&workspace.json(&nearest)), ["Far"]);
    assert_eq!(titles(&workspace.json(&[&nearest[..], &["--scope=/obsidian/*/folders/open"]].concat())), ["Far"]);
    workspace.edit_config(|config| config["datasourceAccess"]["deniedScopes"] = json!(["/obsidian/*/folders/secret"]));
    assert_eq!(titles(&workspace.json(&nearest)), ["Far"]);
    assert_eq!(workspace.titles("automobile"), ["Far"]);
}

#[test]
fn one_long_document_does_not_crowd_out_the_rest() {
    let server = Server::start(embeddings);
    let long: String = (0..60).map(|page| format!("automobile {page} {}\n\n", "x".repeat(70))).collect();
    let workspace = served(&server, &[("Manual", &long), ("Next", "automobile rain")]);
    workspace.edit_config(|config| config["datasources"]["obsidian"]["maxChunkChars"] = json!(100));
    workspace.refresh();
    assert_eq!(titles(&workspace.json(&["search", "car", "--method=semantic", "--top-k=2"])), ["Manual", "Next"]);
}

#[test]
fn a_note_without_a_vector_keeps_its_keyword_rank() {
    let server = Server::start(embeddings);
    let workspace = served(&server, NOTES);
    workspace.refresh();
    workspace.write("vault/New.md", "bread bread bread");
    assert!(workspace.json(&["refresh", "--method=bm25"]).get("semantic").is_none());
    let answer = workspace.json(&["search", "bread"]);
    assert_eq!((&titles(&answer)[..2], codes(&answer)), (&["New", "Bakery"][..], vec!["semantic-incomplete"]));
    assert_eq!(workspace.json(&["status"])["datasources"][0]["embeddedChunks"], 3);
    assert!(workspace.run(&["status"]).stdout.contains(" 75%"));
}

#[test]
fn a_copy_in_another_instance_is_folded_if_it_is_permitted() {
    let text = "The automobile passed its inspection, and the next one is due in the spring of next year.";
    let server = Server::start(embeddings);
    let workspace = served(&server, &[("Report", text), ("Mine", "automobile")]);
    workspace.write("shared/Copy.md", text);
    workspace.write("shared/Theirs.md", "automobile");
    let instances = json!({"a": {}, "b": {"connector": {"vaultPath": "shared"}}});
    workspace.edit_config(|config| config["datasources"]["obsidian"]["instances"] = instances);
    workspace.refresh();
    for method in ["--method=bm25", "--method=hybrid"] {
        let answer = workspace.json(&["search", "automobile inspection", method]);
        assert_eq!(titles(&answer).len(), 3, "a short text under another title is no copy");
        let (hit, copy) = (&answer["results"][0], &answer["results"][0]["alsoIn"][0]);
        assert_ne!(workspace.json(&["get", copy["source"].as_str().unwrap()])["instanceId"], hit["instanceId"]);
    }
    assert_eq!(workspace.documents().len(), 4);
    workspace.edit_config(|config| config["datasourceAccess"]["deniedScopes"] = json!(["/obsidian/b"]));
    assert!(!workspace.json(&["search", "inspection"]).to_string().contains("/obsidian/b"));
}

#[test]
fn each_method_has_a_switch() {
    let server = Server::start(embeddings);
    let workspace = served(&server, NOTES);
    workspace.refresh();
    workspace.edit_config(|config| config["bm25"] = json!(false));
    assert_eq!(workspace.titles("car KX-4471 Buy")[0], "Garage");
    workspace.run(&["search", "car", "--method=bm25"]).expect_code(2);
    for off in [json!({"semantic": false}), json!({"minSync": false}), json!({"minSync": {"enabled": false}})] {
        let workspace = vault(NOTES);
        workspace.edit_config(|config| config.as_object_mut().unwrap().extend(off.as_object().unwrap().clone()));
        assert!(workspace.json(&["refresh"]).get("semantic").is_none());
        let answer = workspace.json(&["search", "bread"]);
        assert_eq!((titles(&answer), codes(&answer)), (vec!["Bakery"], vec![]));
        workspace.run(&["search", "car", "--method=semantic"]).expect_code(2);
        workspace.run(&["refresh", "--method=minsync"]).expect_code(2);
    }
}

#[test]
fn without_a_model_search_uses_keywords_and_says_so_once() {
    let workspace = vault(NOTES);
    assert_eq!(codes(&workspace.json(&["refresh"])["semantic"]), ["semantic-unavailable"]);
    workspace.run(&["refresh", "--method=semantic"]).expect_code(1);
    assert!(workspace.run(&["status"]).stderr.contains("HF_HUB_OFFLINE"));
    workspace.write("queries", "bread\nbread\n");
    let lines = workspace.run(&["search", "--queries=queries"]).expect_code(0).stdout;
    let answers: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(answers.iter().map(titles).collect::<Vec<_>>(), [["Bakery"]; 2]);
    assert_eq!(answers.iter().map(codes).collect::<Vec<_>>(), [vec!["semantic-unavailable"], vec![]]);
    let unranked = workspace.json(&["search", "bread", "--method=bm25", "--rerank"]);
    assert_eq!((titles(&unranked), codes(&unranked)), (vec!["Bakery"], vec!["semantic-unavailable"]));
}

#[test]
fn mistakes_in_the_settings_name_their_key() {
    let server = |key: &str, value: Value| {
        let mut embedder = json!({"id": "m", "baseUrl": "http://embedder.example"});
        embedder[key] = value;
        json!({"minSync": {"embedder": embedder}})
    };
    for (config, key) in [
        (json!({"semantic": "yes"}), "semantic"),
        (json!({"semantic": {"model": "a/../../b"}}), "semantic.model"),
        (json!({"semantic": {"weight": 2}}), "semantic.weight"),
        (json!({"rerank": {"candidates": 0}}), "rerank.candidates"),
        (server("baseUrl", json!("embedder.example:80")), "minSync.embedder.baseUrl"),
        (server("apiKeyEnv", json!("sk-123")), "minSync.embedder.apiKeyEnv"),
        (server("batchSize", json!(0)), "minSync.embedder.batchSize"),
    ] {
        let workspace = Workspace::empty();
        workspace.set_config(&config);
        let said = workspace.run(&["status"]).expect_code(2).stderr;
        assert!(said.starts_with(&format!("error: {key}: ")) && !said.contains("sk-123"), "{said}");
    }
}

#[test]
fn meaning_counts_for_less_where_it_finds_none_of_what_keywords_find() {
    let server = Server::start(embeddings);
    let workspace = served(&server, &[]);
    for (number, word) in (10..).zip(["gutter", "automobile"].repeat(12)) {
        workspace.write(&format!("vault/{number}.md"), word);
    }
    workspace.refresh();
    let percents = |weight: f64| {
        workspace.edit_config(|config| config["semantic"] = json!({"weight": weight}));
        let answer = workspace.json(&["search", "car gutter"]);
        let percent = |word: &str| {
            let hit = answer["results"].as_array().unwrap().iter().rfind(|hit| hit["content"] == word);
            hit.map_or(0.0, |hit| (hit["score"].as_f64().unwrap() * 100.0).round())
        };
        [percent("gutter"), percent("automobile")]
    };
    assert_eq!([0.4, 0.0, 1.0].map(percents), [[75.0, 25.0], [100.0, 0.0], [0.0, 100.0]]);
}
