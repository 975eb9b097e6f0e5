//! Extractors that the config adds or turns off, and the sandbox around them.

use std::fs;

use autorag_engine::sha256;
use serde_json::json;

use super::{locations, refresh_counting, samples::*, unread, with_docs};
use crate::support::{Workspace, codes, counts, guest};

fn add_cards(workspace: &Workspace) {
    let component = fs::read(guest("guest-cards")).unwrap();
    workspace.write("cards.wasm", &component);
    let entry = json!({"component": "cards.wasm", "sha256": sha256(&component)});
    workspace.edit_config(|config| config["extractors"] = json!({"cards": entry}));
}

#[test]
fn a_change_of_extractors_reads_again_the_files_that_it_concerns() {
    let workspace = with_docs();
    workspace.write("docs/deck", "CARDS\nalder\nwillow");
    workspace.write("docs/not.cards", "birch");
    workspace.write("docs/a.pdf", pdf(&["walnut"]));
    workspace.refresh();
    assert_eq!(locations(&workspace, "willow"), ["deck"]);

    add_cards(&workspace);
    let (receipt, runs) = refresh_counting(&workspace, &[]);
    assert_eq!((counts(&receipt)[0], runs), (0, 3), "one for the deck, and two for what only has the name");
    assert_eq!(locations(&workspace, "willow birch walnut"), ["a.pdf, page 1", "deck, page 2", "not.cards"]);

    workspace.edit_config(|config| config["extractors"]["pdf"] = json!(false));
    assert_eq!(unread(&workspace.refresh()), ["1 unsupported"]);
    assert_eq!(workspace.titles("walnut"), [""; 0]);
}

#[test]
fn a_parser_that_loops_sleeps_panics_or_hoards_costs_one_file() {
    let workspace = with_docs();
    add_cards(&workspace);
    let limits = json!({"extractSeconds": 4, "extractMemoryMb": 64});
    workspace.edit_config(|config| config["datasources"]["files"]["limits"] = limits);
    let write_all = || {
        for card in ["loop", "sleep", "panic", "hoard", "walnut"] {
            workspace.write(&format!("docs/{card}.cards"), format!("CARDS\n{card}"));
        }
    };
    write_all();
    let output = workspace.run(&["refresh", "--json", "--verbose"]).expect_code(0);
    assert!(output.stderr.contains("a torn card") && !output.stdout.contains("a torn card"), "{output:?}");
    assert_eq!(unread(&output.json()["datasources"][0]), ["2 timed-out", "1 out-of-memory", "1 crashed"]);
    assert_eq!(locations(&workspace, "walnut loop"), ["-", "walnut.cards, page 1"]);

    write_all();
    assert_eq!(refresh_counting(&workspace, &[]).1, 0);
    ["loop", "sleep"].iter().for_each(|card| fs::remove_file(workspace.path(&format!("docs/{card}.cards"))).unwrap());
    assert_eq!(refresh_counting(&workspace, &["--force"]).1, 2);
    workspace.edit_config(|config| config["datasources"]["files"]["limits"] = json!({}));
    let (receipt, runs) = refresh_counting(&workspace, &[]);
    assert_eq!((unread(&receipt), runs), (vec!["1 crashed".to_owned()], 2));
}

#[test]
fn an_extractor_sees_nothing_but_its_one_file() {
    let workspace = with_docs();
    add_cards(&workspace);
    (0..6)
        .for_each(|number| workspace.write(&format!("docs/{number}.cards"), format!("CARDS\n{number}\nsurroundings")));
    workspace.refresh();
    let said: Vec<_> = workspace.search("surroundings").into_iter().map(|hit| hit["content"].clone()).collect();
    assert_eq!(said, ["surroundings: 0 files, 0 variables, folder false"; 6]);
}

#[test]
fn one_that_is_changed_missing_or_of_the_wrong_kind_is_refused_and_nothing_is_lost() {
    let workspace = with_docs();
    add_cards(&workspace);
    workspace.write("docs/deck.cards", "CARDS\nalder\nwillow");
    workspace.refresh();
    let pinned_otherwise = json!({"component": "cards.wasm", "sha256": "0".repeat(64)});
    for (entry, advice) in [
        (pinned_otherwise, "not the one that `sha256` pins"),
        (json!({"component": "absent.wasm"}), "cannot be read"),
        (json!({"component": "config.json"}), "not a WebAssembly component"),
        (json!({"component": guest("guest-faulty")}), "not an extractor"),
    ] {
        workspace.edit_config(|config| config["extractors"]["cards"] = entry);
        let message = workspace.failing_refresh()["diagnostics"][0]["message"].to_string();
        assert!(message.contains("extractors.cards") && message.contains(advice), "{message}");
        assert_eq!(locations(&workspace, "willow"), ["deck.cards, page 2"]);
    }
    workspace.edit_config(|config| config["extractors"]["cards"] = json!({"component": "cards.wasm"}));
    assert_eq!(codes(&workspace.json(&["refresh"])), ["datasource-sandbox-violation"]);
    for (extractors, key) in [
        (json!({"pfd": false}), "extractors.pfd"),
        (json!({"pdf": {"component": "cards.wasm"}}), "extractors.pdf"),
        (json!({"cards": {"component": "cards.wasm", "sha256": "ab"}}), "extractors.cards.sha256"),
    ] {
        workspace.edit_config(|config| config["extractors"] = extractors);
        assert!(workspace.run(&["refresh"]).expect_code(2).stderr.contains(key));
    }
}
