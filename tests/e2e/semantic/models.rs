//! Real models, which the product downloads into the cache of the user who runs the tests.

use std::{env, path::PathBuf};

use serde_json::json;

use super::*;
use crate::support::codes;

const NOTES: &[(&str, &str)] = &[
    ("Monday", "The plumber replaced the cracked pipe under the kitchen sink."),
    ("Tuesday", "Quarterly revenue grew twelve percent, mostly from new subscriptions."),
    ("Wednesday", "Our flight to Lisbon was cancelled, so we slept at the airport."),
    ("목요일", "강아지가 밥을 먹지 않아서 동물병원에 데려갔다."),
    ("금요일", "다음 달부터 월세가 십만 원 오른다고 집주인이 말했다."),
];

fn online(notes: &[(&str, &str)]) -> Workspace {
    let mut workspace = vault(notes);
    let cache = env::var_os("XDG_CACHE_HOME").map_or_else(|| env::home_dir().unwrap().join(".cache"), PathBuf::from);
    workspace.unset_env("HF_HUB_OFFLINE").set_env("HF_HOME", cache.join("huggingface"));
    for (name, value) in env::vars() {
        if name.starts_with("HF_") || name.starts_with("SSL_CERT_") || name.to_uppercase().ends_with("_PROXY") {
            workspace.set_env(&name, value);
        }
    }
    workspace
}

#[test]
#[ignore = "downloads a model from Hugging Face"]
fn a_real_model_finds_a_paraphrase_in_english_and_korean() {
    let workspace = online(NOTES);
    let filler = "Nothing else happened that day, and the meeting went on. ".repeat(50);
    for (name, end) in [("Long", "Afterwards we picked mushrooms in the forest. "), ("Longer", "So it ended. ")] {
        workspace.write(&format!("vault/{name}.md"), format!("{filler}{}", end.repeat(30)));
    }
    workspace.edit_config(|config| {
        config["datasources"]["obsidian"]["maxChunkChars"] = json!(10_000);
        // Mirrors of the hub are surer to have this one than the default, which tests/bench/relevance runs.
        config["semantic"] = json!({"model": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"});
    });
    assert_eq!(workspace.json(&["refresh"])["semantic"]["diagnostics"], json!([]));
    for (query, title) in [
        ("water leak repair", "Monday"),
        ("company earnings increase", "Tuesday"),
        ("아픈 개 치료", "목요일"),
        ("항공편 결항", "Wednesday"),
    ] {
        assert_eq!(titles(&workspace.json(&["search", query, "--method=bm25"])), [""; 0], "{query}");
        assert_eq!(workspace.titles(query)[0], title, "{query}");
    }
    let beyond_the_window = workspace.json(&["search", "gathering fungi among trees", "--method=semantic"]);
    assert_eq!(titles(&beyond_the_window)[0], "Long");
}

#[test]
#[ignore = "downloads a model from Hugging Face"]
fn the_reranker_puts_the_answer_above_the_keywords_within_its_budget() {
    let workspace = online(&[
        ("Chatter", "How many people? Many people live here, many people live there, people visit Berlin."),
        ("Census", "Berlin has a population of 3.5 million registered inhabitants."),
    ]);
    workspace.edit_config(|config| {
        config["semantic"] = json!(false);
        config["rerank"] = json!({"model": "cross-encoder/ms-marco-MiniLM-L6-v2", "budgetMs": 600_000});
    });
    workspace.refresh();
    let query = "How many people live in Berlin?";
    assert_eq!(titles(&workspace.json(&["search", query, "--no-rerank"])), ["Chatter", "Census"]);
    assert_eq!(titles(&workspace.json(&["search", query, "--top-k=1"])), ["Census"]);

    (0..300).for_each(|number| workspace.write(&format!("vault/{number}.md"), "Berlin ".repeat(250)));
    workspace.edit_config(|config| {
        config["rerank"]["budgetMs"] = json!(1);
        config["rerank"]["candidates"] = json!(302);
    });
    workspace.refresh();
    let hurried = workspace.json(&["search", query]);
    assert_eq!((titles(&hurried).len(), codes(&hurried)), (20, vec!["rerank-incomplete"]));
}

#[test]
#[ignore = "downloads a model from Hugging Face"]
fn a_real_model_finds_what_is_near_and_nothing_for_nonsense() {
    let refunds =
        ("Policy", "Items may be returned within 30 days for a full refund. Invoice INV-2024-0017 shows how.");
    let workspace = online(&[NOTES, &[refunds]].concat());
    workspace.edit_config(|config| config["semantic"] = json!({"model": "sentence-transformers/all-MiniLM-L6-v2"}));
    workspace.refresh();
    let queries = ["zxqvwk", "INV-2024-0042", "medieval falconry", "can I get my money back"];
    workspace.write("queries", queries.join("\n"));
    let answers = workspace.run(&["search", "--queries", "queries"]).expect_code(0).stdout;
    let answers: Vec<Value> = answers.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        answers.iter().map(|answer| titles(answer).first().copied()).collect::<Vec<_>>(),
        [None, None, None, Some("Policy")]
    );
    assert_eq!((&answers[3]["total"], &answers[3]["results"][0]["matchedBy"]), (&json!(0), &json!("meaning")));
    let told = workspace.run(&["search", queries[3]]);
    assert!(told.stderr.starts_with("No document has these words.") && told.stdout.contains("by meaning"), "{told:?}");

    for number in 0..30 {
        workspace.write(&format!("vault/{number}.md"), format!("I can get my coat back from cupboard {number}."));
    }
    workspace.refresh();
    assert!(titles(&workspace.json(&["search", queries[3], "--top-k", "3"])).contains(&"Policy"));
}
