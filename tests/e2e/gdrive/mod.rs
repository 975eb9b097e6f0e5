//! The gdrive connector against two emulators of Drive, and with real rclone.

mod documents;
#[cfg(unix)]
mod rclone;
pub mod rest;

use serde_json::{Value, json};

use crate::support::{Daemon, Workspace, assert_fails, counts, free_port, tool, whole};

fn workspace(connector: Value) -> Workspace {
    Workspace::with(json!({"gdrive": {"connector": connector, "limits": {"retries": 0}}}))
}

fn set(workspace: &Workspace, key: &str, value: Value) {
    workspace.edit_config(|config| config["datasources"]["gdrive"]["connector"][key] = value);
}
