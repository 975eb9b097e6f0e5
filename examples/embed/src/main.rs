//! Embeds the host: indexes a vault into a folder of its own, and searches it.
//!
//! `cargo run --package example-embed -- VAULT WORKSPACE QUERY`

use std::{error::Error, path::Path, sync::Arc};

use autorag_engine::{
    Engine, RefreshOptions, SearchRequest, Silent,
    model::config::{Config, Paths},
};
use serde_json::json;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [vault, workspace, query] = arguments.as_slice() else { return Err("give VAULT WORKSPACE QUERY".into()) };

    // The same JSON as a config.json. Without a grant, a search finds nothing.
    let config = json!({
        "workspacePath": workspace,
        "datasources": {"obsidian": {"connector": {"vaultPath": vault}}},
        "datasourceAccess": {"allowedTags": ["notes"], "allowedScopes": ["/obsidian/**"]},
    });
    let engine = Engine::new(Config::from_value(&config, Paths::starting_at(Path::new(".")))?)?;

    for receipt in engine.refresh(&RefreshOptions::default(), Arc::new(Silent))?.datasources {
        println!("{}: {} documents, complete: {}", receipt.key, receipt.documents, receipt.complete);
        receipt.diagnostics.iter().for_each(|diagnostic| eprintln!("{}", diagnostic.message));
    }
    for hit in engine.reader(None)?.search(&SearchRequest::new(query))?.results {
        println!("{}. {}: {}", hit.number, hit.title, hit.passage);
    }
    Ok(())
}
