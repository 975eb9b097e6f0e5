//! Embeds the host: indexes a vault into a folder of its own, and searches it.
//!
//! `cargo run --package autorag-engine --example embed -- VAULT WORKSPACE QUERY`

use std::{error::Error, path::Path, sync::Arc};

use autorag_engine::{
    Engine, Hit, RefreshOptions, SearchRequest, Silent,
    model::config::{Config, Paths},
};
use serde_json::json;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [vault, workspace, query] = arguments.as_slice() else { return Err("give VAULT WORKSPACE QUERY".into()) };
    for hit in refresh_and_search(vault.as_ref(), workspace.as_ref(), query)? {
        println!("{}. {}: {}", hit.number, hit.title, hit.passage);
    }
    Ok(())
}

fn refresh_and_search(vault: &Path, workspace: &Path, query: &str) -> Result<Vec<Hit>, Box<dyn Error>> {
    // The same JSON as a config.json. Without a grant, a search finds nothing.
    let config = json!({
        "workspacePath": workspace,
        "datasources": {"obsidian": {"connector": {"vaultPath": vault}}},
        "datasourceAccess": {"allowedTags": ["notes"], "allowedScopes": ["/obsidian/**"]},
    });
    let engine = Engine::new(Config::from_value(&config, Paths::starting_at(Path::new(".")))?)?;

    for receipt in engine.refresh(&RefreshOptions::default(), Arc::new(Silent))?.datasources {
        eprintln!("{}: {} documents, complete: {}", receipt.key, receipt.documents, receipt.complete);
        receipt.diagnostics.iter().for_each(|diagnostic| eprintln!("{}", diagnostic.message));
    }
    Ok(engine.reader(None)?.search(&SearchRequest::new(query))?.results)
}

#[test]
fn it_finds_a_note() {
    let [vault, workspace] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    std::fs::write(vault.path().join("Roof.md"), "The gutters are cleared in April.").unwrap();
    let hits = refresh_and_search(vault.path(), workspace.path(), "gutter").unwrap();
    assert_eq!(hits.iter().map(|hit| hit.title.as_str()).collect::<Vec<_>>(), ["Roof"]);
}
