//! Everything that we ship passes the kit.

use std::{fs, path::PathBuf, process::Command};

use serde_json::Value;

use super::{assert_conforms, failed_checks};
use crate::support::{Workspace, guest, repository, tool};

#[test]
fn every_built_in_passes_the_kit() {
    let workspace = Workspace::empty();
    let mut failures = Vec::new();
    for connector in workspace.json(&["connector", "list"])["connectors"].as_array().unwrap() {
        let name = connector["name"].as_str().unwrap();
        let fixtures = repository("connectors").join(name).join("fixtures");
        if !fixtures.is_dir() {
            failures.push(format!("{name} has no fixtures; see docs/reference/testing-connectors.md"));
        } else if let failed @ [_, ..] = &failed_checks(&workspace, name, &fixtures)[..] {
            failures.push(format!("{name}: {:#}", Value::from(failed)));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn the_templates_and_the_rust_examples_pass_the_kit() {
    for (name, folder) in [
        ("template-files", "sdk/templates/files"),
        ("template-http", "sdk/templates/http"),
        ("example-changelog", "examples/connectors/changelog"),
        ("example-tracker", "examples/connectors/tracker"),
    ] {
        assert_conforms(guest(name).to_str().unwrap(), &repository(folder).join("fixtures"));
    }
}

#[test]
fn the_example_connectors_are_under_100_lines() {
    for source in ["changelog/src/lib.rs", "tracker/src/lib.rs"] {
        let file = PathBuf::from_iter([repository("examples/connectors"), source.into()]);
        assert!(fs::read_to_string(file).unwrap().lines().count() < 100, "{source}");
    }
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn the_python_example_passes_the_kit() {
    let (workspace, example) = (Workspace::empty(), repository("examples/connectors/glossary"));
    // componentize-py leaves its bytecode beside the source.
    fs::copy(example.join("app.py"), workspace.path("app.py")).unwrap();
    let mut componentize = Command::new(tool("componentize-py/bin/componentize-py"));
    componentize.current_dir(workspace.path("")).arg("--wit-path").arg(repository("wit/connector.wit"));
    let output = componentize
        .args(["--world", "connector", "componentize", "app", "--output", "glossary.wasm"])
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_conforms(workspace.path("glossary.wasm").to_str().unwrap(), &example.join("fixtures"));
}
