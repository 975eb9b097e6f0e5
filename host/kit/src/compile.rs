//! `connector build`: cargo, for the right target.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use autorag_engine::{Engine, model::config::Paths};
use serde_json::Value;

use crate::{AtPath, Error, Result};

const RECIPE_FILE: &str = "recipe.yaml";
const TARGET: &str = "wasm32-wasip2";

/// Builds the Rust connector in `folder`, checks that it loads, and answers with the path of `<name>.wasm` there.
/// cargo's own messages go to stderr. A recipe is only checked.
pub fn build(engine: &Engine, folder: &Path) -> Result<PathBuf> {
    let recipe = folder.join(RECIPE_FILE);
    if recipe.is_file() {
        engine.indexer().load(&fs::read(&recipe).at(&recipe)?)?;
        return Ok(Paths::starting_at(&recipe).base);
    }
    if !folder.join("Cargo.toml").is_file() {
        let advice = "run this in the folder that `autorag-host connector new` wrote, or name a component's file";
        return Err(Error::Mistake(format!("there is no Cargo.toml or {RECIPE_FILE} here; {advice}")));
    }
    add_target(folder)?;
    let mut cargo = Command::new("cargo");
    cargo.current_dir(folder).args([
        "build",
        "--release",
        "--target",
        TARGET,
        "--message-format=json-render-diagnostics",
    ]);
    let output = cargo.stderr(Stdio::inherit()).output();
    let output =
        output.map_err(|error| Error::Failed(format!("cannot run cargo ({error}); install Rust with rustup")))?;
    if !output.status.success() {
        return Err(Error::Failed("the connector did not compile; cargo's messages are above".to_owned()));
    }
    let messages =
        output.stdout.split(|byte| *byte == b'\n').rev().filter_map(|line| serde_json::from_slice::<Value>(line).ok());
    let mut artifacts = messages.flat_map(|message| message["filenames"].as_array().cloned().unwrap_or_default());
    let built = artifacts.find_map(|file| file.as_str().filter(|file| file.ends_with(".wasm")).map(PathBuf::from));
    let built = built.ok_or_else(|| {
        Error::Mistake("cargo made no component; set `crate-type = [\"cdylib\"]` under [lib]".to_owned())
    })?;

    let bytes = fs::read(&built).at(&built)?;
    // Beside the source it outlives `cargo clean`, which an installed component has to.
    let component = folder.join(format!("{}.wasm", engine.indexer().load(&bytes)?.manifest().name));
    fs::write(&component, bytes).at(&component)?;
    Ok(Paths::starting_at(&component).base)
}

/// Without rustup, cargo says itself what is missing.
fn add_target(folder: &Path) -> Result<()> {
    let rustup = |arguments: &[&str]| {
        Command::new("rustup").current_dir(folder).args(arguments).stderr(Stdio::inherit()).output()
    };
    let is_missing = rustup(&["target", "list", "--installed"])
        .is_ok_and(|list| !String::from_utf8_lossy(&list.stdout).contains(TARGET));
    if is_missing && !rustup(&["target", "add", TARGET]).is_ok_and(|added| added.status.success()) {
        return Err(Error::Failed(format!("rustup could not add the target; run `rustup target add {TARGET}`")));
    }
    Ok(())
}
