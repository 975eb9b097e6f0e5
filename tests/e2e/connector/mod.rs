//! `autorag-host connector`: writing, testing and installing connectors.

mod conformance;
mod faults;
mod install;
mod reconcile;
mod recording;
mod transcripts;
mod tutorial;

use std::{fs, path::Path};

use serde_json::Value;

use crate::support::{Workspace, guest};

/// The checks that a connector fails, in all scenarios of its fixtures.
fn failed_checks(workspace: &Workspace, connector: &str, fixtures: &Path) -> Vec<Value> {
    let output = workspace.run(&["connector", "test", connector, "--json", "--fixtures", fixtures.to_str().unwrap()]);
    let report = output.json();
    let checks =
        report["scenarios"].as_array().unwrap().iter().flat_map(|scenario| scenario["checks"].as_array().unwrap());
    let failed: Vec<Value> = checks.filter(|check| check["ok"] == false).cloned().collect();
    output.expect_code(i32::from(!failed.is_empty()));
    failed
}

#[track_caller]
fn assert_conforms(connector: &str, fixtures: &Path) {
    let failed = failed_checks(&Workspace::empty(), connector, fixtures);
    assert!(failed.is_empty(), "{connector}: {:#}", Value::from(failed));
}

/// The faulty guest, with one part of its manifest written over.
fn faulty_with(from: &str, to: &str) -> Vec<u8> {
    let mut bytes = fs::read(guest("guest-faulty")).unwrap();
    let find = |text: &[u8]| bytes.windows(text.len()).position(|window| window == text).unwrap();
    let place = find(br#"{"name": "faulty""#)..find(format!("}}{:200}", "").as_bytes()) + 201;
    let manifest = str::from_utf8(&bytes[place.clone()]).unwrap();
    assert!(manifest.contains(from), "{manifest}");
    let patched = format!("{:1$}", manifest.replace(from, to).trim_end(), place.len());
    bytes[place].copy_from_slice(patched.as_bytes());
    bytes
}
